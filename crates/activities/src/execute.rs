//! Runs one job and turns what happened into an outcome.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use pipeshed_connect::database::COMMIT_IN_DOUBT;
use pipeshed_connect::{Connections, Control, Error, Replacement, Result};
use pipeshed_expr::{Map, Value, object};
use pipeshed_factory::{Resolved, Settings};
use pipeshed_flow::{Failure, Finding, Job, Outcome};
use pipeshed_formats::Notes;
use tokio::sync::Semaphore;

use crate::recovery::{self, IN_DOUBT, INTERRUPTED};
use crate::{Secrets, replacement, support};

/// An activity ends, or says when to come back, so that waiting holds no thread.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub enum Step {
    Ended(Outcome),
    Suspended { state: Value, wake_at: Timestamp },
}

#[derive(Clone)]
pub struct Executor {
    pub connections: Arc<Connections>,
    /// Caps the Copies that run at once.
    pub copies: Option<Arc<Semaphore>>,
    /// For a preview: a Lookup stops after so many rows.
    pub row_limit: Option<usize>,
}

/// One attempt at an activity, and what it has to report. A failed attempt reports too.
pub(crate) struct Work<'a> {
    pub job: &'a Job,
    pub settings: Settings,
    pub connections: &'a Connections,
    pub control: &'a Control,
    pub row_limit: Option<usize>,
    pub notes: Notes,
    pub started: Instant,
    pub output: Map,
    pub summary: Option<String>,
    /// Set by an activity that neither succeeds nor fails now.
    pub instead: Option<Step>,
}

impl Work<'_> {
    pub fn dataset(&self, slot: &str) -> Result<Resolved> {
        let dataset = Resolved::in_slot(&self.job.references, slot);
        dataset.ok_or_else(|| Error::setting(format!("The activity names no dataset in '{slot}'.")))
    }

    pub fn linked_service(&self) -> Result<Resolved> {
        let service = Resolved::in_slot(&self.job.references, "linkedServiceName");
        service.ok_or_else(|| Error::setting("The activity has no 'linkedServiceName'."))
    }

    pub fn report(&mut self, key: &str, value: impl Into<Value>) {
        self.output.insert(key.into(), value.into());
    }
}

impl Executor {
    pub fn new(connections: Arc<Connections>) -> Executor {
        Executor { connections, copies: None, row_limit: None }
    }

    /// Whether its start and its end must be on disk at once.
    pub fn has_effects(&self, job: &Job) -> bool {
        match self.connections.environment.replacement(&job.pipeline, &job.activity, &job.type_name) {
            Some(replacement) => matches!(replacement, Ok(Replacement::Command(_))),
            None => recovery::has_effects(job),
        }
    }

    pub async fn execute(&self, job: Job, control: Control, secrets: Secrets) -> Step {
        let mut secrets = secrets.with(&job);
        let connections = self.connections.clone();
        let step = match connections.environment.replacement(&job.pipeline, &job.activity, &job.type_name) {
            Some(Ok(Replacement::Command(_))) if job.was_interrupted => {
                Step::Ended(failed(&recovery::interrupted(), ""))
            }
            Some(Ok(Replacement::Mock(answers))) => replacement::mock(&answers, &job, &control),
            Some(replacement) => {
                Step::Ended(replacement::run(replacement, &job, &connections.state.factory_folder, &control).await)
            }
            None => {
                let _turn = match self.copies.as_ref().filter(|_| job.type_name.eq_ignore_ascii_case("Copy")) {
                    Some(copies) => control.stop.run_until_cancelled(copies.acquire()).await,
                    None => None,
                };
                let row_limit = self.row_limit;
                let work = tokio::task::spawn_blocking(move || attempt(&job, &connections, &control, row_limit));
                let crashed =
                    |cause| Outcome::failed(Failure::new("InternalError", format!("Pipeshed crashed: {cause}")));
                work.await.unwrap_or_else(|cause| Step::Ended(crashed(cause)))
            }
        };
        secrets.add_read(self.connections.secrets());
        secrets.protect(step)
    }
}

fn attempt(job: &Job, connections: &Connections, control: &Control, row_limit: Option<usize>) -> Step {
    let settings = Settings::new(job.input.clone());
    let (notes, started) = (Notes::default(), Instant::now());
    let mut work = Work {
        job,
        settings,
        connections,
        control,
        row_limit,
        notes,
        started,
        output: Map::new(),
        summary: None,
        instead: None,
    };
    let result = recovery::check(&work).and_then(|()| support::implementation(job)).and_then(|run| run(&mut work));
    if let Some(step) = work.instead {
        return step;
    }
    let (meter, code) = match job.type_name.to_ascii_lowercase().as_str() {
        "copy" => ("DataMovement", "2200"),
        "sqlserverstoredprocedure" => ("ExternalActivity", "2402"),
        "script" => ("ExternalActivity", "2011"),
        "webactivity" | "webhook" | "azurefunctionactivity" => ("ExternalActivity", "2108"),
        _ => ("PipelineActivity", "2100"),
    };
    work.report("effectiveIntegrationRuntime", "Pipeshed");
    work.report("executionDuration", started.elapsed().as_secs());
    work.report("durationInQueue", object! { "integrationRuntimeQueue" => 0 });
    work.report("billingReference", object! { "activityType" => meter, "billableDuration" => Value::array([]) });
    let outcome = match result {
        Ok(()) => Outcome::succeeded(Value::NULL),
        Err(error) => failed(&error, code),
    };
    Step::Ended(Outcome {
        output: Some(work.output.into()),
        findings: work.notes.take().into_iter().map(|(code, message)| Finding::new(code, message)).collect(),
        summary: work.summary.map(Value::from),
        ..outcome
    })
}

/// `usual_code` is ADF's number for this kind of activity.
fn failed(error: &Error, usual_code: &str) -> Outcome {
    let failure = match error.code {
        INTERRUPTED | IN_DOUBT => Failure::new(INTERRUPTED, &*error.message),
        own if own.parse::<u16>().is_ok() => Failure::new(own, &*error.message),
        _ => Failure::new(usual_code, describe(error)),
    };
    Outcome { is_in_doubt: matches!(error.code, IN_DOUBT | COMMIT_IN_DOUBT), ..Outcome::failed(failure) }
}

/// Pipelines look for ADF's `ErrorCode=` in a message, so it is there, after the part that is for people.
pub(crate) fn describe(error: &Error) -> String {
    format!("{error} (ErrorCode={})", error.code)
}
