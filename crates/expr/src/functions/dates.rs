//! Date functions. A timestamp is text on the way in and on the way out.

use super::call::{Call, Fault, Outcome};
use crate::time::calendar::{self, DAY, Date, HOUR, MINUTE, SECOND};
use crate::time::{Suffix, Zone, read_timestamp, round_trip_text};
use crate::{ClockTime, Culture, DatePattern, DateReading, read_date};

const OUT_OF_RANGE: Fault = Fault::Call("gives a time outside the years 1 to 9999");

/// Text with an offset is shifted to UTC, so the only offset here is zero.
#[derive(Clone, Copy)]
struct Stamp {
    ticks: i64,
    suffix: Suffix,
}

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Ticks(i64),
    Months(i64),
}

impl Unit {
    pub const SECOND: Unit = Unit::Ticks(SECOND);
    pub const MINUTE: Unit = Unit::Ticks(MINUTE);
    pub const HOUR: Unit = Unit::Ticks(HOUR);
    pub const DAY: Unit = Unit::Ticks(DAY);
    pub const MONTH: Unit = Unit::Months(1);
}

pub(super) fn utc_now(call: &Call) -> Outcome {
    format(call, now(call), 0)
}

pub(super) fn format_date_time(call: &Call) -> Outcome {
    let stamp = stamp(call)?;
    let Some(name) = call.optional_string(2)? else { return format(call, stamp, 1) };
    let culture = Culture::named(name).ok_or(Fault::needs(2, "a culture such as 'en-GB'"))?;
    format_in(call, stamp, 1, &culture)
}

pub(super) fn add(call: &Call, unit: Unit) -> Outcome {
    format(call, shift(stamp(call)?, call.int(1)?, unit)?, 2)
}

pub(super) fn shift_time(call: &Call, sign: i64) -> Outcome {
    format(call, shift(stamp(call)?, call.int(1)?.saturating_mul(sign), unit(call, 2)?)?, 3)
}

pub(super) fn shift_now(call: &Call, sign: i64) -> Outcome {
    format(call, shift(now(call), call.int(0)?.saturating_mul(sign), unit(call, 1)?)?, 2)
}

pub(super) fn start_of(call: &Call, unit: Unit) -> Outcome {
    let Stamp { ticks, suffix } = stamp(call)?;
    let ticks = match unit {
        Unit::Ticks(length) => ticks - ticks % length,
        Unit::Months(_) => ticks - ticks % DAY - i64::from(Date::of(ticks).day - 1) * DAY,
    };
    format(call, Stamp { ticks, suffix }, 1)
}

pub(super) fn day_of_month(call: &Call) -> Outcome {
    Ok(Date::of(stamp(call)?.ticks).day.into())
}

pub(super) fn day_of_week(call: &Call) -> Outcome {
    Ok(calendar::weekday(stamp(call)?.ticks).into())
}

pub(super) fn day_of_year(call: &Call) -> Outcome {
    let ticks = stamp(call)?.ticks;
    let new_year = Date { month: 1, day: 1, ..Date::of(ticks) }.ticks().ok_or(OUT_OF_RANGE)?;
    Ok(((ticks - new_year) / DAY + 1).into())
}

pub(super) fn ticks(call: &Call) -> Outcome {
    Ok(stamp(call)?.ticks.into())
}

pub(super) fn convert_from_utc(call: &Call) -> Outcome {
    let stamp = stamp(call)?;
    if stamp.suffix != Suffix::Utc {
        return Err(Fault::needs(0, "a UTC timestamp that ends with Z"));
    }
    format(call, in_zone(stamp.ticks, zone(call, 1)?)?, 2)
}

pub(super) fn convert_to_utc(call: &Call) -> Outcome {
    let (stamp, source) = (stamp(call)?, zone(call, 1)?);
    if stamp.suffix != Suffix::None && !(stamp.suffix == Suffix::Utc && source.is_utc()) {
        return Err(Fault::needs(0, "a timestamp without Z or an offset"));
    }
    format(call, Stamp { ticks: utc_ticks(stamp, source)?, suffix: Suffix::Utc }, 2)
}

