//! Converts a whole array. Text in its plainest form takes a short cut; all else goes value by value.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Float64Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray, StringViewArray};
use pipeshed_scalar::digits::read_short;
use pipeshed_scalar::{Decimal, Scalar, Type, time};

use super::{Conversion, Converter, Problem, Rules, write_text};
use crate::array::data_type;
use crate::{ArrayBuilder, ArrayReader, Column, Error, Notes, Origin, Result};

/// The first error of each row that is to be skipped.
pub(crate) type Failures = BTreeMap<usize, Error>;

/// A value that is added to `failures` becomes any value.
pub(crate) fn convert_array(
    array: &ArrayRef,
    (from, to): (&Column, &Column),
    rules: &Rules,
    origin: &Origin,
    notes: &Notes,
    mut failures: Option<&mut Failures>,
) -> Result<ArrayRef> {
    if from.kind == to.kind && from.resolution % to.resolution == 0 {
        return Ok(array.clone());
    }
    let mut converter = Converter { rules, to, values_cut: 0, dates_day_first: 0, culture_mattered: false };
    let reader = ArrayReader::new(array, from.kind);
    let mut convert = |row: usize| {
        converter.convert(reader.get(row)).or_else(|problem| {
            let (message, is_bad) = problem.describe(&reader.get(row), to, rules);
            let place = format!("{}, column '{}'", origin.describe(row), from.name);
            let error = Error::new("TypeConversionFailure", message).at(place);
            let Some(failures) = failures.as_mut().filter(|_| is_bad) else { return Err(error) };
            failures.entry(row).or_insert(error);
            Ok(Scalar::Null)
        })
    };
    let quick = array.as_string_view_opt().filter(|_| rules.pattern.is_none());
    let converted = match quick.and_then(|text| from_plain_text(text, to, rules, &mut convert)) {
        Some(converted) => converted?,
        None => {
            let mut builder = ArrayBuilder::new(to.kind, array.len());
            (0..array.len()).try_for_each(|row| convert(row).map(|value| builder.push(&value)))?;
            builder.finish()
        }
    };
    notes.count("values-cut", converter.values_cut, || {
        format!(
            "Column '{}' lost precision on its way into {}, as 'allowDataTruncation' allows.",
            from.name,
            to.type_name()
        )
    });
    notes.count("day-first-dates", converter.dates_day_first, || {
        format!(
            "Column '{}' has dates that only read day first. Azure needs a 'culture' or a format for them.",
            from.name
        )
    });
    let has_fraction = |kind| matches!(kind, Type::Single | Type::Double | Type::Decimal { scale: 1.., .. });
    let is_number_text = [(from.kind, to.kind), (to.kind, from.kind)]
        .iter()
        .any(|(one, other)| *one == Type::String && has_fraction(*other));
    if converter.culture_mattered || (rules.culture_is_fallback && is_number_text && rules.decimal_separator() != '.') {
        notes.add(
            "environment-culture",
            format!("Column '{}' follows the environment's culture. Azure would use en-US.", from.name),
        );
    }
    Ok(converted)
}

impl Problem {
    /// With whether the value's row counts as bad.
    fn describe(self, value: &Scalar<'_>, to: &Column, rules: &Rules) -> (String, bool) {
        let (value, wanted) = (shown(value), to.type_name());
        match self {
            Problem::Unreadable => (format!("{value} is not a valid {wanted}."), true),
            Problem::Explained(reason) => (format!("{value} is not a valid {wanted}. {reason}"), true),
            Problem::Undecided(reason) => (format!("{value} is not a valid {wanted}. {reason}"), false),
            Problem::OutOfRange => (format!("{value} is out of range for {wanted}."), true),
            Problem::WouldCut => {
                let advice = "To allow that, set 'allowDataTruncation' in the Copy's typeConversionSettings.";
                (format!("{value} does not fit {wanted} without loss. {advice}"), rules.allow_truncation.is_some())
            }
        }
    }
}

/// One value that is in no table.
pub fn parse_value(text: &str, kind: Type, conversion: &Conversion, notes: &Notes) -> Result<Scalar<'static>> {
    let (to, rules, value) =
        (&Column::new("", kind), &conversion.rules(Type::String, kind, None, None)?, Scalar::String(text.into()));
    let mut converter = Converter { rules, to, values_cut: 0, dates_day_first: 0, culture_mattered: false };
    let converted = converter
        .convert(value.clone())
        .map_err(|problem| Error::new("TypeConversionFailure", problem.describe(&value, to, rules).0))?;
    notes.count("day-first-dates", converter.dates_day_first, || {
        "A parameter's date only reads day first, which Azure would refuse.".into()
    });
    Ok(converted.into_owned())
}

/// A value for a message.
pub fn shown(value: &Scalar<'_>) -> String {
    const LONGEST: usize = 80;
    let mut text = Vec::new();
    write_text(value, &Rules::default(), &mut text);
    let text = String::from_utf8_lossy(&text);
    match text.char_indices().nth(LONGEST) {
        _ if value.is_null() => "NULL".to_owned(),
        Some((end, _)) => format!("'{}...'", &text[..end]),
        None => format!("'{text}'"),
    }
}

