//! Parses JSON as programs write it, several times quicker than the parser that forgives and explains.
//! It gives up at anything else, and that parser then starts anew.

use std::borrow::Cow;

use jsonc_parser::ast::{
    Array, BooleanLit, NullKeyword, NumberLit, Object, ObjectProp, ObjectPropName, StringLit, Value as Json,
};
use jsonc_parser::common::Range;
use wide::u8x16;

struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

/// Its depth must have been checked.
pub fn parse(text: &str) -> Option<Json<'_>> {
    let mut cursor = Cursor { text, at: 0 };
    cursor.value(16, |value| value).filter(|_| cursor.peek().is_none())
}

impl<'a> Cursor<'a> {
    /// After white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, wanted: u8) -> bool {
        let is_there = self.peek() == Some(wanted);
        self.at += usize::from(is_there);
        is_there
    }

    fn since(&self, start: usize) -> Range {
        Range { start, end: self.at }
    }

    /// `room` is how many members an object is expected to have. With `take`, a value is built where it will stay.
    #[inline(always)]
    fn value<T>(&mut self, room: usize, take: impl FnOnce(Json<'a>) -> T) -> Option<T> {
        let (first, start) = (self.peek()?, self.at);
        let mut word =
            |word: &str| self.text[start..].starts_with(word).then(|| (self.at += word.len(), self.since(start)).1);
        Some(match first {
            b'"' => match self.string()? {
                (range, true) => take(Json::StringLit(self.unescaped(range)?)),
                (range, false) => take(Json::StringLit(StringLit {
                    range,
                    value: self.text.get(range.start + 1..range.end - 1)?.into(),
                })),
            },
            b'{' => take(self.object(room)?),
            b'[' => take(self.array()?),
            b'n' => take(Json::NullKeyword(NullKeyword { range: word("null")? })),
            b't' => take(Json::BooleanLit(BooleanLit { range: word("true")?, value: true })),
            b'f' => take(Json::BooleanLit(BooleanLit { range: word("false")?, value: false })),
            _ => {
                self.number()?;
                take(Json::NumberLit(NumberLit { range: self.since(start), value: &self.text[start..self.at] }))
            }
        })
    }

    fn object(&mut self, room: usize) -> Option<Json<'a>> {
        let (start, mut properties) = (self.at, Vec::with_capacity(room));
        self.at += 1;
        while !self.take(b'}') {
            (properties.is_empty() || self.take(b',')).then(|| self.peek()).filter(|next| *next == Some(b'"'))?;
            let (range, has_escapes) = self.string()?;
            let key = self.text.get(range.start + 1..range.end - 1)?;
            let name = move || ObjectPropName::String(StringLit { range, value: Cow::Borrowed(key) });
            self.take(b':').then_some(())?;
            self.value(
                4,
                #[inline(always)]
                |value| properties.push(ObjectProp { name: name(), value }),
            )?;
            if has_escapes {
                properties.last_mut()?.name = ObjectPropName::String(self.unescaped(range)?);
            }
        }
        Some(Json::Object(Object { range: self.since(start), properties }))
    }

    fn array(&mut self) -> Option<Json<'a>> {
        let (start, mut elements) = (self.at, Vec::<Json<'a>>::new());
        self.at += 1;
        while !self.take(b']') {
            let room = elements.last().and_then(Json::as_object).map_or(4, |before| before.properties.len());
            (elements.is_empty() || self.take(b',')).then_some(())?;
            self.value(
                room,
                #[inline(always)]
                |value| elements.push(value),
            )?;
        }
        Some(Json::Array(Array { range: self.since(start), elements }))
    }

    #[inline(never)]
    fn unescaped(&self, range: Range) -> Option<StringLit<'a>> {
        Some(StringLit { range, value: Cow::Owned(serde_json::from_str(&self.text[range.start..range.end]).ok()?) })
    }

    /// Its place with its quotes, and whether it has escapes.
    #[inline(always)]
    fn string(&mut self) -> Option<(Range, bool)> {
        let (start, bytes, mut has_escapes) = (self.at, self.text.as_bytes(), false);
        self.at += 1;
        loop {
            if let Some(block) = bytes.get(self.at..)?.first_chunk().copied().map(u8x16::from_array) {
                let plain = ((block.simd_eq(u8x16::splat(b'"'))
                    | block.simd_eq(u8x16::splat(b'\\'))
                    | block.simd_eq(block.min(u8x16::splat(0x1f))))
                .to_bitmask()
                    | 1 << 15)
                    .trailing_zeros();
                self.at += plain as usize;
            }
            let byte = *bytes.get(self.at).filter(|byte| **byte >= b' ')?;
            (self.at, has_escapes) = (self.at + 1 + usize::from(byte == b'\\'), has_escapes || byte == b'\\');
            if byte == b'"' {
                return Some((self.since(start), has_escapes));
            }
        }
    }

    #[inline(always)]
    fn number(&mut self) -> Option<()> {
        let bytes = self.text.as_bytes();
        let digits = |from: usize| {
            Some(from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count()).filter(|end| *end > from)
        };
        let first = self.at + usize::from(bytes[self.at] == b'-');
        self.at = digits(first).filter(|end| bytes[first] != b'0' || *end == first + 1)?;
        if bytes.get(self.at) == Some(&b'.') {
            self.at = digits(self.at + 1)?;
        }
        if let Some(b'e' | b'E') = bytes.get(self.at) {
            self.at = digits(self.at + 1 + usize::from(matches!(bytes.get(self.at + 1), Some(b'+' | b'-'))))?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, ..crate::tests::seeded() })]

        #[test]
        fn what_it_reads_the_other_parser_reads_alike(text in r#"\{ ?("([aé\t]|\\n){0,20}":(-?[0-2]{1,2}(\.[05]?)?(e[+-]?1)?|true|null|"(a|é|\\["\\nu]|\\u00e9){0,20}"|\[1?,?\{?\}?\]),?\n?){0,3}\}"#) {
            let (own, is_strict) = (super::parse(&text), serde_json::from_str::<serde_json::Value>(&text).is_ok());
            prop_assert!(own.is_some() || !is_strict);
            prop_assert!(own.is_none() || own == pipeshed_expr::exact_json::parse(&text, false).unwrap());
        }
    }
}
