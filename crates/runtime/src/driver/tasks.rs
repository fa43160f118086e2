//! The tasks under way.

use std::collections::HashMap;

use pipeshed_activities::{Secrets, Step};
use pipeshed_connect::{Control, Journal};
use pipeshed_expr::Value;
use pipeshed_flow::{Event, Job, Status};
use tokio::task::{JoinError, JoinSet};
use uuid::Uuid;

use super::orders::Order;
use super::{AttemptKey, Driver, Handle};
use crate::{Error, Result};

#[derive(Default)]
pub struct Tasks {
    /// They start once their facts are in the journal.
    unstarted: Vec<(AttemptKey, Job, Secrets)>,
    /// Each with whether it has effects.
    controls: HashMap<AttemptKey, (Control, bool)>,
    running: JoinSet<(AttemptKey, Step)>,
    has_given_up: bool,
}

pub struct Returned {
    pub run_id: Uuid,
    /// None if it is to count as interrupted.
    pub event: Option<Event>,
    pub had_effects: bool,
}

struct ThroughDriver {
    runtime: tokio::runtime::Handle,
    handle: Handle,
    key: AttemptKey,
}

impl Journal for ThroughDriver {
    fn leave_receipt(&self, receipt: Value) -> pipeshed_connect::Result<()> {
        let stored = self.runtime.block_on(self.handle.give(Order::Receipt(self.key, receipt)));
        stored.map_err(|error| pipeshed_connect::Error::new("InternalError", error.to_string()))
    }
}

impl Tasks {
    /// Says whether it has effects.
    pub fn add(&mut self, key: AttemptKey, job: Job, secrets: Secrets, driver: &Driver<'_>, handle: Handle) -> bool {
        let (runtime, has_effects) = (tokio::runtime::Handle::current(), driver.executor.has_effects(&job));
        let journal = ThroughDriver { runtime, handle, key };
        self.controls.insert(key, (Control::new(driver.clock.clone(), journal), has_effects));
        self.unstarted.push((key, job, secrets));
        has_effects
    }

    pub fn has_unstarted(&self) -> bool {
        !self.unstarted.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.controls.is_empty()
    }

    pub fn start_all(&mut self, driver: &mut Driver<'_>) {
        for (key, job, secrets) in self.unstarted.drain(..) {
            let (executor, control) = (driver.executor.clone(), self.controls[&key].0.clone());
            driver.observer.task_started(job.activity_run_id, &job.activity, &control);
            self.running.spawn(async move { (key, executor.execute(job, control, secrets).await) });
        }
    }

    pub fn abort(&self, key: AttemptKey) {
        self.controls.get(&key).into_iter().for_each(|(control, _)| control.stop.cancel());
    }

    /// Stops them all. What fails from now on is left as it would be by a crash.
    pub fn give_up(&mut self) {
        self.has_given_up = true;
        self.controls.values().for_each(|(control, _)| control.stop.cancel());
    }

    pub async fn stop(mut self) {
        self.give_up();
        while self.running.join_next().await.is_some() {}
    }

    pub async fn next(&mut self) -> Option<Result<Returned>> {
        self.running.join_next().await.map(|joined| self.returned(joined))
    }

    pub fn try_next(&mut self) -> Option<Result<Returned>> {
        self.running.try_join_next().map(|joined| self.returned(joined))
    }

    fn returned(&mut self, joined: std::result::Result<(AttemptKey, Step), JoinError>) -> Result<Returned> {
        let ((run_id, attempt), step) = joined.map_err(|error| Error::Other(format!("Pipeshed crashed: {error}")))?;
        let event = match step {
            Step::Ended(outcome) if self.has_given_up && outcome.status != Status::Succeeded => None,
            Step::Ended(outcome) => Some(Event::TaskEnded(attempt, outcome)),
            Step::Suspended { state, wake_at } => Some(Event::TaskSuspended { attempt, state, wake_at }),
        };
        Ok(Returned {
            run_id,
            event,
            had_effects: self.controls.remove(&(run_id, attempt)).is_some_and(|(_, has_effects)| has_effects),
        })
    }
}
