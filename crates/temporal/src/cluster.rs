//! A connection to Temporal, with the history and the environment that it is used for.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use pipeshed_connect::Connections;
use pipeshed_runtime::{Error, Histories, History, Result};
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, WorkflowStartOptions};
use temporalio_common::envconfig::load_client_config_profile;
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    DescribeNamespaceRequest, DescribeTaskQueueRequest,
};
use tokio::runtime::Runtime;
use uuid::Uuid;

use crate::route::Route;
use crate::workflow::PipelineRun;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A worker asks for work at least once a minute. Temporal goes on listing it for five.
const SILENT_WORKER_SECONDS: i64 = 70;

/// Expressions and definitions nest deeply, and are evaluated on its threads.
pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let built = tokio::runtime::Builder::new_multi_thread()
        .thread_name("temporal")
        .thread_stack_size(8 << 20)
        .enable_all()
        .build();
    built.expect("the system lets a process start threads")
});

pub struct Cluster {
    pub histories: Arc<Histories>,
    pub(crate) client: Client,
    pub(crate) environment: String,
    pub(crate) site: String,
    history_id: String,
}

pub(crate) fn temporal_failed(error: &(dyn std::error::Error + 'static)) -> Error {
    let said = match error.downcast_ref::<temporalio_client::tonic::Status>() {
        Some(status) => status.message().to_owned(),
        None => pipeshed_connect::with_causes(error),
    };
    Error::Temporal(said.trim_end_matches('.').into())
}

impl Cluster {
    /// The namespace, TLS and an API key come from the variables that Temporal's own tools read.
    pub fn connect(address: &str, connections: &Connections) -> Result<Arc<Cluster>> {
        let site = connections.state.id().map_err(|error| Error::Other(error.to_string()))?;
        let histories = Histories::shared(&connections.state.path);
        let history_id = histories.with(|history| Ok(history.shared_id().unwrap_or_default().to_owned()))?;
        // A key in Temporal's own file is meant for the address in that file.
        let mut profile =
            load_client_config_profile(LoadClientConfigProfileOptions::builder().disable_file(true).build(), None)
                .map_err(|error| temporal_failed(&error))?;
        profile.address = Some(address.to_owned());
        let namespace = profile.namespace.clone().unwrap_or("default".into());
        let mut options = ConnectionOptions::try_from(profile).map_err(|error| temporal_failed(&error))?;
        options.identity = format!("pipeshed {} at {site}", std::process::id());
        let connect = async {
            let connection = Connection::connect(options).await.map_err(|error| temporal_failed(&error))?;
            let known = DescribeNamespaceRequest { namespace: namespace.clone(), ..Default::default() };
            connection
                .workflow_service()
                .describe_namespace(known.into_request())
                .await
                .map_err(|error| temporal_failed(&error))?;
            Client::new(connection, ClientOptions::new(namespace).build()).map_err(|error| temporal_failed(&error))
        };
        let client = match RUNTIME.block_on(async { tokio::time::timeout(CONNECT_TIMEOUT, connect).await }) {
            Ok(Ok(client)) => client,
            Ok(Err(Error::Temporal(why))) => {
                return Err(Error::Other(format!("Temporal at {address} cannot be used: {why}.")));
            }
            Ok(Err(error)) => return Err(error),
            Err(_) => return Err(Error::Other(format!("Temporal at {address} does not answer."))),
        };
        Ok(Cluster {
            histories: histories.into(),
            client,
            environment: connections.environment.name(),
            site,
            history_id,
        }
        .into())
    }

    /// Only workers with the same history and environment poll it.
    pub(crate) fn queue(&self, route: &Route) -> String {
        let own = format!("pipeshed/{}/{}", self.history_id, self.environment);
        match route {
            Route::Anywhere => own,
            Route::Runtime(name) => format!("{own}/runtime/{}", name.to_lowercase()),
            Route::Site(site) => format!("{own}/site/{site}"),
        }
    }

    /// Has the run take a turn, and starts its workflow if it has none. It is always safe.
    pub(crate) async fn wake(&self, run_id: Uuid) -> Result<()> {
        let options = WorkflowStartOptions::new(self.queue(&Route::Anywhere), run_id.to_string()).build();
        let sent =
            self.client.signal_with_start_workflow(PipelineRun::run, run_id, PipelineRun::wake, (), options).await;
        sent.map(drop).map_err(|error| temporal_failed(&error))
    }

    /// Blocks until the run is woken. One of another environment is left to its own workers, which look every so often.
    pub fn nudge(&self, history: &History, run_id: Uuid) -> Result<()> {
        let is_own = history.environment(run_id)?.as_ref() == Some(&self.environment);
        if is_own { RUNTIME.block_on(self.wake(run_id)) } else { Ok(()) }
    }

    /// Those of the workers that poll a queue.
    pub(crate) async fn sites(&self, route: &Route) -> Result<Vec<String>> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.options().namespace.clone(),
            task_queue: Some(TaskQueue { name: self.queue(route), ..Default::default() }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..Default::default()
        };
        let described = self.client.connection().workflow_service().describe_task_queue(request.into_request()).await;
        let lately = jiff::Timestamp::now().as_second() - SILENT_WORKER_SECONDS;
        let pollers = described.map_err(|error| temporal_failed(&error))?.into_inner().pollers.into_iter();
        let alive = pollers.filter(|poller| poller.last_access_time.is_some_and(|time| time.seconds > lately));
        Ok(alive.filter_map(|poller| Some(poller.identity.rsplit_once(" at ")?.1.to_owned())).collect())
    }

    /// On a thread where it may block.
    pub(crate) async fn history<T: Send + 'static>(
        &self,
        work: impl FnOnce(&History) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let histories = self.histories.clone();
        let done = RUNTIME.spawn_blocking(move || histories.with(work)).await;
        done.unwrap_or_else(|cause| Err(Error::Other(format!("Pipeshed crashed: {cause}"))))
    }
}
