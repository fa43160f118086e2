//! `pipeshed serve`. One thread drives the runs, a few fire the triggers, and the rest answer HTTP.

mod access;
mod app;
mod chores;
mod debug;
mod http;
mod metrics;
mod news;
mod studio;

use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pipeshed_activities::Executor;
use pipeshed_api::{Definitions, Engine, Reader};
use pipeshed_connect::{Clock, Connections};
use pipeshed_project::Refusal;
use pipeshed_runtime::{Driver, Histories, History, Inbox};
use pipeshed_temporal::{Cluster, Remote};
use tokio_util::sync::CancellationToken;

use self::access::Guard;
pub use self::access::Tokens;
use self::news::{News, Reporter};

pub struct Options {
    pub address: SocketAddr,
    /// The files of a certificate chain and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// Where a proxy that provides TLS is reached.
    pub proxy: Option<url::Url>,
    pub tokens: Tokens,
    pub most_copies: usize,
    /// How long activities may take to end once it is told to stop.
    pub grace: Duration,
    /// With one, its workers have the runs.
    pub cluster: Option<Arc<Cluster>>,
}

/// What all its threads share.
struct Shared {
    engine: Arc<Engine>,
    guard: Guard,
    news: News,
    stop: CancellationToken,
    /// The driver has been told.
    is_draining: AtomicBool,
}

pub struct Server {
    shared: Arc<Shared>,
    listener: TcpListener,
    tls: Option<axum_server::tls_rustls::RustlsConfig>,
    driver: (History, Inbox, Executor, Option<Arc<Cluster>>),
    grace: Duration,
    _locks: [File; 2],
}

fn refused(cause: impl ToString) -> Refusal {
    cause.to_string().into()
}

impl Server {
    /// It listens from now on, and answers once it is run.
    pub async fn open(
        factory: &Path,
        connections: Arc<Connections>,
        options: Options,
        stop: CancellationToken,
    ) -> Result<Server, Refusal> {
        let definitions = Definitions::following(factory, connections.clone())?;
        let tls = match &options.tls {
            Some((chain, key)) => Some(
                axum_server::tls_rustls::RustlsConfig::from_pem_file(chain, key)
                    .await
                    .map_err(|error| format!("The certificate or its key cannot be used: {error}."))?,
            ),
            None => None,
        };
        Guard::check(&options)?;
        let (state, environment) = (&connections.state, connections.environment.name());
        let in_use = state.keep_in_use()?;
        let alone = File::create(state.path.join(format!("serve-{environment}.lock"))).map_err(refused)?;
        alone.try_lock().map_err(|_| {
            format!("Another Pipeshed serves the environment '{environment}' from {}.", state.path.display())
        })?;
        let listener = TcpListener::bind(options.address)
            .map_err(|error| format!("{} cannot be listened on: {error}.", options.address))?;
        listener.set_nonblocking(true).map_err(refused)?;
        let cluster = options.cluster.clone();
        let histories =
            cluster.as_ref().map_or_else(|| Histories::own(&state.path).into(), |cluster| cluster.histories.clone());
        let (history, (handle, inbox)) = (histories.open().map_err(refused)?, pipeshed_runtime::channel());
        let executor = Executor {
            copies: Some(tokio::sync::Semaphore::new(options.most_copies).into()),
            ..Executor::new(connections)
        };
        let (engine, grace) =
            (Engine::new(definitions, handle, Reader::Own(histories), Clock::default()), options.grace);
        let guard = Guard::new(options, listener.local_addr().map_err(refused)?);
        let shared = Arc::new(Shared { engine, guard, news: News::default(), stop, is_draining: false.into() });
        // Files that come from now on are new.
        chores::watch(&shared, false);
        Ok(Server {
            shared,
            listener,
            tls,
            driver: (history, inbox, executor, cluster),
            grace,
            _locks: [in_use, alone],
        })
    }

    /// It signs a browser in.
    pub fn link(&self) -> String {
        self.shared.guard.link()
    }

    /// Until it is told to stop and has drained, or its history fails.
    pub async fn run(self) -> Result<(), String> {
        let (Server { shared, listener, tls, driver: (history, inbox, executor, cluster), grace, _locks }, control) =
            (self, axum_server::Handle::new());
        resume_all(&shared.engine, &history).map_err(|error| error.to_string())?;
        let (own, (done, driven)) = (shared.clone(), tokio::sync::oneshot::channel());
        let drive = move || {
            let (runtime, mut reporter) = (
                tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(8 << 20).build()?,
                Reporter::new(&own.news),
            );
            if let Some(cluster) = cluster {
                let (environment, cancel) = (executor.connections.environment.clone(), CancellationToken::new());
                let remote = Remote {
                    cluster,
                    environment,
                    observer: Some(&mut reporter),
                    skips_waits: false,
                    stays: true,
                    cancel,
                };
                return runtime.block_on(remote.run(inbox));
            }
            let mut driver = Driver::new(executor, &history, &mut reporter);
            driver.stays = true;
            runtime.block_on(driver.run(inbox))
        };
        std::thread::Builder::new()
            .stack_size(8 << 20)
            .spawn(|| done.send(drive()))
            .map_err(|error| error.to_string())?;
        chores::start(&shared);
        if !app::is_built_in() {
            tracing::warn!("{}", app::HOW_TO_GET_IT);
        }

        let service = http::router(shared.clone()).into_make_service();
        let server = axum_server::from_tcp(listener).map_err(|error| error.to_string())?.handle(control.clone());
        let no_delay = axum_server::accept::NoDelayAcceptor::new();
        let answering = match tls {
            Some(tls) => tokio::spawn(
                server.acceptor(axum_server::tls_rustls::RustlsAcceptor::new(tls).acceptor(no_delay)).serve(service),
            ),
            None => tokio::spawn(server.acceptor(no_delay).serve(service)),
        };
        let own = shared.clone();
        tokio::spawn(async move {
            own.stop.cancelled().await;
            own.engine.handle.drain(grace);
            own.is_draining.store(true, Ordering::Release);
            tracing::info!(seconds = grace.as_secs(), "Stopping once the activities under way have ended");
        });
        let driven = driven
            .await
            .map_err(|_| "Pipeshed crashed.".to_owned())
            .and_then(|driven| driven.map_err(|error| error.to_string()));
        shared.stop.cancel();
        control.graceful_shutdown(Some(Duration::from_secs(1)));
        drop(answering.await);
        driven
    }
}

/// The orders are given before any other, and their answers are only logged.
fn resume_all(engine: &Engine, history: &History) -> pipeshed_runtime::Result<()> {
    let environment = engine.connections.environment.name();
    for run_id in
        history.interrupted()?.into_iter().filter(|run_id| history.check_environment(*run_id, &environment).is_ok())
    {
        let answer = engine.handle.resume(run_id);
        tokio::spawn(async move {
            match answer.await {
                Ok(()) => tracing::info!(run = %run_id, "Run resumed"),
                Err(error) => tracing::error!(run = %run_id, %error, "The run cannot be resumed"),
            }
        });
    }
    Ok(())
}
