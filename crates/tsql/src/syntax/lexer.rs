//! Text to tokens.

use std::ops::Range;

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// A keyword, a plain name, or a variable.
    Word,
    QuotedName(String),
    Number,
    Hex,
    Text {
        value: String,
        national: bool,
    },
    Symbol,
    /// `GO` on a line of its own.
    Go,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub range: Range<usize>,
    pub line: usize,
}

impl Token {
    /// If it is a word or a quoted name.
    pub fn name<'a>(&'a self, text: &'a str) -> Option<&'a str> {
        match &self.kind {
            Kind::Word => Some(&text[self.range.clone()]),
            Kind::QuotedName(name) => Some(name),
            _ => None,
        }
    }
}

const PAIRS: [&str; 15] = ["<>", "!=", "<=", ">=", "!<", "!>", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "::"];

/// The text between each two `GO`s, and its tokens.
pub fn batches(text: &str) -> Result<Vec<(Range<usize>, Vec<Token>)>> {
    let mut batches = vec![(0..text.len(), Vec::new())];
    for token in tokenize(text)? {
        let last = batches.len() - 1;
        if token.kind == Kind::Go {
            batches[last].0.end = token.range.start;
            let next_line = text[token.range.end..].find(['\n', '\r']).map_or(text.len(), |length| {
                let end = token.range.end + length;
                end + if text[end..].starts_with("\r\n") { 2 } else { 1 }
            });
            batches.push((next_line..text.len(), Vec::new()));
        } else if token.range.start >= batches[last].0.start {
            batches[last].1.push(token);
        }
    }
    Ok(batches)
}

pub fn tokenize(text: &str) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    let (mut at, mut line) = (0, 1);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let run = |from: usize, belongs: fn(char) -> bool| {
            rest[from..].find(|each| !belongs(each)).map_or(rest.len(), |end| from + end)
        };
        let unclosed = |what: &str| Error::sql(105, format!("{what} is not closed.")).on_line(line);
        let (kind, length) = match (first, rest.as_bytes().get(1)) {
            _ if first.is_whitespace() || matches!(first, '\u{feff}' | '\u{200b}' | '\x1a') => (None, first.len_utf8()),
            ('\0', _) => {
                return Err(
                    Error::sql(102, "The text has zero bytes. If it is UTF-16, save it as UTF-8.").on_line(line)
                );
            }
            ('-', Some(b'-')) => (None, run(0, |each| each != '\n' && each != '\r')),
            ('/', Some(b'*')) => (None, comment_length(rest).ok_or_else(|| unclosed("A comment"))?),
            ('\'', _) | ('N', Some(b'\'')) => {
                let national = first == 'N';
                let (value, length) =
                    quoted(&rest[usize::from(national)..], '\'').ok_or_else(|| unclosed("A string"))?;
                (Some(Kind::Text { value, national }), length + usize::from(national))
            }
            ('[' | '"', _) => {
                let (name, length) =
                    quoted(rest, if first == '[' { ']' } else { '"' }).ok_or_else(|| unclosed("A quoted name"))?;
                (Some(Kind::QuotedName(name)), length)
            }
            ('0', Some(b'x' | b'X')) => (Some(Kind::Hex), run(2, |each| each.is_ascii_hexdigit())),
            ('0'..='9', _) | ('.' | '$', Some(b'0'..=b'9')) => {
                let mut end = run(1, |each| each.is_ascii_digit() || each == '.');
                if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
                    rest.as_bytes()[end..]
                {
                    end = run(end + 2, |each| each.is_ascii_digit());
                }
                (Some(Kind::Number), end)
            }
            _ if first.is_alphabetic() || "_@#".contains(first) => {
                let end = run(0, |each| each.is_alphanumeric() || "_@#$".contains(each));
                (Some(if is_go(text, at..at + end) { Kind::Go } else { Kind::Word }), end)
            }
            _ => {
                (Some(Kind::Symbol), if PAIRS.iter().any(|pair| rest.starts_with(pair)) { 2 } else { first.len_utf8() })
            }
        };
        tokens.extend(kind.map(|kind| Token { kind, range: at..at + length, line }));
        line += rest[..length].matches('\n').count();
        at += length;
    }
    Ok(tokens)
}

fn is_go(text: &str, word: Range<usize>) -> bool {
    let breaks = ['\n', '\r'];
    text[word.clone()].eq_ignore_ascii_case("go")
        && text[..word.start].rsplit(breaks).next().is_some_and(|before| before.trim().is_empty())
        && text[word.end..].split(breaks).next().is_some_and(|after| {
            let after = after.trim_start_matches([' ', '\t', '\u{a0}', ';']);
            after.is_empty() || after.starts_with("--")
        })
}

/// The content of what opens with the first character of `text`, and its whole length. A doubled closer is one.
pub fn quoted(text: &str, closer: char) -> Option<(String, usize)> {
    let (mut content, mut rest) = (String::new(), &text[1..]);
    loop {
        let (part, after) = rest.split_once(closer)?;
        content.push_str(part);
        let Some(after) = after.strip_prefix(closer) else { return Some((content, text.len() - after.len())) };
        content.push(closer);
        rest = after;
    }
}

/// Block comments nest.
fn comment_length(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        let change = match text.as_bytes().get(at..at + 2)? {
            b"/*" => 1,
            b"*/" => -1,
            _ => 0,
        };
        depth += change;
        at += if change == 0 { 1 } else { 2 };
    }
    Some(at)
}
