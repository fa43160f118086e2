//! `pipeshed worker`: polls its queues for turns and tasks.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;
use pipeshed_activities::Executor;
use pipeshed_runtime::{Error, Result};
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::activities::Activities;
use crate::cluster::{RUNTIME, temporal_failed};
use crate::flight::{self, Flight};
use crate::route::Route;
use crate::workflow::{Answer, PipelineRun, Question};
use crate::{Cluster, holder, turn};

/// Any other is recalled from the history when its turn comes.
const MOST_FLIGHTS_KEPT: usize = 1000;
const TURNS_AT_ONCE: usize = 32;
/// How long a run waits for the worker that took its last turn, before any other may.
const LOYALTY: Duration = Duration::from_secs(2);
const SWEEP: Duration = Duration::from_secs(10);
const LONGEST_UNTOUCHED: Duration = Duration::from_secs(300);

pub struct WorkerOptions {
    /// The integration runtimes that it plays. With none, it is the default one, and also steps the runs.
    pub runtimes: Vec<String>,
    /// For each runtime.
    pub most_tasks: usize,
    /// How long tasks may take to end once it is told to stop.
    pub grace: Duration,
}

pub struct Worker {
    pub cluster: Arc<Cluster>,
    pub executor: Executor,
    /// Tasks are stopped, and left to another worker as a crash would leave them.
    pub give_up: CancellationToken,
    /// The longest unused comes first.
    flights: Mutex<IndexMap<Uuid, Flight>>,
}

impl Worker {
    pub async fn turn(&self, question: Question) -> Result<Answer> {
        let (run_id, cluster) = (question.run_id, self.cluster.clone());
        let known = self.flights.lock().shift_remove(&run_id);
        let (flight, answer) =
            self.cluster.history(move |history| turn::take(history, &cluster, known, &question)).await?;
        let Some(mut flight) = flight else { return Ok(answer) };
        try_join_all(
            IndexSet::<Uuid>::from_iter(flight.ledger.to_wake.drain(..))
                .into_iter()
                .map(|other| self.cluster.wake(other)),
        )
        .await?;
        if answer.has_ended {
            return self.cluster.history(move |history| flight::forget(history, run_id)).await.map(|()| answer);
        }
        let mut flights = self.flights.lock();
        if flights.len() >= MOST_FLIGHTS_KEPT {
            flights.shift_remove_index(0);
        }
        flights.insert(run_id, flight);
        Ok(answer)
    }

    /// Starts the runs that were recorded by a process which ended, or lost Temporal, before it could wake them, and
    /// those whose workflow may be gone.
    async fn sweep(&self) -> Result<()> {
        let environment = self.cluster.environment.clone();
        let find = self.cluster.history(move |history| {
            let query = format!(
                "SELECT run_id FROM flights JOIN runs USING (run_id) WHERE environment = ?1
                 AND (touched < {} - CASE turns WHEN 0 THEN {} ELSE {} END OR run_id IN (SELECT run_id FROM cancellations))
                 ORDER BY CASE turns WHEN 0 THEN 0 ELSE 1 END, touched LIMIT 100",
                history.sql.now(),
                SWEEP.as_millis(),
                LONGEST_UNTOUCHED.as_millis()
            );
            history.sql.all(&query, &[&environment])
        });
        try_join_all(find.await?.iter().map(|row| self.cluster.wake(row.id(0)))).await.map(drop)
    }

    fn poller(
        self: &Arc<Self>,
        runtime: &temporalio_sdk::Runtime,
        route: &Route,
        most_tasks: usize,
    ) -> Result<temporalio_sdk::Worker> {
        let slots = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(most_tasks))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(TURNS_AT_ONCE))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(TURNS_AT_ONCE))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let mut options = temporalio_sdk::WorkerOptions::new(self.cluster.queue(route))
            .register_activities(Activities(self.clone()))
            .tuner(slots.build())
            .max_cached_workflows(MOST_FLIGHTS_KEPT)
            .sticky_queue_schedule_to_start_timeout(LOYALTY)
            .max_heartbeat_throttle_interval(2 * holder::BEAT)
            .build();
        if *route == Route::Anywhere {
            options.register_workflow::<PipelineRun>().map_err(|error| temporal_failed(&error))?;
        }
        temporalio_sdk::Worker::new(runtime, self.cluster.client.clone(), options)
            .map_err(|error| temporal_failed(&error))
    }
}

/// Until `stop` is cancelled and its tasks have ended. It blocks its thread, which must be in no runtime.
pub fn work(
    cluster: Arc<Cluster>,
    executor: Executor,
    options: &WorkerOptions,
    stop: &CancellationToken,
) -> Result<()> {
    let worker = Arc::new(Worker { cluster, executor, give_up: CancellationToken::new(), flights: Mutex::default() });
    let mut routes =
        IndexSet::<Route>::from_iter(options.runtimes.iter().map(|name| Route::named(&name.to_lowercase())));
    routes.extend(
        routes.is_empty().then_some(Route::Anywhere).into_iter().chain([Route::Site(worker.cluster.site.clone())]),
    );
    RUNTIME.block_on(async {
        let quiet = RuntimeOptions::builder().disable_environment_info(true).build().map_err(Error::Temporal)?;
        let runtime = temporalio_sdk::Runtime::from_current_tokio(quiet).map_err(|error| temporal_failed(&error))?;
        let mut pollers = routes
            .iter()
            .map(|route| worker.poller(&runtime, route, options.most_tasks))
            .collect::<Result<Vec<_>>>()?;
        let shutdowns = Vec::from_iter(pollers.iter().map(temporalio_sdk::Worker::shutdown_handle));
        tracing::info!(queue = worker.cluster.queue(&routes[0]), "Worker started");
        let polling = pollers.iter_mut().map(|poller| async {
            poller.run().await.inspect_err(|_| stop.cancel()).map_err(|error| temporal_failed(&error))
        });
        let chores = async {
            while stop.run_until_cancelled(tokio::time::sleep(SWEEP)).await.is_some() {
                // Otherwise signals would pile up while no worker takes turns.
                if !routes.contains(&Route::Anywhere) {
                    continue;
                }
                let swept = stop.run_until_cancelled(worker.sweep()).await.unwrap_or(Ok(()));
                swept.unwrap_or_else(|error| tracing::warn!(%error, "New runs cannot be looked for"));
            }
            tracing::info!(seconds = options.grace.as_secs(), "Stopping once the activities under way have ended");
            shutdowns.iter().for_each(|shut_down| shut_down());
            tokio::time::sleep(options.grace).await;
            worker.give_up.cancel();
            std::future::pending().await
        };
        tokio::select! {
            polled = join_all(polling) => polled.into_iter().collect(),
            never = chores => never,
        }
    })
}
