//! A history that several processes drive, with Temporal. It has tables of its own for what is under way, which
//! the `temporal` crate fills. In PostgreSQL it serves many machines, and in a folder one.

use std::path::Path;

use pipeshed_flow::Status;
use uuid::Uuid;

use super::cipher::Cipher;
use super::{History, RunDetails, Sql};
use crate::{Error, Result};

pub const URL_VARIABLE: &str = "PIPESHED_HISTORY";
pub const KEY_VARIABLE: &str = "PIPESHED_HISTORY_KEY";
const SHORTEST_KEY: usize = 32;
/// A change to the tables below, or to what they hold, needs a migration.
const VERSION: i64 = 1;
/// What has waited for a worker for longer is shown as waiting.
const USUAL_WAIT_MILLISECONDS: i64 = 2000;

const TABLES: &str = "
    CREATE TABLE sharing (version BIGINT NOT NULL, id TEXT NOT NULL, key_check TEXT NOT NULL);
    CREATE TABLE flights (          -- a run that has not ended
        run_id TEXT PRIMARY KEY,
        turns BIGINT NOT NULL,
        idle_until BIGINT NOT NULL, -- by its own clock: 0 if it has a task or steps to take
        touched BIGINT NOT NULL,    -- when it was accepted, or last took a turn
        parent TEXT,                -- if that waits for it
        children BIGINT NOT NULL,   -- how many it waits for
        recurs_in TEXT,             -- its root, if its pipeline is among its ancestors
        ledger TEXT NOT NULL
    );
    CREATE INDEX recursive_flights ON flights (recurs_in) WHERE recurs_in IS NOT NULL;
    CREATE INDEX flights_by_parent ON flights (parent);
    CREATE TABLE deadlocked (parent TEXT, run_id TEXT, PRIMARY KEY (parent, run_id));
    CREATE TABLE flight_states (    -- apart, since they are large and seldom change
        run_id TEXT PRIMARY KEY,
        origin TEXT NOT NULL,
        snapshot TEXT,
        snapshot_position BIGINT    -- the last entry of the journal that it has seen
    );
    CREATE TABLE halts (root TEXT PRIMARY KEY, message TEXT NOT NULL);
    CREATE TABLE tasks (
        id TEXT PRIMARY KEY,
        run_id TEXT NOT NULL,
        activity_run_id TEXT NOT NULL,
        runtime TEXT NOT NULL,
        made BIGINT NOT NULL,
        pending TEXT NOT NULL,
        is_aborted BIGINT NOT NULL,
        holder BIGINT NOT NULL,     -- how many workers have taken it. Only the last may report
        last_seen BIGINT NOT NULL,
        rows_read BIGINT NOT NULL,
        assignment TEXT NOT NULL,
        receipt TEXT,
        result TEXT
    );
    CREATE INDEX tasks_by_run ON tasks (run_id);";

