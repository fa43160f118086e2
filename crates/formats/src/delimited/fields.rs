//! Splits rows into fields. A field is an Arrow string view into the chunk, so its text is not copied.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};

use super::chunks::Chunk;
use super::grid::Grid;
use super::mistakes::BAD_DATA;
use super::scan::{Finder, Quotes};
use super::{Dialect, RowEnd};
use crate::{Error, Result};

const LONGEST_INLINE: usize = 12;

/// By a text's length: the bits of its view that hold its bytes, and those that hold its place.
const VIEW_MASKS: [(u128, u128); LONGEST_INLINE + 2] = {
    let (mut masks, mut length) = ([(0xffff_ffff << 32, u128::MAX); LONGEST_INLINE + 2], 0);
    while length <= LONGEST_INLINE {
        masks[length] = (((1 << (8 * length)) - 1) << 32, 0);
        length += 1;
    }
    masks
};

/// Arrow's view: the length, then the text itself if it is short, else its start and its place.
#[inline(always)]
fn view(padded: &[u8], start: usize, length: usize, buffer: u32) -> u128 {
    let head = u128::from_le_bytes(padded[start..start + 16].try_into().unwrap_or_default());
    let place = u128::from(start as u32) << 96 | u128::from(buffer) << 64;
    // Lengths vary too much for a branch to be guessed.
    let (text_mask, place_mask) = VIEW_MASKS[length.min(LONGEST_INLINE + 1)];
    (head << 32) & text_mask | place & place_mask | length as u128
}

/// The views of every `width`th field of a tidy chunk.
#[inline(never)]
fn column<const IS_LAST: bool>(padded: &[u8], starts: &[u32], width: usize, quote: u8) -> Vec<u128> {
    let of_row = |row: usize| {
        let (start, mut end) = (starts[row * width] as usize, starts[row * width + 1] as usize - 1);
        end -= usize::from(IS_LAST && padded[end - 1] == b'\r');
        // Some writers quote only what needs it, which no branch could guess.
        let quotes = usize::from(padded[start] == quote);
        view(padded, start + quotes, end - start - 2 * quotes, 0)
    };
    (0..starts.len().div_ceil(width)).map(of_row).collect()
}

pub struct Fields<'a> {
    chunk: &'a Chunk,
    padded: &'a [u8],
    text: &'a [u8],
    dialect: &'a Dialect,
    delimiter: &'a [u8],
    row_end: RowEnd,
    separators: Finder<'a, 4>,
    quotes: Option<Quotes<'a>>,
    /// Values that differ from their text in the file.
    rewritten: Vec<u8>,
    pub position: usize,
    pub foreign_doublings: u64,
}

pub struct Field {
    pub view: u128,
    pub is_quoted: bool,
    pub ends_row: bool,
}

