//! The proleptic Gregorian calendar over ticks: 100 ns steps since 0001-01-01.

use pipeshed_scalar::time;
pub(crate) use pipeshed_scalar::time::{DAY, HOUR, MINUTE, SECOND};

/// The last tick of the year 9999.
pub(crate) const MAX_TICKS: i64 = time::RANGE.end - 1;
/// The digits in a fraction of a second.
pub(crate) const FRACTION_DIGITS: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Date {
    pub year: u32,
    pub month: u32,
    pub day: u32,
}

impl Date {
    /// `ticks` must be in range.
    pub fn of(ticks: i64) -> Date {
        let date = time::civil_date((ticks / DAY) as i32);
        Date { year: date.year() as u32, month: date.month() as u32, day: date.day() as u32 }
    }

    /// The day's first tick, if there is such a day.
    pub fn ticks(self) -> Option<i64> {
        time::day_number(self.year.into(), self.month.into(), self.day.into()).map(|day| i64::from(day) * DAY)
    }
}

pub(crate) fn in_range(ticks: i64) -> Option<i64> {
    (0..=MAX_TICKS).contains(&ticks).then_some(ticks)
}

/// Sunday is 0.
pub(crate) fn weekday(ticks: i64) -> usize {
    ((ticks / DAY + 1) % 7) as usize
}

/// A day that the new month lacks becomes its last.
pub(crate) fn add_months(ticks: i64, months: i64) -> Option<i64> {
    let date = Date::of(ticks);
    let total = u32::try_from(months.checked_add(i64::from(date.year * 12 + date.month - 1))?).ok()?;
    let (year, month) = (total / 12, total % 12 + 1);
    Some((date.day.min(28)..=date.day).rev().find_map(|day| Date { year, month, day }.ticks())? + ticks % DAY)
}

pub(crate) fn time_of_day(hour: u32, minute: u32, second: u32) -> Option<i64> {
    (hour < 24 && minute < 60 && second < 60).then(|| i64::from(hour * 3600 + minute * 60 + second) * SECOND)
}

/// The 24-hour value of an hour that has AM or PM. `13 PM` passes, and `13 AM` does not.
pub(crate) fn hour_of_day(hour: u32, afternoon: bool) -> Option<u32> {
    match (hour, afternoon) {
        (0..=12, false) => Some(hour % 12),
        (0..=11, true) => Some(hour + 12),
        (_, true) => Some(hour),
        (_, false) => None,
    }
}

/// The year that two digits stand for.
pub(crate) fn full_year(short: u32) -> u32 {
    short + if short < 50 { 2000 } else { 1900 }
}
