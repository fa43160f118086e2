//! A text file as a table of string columns.

use std::collections::HashSet;
use std::io::Read;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use pipeshed_scalar::Type;

use super::Dialect;
use super::chunks::{Chunk, Chunker};
use super::fields::Fields;
use super::mistakes::{BAD_DATA, ZERO_BYTES, check_start};
use super::parse::Parser;
use crate::{Column, Error, Notes, Result, Stream, Table, Work};

/// Small enough that a chunk and its views stay in one core's cache.
const CHUNK_BYTES: usize = 256 << 10;
const MAX_COLUMNS: usize = 16_384;

pub fn read(file: &str, input: impl Read + 'static, dialect: &Dialect, notes: &Notes) -> Result<Table<'static>> {
    read_in_chunks(file, input, dialect, notes, CHUNK_BYTES)
}

pub(crate) fn read_in_chunks(
    file: &str,
    input: impl Read + 'static,
    dialect: &Dialect,
    notes: &Notes,
    chunk_bytes: usize,
) -> Result<Table<'static>> {
    dialect.check()?;
    let name = Arc::<str>::from(file);
    let (input, encoding) = dialect.encoding.decoder(input).map_err(|error| Error::from(error).at(file))?;
    let dialect = Dialect { encoding, ..dialect.clone() };
    let mut chunker =
        Chunker { file: name.clone(), input, dialect, chunk_bytes, pending: Vec::new(), line: 1, is_at_end: false };
    chunker.skip_preamble()?;
    let dialect = chunker.dialect.clone();
    let (chunk, first_row) = loop {
        let Some(chunk) = chunker.next_chunk()? else {
            return Ok(Table::new(name, Vec::new(), Stream::new(std::iter::empty())));
        };
        check_start(&chunk, &dialect)?;
        if let Some(row) = FirstRow::read(&chunk, &dialect)? {
            break (chunk, row);
        }
    };
    let columns = first_row.columns(&chunk, &dialect, notes)?;
    let doubt =
        if columns.len() == 1 { first_row.doubt(&chunk, &dialect) } else { first_row.semicolons(&chunk, &dialect) };
    let parser =
        Arc::new(Parser { width: columns.len(), widest: first_row.cells.len(), dialect, notes: notes.clone() });
    let first = (chunk, if parser.dialect.has_header { first_row.end } else { 0 });
    let later = std::iter::from_fn(move || chunker.next_chunk().transpose()).map(|chunk| Ok((chunk?, 0)));
    let batches = std::iter::once(Ok(first)).chain(later).map(move |next: Result<_>| {
        let ((chunk, start), parser) = (next?, parser.clone());
        Ok(Work::new(chunk.padded.len(), move || parser.parse(&chunk, start)))
    });
    Ok(Table { doubt, ..Table::new(name, columns, Stream::new(batches)) })
}

/// The header, or the row that fixes the width.
struct FirstRow {
    cells: Vec<String>,
    start: usize,
    end: usize,
}

impl FirstRow {
    fn read(chunk: &Chunk, dialect: &Dialect) -> Result<Option<FirstRow>> {
        let mut fields = Fields::new(chunk, dialect)?;
        if !fields.start_row() {
            return Ok(None);
        }
        let (start, mut views) = (fields.position, Vec::new());
        loop {
            let field = fields.next()?;
            views.push(field.view);
            if views.len() > MAX_COLUMNS {
                let message =
                    format!("The row has more than the limit of {MAX_COLUMNS} columns. Is 'rowDelimiter' right?");
                return Err(chunk.error(start, "DelimitedTextMoreColumnsThanDefined", message));
            }
            if field.ends_row {
                let end = fields.position;
                let cells =
                    fields.into_arrays()(views, None).as_string_view().iter().flatten().map(str::to_owned).collect();
                return Ok(Some(FirstRow { cells, start, end }));
            }
        }
    }

