//! `worker`.

use std::sync::Arc;
use std::time::Duration;

use pipeshed_activities::Executor;
use pipeshed_api::{Definitions, Engine, Reader};
use pipeshed_connect::{Clock, Connections};
use pipeshed_temporal::{Remote, WorkerOptions};
use tokio_util::sync::CancellationToken;

use crate::arguments::{Common, Worker};
use crate::exit::{Outcome, Stop};
use crate::signal::stop_on_signal;

pub fn worker(common: &Common, worker: Worker) -> Outcome {
    let connections = Arc::new(Connections::new(common.environment()?, common.state_folder()));
    let definitions = Definitions::following(&common.factory, connections.clone())?;
    let cluster = common.cluster(&connections)?.ok_or_else(|| Stop::refused("A worker needs --temporal HOST:PORT."))?;
    let _in_use = connections.state.keep_in_use()?;
    crate::log::start(common.json)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let stop = runtime.block_on(async { stop_on_signal("") })?;

    // For pipelines that call the management API about their own factory.
    let (handle, inbox) = pipeshed_runtime::channel();
    let _engine = Engine::new(definitions, handle, Reader::Own(cluster.histories.clone()), Clock::default());
    let (own, environment) = (cluster.clone(), connections.environment.clone());
    std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
        let cancel = CancellationToken::new();
        runtime.block_on(
            Remote { cluster: own, environment, observer: None, skips_waits: false, stays: true, cancel }.run(inbox),
        )
    })?;

    let grace = Duration::from_secs(worker.drain_seconds.into());
    let options = WorkerOptions { runtimes: worker.runtime, most_tasks: worker.max_activities.get().into(), grace };
    pipeshed_temporal::work(cluster, Executor::new(connections), &options, &stop).map(|()| true).map_err(Stop::failed)
}
