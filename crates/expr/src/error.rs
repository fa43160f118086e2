//! Errors that point into an expression, and safe ways to mention a value in one.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use unicode_width::UnicodeWidthStr;

use crate::{Value, View};

#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    /// The whole JSON string.
    pub source: Arc<str>,
    /// The bytes of `source` that failed.
    pub span: Range<usize>,
}

impl Error {
    pub(crate) fn new(source: &Arc<str>, span: Range<usize>, message: impl Into<String>) -> Error {
        Error { message: message.into(), source: Arc::clone(source), span }
    }

    /// The line where the span starts, cut down if it is long, over a line of carets.
    pub fn underlined(&self) -> String {
        const AROUND: usize = 40;
        const MARKED: usize = 80;
        let breaks = ['\n', '\r'];
        let (before, rest) = self.source.split_at(self.source.floor_char_boundary(self.span.start));
        let before = before.rsplit(breaks).next().unwrap_or_default();
        let rest = rest.split(breaks).next().unwrap_or_default();
        let (marked, after) = rest.split_at(rest.floor_char_boundary(self.span.len()));

        let before = match before.char_indices().rev().nth(AROUND) {
            Some((at, dropped)) => format!("...{}", &before[at + dropped.len_utf8()..]),
            None => before.to_owned(),
        };
        let after = if marked.chars().nth(MARKED).is_some() { String::new() } else { shorten(after, AROUND) };
        let [before, marked, after] =
            [before, shorten(marked, MARKED), after].map(|part| part.replace(char::is_control, " "));
        format!("{before}{marked}{after}\n{}{}", " ".repeat(before.width()), "^".repeat(marked.width().max(1)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub(crate) fn shorten(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// Text for a message: in quotes, short and on one line.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", shorten(text, 60).replace('\n', "\\n").replace('\r', "\\r").replace(char::is_control, " "))
}

/// A value for a message. Of a secret it gives only the type.
pub(crate) fn describe(value: &Value) -> String {
    let type_name = value.type_name();
    match value.view() {
        _ if value.is_secret() => format!("a secret {type_name}"),
        View::Null => "null".to_owned(),
        View::Bool(flag) => format!("the Boolean {flag}"),
        View::Int(_) | View::Float(_) | View::Exact(_) => format!("the {type_name} {}", shorten(&value.to_text(), 60)),
        View::String(text) => format!("the String {}", quoted(text)),
        View::Array(items) => format!("an Array of {}", counted(items.len(), "item")),
        View::Object(entries) if entries.is_empty() => "an empty Object".to_owned(),
        View::Object(entries) => {
            const SHOWN: usize = 5;
            let keys = Vec::from_iter(entries.keys().take(SHOWN).map(|key| quoted(key))).join(", ");
            format!("an Object with {keys}{}", if entries.len() > SHOWN { ", ..." } else { "" })
        }
    }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