/// What `format.rs` makes in SQLite. PostgreSQL's JSON cannot hold the character NUL.
const POSTGRES_HISTORY: &str = r#"
    CREATE TABLE runs (
        number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        run_id TEXT COLLATE "C" NOT NULL UNIQUE,
        root TEXT COLLATE "C" NOT NULL,
        group_id TEXT COLLATE "C" NOT NULL,
        pipeline TEXT NOT NULL,
        status TEXT NOT NULL,
        updated TEXT COLLATE "C" NOT NULL,
        owner TEXT,
        environment TEXT,
        definitions TEXT NOT NULL,
        record TEXT NOT NULL
    );
    CREATE INDEX unfinished_runs ON runs (root) WHERE owner IS NOT NULL;
    CREATE INDEX reruns ON runs (group_id) WHERE group_id <> run_id;
    CREATE INDEX runs_by_time ON runs (updated);
    CREATE TABLE journal (number BIGINT GENERATED ALWAYS AS IDENTITY, run BIGINT, facts TEXT NOT NULL, PRIMARY KEY (run, number));
    CREATE TABLE shared_values (digest TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE cancellations (run_id TEXT PRIMARY KEY, is_recursive BIGINT NOT NULL);
    CREATE FUNCTION fields(record text) RETURNS json LANGUAGE sql IMMUTABLE AS $$ SELECT replace(record, '\u0000', '\u0020')::json $$;
    CREATE FUNCTION outdated(record text) RETURNS text LANGUAGE sql IMMUTABLE
        AS $$ SELECT regexp_replace(record, '"isLatest":(true|false)', '"isLatest":false') $$;"#;

/// A frozen worker's transaction is ended, so that its run can go on elsewhere.
const POSTGRES_SESSION: &str = "SET search_path = pipeshed_history; SET idle_in_transaction_session_timeout = '30s'";

impl History {
    pub(super) fn open_shared_folder(folder: &Path) -> Result<History> {
        std::fs::create_dir_all(folder)?;
        History::open(folder)?.share("SELECT 1 FROM sqlite_schema WHERE name = 'sharing'", "")
    }

    pub(super) fn open_postgres(url: &str, key: &str) -> Result<History> {
        if key.len() < SHORTEST_KEY {
            return Err(Error::Other(format!(
                "{KEY_VARIABLE} must be a secret of {SHORTEST_KEY} characters or more, and the same on every machine. \
                 `openssl rand -hex 32` makes one."
            )));
        }
        let (sql, cipher) =
            (Sql::on_postgres(URL_VARIABLE, url)?, Cipher::of(*blake3::hash(key.as_bytes()).as_bytes()));
        sql.batch(POSTGRES_SESSION)?;
        // Even `IF NOT EXISTS` needs the right to create one, which a user whose schema was made for it may lack.
        let has_schema = sql.int("SELECT count(current_schema())", &[])? > 0;
        let schema = if has_schema { "" } else { "CREATE SCHEMA IF NOT EXISTS pipeshed_history;" };
        let history = History { sql, folder: None, cipher: cipher.into(), shared_id: None };
        let probe = "SELECT 1 FROM pg_tables WHERE schemaname = 'pipeshed_history' AND tablename = 'sharing'";
        history.share(probe, &format!("{schema}{POSTGRES_HISTORY}"))
    }

    /// Makes the tables, unless `probe` finds them.
    fn share(self, probe: &str, set_up: &str) -> Result<History> {
        let (sql, key_check) = (&self.sql, self.cipher()?.seal("Pipeshed"));
        let create = || {
            sql.lock("pipeshed_history")?;
            // Another process may have been first.
            if sql.one(probe, &[])?.is_some() {
                return Ok(());
            }
            sql.batch(&format!("{set_up}{TABLES}"))?;
            sql.execute(
                "INSERT INTO sharing VALUES (?1, ?2, ?3)",
                &[&VERSION, &&Uuid::new_v4().to_string()[..8], &key_check],
            )
        };
        sql.one(probe, &[])?.map_or_else(|| sql.transaction(create), |_| Ok(()))?;
        let found = sql.one("SELECT version, id, key_check FROM sharing", &[])?;
        match found.as_ref().map(|row| (row.int(0), row.text(1), row.text(2) == key_check)) {
            Some((VERSION, id, true)) => Ok(History { shared_id: Some(id.to_owned()), ..self }),
            Some((VERSION, ..)) => Err(Error::Other(format!(
                "{} is not the key that this history was made with.",
                sql.pick("history.key", KEY_VARIABLE)
            ))),
            other => Err(Error::Other(format!(
                "The shared history has format version {}, and this Pipeshed reads version {VERSION}. Use a newer Pipeshed.",
                other.map_or(0, |(version, ..)| version)
            ))),
        }
    }

    /// Random, and made with the history. None unless that is shared.
    pub fn shared_id(&self) -> Option<&str> {
        self.shared_id.as_deref()
    }

    /// Says in the run's details what no worker has taken.
    pub(super) fn show_waits(&self, details: &mut RunDetails) -> Result<()> {
        if self.shared_id.is_none() || details.record.run_end.is_some() {
            return Ok(());
        }
        let (sql, run_id) = (&self.sql, details.record.run_id);
        let long_ago = format!("{} - {USUAL_WAIT_MILLISECONDS}", sql.now());
        if sql
            .one(
                &format!("SELECT 1 FROM flights WHERE run_id = ?1 AND turns = 0 AND touched < {long_ago}"),
                &[&run_id],
            )?
            .is_some()
        {
            details.record.message = "It waits for a worker.".into();
        }
        let untaken = format!(
            "SELECT activity_run_id, runtime FROM tasks WHERE run_id = ?1 AND holder = 0 AND made < {long_ago}"
        );
        let untaken: std::collections::HashMap<_, _> =
            sql.all(&untaken, &[&run_id])?.into_iter().map(|row| (row.id(0), row)).collect();
        for attempt in &mut details.activity_runs {
            if let Some(task) = untaken.get(&attempt.activity_run_id).filter(|_| attempt.activity_run_end.is_none()) {
                let whose =
                    if task.text(1).is_empty() { String::new() } else { format!(" of the runtime '{}'", task.text(1)) };
                (attempt.status, attempt.summary) = (Status::Queued, Some(format!("waits for a worker{whose}").into()));
            }
        }
        Ok(())
    }
}
