//! One turn of a run, which is one transaction in the history.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use pipeshed_activities::Step;
use pipeshed_flow::{AttemptId, Command, Event, Job, Output, Run};
use pipeshed_runtime::{History, Result};

use crate::Cluster;
use crate::flight::Flight;
use crate::route::{self, Route};
use crate::tasks::{self, Assignment, Pending};
use crate::workflow::{Answer, Question, Wanted};

/// So that a loop of pure steps sees its tasks, its timers and a cancellation.
const LONGEST_TURN: Duration = Duration::from_millis(200);
/// A queued run is woken when its place comes free. This is for one whose predecessor had no `concurrency` yet.
const QUEUE_POLL: SignedDuration = SignedDuration::from_secs(30);
/// One that its parent waits for may be in a deadlock.
const DEADLOCK_POLL: SignedDuration = SignedDuration::from_secs(3);
/// How often a run that skips waits looks whether the rest of its family has come to a stand.
const SKIP_POLL: SignedDuration = SignedDuration::from_millis(200);
/// Temporal has limits on a timer's length and on the commands of one step.
const LONGEST_SLEEP: SignedDuration = SignedDuration::from_hours(365 * 24);
const MOST_NEW_TASKS: usize = 200;

pub struct Turn<'a> {
    pub history: &'a History,
    pub flight: &'a mut Flight,
    pub environment: &'a str,
    pub events: VecDeque<Event>,
}

/// `known` is the flight as this worker left it. None comes back for a run that is no longer in flight.
pub fn take(
    history: &History,
    cluster: &Cluster,
    known: Option<Flight>,
    question: &Question,
) -> Result<(Option<Flight>, Answer)> {
    let (sql, run_id) = (&history.sql, question.run_id);
    sql.transaction(|| {
        let query = format!("SELECT turns, ledger FROM flights WHERE run_id = ?1 {}", sql.pick("", "FOR UPDATE"));
        let Some(row) = sql.one(&query, &[&run_id])? else {
            return Ok((None, Answer { has_ended: true, ..Answer::default() }));
        };
        let (mut output, known) = (Output::default(), known.filter(|known| known.turns == row.int(0)));
        let mut flight =
            known.map_or_else(|| Flight::recall(history, run_id, row.int(0), row.text(1), &mut output), Ok)?;
        let mut turn =
            Turn { history, flight: &mut flight, environment: &cluster.environment, events: VecDeque::new() };
        let alarm = if turn.flight.has_ended { None } else { turn.play(output, question)? };
        flight.save(history)?;
        let answer = answer(&flight, cluster, question, alarm);
        Ok((Some(flight), answer))
    })
}

fn answer(flight: &Flight, cluster: &Cluster, question: &Question, alarm: Option<Timestamp>) -> Answer {
    let wanted = |task: &Pending| Wanted {
        number: task.number,
        id: task.id,
        queue: cluster.queue(&task.route),
        activity: task.activity.to_string(),
        is_last_chance: task.is_last_chance,
    };
    let mut unscheduled = flight.tasks.range(question.scheduled + 1..).map(|(_, task)| task);
    let tasks = Vec::from_iter(unscheduled.by_ref().take(question.room.min(MOST_NEW_TASKS)).map(wanted));
    let in_real_time = |at: Timestamp| {
        let wait = at.duration_since(flight.clock.now()).clamp(SignedDuration::ZERO, LONGEST_SLEEP);
        (at.as_millisecond() - flight.clock.skipped().as_millis() as i64, wait.as_millis() as u64 + 1)
    };
    Answer {
        has_ended: flight.has_ended,
        has_more: flight.run.as_ref().is_some_and(Run::has_work)
            || (tasks.len() < question.room && unscheduled.next().is_some()),
        aborted: flight
            .tasks
            .values()
            .filter(|task| task.is_aborted && !task.is_last_chance)
            .map(|task| task.number)
            .collect(),
        alarm: alarm.map(in_real_time),
        tasks,
    }
}

