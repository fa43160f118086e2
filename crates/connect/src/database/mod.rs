//! Databases.

mod command;
mod dialect;
mod draft;
mod embedded;
mod failure;
mod gather;
mod pages;
mod partition;
mod row_procedure;
mod scripts;
mod server;
mod streaming;
#[cfg(test)]
mod tests;
mod upsert;

use std::ops::ControlFlow;

use pipeshed_expr::Value;
use pipeshed_formats::{Batch, Column, Notes, Stream, rows_to_values};
use pipeshed_tsql::SqlType;

pub use command::{Author, Command, Parameter};
pub use dialect::Dialect;
pub use draft::{declared_type, draft_table};
pub use embedded::Embedded;
pub(crate) use failure::ON_REFUSAL;
pub use failure::{COMMIT_IN_DOUBT, CONNECTION_LOST, DEADLOCK, FAILED};
use failure::{numbered, plain_error, row_error, sql_error, timed_out};
pub use pages::Pages;
pub use partition::{Ranges, bound_literal};
pub use pipeshed_tsql::{ObjectName as TableName, quote_name};
pub use row_procedure::RowProcedure;
pub use scripts::{read_scripts, script_files};
pub use server::is_sql_server;
pub use server::{CONNECTORS, PlainPostgres, Server};
pub use streaming::{FirstResult, stream_query};

use crate::{Control, Result};

pub trait Database: Send + Sync {
    /// The same for all linked services that reach this database, and fit for messages.
    fn place(&self) -> &str;

    /// That, and who signs in.
    fn identity(&self) -> &str {
        self.place()
    }

    fn dialect(&self) -> Dialect;

    fn is_server(&self) -> bool;

    /// It is another kind of database than the factory was written for, and has its own way with names.
    fn replaces_sql_server(&self) -> bool {
        false
    }

    /// Sentences on where its tables come from, each after a space; or nothing.
    fn advice_on_missing_table(&self) -> &str {
        ""
    }

    fn connect(&self, control: &Control) -> Result<Box<dyn Session + '_>>;

    /// In a session of its own.
    fn run(&self, command: &mut Command, results: &mut dyn ResultSink, control: &Control) -> Result<()> {
        let mut session = self.connect(control)?;
        session.run(command, results)?;
        session.finish()
    }

    /// What became of a load whose process has ended. `mark` is what [`Load::mark`] gave, if that is known.
    fn fate_of(&self, load_id: &str, mark: Option<&str>, control: &Control) -> Result<Fate>;

    /// Waits its turn where the database has one writer.
    fn begin_load(&self, options: LoadOptions, control: &Control) -> Result<Box<dyn Load + '_>>;
}

/// One connection, whose commands share temporary tables and settings.
pub trait Session {
    fn dialect(&self) -> Dialect;

    fn run(&mut self, command: &mut Command, results: &mut dyn ResultSink) -> Result<()>;

    /// A table that a pipeline names, as the database spells it.
    fn resolve(&mut self, name: &TableName) -> Result<TableName> {
        Ok(name.clone())
    }

    /// The command that calls a procedure.
    fn call(&mut self, procedure: &TableName, parameters: Vec<Parameter>) -> Result<Command>;

    /// None if there is no such table.
    fn columns(&mut self, table: &TableName) -> Result<Option<Vec<Column>>>;

    fn keys(&mut self, table: &TableName) -> Result<Keys>;

    /// Commits a load. Fails if a command has left a transaction open, whose changes are then lost.
    fn finish(self: Box<Self>) -> Result<()>;

    fn run_own(&mut self, text: String) -> Result<()> {
        self.run(&mut Command::generated(text), &mut ())
    }

    /// For a query of Pipeshed's own that gives a few rows.
    fn query(&mut self, text: String) -> Result<Vec<Vec<Value>>> {
        let mut all = AllRows::default();
        self.run(&mut Command::generated(text), &mut all).map(|()| all.rows)
    }
}

/// The columns that tell a table's rows apart.
#[derive(Default)]
pub struct Keys {
    pub primary: Vec<String>,
    pub identity: Option<String>,
}

impl Keys {
    /// Each row has a column's name, whether it is the identity, and whether it is in the primary key.
    fn from_rows(rows: &[Vec<Value>]) -> Keys {
        let having = |flag: usize| {
            let is_set = move |row: &&Vec<Value>| row[flag].to_text().eq_ignore_ascii_case("true");
            rows.iter().filter(is_set).map(|row| row[0].to_text().into_owned())
        };
        Keys { primary: having(2).collect(), identity: having(1).next() }
    }
}

