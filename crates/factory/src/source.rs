//! Definition files and places in them.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fmt, fs, io};

/// A file that a person saved: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    decode_text(&fs::read(path)?)
}

pub fn decode_text(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8")),
    }
}

pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    pub fn new(path: PathBuf, text: String) -> Arc<SourceFile> {
        Arc::new(SourceFile { path, text, line_starts: OnceLock::new() })
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let within = |offset: usize| self.text.floor_char_boundary(offset);
        Span { file: self.clone(), range: within(range.start)..within(range.end) }
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }
}

#[derive(Clone)]
pub struct Span {
    pub file: Arc<SourceFile>,
    pub range: Range<usize>,
}

impl Span {
    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.file.line_starts().partition_point(|&start| start <= self.range.start)
    }

    /// Counted from 1, in characters.
    pub fn column(&self) -> usize {
        self.file.text[self.line_range().start..self.range.start].chars().count() + 1
    }

    /// The line on which the span starts, without its line break.
    pub fn line_range(&self) -> Range<usize> {
        let start = self.file.line_starts()[self.line() - 1];
        let length = self.file.text[start..].lines().next().map_or(0, str::len);
        start..start + length
    }

    /// Narrows the span of a JSON string to `part` of its `decoded` text.
    /// A string that an ARM expression computed is not in the file, and keeps the whole span.
    pub fn within_string(&self, decoded: &str, part: &Range<usize>) -> Span {
        let raw = &self.file.text[self.range.clone()];
        let mut offsets = Vec::with_capacity(decoded.len() + 1);
        let mut at = 1;
        for character in decoded.chars() {
            offsets.extend(std::iter::repeat_n(at, character.len_utf8()));
            at += match raw.get(at..) {
                Some(rest) if rest.starts_with("\\u") => 6 * character.len_utf16(),
                Some(rest) if rest.starts_with('\\') => 2,
                Some(rest) if rest.starts_with(character) => character.len_utf8(),
                _ => return self.clone(),
            };
        }
        offsets.push(at);
        match (offsets.get(part.start), offsets.get(part.end)) {
            (Some(start), Some(end)) => self.file.span(self.range.start + start..self.range.start + end),
            _ => self.clone(),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file.path.display(), self.line(), self.column())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
