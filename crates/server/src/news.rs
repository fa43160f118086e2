//! What happens, told to the log, the metrics and the web app.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::StreamExt;
use jiff::Timestamp;
use parking_lot::{Condvar, Mutex};
use pipeshed_connect::Control;
use pipeshed_expr::{MASK, Value, object};
use pipeshed_flow::{AttemptId, Fact, Plan, Status};
use pipeshed_runtime::Observer;
use tokio::sync::broadcast;
use uuid::Uuid;

use crate::Shared;
use crate::metrics::{Metrics, label};

pub struct News {
    pub metrics: Metrics,
    listeners: broadcast::Sender<Event>,
    /// Since the listeners were last told.
    changed_runs: Mutex<HashSet<Uuid>>,
    /// By activity run, each with its pipeline's run.
    tasks: Mutex<HashMap<Uuid, (Uuid, Option<Control>)>>,
    triggers_have_work: (Mutex<bool>, Condvar),
}

impl Default for News {
    fn default() -> News {
        let (metrics, changed_runs, tasks, triggers_have_work) = Default::default();
        News { metrics, listeners: broadcast::Sender::new(4096), changed_runs, tasks, triggers_have_work }
    }
}

impl News {
    pub fn tell(&self, kind: &str, data: &Value) {
        // Nobody may be listening.
        drop(self.listeners.send(Event::default().event(kind).data(data.to_text())));
    }

    pub fn tell_of_runs(&self) {
        let changed = std::mem::take(&mut *self.changed_runs.lock());
        if !changed.is_empty() && self.listeners.receiver_count() > 0 {
            self.tell("runs", &object! { "runIds" => Value::array(changed.iter().map(|id| id.to_string().into())) });
        }
        for (id, (run_id, control)) in self.tasks.lock().iter() {
            if let Some(rows) = control.as_ref().map(Control::rows).filter(|rows| *rows > 0) {
                self.tell(
                    "progress",
                    &object! { "runId" => run_id.to_string(), "activityRunId" => id.to_string(), "rows" => rows },
                );
            }
        }
    }

    pub fn triggers_changed(&self) {
        self.tell("triggers", &object! {});
        *self.triggers_have_work.0.lock() = true;
        self.triggers_have_work.1.notify_all();
    }

    pub fn await_work_for_triggers(&self, longest: Duration) {
        let mut has_work = self.triggers_have_work.0.lock();
        self.triggers_have_work.1.wait_while_for(&mut has_work, |has_work| !*has_work, longest);
        *has_work = false;
    }
}

/// One that falls behind is ended, so that its browser connects again and asks for everything.
pub fn stream(shared: &Shared) -> impl IntoResponse + use<> {
    let next = async |mut listener: broadcast::Receiver<Event>| Some((listener.recv().await.ok()?, listener));
    let events = futures_util::stream::iter([Event::default().comment("hello")])
        .chain(futures_util::stream::unfold(shared.news.listeners.subscribe(), next));
    Sse::new(events.map(Ok::<_, Infallible>).take_until(shared.stop.clone().cancelled_owned()))
        .keep_alive(KeepAlive::new())
}

/// The driver's observer.
pub struct Reporter<'a> {
    news: &'a News,
    runs: HashMap<Uuid, Run>,
    uncommitted: HashSet<Uuid>,
    has_window_ended: bool,
}

struct Run {
    pipeline: Value,
    start: Timestamp,
    is_window: bool,
    /// Each with its name and type.
    attempts: HashMap<AttemptId, (Uuid, Arc<str>, Arc<str>)>,
}

impl Reporter<'_> {
    pub fn new(news: &News) -> Reporter<'_> {
        Reporter { news, runs: HashMap::new(), uncommitted: HashSet::new(), has_window_ended: false }
    }
}

fn shown(message: &Value) -> std::borrow::Cow<'_, str> {
    if message.has_secret() { MASK.into() } else { message.to_text() }
}

impl Observer for Reporter<'_> {
    fn fact(&mut self, run_id: Uuid, fact: &Fact) {
        self.uncommitted.insert(run_id);
        let attempt = if let Fact::Ended { attempt, .. } = fact {
            self.runs.get(&run_id).and_then(|run| run.attempts.get(attempt).cloned())
        } else {
            None
        };
        self.recalled(run_id, fact);
        let (metrics, Some(run)) = (&self.news.metrics, self.runs.get_mut(&run_id)) else { return };
        let pipeline = run.pipeline.as_str().unwrap_or_default();
        match fact {
            Fact::RunStarted { system, .. } => {
                tracing::info!(run = %run_id, pipeline, trigger = system.peek("TriggerType").and_then(|kind| kind.as_str()), "Run started")
            }
            Fact::Ended { outcome, .. } if let Some((_, activity, kind)) = attempt => {
                metrics.activity_runs.get_or_create(&[label("type", kind), label("status", outcome.status)]).inc();
                let rows = outcome
                    .output
                    .as_ref()
                    .and_then(|output| output.peek("rowsCopied")?.as_int())
                    .filter(|_| outcome.status == Status::Succeeded);
                metrics.rows_copied.inc_by(rows.unwrap_or(0).unsigned_abs());
                outcome.error.iter().for_each(|error| tracing::warn!(run = %run_id, pipeline, activity = &*activity, error = &*shown(&error.message), "Activity failed"));
            }
            Fact::RunEnded { at, result } => {
                let seconds = at.duration_since(run.start).as_secs_f64();
                tracing::info!(run = %run_id, pipeline, status = %result.status, seconds, "Run ended");
                metrics.runs.get_or_create(&[label("pipeline", pipeline), label("status", result.status)]).inc();
                metrics.run_seconds.get_or_create(&[label("pipeline", pipeline)]).observe(seconds);
                self.has_window_ended |= run.is_window;
                self.runs.remove(&run_id);
            }
            _ => {}
        }
    }

    fn recalled(&mut self, run_id: Uuid, fact: &Fact) {
        match (fact, self.runs.get_mut(&run_id)) {
            (Fact::RunStarted { at, system, .. }, _) => {
                let is_window = system
                    .peek("TriggerType")
                    .and_then(Value::as_str)
                    .is_some_and(|kind| kind.eq_ignore_ascii_case("TumblingWindowTrigger"));
                self.runs.insert(
                    run_id,
                    Run {
                        pipeline: system.get("Pipeline").unwrap_or_default(),
                        start: *at,
                        is_window,
                        attempts: HashMap::new(),
                    },
                );
            }
            (Fact::Started(started), Some(run)) => {
                run.attempts.insert(
                    started.attempt,
                    (started.activity_run_id, started.name.clone(), started.type_name.clone()),
                );
                if matches!(started.plan, Plan::Task(_)) {
                    self.news.tasks.lock().insert(started.activity_run_id, (run_id, None));
                }
            }
            (Fact::Ended { attempt, .. }, Some(run)) => {
                run.attempts.remove(attempt).into_iter().for_each(|(id, ..)| drop(self.news.tasks.lock().remove(&id)));
            }
            _ => {}
        }
    }

    fn task_started(&mut self, activity_run_id: Uuid, _: &str, control: &Control) {
        self.news.tasks.lock().get_mut(&activity_run_id).into_iter().for_each(|(_, own)| *own = Some(control.clone()));
    }

    fn held_up(&mut self, why: &str) {
        tracing::warn!("{why}");
    }

    fn committed(&mut self) {
        self.news.metrics.runs_in_progress.set(self.runs.len() as i64);
        self.news.changed_runs.lock().extend(self.uncommitted.drain());
        if std::mem::take(&mut self.has_window_ended) {
            self.news.triggers_changed();
        }
    }
}
