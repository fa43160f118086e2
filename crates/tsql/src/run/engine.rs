//! A session's connection and state, which all its statements share.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::sync::Arc;

use pipeshed_scalar::time;
use rusqlite::Connection;

use super::cursor::Cursor;
use super::function::Spares;
use super::transaction::Transaction;
use crate::catalog::{Body, Catalog, Object};
use crate::syntax::ast::{Program, TableDefinition, TypeName};
use crate::{Database, Error, Host, Result, Table};

/// SQLite's steps between two looks at whether to stop.
const STEPS_BETWEEN_CHECKS: i32 = 100_000;

pub struct Engine {
    pub(super) database: Arc<Database>,
    pub(super) host: Arc<dyn Host>,
    /// None only while it is given back.
    connection: Option<Connection>,
    /// What `USE` has called this database.
    pub(super) used_name: OnceCell<String>,
    pub(super) transaction: RefCell<Transaction>,
    pub(super) settings: Cell<Settings>,
    pub(super) status: RefCell<Status>,
    /// How many calls deep the present statement is.
    pub(super) depth: Cell<usize>,
    /// A statement is under way, and has called a user's function.
    pub(super) is_in_function: Cell<bool>,
    pub(super) cursors: RefCell<Vec<Cursor>>,
    pub(super) spares: RefCell<Spares>,
    pub(super) has_made_temporary: Cell<bool>,
}

/// What `SET` sets. A call's changes end with it.
#[derive(Clone, Copy)]
pub struct Settings {
    pub counts_rows: bool,
    pub aborts_on_error: bool,
    pub first_weekday: i64,
    /// The table that takes values for its identity.
    pub identity_insert: Option<i64>,
}

/// What the statements so far have left behind.
#[derive(Default)]
pub struct Status {
    pub rows: u64,
    pub error: u32,
    pub fetch: i64,
    pub identity: Option<i64>,
    /// One for each `CATCH` that is running.
    pub caught: Vec<Error>,
    /// The depth of each `TRY` that is running.
    pub(super) tries: Vec<usize>,
    /// The batch's first error that nothing caught. SQL Server goes on after most, and its client fails at the end.
    pub(super) uncaught: Option<Error>,
}

impl Engine {
    pub(super) fn new(database: Arc<Database>, host: Arc<dyn Host>, mut connection: Connection) -> Result<Engine> {
        let watcher = host.clone();
        connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || watcher.should_stop()))?;
        let (used_name, transaction, status, depth, is_in_function, cursors, spares, has_made_temporary) =
            Default::default();
        let settings =
            Settings { counts_rows: true, aborts_on_error: false, first_weekday: 7, identity_insert: None }.into();
        let connection = Some(connection);
        Ok(Engine {
            database,
            host,
            connection,
            used_name,
            transaction,
            settings,
            status,
            depth,
            is_in_function,
            cursors,
            spares,
            has_made_temporary,
        })
    }

    pub fn connection(&self) -> &Connection {
        self.connection.as_ref().expect("it is there until the engine is dropped")
    }

    pub(super) fn execute(&self, sql: &str) -> Result<usize> {
        Ok(self.connection().prepare_cached(sql)?.raw_execute()?)
    }

    pub fn catalog(&self) -> Catalog<'_> {
        let database = self.used_name.get().or(self.database.name.as_ref()).map(String::as_str);
        Catalog { connection: self.connection(), database, depth: self.depth.get() }
    }

    /// In ticks.
    pub fn now(&self) -> i64 {
        time::ticks_of(self.host.now())
    }

    pub fn settings(&self) -> Settings {
        self.settings.get()
    }

    pub fn status(&self) -> Ref<'_, Status> {
        self.status.borrow()
    }

    /// A table's name as errors have it.
    pub fn qualified(&self, table: &Table) -> String {
        match self.catalog().database {
            _ if table.is_variable() => table.name.clone(),
            Some(database) => format!("{}.{table}", if table.id < 0 { "tempdb" } else { database }),
            None => table.to_string(),
        }
    }

    /// Of a view, procedure or function.
    pub fn program(&self, object: &Object) -> Result<Arc<Program>> {
        let Body::Module { text, .. } = &object.body else {
            return Err(Error::sql(208, format!("Invalid object name '{}'.", object.full_name())));
        };
        if let Some((_, program)) = self.database.programs.lock().get(&object.id).filter(|(known, _)| known == text) {
            return Ok(program.clone());
        }
        // SQL Server would not have created it, so no `CATCH` may go on from here.
        let program =
            Arc::new(crate::syntax::parse_module(text).map_err(|error| error.uncatchable().inside(&object.name))?);
        if object.id > 0 {
            self.database.programs.lock().insert(object.id, (text.clone(), program.clone()));
        }
        Ok(program)
    }

    /// None for the type of a single value.
    pub fn table_type(&self, name: &TypeName) -> Result<Option<TableDefinition>> {
        let TypeName::Defined(name) = name else { return Ok(None) };
        match self.catalog().find_type(name)?.map(|object| object.body) {
            Some(Body::TableType(text)) => crate::syntax::parse_table(&text).map(Some),
            _ => Ok(None),
        }
    }

    /// As it is, for a session that goes on with its transaction.
    pub(super) fn give_up_connection(&mut self) -> Option<Connection> {
        self.connection.as_mut()?.progress_handler(0, None::<fn() -> bool>).ok().and_then(|()| self.connection.take())
    }

    /// So that the connection's next session finds nothing of this one's.
    fn clean_up(&self) -> rusqlite::Result<()> {
        let connection = self.connection();
        if let Some(others) = self.transaction.borrow_mut().group.take()
            && connection.execute_batch("ROLLBACK TO load").is_ok()
        {
            drop(others.commit(connection));
        }
        if !connection.is_autocommit() {
            connection.execute_batch("ROLLBACK")?;
        }
        if self.has_made_temporary.get() {
            let drops = "SELECT group_concat('DROP TABLE ' || name, ';') FROM sqlite_temp_schema WHERE type = 'table' AND name LIKE 'v%'";
            let drops: Option<String> = connection.query_row(drops, [], |row| row.get(0))?;
            connection.execute_batch(&format!("DELETE FROM pipeshed_temporary; {}", drops.unwrap_or_default()))?;
        }
        Ok(())
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let is_clean =
            self.connection.as_mut().is_some_and(|own| own.progress_handler(0, None::<fn() -> bool>).is_ok())
                && self.clean_up().is_ok();
        self.connection
            .take()
            .into_iter()
            .filter(|_| is_clean)
            .for_each(|connection| self.database.release(connection));
    }
}
