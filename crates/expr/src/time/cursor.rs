//! The small pieces that every reader of dates and durations needs.

use super::calendar::FRACTION_DIGITS;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub rest: &'a str,
}

impl Cursor<'_> {
    pub fn peek(self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn eat(&mut self, character: char) -> bool {
        self.rest.strip_prefix(character).map(|rest| self.rest = rest).is_some()
    }

    pub fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start();
    }

    /// Runs `read`, and moves on only if it succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Takes `word` in any case. An empty word never matches.
    pub fn eat_word(&mut self, word: &str) -> bool {
        let mut rest = self.rest.chars();
        let same = |found: char, wanted: char| {
            found.eq_ignore_ascii_case(&wanted) || (!found.is_ascii() && found.to_lowercase().eq(wanted.to_lowercase()))
        };
        let matches =
            !word.is_empty() && word.chars().all(|wanted| rest.next().is_some_and(|found| same(found, wanted)));
        if matches {
            self.rest = rest.as_str();
        }
        matches
    }

    /// Takes the longest of the `names` that comes next, with or without its final point, and gives its index.
    pub fn eat_longest<'n>(&mut self, names: impl Iterator<Item = (usize, &'n str)>) -> Option<usize> {
        let found = names.filter_map(|(index, name)| {
            let mut ahead = *self;
            ahead.eat_word(name.trim_end_matches('.')).then(|| {
                if name.ends_with('.') {
                    ahead.eat('.');
                }
                (index, ahead)
            })
        });
        let (index, ahead) = found.min_by_key(|(_, ahead)| ahead.rest.len())?;
        *self = ahead;
        Some(index)
    }

    pub fn count_digits(self) -> usize {
        self.rest.bytes().take_while(u8::is_ascii_digit).count()
    }

    /// Takes as many digits as there are, from `fewest` to `most`.
    pub fn number(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let (mut value, mut count) = (0_u32, 0);
        for digit in self.rest.bytes().take(most).take_while(u8::is_ascii_digit) {
            value = value.saturating_mul(10).saturating_add(u32::from(digit - b'0'));
            count += 1;
        }
        (count >= fewest).then(|| {
            self.rest = &self.rest[count..];
            value
        })
    }

    /// Takes the digits of a fraction of a second, at most seven, and gives ticks.
    pub fn fraction(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let before = self.rest.len();
        let value = self.number(fewest, most)?;
        Some(value * 10_u32.pow((FRACTION_DIGITS - (before - self.rest.len())) as u32))
    }

    /// Takes `+2`, `+02`, `-530`, `-0800` or `+05:30`, and gives minutes.
    pub fn offset(&mut self) -> Option<i16> {
        let sign = if self.eat('-') { -1 } else { self.eat('+').then_some(1)? };
        let (hours, minutes) = match self.count_digits() {
            1 | 2 => (self.number(1, 2)?, if self.eat(':') { self.number(1, 2)? } else { 0 }),
            count @ (3 | 4) => (self.number(1, count - 2)?, self.number(2, 2)?),
            _ => return None,
        };
        let total = hours * 60 + minutes;
        (minutes < 60 && total <= 14 * 60).then_some(sign * total as i16)
    }
}
