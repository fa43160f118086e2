//! `run`.

use pipeshed_activities::Executor;

use pipeshed_api::{Definitions, Engine, Reader};
use pipeshed_connect::{Clock, Control};

use pipeshed_flow::{Request, Status};
use pipeshed_project::Project;
use pipeshed_runtime::{Driver, Handle, History};
use pipeshed_temporal::Remote;
use uuid::Uuid;

use crate::arguments::{Common, Manner, Run};
use crate::exit::{Outcome, Stop};

use crate::project::given;
use crate::render::progress::Progress;
use crate::render::{self, count};
use crate::signal::stop_on_signal;

pub fn run(common: &Common, options: &Run) -> Outcome {
    execute(common, options).map(|(_, went_well)| went_well)
}

/// Runs the pipeline and prints the run.
pub fn execute(common: &Common, options: &Run) -> Result<(Uuid, bool), Stop> {
    let project = common.project()?;
    let pipeline = project.find_pipeline(&options.pipeline).map_err(Stop::Refused)?;
    let arguments = pipeshed_project::arguments(&given(&options.parameters), &pipeline.parameters, pipeline.name())
        .map_err(Stop::Refused)?;
    for unset in
        pipeline.parameters.iter().filter(|each| each.default.is_none() && arguments.peek(&each.name).is_none())
    {
        render::log(&format!("The parameter '{0}' has no default, so it is null. -p {0}=VALUE sets it.\n", unset.name));
    }
    let request = Request::new(Uuid::new_v4(), pipeline.definition.name.clone(), arguments);
    Ok((request.run_id, start(common, &project, request, options.fresh, options.manner)?))
}

pub fn start(common: &Common, project: &Project, request: Request, is_fresh: bool, manner: Manner) -> Outcome {
    let (pipeline, state) =
        (project.find_pipeline(&request.pipeline).map_err(Stop::Refused)?, &project.connections.state);
    project.check_ready(pipeline)?;
    if is_fresh {
        state.reset()?;
    }
    let _in_use = state.keep_in_use()?;
    state.refresh()?;
    project.prepare_services(pipeline)?;
    let (history, run_id) = (common.history()?, request.run_id);
    drive(common, project, &history, (run_id, pipeline.name()), manner, |handle| {
        handle.start(project.factory.clone(), request)
    })?;
    conclude(common, project, &history, run_id, manner)
}

/// Gives the driver one order, and runs it to the end of all that follows.
pub fn drive<F: Future<Output = pipeshed_runtime::Result<()>>>(
    common: &Common,
    project: &Project,
    history: &History,
    (run_id, title): (Uuid, &str),
    manner: Manner,
    order: impl FnOnce(&Handle) -> F,
) -> Result<(), Stop> {
    let ((handle, inbox), mut progress) = (pipeshed_runtime::channel(), Progress::new(title));
    let (cluster, accepted, clock) = (common.cluster(&project.connections)?, order(&handle), Clock::default());
    let _engine = Engine::new(Definitions::fixed(project.clone()), handle, Reader::Driver, clock.clone());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(8 << 20).build()?;
    runtime.block_on(async {
        let (mut control, connections) = (Control::default(), project.connections.clone());
        control.stop = stop_on_signal("Cancelling. Press Ctrl-C again to stop at once.\n")?;
        let (cancel, skips_waits, environment) = (control.stop.clone(), manner.fast, connections.environment.clone());
        let driven = match cluster {
            Some(cluster) => {
                Remote { cluster, environment, observer: Some(&mut progress), skips_waits, stays: false, cancel }
                    .run(inbox)
                    .await
            }
            None => {
                let mut driver = Driver::new(Executor::new(connections.clone()), history, &mut progress);
                (driver.clock, driver.cancel, driver.skips_waits) = (clock, cancel, skips_waits);
                driver.run(inbox).await
            }
        };
        let driven = driven.inspect_err(|_| control.stop.cancel());
        drop(tokio::task::spawn_blocking(move || connections.await_functions(&control)).await);
        match (driven, accepted.await) {
            (Err(error), Ok(())) => Err(Stop::Failed(format!(
                "{error} Once that is mended, `pipeshed runs resume {run_id}` carries the run on."
            ))),
            (Err(error), _) | (_, Err(error)) => Err(Stop::refused(error)),
            _ => Ok(()),
        }
    })
}

/// Prints the run, and says whether it went well.
pub fn conclude(common: &Common, project: &Project, history: &History, run_id: Uuid, manner: Manner) -> Outcome {
    // A connection that was idle throughout the run may have been dropped.
    let reopened = common.temporal.as_ref().map(|_| common.history()).transpose()?;
    let history = reopened.as_ref().unwrap_or(history);
    let (findings, status) = (super::runs::print_run(common, history, run_id)?, history.record(run_id)?.status);
    if manner.strict && findings > 0 {
        render::log(&format!(
            "With --strict, {} fail{} the run.\n",
            count(findings, "finding"),
            if findings == 1 { "s" } else { "" }
        ));
    }
    if let Some(days) = project.connections.environment.history_days {
        history.prune(super::runs::days_ago(days))?;
    }
    Ok(status == Status::Succeeded && !(manner.strict && findings > 0))
}
