//! Tabular data on its way from a source to a sink.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::Buffer;
use pipeshed_scalar::Type;

use crate::{Error, Stream};

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: Arc<str>,
    pub kind: Type,
    /// The type as a SQL Server database declares it, such as `nvarchar(50)`.
    pub sql_type: Option<Arc<str>>,
    /// For times: the finest step that it keeps, in ticks.
    pub resolution: i64,
    /// Its text is JSON, which a sink that knows JSON takes as it is.
    pub holds_json: bool,
}

impl Column {
    pub fn new(name: impl Into<Arc<str>>, kind: Type) -> Column {
        Column { name: name.into(), kind, sql_type: None, resolution: 1, holds_json: false }
    }

    pub fn type_name(&self) -> String {
        self.sql_type.as_deref().map_or_else(|| self.kind.to_string(), str::to_owned)
    }
}

pub struct Table<'a> {
    /// What it is called in messages.
    pub name: Arc<str>,
    /// Empty for a file with nothing in it.
    pub columns: Vec<Column>,
    pub batches: Stream<'a, Batch>,
    /// Why its one column is probably several that were misread. It holds unless the sink has one column too.
    pub doubt: Option<Error>,
}

/// Each array has the [layout](crate::ArrayReader) of its column's type.
#[derive(Clone)]
pub struct Batch {
    pub arrays: Vec<ArrayRef>,
    pub rows: usize,
    pub origin: Origin,
}

/// Where a batch's rows came from.
#[derive(Clone)]
pub enum Origin {
    /// `row_starts` are offsets into `text`. Lines are counted only if a message needs one.
    Text { file: Arc<str>, first_line: u64, text: Buffer, row_starts: Arc<Vec<u32>> },
    /// `first_row` is counted from 0.
    Rows { source: Arc<str>, first_row: u64 },
}

impl Origin {
    pub fn describe(&self, row: usize) -> String {
        match self {
            Origin::Text { file, first_line, text, row_starts } => {
                format!("{file}, line {}", first_line + count_lines(&text[..row_starts[row] as usize]))
            }
            Origin::Rows { source, first_row } => format!("{source}, row {}", first_row + row as u64 + 1),
        }
    }
}

/// Line breaks as an editor counts them.
pub(crate) fn count_lines(text: &[u8]) -> u64 {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count() as u64,
        feeds => feeds as u64,
    }
}

impl Batch {
    pub(crate) fn slice(&self, rows: Range<usize>) -> Batch {
        let mut origin = self.origin.clone();
        match &mut origin {
            Origin::Text { row_starts, .. } => *row_starts = row_starts[rows.clone()].to_vec().into(),
            Origin::Rows { first_row, .. } => *first_row += rows.start as u64,
        }
        let arrays = self.arrays.iter().map(|array| array.slice(rows.start, rows.len())).collect();
        Batch { arrays, rows: rows.len(), origin }
    }

    /// The bytes of its values, not counting buffers that it only shares.
    pub fn size(&self) -> usize {
        let size = |array: &ArrayRef| match (array.as_string_view_opt(), array.as_binary_view_opt()) {
            (Some(text), _) => text.views().iter().map(|view| *view as u32 as usize).sum(),
            (_, Some(bytes)) => bytes.views().iter().map(|view| *view as u32 as usize).sum(),
            _ => 0,
        } + array.len() * array.data_type().primitive_width().unwrap_or(8);
        self.arrays.iter().map(size).sum()
    }
}
