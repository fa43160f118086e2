//! Bulk loads. Values are checked and encoded on any thread; the one writer only binds them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::thread::JoinHandle;

use pipeshed_scalar::Scalar;
use rusqlite::Statement;
use rusqlite::types::ValueRef;

use super::change::{Counter, Rules, Verb, base_of, duplicate_key, insert_into};
use super::transaction::Access;
use super::{Engine, Session};
use crate::bind::Binder;
use crate::value::cast::fits;
use crate::value::storage::{Stored, encode};
use crate::{Error, Result, SqlType, Table, TableColumn};

/// About this many values go in with one statement. More would cost more to prepare than it saves.
const VALUES_PER_STATEMENT: usize = 400;

const VALUES_PER_FLUSH: usize = 2 << 20;

#[derive(Clone)]
pub struct RowError {
    /// Within the rows that were given.
    pub row: usize,
    /// Among the load's columns, if one is to blame.
    pub column: Option<usize>,
    pub error: Error,
}

enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text(Range<u32>),
    Blob(Range<u32>),
}

pub struct EncodedRows {
    count: usize,
    /// Column after column.
    cells: Vec<Cell>,
    bytes: Vec<u8>,
    /// The rows that do not fit their columns, which are left out.
    unfit: BTreeMap<usize, RowError>,
}

pub struct BulkEncoder {
    table: Table,
    /// Of the load's columns in the table.
    positions: Vec<usize>,
    counter: Counter,
}

/// Takes the values of one of the load's columns, which have that column's interim type.
pub struct ColumnEncoder<'a> {
    rows: &'a mut EncodedRows,
    index: usize,
    sql_type: SqlType,
    nullable: bool,
    identity: Option<&'a Counter>,
}

impl BulkEncoder {
    /// `fill` is called for each of the load's columns, and must push `count` values.
    pub fn encode(&self, count: usize, fill: impl Fn(usize, &mut ColumnEncoder<'_>)) -> Result<EncodedRows> {
        let cells = Vec::with_capacity(count * self.positions.len());
        let mut rows = EncodedRows { count, cells, bytes: Vec::new(), unfit: BTreeMap::new() };
        for (index, position) in self.positions.iter().enumerate() {
            let TableColumn { sql_type, nullable, identity, .. } = self.table.columns[*position];
            let identity = identity.map(|_| &self.counter);
            fill(index, &mut ColumnEncoder { rows: &mut rows, index, sql_type, nullable, identity });
        }
        match u32::try_from(rows.bytes.len()) {
            Ok(_) => Ok(rows),
            Err(_) => Err(Error::unsupported("more than 4 GiB in one batch of rows")),
        }
    }
}

impl ColumnEncoder<'_> {
    #[inline(always)]
    pub fn push(&mut self, value: &Scalar<'_>) {
        // Passing every value through a `Result` would take longer than all the rest.
        match self.identity.is_none() && (self.nullable || !value.is_null()) && fits(value, self.sql_type) {
            true => self.keep(value),
            false => self.fit_and_keep(value),
        }
    }

    #[inline(never)]
    fn fit_and_keep(&mut self, value: &Scalar<'_>) {
        match crate::bind::store(value.clone(), self.sql_type, self.nullable) {
            Ok(value) => {
                self.identity.iter().for_each(|counter| counter.observe(&value));
                self.keep(&value);
            }
            Err(error) => {
                let row = self.rows.cells.len() % self.rows.count;
                self.rows.unfit.entry(row).or_insert(RowError { row, column: Some(self.index), error });
                self.keep(&Scalar::Null);
            }
        }
    }

    #[inline(always)]
    fn keep(&mut self, value: &Scalar<'_>) {
        let EncodedRows { cells, bytes, .. } = self.rows;
        let mut keep = |content: &[u8]| {
            bytes.extend_from_slice(content);
            (bytes.len() - content.len()) as u32..bytes.len() as u32
        };
        match encode(value, self.sql_type) {
            Stored::Null => cells.push(Cell::Null),
            Stored::Integer(int) => cells.push(Cell::Integer(int)),
            Stored::Real(float) => cells.push(Cell::Real(float)),
            Stored::Text(text) => cells.push(Cell::Text(keep(text.as_bytes()))),
            Stored::Blob(blob) => cells.push(Cell::Blob(keep(&blob))),
        }
    }
}