    fn columns(&self, chunk: &Chunk, dialect: &Dialect, notes: &Notes) -> Result<Vec<Column>> {
        let fail = |code, message: String| Err(chunk.error(self.start, code, message));
        if self.cells.iter().any(|cell| cell.contains('\0')) {
            return fail(BAD_DATA, ZERO_BYTES.into());
        }
        if !dialect.has_header {
            return Ok((0..self.cells.len()).map(|index| Column::new(format!("Prop_{index}"), Type::String)).collect());
        }
        // Spreadsheets save empty columns on the right. They are dropped, as long as they stay empty.
        let width = self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(1, |last| last + 1);
        let mut seen = HashSet::new();
        for (index, name) in self.cells[..width].iter().enumerate() {
            let advice = "If this line is not the header, set 'skipLineCount' or 'firstRowAsHeader'.";
            if name.trim().is_empty() {
                return fail(
                    "DelimitedTextColumnNameNotAllowNull",
                    format!("Column {} has no name. {advice}", index + 1),
                );
            }
            if !seen.insert(name) {
                return fail("DuplicateColumnName", format!("Two columns are named '{name}'. {advice}"));
            }
        }
        if width < self.cells.len() {
            notes.add(
                "empty-columns",
                "Empty columns without a name were left out. Azure refuses such a header.".into(),
            );
        }
        Ok(self.cells[..width].iter().map(|name| Column::new(name.as_str(), Type::String)).collect())
    }

    /// Its own text, and the next few lines.
    fn lines<'a>(&self, chunk: &'a Chunk) -> (&'a [u8], impl Iterator<Item = &'a [u8]> + Clone) {
        let later = chunk.text()[self.end..].split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
        (&chunk.text()[self.start..self.end], later.take(20))
    }

    /// As a spreadsheet saves where the comma is decimal: `Name;Price, EUR` above `a;1,5`.
    fn semicolons(&self, chunk: &Chunk, dialect: &Dialect) -> Option<Error> {
        let count = |line: &[u8]| memchr::memchr_iter(b';', line).count();
        let (first, later) = self.lines(chunk);
        let is_plain = dialect.quote.is_none_or(|quote| !first.contains(&quote));
        let may_be = dialect.has_header && dialect.delimiter == "," && is_plain && count(first) > 0;
        let message = "Each line has as many semicolons as the header, but 'columnDelimiter' is the comma.";
        (may_be && later.map(count).map(|own| own == count(first)).reduce(|all, own| all && own)?)
            .then(|| chunk.error(self.start, "DelimitedTextInvalidSettings", message))
    }

    /// For a file of one column: the signs that it was meant to have more.
    fn doubt(&self, chunk: &Chunk, dialect: &Dialect) -> Option<Error> {
        let (first, mut later) = self.lines(chunk);
        let is_plain = |line: &[u8]| line.first() != dialect.quote.as_ref();
        let other_delimiter = |line: &[u8]| {
            b";,\t|"
                .iter()
                .copied()
                .find(|byte| line.contains(byte) && !dialect.delimiter.as_bytes().contains(byte) && is_plain(line))
        };
        let in_all = |byte: u8| dialect.has_header || later.clone().all(|line| line.contains(&byte));
        let message = if first.starts_with(b"sep=") {
            "This line only tells Excel the delimiter. Set 'skipLineCount' to pass over it, and check 'columnDelimiter'.".into()
        } else if let Some(byte) = other_delimiter(first).filter(|byte| in_all(*byte)) {
            let (found, set) = (char::from(byte), &dialect.delimiter);
            format!(
                "The file reads as one column. It seems to be separated by {found:?}, but 'columnDelimiter' is {set:?}."
            )
        } else if self.cells.len() > 1
            || later.any(|line| is_plain(line) && memchr::memmem::find(line, dialect.delimiter.as_bytes()).is_some())
        {
            "This line has one column and later ones have more. If it is a title, set 'skipLineCount'. \
             If not, check 'columnDelimiter'."
                .into()
        } else {
            return None;
        };
        Some(chunk.error(self.start, "DelimitedTextInvalidSettings", message))
    }
}
