//! Executes statements.

mod bulk;
mod definition;
mod insert;
mod modify;

use std::sync::Arc;

use pipeshed_scalar::{Scalar, time};

pub use bulk::{BulkEncoder, BulkInsert, EncodedRows, RowError};

use crate::bind::{Binder, Scope};
use crate::catalog::{Catalog, same_name};
use crate::database::{Link, Writer, patiently};
use crate::syntax::ast::{Change, Query, Statement, StatementKind};
use crate::value::{cast, storage};
use crate::{Database, Error, Host, ObjectName, Result, SqlType, Table};

/// SQLite's steps between two looks at whether to stop.
const STEPS_BETWEEN_CHECKS: i32 = 100_000;

#[derive(Clone, Debug)]
pub struct ResultColumn {
    /// Empty if the query gives it none.
    pub name: String,
    pub sql_type: SqlType,
}

/// Receives result sets. An error from it ends the script.
pub trait Results {
    fn begin(&mut self, columns: &[ResultColumn]) -> Result<()>;
    /// Says whether more rows of this result set are wanted.
    fn row(&mut self, values: &[Scalar<'_>]) -> Result<bool>;
}

/// Discards them.
impl Results for () {
    fn begin(&mut self, _: &[ResultColumn]) -> Result<()> {
        Ok(())
    }

    fn row(&mut self, _: &[Scalar<'_>]) -> Result<bool> {
        Ok(true)
    }
}

/// Each statement commits by itself, unless it comes between [`Session::begin`] and [`Session::commit`].
/// After an error in such a transaction the session is only good for dropping, which rolls it back.
pub struct Session {
    database: Arc<Database>,
    host: Arc<dyn Host>,
    /// Taken when first needed, so that sessions in the writer's queue hold no connection.
    link: Option<Link>,
    writer: Option<Writer>,
    identity_insert: Option<String>,
    /// What `USE` has called this database.
    used_name: Option<String>,
}

/// What one statement runs with.
struct Execution<'a> {
    link: &'a Link,
    catalog: Catalog<'a>,
    now: i64,
    identity_insert: Option<&'a str>,
}

impl Session {
    pub(crate) fn new(database: Arc<Database>, host: Arc<dyn Host>) -> Session {
        Session { database, host, link: None, writer: None, identity_insert: None, used_name: None }
    }

    /// Runs a script, batch by batch, up to its first error.
    pub fn run(&mut self, script: &str, results: &mut dyn Results) -> Result<()> {
        crate::syntax::parse_script(script)?
            .try_for_each(|batch| batch?.iter().try_for_each(|each| self.statement(each, results)))
    }

    /// Waits its turn to write, however long that takes.
    pub fn begin(&mut self) -> Result<()> {
        let writer = self.database.become_writer(&*self.host)?;
        self.open("BEGIN IMMEDIATE")?;
        self.writer = Some(writer);
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        let committed = self.link.as_ref().map_or(Ok(()), |link| link.connection.execute_batch("COMMIT"));
        self.end();
        Ok(committed?)
    }

    pub fn table(&mut self, name: &ObjectName) -> Result<Option<Table>> {
        self.reading(|execution| Ok(execution.catalog.find(name)?.map(|(_, table)| table)))
    }

    pub fn ensure_schema(&mut self, name: &str) -> Result<()> {
        self.writing(|execution| execution.catalog.add_schema(name).map(drop))
    }

    fn open(&mut self, begin: &str) -> Result<()> {
        let link = self.link.insert(self.database.connect(&*self.host)?);
        let host = self.host.clone();
        link.connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || host.should_stop()))?;
        let opened = patiently(&*self.host, || {
            // Waiting with a transaction half open could keep the other process from ever finishing.
            link.connection.execute_batch(begin).inspect_err(|_| drop(link.connection.execute_batch("ROLLBACK")))
        });
        opened.inspect_err(|_| self.end())
    }

    /// Rolls back what is open, and gives the connection and the writer's turn back.
    fn end(&mut self) {
        if let Some(mut link) = self.link.take() {
            let is_clean = link.connection.progress_handler(0, None::<fn() -> bool>).is_ok()
                && (link.connection.is_autocommit() || link.connection.execute_batch("ROLLBACK").is_ok());
            if is_clean {
                self.database.release(link);
            }
        }
        self.writer = None;
    }

