//! Reading a time without a pattern, as .NET's `DateTime.Parse` does: first find the pieces, then arrange them.

use super::calendar::{self, Date, FRACTION_DIGITS};
use super::culture::Order;
use super::cursor::Cursor;
use super::{ClockTime, Culture, Suffix};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateReading {
    Plain(ClockTime),
    /// There is no culture, and only day-month order fits: `28/10/2024`.
    DayFirst(ClockTime),
    /// There is no culture, and the text reads two ways: `03/04/2024`.
    Ambiguous,
    Invalid,
}

/// Reads a date in data. Text that lacks a year or a date is invalid, since the clock has no say in what data means.
pub fn read_date(text: &str, culture: Option<&Culture>) -> DateReading {
    let Some(pieces) = scan(text, culture.unwrap_or(Culture::english()), true) else { return DateReading::Invalid };
    let read = |order| pieces.ticks(order, None).map(|ticks| ClockTime::new(ticks, pieces.suffix));
    if culture.is_some() || pieces.is_year_first() {
        let order = culture.map_or(Order::Year, |culture| culture.0.order);
        return read(order).map_or(DateReading::Invalid, DateReading::Plain);
    }
    match (read(Order::Month), read(Order::Day)) {
        (Some(month_first), Some(day_first)) if month_first != day_first => DateReading::Ambiguous,
        (Some(time), _) => DateReading::Plain(time),
        (None, Some(time)) => DateReading::DayFirst(time),
        (None, None) => DateReading::Invalid,
    }
}

/// Reads a timestamp in an expression: in English, month first, and with what is missing taken from `today`.
pub(crate) fn read_timestamp(text: &str, today: &dyn Fn() -> Date) -> Option<(i64, Suffix)> {
    let pieces = scan(text, Culture::english(), false)?;
    Some((pieces.ticks(Order::Month, Some(today))?, pieces.suffix))
}

#[derive(Clone, Copy)]
enum Number {
    /// One or two digits.
    Short(u32),
    /// Three or more.
    Year(u32),
}

#[derive(Default)]
struct Pieces {
    numbers: [Option<Number>; 3],
    named_month: Option<u32>,
    weekday: Option<usize>,
    hour: Option<u32>,
    /// Ticks past the hour.
    past_hour: i64,
    afternoon: Option<bool>,
    suffix: Suffix,
}

impl Pieces {
    fn ticks(&self, order: Order, today: Option<&dyn Fn() -> Date>) -> Option<i64> {
        let midnight = self.date(order, today)?.ticks()?;
        if self.weekday.is_some_and(|weekday| weekday != calendar::weekday(midnight)) {
            return None;
        }
        let hour = match self.afternoon {
            Some(afternoon) => calendar::hour_of_day(self.hour?, afternoon)?,
            None => self.hour.unwrap_or(0),
        };
        calendar::in_range(midnight + calendar::time_of_day(hour, 0, 0)? + self.past_hour)
    }

    fn date(&self, order: Order, today: Option<&dyn Fn() -> Date>) -> Option<Date> {
        use Number::{Short, Year};
        let date = |year, month, day| Date { year, month, day };
        let in_order = |year, first, second| match order {
            Order::Day => date(year, second, first),
            Order::Month | Order::Year => date(year, first, second),
        };
        Some(match (self.named_month, self.numbers) {
            (None, [Some(Year(year)), Some(Short(month)), Some(Short(day))]) => date(year, month, day),
            (None, [Some(Short(first)), Some(Short(second)), Some(Year(year))]) => in_order(year, first, second),
            (None, [Some(Short(first)), Some(Short(second)), Some(Short(third))]) => match order {
                Order::Year => date(calendar::full_year(first), second, third),
                Order::Month | Order::Day => in_order(calendar::full_year(third), first, second),
            },
            (None, [Some(Year(year)), Some(Short(month)), None] | [Some(Short(month)), Some(Year(year)), None])
            | (Some(month), [Some(Year(year)), None, None]) => date(year, month, 1),
            (Some(month), [Some(Year(year)), Some(Short(day)), None] | [Some(Short(day)), Some(Year(year)), None]) => {
                date(year, month, day)
            }
            // `05-Mar-24`, or else `99-Mar-05`.
            (Some(month), [Some(Short(first)), Some(Short(second)), None]) => {
                let day_first = date(calendar::full_year(second), month, first);
                if day_first.ticks().is_some() { day_first } else { date(calendar::full_year(first), month, second) }
            }
            (None, [Some(Short(first)), Some(Short(second)), None]) => in_order(today?().year, first, second),
            (Some(month), [Some(Short(day)), None, None]) => date(today?().year, month, day),
            (None, [None, ..]) if self.hour.is_some() => today?(),
            _ => return None,
        })
    }

