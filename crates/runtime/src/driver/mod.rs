//! The embedded driver: one thread steps every run's state machine, journals its facts and carries out its
//! commands. Tasks run beside it.

pub mod admission;
mod dice;
mod orders;
mod runs;
mod tasks;
#[cfg(test)]
mod tests;
mod timers;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pipeshed_activities::{Executor, Secrets};
use pipeshed_connect::{Clock, Control};
use pipeshed_flow::{AttemptId, Command, Event, Fact, Output, RunResult, Tick};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::admission::{Gates, Recursion};
pub use self::dice::Dice;
use self::orders::Reply;
pub use self::orders::{Handle, Inbox, Order, channel};
use self::runs::{Family, Live, Ticket};
use self::tasks::Tasks;
pub use self::timers::Timers;
use crate::history::Writer;
use crate::{Error, History, Result};

/// Steps between two looks at the outside world.
const SLICE: usize = 512;
/// Pure steps are journalled in groups of about this size, or this age.
const GROUP_BYTES: usize = 1 << 20;
const GROUP_AGE: Duration = Duration::from_millis(200);
/// How often it asks whether another process has let go of a pipeline, or wants a run cancelled.
const POLL: Duration = Duration::from_millis(100);

/// Told what happens as it happens.
pub trait Observer {
    fn fact(&mut self, _run_id: Uuid, _fact: &Fact) {}
    /// One of a resumed run, from before its process ended.
    fn recalled(&mut self, _run_id: Uuid, _fact: &Fact) {}
    fn task_started(&mut self, _activity_run_id: Uuid, _activity: &str, _control: &Control) {}
    fn run_queued(&mut self, _pipeline: &str) {}
    /// Something that the runs wait for, and that a person may have to mend.
    fn held_up(&mut self, _why: &str) {}
    /// All facts so far can be read from history.
    fn committed(&mut self) {}
    /// A test says no, to stand for a crash.
    fn may_commit(&mut self) -> bool {
        true
    }
}

impl Observer for () {}

pub struct Driver<'a> {
    pub executor: Executor,
    pub history: &'a History,
    pub observer: &'a mut dyn Observer,
    pub clock: Clock,
    /// Whenever only timers are left, time jumps to the next one.
    pub skips_waits: bool,
    /// With one, the runs' ids and random values are the same each time.
    pub seed: Option<u64>,
    /// It waits for further orders when no run is left.
    pub stays: bool,
    /// Cancels all its runs.
    pub cancel: CancellationToken,
    commits_each_step: bool,
}

type AttemptKey = (Uuid, AttemptId);

struct Engine<'a> {
    driver: Driver<'a>,
    inbox: Inbox,
    writer: Writer,
    dice: Dice,
    runs: HashMap<Uuid, Live>,
    /// Runs that have a step to take.
    ready: VecDeque<Uuid>,
    events: VecDeque<(Uuid, Event)>,
    timers: Timers,
    gates: Gates,
    recursion: Recursion,
    tasks: Tasks,
    /// The last family of each pipeline, whose definitions the next may share.
    families: HashMap<Arc<str>, Arc<Family>>,
    /// By their definitions' digest, so that many resumed runs share one.
    recalled: HashMap<String, std::sync::Weak<Family>>,
    /// Children that a resumed parent will ask for again, each with its result once it has one.
    adopted: HashMap<Uuid, Option<RunResult>>,
    /// For the next commit to answer.
    replies: Vec<Reply>,
    last_commit: Instant,
    last_poll: Instant,
    is_cancelled: bool,
    /// When tasks that still run are stopped.
    drains_until: Option<Instant>,
}

