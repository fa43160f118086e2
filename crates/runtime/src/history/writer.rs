//! Gathers the facts of many runs and commits them together.

use std::collections::HashMap;

use indexmap::IndexMap;
use pipeshed_expr::Value;
use pipeshed_flow::Fact;
use rusqlite::{Transaction, TransactionBehavior};
use uuid::Uuid;

use super::cipher::Cipher;
use super::packing::Packer;
use super::{History, RunRecord};
use crate::Result;

pub(crate) struct Writer<'a> {
    history: &'a History,
    packer: Packer,
    runs: HashMap<Uuid, OpenRun>,
    /// For each run with news: its facts as JSON, with commas between them.
    pending: IndexMap<Uuid, Vec<u8>>,
    pending_bytes: usize,
}

struct OpenRun {
    /// Its row, once it has one.
    number: Option<i64>,
    definitions: String,
    record: RunRecord,
    record_changed: bool,
}

impl<'a> Writer<'a> {
    pub fn new(history: &'a History) -> Result<Writer<'a>> {
        let packer = Packer::new(Cipher::open(&history.folder)?);
        Ok(Writer { history, packer, runs: HashMap::new(), pending: IndexMap::new(), pending_bytes: 0 })
    }

    /// Stores what runs start with, and gives its digest. It is sealed, as linked services may hold passwords.
    pub fn add_definitions(&mut self, definitions: &Value) -> String {
        let sealed = self.packer.seal(definitions);
        self.packer.share(&sealed)
    }

    pub fn add_run(&mut self, record: RunRecord, definitions: String) {
        self.pending.entry(record.run_id).or_default();
        self.runs.insert(record.run_id, OpenRun { number: None, definitions, record, record_changed: true });
    }

    pub fn append(&mut self, run_id: Uuid, mut fact: Fact) {
        let run = self.runs.get_mut(&run_id).expect("a run is added before its facts");
        run.record_changed |= run.record.apply(&fact);
        fact.for_each_value(&mut |value, conceal| *value = self.packer.pack(value, conceal));
        let json = self.pending.entry(run_id).or_default();
        let start = json.len();
        json.extend((start > 0).then_some(b','));
        serde_json::to_writer(&mut *json, &fact).expect("a packed fact is plain JSON");
        self.pending_bytes += json.len() - start;
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending_bytes + self.packer.unsaved.iter().map(|(_, json)| json.len()).sum::<usize>()
    }

    pub fn commit(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let transaction = Transaction::new_unchecked(&self.history.connection, TransactionBehavior::Immediate)?;
        for shared in self.packer.unsaved.drain(..) {
            transaction.prepare_cached("INSERT OR IGNORE INTO shared_values VALUES (?, ?)")?.execute(shared)?;
        }
        for (run_id, facts) in self.pending.drain(..) {
            let run = self.runs.get_mut(&run_id).expect("a run is added before its facts");
            if std::mem::take(&mut run.record_changed) {
                let save = "INSERT INTO runs VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET record = ?4";
                let row = (run.number, run_id.to_string(), &run.definitions, serde_json::to_string(&run.record)?);
                transaction.prepare_cached(save)?.execute(row)?;
                run.number.get_or_insert_with(|| transaction.last_insert_rowid());
            }
            if !facts.is_empty() {
                let append = "INSERT INTO journal (run, facts) VALUES (?, '[' || ? || ']')";
                transaction.prepare_cached(append)?.execute((run.number, rusqlite::types::ValueRef::Text(&facts)))?;
            }
            if run.record.run_end.is_some() {
                self.runs.remove(&run_id);
            }
        }
        self.pending_bytes = 0;
        Ok(transaction.commit()?)
    }
}
