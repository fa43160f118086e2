//! A run that has not ended: how it enters the shared history, and how a worker takes it up from there.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::SignedDuration;
use pipeshed_connect::{Clock, Fingerprint};
use pipeshed_expr::Value;
use pipeshed_factory::{Factory, Pipeline};
use pipeshed_flow::{Output, Request, Run, State};
use pipeshed_runtime::{Definitions, Dice, Error, History, HoldsValues, Result, Timers, Writer};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::tasks::{self, Pending};

/// A snapshot is taken once the journal has grown by this, and by twice the last snapshot.
const LEAST_BYTES_PER_SNAPSHOT: usize = 256 << 10;

/// What a run starts with.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub request: Request,
    pub root: Uuid,
    /// From the root down: each one's pipeline, and whether it waits for the next.
    pub ancestors: Vec<(Arc<str>, bool)>,
    /// An array of their secret parameters, which a task's result must not show either.
    pub secrets: Value,
    pub skips_waits: bool,
    /// Where it was asked for.
    pub site: String,
    /// The environment as it was there.
    pub fingerprint: Fingerprint,
}

impl Origin {
    pub fn waiting_parent(&self) -> Option<Uuid> {
        let waits = self.ancestors.last().is_some_and(|(_, waits)| *waits);
        self.request.caller.as_ref().filter(|_| waits).map(|caller| caller.run_id)
    }
}

impl HoldsValues for Origin {
    fn for_each_value(&mut self, visit: &mut impl FnMut(&mut Value)) {
        [&mut self.request.arguments, &mut self.secrets].into_iter().for_each(visit);
    }
}

/// What changes with each turn.
#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    pub tasks_numbered: u64,
    pub skipped: SignedDuration,
    /// Runs to wake once the turn is committed. A worker that takes the flight over wakes them again.
    pub to_wake: Vec<Uuid>,
    bytes_since_snapshot: usize,
    snapshot_bytes: usize,
}

/// A worker keeps it between turns, for as long as no other has taken one.
pub struct Flight {
    pub turns: i64,
    pub origin: Origin,
    pub ledger: Ledger,
    pub factory: Arc<Factory>,
    pub pipeline: Arc<Pipeline>,
    pub definitions: Definitions,
    pub writer: Writer,
    /// None while it is queued.
    pub run: Option<Run>,
    pub has_ended: bool,
    pub clock: Clock,
    pub dice: Dice,
    pub timers: Timers,
    /// By number.
    pub tasks: BTreeMap<u64, Pending>,
}

pub fn find_pipeline(factory: &Factory, name: &str) -> Result<Arc<Pipeline>> {
    factory.pipelines.get(name).cloned().ok_or_else(|| Error::Other(format!("There is no pipeline '{name}'.")))
}

/// Records a new run, which starts once it is woken.
pub fn accept(
    history: &History,
    writer: &mut Writer,
    (factory, definitions): (&Factory, Definitions),
    origin: Origin,
    clock: &Clock,
) -> Result<()> {
    let (sql, run_id, pipeline) =
        (&history.sql, origin.request.run_id, find_pipeline(factory, &origin.request.pipeline)?);
    let recurs_in = origin.ancestors.iter().any(|(name, _)| **name == *pipeline.name()).then_some(origin.root);
    let ledger = serde_json::to_string(&Ledger { skipped: clock.skipped(), ..Ledger::default() })?;
    writer.accept(&factory.name, &pipeline, &origin.request, origin.root, definitions, clock.now());
    sql.transaction(|| {
        writer.commit(history)?;
        writer.leave(run_id);
        sql.execute(
            &format!("INSERT INTO flights VALUES (?1, 0, 0, {}, ?2, 0, ?3, ?4)", sql.now()),
            &[&run_id, &origin.waiting_parent(), &recurs_in, &ledger],
        )?;
        sql.execute("INSERT INTO flight_states (run_id, origin) VALUES (?1, ?2)", &[&run_id, &history.seal(origin)?])
    })
}

/// Once it has ended, and those who wait for it have been woken.
pub fn forget(history: &History, run_id: Uuid) -> Result<()> {
    let rows = [
        "flights WHERE run_id",
        "flight_states WHERE run_id",
        "tasks WHERE run_id",
        "halts WHERE root",
        "deadlocked WHERE parent",
    ];
    history.sql.transaction(|| {
        rows.iter().try_for_each(|rows| history.sql.execute(&format!("DELETE FROM {rows} = ?1"), &[&run_id]))
    })
}

