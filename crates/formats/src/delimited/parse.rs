//! One chunk as a batch.

use arrow_array::cast::AsArray;
use arrow_buffer::BooleanBuffer;

use super::Dialect;
use super::chunks::Chunk;
use super::fields::Fields;
use super::grid::Grid;
use crate::{BadRow, Batch, Notes, Origin, Result};

pub struct Parser {
    pub dialect: Dialect,
    pub width: usize,
    /// A row may go on with empty fields up to here.
    pub widest: usize,
    pub notes: Notes,
}

struct Cells {
    columns: Vec<Vec<u128>>,
    row_starts: Vec<u32>,
    /// With a word for null, each column's rows whose text does not decide: quoted ones, and those a short row lacks.
    exceptions: Vec<Vec<(usize, bool)>>,
}

impl Parser {
    pub fn parse(&self, chunk: &Chunk, start: usize) -> Result<Batch> {
        let mut fields = Fields::new(chunk, &self.dialect)?;
        fields.position = start;
        let has_null_word = !self.dialect.null_value.is_empty() || !self.dialect.other_nulls.is_empty();
        let Cells { columns, row_starts, exceptions } =
            match (!has_null_word).then(|| Grid::of(&chunk.padded, start, &self.dialect, self.width)).flatten() {
                Some(grid) => Cells {
                    columns: fields.columns_of(&grid, self.width)?,
                    row_starts: grid.starts.chunks_exact(self.width).map(|row| row[0]).collect(),
                    exceptions: Vec::new(),
                },
                None => self.field_by_field(&mut fields, chunk, has_null_word)?,
            };
        super::mistakes::check_rows(chunk, &row_starts)?;
        self.notes.count("doubled-quotes", fields.foreign_doublings, || {
            "Doubled quotes were read as one. Azure breaks such values unless 'escapeChar' is the quote character."
                .into()
        });
        let (rows, to_array) = (row_starts.len(), fields.into_arrays());
        let arrays = columns.into_iter().enumerate().map(|(index, views): (_, Vec<u128>)| {
            if !has_null_word {
                let has_empty = views.iter().fold(false, |found, view| found | (*view as u32 == 0));
                let valid = has_empty.then(|| BooleanBuffer::collect_bool(rows, |row| views[row] as u32 != 0));
                return to_array(views, valid);
            }
            let texts = to_array(views.clone(), None);
            let nulls = || self.dialect.other_nulls.iter().chain([&self.dialect.null_value]);
            let is_valid = |text: &[u8]| nulls().all(|null| text != null.as_bytes());
            let mut valid = Vec::from_iter(texts.as_string_view().bytes_iter().map(is_valid));
            exceptions[index].iter().for_each(|(row, is_valid)| valid[*row] = *is_valid);
            to_array(views, Some(valid.into()))
        });
        let (file, first_line, text) = (chunk.file.clone(), chunk.first_line, chunk.padded.clone());
        Ok(Batch {
            arrays: arrays.collect(),
            rows,
            origin: Origin::Text { file, first_line, text, row_starts: row_starts.into() },
        })
    }

    fn field_by_field(&self, fields: &mut Fields<'_>, chunk: &Chunk, has_null_word: bool) -> Result<Cells> {
        let [end, _] = self.dialect.row_end.bytes();
        let expected_rows =
            (memchr::memchr_iter(end, chunk.text()).count() + 1).min(chunk.text().len() / self.width + 1);
        let mut columns = Vec::from_iter((0..self.width).map(|_| Vec::with_capacity(expected_rows)));
        let mut row_starts = Vec::with_capacity(expected_rows);
        let mut exceptions = vec![Vec::new(); if has_null_word { self.width } else { 0 }];
        while fields.start_row() {
            let (row, row_start) = (row_starts.len(), fields.position);
            row_starts.push(row_start as u32);
            let (mut count, mut has_ended) = (0, false);
            for views in &mut columns {
                let field = fields.next()?;
                views.push(field.view);
                if has_null_word && field.is_quoted {
                    exceptions[count].push((row, true));
                }
                (count, has_ended) = (count + 1, field.ends_row);
                if has_ended {
                    break;
                }
            }

            // A line of nothing but spaces is as blank as an empty one.
            let is_dropped = match has_ended {
                true => {
                    count == 1 && self.width > 1 && chunk.text()[row_start..fields.position].trim_ascii().is_empty()
                }
                false => !self.finish_long_row(fields, chunk, row_start)?,
            };
            if is_dropped {
                columns[..count].iter_mut().for_each(|views| _ = views.pop());
                exceptions.iter_mut().for_each(|rows| _ = rows.pop_if(|(last, _)| *last == row));
                row_starts.pop();
            } else if count < self.width {
                self.check_padding(row, chunk, row_start)?;
                columns[count..].iter_mut().for_each(|views| views.push(0));
                exceptions.iter_mut().skip(count).for_each(|rows| rows.push((row, false)));
            }
        }
        Ok(Cells { columns, row_starts, exceptions })
    }

    /// Short rows are filled up with nulls, which must not turn a small chunk into gigabytes.
    #[cold]
    fn check_padding(&self, row: usize, chunk: &Chunk, row_start: usize) -> Result<()> {
        if row * self.width <= 2 * chunk.text().len() + (1 << 20) {
            return Ok(());
        }
        let message = format!(
            "Most rows here have far fewer than the {} columns of the first. Check 'columnDelimiter'.",
            self.width
        );
        Err(chunk.error(row_start, "DelimitedTextBadDataDetected", message))
    }

    /// Reads a row's extra fields, and says whether the row stays.
    #[cold]
    fn finish_long_row(&self, fields: &mut Fields<'_>, chunk: &Chunk, row_start: usize) -> Result<bool> {
        let mut is_harmless = true;
        for position in self.width.. {
            let field = fields.next()?;
            is_harmless &= field.view == 0 && position < self.widest;
            if field.ends_row {
                break;
            }
        }
        if is_harmless {
            return Ok(true);
        }
        let message = format!(
            "The row has more than the {} columns of the first. Is a value that holds the 'columnDelimiter' not quoted? \
             If the file starts with a title, set 'skipLineCount'.",
            self.width
        );
        let error = chunk.error(row_start, "DelimitedTextMoreColumnsThanDefined", message);
        let text =
            String::from_utf8_lossy(&chunk.text()[row_start..fields.position]).trim_end_matches(['\r', '\n']).into();
        self.notes.reject(BadRow { error, text, was_read: false }).map(|()| false)
    }
}
