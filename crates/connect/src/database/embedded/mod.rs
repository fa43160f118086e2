//! The T-SQL stand-in as a database.

mod batcher;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use pipeshed_formats::{ArrayReader, Batch, Column, Notes, Stream};
use pipeshed_scalar::Type;
use pipeshed_tsql::{self as tsql, Host, RowError, SqlType};

use self::batcher::Batcher;
use super::gather::Gatherer;
use super::{
    Author, Command, DEADLOCK, Database, Dialect, Fate, Keys, Load, LoadOptions, Parameter, ResultSink, Session,
    TableName, plain_error, sql_error, timed_out, typed_column,
};
use crate::{Control, Error, Result};

pub struct Embedded {
    database: Arc<tsql::Database>,
    place: String,
    /// For a table or procedure that is missing.
    pub(crate) advice: String,
    /// Some if a pipeline's SQL for it is not T-SQL.
    pub(crate) refusal_of_sql: Option<Error>,
}

/// Stops a command when its activity is stopped, or its own time is up.
struct Watch {
    control: Control,
    deadline: Mutex<Option<Instant>>,
}

impl Watch {
    fn new(control: &Control) -> Arc<Watch> {
        Arc::new(Watch { control: control.clone(), deadline: Mutex::default() })
    }

    fn is_late(&self) -> bool {
        self.deadline.lock().is_some_and(|deadline| Instant::now() > deadline)
    }
}

impl Host for Watch {
    fn now(&self) -> jiff::Timestamp {
        self.control.clock.now()
    }

    fn should_stop(&self) -> bool {
        self.control.stop.is_cancelled() || self.is_late()
    }
}

impl Embedded {
    pub fn open(file: &Path, name: Option<&str>, control: &Control) -> Result<Embedded> {
        let database = tsql::Database::open(file, name, &*Watch::new(control))
            .map_err(|error| plain_error(error).at(file.display()))?;
        Ok(Embedded { database, place: file.display().to_string(), advice: String::new(), refusal_of_sql: None })
    }

    fn session(&self, control: &Control) -> EmbeddedSession<'_> {
        let watch = Watch::new(control);
        EmbeddedSession { owner: self, session: self.database.session(watch.clone()), watch }
    }
}

impl Database for Embedded {
    fn place(&self) -> &str {
        &self.place
    }

    fn dialect(&self) -> Dialect {
        Dialect::TSql
    }

    fn is_server(&self) -> bool {
        false
    }

    fn advice_on_missing_table(&self) -> &str {
        &self.advice
    }

    fn connect(&self, control: &Control) -> Result<Box<dyn Session + '_>> {
        Ok(Box::new(self.session(control)))
    }

    fn fate_of(&self, load_id: &str, _: Option<&str>, control: &Control) -> Result<Fate> {
        Ok(self
            .session(control)
            .session
            .find_mark(load_id)
            .map_err(plain_error)?
            .map_or(Fate::Undone, |note| Fate::Landed(Some(note))))
    }

    fn begin_load(&self, options: LoadOptions, control: &Control) -> Result<Box<dyn Load + '_>> {
        let mut load = self.session(control);
        control
            .wait_for(format!("its turn to write to {}", self.place), || {
                if options.is_small { load.session.begin_small() } else { load.session.begin() }
            })
            .map_err(plain_error)?;
        Ok(Box::new(load))
    }
}

struct EmbeddedSession<'a> {
    owner: &'a Embedded,
    session: tsql::Session,
    watch: Arc<Watch>,
}

impl EmbeddedSession<'_> {
    fn failure(&self, error: tsql::Error) -> Error {
        sql_error(error, &Command::generated(String::new()), &self.owner.advice)
    }
}

fn as_variable(parameter: &Parameter) -> tsql::Parameter {
    let length = parameter.length.filter(|length| parameter.kind == Type::String && *length > 0);
    let sql_type =
        length.map_or(SqlType::holding(parameter.kind), |length| SqlType::varying(true, Some(length as usize)));
    tsql::Parameter { name: format!("@{}", parameter.name()), sql_type, value: parameter.value.clone() }
}

