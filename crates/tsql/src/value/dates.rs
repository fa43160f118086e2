//! Dates and times: their precision, and their text under `us_english`.

use pipeshed_scalar::time::{self, DAY, Fraction, HOUR, MINUTE, SECOND};
use pipeshed_scalar::{Scalar, Type};

use crate::{Error, Result, SqlType};

pub const YEAR_1900: i64 = 693_595 * DAY;
const YEAR_1753: i64 = 639_905 * DAY;
const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

pub fn nearest(ticks: i64, step: i64) -> i64 {
    (ticks + step / 2) / step * step
}

fn in_300ths(ticks: i64) -> i64 {
    let count = (ticks % SECOND * 300 + SECOND / 2) / SECOND;
    ticks - ticks % SECOND + (count * SECOND + 150) / 300
}

/// Rounds a time to the type's precision, and checks its range.
pub fn round(value: &Scalar<'_>, to: SqlType) -> Result<Scalar<'static>> {
    let (ticks, minutes) = match *value {
        Scalar::DateTimeOffset(ticks, minutes) => (ticks, minutes),
        Scalar::DateTime(ticks) | Scalar::Time(ticks) => (ticks, 0),
        _ => return Ok(value.clone().into_owned()),
    };
    let (step, end) = (to.resolution(), if matches!(to, SqlType::Time(_)) { DAY } else { time::RANGE.end });
    let (rounded, range) = match to {
        _ if !time::RANGE.contains(&ticks) => (ticks, time::RANGE),
        SqlType::DateTime => (in_300ths(ticks), YEAR_1753..end),
        SqlType::SmallDateTime => (nearest(in_300ths(ticks), MINUTE), YEAR_1900..YEAR_1900 + 65_536 * DAY),
        _ => (nearest(ticks, step).min(end - step), time::RANGE),
    };
    match to.interim() {
        _ if !range.contains(&rounded) => Err(Error::sql(242, format!("The value is out of range for {to}."))),
        Type::Time => Ok(Scalar::Time(rounded)),
        Type::DateTimeOffset => Ok(Scalar::DateTimeOffset(rounded, minutes)),
        _ => Ok(Scalar::DateTime(rounded)),
    }
}

/// What the value's own clock shows, and that clock's offset. A time alone is on 1900-01-01.
pub fn clock(value: &Scalar<'_>) -> (i64, i16) {
    match *value {
        Scalar::Date(day) => (i64::from(day) * DAY, 0),
        Scalar::DateTime(ticks) => (ticks, 0),
        Scalar::DateTimeOffset(ticks, minutes) => (time::local(ticks, minutes), minutes),
        Scalar::Time(ticks) => (YEAR_1900 + ticks, 0),
        _ => (YEAR_1900, 0),
    }
}

pub fn from_clock(ticks: i64, minutes: i16, to: SqlType) -> Scalar<'static> {
    match to.interim() {
        Type::Date => Scalar::Date((ticks / DAY) as i32),
        Type::Time => Scalar::Time(ticks % DAY),
        Type::DateTimeOffset => Scalar::DateTimeOffset(time::local(ticks, -minutes), minutes),
        _ => Scalar::DateTime(ticks),
    }
}

/// The outer error is for text that SQL Server may read though this does not; None is for text that is no date.
pub fn parse(text: &str, to: SqlType, style: Option<u64>) -> Result<Option<Scalar<'static>>> {
    let lower = text.to_ascii_lowercase();
    if MONTHS.iter().any(|month| lower.contains(&month.to_ascii_lowercase())) {
        return Err(Error::unsupported(format!("dates with month names, such as '{text}'")));
    }
    let is_day_first = match style {
        None | Some(0 | 1 | 8 | 10 | 20 | 21 | 23 | 101 | 102 | 108 | 110 | 111 | 112 | 120 | 121 | 126 | 127) => false,
        Some(3..=5 | 103..=105) => true,
        Some(style) => return Err(Error::unsupported(format!("reading dates in style {style}"))),
    };
    let (date, rest) = match lower.split_once([' ', 't']) {
        Some((date, rest)) if !date.contains(':') && !rest.trim().starts_with(['a', 'p']) => (date, rest.trim()),
        _ if lower.contains(':') || lower.ends_with('m') => ("", lower.as_str()),
        _ => (lower.as_str(), ""),
    };
    let (clock, zone) = rest.split_at(rest.find(['+', '-', 'z']).unwrap_or(rest.len()));
    let is_old_type = matches!(to, SqlType::DateTime | SqlType::SmallDateTime);
    let parsed = || {
        let minutes = parse_offset(zone).filter(|_| !is_old_type || matches!(zone, "" | "z"))?;
        let clock = parse_clock(clock.trim(), if is_old_type { 3 } else { 9 })?;
        let ticks = parse_day(date, is_day_first)? + clock;
        Some(from_clock(if to == SqlType::Date { ticks - clock } else { ticks }, minutes, to))
    };
    Ok(parsed())
}

fn digits(text: &str) -> Option<i64> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

