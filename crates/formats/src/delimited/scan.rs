//! Finds the bytes that matter, 64 at a time, and the end of a quoted value.

use wide::u8x16;

/// The zero bytes that must follow a text, so that blocks can be loaded without minding its end.
pub const PADDING: usize = 64;

pub struct Finder<'a, const NEEDLES: usize> {
    padded: &'a [u8],
    needles: [u8x16; NEEDLES],
    block_start: usize,
    /// A bit for each needle in the 64 bytes from `block_start`.
    matches: u64,
}

impl<'a, const NEEDLES: usize> Finder<'a, NEEDLES> {
    pub fn new(padded: &'a [u8], needles: [u8; NEEDLES]) -> Self {
        let mut finder = Finder { padded, needles: needles.map(u8x16::splat), block_start: 0, matches: 0 };
        finder.load(0);
        finder
    }

    #[inline(always)]
    fn load(&mut self, start: usize) {
        let (lanes, _) = self.padded[start..start + 64].as_chunks::<16>();
        self.block_start = start;
        self.matches = lanes.iter().enumerate().fold(0, |matches, (index, lane)| {
            let lane = u8x16::from_array(*lane);
            let hits = self.needles.iter().fold(u8x16::splat(0), |hits, needle| hits | lane.simd_eq(*needle));
            matches | u64::from(hits.to_bitmask()) << (16 * index)
        });
    }

    /// The first needle at or after `from`, or the text's length. `from` may not go back.
    #[inline(always)]
    pub fn next(&mut self, mut from: usize) -> usize {
        let length = self.padded.len() - PADDING;
        loop {
            let offset = from - self.block_start;
            if offset < 64 {
                let ahead = self.matches >> offset;
                if ahead != 0 {
                    return (from + ahead.trailing_zeros() as usize).min(length);
                }
                from = self.block_start + 64;
            }
            if from >= length {
                return length;
            }
            self.load(from);
        }
    }
}

pub struct Quotes<'a> {
    text: &'a [u8],
    pub quote: u8,
    escape: u8,
    finder: Finder<'a, 2>,
}

/// A quoted value's end.
pub struct Closing {
    pub at: usize,
    pub has_escapes: bool,
    /// It has `""` although the dialect escapes with another character.
    pub has_foreign_doubling: bool,
}

impl<'a> Quotes<'a> {
    pub fn new(padded: &'a [u8], quote: u8, escape: Option<u8>) -> Quotes<'a> {
        let escape = escape.unwrap_or(quote);
        Quotes { text: &padded[..padded.len() - PADDING], quote, escape, finder: Finder::new(padded, [quote, escape]) }
    }

    pub fn next_quote(&mut self, mut from: usize) -> Option<usize> {
        loop {
            let at = self.finder.next(from);
            if *self.text.get(at)? == self.quote {
                return Some(at);
            }
            from = at + 1;
        }
    }

    /// Whether the byte at `at` makes the next one literal.
    #[inline(always)]
    fn escapes_next(&self, at: usize) -> bool {
        let (byte, next) = (self.text[at], self.text.get(at + 1).copied());
        (byte == self.quote || byte == self.escape) && (next == Some(self.quote) || next == Some(byte))
    }

    /// None if the value that opens at `opening` does not close within the text.
    #[inline(always)]
    pub fn closing(&mut self, opening: usize) -> Option<Closing> {
        let mut closing = Closing { at: opening, has_escapes: false, has_foreign_doubling: false };
        loop {
            closing.at = self.finder.next(closing.at + 1);
            let is_quote = *self.text.get(closing.at)? == self.quote;
            if self.escapes_next(closing.at) {
                closing.has_escapes = true;
                closing.has_foreign_doubling |= is_quote && self.escape != self.quote;
                closing.at += 1;
            } else if is_quote {
                return Some(closing);
            }
        }
    }

    pub fn unescape(&self, mut start: usize, end: usize, out: &mut Vec<u8>) {
        while start < end {
            start += usize::from(self.escapes_next(start));
            out.push(self.text[start]);
            start += 1;
        }
    }
}
