//! `serve`.

use std::time::Duration;

use pipeshed_connect::Connections;
use pipeshed_server::{Options, Server, Tokens};
use uuid::Uuid;

use crate::arguments::{Common, Serve};
use crate::exit::{Outcome, Stop};
use crate::render;
use crate::signal::stop_on_signal;

pub fn serve(common: &Common, serve: Serve) -> Outcome {
    let given = |name| std::env::var(name).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    let full =
        given("PIPESHED_TOKEN").unwrap_or_else(|| format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple()));
    let connections = Connections::new(common.environment()?, common.state_folder());
    let options = Options {
        cluster: common.cluster(&connections)?,
        address: (serve.listen, serve.port).into(),
        tls: serve.tls_certificate.zip(serve.tls_key),
        proxy: serve.proxy_url,
        tokens: Tokens { full, read_only: given("PIPESHED_READ_TOKEN"), events_only: given("PIPESHED_EVENT_TOKEN") },
        most_copies: serve.max_copies.get().into(),
        grace: Duration::from_secs(serve.drain_seconds.into()),
    };
    crate::log::start(common.json)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(8 << 20).build()?;
    let outcome = runtime.block_on(async {
        let server = Server::open(&common.factory, connections.into(), options, stop_on_signal("")?).await?;
        render::print(&format!("{}\n", server.link()))?;
        server.run().await.map(|()| true).map_err(Stop::Failed)
    });
    runtime.shutdown_background();
    outcome
}
