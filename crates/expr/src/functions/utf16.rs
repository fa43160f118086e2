//! Lengths and positions in UTF-16 code units, as .NET counts them.

use std::ops::Range;

use crate::Value;

pub(super) fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char::len_utf16).sum() }
}

/// The units in `range`, as far as the text goes. Half of a surrogate pair becomes U+FFFD, which is one unit too.
pub(super) fn slice(text: &str, range: Range<usize>) -> Value {
    let end = range.end.min(text.len());
    if text.as_bytes()[..end].is_ascii() {
        return text[range.start.min(end)..end].into();
    }
    let units = text.encode_utf16().take(range.end).skip(range.start);
    String::from_iter(char::decode_utf16(units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))).into()
}
