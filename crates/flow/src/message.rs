//! What passes between a run and its driver.

use std::sync::Arc;

use jiff::Timestamp;
use pipeshed_expr::Value;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{AttemptId, Fact, Failure, Outcome, RunResult};

/// All that a run knows of time and chance.
#[derive(Clone, Copy)]
pub struct Tick {
    pub now: Timestamp,
    pub entropy: u128,
}

/// Asks for a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub run_id: Uuid,
    pub pipeline: Arc<str>,
    /// An object. What it lacks comes from the defaults.
    pub arguments: Value,
    /// A run that a person started has neither this nor the next.
    pub caller: Option<Caller>,
    pub trigger: Option<Trigger>,
    pub rerun: Option<Rerun>,
}

impl Request {
    pub fn new(run_id: Uuid, pipeline: Arc<str>, arguments: Value) -> Request {
        Request { run_id, pipeline, arguments, caller: None, trigger: None, rerun: None }
    }

    pub fn group_id(&self) -> Uuid {
        self.rerun.as_ref().map_or(self.run_id, |rerun| rerun.group_id)
    }
}

/// The ExecutePipeline that started a child run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub pipeline: Arc<str>,
    pub run_id: Uuid,
    pub activity_run_id: Uuid,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trigger {
    pub type_name: String,
    pub name: String,
    /// Of the trigger's run.
    pub id: String,
    pub time: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rerun {
    pub earlier_run_id: Uuid,
    pub group_id: Uuid,
    pub from: RerunFrom,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RerunFrom {
    Start,
    Failure,
    Activity(String),
}

#[derive(Debug)]
pub enum Event {
    /// Take one step. Send it for as long as [`Run::has_work`](crate::Run::has_work).
    Continue,
    TaskEnded(AttemptId, Outcome),
    /// The task has nothing to do until `wake_at`, and then wants `state` back.
    TaskSuspended {
        attempt: AttemptId,
        state: Value,
        wake_at: Timestamp,
    },
    /// The task is about to do what cannot be undone. It goes on once this is on disk.
    ReceiptLeft(AttemptId, Value),
    ChildAccepted(AttemptId),
    ChildRefused(AttemptId, Failure),
    ChildEnded(AttemptId, RunResult),
    TimerFired(AttemptId),
    Cancel {
        recursive: bool,
    },
}

#[derive(Debug)]
pub enum Command {
    /// Answer with `TaskEnded` or `TaskSuspended`.
    Execute(AttemptId, Job),
    /// The task still answers, so that work which was already committed counts.
    Abort(AttemptId),
    /// An attempt has one timer: this replaces it, or with `None` clears it.
    SetTimer(AttemptId, Option<Timestamp>),
    /// Answer with `ChildRefused`, or with `ChildAccepted` and later `ChildEnded`.
    StartChild(AttemptId, Request),
    CancelChild(Uuid),
    Finish(RunResult),
}

/// A task with every expression evaluated: plain data, from which any machine can execute it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub activity_run_id: Uuid,
    pub pipeline: Arc<str>,
    pub activity: Arc<str>,
    pub type_name: Arc<str>,
    /// The evaluated `typeProperties`.
    pub input: Value,
    pub is_input_secure: bool,
    /// Its datasets and linked services, by slot.
    pub references: Value,
    /// What it left when it last suspended.
    pub state: Option<Value>,
    /// It was under way when its process ended, and may have done any part of its work.
    pub was_interrupted: bool,
    /// The last that it left before then.
    pub receipt: Option<Value>,
}

/// The facts must be in the journal, together and in order, before the commands take effect.
#[derive(Default)]
pub struct Output {
    pub facts: Vec<Fact>,
    pub commands: Vec<Command>,
}
