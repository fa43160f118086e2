//! Where a run stands. Facts are the only way to change it, and applying one evaluates nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use pipeshed_expr::Value;
use pipeshed_factory::{ActivityId, BodyId, Ending, Kind, Pipeline};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{AttemptId, Culprit, Fact, Failure, Outcome, Plan, RunResult, ScopeId, Started, Status, TaskPlan};

/// Holds only what is still under way, so its size does not grow with the iterations that are done.
/// Serialised, it is a snapshot. Serialising masks secrets: pass its values through
/// [`State::for_each_value`] first to keep them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub version: u32,
    pub(crate) system: Value,
    pub(crate) variables: IndexMap<Arc<str>, Value>,
    pub(crate) return_value: Option<Value>,
    pub(crate) scopes: BTreeMap<ScopeId, Scope>,
    pub(crate) attempts: BTreeMap<AttemptId, Attempt>,
    pub(crate) scopes_opened: u64,
    pub(crate) attempts_started: u64,
    attempts_ended: u64,
    /// Counts what could make an Until's condition come out differently, other than time.
    pub(crate) changes: u64,
    /// Set once cancelled, to whether children are too.
    pub(crate) cancel: Option<bool>,
    pub(crate) result: Option<RunResult>,
}

pub(crate) type Results = BTreeMap<ActivityId, Finished>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scope {
    pub body: BodyId,
    pub owner: Option<AttemptId>,
    pub parent: Option<ScopeId>,
    pub iteration: Option<u64>,
    pub item: Option<Value>,
    /// Of its own activities, and of those inside its finished containers.
    pub results: Results,
    pub running: BTreeMap<ActivityId, AttemptId>,
    pub unfinished: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub ending: Ending,
    /// Absent if it was skipped.
    pub run: Option<Box<FinishedRun>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FinishedRun {
    pub activity_run_id: Uuid,
    pub status: Status,
    pub output: Option<Value>,
    pub error: Option<Failure>,
    pub start: Timestamp,
    pub end: Timestamp,
    /// Orders attempts that end at the same instant.
    pub sequence: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub started: Box<Started>,
    pub phase: Phase,
    /// What a suspended task left behind.
    pub task_state: Option<Value>,
    pub receipt: Option<Value>,
    pub inner: Inner,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Phase {
    Active,
    Asleep(Timestamp),
    Expired,
    AwaitingRetry(Timestamp),
}

/// A container's progress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inner {
    pub opened: u64,
    pub open: u64,
    /// A ForEach keeps its first, an Until its latest.
    pub culprit: Option<Culprit>,
    /// Of the latest iteration, or in a ForEach the latest that failed.
    pub results: Results,
    pub changes_at_open: u64,
    /// An Until has paused since its latest iteration.
    pub has_paused: bool,
}

impl Default for State {
    fn default() -> State {
        State {
            version: State::VERSION,
            system: Value::NULL,
            variables: IndexMap::new(),
            return_value: None,
            scopes: BTreeMap::new(),
            attempts: BTreeMap::new(),
            scopes_opened: 0,
            attempts_started: 0,
            attempts_ended: 0,
            changes: 0,
            cancel: None,
            result: None,
        }
    }
}

impl State {
    pub const VERSION: u32 = 1;

    /// # Panics
    /// If the fact does not follow from those before it.
    pub fn apply(&mut self, pipeline: &Pipeline, fact: &Fact) {
        match fact {
            Fact::RunStarted { system, variables, .. } => {
                self.system = system.clone();
                self.variables = variables.as_object().cloned().unwrap_or_default();
            }
            Fact::ScopeOpened { scope, body, owner, iteration } => {
                self.open(pipeline, *scope, *body, *owner, *iteration)
            }
            Fact::Started(started) => self.start(started),
            Fact::Skipped { scope, activity, .. } => {
                self.scope_mut(*scope).finish(*activity, Finished { ending: Ending::Skipped, run: None });
            }
            Fact::VariableSet { name, value, tells_time, .. } => {
                let old = self.variables.insert(name.clone(), value.clone());
                self.changes += u64::from(!tells_time && old.as_ref() != Some(value));
            }
            Fact::VariableAppended { name, item, .. } => {
                self.variables[name].push(item.clone());
                self.changes += 1;
            }
            Fact::ReturnValueSet { value, .. } => self.return_value = Some(value.clone()),
            Fact::Slept { attempt, until, state } => {
                let attempt = self.attempt_mut(*attempt);
                (attempt.phase, attempt.task_state) = (Phase::Asleep(*until), state.clone());
            }
            Fact::Woke { attempt } => {
                let attempt = self.attempt_mut(*attempt);
                (attempt.phase, attempt.inner.has_paused) = (Phase::Active, true);
            }
            Fact::Requested(_) => {}
            Fact::Receipt { attempt, receipt } => self.attempt_mut(*attempt).receipt = Some(receipt.clone()),
            Fact::Expired { attempt } => self.attempt_mut(*attempt).phase = Phase::Expired,
            Fact::Ended { attempt, retry_at: Some(at), .. } => {
                self.attempt_mut(*attempt).phase = Phase::AwaitingRetry(*at)
            }
            Fact::Ended { attempt, at, outcome, .. } => self.end(pipeline, *attempt, *at, outcome),
            Fact::RetryDropped { attempt, at } => self.end(pipeline, *attempt, *at, &Outcome::bare(Status::Cancelled)),
            Fact::ScopeClosed { scope, culprit } => self.close(*scope, culprit.as_ref()),
            Fact::CancelRequested { recursive } => self.cancel = Some(*recursive),
            Fact::RunEnded { result, .. } => {
                self.scopes.clear();
                self.result = Some(result.clone());
            }
        }
    }

    fn open(
        &mut self,
        pipeline: &Pipeline,
        id: ScopeId,
        body: BodyId,
        owner: Option<AttemptId>,
        iteration: Option<u64>,
    ) {
        let (mut parent, mut item) = (None, None);
        if let Some(owner) = owner {
            let changes = self.changes;
            let Attempt { started, inner, .. } = self.attempt_mut(owner);
            (inner.opened, inner.open, inner.changes_at_open) = (inner.opened + 1, inner.open + 1, changes);
            inner.has_paused = false;
            parent = Some(started.scope);
            if let (Plan::ForEach { .. }, Some(index)) = (&started.plan, iteration) {
                item = started.input.get("items").and_then(|items| items.at(index as usize));
            }
        }
        let item = item.or_else(|| self.scopes[&parent?].item.clone());
        let unfinished = pipeline.body(body).activities.len();
        let (results, running) = Default::default();
        self.scopes.insert(id, Scope { body, owner, parent, iteration, item, results, running, unfinished });
        self.scopes_opened += 1;
    }

    fn start(&mut self, started: &Started) {
        if let Plan::Task(TaskPlan { replaces: Some(earlier), .. }) = &started.plan {
            self.attempts.remove(earlier);
        }
        self.changes += u64::from(matches!(started.plan, Plan::Task(_) | Plan::Wait { .. } | Plan::Child { .. }));
        self.scope_mut(started.scope).running.insert(started.activity, started.attempt);
        let attempt = Attempt {
            started: Box::new(started.clone()),
            phase: Phase::Active,
            task_state: None,
            receipt: None,
            inner: Inner::default(),
        };
        self.attempts.insert(started.attempt, attempt);
        self.attempts_started += 1;
    }

    fn end(&mut self, pipeline: &Pipeline, id: AttemptId, end: Timestamp, outcome: &Outcome) {
        let Attempt { started, inner, .. } = self.attempts.remove(&id).expect("the attempt has started");
        let ending = match (&pipeline.activity(started.activity).kind, outcome.status) {
            (Kind::Inactive(mark), _) => *mark,
            (_, Status::Succeeded) => Ending::Succeeded,
            _ => Ending::Failed,
        };
        self.attempts_ended += 1;
        let run = FinishedRun {
            activity_run_id: started.activity_run_id,
            status: outcome.status,
            output: outcome.output.clone(),
            error: outcome.error.clone(),
            start: started.at,
            end,
            sequence: self.attempts_ended,
        };
        let scope = self.scope_mut(started.scope);
        scope.running.remove(&started.activity);
        scope.results.extend(inner.results);
        scope.finish(started.activity, Finished { ending, run: Some(Box::new(run)) });
    }

    fn close(&mut self, id: ScopeId, culprit: Option<&Culprit>) {
        let scope = self.scopes.remove(&id).expect("the scope is open");
        let Attempt { started, inner, .. } = self.attempt_mut(scope.owner.expect("the top scope ends with the run"));
        let keeps_failure = matches!(started.plan, Plan::ForEach { .. }) && inner.culprit.is_some();
        inner.open -= 1;
        if !keeps_failure || culprit.is_some() {
            inner.results = scope.results;
        }
        if !keeps_failure {
            inner.culprit = culprit.cloned();
        }
    }

    pub fn has_started(&self) -> bool {
        !self.system.is_null()
    }

    /// What `pipeline()` gives.
    pub fn system(&self) -> &Value {
        &self.system
    }

    /// The runs that its ExecutePipelines under way have asked for.
    pub fn children(&self) -> impl Iterator<Item = (AttemptId, Uuid)> {
        self.attempts.iter().filter_map(|(id, attempt)| {
            if let Plan::Child { run_id, .. } = attempt.started.plan { Some((*id, run_id)) } else { None }
        })
    }

    pub fn waits_for_child(&self, attempt: AttemptId) -> bool {
        self.attempts
            .get(&attempt)
            .is_some_and(|attempt| matches!(attempt.started.plan, Plan::Child { wait: true, .. }))
    }

    fn scope_mut(&mut self, id: ScopeId) -> &mut Scope {
        self.scopes.get_mut(&id).expect("the scope is open")
    }

    fn attempt_mut(&mut self, id: AttemptId) -> &mut Attempt {
        self.attempts.get_mut(&id).expect("the attempt has started")
    }

    pub fn for_each_value(&mut self, visit: &mut impl FnMut(&mut Value)) {
        let mut values =
            Vec::from_iter(self.variables.values_mut().chain(&mut self.return_value).chain([&mut self.system]));
        let mut failures = Vec::new();
        let mut results = Vec::new();
        for scope in self.scopes.values_mut() {
            values.extend(&mut scope.item);
            results.push(&mut scope.results);
        }
        for Attempt { started, task_state, receipt, inner, .. } in self.attempts.values_mut() {
            values.extend(
                [&mut started.input, &mut started.user_properties].into_iter().chain(task_state).chain(receipt),
            );
            if let Plan::Task(task) = &mut started.plan {
                values.push(&mut task.references);
            }
            failures.extend(inner.culprit.as_mut().map(|culprit| &mut culprit.error));
            results.push(&mut inner.results);
        }
        for run in results.into_iter().flat_map(Results::values_mut).filter_map(|finished| finished.run.as_mut()) {
            values.extend(&mut run.output);
            failures.extend(&mut run.error);
        }
        if let Some(result) = &mut self.result {
            values.extend(&mut result.return_value);
            failures.extend(&mut result.error);
        }
        values
            .into_iter()
            .chain(failures.into_iter().flat_map(|each| [&mut each.code, &mut each.message]))
            .for_each(visit);
    }
}

impl Scope {
    fn finish(&mut self, activity: ActivityId, finished: Finished) {
        self.results.insert(activity, finished);
        self.unfinished -= 1;
    }
}