pub struct BulkInsert<'a> {
    engine: &'a Engine,
    rules: Rules<'a>,
    pub encoder: Arc<BulkEncoder>,
    /// The SQL of one row's values.
    row_sql: String,
    /// The load's column for each parameter of a row.
    order: Vec<usize>,
    one_row: Statement<'a>,
    many_rows: Option<Statement<'a>>,
    unflushed_values: usize,
    flusher: Option<JoinHandle<()>>,
}

impl Session {
    /// Inserts what `load` hands in, into the table's columns at `positions`. An identity that is among
    /// them keeps the values that it is given.
    pub fn bulk_insert<T>(
        &mut self,
        table: Table,
        positions: Vec<usize>,
        load: impl FnOnce(&mut BulkInsert<'_>) -> Result<T>,
    ) -> Result<T> {
        let engine = self.engine()?;
        let loaded = engine.atomically(if table.id < 0 { Access::Temporary } else { Access::Write }, || {
            if table.storage.is_empty() {
                return Err(Error::unsupported(format!("a load into the view {table}")));
            }
            if let Some(computed) =
                positions.iter().map(|position| &table.columns[*position]).find(|column| column.computed.is_some())
            {
                return Err(Error::sql(
                    271,
                    format!("The column \"{}\" cannot be modified because it is computed.", computed.name),
                ));
            }
            let (binder, counter, mut order) = (Binder::new(engine.clone(), None), Counter::of(&table), Vec::new());
            base_of(&binder, &binder.table_source(table.clone())?.1, &[Verb::Insert])?;
            let values = table.stored().map(|column| {
                let given = positions.iter().position(|position| table.columns[*position].id == column.id);
                order.extend(given);
                if given.is_some() { Ok("?".to_owned()) } else { Ok(counter.fill(&binder, &table, column, None)?.sql) }
            });
            let row_sql = format!("({})", values.collect::<Result<Vec<_>>>()?.join(", "));
            let one_row = engine.connection().prepare(&format!("{} VALUES {row_sql}", insert_into(&table)))?;
            let (rules, encoder) = (
                Rules::new(&binder, &table, "INSERT", |_| true)?,
                BulkEncoder { table: table.clone(), positions, counter: counter.clone() },
            );
            let loaded = load(&mut BulkInsert {
                engine,
                rules,
                encoder: encoder.into(),
                row_sql,
                order,
                one_row,
                many_rows: None,
                unflushed_values: 0,
                flusher: None,
            })?;
            engine.note_change(table.id);
            counter.save(engine, &table).map(|()| loaded)
        });
        loaded.and_then(|loaded| engine.settle().map(|()| loaded))
    }
}

impl BulkInsert<'_> {
    /// A row that does not fit or breaks a constraint goes to `skip`, which says whether to go on without it.
    pub fn insert(&mut self, rows: &EncodedRows, mut skip: impl FnMut(&RowError) -> bool) -> Result<(), RowError> {
        let at_once = (VALUES_PER_STATEMENT / self.order.len().max(1)).max(1);
        let failed = |row, error| RowError { row, column: None, error };
        let mut reject = |bad: RowError| if skip(&bad) { Ok(()) } else { Err(bad) };
        if self.many_rows.is_none() && rows.count >= 20 * at_once {
            // To be able to undo a statement, SQLite would copy each page that it touches. One that fails halfway may stay.
            let sql = format!(
                "{} VALUES {}",
                insert_into(&self.encoder.table).replacen("INSERT", "INSERT OR FAIL", 1),
                vec![self.row_sql.as_str(); at_once].join(", ")
            );
            self.many_rows = Some(self.engine.connection().prepare(&sql).map_err(|error| failed(0, error.into()))?);
        }
        self.flush_ahead(rows.cells.len());
        let mut stored = Vec::new();
        for first in (0..rows.count).step_by(at_once) {
            let (group, mut done) = (first..rows.count.min(first + at_once), 0);
            let is_whole = group.len() == at_once && rows.unfit.range(group.clone()).next().is_none();
            if let Some(statement) = self.many_rows.as_mut().filter(|_| is_whole) {
                match execute(statement, rows, group.clone(), &self.order).map_err(Error::from) {
                    // The rows before the duplicate key are in. The rest go in one by one.
                    Err(error) if error.is_duplicate() => done = self.engine.connection().changes() as usize,
                    Err(error) => return Err(failed(first, error)),
                    Ok(()) => {
                        stored.extend(group);
                        continue;
                    }
                }
            }
            stored.extend(first..first + done);
            for row in group.skip(done) {
                let insert = |this: &mut Self| {
                    rows.unfit.get(&row).map_or_else(
                        || this.insert_one(rows, row).map_err(|error| failed(row, error)),
                        |unfit| Err(unfit.clone()),
                    )
                };
                let mut inserted = insert(self);
                // Its key may be that of a row which will not stay.
                if inserted.as_ref().is_err_and(|bad| bad.error.is_duplicate())
                    && self.remove_broken(&mut stored, &mut reject)?
                {
                    inserted = insert(self);
                }
                match inserted {
                    Ok(()) => stored.push(row),
                    Err(bad) if bad.column.is_some() || bad.error.is_duplicate() => reject(bad)?,
                    Err(bad) => return Err(bad),
                }
            }
        }
        self.remove_broken(&mut stored, &mut reject).map(drop)
    }

