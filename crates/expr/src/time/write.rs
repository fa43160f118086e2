//! Writing a time by a pattern.

use super::calendar::{self, DAY, Date, FRACTION_DIGITS, MAX_TICKS, MINUTE, SECOND};
use super::pattern::{ERA, Field};
use super::{ClockTime, DatePattern, Suffix};

impl DatePattern {
    /// Appends UTF-8 text. A time outside the years 1 to 9999 is written as the nearest inside them.
    pub fn write(&self, time: ClockTime, out: &mut Vec<u8>) {
        let suffix = match time.offset_minutes {
            None => Suffix::None,
            Some(0) => Suffix::Utc,
            Some(minutes) => Suffix::Offset(minutes),
        };
        self.write_fields(time.ticks, suffix, out);
    }

    pub(crate) fn text(&self, ticks: i64, suffix: Suffix) -> String {
        let mut out = Vec::with_capacity(40);
        self.write_fields(ticks, suffix, &mut out);
        String::from_utf8(out).unwrap_or_default()
    }

    fn write_fields(&self, ticks: i64, suffix: Suffix, out: &mut Vec<u8>) {
        let shift = if self.in_utc { i64::from(suffix.minutes()) * MINUTE } else { 0 };
        let ticks = ticks.saturating_sub(shift).clamp(0, MAX_TICKS);
        let Date { year, month, day } = Date::of(ticks);
        let (seconds, fraction) = ((ticks % DAY / SECOND) as u32, (ticks % SECOND) as u32);
        let hour = seconds / 3600;
        let leading = |digits: usize| fraction / 10_u32.pow((FRACTION_DIGITS - digits) as u32);
        let culture = &*self.culture.0;
        let start = out.len();
        for &field in &self.fields {
            match field {
                Field::Literal(character) => write_char(character, out),
                Field::Zulu => out.push(b'Z'),
                Field::Year(width) => write_number(if width <= 2 { year % 100 } else { year }, width, out),
                Field::Month(width) => write_number(month, width, out),
                Field::MonthName { short } => write_name(self.month_names(short), month as usize - 1, out),
                Field::Day(width) => write_number(day, width, out),
                Field::Weekday { short } => {
                    let names = if short { culture.short_weekdays } else { culture.weekdays };
                    write_name(names, calendar::weekday(ticks), out);
                }
                Field::Hour12(width) => write_number((hour + 11) % 12 + 1, width, out),
                Field::Hour24(width) => write_number(hour, width, out),
                Field::Minute(width) => write_number(seconds / 60 % 60, width, out),
                Field::Second(width) => write_number(seconds % 60, width, out),
                Field::Fraction(digits) => write_number(leading(digits), digits, out),
                Field::TrimmedFraction(digits) if leading(digits) == 0 => {
                    if out[start..].ends_with(b".") {
                        out.pop();
                    }
                }
                Field::TrimmedFraction(digits) => {
                    write_number(leading(digits), digits, out);
                    while out.pop_if(|digit| *digit == b'0').is_some() {}
                }
                Field::AmPm { short } => {
                    let name = culture.am_pm[usize::from(hour >= 12)];
                    name.chars().take(if short { 1 } else { name.len() }).for_each(|letter| write_char(letter, out));
                }
                Field::Kind => match suffix {
                    Suffix::None => {}
                    Suffix::Utc => out.push(b'Z'),
                    Suffix::Offset(minutes) => write_offset(minutes, 3, out),
                },
                Field::Offset(length) => write_offset(suffix.minutes(), length, out),
                Field::Era => out.extend_from_slice(ERA.as_bytes()),
            }
        }
    }

    fn month_names(&self, short: bool) -> &'static [&'static str] {
        let culture = &*self.culture.0;
        if short {
            culture.short_months
        } else if self.fields.iter().any(|field| matches!(field, Field::Day(_))) {
            culture.months_with_day
        } else {
            culture.months
        }
    }
}

fn write_char(character: char, out: &mut Vec<u8>) {
    if character.is_ascii() {
        out.push(character as u8);
    } else {
        out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

fn write_name(names: &[&str], index: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(names.get(index).map_or("", |name| name.trim()).as_bytes());
}

fn write_number(number: u32, width: usize, out: &mut Vec<u8>) {
    if width == 2 && number < 100 {
        return out.extend_from_slice(&[b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]);
    }
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    out.extend(std::iter::repeat_n(b'0', width.saturating_sub(digits.len())));
    out.extend_from_slice(digits.as_bytes());
}

/// Runs of 1, 2 and 3 give `+5`, `+05` and `+05:30`.
fn write_offset(minutes: i16, length: usize, out: &mut Vec<u8>) {
    out.push(if minutes < 0 { b'-' } else { b'+' });
    let minutes = u32::from(minutes.unsigned_abs());
    write_number(minutes / 60, length.min(2), out);
    if length > 2 {
        out.push(b':');
        write_number(minutes % 60, 2, out);
    }
}