impl<'a> Driver<'a> {
    pub fn new(executor: Executor, history: &'a History, observer: &'a mut dyn Observer) -> Driver<'a> {
        let (clock, skips_waits, seed, stays, cancel, commits_each_step) = Default::default();
        Driver { executor, history, observer, clock, skips_waits, seed, stays, cancel, commits_each_step }
    }

    /// Carries out orders until all runs and their children have ended, also those that were not waited for.
    pub async fn run(self, inbox: Inbox) -> Result<()> {
        let (runs, ready, events, timers, recursion, tasks, families, adopted, replies, is_cancelled, drains_until) =
            Default::default();
        let connections = &self.executor.connections;
        let mut engine = Engine {
            gates: Gates::new(&connections.state.path),
            writer: Writer::new(self.history, connections.environment.name())?,
            dice: Dice::new(self.seed),
            last_commit: Instant::now(),
            last_poll: Instant::now(),
            driver: self,
            recalled: HashMap::new(),
            inbox,
            runs,
            ready,
            events,
            timers,
            recursion,
            tasks,
            families,
            adopted,
            replies,
            is_cancelled,
            drains_until,
        };
        let driven = engine.drive().await;
        // Work that cannot be recorded must not go on, and must not wait for a receipt.
        let Engine { inbox, replies, tasks, writer, .. } = engine;
        drop((inbox, replies));
        tasks.stop().await;
        drop(writer);
        driven
    }
}

