//! A database's rows as batches.

use std::collections::HashSet;

use pipeshed_formats::{ArrayBuilder, Batch, Column, Origin};
use pipeshed_scalar::Scalar;

use super::ResultSink;
use crate::{Error, Result};

const BATCH_ROWS: usize = 2048;
const BATCH_TEXT_BYTES: usize = 1 << 20;

pub struct Gatherer<'a> {
    pub sink: &'a mut dyn ResultSink,
    pub columns: Vec<Column>,
    builders: Vec<ArrayBuilder>,
    rows: usize,
    text_bytes: usize,
    first_row: u64,
    /// False once the sink has had enough of this result set.
    pub is_wanted: bool,
}

impl Gatherer<'_> {
    pub fn new(sink: &mut dyn ResultSink) -> Gatherer<'_> {
        Gatherer {
            sink,
            columns: Vec::new(),
            builders: Vec::new(),
            rows: 0,
            text_bytes: 0,
            first_row: 0,
            is_wanted: true,
        }
    }

    pub fn begin(&mut self, columns: impl IntoIterator<Item = Column>) -> Result<()> {
        self.flush()?;
        // A repeated name gets a number, or one of the two would be lost as a key.
        let mut taken = HashSet::new();
        let distinct = |column: Column| {
            let mut names =
                std::iter::once(column.name.to_string()).chain((1..).map(|number| format!("{}{number}", column.name)));
            Column { name: names.find(|name| taken.insert(name.clone())).unwrap_or_default().into(), ..column.clone() }
        };
        self.columns = columns.into_iter().map(distinct).collect();
        self.builders = self.columns.iter().map(|column| ArrayBuilder::new(column.kind, 0)).collect();
        (self.first_row, self.is_wanted) = (0, true);
        self.sink.begin(&self.columns)
    }

    /// The value must be of its column's type.
    #[inline(always)]
    pub fn push(&mut self, column: usize, value: &Scalar<'_>) {
        self.builders[column].push(value);
        self.text_bytes += match value {
            Scalar::String(text) => text.len(),
            Scalar::Binary(bytes) => bytes.len(),
            _ => 0,
        };
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.rows += 1;
        if self.rows < BATCH_ROWS && self.text_bytes < BATCH_TEXT_BYTES { Ok(()) } else { self.flush() }
    }

    /// For a value of the present row that no column can hold.
    #[cold]
    pub fn unreadable(&self, column: usize, why: &str) -> Error {
        let place = format!(
            "The query's result, row {}, column '{}'",
            self.first_row + self.rows as u64 + 1,
            self.columns[column].name
        );
        Error::new("TypeConversionFailure", why).at(place)
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        // A builder that is used again takes ever larger blocks, which each batch then holds.
        let renew = |(builder, column): (&mut ArrayBuilder, &Column)| {
            std::mem::replace(builder, ArrayBuilder::new(column.kind, self.rows)).finish()
        };
        let origin = Origin::Rows { source: "The query's result".into(), first_row: self.first_row };
        let batch =
            Batch { arrays: self.builders.iter_mut().zip(&self.columns).map(renew).collect(), rows: self.rows, origin };
        (self.first_row, self.rows, self.text_bytes) = (self.first_row + self.rows as u64, 0, 0);
        self.is_wanted = self.is_wanted && self.sink.batch(batch)?.is_continue();
        Ok(())
    }
}
