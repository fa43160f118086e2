//! Cuts a file into pieces of whole rows, which can then be parsed side by side.

use std::io::Read;
use std::sync::Arc;

use arrow_buffer::Buffer;

use super::mistakes::BYTE_ORDER_MARK;
use super::scan::{PADDING, Quotes};
use super::{Dialect, RowEnd};
use crate::table::count_lines;
use crate::{Error, Result};

const MAX_ROW_BYTES: usize = 32 << 20;

pub struct Chunk {
    pub file: Arc<str>,
    pub first_line: u64,
    /// Followed by [`PADDING`].
    pub padded: Buffer,
}

impl Chunk {
    pub fn text(&self) -> &[u8] {
        &self.padded[..self.padded.len() - PADDING]
    }

    pub fn error(&self, offset: usize, code: &'static str, message: impl Into<String>) -> Error {
        Error::new(code, message).at(format!(
            "{}, line {}",
            self.file,
            self.first_line + count_lines(&self.text()[..offset])
        ))
    }
}

pub struct Chunker {
    pub file: Arc<str>,
    pub input: Box<dyn Read>,
    pub dialect: Dialect,
    pub chunk_bytes: usize,
    /// Read, but not handed out yet. It starts at the start of a row.
    pub pending: Vec<u8>,
    pub line: u64,
    pub is_at_end: bool,
}

impl Chunker {
    /// Reads at least as much again as is pending, so that a long row is not scanned over and over.
    fn fill(&mut self) -> Result<()> {
        if self.pending.len() > MAX_ROW_BYTES {
            let message = format!(
                "The row is longer than the limit of {} MiB. Is a quote left open, or is 'quoteChar', 'escapeChar' \
                 or 'rowDelimiter' wrong?",
                MAX_ROW_BYTES >> 20
            );
            return Err(
                Error::new("DelimitedTextBadDataDetected", message).at(format!("{}, line {}", self.file, self.line))
            );
        }
        let start = self.pending.len();
        let wanted = self.chunk_bytes.max(start).min(MAX_ROW_BYTES + self.chunk_bytes - start);
        // Until its first chunk, a file may be tiny, and a hundred thousand of those may be held at once.
        if self.line > 1 {
            self.pending.reserve_exact(wanted + PADDING);
        }
        let count = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.pending);
        self.is_at_end = count.map_err(|error| Error::from(error).at(&self.file))? < wanted;
        Ok(())
    }

    /// Passes over the lines above the header. Quotes mean nothing there: a title may well have a stray one.
    pub fn skip_preamble(&mut self) -> Result<()> {
        self.fill()?;
        // Some tools add a second.
        if self.pending.starts_with(BYTE_ORDER_MARK) {
            self.discard(BYTE_ORDER_MARK.len());
        }
        // A file that was saved with other line breaks than its dataset names is still meant line by line.
        let has = |needle: &[u8]| memchr::memmem::find(&self.pending, needle).is_some();
        self.dialect.row_end = match self.dialect.row_end {
            RowEnd::CrLf if !has(b"\r\n") && (has(b"\n") || has(b"\r")) => RowEnd::Any,
            RowEnd::Lf if !has(b"\n") && has(b"\r") => RowEnd::Any,
            RowEnd::Byte(b'\r') if has(b"\r\n") || (!has(b"\r") && has(b"\n")) => RowEnd::Any,
            row_end => row_end,
        };
        let (mut left, mut start, mut at) = (self.dialect.skip_lines, 0, 0);
        while left > 0 {
            match self.dialect.row_end.length_at(&self.pending[at..]) {
                Some(length) => {
                    left -= u64::from(at > start);
                    (start, at) = (at + length, at + length);
                }
                None if at + 1 < self.pending.len() || (self.is_at_end && at < self.pending.len()) => at += 1,
                None if self.is_at_end => (left, start) = (0, at),
                None => {
                    self.discard(start);
                    (start, at) = (0, 0);
                    self.fill()?;
                }
            }
        }
        self.discard(start);
        Ok(())
    }

    fn discard(&mut self, count: usize) {
        self.line += count_lines(&self.pending[..count]);
        self.pending.drain(..count);
    }

    pub fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        loop {
            // The mark with which DOS's `copy` ends a file.
            if self.is_at_end && matches!(self.pending[..], [0x1a] | [.., b'\n', 0x1a]) {
                self.pending.pop();
            }
            let length = self.pending.len();
            self.pending.resize(length + PADDING, 0);
            let end = if self.is_at_end { length } else { last_row_end(&self.pending, &self.dialect) };
            self.pending.truncate(length);
            if end > 0 {
                let rest = self.pending.split_off(end);
                let mut text = std::mem::replace(&mut self.pending, rest);
                let first_line = self.line;
                self.line += count_lines(&text);
                text.resize(end + PADDING, 0);
                if text.capacity() > 2 * text.len() {
                    text = text.to_vec();
                }
                return Ok(Some(Chunk { file: self.file.clone(), first_line, padded: Buffer::from_vec(text) }));
            }
            if self.is_at_end {
                return Ok(None);
            }
            self.fill()?;
        }
    }
}

/// Where the last whole row ends; 0 if there is none.
fn last_row_end(padded: &[u8], dialect: &Dialect) -> usize {
    let text = &padded[..padded.len() - PADDING];
    let mut quoted = Vec::new();
    if let Some(quote) = dialect.quote.filter(|quote| memchr::memchr(*quote, text).is_some()) {
        let mut quotes = Quotes::new(padded, quote, dialect.escape);
        let mut from = 0;
        while let Some(at) = quotes.next_quote(from) {
            let before = &text[..at];
            let follows_delimiter = match dialect.delimiter.as_bytes() {
                [byte] => before.last() == Some(byte),
                delimiter => before.ends_with(delimiter),
            };
            // A quote in the middle of a value is an ordinary character.
            from = at + 1;
            if follows_delimiter || at == 0 || dialect.row_end.ends(before) {
                from = quotes.closing(at).map_or(text.len(), |closing| closing.at + 1);
                quoted.push(at..from);
            }
        }
    }
    // A CR at the very end may be half of a CRLF.
    let mut end = text.len() - usize::from(text.ends_with(b"\r"));
    let [first, second] = dialect.row_end.bytes();
    while let Some(at) = memchr::memrchr2(first, second, &text[..end]) {
        while quoted.pop_if(|value| value.start > at).is_some() {}
        match quoted.last() {
            Some(value) if value.contains(&at) => end = value.start,
            _ if dialect.row_end.ends(&text[..=at]) => return at + 1,
            _ => end = at,
        }
    }
    0
}
