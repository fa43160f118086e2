//! Durations in .NET's `TimeSpan` notation.

use jiff::SignedDuration;

use super::calendar::{self, DAY, FRACTION_DIGITS, SECOND};
use super::cursor::Cursor;

/// Reads `[-][d.]h:m:s[.f]` and `[-]d:h:m:s[.f]`. Hours stop at 23, and minutes and seconds at 59.
pub fn parse_timespan(text: &str) -> Option<SignedDuration> {
    let mut cursor = Cursor { rest: text.trim() };
    let negative = cursor.eat('-');
    let after_days = if text.matches(':').count() == 3 { ':' } else { '.' };
    let mut field = |most, then| cursor.attempt(|ahead| ahead.number(1, most).filter(|_| ahead.eat(then)));
    let (days, hours, minutes) = (field(8, after_days).unwrap_or(0), field(2, ':')?, field(2, ':')?);
    let time = calendar::time_of_day(hours, minutes, cursor.number(1, 2)?)?;
    let fraction = if cursor.eat('.') { cursor.fraction(1, FRACTION_DIGITS)? } else { 0 };
    let ticks = i64::from(days).checked_mul(DAY)?.checked_add(time + i64::from(fraction))?;
    let span = SignedDuration::new(ticks / SECOND, (ticks % SECOND * 100) as i32);
    cursor.rest.is_empty().then_some(if negative { -span } else { span })
}

/// .NET's `c` format: `[-][d.]hh:mm:ss[.fffffff]`.
pub fn timespan_text(span: SignedDuration) -> String {
    let (seconds, fraction) = (span.as_secs().unsigned_abs(), span.subsec_nanos().unsigned_abs() / 100);
    let sign = if span.is_negative() && (seconds, fraction) != (0, 0) { "-" } else { "" };
    let days = if seconds < 86_400 { String::new() } else { format!("{}.", seconds / 86_400) };
    let fraction = if fraction == 0 { String::new() } else { format!(".{fraction:07}") };
    format!("{sign}{days}{:02}:{:02}:{:02}{fraction}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60)
}
