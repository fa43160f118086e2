//! Run history in SQLite. A run's journal of facts is the one record of it; what is shown is folded from that.

mod cipher;
mod packing;
mod record;
#[cfg(test)]
mod tests;
mod writer;

use std::path::{Path, PathBuf};
use std::time::Duration;

use pipeshed_flow::Fact;
use rusqlite::{Connection, OptionalExtension};
use serde::de::DeserializeOwned;
use uuid::Uuid;

pub use record::{ActivityRun, RunDetails, RunRecord, SkippedActivity};
pub(crate) use writer::Writer;

use self::cipher::Cipher;
use self::packing::Unpacker;
use crate::{Error, Result};

/// "Pshh", in the file's header.
const APPLICATION_ID: i64 = 0x5073_6868;
const FORMAT_VERSION: i64 = 1;
const SET_UP: &str = "
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        run_id TEXT NOT NULL UNIQUE,
        definitions TEXT NOT NULL, -- in shared_values: what the run started with
        record TEXT NOT NULL       -- its summary, with secrets masked
    );
    CREATE TABLE journal (number INTEGER PRIMARY KEY, run INTEGER NOT NULL, facts TEXT NOT NULL);
    CREATE INDEX journal_by_run ON journal (run);
    CREATE TABLE shared_values (digest TEXT PRIMARY KEY, value TEXT NOT NULL);";

pub struct History {
    connection: Connection,
    folder: PathBuf,
}

impl History {
    /// None if nothing has run in this state folder.
    pub fn open_existing(folder: &Path) -> Result<Option<History>> {
        folder.join("history.sqlite").exists().then(|| History::open(folder)).transpose()
    }

    pub fn open(folder: &Path) -> Result<History> {
        let path = folder.join("history.sqlite");
        if !path.exists() {
            create(&path, folder)?;
        }
        let connection = Connection::open(&path)?;
        connection.busy_timeout(Duration::from_secs(60))?;
        // A commit outlives the process at once, and a power cut from the next checkpoint on.
        connection.pragma_update(None, "synchronous", "NORMAL")?;
        let header = "SELECT application_id, user_version FROM pragma_application_id, pragma_user_version";
        match connection.query_row(header, [], |row| <(i64, i64)>::try_from(row))? {
            (APPLICATION_ID, FORMAT_VERSION) => Ok(History { connection, folder: folder.to_owned() }),
            (APPLICATION_ID, version) => Err(Error::Other(format!(
                "{} has format version {version}, and this Pipeshed reads version {FORMAT_VERSION}. Use a newer Pipeshed.",
                path.display()
            ))),
            _ => Err(Error::Other(format!("{} is no run history of Pipeshed's.", path.display()))),
        }
    }

    /// Newest first.
    pub fn list(&self, limit: Option<u32>) -> Result<Vec<RunRecord>> {
        let mut statement = self.connection.prepare("SELECT record FROM runs ORDER BY number DESC LIMIT ?")?;
        let records = statement.query_map([limit.map_or(-1, i64::from)], |row| row.get::<_, String>(0))?;
        records.map(|record| from_json(&record?)).collect()
    }

    /// Up to two runs whose id starts like this.
    pub fn find(&self, prefix: &str) -> Result<Vec<Uuid>> {
        let mut statement =
            self.connection.prepare("SELECT run_id FROM runs WHERE run_id >= ?1 AND run_id < ?1 || 'g' LIMIT 2")?;
        let ids = statement
            .query_map([prefix.to_lowercase()], |row| row.get::<_, String>(0))?
            .collect::<rusqlite::Result<Vec<_>>>()?;
        Ok(ids.iter().filter(|id| id.starts_with(&prefix.to_lowercase())).filter_map(|id| id.parse().ok()).collect())
    }

    pub fn has(&self, run_id: Uuid) -> Result<bool> {
        Ok(self.connection.prepare_cached("SELECT 1 FROM runs WHERE run_id = ?")?.exists([run_id.to_string()])?)
    }

    /// The run as it is shown, with its secrets masked.
    pub fn details(&self, run_id: Uuid) -> Result<RunDetails> {
        let (number, record) = self.run(run_id)?;
        let mut details = record::Folder::new(record);
        self.for_each_fact(number, None, |fact| details.apply(fact))?;
        Ok(details.finish())
    }

    /// The run's facts as they happened, secrets included, from which its state can be rebuilt.
    pub fn facts(&self, run_id: Uuid) -> Result<Vec<Fact>> {
        let mut facts = Vec::new();
        self.for_each_fact(self.run(run_id)?.0, Some(&Cipher::open(&self.folder)?), |fact| facts.push(fact))?;
        Ok(facts)
    }

    fn run(&self, run_id: Uuid) -> Result<(i64, RunRecord)> {
        let mut statement = self.connection.prepare_cached("SELECT number, record FROM runs WHERE run_id = ?")?;
        let found = statement.query_row([run_id.to_string()], |row| <(i64, String)>::try_from(row)).optional()?;
        let (number, record) = found.ok_or_else(|| Error::Other(format!("There is no run {run_id}.")))?;
        Ok((number, from_json(&record)?))
    }

    fn for_each_fact(&self, run: i64, cipher: Option<&Cipher>, mut visit: impl FnMut(Fact)) -> Result<()> {
        let mut unpacker = Unpacker::new(&self.connection, cipher);
        let mut statement =
            self.connection.prepare_cached("SELECT facts FROM journal WHERE run = ? ORDER BY number")?;
        for facts in statement.query_map([run], |row| row.get::<_, String>(0))? {
            for mut fact in from_json::<Vec<Fact>>(&facts?)? {
                let mut unpacked = Ok(());
                fact.for_each_value(&mut |value, _| {
                    if unpacked.is_ok() {
                        unpacked = unpacker.unpack(value).map(|whole| *value = whole);
                    }
                });
                unpacked?;
                visit(fact);
            }
        }
        Ok(())
    }
}

/// Made under another name and then put in place, so that two first runs cannot see it half made.
fn create(path: &Path, folder: &Path) -> Result<()> {
    let draft = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    Connection::open(draft.path())?.execute_batch(&format!(
        "PRAGMA synchronous = OFF; BEGIN; {SET_UP} PRAGMA application_id = {APPLICATION_ID}; \
         PRAGMA user_version = {FORMAT_VERSION}; COMMIT; PRAGMA journal_mode = WAL;"
    ))?;
    publish(draft, path)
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