impl Engine<'_> {
    async fn drive(&mut self) -> Result<()> {
        loop {
            while let Ok((order, reply)) = self.inbox.orders.try_recv() {
                self.obey(order, reply)?;
            }
            self.look_around()?;
            let is_busy = self.step_slice()?;
            let is_due = self.writer.pending_bytes() > GROUP_BYTES
                || self.last_commit.elapsed() > GROUP_AGE
                || self.driver.commits_each_step;
            if !is_busy || is_due || self.tasks.has_unstarted() || !self.replies.is_empty() {
                self.commit()?;
            }
            let is_done =
                self.runs.is_empty() && self.gates.is_empty() && !self.driver.stays && self.inbox.orders.is_empty();
            if is_busy {
                tokio::task::yield_now().await;
            } else if is_done || (self.drains_until.is_some() && self.tasks.is_empty()) {
                return Ok(());
            } else {
                self.wait().await?;
            }
            while let Some(returned) = self.tasks.try_next() {
                self.task_returned(returned?);
            }
        }
    }

    fn obey(&mut self, order: Order, reply: Reply) -> Result<()> {
        let answer = match order {
            Order::Start(..) | Order::Resume(_) if self.drains_until.is_some() => Err(Error::Stopping),
            Order::Start(factory, request) => self.start_family(factory, *request)?,
            Order::Resume(run_id) => self.resume_family(run_id)?,
            Order::Cancel { run_id, recursive } if self.cancel(run_id, recursive)? => Ok(()),
            Order::Cancel { run_id, recursive } => self.driver.history.ask_to_cancel(run_id, recursive),
            Order::Receipt((run_id, attempt), receipt) => {
                self.writer.must_flush = true;
                Ok(self.deliver(run_id, Event::ReceiptLeft(attempt, receipt))?)
            }
            Order::Look(read) => Ok(self.commit().map(|()| read(self.driver.history))?),
            Order::Drain(grace) => Ok(_ = self.drains_until.insert(Instant::now() + grace)),
        };
        match answer {
            // Whoever asks a server is promised that the run will not be forgotten.
            Ok(()) => {
                (self.writer.must_flush, ()) = (self.writer.must_flush || self.driver.stays, self.replies.push(reply))
            }
            Err(_) => drop(reply.send(answer)),
        }
        Ok(())
    }

    /// At the clock, and at what others want cancelled.
    fn look_around(&mut self) -> Result<()> {
        let now = self.driver.clock.now();
        match self.drains_until {
            Some(end) if Instant::now() >= end => self.tasks.give_up(),
            Some(_) => {}
            None => self.events.extend(
                std::iter::from_fn(|| self.timers.pop_due(now)).map(|(run, attempt)| (run, Event::TimerFired(attempt))),
            ),
        }
        if self.driver.cancel.is_cancelled() && !std::mem::replace(&mut self.is_cancelled, true) {
            self.cancel_all()?;
        }
        if self.last_poll.elapsed() >= POLL {
            self.gates.look_again();
            self.heed_cancellations()?;
        }
        Ok(())
    }

    fn heed_cancellations(&mut self) -> Result<()> {
        self.last_poll = Instant::now();
        self.driver
            .history
            .cancellations(&self.writer.owner)?
            .into_iter()
            .try_for_each(|(run_id, recursive)| self.cancel(run_id, recursive).map(drop))
    }

    /// Says whether there is more to do at once.
    fn step_slice(&mut self) -> Result<bool> {
        let goes_on = self.drains_until.is_none();
        while let Some((ticket, slot)) = if goes_on { self.gates.admit()? } else { None } {
            self.start(ticket, Some(slot))?;
        }
        for _ in 0..if self.driver.commits_each_step { 1 } else { SLICE } {
            let step = |id: Uuid| {
                self.runs.get_mut(&id).into_iter().for_each(|live| live.is_ready = false);
                (id, Event::Continue)
            };
            let Some((id, event)) = self.events.pop_front().or_else(|| self.ready.pop_front_if(|_| goes_on).map(step))
            else {
                return Ok(goes_on && self.gates.has_news());
            };
            self.deliver(id, event)?;
        }
        Ok(true)
    }

    fn deliver(&mut self, id: Uuid, event: Event) -> Result<()> {
        let (tick, mut output) = (self.tick(), Output::default());
        let Some(live) = self.runs.get_mut(&id) else { return Ok(()) };
        live.run.handle(event, tick, &mut output);
        self.absorb(id, output)
    }

    /// For a task, a timer, an order or a cancel, when no run can take a step.
    async fn wait(&mut self) -> Result<()> {
        let next_timer = self.timers.next().filter(|_| self.drains_until.is_none());
        if self.tasks.is_empty() && self.inbox.orders.is_empty() {
            if let Some(at) = next_timer.filter(|_| self.driver.skips_waits && !self.gates.is_held_elsewhere()) {
                self.driver.clock.skip_to(at);
                return Ok(());
            }
            if let Some(ticket) = next_timer.is_none().then(|| self.gates.take_deadlocked()).flatten() {
                return self.break_deadlock(ticket);
            }
        }
        let until_timer =
            next_timer.map(|at| at.duration_since(self.driver.clock.now()).try_into().unwrap_or_default());
        tokio::select! {
            Some(returned) = self.tasks.next() => self.task_returned(returned?),
            Some((order, reply)) = self.inbox.orders.recv() => self.obey(order, reply)?,
            () = tokio::time::sleep(until_timer.unwrap_or(POLL).min(POLL)) => {}
            () = self.driver.cancel.cancelled(), if !self.is_cancelled => {}
        }
        Ok(())
    }

    fn tick(&mut self) -> Tick {
        self.dice.tick(&self.driver.clock)
    }

    /// And then does what was waiting for that.
    fn commit(&mut self) -> Result<()> {
        if !self.driver.observer.may_commit() {
            return Err(Error::Other("The run history failed.".into()));
        }
        self.writer.commit(self.driver.history)?;
        self.last_commit = Instant::now();
        self.driver.observer.committed();
        self.replies.drain(..).for_each(|reply| drop(reply.send(Ok(()))));
        self.tasks.start_all(&mut self.driver);
        Ok(())
    }

    fn task_returned(&mut self, returned: tasks::Returned) {
        self.writer.must_flush |= returned.had_effects;
        self.events.extend(returned.event.map(|event| (returned.run_id, event)));
    }

    /// Journals a run's facts and carries out its commands.
    fn absorb(&mut self, id: Uuid, output: Output) -> Result<()> {
        for fact in output.facts {
            self.driver.observer.fact(id, &fact);
            self.writer.append(id, fact);
        }
        let live = self.runs.get_mut(&id).expect("the run is live");
        if live.run.has_work() && !std::mem::replace(&mut live.is_ready, true) {
            self.ready.push_back(id);
        }
        for command in output.commands {
            match command {
                Command::Execute(attempt, job) => {
                    let secrets: Secrets = self.runs[&id].ticket.secrets.clone();
                    self.writer.must_flush |=
                        self.tasks.add((id, attempt), job, secrets, &self.driver, self.inbox.own.clone());
                }
                Command::Abort(attempt) => self.tasks.abort((id, attempt)),
                Command::SetTimer(attempt, at) => self.timers.set((id, attempt), at),
                Command::StartChild(attempt, request) => self.start_child((id, attempt), request)?,
                Command::CancelChild(child) => drop(self.cancel(child, true)?),
                Command::Finish(result) => self.finish(id, result),
            }
        }
        Ok(())
    }
}
