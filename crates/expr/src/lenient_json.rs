//! JSON as `json()` reads it. The dialect is Json.NET's, whose octal numbers and raw line breaks no JSON5 or JSONC
//! parser accepts.

use std::borrow::Cow;
use std::sync::Arc;

use crate::error::quoted;
use crate::{MAX_DEPTH, Map, Value, check_size};

/// Reads one value. Blank text is null. Text that is cut off, or that goes on after the value, is an error.
///
/// The error quotes a piece of `text`, so do not show it if the text is secret.
pub fn parse_json(text: &str) -> Result<Value, String> {
    let mut reader = Reader { text, rest: text.strip_prefix('\u{feff}').unwrap_or(text), values: 0 };
    if reader.peek()?.is_none() {
        return Ok(Value::NULL);
    }
    let value = reader.value(0)?;
    if reader.peek()?.is_some() {
        return Err(reader.expected("the end of the text"));
    }
    value.check_limits()?;
    Ok(value)
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    values: usize,
}

impl<'a> Reader<'a> {
    fn value(&mut self, depth: usize) -> Result<Value, String> {
        // A value takes more room in memory than in the text.
        self.values += 1;
        check_size(self.values * 8)?;
        match self.peek()? {
            Some('[' | '{') if depth == MAX_DEPTH => {
                Err(format!("the JSON nests deeper than the limit of {MAX_DEPTH} levels"))
            }
            Some('[') => {
                let mut items = Vec::new();
                self.list(']', |reader| reader.value(depth + 1).map(|item| items.push(item)))?;
                Ok(items.into())
            }
            Some('{') => {
                let mut entries = Map::new();
                self.list('}', |reader| {
                    entries.insert(reader.key()?, reader.value(depth + 1)?);
                    Ok(())
                })?;
                Ok(entries.into())
            }
            Some(quote @ ('"' | '\'')) => Ok(Value::from(&*self.string(quote)?)),
            _ => self.bare_value(),
        }
    }

    /// Reads from an opening bracket through `close`.
    fn list(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Result<(), String>) -> Result<(), String> {
        self.rest = &self.rest[1..];
        while !self.eat(close)? {
            item(self)?;
            if !self.eat(',')? && self.peek()? != Some(close) {
                return Err(self.expected(&format!("',' or '{close}'")));
            }
        }
        Ok(())
    }

    fn key(&mut self) -> Result<Arc<str>, String> {
        let key = match self.peek()? {
            Some(quote @ ('"' | '\'')) => self.string(quote)?,
            _ => match self.take_while(|character| character.is_alphanumeric() || matches!(character, '_' | '$')) {
                "" => return Err(self.expected("a property name")),
                bare => bare.into(),
            },
        };
        if self.eat(':')? { Ok(key.into()) } else { Err(self.expected("':'")) }
    }

    fn bare_value(&mut self) -> Result<Value, String> {
        let start = self.rest;
        let word =
            self.take_while(|character| character.is_ascii_alphanumeric() || matches!(character, '+' | '-' | '.'));
        let value = match word {
            "true" => Some(true.into()),
            "false" => Some(false.into()),
            "null" => Some(Value::NULL),
            _ => number(word),
        };
        value.ok_or_else(|| {
            self.rest = start;
            let hint =
                if matches!(word, "True" | "False") { ". Write a Boolean with toLower(string(...))" } else { "" };
            self.expected("a value") + hint
        })
    }

    fn string(&mut self, quote: char) -> Result<Cow<'a, str>, String> {
        self.rest = &self.rest[1..];
        let mut unescaped = String::new();
        loop {
            let length = memchr::memchr2(quote as u8, b'\\', self.rest.as_bytes()).unwrap_or(self.rest.len());
            let (run, rest) = self.rest.split_at(length);
            self.rest = rest;
            if let Some(rest) = rest.strip_prefix(quote) {
                self.rest = rest;
                return Ok(if unescaped.is_empty() { run.into() } else { (unescaped + run).into() });
            }
            let wanted = if rest.is_empty() { "a closing quote" } else { "an escape such as \\\\ or \\n" };
            let (character, length) = escape(rest).ok_or_else(|| self.expected(wanted))?;
            unescaped.push_str(run);
            unescaped.push(character);
            self.rest = &rest[length..];
        }
    }

    /// The next character, after skipping whitespace and comments.
    fn peek(&mut self) -> Result<Option<char>, String> {
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.starts_with("//") {
                self.take_while(|character| !matches!(character, '\n' | '\r'));
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                self.rest = comment.split_once("*/").ok_or("a comment has no closing */")?.1;
            } else {
                return Ok(self.rest.chars().next());
            }
        }
    }

    fn eat(&mut self, punctuation: char) -> Result<bool, String> {
        let found = self.peek()? == Some(punctuation);
        self.rest = &self.rest[usize::from(found)..];
        Ok(found)
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|character| !wanted(character)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> String {
        if self.rest.is_empty() {
            return format!("expected {what}, but the text is cut off");
        }
        let before = &self.text[..self.text.len() - self.rest.len()];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        let found = quoted(&self.rest[..self.rest.floor_char_boundary(20)]);
        format!("expected {what} at line {line}, column {column}, but found {found}")
    }
}

/// The character for the escape that starts `text`, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let hex = text.get(at..at + 6)?.strip_prefix("\\u").filter(|hex| !hex.starts_with('+'))?;
        u16::from_str_radix(hex, 16).ok()
    };
    let character = match text.as_bytes().get(1)? {
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        same @ (b'"' | b'\'' | b'\\' | b'/') => char::from(*same),
        b'u' => {
            let decoded = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?;
            let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((character, 6 * character.len_utf16()));
        }
        _ => return None,
    };
    Some((character, 2))
}

fn number(word: &str) -> Option<Value> {
    let in_radix = |digits: &str, radix| {
        i64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-'])).map(Value::from)
    };
    match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => in_radix(&word[2..], 16),
        [b'0', b'0'..=b'9', ..] => in_radix(word, 8),
        [b'0'..=b'9' | b'-' | b'.', ..] if word.contains(['.', 'e', 'E']) => {
            word.parse::<f64>().ok().filter(|float| float.is_finite()).map(Value::from)
        }
        // An integer past 64 bits keeps its digits.
        [b'0'..=b'9' | b'-', ..] => Value::decimal(word),
        _ => None,
    }
}
