//! Run history in SQLite or PostgreSQL. A run's journal of facts is the one record of it; what is shown is folded from that.

mod cipher;
mod format;
mod owner;
mod packing;
mod pool;
mod prune;
mod query;
mod record;
mod shared;
mod sql;
#[cfg(test)]
mod tests;
mod writer;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use pipeshed_expr::Value;
use pipeshed_factory::{Pipeline, Settings};
use pipeshed_flow::{Fact, Request, Rerun, RerunFrom, Reuse, RunResult, Trigger};
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

pub(crate) use owner::Owner;
pub use packing::HoldsValues;
pub use pool::Histories;
pub use query::RunQuery;
pub use record::{ActivityRun, RunDetails, RunRecord, SkippedActivity};
pub use sql::{Parameter, Sql};
pub use writer::{Definitions, Writer};

use self::cipher::Cipher;
use self::packing::Unpacker;
use crate::{Error, Result};

const FILE: &str = "history.sqlite";

pub struct History {
    pub sql: Sql,
    /// None if it is in memory or on a server.
    folder: Option<PathBuf>,
    cipher: OnceCell<Cipher>,
    shared_id: Option<String>,
}

impl History {
    pub const VERSION: usize = format::MIGRATIONS.len();

    /// None if nothing has run in this state folder.
    pub fn open_existing(folder: &Path) -> Result<Option<History>> {
        folder.join(FILE).exists().then(|| History::open(folder)).transpose()
    }

    pub fn open(folder: &Path) -> Result<History> {
        Ok(History {
            sql: Sql::on_sqlite(format::open(&folder.join(FILE), folder)?),
            folder: Some(folder.to_owned()),
            cipher: OnceCell::new(),
            shared_id: None,
        })
    }

    /// It ends with this value.
    pub fn in_memory() -> Result<History> {
        Ok(History {
            sql: Sql::on_sqlite(format::in_memory()?),
            folder: None,
            cipher: Cipher::of([0; 32]).into(),
            shared_id: None,
        })
    }

    fn cipher(&self) -> Result<&Cipher> {
        if let (None, Some(folder)) = (self.cipher.get(), &self.folder) {
            drop(self.cipher.set(Cipher::open(folder)?));
        }
        Ok(self.cipher.get().expect("it is set"))
    }

    pub fn record(&self, run_id: Uuid) -> Result<RunRecord> {
        self.run(run_id).map(|(_, record)| record)
    }

    /// None for a run from before environments were recorded.
    pub fn environment(&self, run_id: Uuid) -> Result<Option<String>> {
        let found = self.sql.one("SELECT environment FROM runs WHERE run_id = ?1", &[&run_id])?;
        Ok(found.ok_or_else(|| no_run(run_id))?.optional(0).map(str::to_owned))
    }

    /// What a run has done in one environment is not done in another.
    pub fn check_environment(&self, run_id: Uuid, name: &str) -> Result<()> {
        match self.environment(run_id)? {
            Some(own) if own != name => Err(Error::Other(format!(
                "The run {run_id} is of the environment '{own}', and this is '{name}'. Add -e {own}."
            ))),
            _ => Ok(()),
        }
    }

    /// None if it has not ended.
    pub fn result(&self, run_id: Uuid) -> Result<Option<RunResult>> {
        let ((number, record), mut found) = (self.run(run_id)?, None);
        if record.run_end.is_some() {
            let last = self.sql.int("SELECT max(number) FROM journal WHERE run = ?1", &[&number])?;
            self.for_each_fact(number, last - 1, Some(self.cipher()?), |fact| {
                if let Fact::RunEnded { result, .. } = fact {
                    found = Some(result);
                }
            })?;
        }
        Ok(found)
    }

    /// When the earliest run began whose work a resume of this one, or a rerun that reuses it, counts on.
    pub fn start_of_work(&self, run_id: Uuid) -> Result<jiff::Timestamp> {
        let is_reused = |fact: &Fact| {
            if let Fact::Requested(request) = fact {
                request.rerun.clone().filter(|rerun| rerun.from != RerunFrom::Start)
            } else {
                None
            }
        };
        match self.facts(run_id)?.first().and_then(is_reused) {
            Some(rerun) if self.has(rerun.earlier_run_id)? => self.start_of_work(rerun.earlier_run_id),
            _ => Ok(self.record(run_id)?.run_start.0),
        }
    }