#[derive(Clone, Copy)]
struct Text<'a> {
    all: &'a [u8],
    /// All of it, if it has at most eight bytes.
    start: u64,
}

type General<'a, 'v> = &'a mut dyn FnMut(usize) -> Result<Scalar<'v>>;

fn from_plain_text(
    text: &StringViewArray,
    to: &Column,
    rules: &Rules,
    general: General<'_, '_>,
) -> Option<Result<ArrayRef>> {
    let point = u8::try_from(rules.decimal_separator()).ok()?;
    let whole = |bytes: Text<'_>| plain_digits(bytes, point).filter(|(_, scale)| *scale == 0).map(|(units, _)| units);
    Some(match to.kind {
        Type::Int16 => parse_all::<Int16Type>(text, to, general, |bytes| whole(bytes)?.try_into().ok()),
        Type::Int32 => parse_all::<Int32Type>(text, to, general, |bytes| whole(bytes)?.try_into().ok()),
        Type::Int64 => parse_all::<Int64Type>(text, to, general, whole),
        Type::Decimal { precision, scale } => parse_all::<Decimal128Type>(text, to, general, |bytes| {
            let (units, written) = plain_digits(bytes, point)?;
            let factor = i64::try_from(Decimal::power_of_ten(scale.checked_sub(written)?)).ok()?;
            let units = i128::from(units) * i128::from(factor);
            Decimal { units, scale }.has_precision(precision).then_some(units)
        }),
        Type::Double if point == b'.' => parse_all::<Float64Type>(text, to, general, |bytes| {
            fast_float2::parse(bytes.all).ok().filter(|float: &f64| float.is_finite())
        }),
        Type::Date => parse_all::<Date32Type>(text, to, general, |bytes| {
            Some(time::parse_date(bytes.all)? - time::UNIX_EPOCH_DAY)
        }),
        Type::DateTime => parse_all::<Int64Type>(text, to, general, |bytes| {
            let (date, rest) = bytes.all.split_at_checked(10)?;
            let clock = match rest {
                [] => 0,
                [b' ' | b'T', clock @ ..] => time::parse_time(clock.strip_suffix(b"Z").unwrap_or(clock))?,
                _ => return None,
            };
            (clock % to.resolution == 0).then_some(i64::from(time::parse_date(date)?) * time::DAY + clock)
        }),
        Type::Time => parse_all::<Int64Type>(text, to, general, |bytes| {
            time::parse_time(bytes.all).filter(|ticks| ticks % to.resolution == 0)
        }),
        _ => return None,
    })
}

/// `[-]digits[.digits]` of up to 18 digits, as units and scale.
#[inline(always)]
fn plain_digits(Text { all: bytes, start }: Text<'_>, point: u8) -> Option<(i64, u8)> {
    if (1..=8).contains(&bytes.len()) && start as u8 != b'-' {
        return read_short(start, bytes.len(), point).map(|(units, scale)| (units as i64, scale));
    }
    let digits = bytes.strip_prefix(b"-").unwrap_or(bytes);
    if digits.is_empty() || digits.len() > 18 {
        return None;
    }
    // Most are long because of their last eight digits, which are read at once.
    let last_eight = |(head, last): (_, &[u8; 8])| Some((head, read_short(u64::from_le_bytes(*last), 8, point)?));
    let (head, tail, tail_factor) = match digits.split_last_chunk().and_then(last_eight) {
        Some((head, (tail, 0))) => (head, tail as i64, 100_000_000),
        _ => (digits, 0, 1),
    };
    let (mut units, mut scale) = (0_i64, 0);
    for (position, byte) in head.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => units = units * 10 + i64::from(digit),
            _ if *byte == point && scale == 0 && position + 1 < digits.len() => scale = digits.len() - position - 1,
            _ => return None,
        }
    }
    let units = units * tail_factor + tail;
    Some((if digits.len() < bytes.len() { -units } else { units }, scale as u8))
}

/// What `plain` cannot read goes the general way, which also words the errors.
#[inline(always)]
fn parse_all<T: ArrowPrimitiveType>(
    text: &StringViewArray,
    to: &Column,
    general: General<'_, '_>,
    plain: impl Fn(Text<'_>) -> Option<T::Native>,
) -> Result<ArrayRef> {
    let mut values = Vec::with_capacity(text.len());
    let mut unusual_rows = Vec::new();
    let mut unusual = ArrayBuilder::new(to.kind, 0);
    for (row, (all, view)) in text.bytes_iter().zip(text.views()).enumerate() {
        let value = plain(Text { all, start: (view >> 32) as u64 });
        if value.is_none() && text.is_valid(row) {
            unusual.push(&general(row)?);
            unusual_rows.push(row);
        }
        values.push(value.unwrap_or_default());
    }
    for (row, value) in unusual_rows.into_iter().zip(unusual.finish().as_primitive::<T>().values()) {
        values[row] = *value;
    }
    Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), text.nulls().cloned()).with_data_type(data_type(to.kind))))
}
