//! The proleptic Gregorian calendar over ticks: 100 ns steps since 0001-01-01.

pub(crate) const SECOND: i64 = 10_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;
/// The last tick of the year 9999.
pub(crate) const MAX_TICKS: i64 = 3_652_059 * DAY - 1;
/// The digits in a fraction of a second.
pub(crate) const FRACTION_DIGITS: usize = 7;

/// The arithmetic starts years in March, which puts the leap day last. The year 1 begins this far into such a year 0.
const MARCH_TO_JANUARY: u32 = 306;
const DAYS_IN_400_YEARS: u32 = 146_097;
const DAYS_IN_4_YEARS: u32 = 1461;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Date {
    pub year: u32,
    pub month: u32,
    pub day: u32,
}

impl Date {
    /// `ticks` must be in range.
    pub fn of(ticks: i64) -> Date {
        // Counting quarter days makes every century, and every year in one, the same length.
        let quarters = 4 * ((ticks / DAY) as u32 + MARCH_TO_JANUARY) + 3;
        let in_century = (quarters % DAYS_IN_400_YEARS) | 3;
        let year = 100 * (quarters / DAYS_IN_400_YEARS) + in_century / DAYS_IN_4_YEARS;
        let day_of_year = in_century % DAYS_IN_4_YEARS / 4;
        let months = (5 * day_of_year + 2) / 153;
        Date {
            year: year + u32::from(months >= 10),
            month: (months + 2) % 12 + 1,
            day: day_of_year - days_in(months) + 1,
        }
    }

    /// The day's first tick, if there is such a day.
    pub fn ticks(self) -> Option<i64> {
        let exists = (1..=9999).contains(&self.year)
            && (1..=12).contains(&self.month)
            && (1..=month_length(self.year, self.month)).contains(&self.day);
        exists.then(|| {
            let year = self.year - u32::from(self.month <= 2);
            let days = 365 * year + year / 4 - year / 100 + year / 400 + days_in((self.month + 9) % 12) + self.day - 1;
            i64::from(days - MARCH_TO_JANUARY) * DAY
        })
    }
}

/// The days in so many months from March on. Every five of them have 153.
fn days_in(months: u32) -> u32 {
    (153 * months + 2) / 5
}

fn month_length(year: u32, month: u32) -> u32 {
    match month {
        2 if year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400)) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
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
    Some(Date { year, month, day: date.day.min(month_length(year, month)) }.ticks()? + ticks % DAY)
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