    /// What it started with, secrets included.
    pub fn definitions(&self, run_id: Uuid) -> Result<Value> {
        let query = "SELECT value FROM runs JOIN shared_values ON digest = definitions WHERE run_id = ?1";
        let sealed = self.sql.one(query, &[&run_id])?.ok_or_else(|| no_run(run_id))?;
        Unpacker::new(&self.sql, Some(self.cipher()?)).unpack(&from_json(sealed.text(0))?)
    }

    /// The last rerun in a run's group, or else the run.
    pub fn latest_of(&self, run_id: Uuid) -> Result<RunRecord> {
        let query = "SELECT record FROM runs WHERE group_id = ?1 AND group_id <> run_id ORDER BY number DESC LIMIT 1";
        let record = self.record(run_id)?;
        self.sql.one(query, &[&record.run_group_id])?.map_or(Ok(record), |latest| from_json(latest.text(0)))
    }

    /// Makes a child that is a rerun one of the latest run in its group.
    pub fn place_child_rerun(&self, request: &mut Request) -> Result<()> {
        // The earlier child may have been refused, or have been of another pipeline.
        if let Some(mut rerun) = request.rerun.take()
            && self.has(rerun.earlier_run_id)?
        {
            let earlier = self.latest_of(rerun.earlier_run_id)?;
            (rerun.earlier_run_id, rerun.group_id) = (earlier.run_id, earlier.run_group_id);
            request.rerun = (earlier.pipeline_name == request.pipeline).then_some(rerun);
        }
        Ok(())
    }

    /// What the run takes over from an earlier one.
    pub fn reuse(&self, request: &Request, pipeline: &Pipeline) -> Result<Reuse> {
        let of = |rerun: &Rerun| Ok(Reuse::of(&self.facts(rerun.earlier_run_id)?, pipeline, &rerun.from));
        request.rerun.as_ref().map_or(Ok(Reuse::default()), of)
    }

    /// A new run with the parameters of an earlier one, in its group. One that reuses work goes on from the group's
    /// latest run, so that what an earlier rerun has done is not done twice.
    pub fn rerun(&self, run_id: Uuid, from: RerunFrom) -> Result<Request> {
        let record = if from == RerunFrom::Start { self.record(run_id)? } else { self.latest_of(run_id)? };
        let earlier_run_id = record.run_id;
        if record.run_end.is_none() {
            return Err(Error::Other(format!("The run {earlier_run_id} has not ended. Resume or cancel it.")));
        }
        let system = |fact| if let Fact::RunStarted { system, .. } = fact { Some(system) } else { None };
        let system = Settings::new(self.facts(earlier_run_id)?.into_iter().find_map(system).unwrap_or_default());
        let request = Request::new(Uuid::new_v4(), record.pipeline_name, system.get("parameters").unwrap_or_default());
        // The tasks that are reused were given that time.
        let time = system.text("TriggerTime").and_then(|time| time.parse().ok()).filter(|_| from != RerunFrom::Start);
        let trigger = time.map(|time| Trigger {
            type_name: "Manual".into(),
            name: "Manual".into(),
            id: request.run_id.simple().to_string(),
            time,
        });
        Ok(Request { trigger, rerun: Some(Rerun { earlier_run_id, group_id: record.run_group_id, from }), ..request })
    }

    /// Newest first.
    pub fn list(&self, limit: Option<u32>) -> Result<Vec<RunRecord>> {
        let rows = self
            .sql
            .all("SELECT record FROM runs ORDER BY number DESC LIMIT ?1", &[&limit.map_or(i64::MAX, i64::from)])?;
        rows.iter().map(|row| from_json(row.text(0))).collect()
    }

    /// Up to two runs whose id starts like this.
    pub fn find(&self, prefix: &str) -> Result<Vec<Uuid>> {
        let (query, prefix) =
            ("SELECT run_id FROM runs WHERE run_id >= ?1 AND run_id < ?2 LIMIT 2", prefix.to_lowercase());
        let rows = self.sql.all(query, &[&prefix, &format!("{prefix}g")])?;
        Ok(rows.iter().filter(|row| row.text(0).starts_with(&prefix)).map(|row| row.id(0)).collect())
    }