impl Flight {
    /// From its snapshot and the facts since. `output` gets the commands that are still unanswered.
    pub fn recall(history: &History, run_id: Uuid, turns: i64, ledger: &str, output: &mut Output) -> Result<Flight> {
        let query = "SELECT origin, snapshot, snapshot_position FROM flight_states WHERE run_id = ?1";
        let stored = history
            .sql
            .one(query, &[&run_id])?
            .ok_or_else(|| Error::Other(format!("The run {run_id} has no origin.")))?;
        let (origin, ledger): (Origin, Ledger) = (history.unseal(stored.text(0))?, serde_json::from_str(ledger)?);
        let (record, mut writer) =
            (history.definitions(run_id)?, Writer::new(history, history.environment(run_id)?.unwrap_or_default())?);
        let (factory, definitions) = (Arc::new(Factory::from_record(&record)), writer.seal_definitions(&record));
        let (pipeline, has_ended) =
            (find_pipeline(&factory, &origin.request.pipeline)?, history.record(run_id)?.run_end.is_some());
        writer.reopen(history, run_id, origin.root, definitions.clone())?;
        // The journal alone will do where another release has taken the snapshot.
        let snapshot = stored.optional(1).and_then(|sealed| history.unseal::<State>(sealed).ok());
        let (mut state, position) = snapshot
            .filter(|state| state.version == State::VERSION)
            .map(|state| (state, stored.int(2)))
            .unwrap_or_default();
        let (clock, mut dice, mut run) = (Clock::ahead_by(ledger.skipped), Dice::new(None), None);
        if !has_ended {
            history.facts_after(run_id, position, |fact| state.apply(&pipeline, &fact))?;
        }
        if !has_ended && state.has_started() {
            let reuse = history.reuse(&origin.request, &pipeline)?;
            run = Some(Run::resume(factory.clone(), pipeline.clone(), state, reuse, dice.tick(&clock), output));
        }
        let (timers, tasks) = (Timers::default(), tasks::pending(history, run_id)?);
        Ok(Flight {
            turns,
            origin,
            ledger,
            factory,
            pipeline,
            definitions,
            writer,
            run,
            has_ended,
            clock,
            dice,
            timers,
            tasks,
        })
    }

    pub fn id(&self) -> Uuid {
        self.origin.request.run_id
    }

    /// An array of its own secret parameters, and those of its ancestors.
    pub fn secrets(&self) -> Value {
        let system = self.run.iter().map(|run| run.state().system());
        let groups = system.flat_map(|system| ["parameters", "globalParameters"].map(|key| system.peek(key)));
        let own = groups
            .flatten()
            .filter_map(Value::as_object)
            .flatten()
            .map(|(_, value)| value)
            .filter(|value| value.has_secret());
        let mut all = Vec::from(self.origin.secrets.as_array().unwrap_or_default());
        all.extend(own.filter(|value| !all.contains(value)).cloned().collect::<Vec<_>>());
        all.into()
    }

    /// In milliseconds. A run that skips waits does so only when none in its family is idle until an earlier time.
    pub fn idle_until(&self) -> i64 {
        match &self.run {
            Some(run) if run.has_work() || !self.tasks.is_empty() => 0,
            _ => self.timers.next().map_or(i64::MAX, |at| at.as_millisecond()),
        }
    }

    fn awaited_children(&self) -> i64 {
        self.run.iter().flat_map(|run| run.state().children()).count() as i64
    }

    /// Brings what it waits for up to date in the middle of a turn.
    pub fn publish(&self, history: &History) -> Result<()> {
        let update = "UPDATE flights SET idle_until = ?1, children = ?2 WHERE run_id = ?3";
        history.sql.execute(update, &[&self.idle_until(), &self.awaited_children(), &self.id()])
    }

    pub fn write_facts(&mut self, history: &History) -> Result<()> {
        self.ledger.bytes_since_snapshot += self.writer.pending_bytes();
        self.writer.commit(history)
    }

    /// At the end of a turn.
    pub fn save(&mut self, history: &History) -> Result<()> {
        self.write_facts(history)?;
        let (id, Ledger { bytes_since_snapshot, snapshot_bytes, .. }) = (self.id(), &mut self.ledger);
        let is_due = *bytes_since_snapshot > LEAST_BYTES_PER_SNAPSHOT.max(2 * *snapshot_bytes);
        if let Some(run) = self.run.as_ref().filter(|_| is_due && !self.has_ended) {
            let (snapshot, position) = (
                history.seal(run.state().clone())?,
                "SELECT max(number) FROM journal WHERE run = (SELECT number FROM runs WHERE run_id = ?2)",
            );
            (*bytes_since_snapshot, *snapshot_bytes) = (0, snapshot.len());
            let update =
                format!("UPDATE flight_states SET snapshot = ?1, snapshot_position = ({position}) WHERE run_id = ?2");
            history.sql.execute(&update, &[&snapshot, &id])?;
        }
        (self.turns, self.ledger.skipped) = (self.turns + 1, self.clock.skipped());
        let ledger = serde_json::to_string(&self.ledger)?;
        let update = format!(
            "UPDATE flights SET turns = ?1, idle_until = ?2, children = ?3, ledger = ?4, touched = {} WHERE run_id = ?5",
            history.sql.now()
        );
        history.sql.execute(&update, &[&self.turns, &self.idle_until(), &self.awaited_children(), &ledger, &id])
    }
}
