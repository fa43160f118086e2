//! What `run` and `serve` have in the place of the embedded driver. It takes the same orders, and hands them to the workers.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pipeshed_connect::{Clock, Environment};
use pipeshed_expr::Value;
use pipeshed_factory::{Factory, Pipeline};
use pipeshed_flow::Request;
use pipeshed_runtime::{Error, History, Inbox, Observer, Order, Result, Writer};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use crate::cluster::RUNTIME;
use crate::flight::{self, Origin, find_pipeline};
use crate::follower::Follower;
use crate::route::{self, Route};
use crate::{Cluster, admission};

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// How often it asks Temporal whether a queue in which something waits has a worker.
const ASK_AGAIN: Duration = Duration::from_secs(10);
const LONGEST_ASKING: Duration = Duration::from_secs(3);

pub struct Remote<'a> {
    pub cluster: Arc<Cluster>,
    pub environment: Arc<Environment>,
    /// Without one it follows no run.
    pub observer: Option<&'a mut dyn Observer>,
    pub skips_waits: bool,
    /// It follows all runs of its environment, and waits for further orders. Otherwise it ends with the one family
    /// that it is ordered to start or resume.
    pub stays: bool,
    /// Cancels that family.
    pub cancel: CancellationToken,
}

struct Session<'a> {
    remote: Remote<'a>,
    follower: Option<Follower>,
    wakes: TaskTracker,
    cancelled: HashSet<Uuid>,
    /// When each was last asked about, and whether it has been reported.
    unserved: HashMap<Route, (Instant, bool)>,
    is_history_down: bool,
}

impl Remote<'_> {
    /// The history is read on this thread, so it needs a runtime of its own.
    pub async fn run(self, mut inbox: Inbox) -> Result<()> {
        let (follower, wakes, cancelled, unserved, is_history_down) = Default::default();
        let mut session = Session { remote: self, follower, wakes, cancelled, unserved, is_history_down };
        let (histories, Remote { stays, observer, cluster, .. }) =
            (session.remote.cluster.histories.clone(), &mut session.remote);
        if let Some(observer) = observer.as_deref_mut().filter(|_| *stays) {
            session.follower =
                Some(histories.with(|history| Follower::of_environment(history, &cluster.environment, observer))?);
        }
        let (mut next_look, mut last_news) = (Instant::now(), Instant::now());
        loop {
            if Instant::now() >= next_look && session.follower.is_some() {
                let start = Instant::now();
                if session.look().await {
                    last_news = start;
                }
                next_look = Instant::now()
                    + (last_news.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).max(4 * start.elapsed());
                if !session.remote.stays
                    && session.follower.iter().all(|follower| follower.under_way().next().is_none())
                {
                    return Ok(());
                }
            }
            let (order, reply) = tokio::select! {
                biased;
                next = inbox.next() => next,
                () = tokio::time::sleep_until(next_look.into()), if session.follower.is_some() => continue,
            };
            if let Order::Drain(_) = order {
                session.wakes.close();
                drop(tokio::time::timeout(LONGEST_ASKING, session.wakes.wait()).await);
                return Ok(());
            }
            let obeyed = session.obey(order).await;
            let is_over = obeyed.is_err() && !session.remote.stays;
            drop(reply.send(obeyed));
            if is_over {
                return Ok(());
            }
            last_news = Instant::now();
        }
    }
}

