//! SQL Server's default collation: case and trailing spaces do not count, accents do.
//!
//! Indexes in users' files are sorted by it, so it rests only on what Unicode promises never to change.

use std::cmp::Ordering;

use pipeshed_scalar::Scalar;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::storage::{Stored, TICK_DIGITS, encode};
use crate::SqlType;

type Collation = fn(&str, &str) -> Ordering;

pub const ALL: [(&str, Collation); 3] = [
    ("tsql_varchar", |left, right| compare(left, right, false)),
    ("tsql_nvarchar", |left, right| compare(left, right, true)),
    ("tsql_instant", |left, right| left.get(..TICK_DIGITS).cmp(&right.get(..TICK_DIGITS))),
];

/// What to put after an expression wherever it is compared, sorted or grouped.
pub fn clause(sql_type: SqlType) -> &'static str {
    match sql_type {
        SqlType::Text { national: false, .. } => " COLLATE tsql_varchar",
        SqlType::Text { national: true, .. } => " COLLATE tsql_nvarchar",
        SqlType::DateTimeOffset(_) => " COLLATE tsql_instant",
        _ => "",
    }
}

/// As SQLite sorts them.
pub fn order(left: &Scalar<'_>, right: &Scalar<'_>, sql_type: SqlType) -> Ordering {
    match (encode(left, sql_type), encode(right, sql_type)) {
        (Stored::Integer(left), Stored::Integer(right)) => left.cmp(&right),
        (Stored::Real(left), Stored::Real(right)) => left.total_cmp(&right),
        (Stored::Blob(left), Stored::Blob(right)) => left.cmp(&right),
        (Stored::Text(left), Stored::Text(right)) => ALL
            .iter()
            .find(|(name, _)| clause(sql_type).ends_with(name))
            .map_or(Ordering::Equal, |(_, compare)| compare(&left, &right)),
        _ => Ordering::Equal,
    }
}

pub fn fold(character: char) -> char {
    if character.is_ascii() {
        character.to_ascii_lowercase()
    } else {
        character.to_lowercase().next().unwrap_or(character)
    }
}

/// Unicode text is sorted as words: hyphens and apostrophes only break ties.
pub fn compare(left: &str, right: &str, as_words: bool) -> Ordering {
    let (left, right) = (left.trim_end_matches(' '), right.trim_end_matches(' '));
    if left.eq_ignore_ascii_case(right) {
        return Ordering::Equal;
    }
    if left.is_ascii() && right.is_ascii() {
        return compare_folded(|| left.chars().map(fold), || right.chars().map(fold), as_words);
    }
    let decomposed =
        |text: &str| text.replace('ß', if as_words { "ss" } else { "ß" }).nfd().map(fold).collect::<Vec<_>>();
    let (left, right) = (decomposed(left), decomposed(right));
    compare_folded(|| left.iter().copied(), || right.iter().copied(), as_words)
}

fn compare_folded<L, R>(left: impl Fn() -> L, right: impl Fn() -> R, as_words: bool) -> Ordering
where
    L: Iterator<Item = char>,
    R: Iterator<Item = char>,
{
    let is_minor = |character: char| as_words && matches!(character, '-' | '\'');
    let base =
        |character: char| (!is_minor(character) && !is_combining_mark(character)).then(|| weight(character, as_words));
    let accented = |character: char| (!is_minor(character)).then_some((is_combining_mark(character), character));
    let whole = |character: char| (is_minor(character), character);
    (left().filter_map(base).cmp(right().filter_map(base)))
        .then_with(|| left().filter_map(accented).cmp(right().filter_map(accented)))
        .then_with(|| left().map(whole).cmp(right().map(whole)))
}

/// Punctuation, then digits, then letters.
fn weight(character: char, as_words: bool) -> (u8, char) {
    match character {
        '+' | '<' | '=' | '>' if as_words => (1, char::from(character as u8 - b'+' + 1)),
        '0'..='9' => (1, character),
        'a'..='z' => (2, character),
        'ø' => (2, 'o'),
        'ł' => (2, 'l'),
        'đ' | 'ð' => (2, 'd'),
        'æ' => (2, 'a'),
        'ß' => (2, 's'),
        '\0'..='¿' => (0, character),
        _ => (2, character),
    }
}