fn parse_day(text: &str, is_day_first: bool) -> Option<i64> {
    let (year, month, day) = match Vec::from_iter(text.split(['-', '/', '.']))[..] {
        [""] => return Some(YEAR_1900),
        [year] if year.len() == 4 => (year, "1", "1"),
        [all] if matches!(all.len(), 6 | 8) && all.is_ascii() => {
            let (year, rest) = all.split_at(all.len() - 4);
            (year, &rest[..2], &rest[2..])
        }
        [year, month, day] if year.len() == 4 => (year, month, day),
        [day, month, year] if is_day_first => (year, month, day),
        [month, day, year] => (year, month, day),
        _ => return None,
    };
    let year = match (digits(year)?, year.len()) {
        (year @ 0..50, 1 | 2) => 2000 + year,
        (year, 1 | 2) => 1900 + year,
        (year, 4) => year,
        _ => return None,
    };
    Some(i64::from(time::day_number(year, digits(month)?, digits(day)?)?) * DAY)
}

fn parse_clock(text: &str, most_digits: usize) -> Option<i64> {
    if text.is_empty() {
        return Some(0);
    }
    let half = text.strip_suffix("am").map(|rest| (rest, 0)).or(text.strip_suffix("pm").map(|rest| (rest, 12)));
    let text = half.map_or(text, |(rest, _)| rest.trim_end());
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let (hour, minute, second, milliseconds) = match whole.split(':').map(digits).collect::<Option<Vec<_>>>()?[..] {
        [hour] if half.is_some() => (hour, 0, 0, 0),
        [hour, minute] => (hour, minute, 0, 0),
        [hour, minute, second] => (hour, minute, second, 0),
        [hour, minute, second, milliseconds @ 0..1000] => (hour, minute, second, milliseconds),
        _ => return None,
    };
    let hour = match half {
        Some((_, shift)) if hour <= 12 => hour % 12 + shift,
        Some((_, 0)) => return None,
        _ => hour,
    };
    let nanoseconds = digits(&format!("{fraction:0<9}")).filter(|_| fraction.len() <= most_digits)?;
    let is_valid = hour < 24 && minute < 60 && second < 60;
    is_valid.then(|| hour * HOUR + minute * MINUTE + second * SECOND + milliseconds * 10_000 + (nanoseconds + 50) / 100)
}

fn parse_offset(text: &str) -> Option<i16> {
    if matches!(text, "" | "z") {
        return Some(0);
    }
    let (hours, minutes) = text[1..].trim().split_once(':')?;
    let total = digits(hours).filter(|hours| *hours <= 14)? * 60 + digits(minutes).filter(|minutes| *minutes < 60)?;
    (total <= 14 * 60).then_some(if text.starts_with('-') { -total } else { total } as i16)
}

pub fn format(value: &Scalar<'_>, from: SqlType, style: Option<u64>) -> Result<String> {
    let is_old_type = matches!(from, SqlType::DateTime | SqlType::SmallDateTime);
    let style = style.unwrap_or(if is_old_type { 0 } else { 121 });
    let (ticks, minutes) = clock(&super::cast::for_client(value.clone(), from));
    let date = time::civil_date((ticks / DAY) as i32);
    let (year, month, day) = (date.year(), date.month(), date.day());
    let (has_date, has_time) = (!matches!(from, SqlType::Time(_)), from != SqlType::Date);
    let iso = |separator: &str, fraction_digits: u8| {
        let mut text = Vec::new();
        if has_date {
            time::write_date((ticks / DAY) as i32, &mut text);
        }
        if has_time {
            text.extend(separator.bytes().filter(|_| has_date));
            time::write_time(ticks % DAY, Fraction::Digits(fraction_digits), &mut text);
        }
        if matches!(from, SqlType::DateTimeOffset(_)) {
            text.extend((separator == " ").then_some(b' '));
            time::write_offset(minutes, &mut text);
        }
        String::from_utf8_lossy(&text).into_owned()
    };
    let fraction_digits = from.fraction_digits().unwrap_or(3);
    let (hour, minute, second) = (ticks % DAY / HOUR, ticks % HOUR / MINUTE, ticks % MINUTE / SECOND);
    Ok(match style {
        0 | 100 if is_old_type => {
            let half = if hour < 12 { "AM" } else { "PM" };
            format!("{} {day:2} {year} {:2}:{minute:02}{half}", MONTHS[month as usize - 1], (hour + 11) % 12 + 1)
        }
        20 | 120 => iso(" ", 0),
        21 | 25 | 121 => iso(" ", fraction_digits),
        126 => iso("T", if ticks % SECOND == 0 { 0 } else { fraction_digits }),
        8 | 24 | 108 if has_time => format!("{hour:02}:{minute:02}:{second:02}"),
        23 if has_date => format!("{year:04}-{month:02}-{day:02}"),
        101 if has_date => format!("{month:02}/{day:02}/{year:04}"),
        102 if has_date => format!("{year:04}.{month:02}.{day:02}"),
        103 if has_date => format!("{day:02}/{month:02}/{year:04}"),
        104 if has_date => format!("{day:02}.{month:02}.{year:04}"),
        105 if has_date => format!("{day:02}-{month:02}-{year:04}"),
        110 if has_date => format!("{month:02}-{day:02}-{year:04}"),
        111 if has_date => format!("{year:04}/{month:02}/{day:02}"),
        112 if has_date => format!("{year:04}{month:02}{day:02}"),
        _ => return Err(Error::unsupported(format!("converting {from} to text in style {style}"))),
    })
}