impl<'a> Fields<'a> {
    pub fn new(chunk: &'a Chunk, dialect: &'a Dialect) -> Result<Fields<'a>> {
        if let Err(error) = simdutf8::compat::from_utf8(chunk.text()) {
            let message = format!(
                "The bytes here are not {} text. Set the dataset's 'encodingName' to what the file was saved as, \
                 such as WINDOWS-1252.",
                dialect.encoding.name()
            );
            return Err(chunk.error(error.valid_up_to(), BAD_DATA, message));
        }
        let (padded, delimiter) = (chunk.padded.as_slice(), dialect.delimiter.as_bytes());
        let [first, second] = dialect.row_end.bytes();
        let escape = dialect.escape.filter(|_| dialect.quote.is_none()).unwrap_or(first);
        Ok(Fields {
            chunk,
            padded,
            text: chunk.text(),
            dialect,
            delimiter,
            row_end: dialect.row_end,
            separators: Finder::new(padded, [delimiter[0], first, second, escape]),
            quotes: dialect.quote.map(|quote| Quotes::new(padded, quote, dialect.escape)),
            rewritten: Vec::new(),
            position: 0,
            foreign_doublings: 0,
        })
    }

    /// Moves past blank lines. False at the end of the chunk.
    #[inline(always)]
    pub fn start_row(&mut self) -> bool {
        while let Some(length) = self.row_end.length_at(&self.text[self.position..]) {
            self.position += length;
        }
        self.position < self.text.len()
    }

    /// If a field can end at `at`, moves past its separator and says whether the row ends too.
    #[inline(always)]
    fn separate(&mut self, at: usize) -> Option<bool> {
        let rest = &self.text[at..];
        let (length, ends_row) = match (rest.first(), self.delimiter) {
            (None, _) => (0, true),
            (Some(byte), [delimiter]) if byte == delimiter => (1, false),
            (_, [_, _, ..]) if rest.starts_with(self.delimiter) => (self.delimiter.len(), false),
            _ => (self.row_end.length_at(rest)?, true),
        };
        self.position = at + length;
        Some(ends_row)
    }

    #[inline(always)]
    pub fn next(&mut self) -> Result<Field> {
        let start = self.position;
        if self.dialect.quote == Some(self.padded[start]) {
            return self.quoted(start);
        }
        let end = self.separators.next(start);
        if self.padded[start] == b' ' && self.dialect.quote == Some(self.padded[start + 1]) {
            self.check_spaced_quote(start, end)?;
        }
        Ok(match self.separate(end) {
            Some(ends_row) => Field { view: view(self.padded, start, end - start, 0), is_quoted: false, ends_row },
            None => self.unusual(start, end),
        })
    }

    #[inline(always)]
    fn quoted(&mut self, opening: usize) -> Result<Field> {
        let closing = self.quotes.as_mut().and_then(|quotes| quotes.closing(opening));
        let Some(closing) = closing else { return Err(self.bad_quote(opening, self.text.len(), "is never closed")) };
        let Some(ends_row) = self.separate(closing.at + 1) else {
            return Err(self.bad_quote(
                opening,
                closing.at,
                "is followed by more text, and not by the 'columnDelimiter'",
            ));
        };
        let view = match &self.quotes {
            Some(quotes) if closing.has_escapes => {
                let start = self.rewritten.len();
                quotes.unescape(opening + 1, closing.at, &mut self.rewritten);
                self.foreign_doublings += u64::from(closing.has_foreign_doubling);
                self.rewritten_view(start)
            }
            _ => view(self.padded, opening + 1, closing.at - opening - 1, 0),
        };
        Ok(Field { view, is_quoted: true, ends_row })
    }

    /// In `1, "Doe, J"` the quotes are ordinary characters, and the name would be cut in two.
    #[cold]
    fn check_spaced_quote(&self, start: usize, end: usize) -> Result<()> {
        let quote = self.padded[start + 1];
        let mut later = self.text[end..].iter().take_while(|byte| !self.row_end.bytes().contains(byte));
        if end < start + 2 || self.text[start + 2..end].contains(&quote) || !later.any(|byte| *byte == quote) {
            return Ok(());
        }
        let message = "A space stands before a value's opening quote. Remove it, or make it part of 'columnDelimiter'.";
        Err(self.chunk.error(start, BAD_DATA, message))
    }

    #[cold]
    fn bad_quote(&self, opening: usize, end: usize, what: &str) -> Error {
        let escaped_quote = [self.dialect.escape.unwrap_or(0), self.text[opening]];
        let advice = match escaped_quote[0] != escaped_quote[1]
            && memchr::memmem::find(&self.text[opening..end], &escaped_quote).is_some()
        {
            true => "If a value ends in the escape character, set 'escapeChar' to the quote character.",
            false if self.text.get(end + 1).is_some_and(|next| b";,\t|".contains(next)) => {
                &format!("The file seems to be separated by {:?}.", char::from(self.text[end + 1]))
            }
            false => "If quotes mean nothing in this file, set 'quoteChar' to the empty string.",
        };
        self.chunk.error(opening, BAD_DATA, format!("A quoted value {what}. {advice}"))
    }

    /// An unquoted value that holds an escape, a lone line break, or part of a long delimiter.
    #[cold]
    fn unusual(&mut self, mut from: usize, mut at: usize) -> Field {
        let start = self.rewritten.len();
        let escape = self.dialect.escape.filter(|_| self.dialect.quote.is_none());
        loop {
            let after = &self.text[at + 1..];
            let mut kept = 1;
            if escape == Some(self.text[at]) && (after.first() == escape.as_ref() || after.starts_with(self.delimiter))
            {
                self.rewritten.extend_from_slice(&self.text[from..at]);
                from = at + 1;
                kept += if after.starts_with(self.delimiter) { self.delimiter.len() } else { 1 };
            }
            at = self.separators.next(at + kept);
            if let Some(ends_row) = self.separate(at) {
                self.rewritten.extend_from_slice(&self.text[from..at]);
                return Field { view: self.rewritten_view(start), is_quoted: false, ends_row };
            }
        }
    }

    fn rewritten_view(&mut self, start: usize) -> u128 {
        let end = self.rewritten.len();
        self.rewritten.resize(end + 16, 0);
        let view = view(&self.rewritten, start, end - start, 1);
        self.rewritten.truncate(end);
        view
    }

    /// The views of each column of a tidy chunk.
    pub fn columns_of(&mut self, grid: &Grid, width: usize) -> Result<Vec<Vec<u128>>> {
        let (quote, starts) = (self.dialect.quote.unwrap_or_default(), &grid.starts);
        let mut columns = Vec::from_iter(
            (0..width - 1).map(|index| column::<false>(self.padded, &starts[index..starts.len() - 1], width, quote)),
        );
        columns.push(column::<true>(self.padded, &starts[width - 1..], width, quote));
        for field in &grid.doubled {
            columns[field % width][field / width] = self.quoted(grid.starts[*field] as usize)?.view;
        }
        Ok(columns)
    }

    /// Makes arrays of this chunk's views. The function that is returned may only be given such views.
    pub fn into_arrays(self) -> impl Fn(Vec<u128>, Option<BooleanBuffer>) -> ArrayRef + use<> {
        let buffers: Arc<[Buffer]> = Arc::new([self.chunk.padded.clone(), Buffer::from_vec(self.rewritten)]);
        move |views, valid| {
            let nulls = valid.map(NullBuffer::new).filter(|nulls| nulls.null_count() > 0);
            debug_assert!(StringViewArray::try_new(views.clone().into(), buffers.to_vec(), nulls.clone()).is_ok());
            // SAFETY: `view` built each view from a range of one of these two buffers. The chunk is valid UTF-8,
            // and is only ever cut at an ASCII byte or around a whole delimiter, which is valid UTF-8 too.
            // Checking every value again would take as long as parsing it.
            #[allow(unsafe_code)]
            Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), buffers.clone(), nulls) })
        }
    }
}