impl Turn<'_> {
    /// `output` is that of a flight that has just been recalled. Gives when the next turn is due.
    fn play(&mut self, mut output: Output, question: &Question) -> Result<Option<Timestamp>> {
        let (history, id) = (self.history, self.flight.id());
        let asked = history.sql.one("SELECT is_recursive FROM cancellations WHERE run_id = ?1", &[&id])?;
        let mut cancel = asked.map(|row| row.int(0) != 0).or(question.is_cancelled.then_some(true));
        if self.flight.run.is_none() {
            // One that is cancelled starts out of turn, and ends without starting an activity.
            if cancel.is_none() && !self.may_start()? {
                let Some(parent) = self.flight.origin.waiting_parent() else {
                    return Ok(Some(self.flight.clock.now() + QUEUE_POLL));
                };
                if !self.must_give_way()? {
                    return Ok(Some(self.flight.clock.now() + DEADLOCK_POLL));
                }
                history.sql.execute("INSERT INTO deadlocked VALUES (?1, ?2)", &[&parent, &id])?;
                cancel = Some(true);
            }
            let Flight { factory, pipeline, origin, dice, clock, run, .. } = &mut *self.flight;
            let reuse = history.reuse(&origin.request, pipeline)?;
            *run = Some(Run::start(
                factory.clone(),
                pipeline.clone(),
                &origin.request,
                reuse,
                dice.tick(clock),
                &mut output,
            ));
        }
        self.absorb(output)?;
        self.events.extend(cancel.map(|recursive| Event::Cancel { recursive }));
        self.hear_of_children()?;
        for number in &question.ended {
            self.hear_of_task(*number)?;
        }
        self.step()
    }

    fn step(&mut self) -> Result<Option<Timestamp>> {
        let start = Instant::now();
        while !self.flight.has_ended {
            let Flight { run: Some(run), timers, dice, clock, .. } = &mut *self.flight else { break };
            let (tick, mut output, has_time) = (dice.tick(clock), Output::default(), start.elapsed() < LONGEST_TURN);
            let event = (self.events.pop_front())
                .or_else(|| timers.pop_due(tick.now).map(|(_, attempt)| Event::TimerFired(attempt)))
                .or_else(|| (has_time && run.has_work()).then_some(Event::Continue));
            if let Some(event) = event {
                run.handle(event, tick, &mut output);
                self.absorb(output)?;
                continue;
            }
            let until = self.flight.idle_until();
            let Some(next) = self
                .flight
                .timers
                .next()
                .filter(|next| self.flight.origin.skips_waits && next.as_millisecond() == until)
            else {
                break;
            };
            if !self.may_skip_to(until)? {
                return Ok(Some(next.min(tick.now + SKIP_POLL)));
            }
            self.flight.clock.skip_to(next);
            if !has_time {
                break;
            }
        }
        Ok(self.flight.timers.next())
    }

    /// Journals the run's facts and carries out its commands.
    fn absorb(&mut self, output: Output) -> Result<()> {
        let id = self.flight.id();
        output.facts.into_iter().for_each(|fact| self.flight.writer.append(id, fact));
        for command in output.commands {
            match command {
                Command::Execute(attempt, job) => self.add_task(attempt, job)?,
                Command::Abort(attempt) => {
                    let running =
                        self.flight.tasks.values_mut().filter(|task| task.attempt == attempt && !task.is_aborted);
                    running.into_iter().try_for_each(|task| tasks::abort(self.history, task))?;
                }
                Command::SetTimer(attempt, at) => self.flight.timers.set((id, attempt), at),
                Command::StartChild(attempt, request) => self.start_child(attempt, request)?,
                Command::CancelChild(child) => self.cancel_child(child)?,
                Command::Finish(_) => self.finish()?,
            }
        }
        Ok(())
    }

    fn add_task(&mut self, attempt: AttemptId, job: Job) -> Result<()> {
        // A recalled run asks again for the tasks that it has. Whether one was interrupted, only its next holder can tell.
        if job.was_interrupted && self.flight.tasks.values().any(|task| task.attempt == attempt) {
            return Ok(());
        }
        let flight = &mut *self.flight;
        let route = tasks::site_to_return_to(&job).map_or_else(|| Route::of(&job, &flight.factory), Route::Site);
        flight.ledger.tasks_numbered += 1;
        let task = Pending::new(flight.ledger.tasks_numbered, attempt, &job, route);
        let assignment = Assignment {
            fingerprint: route::fingerprint(&job, &flight.origin.fingerprint),
            job,
            secrets: flight.secrets(),
            skipped: flight.clock.skipped(),
            site: flight.origin.site.clone(),
        };
        tasks::add(self.history, flight.id(), &task, assignment)?;
        flight.tasks.insert(task.number, task);
        Ok(())
    }

    fn hear_of_task(&mut self, number: u64) -> Result<()> {
        let Some(mut task) = self.flight.tasks.remove(&number) else { return Ok(()) };
        match tasks::collect(self.history, &task)? {
            Some(Step::Ended(outcome)) => self.events.push_back(Event::TaskEnded(task.attempt, outcome)),
            Some(Step::Suspended { state, wake_at }) => {
                self.events.push_back(Event::TaskSuspended { attempt: task.attempt, state, wake_at })
            }
            // Temporal's activity has ended and the task has not, so another is needed.
            None => {
                self.flight.ledger.tasks_numbered += 1;
                (task.number, task.is_last_chance) = (self.flight.ledger.tasks_numbered, task.is_aborted);
                tasks::update(self.history, &task)?;
                self.flight.tasks.insert(task.number, task);
            }
        }
        Ok(())
    }
}
