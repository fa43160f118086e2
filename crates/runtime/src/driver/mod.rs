//! The embedded driver: one thread steps every run's state machine, journals its facts and carries out its
//! commands. Tasks run beside it.

mod admission;
mod timers;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pipeshed_activities::{Executor, Secrets, Step};
use pipeshed_connect::{Clock, Control};
use pipeshed_expr::object;
use pipeshed_factory::{Factory, Pipeline};
use pipeshed_flow::{AttemptId, Command, Event, Fact, Failure, Job, Output, Request, Run, RunResult, Tick};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::admission::{Gates, Lineage, Recursion, Slot};
use self::timers::Timers;
use crate::history::Writer;
use crate::{Error, History, Result, RunRecord};

/// Steps between two looks at the outside world.
const SLICE: usize = 512;
/// Pure steps are journalled in groups of about this size, or this age.
const GROUP_BYTES: usize = 1 << 20;
const GROUP_AGE: Duration = Duration::from_millis(200);
/// How often a queued run asks whether another process has let go of its pipeline.
const QUEUE_POLL: Duration = Duration::from_millis(50);

/// Told what happens as it happens, for showing progress.
pub trait Observer {
    fn fact(&mut self, _run_id: Uuid, _fact: &Fact) {}
    fn task_started(&mut self, _job: &Job, _control: &Control) {}
    fn run_queued(&mut self, _pipeline: &str) {}
}

impl Observer for () {}

pub struct Driver<'a> {
    pub factory: Arc<Factory>,
    pub executor: Executor,
    pub history: &'a History,
    /// Whenever only timers are left, time jumps to the next one.
    pub skips_waits: bool,
    pub observer: &'a mut dyn Observer,
}

type AttemptKey = (Uuid, AttemptId);

/// A run that has been accepted.
struct Ticket {
    request: Request,
    pipeline: Arc<Pipeline>,
    /// The ExecutePipeline that started it.
    parent: Option<AttemptKey>,
    lineage: Arc<Lineage>,
}

struct Live {
    run: Run,
    ticket: Ticket,
    is_ready: bool,
    slot: Option<Slot>,
}

struct Engine<'a> {
    driver: Driver<'a>,
    writer: Writer<'a>,
    definitions: String,
    clock: Clock,
    random: fastrand::Rng,
    secrets: Secrets,
    runs: HashMap<Uuid, Live>,
    /// Runs that have a step to take.
    ready: VecDeque<Uuid>,
    events: VecDeque<(Uuid, Event)>,
    timers: Timers,
    gates: Gates,
    recursion: Recursion,
    /// Tasks that start once their facts are in the journal.
    unstarted: Vec<(AttemptKey, Job, Control)>,
    controls: HashMap<AttemptKey, Control>,
    tasks: JoinSet<(AttemptKey, Step)>,
    last_commit: Instant,
    is_cancelled: bool,
    result: Option<RunResult>,
}

impl Driver<'_> {
    /// Runs a pipeline until it and all its children have ended, also those that it did not wait for.
    /// The result is the pipeline's own.
    pub async fn run(self, request: Request, cancel: CancellationToken) -> Result<RunResult> {
        let pipeline = self.factory.pipelines.get(&request.pipeline).cloned();
        let pipeline = pipeline.ok_or_else(|| Error::Other(format!("There is no pipeline '{}'.", request.pipeline)))?;
        let mut writer = Writer::new(self.history)?;
        let definitions = writer.add_definitions(&object! {
            "factory" => self.factory.name.clone(),
            "globalParameters" => self.factory.global_parameters.clone(),
            "resources" => self.factory.needs(&pipeline).to_value(),
        });
        let (clock, secrets, runs, ready, events, timers, recursion, unstarted, controls, tasks, is_cancelled, result) =
            Default::default();
        let mut engine = Engine {
            gates: Gates::new(&self.executor.connections.state.path),
            random: fastrand::Rng::with_seed(Uuid::new_v4().as_u64_pair().0 ^ Uuid::new_v4().as_u64_pair().1),
            last_commit: Instant::now(),
            driver: self,
            writer,
            definitions,
            clock,
            secrets,
            runs,
            ready,
            events,
            timers,
            recursion,
            unstarted,
            controls,
            tasks,
            is_cancelled,
            result,
        };
        let lineage = Lineage::of(&pipeline, None);
        let driven = engine.drive(Ticket { request, pipeline, parent: None, lineage }, cancel).await;
        // Work that cannot be recorded must not go on.
        engine.controls.values().for_each(|control| control.stop.cancel());
        while engine.tasks.join_next().await.is_some() {}
        driven.map(|()| engine.result.expect("the first run has ended"))
    }
}

