//! What a run is doing, on standard error: live lines on a terminal, and a plain log elsewhere.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressState, ProgressStyle};
use jiff::Timestamp;
use pipeshed_connect::Control;
use pipeshed_expr::MASK;
use pipeshed_flow::{AttemptId, Fact, Plan, Status};
use pipeshed_runtime::Observer;
use uuid::Uuid;

use super::{duration, log, one_line, style};

/// After so many, the plain log says only what went wrong.
const MOST_LOGGED: usize = 100;
const MOST_LINES: usize = 8;
const REDRAW: Duration = Duration::from_millis(80);

pub struct Progress {
    screen: Option<Screen>,
    ended: usize,
    /// Tasks and waits under way.
    running: HashMap<(Uuid, AttemptId), Running>,
}

struct Running {
    name: Arc<str>,
    activity_run_id: Uuid,
    start: Timestamp,
    has_slept: bool,
}

struct Screen {
    all: MultiProgress,
    total: ProgressBar,
    lines: HashMap<Uuid, ProgressBar>,
}

fn template(text: &str) -> ProgressStyle {
    ProgressStyle::with_template(text).expect("the template is valid")
}

impl Progress {
    pub fn new(pipeline: &str) -> Progress {
        let screen = std::io::stderr().is_terminal().then(|| {
            let (all, style) = (
                MultiProgress::new(),
                template("{spinner:.cyan} {prefix:.bold}  {human_pos} activities done  {elapsed:.dim}"),
            );
            let total = all.add(ProgressBar::no_length().with_style(style).with_prefix(pipeline.to_owned()));
            total.enable_steady_tick(REDRAW);
            Screen { all, total, lines: HashMap::new() }
        });
        Progress { screen, ended: 0, running: HashMap::new() }
    }

    fn say(&self, text: &str) {
        match &self.screen {
            Some(screen) => screen.all.suspend(|| log(text)),
            None => log(text),
        }
    }
}

impl Screen {
    fn show(&mut self, id: Uuid, name: &str, describe: impl Fn() -> String + Clone + Send + Sync + 'static) {
        if self.lines.len() < MOST_LINES && !self.lines.contains_key(&id) {
            let detail = move |_: &ProgressState, out: &mut dyn std::fmt::Write| _ = out.write_str(&describe());
            let style = template("    {prefix}  {elapsed:.dim}  {detail}").with_key("detail", detail);
            let line = self.all.add(ProgressBar::no_length().with_style(style).with_prefix(name.to_owned()));
            line.enable_steady_tick(REDRAW);
            self.lines.insert(id, line);
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.lines.values().chain([&self.total]).for_each(ProgressBar::finish_and_clear);
    }
}

impl Observer for Progress {
    fn fact(&mut self, run_id: Uuid, fact: &Fact) {
        match fact {
            Fact::Started(started) if matches!(started.plan, Plan::Task(_) | Plan::Wait { .. }) => {
                let running = Running {
                    name: started.name.clone(),
                    activity_run_id: started.activity_run_id,
                    start: started.at,
                    has_slept: false,
                };
                self.running.insert((run_id, started.attempt), running);
                if let Plan::Wait { until } = started.plan {
                    let text = format!("waits {}", duration(until.duration_since(started.at)));
                    match &mut self.screen {
                        Some(screen) => screen.show(started.activity_run_id, &started.name, move || text.clone()),
                        None => log(&format!("{}: {text}\n", started.name)),
                    }
                }
            }
            Fact::Slept { attempt, state: Some(state), .. } => {
                let Some(running) = self.running.get_mut(&(run_id, *attempt)).filter(|running| !running.has_slept)
                else {
                    return;
                };
                running.has_slept = true;
                let what =
                    state.peek("waitingFor").map(|what| if what.is_secret() { MASK.into() } else { what.to_text() });
                let text = format!("{}: waits for {}\n", running.name, one_line(&what.unwrap_or_default(), 200));
                self.say(&text);
            }
            Fact::Ended { attempt, at, outcome, retry_at, .. } => {
                self.screen.iter().for_each(|screen| screen.total.inc(1));
                let Some(Running { name, activity_run_id, start, .. }) = self.running.remove(&(run_id, *attempt))
                else {
                    return;
                };
                self.screen
                    .as_mut()
                    .and_then(|screen| screen.lines.remove(&activity_run_id))
                    .iter()
                    .for_each(ProgressBar::finish_and_clear);
                self.ended += 1;
                if (self.screen.is_some() || self.ended > MOST_LOGGED)
                    && retry_at.is_none()
                    && outcome.status == Status::Succeeded
                {
                    return;
                }
                let summary = outcome
                    .summary
                    .as_ref()
                    .and_then(|summary| summary.as_str())
                    .map(|text| format!(" ({})", one_line(text, 80)));
                let message =
                    outcome.error.as_ref().map(|error| &error.message).filter(|message| !message.has_secret());
                let why = message.map(|message| format!(". {}", one_line(&message.to_text(), 200))).unwrap_or_default();
                let retry = retry_at
                    .map(|retry| format!("; it is tried again in {}{why}", duration(retry.duration_since(*at))));
                let (status, colour, took) =
                    (outcome.status, style::of_status(outcome.status), duration(at.duration_since(start)));
                self.say(&format!(
                    "{name}{}: {colour}{status}{colour:#} after {took}{}\n",
                    summary.unwrap_or_default(),
                    retry.unwrap_or_default()
                ));
            }
            _ => {}
        }
    }

    fn task_started(&mut self, activity_run_id: Uuid, activity: &str, control: &Control) {
        let Some(screen) = &mut self.screen else { return };
        let control = control.clone();
        screen.show(activity_run_id, activity, move || match (control.waiting_for(), control.rows()) {
            (Some(what), _) => format!("waits for {what}"),
            (None, 0) => String::new(),
            (None, rows) => format!("{} rows", HumanCount(rows)),
        });
    }

    fn held_up(&mut self, why: &str) {
        self.say(&format!("{why}\n"));
    }

    fn run_queued(&mut self, pipeline: &str) {
        self.say(&format!(
            "{pipeline}: queued, until another of its runs ends and its 'concurrency' allows one more\n"
        ));
    }
}
