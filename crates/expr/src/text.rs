//! The text form that `string`, `concat`, `join` and `@{}` share.

use std::borrow::Cow;
use std::fmt::{self, Write};

use crate::envelope::Envelope;
use crate::{MAX_SIZE, Value, View, check_size, float_text};

impl Value {
    /// The value as `string()` gives it. Secrets are **not** masked.
    pub fn to_text(&self) -> Cow<'_, str> {
        if let View::String(text) | View::Exact(text) = self.view() {
            return text.into();
        }
        let mut text = String::new();
        write_text(self, &mut text).expect("a String accepts every write");
        text.into()
    }
}

/// Text that refuses to grow past the size limit of a value.
#[derive(Default)]
pub(crate) struct TextBuilder(String);

impl TextBuilder {
    pub fn push(&mut self, text: &str) -> Result<(), String> {
        // A string's size counts its two quotes.
        check_size(self.0.len() + text.len() + 2)?;
        self.0.push_str(text);
        Ok(())
    }

    pub fn push_all<const N: usize>(&mut self, parts: [&str; N]) -> Result<(), String> {
        parts.into_iter().try_for_each(|part| self.push(part))
    }

    pub fn push_value(&mut self, value: &Value) -> Result<(), String> {
        write_text(value, self).or_else(|_| check_size(MAX_SIZE + 1))
    }

    pub fn into_string(self) -> String {
        self.0
    }

    pub fn finish(self) -> Value {
        self.0.into()
    }
}

impl Write for TextBuilder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text).map_err(|_| fmt::Error)
    }
}

fn write_text(value: &Value, out: &mut impl Write) -> fmt::Result {
    match value.view() {
        View::Null => Ok(()),
        View::Bool(flag) => out.write_str(if flag { "True" } else { "False" }),
        View::Float(float) => out.write_str(&float_text(float)),
        View::String(text) => out.write_str(text),
        _ => match Envelope::open(value) {
            Some(envelope) => out.write_str(&envelope.text()),
            None => write_json(value, out),
        },
    }
}

fn write_json(value: &Value, out: &mut impl Write) -> fmt::Result {
    match value.view() {
        View::Null => out.write_str("null"),
        View::Bool(flag) => out.write_str(if flag { "true" } else { "false" }),
        View::Int(int) => out.write_str(itoa::Buffer::new().format(int)),
        View::Float(float) if !float.is_finite() => write_json_string(&float_text(float), out),
        View::Float(float) => {
            let text = float_text(float);
            write!(out, "{text}{}", if text.contains(['.', 'E']) { "" } else { ".0" })
        }
        View::Exact(digits) => out.write_str(digits),
        View::String(text) => write_json_string(text, out),
        View::Array(items) => {
            out.write_char('[')?;
            for (index, item) in items.iter().enumerate() {
                out.write_str(if index == 0 { "" } else { "," })?;
                write_json(item, out)?;
            }
            out.write_char(']')
        }
        View::Object(entries) => {
            out.write_char('{')?;
            for (index, (key, item)) in entries.iter().enumerate() {
                out.write_str(if index == 0 { "" } else { "," })?;
                write_json_string(key, out)?;
                out.write_char(':')?;
                write_json(item, out)?;
            }
            out.write_char('}')
        }
    }
}

fn write_json_string(text: &str, out: &mut impl Write) -> fmt::Result {
    let is_escaped = |character| matches!(character, '"' | '\\' | ..' ' | '\u{85}' | '\u{2028}' | '\u{2029}');
    out.write_char('"')?;
    let mut written = 0;
    for (at, character) in text.char_indices().filter(|(_, character)| is_escaped(*character)) {
        out.write_str(&text[written..at])?;
        written = at + character.len_utf8();
        match character {
            '"' | '\\' => write!(out, "\\{character}"),
            '\n' => out.write_str("\\n"),
            '\r' => out.write_str("\\r"),
            '\t' => out.write_str("\\t"),
            '\u{8}' => out.write_str("\\b"),
            '\u{c}' => out.write_str("\\f"),
            _ => write!(out, "\\u{:04x}", u32::from(character)),
        }?;
    }
    out.write_str(&text[written..])?;
    out.write_char('"')
}