impl Session for EmbeddedSession<'_> {
    fn dialect(&self) -> Dialect {
        Dialect::TSql
    }

    fn run(&mut self, command: &mut Command, results: &mut dyn ResultSink) -> Result<()> {
        self.owner.refusal_of_sql.clone().filter(|_| command.author == Author::Pipeline).map_or(Ok(()), Err)?;
        let (mut batcher, mut variables) = (
            Batcher { rows: Gatherer::new(results), failure: None },
            Vec::from_iter(command.parameters.iter().map(as_variable)),
        );
        *self.watch.deadline.lock() = command.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let ran = self.session.run(&command.text, &mut variables, &mut batcher);
        command.parameters.iter_mut().zip(variables).for_each(|(parameter, variable)| parameter.value = variable.value);
        let timeout = command.timeout.filter(|_| self.watch.is_late());
        self.watch.deadline.lock().take();
        ran.map_err(|error| match (batcher.failure.take(), timeout) {
            (Some(own), _) => own,
            (None, Some(timeout)) => timed_out(timeout),
            (None, None) => sql_error(error, command, &self.owner.advice),
        })?;
        batcher.rows.flush()
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.session.commit().map_err(|error| match error.number {
            Some(tsql::UNDONE_BY_ANOTHER) => Error::new(DEADLOCK, error.message),
            _ => plain_error(error),
        })
    }

    fn call(&mut self, procedure: &TableName, parameters: Vec<Parameter>) -> Result<Command> {
        Ok(Command::execute(procedure, parameters, &[]))
    }

    fn keys(&mut self, table: &TableName) -> Result<Keys> {
        let table = self.session.table(table).map_err(plain_error)?.unwrap_or_default();
        let primary = table.primary_key().iter().map(|column| column.name.clone()).collect();
        Ok(Keys {
            primary,
            identity: table.columns.into_iter().find(|column| column.is_identity()).map(|column| column.name),
        })
    }

    fn columns(&mut self, table: &TableName) -> Result<Option<Vec<Column>>> {
        let table = self.session.table(table).map_err(plain_error)?;
        Ok(table.map(|table| table.columns.iter().map(|each| typed_column(&each.name, each.sql_type)).collect()))
    }
}

fn row_error(bad: &RowError, batch: &Batch, columns: &[Column]) -> Error {
    super::row_error(plain_error(bad.error.clone()), batch, columns, bad.row, bad.column)
}

impl Load for EmbeddedSession<'_> {
    fn mark(&mut self, load_id: &str, note: &str) -> Result<Option<String>> {
        self.session.leave_mark(load_id, note).map(|()| None).map_err(plain_error)
    }

    fn create(&mut self, table: &TableName, columns: &[Column]) -> Result<()> {
        let create = Dialect::TSql.create_table(table, columns);
        let created =
            self.session.ensure_schema(table.schema()).and_then(|()| self.session.run(&create, &mut [], &mut ()));
        created.map_err(|error| self.failure(error).at(format!("Creating {table}")))
    }

    fn insert(
        &mut self,
        name: &TableName,
        columns: &[Column],
        batches: Stream<'_, Batch>,
        notes: &Notes,
    ) -> Result<u64> {
        let table = self.session.table(name).map_err(|error| self.failure(error))?;
        let table = table.ok_or_else(|| Error::setting(format!("There is no table {name}.")))?;
        let positions = columns.iter().map(|given| table.columns.iter().position(|own| *own.name == *given.name));
        let positions =
            positions.collect::<Option<_>>().ok_or_else(|| Error::setting(format!("A column is not in {name}.")))?;
        let kinds = Vec::from_iter(columns.iter().map(|column| column.kind));
        let loaded = self.session.bulk_insert(table, positions, |bulk| {
            let (encoder, mut rows) = (bulk.encoder.clone(), 0);
            let encoded = batches.then(move |batch| {
                let encoded = encoder.encode(batch.rows, |index, column| {
                    let reader = ArrayReader::new(&batch.arrays[index], kinds[index]);
                    for row in 0..batch.rows {
                        reader.with(
                            row,
                            #[inline(always)]
                            |value| column.push(&value),
                        );
                    }
                });
                Ok((encoded.map_err(plain_error)?, batch))
            });
            let drained = encoded.drain(|(encoded, batch)| {
                let (mut kept, mut refusal) = (batch.rows as u64, None);
                let inserted = bulk.insert(&encoded, |bad| {
                    kept -= 1;
                    refusal = notes.reject(batch.bad_row(columns, bad.row, row_error(bad, &batch, columns))).err();
                    refusal.is_none()
                });
                rows += kept;
                inserted.map_err(|bad| refusal.unwrap_or_else(|| row_error(&bad, &batch, columns)))
            });
            Ok(drained.map(|()| rows))
        });
        loaded.map_err(|error| self.failure(error))?
    }
}