pub(super) fn convert_time_zone(call: &Call) -> Outcome {
    format(call, in_zone(utc_ticks(stamp(call)?, zone(call, 1)?)?, zone(call, 2)?)?, 3)
}

fn utc_ticks(stamp: Stamp, source: &Zone) -> Outcome<i64> {
    if stamp.suffix != Suffix::None {
        return Ok(stamp.ticks);
    }
    let offset = source.offset_of_local(stamp.ticks);
    in_range(stamp.ticks - offset.ok_or(Fault::needs(0, "a time that daylight saving does not skip or repeat"))?)
}

fn in_zone(utc: i64, target: &Zone) -> Outcome<Stamp> {
    let suffix = if target.is_utc() { Suffix::Utc } else { Suffix::None };
    Ok(Stamp { ticks: in_range(utc + target.offset_at(utc))?, suffix })
}

fn shift(stamp: Stamp, amount: i64, unit: Unit) -> Outcome<Stamp> {
    let ticks = match unit {
        Unit::Ticks(length) => stamp.ticks.saturating_add(amount.saturating_mul(length)),
        Unit::Months(count) => calendar::add_months(stamp.ticks, amount.saturating_mul(count)).ok_or(OUT_OF_RANGE)?,
    };
    Ok(Stamp { ticks: in_range(ticks)?, ..stamp })
}

fn in_range(ticks: i64) -> Outcome<i64> {
    calendar::in_range(ticks).ok_or(OUT_OF_RANGE)
}

fn now(call: &Call) -> Stamp {
    Stamp { ticks: ClockTime::from(call.context.now()).ticks, suffix: Suffix::Utc }
}

/// The first argument as a timestamp.
fn stamp(call: &Call) -> Outcome<Stamp> {
    const EXPECTED: &str = "a timestamp such as '2024-03-05T14:07:09Z'";
    let text = call.values[0].as_str().ok_or(Fault::needs(0, EXPECTED))?;
    match read_timestamp(text, &|| Date::of(now(call).ticks)) {
        Some((ticks, Suffix::Offset(minutes))) => {
            Ok(Stamp { ticks: in_range(ticks - i64::from(minutes) * MINUTE)?, suffix: Suffix::Offset(0) })
        }
        Some((ticks, suffix)) => Ok(Stamp { ticks, suffix }),
        None if matches!(read_date(text, None), DateReading::DayFirst(_)) => {
            Err(Fault::explained(0, EXPECTED, "expressions read the month before the day"))
        }
        None => Err(Fault::needs(0, EXPECTED)),
    }
}

fn unit(call: &Call, index: usize) -> Outcome<Unit> {
    Ok(match call.string(index)?.to_ascii_lowercase().as_str() {
        "second" => Unit::SECOND,
        "minute" => Unit::MINUTE,
        "hour" => Unit::HOUR,
        "day" => Unit::DAY,
        "week" => Unit::Ticks(7 * DAY),
        "month" => Unit::MONTH,
        "year" => Unit::Months(12),
        _ => return Err(Fault::needs(index, "'Second', 'Minute', 'Hour', 'Day', 'Week', 'Month' or 'Year'")),
    })
}

fn zone(call: &Call, index: usize) -> Outcome<&'static Zone> {
    let name = call.string(index)?;
    Zone::named(name).ok_or_else(|| Fault::Argument {
        index,
        expected: "a Windows time zone such as 'W. Europe Standard Time'",
        detail: Zone::likely(name).map(|likely| format!("did you mean '{likely}'?")),
    })
}

/// Writes `stamp` in the format that the argument at `index` gives, if there is one.
fn format(call: &Call, stamp: Stamp, index: usize) -> Outcome {
    format_in(call, stamp, index, Culture::english())
}

fn format_in(call: &Call, stamp: Stamp, index: usize, culture: &Culture) -> Outcome {
    let Some(format) = call.optional_string(index)? else {
        return Ok(round_trip_text(stamp.ticks, stamp.suffix).into());
    };
    let pattern =
        DatePattern::new(format, culture).map_err(|reason| Fault::explained(index, "a date format", reason))?;
    Ok(pattern.text(stamp.ticks, stamp.suffix).into())
}