impl Session<'_> {
    async fn obey(&mut self, order: Order) -> Result<()> {
        let cluster = self.remote.cluster.clone();
        match order {
            Order::Start(factory, request) => {
                self.check_stand_ins(&factory, &find_pipeline(&factory, &request.pipeline)?).await?;
                cluster.histories.with(|history| self.start(history, &factory, *request))
            }
            Order::Resume(run_id) => cluster.histories.with(|history| {
                history.check_environment(run_id, &cluster.environment)?;
                let root = history.root_of(run_id)?;
                self.follow(history, root)?;
                history.unfinished(root)?.into_iter().for_each(|(run_id, _)| self.wake(run_id));
                Ok(())
            }),
            Order::Cancel { run_id, recursive } => {
                cluster.histories.with(|history| self.cancel(history, run_id, recursive))
            }
            Order::Look(read) => cluster.histories.with(|history| {
                read(history);
                Ok(())
            }),
            Order::Receipt(..) | Order::Drain(_) => unreachable!("no task runs here, and draining ends the loop"),
        }
    }

    fn start(&mut self, history: &History, factory: &Factory, request: Request) -> Result<()> {
        let (cluster, root, pipeline) =
            (self.remote.cluster.clone(), request.run_id, find_pipeline(factory, &request.pipeline)?);
        self.follow(history, root)?;
        if !history.has(root)? {
            admission::refusal(history, &cluster.environment, &pipeline)?
                .map_or(Ok(()), |message| Err(Error::Throttled(message)))?;
            let mut writer = Writer::new(history, cluster.environment.clone())?;
            let (definitions, skips_waits) =
                (writer.seal_definitions(&factory.record(&pipeline)), self.remote.skips_waits);
            let origin = Origin {
                request,
                root,
                ancestors: Vec::new(),
                secrets: Value::array([]),
                skips_waits,
                site: cluster.site.clone(),
                fingerprint: self.remote.environment.fingerprint().clone(),
            };
            flight::accept(history, &mut writer, (factory, definitions), origin, &Clock::default())?;
            self.wake(root);
        }
        Ok(())
    }

    fn follow(&mut self, history: &History, root: Uuid) -> Result<()> {
        if let Some(observer) = self.remote.observer.as_deref_mut().filter(|_| self.follower.is_none()) {
            self.follower = Some(Follower::of_family(history, root, observer)?);
        }
        Ok(())
    }

    /// A run of another environment is found by its own workers.
    fn cancel(&self, history: &History, run_id: Uuid, is_recursive: bool) -> Result<()> {
        history.ask_to_cancel(run_id, is_recursive)?;
        if history.environment(run_id)?.as_ref() == Some(&self.remote.cluster.environment) {
            self.wake(run_id);
        }
        Ok(())
    }

    /// What is recorded happens even if this fails, since the workers look for runs that nobody has woken.
    fn wake(&self, run_id: Uuid) {
        let cluster = self.remote.cluster.clone();
        let wake = async move {
            cluster
                .wake(run_id)
                .await
                .unwrap_or_else(|error| tracing::warn!(run = %run_id, %error, "The run is delayed"))
        };
        self.wakes.spawn_on(wake, RUNTIME.handle());
    }

    /// A worker that joins later refuses such a task by itself.
    async fn check_stand_ins(&self, factory: &Factory, pipeline: &Arc<Pipeline>) -> Result<()> {
        let (Remote { cluster, environment, .. }, needs) = (&self.remote, factory.needs(pipeline));
        let unshared = needs.resources.iter().find_map(|resource| match resource.linked_service() {
            Some(service) => route::unshared(
                environment,
                &service.name,
                factory.linked_services.get(&service.name).map_or("", |own| &own.type_name),
            ),
            None => pipeshed_connect::Family::of(&resource.type_name)
                .and_then(|_| route::unshared(environment, &resource.definition.name, &resource.type_name)),
        });
        match unshared.filter(|_| cluster.histories.serves_other_machines()) {
            Some(message)
                if self
                    .sites(&Route::Anywhere)
                    .await
                    .is_some_and(|sites| sites.iter().any(|site| *site != cluster.site)) =>
            {
                Err(Error::Other(message))
            }
            _ => Ok(()),
        }
    }

    /// None if Temporal does not say.
    async fn sites(&self, route: &Route) -> Option<Vec<String>> {
        tokio::time::timeout(LONGEST_ASKING, self.remote.cluster.sites(route)).await.ok()?.ok()
    }

    fn hold_up(&mut self, why: &str) {
        self.remote.observer.iter_mut().for_each(|observer| observer.held_up(why));
    }

    /// Says whether there was news. The runs go on while the history cannot be read from here.
    async fn look(&mut self) -> bool {
        let histories = self.remote.cluster.histories.clone();
        let seen = histories.with(|history| {
            let (Some(follower), Some(observer)) = (&mut self.follower, self.remote.observer.as_deref_mut()) else {
                return Ok(Default::default());
            };
            let sight = follower.look(history, observer)?;
            let unwanted = follower
                .under_way()
                .filter(|run_id| self.remote.cancel.is_cancelled() && !self.cancelled.contains(run_id));
            for run_id in Vec::from_iter(unwanted) {
                self.cancel(history, run_id, true).map(|()| self.cancelled.insert(run_id))?;
            }
            Ok(sight)
        });
        let was_down = std::mem::replace(&mut self.is_history_down, seen.is_err());
        if let (Err(error), false) = (&seen, was_down) {
            self.hold_up(&error.to_string());
        }
        let Ok(sight) = seen else { return false };
        self.unserved.retain(|route, _| sight.unserved.contains_key(route));
        for (route, what) in sight.unserved {
            if self.unserved.get(&route).is_none_or(|(asked, is_told)| !is_told && asked.elapsed() > ASK_AGAIN) {
                let has_no_worker = self.sites(&route).await.is_none_or(|sites| sites.is_empty());
                if has_no_worker {
                    self.hold_up(&format!("{what}: {}", no_worker(&route, &self.remote.cluster.environment)));
                }
                self.unserved.insert(route, (Instant::now(), has_no_worker));
            }
        }
        sight.has_news
    }
}

fn no_worker(route: &Route, environment: &str) -> String {
    let start = format!("Start one that has this history: pipeshed worker --temporal HOST:PORT -e {environment}");
    match route {
        Route::Anywhere => format!("waits for a worker, and there is none. {start}"),
        Route::Runtime(name) => {
            format!("waits for the runtime '{name}', which has no worker. {start} --runtime \"{name}\"")
        }
        Route::Site(_) => {
            "waits for the worker that its callback comes to, which has ended. Start it again with its state folder."
                .into()
        }
    }
}