impl Engine<'_> {
    async fn drive(&mut self, first: Ticket, cancel: CancellationToken) -> Result<()> {
        self.accept(first)?;
        loop {
            let now = self.clock.now();
            self.events.extend(
                std::iter::from_fn(|| self.timers.pop_due(now)).map(|(run, attempt)| (run, Event::TimerFired(attempt))),
            );
            if cancel.is_cancelled() && !std::mem::replace(&mut self.is_cancelled, true) {
                self.cancel_all()?;
            }
            let is_busy = self.step_slice()?;
            if !is_busy
                || !self.unstarted.is_empty()
                || self.writer.pending_bytes() > GROUP_BYTES
                || self.last_commit.elapsed() > GROUP_AGE
            {
                self.commit_and_start_tasks()?;
            }
            if is_busy {
                tokio::task::yield_now().await;
            } else if self.runs.is_empty() && self.gates.is_empty() {
                return Ok(());
            } else {
                self.wait(&cancel).await?;
            }
            while let Some(joined) = self.tasks.try_join_next() {
                self.task_returned(joined)?;
            }
        }
    }

    /// Says whether there is more to do at once.
    fn step_slice(&mut self) -> Result<bool> {
        while let Some((ticket, slot)) = self.gates.admit()? {
            self.start(ticket, Some(slot))?;
        }
        for _ in 0..SLICE {
            let step = |id: Uuid| {
                self.runs.get_mut(&id).into_iter().for_each(|live| live.is_ready = false);
                (id, Event::Continue)
            };
            let Some((id, event)) = self.events.pop_front().or_else(|| self.ready.pop_front().map(step)) else {
                return Ok(self.gates.has_news());
            };
            let (tick, mut output) = (self.tick(), Output::default());
            if let Some(live) = self.runs.get_mut(&id) {
                live.run.handle(event, tick, &mut output);
                self.absorb(id, output)?;
            }
        }
        Ok(true)
    }

    /// Waits for a task, a timer or a cancel, when no run can take a step.
    async fn wait(&mut self, cancel: &CancellationToken) -> Result<()> {
        let next_timer = self.timers.next();
        if self.tasks.is_empty() {
            if let Some(at) = next_timer.filter(|_| self.driver.skips_waits && !self.gates.is_held_elsewhere()) {
                self.clock.skip_to(at);
                return Ok(());
            }
            if let Some(ticket) = next_timer.is_none().then(|| self.gates.take_deadlocked()).flatten() {
                let message = format!(
                    "The 'concurrency' of '{}' is used up by runs that wait for this one.",
                    ticket.pipeline.name()
                );
                self.events.extend(
                    ticket
                        .parent
                        .map(|(run, attempt)| (run, Event::ChildRefused(attempt, Failure::new("BadRequest", message)))),
                );
                return self.start_cancelled(ticket);
            }
        }
        // Never for long: the wall clock may be set, or the machine may sleep.
        let longest = if self.gates.is_empty() { Duration::from_secs(10) } else { QUEUE_POLL };
        let until_timer = next_timer.map(|at| at.duration_since(self.clock.now()).try_into().unwrap_or_default());
        tokio::select! {
            Some(joined) = self.tasks.join_next() => return self.task_returned(joined),
            () = tokio::time::sleep(until_timer.unwrap_or(longest).min(longest)) => self.gates.look_again(),
            () = cancel.cancelled(), if !self.is_cancelled => {}
        }
        Ok(())
    }

    fn tick(&mut self) -> Tick {
        Tick { now: self.clock.now(), entropy: self.random.u128(..) }
    }

    fn commit_and_start_tasks(&mut self) -> Result<()> {
        self.writer.commit()?;
        self.last_commit = Instant::now();
        for (key, job, control) in self.unstarted.drain(..) {
            self.driver.observer.task_started(&job, &control);
            let (executor, secrets) = (self.driver.executor.clone(), self.secrets.clone());
            self.tasks.spawn(async move { (key, executor.execute(job, control, secrets).await) });
        }
        Ok(())
    }

    fn task_returned(&mut self, joined: std::result::Result<(AttemptKey, Step), tokio::task::JoinError>) -> Result<()> {
        let ((run, attempt), step) = joined.map_err(|error| Error::Other(format!("Pipeshed crashed: {error}")))?;
        self.controls.remove(&(run, attempt));
        let event = match step {
            Step::Ended(outcome) => Event::TaskEnded(attempt, outcome),
            Step::Suspended { state, wake_at } => Event::TaskSuspended { attempt, state, wake_at },
        };
        self.events.push_back((run, event));
        Ok(())
    }

    /// Journals a run's facts and carries out its commands.
    fn absorb(&mut self, id: Uuid, output: Output) -> Result<()> {
        for fact in output.facts {
            self.driver.observer.fact(id, &fact);
            if let Fact::RunStarted { system, .. } = &fact {
                self.secrets.remember(system);
            }
            self.writer.append(id, fact);
        }
        if let Some(live) = self.runs.get_mut(&id).filter(|live| live.run.has_work() && !live.is_ready) {
            live.is_ready = true;
            self.ready.push_back(id);
        }
        for command in output.commands {
            match command {
                Command::Execute(attempt, job) => {
                    let control = Control::new(self.clock.clone());
                    self.controls.insert((id, attempt), control.clone());
                    self.unstarted.push(((id, attempt), job, control));
                }
                Command::Abort(attempt) => {
                    self.controls.get(&(id, attempt)).into_iter().for_each(|control| control.stop.cancel())
                }
                Command::SetTimer(attempt, at) => self.timers.set((id, attempt), at),
                Command::StartChild(attempt, request) => self.start_child((id, attempt), request)?,
                Command::CancelChild(child) => match self.gates.take(child) {
                    Some(ticket) => self.start_cancelled(ticket)?,
                    None => self.events.push_back((child, Event::Cancel { recursive: true })),
                },
                Command::Finish(result) => self.finish(id, result),
            }
        }
        Ok(())
    }

    fn start_child(&mut self, parent: AttemptKey, request: Request) -> Result<()> {
        let pipeline = self.driver.factory.pipelines.get(&request.pipeline).expect("the parent has found it").clone();
        let lineage = Lineage::of(&pipeline, Some(&self.runs[&parent.0].ticket.lineage));
        if let Err(message) = self.gates.check_room(&pipeline).and_then(|()| self.recursion.enter(&lineage)) {
            self.events.push_back((parent.0, Event::ChildRefused(parent.1, Failure::new("BadRequest", message))));
            return Ok(());
        }
        self.events.push_back((parent.0, Event::ChildAccepted(parent.1)));
        self.accept(Ticket { request, pipeline, parent: Some(parent), lineage })
    }

    fn accept(&mut self, ticket: Ticket) -> Result<()> {
        let record = RunRecord::queued(&self.driver.factory.name, &ticket.pipeline, &ticket.request, self.clock.now());
        self.writer.add_run(record, self.definitions.clone());
        if ticket.pipeline.concurrency.is_none() {
            return self.start(ticket, None);
        }
        match self.gates.enter(ticket)? {
            Ok((ticket, slot)) => self.start(ticket, Some(slot)),
            Err(pipeline) => {
                self.driver.observer.run_queued(pipeline.name());
                Ok(())
            }
        }
    }

    fn start(&mut self, ticket: Ticket, slot: Option<Slot>) -> Result<()> {
        let (id, tick, mut output) = (ticket.request.run_id, self.tick(), Output::default());
        let run = Run::start(self.driver.factory.clone(), ticket.pipeline.clone(), &ticket.request, tick, &mut output);
        self.runs.insert(id, Live { run, ticket, is_ready: false, slot });
        self.absorb(id, output)
    }

    /// Events come before steps, so the run ends without starting an activity.
    fn start_cancelled(&mut self, ticket: Ticket) -> Result<()> {
        self.events.push_back((ticket.request.run_id, Event::Cancel { recursive: true }));
        self.start(ticket, None)
    }

    fn cancel_all(&mut self) -> Result<()> {
        self.events.extend(self.runs.keys().map(|id| (*id, Event::Cancel { recursive: true })));
        self.gates.take_all().into_iter().try_for_each(|ticket| self.start_cancelled(ticket))
    }

    fn finish(&mut self, id: Uuid, result: RunResult) {
        let Live { ticket, slot, .. } = self.runs.remove(&id).expect("the run is live");
        self.recursion.leave(&ticket.lineage);
        slot.into_iter().for_each(|slot| self.gates.release(&ticket.pipeline, slot));
        match ticket.parent {
            Some((parent, attempt)) => self.events.push_back((parent, Event::ChildEnded(attempt, result))),
            None => self.result = Some(result),
        }
    }
}