#[derive(Debug, PartialEq)]
pub enum Fate {
    /// With the note of its mark, where the database keeps that.
    Landed(Option<String>),
    Undone,
    Unknown,
}

#[derive(Clone, Copy, Default)]
pub struct LoadOptions {
    pub locks_table: bool,
    /// A few rows that are at hand, and no SQL of the author's. So another load can afford to wait for it.
    pub is_small: bool,
}

/// A session that is one transaction. Dropping it undoes everything, scripts and new tables included.
pub trait Load: Session {
    /// With its schema, if that is missing. All columns allow nulls.
    fn create(&mut self, table: &TableName, columns: &[Column]) -> Result<()>;

    /// `columns` are some of [`Session::columns`]; the table fills the others. Gives the number of rows.
    /// A row that the table does not take is rejected to `notes`.
    fn insert(
        &mut self,
        table: &TableName,
        columns: &[Column],
        batches: Stream<'_, Batch>,
        notes: &Notes,
    ) -> Result<u64>;

    /// Just before the commit. Gives what must be kept for [`Database::fate_of`], unless the database keeps it itself.
    fn mark(&mut self, load_id: &str, note: &str) -> Result<Option<String>>;

    /// Whether a crash undoes all of it. `has_definitions` says that it may run a script or create a table.
    fn is_atomic(&self, _has_definitions: bool) -> bool {
        true
    }

    /// Before anything is changed.
    fn check_can_undo(&mut self, _table: &TableName, _skips_rows: bool) -> Result<()> {
        Ok(())
    }

    /// False where text must be folded to compare as the pipeline's author expects.
    fn ignores_case_itself(&self) -> bool {
        true
    }

    /// After a statement has given values to an identity column.
    fn catch_up_identity(&mut self, _table: &TableName, _column: &str) -> Result<()> {
        Ok(())
    }

    /// Some of its work can no longer be undone.
    fn has_committed_early(&self) -> bool {
        false
    }
}

/// Receives a script's result sets.
pub trait ResultSink {
    /// The columns have distinct names.
    fn begin(&mut self, columns: &[Column]) -> Result<()>;

    /// `Break` passes over the rest of this result set; the script goes on.
    fn batch(&mut self, batch: Batch) -> Result<ControlFlow<()>>;

    /// From `PRINT`.
    fn message(&mut self, _: &str) {}

    /// The rows that a statement changed, if the database tells.
    fn changed(&mut self, _: u64) {}
}

/// Discards them.
impl ResultSink for () {
    fn begin(&mut self, _: &[Column]) -> Result<()> {
        Ok(())
    }

    fn batch(&mut self, _: Batch) -> Result<ControlFlow<()>> {
        Ok(ControlFlow::Continue(()))
    }
}

#[derive(Default)]
struct AllRows {
    columns: Vec<Column>,
    rows: Vec<Vec<Value>>,
}

impl ResultSink for AllRows {
    fn begin(&mut self, columns: &[Column]) -> Result<()> {
        self.columns = columns.to_vec();
        Ok(())
    }

    fn batch(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        let values = |row: Value| Vec::from_iter(row.as_object().into_iter().flat_map(|row| row.values().cloned()));
        self.rows.extend(rows_to_values(&self.columns, &batch).map(values));
        Ok(ControlFlow::Continue(()))
    }
}

fn typed_column(name: &str, sql_type: SqlType) -> Column {
    Column {
        sql_type: Some(sql_type.to_string().into()),
        resolution: sql_type.resolution(),
        is_long: matches!(sql_type, SqlType::Text { length: None, .. } | SqlType::Binary { length: None, .. }),
        ..Column::new(name, sql_type.interim())
    }
}

fn quote_table(table: &TableName) -> String {
    let parts = table.database.as_deref().into_iter().chain([table.schema(), &table.name]);
    Vec::from_iter(parts.map(quote_name)).join(".")
}

/// Reads a name as a pipeline has it: `p`, `dbo.p`, `[dbo].[p]` or with other quotes. What is none of these is taken as it is.
pub fn parse_name(text: &str) -> TableName {
    let in_brackets = |(part, index): (&str, usize)| if index % 2 == 1 { quote_name(part) } else { part.to_owned() };
    let has_backticks = text.trim().starts_with('`') || text.trim().ends_with('`');
    let written = if has_backticks { text.split('`').zip(0..).map(in_brackets).collect() } else { text.to_owned() };
    TableName::in_text(written.trim()).unwrap_or_else(|| {
        let (schema, name) = text.split_once('.').map_or((None, text), |(schema, name)| (Some(schema.into()), name));
        TableName { database: None, schema, name: name.to_owned() }
    })
}