    fn is_year_first(&self) -> bool {
        matches!(self.numbers[0], Some(Number::Year(_)))
    }

    fn has_whole_date(&self) -> bool {
        self.numbers[if self.named_month.is_some() { 1 } else { 2 }].is_some()
    }
}

struct Scanner<'a> {
    cursor: Cursor<'a>,
    culture: &'a Culture,
    /// Data also has English names in any culture, and months shortened in any way.
    is_data: bool,
    pieces: Pieces,
}

fn scan(text: &str, culture: &Culture, is_data: bool) -> Option<Pieces> {
    let mut scanner = Scanner { cursor: Cursor { rest: text }, culture, is_data, pieces: Pieces::default() };
    loop {
        scanner.cursor.skip_spaces();
        match scanner.cursor.peek() {
            None => return Some(scanner.pieces),
            Some('0'..='9') => scanner.number()?,
            Some('+' | '-') if scanner.pieces.hour.is_some() || scanner.pieces.has_whole_date() => {
                let minutes = scanner.cursor.offset()?;
                scanner.set_suffix(Suffix::Offset(minutes))?;
            }
            Some(ignored @ (',' | '.')) => _ = scanner.cursor.eat(ignored),
            Some(_) => scanner.word()?,
        }
    }
}

impl Scanner<'_> {
    fn number(&mut self) -> Option<()> {
        let digits = self.cursor.count_digits();
        let value = self.cursor.number(1, digits).filter(|_| digits <= 8)?;
        self.cursor.skip_spaces();
        if digits <= 2 && self.eat_time_separator() {
            return self.time(value, 1);
        }
        if digits <= 2 && self.is_bare_hour() {
            return self.pieces.hour.replace(value).is_none().then_some(());
        }
        let free = self.pieces.numbers.iter_mut().find(|slot| slot.is_none())?;
        *free = Some(if digits > 2 { Number::Year(value) } else { Number::Short(value) });
        if self.pieces.is_year_first() && self.pieces.has_whole_date() && self.eat_iso_mark() {
            let hour = self.cursor.number(2, 2).filter(|_| self.cursor.eat(':'))?;
            return self.time(hour, 2);
        }
        self.skip_date_separator();
        Some(())
    }

    /// The number in `1pm` is an hour. Korean puts PM before the time, so there it follows the day.
    fn is_bare_hour(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.peek().is_some_and(char::is_alphabetic)
            && whole_word(&mut ahead, |word| self.culture.eat_am_pm(word)).is_some()
            && !ahead.rest.trim_start().starts_with(|next: char| next.is_ascii_digit() && ahead.rest.contains(':'))
    }

    fn eat_iso_mark(&mut self) -> bool {
        matches!(self.cursor.rest.as_bytes(), [b'T' | b't', b'0'..=b'9', ..]) && self.cursor.eat_word("T")
    }

    /// After a whole date, a hyphen starts an offset.
    fn skip_date_separator(&mut self) {
        const SEPARATORS: [char; 8] = ['/', '-', '年', '月', '日', '년', '월', '일'];
        let is_offset = self.pieces.has_whole_date() && self.cursor.rest.starts_with('-');
        if let Some(rest) = self.cursor.rest.strip_prefix(SEPARATORS).filter(|_| !is_offset) {
            self.cursor.rest = rest;
        }
    }

    /// Finnish writes `5.3.2024 14.07`.
    fn eat_time_separator(&mut self) -> bool {
        self.cursor.eat(':') || (self.pieces.has_whole_date() && self.cursor.eat(self.culture.0.time_separator))
    }

    /// Reads on from the minutes, in fields of at least `fewest` digits.
    fn time(&mut self, hour: u32, fewest: usize) -> Option<()> {
        let minute = self.cursor.number(fewest, 2)?;
        let (mut second, mut fraction) = (0, 0);
        if self.eat_time_separator() {
            second = self.cursor.number(fewest, 2)?;
            let has_fraction = matches!(self.cursor.rest.as_bytes(), [b'.', ..] | [b',', b'0'..=b'9', ..]);
            if has_fraction {
                self.cursor.rest = &self.cursor.rest[1..];
                fraction = self.cursor.fraction(1, FRACTION_DIGITS)?;
                fraction += u32::from(matches!(self.cursor.peek(), Some('5'..='9')));
                self.cursor.number(0, usize::MAX);
            }
        }
        self.pieces.past_hour = calendar::time_of_day(0, minute, second)? + i64::from(fraction);
        (self.cursor.count_digits() == 0 && self.pieces.hour.replace(hour).is_none()).then_some(())
    }

    fn word(&mut self) -> Option<()> {
        let (cursor, pieces) = (&mut self.cursor, &mut self.pieces);
        if whole_word(cursor, |ahead| (ahead.eat_word("Z") || ahead.eat_word("GMT")).then_some(())).is_some() {
            return self.set_suffix(Suffix::Utc);
        }
        if let Some(afternoon) = whole_word(cursor, |ahead| self.culture.eat_am_pm(ahead)) {
            return pieces.afternoon.replace(afternoon).is_none().then_some(());
        }
        for culture in [self.culture, Culture::english()] {
            let mut ahead = *cursor;
            let month = whole_word(&mut ahead, |ahead| culture.eat_month(ahead));
            // Spanish `mar` is both Tuesday and March. It is the day if a month follows.
            let month_follows = || pieces.numbers[0].is_none() && has_month(ahead, culture);
            if (month.is_none() || month_follows())
                && let Some(weekday) = whole_word(cursor, |ahead| culture.eat_weekday(ahead))
            {
                return pieces.weekday.replace(weekday).is_none().then_some(());
            }
            if let Some(month) = month.or_else(|| culture.eat_shortened_month(&mut ahead).filter(|_| self.is_data)) {
                *cursor = ahead;
                pieces.named_month.replace(month).is_none().then_some(())?;
                self.cursor.eat('.');
                self.cursor.skip_spaces();
                self.skip_date_separator();
                return Some(());
            }
        }
        // The quoted words of the long date, such as `de` in `5 de marzo de 2024`.
        let fillers = self.culture.0.long_date.split('\'').skip(1).step_by(2).map(str::trim);
        whole_word(cursor, |ahead| ahead.eat_longest(fillers.enumerate())).map(drop)
    }

    fn set_suffix(&mut self, suffix: Suffix) -> Option<()> {
        (std::mem::replace(&mut self.pieces.suffix, suffix) == Suffix::None).then_some(())
    }
}

/// Runs `read`, and moves on only if it stops at the end of a word.
fn whole_word<'a, T>(cursor: &mut Cursor<'a>, read: impl FnOnce(&mut Cursor<'a>) -> Option<T>) -> Option<T> {
    cursor.attempt(|ahead| read(ahead).filter(|_| !ahead.peek().is_some_and(char::is_alphabetic)))
}

fn has_month(cursor: Cursor, culture: &Culture) -> bool {
    let mut words = cursor.rest.split(|character: char| !character.is_alphabetic()).filter(|word| !word.is_empty());
    words.any(|rest| whole_word(&mut Cursor { rest }, |word| culture.eat_month(word)).is_some())
}
