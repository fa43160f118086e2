//! Gathers the facts of many runs and commits them together.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use pipeshed_expr::{Value, timestamp_text};
use pipeshed_factory::Pipeline;
use pipeshed_flow::{Fact, Request};
use uuid::Uuid;

use super::packing::{Packer, to_shared};
use super::{History, Owner, RunRecord, Sql};
use crate::Result;

pub struct Writer {
    pub(crate) owner: Owner,
    environment: String,
    packer: Packer,
    runs: HashMap<Uuid, OpenRun>,
    /// For each run with news: its facts as a JSON array that is still open.
    pending: IndexMap<Uuid, Vec<u8>>,
    pending_bytes: usize,
    /// The next commit must outlast a power cut, and not only the process.
    pub must_flush: bool,
    flushes: Option<bool>,
}

/// What runs start with, sealed, as linked services may hold passwords. It is a digest and its JSON.
#[derive(Clone)]
pub struct Definitions(Arc<(String, String)>);

impl Definitions {
    pub fn digest(&self) -> &str {
        &self.0.0
    }
}

struct OpenRun {
    /// Its row, once it has one.
    number: Option<i64>,
    root: Uuid,
    definitions: Definitions,
    record: RunRecord,
    record_changed: bool,
}

impl Writer {
    pub fn new(history: &History, environment: String) -> Result<Writer> {
        let (packer, owner) = (Packer::new(history.cipher()?.clone()), history.new_owner()?);
        let (runs, pending, pending_bytes, must_flush, flushes) = Default::default();
        Ok(Writer { owner, environment, packer, runs, pending, pending_bytes, must_flush, flushes })
    }

    pub fn seal_definitions(&self, definitions: &Value) -> Definitions {
        Definitions(to_shared(&self.packer.seal(definitions)).into())
    }

    pub fn accept(
        &mut self,
        factory: &str,
        pipeline: &Pipeline,
        request: &Request,
        root: Uuid,
        definitions: Definitions,
        now: jiff::Timestamp,
    ) {
        let record = RunRecord::queued(factory, pipeline, request, now);
        self.pending.entry(record.run_id).or_default();
        self.runs.insert(record.run_id, OpenRun { number: None, root, definitions, record, record_changed: true });
        if pipeline.concurrency.is_some() || request.rerun.is_some() {
            self.append(request.run_id, Fact::Requested(request.clone().into()));
        }
    }

    /// For a run that is committed, and that another writer will go on with.
    pub fn leave(&mut self, run_id: Uuid) {
        self.runs.remove(&run_id);
    }

    /// One that this process has claimed.
    pub fn reopen(&mut self, history: &History, run_id: Uuid, root: Uuid, definitions: Definitions) -> Result<()> {
        let (number, record) = history.run(run_id)?;
        self.runs.insert(run_id, OpenRun { number: Some(number), root, definitions, record, record_changed: false });
        Ok(())
    }

    pub fn has(&self, history: &History, run_id: Uuid) -> Result<bool> {
        Ok(self.runs.contains_key(&run_id) || history.has(run_id)?)
    }

    /// For when a run has ended that may be pruned, and its large values with it.
    pub fn forget_shared(&mut self) {
        self.packer.forget();
    }

    pub fn append(&mut self, run_id: Uuid, mut fact: Fact) {
        let run = self.runs.get_mut(&run_id).expect("a run is added before its facts");
        run.record_changed |= run.record.apply(&fact);
        fact.for_each_value(&mut |value, conceal| *value = self.packer.pack(value, conceal));
        let json = self.pending.entry(run_id).or_default();
        let start = json.len();
        json.push(if start > 0 { b',' } else { b'[' });
        serde_json::to_writer(&mut *json, &fact).expect("a packed fact is plain JSON");
        self.pending_bytes += json.len() - start;
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending_bytes + self.packer.unsaved.iter().map(|(_, json)| json.len()).sum::<usize>()
    }

    pub fn commit(&mut self, history: &History) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        // A shared history flushes every commit.
        let (sql, flushes) = (&history.sql, std::mem::take(&mut self.must_flush));
        if history.shared_id.is_none() && self.flushes.replace(flushes) != Some(flushes) {
            sql.batch(if flushes { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" })?;
        }
        self.pending_bytes = 0;
        sql.transaction(|| self.write(sql))
    }

    fn write(&mut self, sql: &Sql) -> Result<()> {
        let share = |(digest, json): &(String, String)| {
            sql.execute("INSERT INTO shared_values VALUES (?1, ?2) ON CONFLICT DO NOTHING", &[digest, json])
        };
        self.packer.unsaved.drain(..).try_for_each(|shared| share(&shared))?;
        for (run_id, mut facts) in self.pending.drain(..) {
            let run = self.runs.get_mut(&run_id).expect("a run is added before its facts");
            if run.number.is_none() && run.root == run_id {
                share(&run.definitions.0)?;
            }
            if std::mem::take(&mut run.record_changed) {
                run.save(sql, &self.owner, &self.environment)?;
            }
            if !facts.is_empty() {
                facts.push(b']');
                let facts = String::from_utf8(facts).expect("JSON is text");
                sql.execute("INSERT INTO journal (run, facts) VALUES (?1, ?2)", &[&run.number, &facts])?;
            }
            if run.record.run_end.is_some() {
                self.runs.remove(&run_id);
            }
        }
        Ok(())
    }
}

impl OpenRun {
    fn save(&mut self, sql: &Sql, owner: &Owner, environment: &str) -> Result<()> {
        let OpenRun { record, .. } = self;
        let (id, group, owner) = (record.run_id, record.run_group_id, record.run_end.is_none().then_some(&*owner.id));
        let (status, updated, json) =
            (record.status.to_string(), timestamp_text(record.last_updated.0), serde_json::to_string(record)?);
        if let Some(number) = self.number {
            let as_latest_as_it_was = sql.pick(
                "json_set(?4, '$.isLatest', record -> 'isLatest')",
                "CASE WHEN record = outdated(record) THEN outdated(?4) ELSE ?4 END",
            );
            let update = format!(
                "UPDATE runs SET status = ?1, updated = ?2, owner = ?3, record = {as_latest_as_it_was} WHERE number = ?5"
            );
            sql.execute(&update, &[&status, &updated, &owner, &json, &number])?;
            return owner
                .map_or_else(|| sql.execute("DELETE FROM cancellations WHERE run_id = ?1", &[&id]), |_| Ok(()));
        }
        if group != id {
            let outdated = sql.pick("json_set(record, '$.isLatest', json('false'))", "outdated(record)");
            let outdate = format!(
                "UPDATE runs SET record = {outdated} WHERE run_id = ?1 OR (group_id = ?1 AND group_id <> run_id)"
            );
            sql.execute(&outdate, &[&group])?;
        }
        let insert = "INSERT INTO runs (run_id, root, group_id, pipeline, status, updated, owner, environment, definitions, record)
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) RETURNING number";
        let (pipeline, digest) = (&*record.pipeline_name, self.definitions.digest());
        self.number = Some(sql.int(
            insert,
            &[&id, &self.root, &group, &pipeline, &status, &updated, &owner, &environment, &digest, &json],
        )?);
        Ok(())
    }
}
