//! One pass before the parser: it checks the limits, and respells the few things that only Json.NET accepts.

use std::borrow::Cow;
use std::ops::Range;

use crate::{MAX_DEPTH, check_size};

/// The parser's tree takes far more memory than the text.
const MAX_ITEMS: usize = 10_000_000;

/// Borrows the text unless it has one of the quirks.
pub(super) fn prepare(text: &str) -> Result<Cow<'_, str>, String> {
    check_size(text.len())?;
    let mut edits = Edits { text, out: String::new(), copied: 0 };
    let (mut at, mut depth, mut items) = (0, 0_usize, 0);
    while let Some(character) = text[at..].chars().next() {
        let rest = &text[at..];
        match character {
            '[' | '{' => (depth, items) = (depth + 1, items + 1),
            ']' | '}' => depth = depth.saturating_sub(1),
            ',' => items += 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(format!("the JSON nests deeper than the limit of {MAX_DEPTH} levels"));
        }
        if items > MAX_ITEMS {
            return Err(format!("the JSON has more than the limit of {MAX_ITEMS} items"));
        }
        at = match character {
            '"' | '\'' => edits.string(at + 1, character as u8),
            '/' if rest.starts_with("//") => rest.find(['\n', '\r']).map_or(text.len(), |end| at + end),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(text.len(), |end| at + end + 4),
            _ if is_word_character(character) => edits.word(at),
            _ => at + character.len_utf8(),
        };
    }
    Ok(if edits.copied == 0 { text.into() } else { (edits.out + &text[edits.copied..]).into() })
}

pub(super) fn is_key_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

fn is_word_character(character: char) -> bool {
    is_key_character(character) || matches!(character, '.' | '+' | '-')
}

struct Edits<'a> {
    text: &'a str,
    out: String,
    /// `out` stands for the text up to here.
    copied: usize,
}

impl Edits<'_> {
    fn replace(&mut self, range: Range<usize>, with: &str) {
        self.out.extend([&self.text[self.copied..range.start], with]);
        self.copied = range.end;
    }

    /// Respells raw line breaks, an escape of the other quote, and half a surrogate pair. Returns the string's end.
    fn string(&mut self, mut at: usize, quote: u8) -> usize {
        let text = self.text;
        let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
        loop {
            let (length, respelt): (_, Option<Cow<str>>) = match text.as_bytes()[at..] {
                [] => return at,
                [first, ..] if first == quote => return at + 1,
                [control @ ..b' ', ..] => (1, Some(format!("\\u{control:04x}").into())),
                [b'\\', other @ (b'"' | b'\''), ..] if other != quote => (2, Some(text[at + 1..at + 2].into())),
                [b'\\', _, ..] => match unit(at) {
                    Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => (12, None),
                    Some(0xD800..0xE000) => (6, Some("\\ufffd".into())),
                    _ => (2, None),
                },
                _ => (1, None),
            };
            if let Some(respelt) = respelt {
                self.replace(at..at + length, &respelt);
            }
            at += length;
        }
    }

    /// Quotes a bare key that starts with a digit, and respells leading zeros. Returns the word's end.
    fn word(&mut self, start: usize) -> usize {
        let rest = &self.text[start..];
        let (word, after) = rest.split_at(rest.find(|next| !is_word_character(next)).unwrap_or(rest.len()));
        let respelt = match word.as_bytes() {
            [b'0'..=b'9', ..] if after.trim_start().starts_with(':') => {
                word.chars().all(is_key_character).then(|| format!("'{word}'"))
            }
            [b'0', b'0'..=b'9', ..] => i64::from_str_radix(word, 8).ok().map(|octal| octal.to_string()),
            // A sign makes the digits decimal.
            [b'-', b'0', b'0'..=b'9', ..] => word.parse::<i64>().ok().map(|decimal| decimal.to_string()),
            _ => None,
        };
        if let Some(respelt) = respelt {
            self.replace(start..start + word.len(), &respelt);
        }
        start + word.len()
    }
}
