//! `LIKE`.

use std::cmp::Ordering;

use super::collation::{compare, fold};

enum Piece {
    AnyRun,
    AnyOne,
    /// Ranges of characters, and whether to match those outside them.
    Set(Vec<(char, char)>, bool),
    Literal(char),
}

fn pieces(pattern: &str, escape: Option<char>) -> Option<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut rest = pattern.chars().peekable();
    while let Some(character) = rest.next() {
        pieces.push(match character {
            _ if Some(character) == escape => Piece::Literal(fold(rest.next()?)),
            '%' => Piece::AnyRun,
            '_' => Piece::AnyOne,
            '[' => {
                let (is_negated, mut ranges) = (rest.next_if_eq(&'^').is_some(), Vec::new());
                while let Some(first) = Some(rest.next()?).filter(|each| *each != ']') {
                    let first = if Some(first) == escape { rest.next()? } else { first };
                    let is_range = rest.peek() == Some(&'-') && rest.clone().nth(1) != Some(']');
                    ranges.push((first, if is_range { rest.nth(1)? } else { first }));
                }
                Piece::Set(ranges, is_negated)
            }
            _ => Piece::Literal(fold(character)),
        });
    }
    Some(pieces)
}

impl Piece {
    fn accepts(&self, character: char) -> bool {
        let order = |other: char| compare(character.encode_utf8(&mut [0; 4]), other.encode_utf8(&mut [0; 4]), false);
        match self {
            Piece::Literal(literal) => *literal == fold(character),
            Piece::Set(ranges, is_negated) => {
                ranges.iter().any(|(low, high)| order(*low) != Ordering::Less && order(*high) != Ordering::Greater)
                    != *is_negated
            }
            Piece::AnyRun | Piece::AnyOne => true,
        }
    }
}

/// A pattern that is cut off matches nothing. Unless it is Unicode, the text's trailing spaces need no match.
pub fn matches(text: &str, pattern: &str, escape: Option<char>, is_unicode: bool) -> bool {
    let Some(pieces) = pieces(pattern, escape) else { return false };
    let text = Vec::from_iter(text.chars());
    let end =
        if is_unicode { text.len() } else { text.iter().rposition(|each| *each != ' ').map_or(0, |last| last + 1) };
    let (mut piece, mut at, mut last_run) = (0, 0, None);
    loop {
        match (pieces.get(piece), text.get(at)) {
            (None, _) if at >= end => return true,
            (Some(Piece::AnyRun), _) => (piece, last_run) = (piece + 1, Some((piece + 1, at))),
            (Some(next), Some(character)) if next.accepts(*character) => (piece, at) = (piece + 1, at + 1),
            _ => match last_run {
                Some((after_run, from)) if from < text.len() => {
                    (piece, at, last_run) = (after_run, from + 1, Some((after_run, from + 1)))
                }
                _ => return false,
            },
        }
    }
}
