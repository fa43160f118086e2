//! Searches that ignore case, and whether a letter is composed, but not its accents.

use memchr::memmem;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::call::{Call, Outcome};
use super::{strings, utf16};

/// Stands around each letter, so that `e` does not match the start of `é`. UTF-8 never uses this byte.
const BOUNDARY: u8 = 0xFF;

pub(super) fn index_of(call: &Call) -> Outcome {
    position(call, memmem::find)
}

pub(super) fn last_index_of(call: &Call) -> Outcome {
    position(call, memmem::rfind)
}

pub(super) fn starts_with(call: &Call) -> Outcome {
    let (text, needle) = fold_both(call.string(0)?, call.string(1)?);
    Ok(text.starts_with(&needle).into())
}

pub(super) fn ends_with(call: &Call) -> Outcome {
    let (text, needle) = fold_both(call.string(0)?, call.string(1)?);
    Ok(text.ends_with(&needle).into())
}

fn position(call: &Call, find: fn(&[u8], &[u8]) -> Option<usize>) -> Outcome {
    let text = call.string(0)?;
    let (folded, needle) = fold_both(text, call.string(1)?);
    Ok(match find(&folded, &needle) {
        None => (-1).into(),
        Some(at) if folded.first() != Some(&BOUNDARY) => at.into(),
        Some(at) => {
            let letters_before = memchr::memchr_iter(BOUNDARY, &folded[..at]).count();
            letters(text).take(letters_before).map(utf16::length).sum::<usize>().into()
        }
    })
}

fn fold_both(text: &str, needle: &str) -> (Vec<u8>, Vec<u8>) {
    if text.is_ascii() && needle.is_ascii() {
        return (text.as_bytes().to_ascii_lowercase(), needle.as_bytes().to_ascii_lowercase());
    }
    (fold(text), fold(needle))
}

fn fold(text: &str) -> Vec<u8> {
    let mut folded = vec![BOUNDARY];
    for letter in letters(text) {
        for character in letter.nfd() {
            // Going through upper case unites σ and ς, but would also unite the distinct letters i and ı.
            let plain = if character == 'ı' { character } else { strings::lower(strings::upper(character)) };
            folded.extend_from_slice(plain.encode_utf8(&mut [0; 4]).as_bytes());
        }
        folded.push(BOUNDARY);
    }
    folded
}

/// Each character together with the marks, or the parts of a Hangul syllable, that follow it.
fn letters(mut text: &str) -> impl Iterator<Item = &str> {
    let continues = |character| is_combining_mark(character) || ('\u{1160}'..='\u{11ff}').contains(&character);
    std::iter::from_fn(move || {
        let next = text.char_indices().skip(1).find(|(_, character)| !continues(*character));
        let (letter, rest) = text.split_at(next.map_or(text.len(), |(at, _)| at));
        text = rest;
        (!letter.is_empty()).then_some(letter)
    })
}
