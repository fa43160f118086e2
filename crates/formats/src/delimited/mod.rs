//! DelimitedText. The reader is our own because no library has ADF's dialects: delimiters of several
//! characters, and a backslash that escapes only quotes and itself while `""` still counts.

mod chunks;
mod fields;
mod grid;
mod mistakes;
mod parse;
mod read;
mod scan;
mod write;

pub use read::read;
#[cfg(test)]
pub(crate) use read::read_in_chunks;
pub use write::write;

use crate::{Encoding, Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Dialect {
    pub delimiter: String,
    pub row_end: RowEnd,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub has_header: bool,
    pub null_value: String,
    /// More texts that are read as null.
    pub other_nulls: Vec<String>,
    pub encoding: Encoding,
    /// Lines that are not empty, before the header.
    pub skip_lines: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowEnd {
    /// Reads any line break, and writes CRLF.
    Any,
    /// A lone CR is data; CRLF still ends a row.
    Lf,
    /// A lone CR or LF is data.
    CrLf,
    Byte(u8),
}

/// ADF's defaults.
impl Default for Dialect {
    fn default() -> Dialect {
        Dialect {
            delimiter: ",".into(),
            row_end: RowEnd::Any,
            quote: Some(b'"'),
            escape: Some(b'\\'),
            has_header: false,
            null_value: String::new(),
            other_nulls: Vec::new(),
            encoding: Encoding::default(),
            skip_lines: 0,
        }
    }
}

impl Dialect {
    fn check(&self) -> Result<()> {
        let reserved = self.quote.into_iter().chain(self.row_end.bytes());
        if self.delimiter.is_empty() || reserved.into_iter().any(|byte| self.delimiter.as_bytes().contains(&byte)) {
            let message = "'columnDelimiter' may not be empty, or hold the quote character or the row delimiter.";
            return Err(Error::new("DelimitedTextInvalidSettings", message));
        }
        if !self
            .quote
            .into_iter()
            .chain(self.escape)
            .chain(self.row_end.bytes())
            .all(|byte| byte.is_ascii() && byte != 0)
        {
            return Err(Error::unsupported("a 'quoteChar', 'escapeChar' or 'rowDelimiter' outside ASCII"));
        }
        Ok(())
    }
}

impl RowEnd {
    /// The bytes that can start one.
    fn bytes(self) -> [u8; 2] {
        match self {
            RowEnd::Byte(byte) => [byte; 2],
            _ => [b'\n', b'\r'],
        }
    }

    /// The length of the row end that `text` starts with.
    #[inline(always)]
    fn length_at(self, text: &[u8]) -> Option<usize> {
        match (self, text) {
            (RowEnd::Byte(byte), _) => (text.first() == Some(&byte)).then_some(1),
            (RowEnd::Any | RowEnd::Lf, [b'\n', ..]) => Some(1),
            (_, [b'\r', b'\n', ..]) => Some(2),
            (RowEnd::Any, [b'\r', ..]) => Some(1),
            _ => None,
        }
    }

    fn ends(self, text: &[u8]) -> bool {
        (1..=text.len().min(2)).any(|length| self.length_at(&text[text.len() - length..]) == Some(length))
    }

    fn written(&self) -> &[u8] {
        match self {
            RowEnd::Any | RowEnd::CrLf => b"\r\n",
            RowEnd::Lf => b"\n",
            RowEnd::Byte(byte) => std::slice::from_ref(byte),
        }
    }
}

/// One value of a log in CSV.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
