//! Reading a time by a pattern, as .NET's `ParseExact` does.

use super::calendar::{self, Date};
use super::cursor::Cursor;
use super::pattern::{ERA, Field};
use super::{ClockTime, DatePattern, Suffix};

#[derive(Default)]
struct Found {
    year: Option<u32>,
    month: Option<u32>,
    day: Option<u32>,
    weekday: Option<usize>,
    hour: Option<u32>,
    twelve_hour: bool,
    afternoon: Option<bool>,
    minute: Option<u32>,
    second: Option<u32>,
    fraction: Option<u32>,
    suffix: Option<Suffix>,
}

impl DatePattern {
    /// Reads text that fits the pattern from end to end. Missing date parts are those of 0001-01-01.
    pub fn parse(&self, text: &str) -> Option<ClockTime> {
        let mut cursor = Cursor { rest: text };
        let mut found = Found { suffix: self.in_utc.then_some(Suffix::Utc), ..Found::default() };
        let mut fields = self.fields.iter().copied().peekable();
        while let Some(field) = fields.next() {
            // `ss.FFF` also reads `09`, which is what it writes for a whole second.
            let no_fraction = field == Field::Literal('.')
                && !cursor.rest.starts_with('.')
                && fields.next_if(|next| matches!(next, Field::TrimmedFraction(_))).is_some();
            if !no_fraction {
                self.read_field(field, &mut cursor, &mut found)?;
            }
        }
        if cursor.rest.is_empty() { found.assemble() } else { None }
    }

    fn read_field(&self, field: Field, cursor: &mut Cursor, found: &mut Found) -> Option<()> {
        let culture = &self.culture;
        match field {
            Field::Literal(' ') => [' ', '\u{a0}', '\u{202f}'].into_iter().any(|space| cursor.eat(space)).then_some(()),
            Field::Literal(character) => cursor.eat(character).then_some(()),
            Field::Zulu => set(&mut found.suffix, cursor.eat('Z').then_some(Suffix::Utc)?),
            Field::Year(width @ (1 | 2)) => set(&mut found.year, calendar::full_year(cursor.number(width, 2)?)),
            Field::Year(width) => set(&mut found.year, cursor.number(width, width.max(4))?),
            Field::Month(width) => set(&mut found.month, cursor.number(width, 2)?),
            Field::MonthName { .. } => {
                let mut shortened = *cursor;
                let (named, guessed) = (culture.eat_month(cursor), culture.eat_shortened_month(&mut shortened));
                if guessed.is_some() && shortened.rest.len() < cursor.rest.len() {
                    *cursor = shortened;
                    return set(&mut found.month, guessed?);
                }
                set(&mut found.month, named?)
            }
            Field::Day(width) => set(&mut found.day, cursor.number(width, 2)?),
            Field::Weekday { .. } => set(&mut found.weekday, culture.eat_weekday(cursor)?),
            Field::Hour12(width) => {
                found.twelve_hour = true;
                set(&mut found.hour, cursor.number(width, 2).filter(|hour| *hour <= 12)?)
            }
            Field::Hour24(width) => set(&mut found.hour, cursor.number(width, 2)?),
            Field::Minute(width) => set(&mut found.minute, cursor.number(width, 2)?),
            Field::Second(width) => set(&mut found.second, cursor.number(width, 2)?),
            Field::Fraction(digits) => set(&mut found.fraction, cursor.fraction(digits, digits)?),
            Field::TrimmedFraction(digits) => set(&mut found.fraction, cursor.fraction(0, digits)?),
            Field::AmPm { short: false } => set(&mut found.afternoon, culture.eat_am_pm(cursor)?),
            Field::AmPm { short: true } => {
                let initials = culture.0.am_pm.iter().map(|name| &name[..name.ceil_char_boundary(1)]);
                set(&mut found.afternoon, cursor.eat_longest(initials.enumerate())? == 1)
            }
            Field::Kind if cursor.eat('Z') => set(&mut found.suffix, Suffix::Utc),
            Field::Kind if !cursor.rest.starts_with(['+', '-']) => Some(()),
            Field::Kind | Field::Offset(_) => set(&mut found.suffix, Suffix::Offset(cursor.offset()?)),
            Field::Era => (cursor.eat_word(ERA) || cursor.eat_word("AD")).then_some(()),
        }
    }
}

/// A field that appears twice must say the same both times.
fn set<T: PartialEq + Copy>(slot: &mut Option<T>, value: T) -> Option<()> {
    (*slot.get_or_insert(value) == value).then_some(())
}

impl Found {
    fn assemble(self) -> Option<ClockTime> {
        let date = Date { year: self.year.unwrap_or(1), month: self.month.unwrap_or(1), day: self.day.unwrap_or(1) };
        let midnight = date.ticks()?;
        if self.day.is_some() && self.weekday.is_some_and(|weekday| weekday != calendar::weekday(midnight)) {
            return None;
        }
        let hour = match (self.hour, self.afternoon) {
            (Some(hour), Some(afternoon)) if !self.twelve_hour => ((hour >= 12) == afternoon).then_some(hour)?,
            (Some(hour), None) if !self.twelve_hour => hour,
            (hour, afternoon) => calendar::hour_of_day(hour.unwrap_or(0), afternoon.unwrap_or(false))?,
        };
        let time = calendar::time_of_day(hour, self.minute.unwrap_or(0), self.second.unwrap_or(0))?;
        Some(ClockTime::new(midnight + time + i64::from(self.fraction.unwrap_or(0)), self.suffix.unwrap_or_default()))
    }
}
