//! A load into a database: the script, the table's creation and all rows are one transaction.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pipeshed_connect::database::{
    CONNECTION_LOST, Command, DEADLOCK, Database, FAILED, FirstResult, Load, LoadOptions, Parameter, RowProcedure,
    TableName, parse_name,
};
use pipeshed_connect::{Control, Error, Result};
use pipeshed_expr::object;
use pipeshed_factory::{Resolved, Settings};
use pipeshed_formats::{Batch, Column, LOOSE_MATCH, Stream, Table, Target, spool};
use pipeshed_scalar::{Scalar, Type};

use super::report::Written;
use super::{Transfer, receipt};
use crate::execute::Work;
use crate::source::{Query, Source};
use crate::{dataset, sql};

const NOT_UNDONE: &str = "Not all of the load could be undone: the database had already committed its script or new table, \
                          or its rows where 'atomic' is false.";

type Tables<'a> = &'a mut dyn Iterator<Item = Result<Table<'static>>>;

struct Loader<'a> {
    transfer: &'a Transfer,
    load: &'a mut dyn Load,
    settings: &'a Settings,
    bytes: Arc<AtomicU64>,
}

pub(super) fn copy(work: &mut Work<'_>, transfer: &Transfer, sink: &Resolved) -> Result<()> {
    let settings = work.settings.section("sink");
    let procedure = procedure(work, &settings, sink)?;
    let name = procedure.as_ref().map_or_else(|| dataset::table_name(sink), |procedure| Ok(procedure.name.clone()))?;
    work.summary = Some(format!("{} → {name}", transfer.source.summary()));
    let database = work.connections.database(&dataset::linked_service(sink)?, work.control)?;
    let query = if let Source::Query(query) = &transfer.source { Some(&**query) } else { None };
    let own_query = query.filter(|query| query.database.identity() == database.identity());
    let folder = &work.connections.state.path;
    let mut tables = transfer.tables(0..if own_query.is_some() { 0 } else { transfer.part_count() });
    // Before the wait for the writer: a missing file then fails at once, and two loads that read each
    // other's database hold nothing that the other needs.
    let mut first = tables.next().transpose()?;
    // Another login's read could wait for the load's locks, and a server is slower than the stand-in's one writer.
    if query.is_some_and(|query| {
        query.database.place() == database.place() || (query.database.is_server() && !database.is_server())
    }) {
        first = first.map(|table| set_aside(table, folder)).transpose()?;
    }
    let mut is_small = false;
    first = first.map(|table| {
        let (batches, is_at_hand) = table.batches.with_first_done();
        is_small = is_at_hand && transfer.part_count() == 1 && only_inserts(&settings);
        Table { batches, ..table }
    });

    let locks_table = settings.flag("sqlWriterUseTableLock").map_err(Error::setting)? == Some(true);
    let mut load = database.begin_load(LoadOptions { locks_table, is_small }, work.control)?;
    let mut loader = Loader { transfer, load: &mut *load, settings: &settings, bytes: Arc::default() };
    let fill = || {
        loader.load.check_can_undo(&name, transfer.notes.skips_rows())?;
        let is_atomic =
            loader.load.is_atomic(settings.text("preCopyScript").is_some() || settings.is("tableOption", "autoCreate"));
        let give_up_atomicity =
            || receipt::no_way_back(work.control, "the database commits parts of such a load by themselves");
        (!is_atomic).then(give_up_atomicity).transpose()?;
        let may_drop = settings.text("preCopyScript").is_some() && settings.is("tableOption", "autoCreate");
        let did_exist = procedure.is_none() && may_drop && loader.load.columns(&name)?.is_some();
        if let Some(script) = settings.text("preCopyScript") {
            loader.load.run(&mut Command::written(script), &mut ()).map_err(|error| error.at("preCopyScript"))?;
            (is_atomic && loader.load.has_committed_early()).then(give_up_atomicity).transpose()?;
        }
        let first = first.or(own_query
            .map(|query| transfer.with_added(read_inside(query, loader.load, folder, &transfer.control)?))
            .transpose()?);
        let rows = match &procedure {
            Some(procedure) => loader.call(procedure, &mut first.map(Ok).into_iter().chain(tables))?,
            None => {
                let name = loader.load.resolve(&name)?;
                let columns = loader.columns(&name, first.as_ref(), did_exist, &*database)?;
                loader.fill(&name, &columns, &mut first.map(Ok).into_iter().chain(tables))?
            }
        };
        transfer.verify_count(rows)?;
        // First, or a failure here would have the rows loaded again by a retry.
        transfer.tolerance.publish()?;
        work.control.check_before_commit().map(|()| rows)
    };
    let (filled, bytes) = (fill(), loader.bytes.load(Ordering::Relaxed));
    if database.replaces_sql_server() {
        work.notes.withdraw(LOOSE_MATCH);
    }
    let has_committed_early = load.has_committed_early();
    let counts =
        |rows: u64| object! { "rowsRead" => work.control.rows(), "rowsCopied" => rows, "dataWritten" => bytes };
    match filled.and_then(|rows| receipt::commit(work, &*database, load, counts(rows)).map(|()| rows)) {
        Ok(rows) => *transfer.written.lock() = Written { rows: Some(rows), bytes, ..Written::default() },
        Err(error) if has_committed_early => {
            let code = if matches!(error.code, DEADLOCK | CONNECTION_LOST) { FAILED } else { error.code };
            return Err(Error::new(code, format!("{error} {NOT_UNDONE}")));
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

fn is_upsert(sink: &Settings) -> bool {
    ["writeBehavior", "writeMethod"].iter().any(|key| sink.is(key, "upsert"))
}

fn only_inserts(sink: &Settings) -> bool {
    !is_upsert(sink) && ["preCopyScript", "sqlWriterStoredProcedureName"].iter().all(|key| sink.text(key).is_none())
}

fn procedure(work: &Work<'_>, settings: &Settings, sink: &Resolved) -> Result<Option<RowProcedure>> {
    let Some(name) = settings.text("sqlWriterStoredProcedureName") else { return Ok(None) };
    let table_type = settings
        .text("sqlWriterTableType")
        .ok_or_else(|| Error::setting("A sink's procedure needs 'sqlWriterTableType'."))?;
    // Older pipelines name the parameter after the dataset's table.
    let rows = settings
        .text("storedProcedureTableTypeParameterName")
        .map_or_else(|| dataset::table_name(sink).map(|table| table.name), Ok)?;
    let (rows, parameters) = (Parameter::new(&rows, Type::String, Scalar::Null)?, sql::of_procedure(work, settings)?);
    Ok(Some(RowProcedure { name: parse_name(&name), table_type: parse_name(&table_type), rows, parameters }))
}

impl Loader<'_> {
    /// Creates the table, if it is missing and the sink says so.
    fn columns(
        &mut self,
        name: &TableName,
        first: Option<&Table<'_>>,
        did_exist: bool,
        database: &dyn Database,
    ) -> Result<Vec<Column>> {
        let (shown, advice) = (database.dialect().show(name), database.advice_on_missing_table());
        let message = match (self.load.columns(name)?, first) {
            (Some(columns), _) => return Ok(columns),
            _ if !self.settings.is("tableOption", "autoCreate") => {
                format!("There is no table {shown}. Create it, or set 'tableOption' to autoCreate.{advice}")
            }
            (None, Some(first)) => {
                let mut columns = self.transfer.plan(first, Target::New)?.columns;
                if database.replaces_sql_server() {
                    columns.iter_mut().for_each(|column| column.name = column.name.to_lowercase().into());
                }
                self.load.create(name, &columns)?;
                return Ok(self.load.columns(name)?.unwrap_or_default());
            }
            (None, None) if did_exist => {
                format!("The source is empty, so there are no columns to make {shown} from. It stays as it was.")
            }
            (None, None) => return Ok(Vec::new()),
        };
        Err(Error::new(FAILED, message))
    }

    fn project(
        &self,
        table: Table<'static>,
        name: &TableName,
        columns: &[Column],
    ) -> Result<(Vec<Column>, Stream<'static, Batch>)> {
        let ((columns, batches), bytes) = (
            self.transfer.project(table, Target::Some { name: &self.load.dialect().show(name), columns })?,
            self.bytes.clone(),
        );
        let measured = batches.then(move |batch| {
            bytes.fetch_add(batch.size() as u64, Ordering::Relaxed);
            Ok(batch)
        });
        Ok((columns, measured))
    }

    /// Gives the number of rows.
    fn fill(&mut self, name: &TableName, columns: &[Column], tables: Tables<'_>) -> Result<u64> {
        let (notes, keys) = (&self.transfer.notes, self.settings.section("upsertSettings").get("keys"));
        let keys = keys
            .as_ref()
            .map(|keys| keys.as_array().ok_or_else(|| Error::setting("'upsertSettings.keys' must be an array.")))
            .transpose()?;
        let keys = Vec::from_iter(keys.into_iter().flatten().map(|key| key.to_text().into_owned()));
        let write = |table: Result<Table<'static>>| match self.project(table?, name, columns)? {
            (columns, batches) if is_upsert(self.settings) => self.load.upsert(name, &keys, &columns, batches, notes),
            (columns, batches) => self.load.insert(name, &columns, batches, notes),
        };
        tables.map(write).sum()
    }

    /// A source without rows calls nothing, as a procedure may take that for an order to delete all.
    fn call(&mut self, procedure: &RowProcedure, tables: Tables<'_>) -> Result<u64> {
        let (mut wanted, mut stage, mut rows) = (procedure.columns(self.load)?, None, 0);
        for table in tables {
            let table =
                if self.transfer.translator.mappings.is_empty() { by_position(table?, &wanted) } else { table? };
            let (columns, batches) = self.project(table, &procedure.table_type, &wanted)?;
            let stage = match &stage {
                Some(stage) => stage,
                None => {
                    wanted.clone_from(&columns);
                    stage.insert(procedure.prepare(self.load, &columns)?)
                }
            };
            rows += self.load.insert(stage, &columns, batches, &self.transfer.notes)?;
        }
        let at_once = self
            .settings
            .count("writeBatchSize")
            .map_err(Error::setting)?
            .filter(|size| *size > 0)
            .unwrap_or(rows.max(1));
        (1..=rows)
            .step_by(at_once as usize)
            .try_for_each(|first| procedure.call(self.load, &wanted, first, rows.min(first + at_once - 1)))?;
        Ok(rows)
    }
}

/// Azure fills a table type by position. So does this, unless a name says otherwise.
fn by_position(mut table: Table<'static>, wanted: &[Column]) -> Table<'static> {
    let place =
        |column: &Column| wanted.iter().position(|other| pipeshed_expr::same_name(&other.name, column.name.trim()));
    if table.columns.len() == wanted.len()
        && table.columns.iter().enumerate().all(|(own, column)| place(column).is_none_or(|other| other == own))
    {
        table.columns.iter_mut().zip(wanted).for_each(|(column, other)| column.name = other.name.clone());
    }
    table
}

/// A source in the sink's own database is read inside the load, after the script, and in full before any row
/// is written. So it sees what the script did, does not see its own rows, and never waits for its own load.
fn read_inside(query: &Query, load: &mut dyn Load, folder: &Path, control: &Control) -> Result<Table<'static>> {
    spool(query.name().into(), folder, |write| {
        let mut columns = Vec::new();
        for part in query.parts(1, control)? {
            let mut first = FirstResult::new(|columns: &[Column], batch: Option<Batch>| {
                batch.map_or(Ok(()), |batch| write(columns, batch))
            });
            load.run(&mut Command { isolation: None, ..part }, &mut first)?;
            columns = first.into_columns()?;
        }
        Ok(columns)
    })
}

fn set_aside(table: Table<'static>, folder: &Path) -> Result<Table<'static>> {
    spool(table.name, folder, |write| table.batches.drain(|batch| write(&table.columns, batch)).map(|()| table.columns))
}
