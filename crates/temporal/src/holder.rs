//! A task on a worker: taking it, executing it as the embedded driver would, and keeping hold of it meanwhile.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pipeshed_activities::{Secrets, Step};
use pipeshed_connect::{Clock, Control, Journal};
use pipeshed_expr::Value;
use pipeshed_flow::{Failure, Outcome, Status};
use pipeshed_runtime::{Error, Histories, History, Result};
use temporalio_sdk::activities::ActivityContext;
use tokio::time::sleep;
use uuid::Uuid;

use crate::route;
use crate::tasks::{self, Assignment, Claim, Hold, LOST_AFTER, Standing};
use crate::worker::Worker;

pub const BEAT: Duration = Duration::from_secs(1);
const LOOK_AGAIN: Duration = Duration::from_millis(100);
/// A silent holder has so long to speak once the history answers promptly, as it may have been the history that was silent.
const LAST_CALL: Duration = Duration::from_secs(3);
/// How long a Copy that is about to commit waits for a history that is down.
const RECEIPT_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
struct Lease {
    hold: Hold,
    histories: Arc<Histories>,
    /// When the last write began that found the task still held.
    renewed: Arc<Mutex<Instant>>,
}

impl Lease {
    fn write(&self, history: &History, write: impl FnOnce(Hold, &History) -> Result<Standing>) -> Result<Standing> {
        let (start, standing) = (Instant::now(), write(self.hold, history)?);
        if standing != Standing::TakenOver {
            *self.renewed.lock() = start;
        }
        Ok(standing)
    }

    fn insist(&self, write: impl Fn(Hold, &History) -> Result<Standing>) -> pipeshed_connect::Result<()> {
        let (start, failure) =
            (Instant::now(), |message: String| pipeshed_connect::Error::new("InternalError", message));
        loop {
            match self.histories.urgently(|history| self.write(history, &write)) {
                Ok(Standing::TakenOver) => return Err(failure("Another worker has taken this activity over.".into())),
                Ok(_) => return Ok(()),
                Err(error) if start.elapsed() > RECEIPT_PATIENCE => return Err(failure(error.to_string())),
                Err(_) => std::thread::sleep(BEAT),
            }
        }
    }
}

impl Journal for Lease {
    fn leave_receipt(&self, receipt: Value) -> pipeshed_connect::Result<()> {
        self.insist(|hold, history| hold.leave_receipt(history, receipt.clone()))
    }

    fn earlier_holders(&self) -> u32 {
        self.hold.holder as u32 - 1
    }

    fn check_still_held(&self) -> pipeshed_connect::Result<()> {
        let is_fresh = self.renewed.lock().elapsed() < LOST_AFTER / 4;
        if is_fresh { Ok(()) } else { self.insist(|hold, history| hold.beat(history, 0)) }
    }
}

impl Worker {
    /// Returns once the task has a result, or this activity is no longer the one to wait for it. After an error,
    /// Temporal hands the task out again.
    pub async fn hold(&self, context: &ActivityContext, id: Uuid) -> Result<()> {
        let progress = Mutex::new(Control::default());
        let heartbeats = async {
            loop {
                sleep(BEAT).await;
                let rows = progress.lock().rows();
                drop(context.record_heartbeat(rows).await);
            }
        };
        let work = async {
            let mut silence = None::<(i64, Instant)>;
            loop {
                let start = Instant::now();
                let given_up =
                    silence.filter(|(_, noticed)| noticed.elapsed() > LAST_CALL).map_or(0, |(since, _)| since);
                match self.cluster.history(move |history| tasks::claim(history, id, given_up)).await? {
                    Claim::Done => return Ok(()),
                    Claim::Held(_) if context.is_cancelled() => return Ok(()),
                    Claim::Held(_) if self.give_up.is_cancelled() => return Err(Error::Stopping),
                    Claim::Held(since) => {
                        let known = silence.filter(|(known, _)| Some(*known) == since && start.elapsed() < BEAT);
                        silence = known.or(since.map(|since| (since, Instant::now())));
                        sleep(LOOK_AGAIN).await;
                    }
                    Claim::Taken { hold, assignment, is_aborted } => {
                        let lease = Lease {
                            hold,
                            histories: self.cluster.histories.clone(),
                            renewed: Mutex::new(start).into(),
                        };
                        let control = Control::new(Clock::ahead_by(assignment.skipped), lease.clone());
                        if is_aborted {
                            control.stop.cancel();
                        }
                        *progress.lock() = control.clone();
                        return tokio::select! {
                            done = self.perform(*assignment, &control, hold) => done,
                            never = self.keep(&lease, &control) => never,
                        };
                    }
                }
            }
        };
        tokio::select! {
            done = work => done,
            never = heartbeats => never,
        }
    }

    /// Temporal's cancellation is no reason to stop, as it also comes when the workflow continues as new.
    async fn keep(&self, lease: &Lease, control: &Control) -> Result<()> {
        loop {
            if self.give_up.run_until_cancelled(sleep(BEAT)).await.is_none() {
                control.stop.cancel();
                sleep(BEAT).await;
            }
            let (own, rows) = (lease.clone(), control.rows());
            let beat =
                move || own.histories.urgently(|history| own.write(history, |hold, history| hold.beat(history, rows)));
            if let Ok(Ok(Standing::Aborted | Standing::TakenOver)) = tokio::task::spawn_blocking(beat).await {
                control.stop.cancel();
            }
        }
    }

    async fn perform(&self, assignment: Assignment, control: &Control, hold: Hold) -> Result<()> {
        let step = self.execute(assignment, control).await;
        if self.give_up.is_cancelled() && matches!(&step, Step::Ended(outcome) if outcome.status != Status::Succeeded) {
            return self.cluster.history(move |history| hold.let_go(history)).await.and(Err(Error::Stopping));
        }
        loop {
            let own = step.clone();
            match self.cluster.history(move |history| hold.report(history, own)).await {
                Ok(_) => return Ok(()),
                Err(error) if self.give_up.is_cancelled() => return Err(error),
                Err(error) => tracing::warn!(%error, "A result cannot be recorded yet"),
            }
            sleep(BEAT).await;
        }
    }

    async fn execute(&self, Assignment { job, secrets, site, fingerprint, .. }: Assignment, control: &Control) -> Step {
        let environment = &self.executor.connections.environment;
        if fingerprint != route::fingerprint(&job, environment.fingerprint()) {
            let message = format!(
                "The worker's {} differs, in what this activity uses, from the one with which the run was started, so it \
                 might reach other data. Give both the same file, and restart workers after you edit it.",
                environment.path.display()
            );
            return Step::Ended(Outcome::failed(Failure::new("InvalidEnvironment", message)));
        }
        let is_executed = environment.replacement(&job.pipeline, &job.activity, &job.type_name).is_none();
        let unshared = |(_, service): (&str, pipeshed_factory::Resolved)| {
            route::unshared(environment, service.name(), service.type_name())
        };
        if let Some(message) =
            route::services(&job).filter(|_| is_executed && site != self.cluster.site).find_map(unshared)
        {
            return Step::Ended(Outcome::failed(Failure::new("InvalidEnvironment", message)));
        }
        let (known, type_name) = (Secrets::default(), job.type_name.clone());
        known.remember(&secrets);
        tasks::with_site(self.executor.execute(job, control.clone(), known).await, &type_name, &self.cluster.site)
    }
}