    /// Holds the rows that were stored last against the table's checks and references. Says whether any broke one.
    fn remove_broken(
        &mut self,
        stored: &mut Vec<usize>,
        reject: &mut impl FnMut(RowError) -> Result<(), RowError>,
    ) -> Result<bool, RowError> {
        // New rows are numbered in their order.
        let (last, stored, mut any) = (self.engine.connection().last_insert_rowid(), std::mem::take(stored), false);
        let (first, failed) = (last + 1 - stored.len() as i64, |row, error| RowError { row, column: None, error });
        while let Some((id, error)) = self.rules.first_broken(first..=last).map_err(|error| failed(0, error))? {
            reject(failed(stored[(id - first) as usize], error))?;
            self.engine
                .execute(&format!("DELETE FROM {} WHERE rowid = {id}", self.encoder.table.storage))
                .map_err(|error| failed(0, error))?;
            any = true;
        }
        Ok(any)
    }

    /// A large load's log goes to disk while it is written, so that little is left for the commit, which also reports
    /// any failure. Only the log may be opened: closing the database's own file would drop SQLite's locks.
    fn flush_ahead(&mut self, values: usize) {
        self.unflushed_values += values;
        if self.unflushed_values > VALUES_PER_FLUSH && self.flusher.as_ref().is_none_or(JoinHandle::is_finished) {
            let log = format!("{}-wal", self.engine.connection().path().unwrap_or_default());
            (self.unflushed_values, self.flusher) =
                (0, Some(std::thread::spawn(|| drop(std::fs::File::open(log).map(|log| log.sync_data())))));
        }
    }

    fn insert_one(&mut self, rows: &EncodedRows, row: usize) -> Result<()> {
        let BulkEncoder { table, positions, .. } = &*self.encoder;
        let value = |id| {
            rows.value(row, positions.iter().position(|position| table.columns[*position].id == id)?).try_into().ok()
        };
        execute(&mut self.one_row, rows, row..row + 1, &self.order).map_err(|error| duplicate_key(error, table, value))
    }
}

impl EncodedRows {
    #[inline(always)]
    fn value(&self, row: usize, column: usize) -> ValueRef<'_> {
        let content = |range: &Range<u32>| &self.bytes[range.start as usize..range.end as usize];
        match &self.cells[column * self.count + row] {
            Cell::Null => ValueRef::Null,
            Cell::Integer(int) => ValueRef::Integer(*int),
            Cell::Real(float) => ValueRef::Real(*float),
            Cell::Text(range) => ValueRef::Text(content(range)),
            Cell::Blob(range) => ValueRef::Blob(content(range)),
        }
    }
}

fn execute(
    statement: &mut Statement<'_>,
    rows: &EncodedRows,
    range: Range<usize>,
    order: &[usize],
) -> rusqlite::Result<()> {
    // A column at a time, as its values are of one type and lie together.
    for (column, first_place) in order.iter().zip(1..) {
        for (row, place) in range.clone().zip((first_place..).step_by(order.len())) {
            statement.raw_bind_parameter(place, rows.value(row, *column))?;
        }
    }
    statement.raw_execute().map(drop)
}