    fn execute<T>(&self, work: impl FnOnce(&Execution<'_>) -> Result<T>) -> Result<T> {
        let link = self.link.as_ref().filter(|link| !link.connection.is_autocommit());
        let link = link.ok_or_else(|| Error::other("The transaction has been rolled back."))?;
        let catalog = Catalog {
            connection: &link.connection,
            database: self.used_name.as_deref().or(self.database.name.as_deref()),
        };
        work(&Execution {
            link,
            catalog,
            now: time::ticks_of(self.host.now()),
            identity_insert: self.identity_insert.as_deref(),
        })
    }

    fn reading<T>(&mut self, work: impl FnOnce(&Execution<'_>) -> Result<T>) -> Result<T> {
        if self.writer.is_some() {
            return self.execute(work);
        }
        // The read takes the snapshot, so that the catalog and the rows agree.
        self.open("BEGIN; PRAGMA schema_version")?;
        let result = self.execute(work);
        self.end();
        result
    }

    fn writing<T>(&mut self, work: impl FnOnce(&Execution<'_>) -> Result<T>) -> Result<T> {
        if self.writer.is_some() {
            return self.execute(work);
        }
        self.begin()?;
        let result = self.execute(work).and_then(|result| self.commit().map(|()| result));
        self.end();
        result
    }

    fn statement(&mut self, statement: &Statement, results: &mut dyn Results) -> Result<()> {
        if self.host.should_stop() {
            return Err(Error::interrupted());
        }
        let outcome = match &statement.kind {
            StatementKind::Query(query) => self.reading(|execution| execution.query(query, results)),
            StatementKind::Change(change) => self.writing(|execution| execution.change(change)),
            StatementKind::Block(block) => block.iter().try_for_each(|statement| self.statement(statement, results)),
            StatementKind::If { condition, then, otherwise } => {
                let holds = self.reading(|execution| {
                    let sql = format!("SELECT {} IS TRUE", execution.binder().condition(condition, &Scope::default())?);
                    execution.explained(execution.link.connection.query_row(&sql, [], |row| row.get::<_, bool>(0)))
                });
                holds.and_then(|holds| {
                    let branch = if holds { Some(then) } else { otherwise.as_ref() };
                    branch.map_or(Ok(()), |branch| self.statement(branch, results))
                })
            }
            StatementKind::IdentityInsert { table, is_on } => self.set_identity_insert(table, *is_on),
            StatementKind::Use(name) => match self.used_name.get_or_insert_with(|| name.clone()) {
                first if same_name(first, name) => Ok(()),
                first => Err(Error::unsupported(format!("a script that uses two databases, {first} and {name}"))),
            },
            StatementKind::Nothing => Ok(()),
        };
        outcome.map_err(|error| error.on_line(statement.line))
    }

    fn set_identity_insert(&mut self, name: &ObjectName, is_on: bool) -> Result<()> {
        let table = self.reading(|execution| execution.catalog.table(name))?;
        if table.columns.iter().all(|column| column.identity.is_none()) {
            return Err(Error::sql(8106, format!("Table '{table}' does not have the identity property.")));
        }
        match &self.identity_insert {
            Some(other) if *other != table.to_string() && is_on => {
                return Err(Error::sql(8107, format!("IDENTITY_INSERT is already ON for table '{other}'.")));
            }
            Some(other) if *other != table.to_string() => {}
            _ => self.identity_insert = is_on.then(|| table.to_string()),
        }
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}

impl Execution<'_> {
    /// Forgets the operations of the binder before it.
    fn binder(&self) -> Binder<'_> {
        Binder::new(self.catalog, &self.link.operations, self.now)
    }

    fn explained<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|error| self.link.operations.explain(error))
    }

    fn sql(&self, sql: &str) -> Result<()> {
        self.explained(self.link.connection.execute(sql, [])).map(drop)
    }

    fn query(&self, query: &Query, results: &mut dyn Results) -> Result<()> {
        let query = self.binder().query(query, None)?;
        let columns = Vec::from_iter(
            query.columns.into_iter().map(|(name, value)| ResultColumn { name, sql_type: value.sql_type }),
        );
        let mut statement = self.link.connection.prepare(&query.sql)?;
        results.begin(&columns)?;
        let mut rows = statement.raw_query();
        while let Some(row) = self.explained(rows.next())? {
            let mut values = Vec::with_capacity(columns.len());
            for (index, ResultColumn { sql_type, .. }) in columns.iter().enumerate() {
                values.push(cast::for_client(storage::decode(row.get_ref(index)?, *sql_type)?, *sql_type));
            }
            if !results.row(&values)? {
                break;
            }
        }
        Ok(())
    }

    fn change(&self, change: &Change) -> Result<()> {
        match change {
            Change::Insert { table, columns, rows } => self.insert(self.catalog.table(table)?, columns, rows),
            Change::Update { table, assignments, filter } => {
                self.update(&self.catalog.table(table)?, assignments, filter.as_ref())
            }
            Change::Delete { table, filter } => self.delete(&self.catalog.table(table)?, filter.as_ref()),
            Change::Truncate(table) => self.truncate(table),
            Change::CreateSchema(name) => self.create_schema(name),
            Change::CreateTable { table, columns, constraints } => self.create_table(table, columns, constraints),
            Change::AddConstraints { table, constraints } => {
                self.add_constraints(self.catalog.table(table)?, constraints)
            }
            Change::DropTables { tables, if_exists } => {
                tables.iter().try_for_each(|table| self.drop_table(table, *if_exists))
            }
        }
    }
}