    pub fn has(&self, run_id: Uuid) -> Result<bool> {
        Ok(self.sql.one("SELECT 1 FROM runs WHERE run_id = ?1", &[&run_id])?.is_some())
    }

    /// The run as it is shown, with its secrets masked.
    pub fn details(&self, run_id: Uuid) -> Result<RunDetails> {
        let mut details = self.fold(run_id, None)?;
        self.show_waits(&mut details).map(|()| details)
    }

    /// For a test, whose secrets are made up. They keep their flag.
    pub fn revealed_details(&self, run_id: Uuid) -> Result<RunDetails> {
        self.fold(run_id, Some(self.cipher()?))
    }

    fn fold(&self, run_id: Uuid, cipher: Option<&Cipher>) -> Result<RunDetails> {
        let (number, record) = self.run(run_id)?;
        let mut details = record::Folder::new(record, cipher.is_some());
        self.for_each_fact(number, 0, cipher, |fact| details.apply(fact))?;
        Ok(details.finish())
    }

    /// The run's facts as they happened, secrets included, from which its state can be rebuilt.
    pub fn facts(&self, run_id: Uuid) -> Result<Vec<Fact>> {
        let mut facts = Vec::new();
        self.facts_after(run_id, 0, |fact| facts.push(fact)).map(|_| facts)
    }

    /// Those after a position in the journal, which starts at 0. Gives the position after them.
    pub fn facts_after(&self, run_id: Uuid, position: i64, visit: impl FnMut(Fact)) -> Result<i64> {
        self.for_each_fact(self.run(run_id)?.0, position, Some(self.cipher()?), visit)
    }

    /// Encrypts all of it, with its secrets and exact numbers kept.
    pub fn seal<T: Serialize + HoldsValues>(&self, mut thing: T) -> Result<String> {
        thing.for_each_value(&mut |value| *value = packing::pack_for_sealing(value));
        Ok(self.cipher()?.seal(&serde_json::to_string(&thing)?))
    }

    pub fn unseal<T: DeserializeOwned + HoldsValues>(&self, sealed: &str) -> Result<T> {
        let mut thing: T = from_json(&self.cipher()?.unseal(sealed)?)?;
        Unpacker::new(&self.sql, None).unpack_all(&mut thing).map(|()| thing)
    }

    fn run(&self, run_id: Uuid) -> Result<(i64, RunRecord)> {
        let found = self.sql.one("SELECT number, record FROM runs WHERE run_id = ?1", &[&run_id])?;
        found.ok_or_else(|| no_run(run_id)).and_then(|row| Ok((row.int(0), from_json(row.text(1))?)))
    }

    fn for_each_fact(&self, run: i64, after: i64, cipher: Option<&Cipher>, mut visit: impl FnMut(Fact)) -> Result<i64> {
        let (mut unpacker, mut position) = (Unpacker::new(&self.sql, cipher), after);
        let query = "SELECT number, facts FROM journal WHERE run = ?1 AND number > ?2 ORDER BY number";
        self.sql.each(query, &[&run, &after], |row| {
            position = row.int(0);
            let mut facts = from_json::<Vec<Fact>>(row.text(1))?.into_iter();
            facts.try_for_each(|mut fact| unpacker.unpack_all(&mut fact).map(|()| visit(fact)))
        })?;
        Ok(position)
    }
}

fn no_run(run_id: Uuid) -> Error {
    Error::Other(format!("There is no run {run_id}."))
}

/// Leaves a file that is there already as it is.
fn publish(draft: tempfile::NamedTempFile, path: &Path) -> Result<()> {
    draft.as_file().sync_data()?;
    match draft.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != std::io::ErrorKind::AlreadyExists => Err(failed.error.into()),
        _ => Ok(()),
    }
}

/// Packing can make a value deeper than the parser's own limit, but values have a limit of their own.
fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    deserializer.disable_recursion_limit();
    Ok(T::deserialize(&mut deserializer)?)
}
