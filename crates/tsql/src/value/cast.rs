//! `CAST`, `CONVERT`, and the conversions that happen by themselves.

use std::borrow::Cow;

use pipeshed_scalar::time::{self, DAY};
use pipeshed_scalar::{Decimal, Rounding, Scalar, Type, Uuid};

use super::arithmetic::{approximate, exact};
use super::dates;
use crate::{Error, Result, SqlType};

/// Refuses, before any row is read, a pair of types that does not convert.
pub fn check(from: SqlType, to: SqlType) -> Result<()> {
    let is_binary = |sql_type| matches!(sql_type, SqlType::Binary { .. });
    let is_old_date = |sql_type| matches!(sql_type, SqlType::DateTime | SqlType::SmallDateTime);
    if is_binary(from) != is_binary(to) || (is_old_date(from) && to.is_number()) {
        return Err(Error::unsupported(format!("converting {from} to {to}")));
    }
    let is_date_and_time = matches!((from, to), (SqlType::Date, SqlType::Time(_)) | (SqlType::Time(_), SqlType::Date));
    let converts = from.interim() == to.interim()
        || from.is_text()
        || to.is_text()
        || (from.is_number() && (to.is_number() || is_old_date(to)))
        || (from.is_temporal() && to.is_temporal() && !is_date_and_time);
    if converts {
        Ok(())
    } else {
        Err(Error::sql(206, format!("Operand type clash: {from} is incompatible with {to}.")))
    }
}

/// An explicit cast cuts text that is too long, where storing it would fail.
pub fn cast<'a>(value: Scalar<'a>, from: SqlType, to: SqlType, style: Option<u64>) -> Result<Scalar<'a>> {
    match (convert(value, from, to, style)?, to) {
        (Scalar::String(text), SqlType::Text { length: Some(length), national, .. })
            if width(&text) > length.into() =>
        {
            match from {
                SqlType::TinyInt | SqlType::SmallInt | SqlType::Int if !national => fit(Scalar::String("*".into()), to),
                _ if from.is_number() || from == SqlType::Guid => Err(Error::overflow(to)),
                _ => fit(Scalar::String(slice(&text, 0, length.into()).into()), to),
            }
        }
        (Scalar::Binary(bytes), SqlType::Binary { length: Some(length), .. }) if bytes.len() > length.into() => {
            Ok(Scalar::Binary(bytes[..length.into()].to_vec().into()))
        }
        (value, _) => fit(value, to),
    }
}

/// The length of text, in the UTF-16 units that SQL Server counts.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

pub fn slice(text: &str, start: usize, length: usize) -> String {
    String::from_utf16_lossy(&Vec::from_iter(text.encode_utf16().skip(start).take(length)))
}

/// Makes a value of the type's own kind storable: checks its range and length, and rounds or pads it.
#[inline(always)]
pub fn fit(value: Scalar<'_>, to: SqlType) -> Result<Scalar<'_>> {
    let in_range = match (&value, to) {
        (Scalar::Int(int), SqlType::TinyInt) => u8::try_from(*int).is_ok(),
        (Scalar::Int(int), SqlType::SmallInt) => i16::try_from(*int).is_ok(),
        (Scalar::Int(int), SqlType::Int) => i32::try_from(*int).is_ok(),
        (Scalar::Decimal(money), SqlType::SmallMoney) => i32::try_from(money.units).is_ok(),
        (Scalar::Decimal(money), SqlType::Money) => i64::try_from(money.units).is_ok(),
        (Scalar::Single(float), _) => float.is_finite(),
        (Scalar::Double(float), _) => float.is_finite(),
        (Scalar::String(text), SqlType::Text { fixed, length: Some(length), .. })
            if fixed || text.len() > length.into() =>
        {
            return fit_text(value, to, length.into(), fixed);
        }
        (Scalar::Binary(bytes), SqlType::Binary { fixed, length: Some(length) }) => {
            let missing = usize::from(length).checked_sub(bytes.len()).ok_or_else(|| too_long(bytes.len(), to))?;
            return Ok(if fixed { Scalar::Binary([bytes.as_ref(), &vec![0; missing]].concat().into()) } else { value });
        }
        (Scalar::DateTime(_) | Scalar::Time(_) | Scalar::DateTimeOffset(..), _) => return dates::round(&value, to),
        _ => true,
    };
    if in_range { Ok(value) } else { Err(Error::overflow(to)) }
}

fn fit_text(value: Scalar<'_>, to: SqlType, length: usize, fixed: bool) -> Result<Scalar<'_>> {
    let Scalar::String(text) = &value else { return Ok(value) };
    let (present, kept) = (width(text), text.trim_end_matches(' '));
    if present == length || (present < length && !fixed) {
        return Ok(value);
    }
    let spaces = length.checked_sub(width(kept)).ok_or_else(|| too_long(present, to))?;
    Ok(Scalar::String(format!("{kept}{}", " ".repeat(spaces)).into()))
}

fn too_long(length: usize, to: SqlType) -> Error {
    Error::sql(2628, format!("String or binary data would be truncated: its length is {length}, and the type is {to}."))
}

/// Changes a value's kind. The result still has to [`fit`].
pub fn convert<'a>(value: Scalar<'a>, from: SqlType, to: SqlType, style: Option<u64>) -> Result<Scalar<'a>> {
    match value {
        Scalar::Null | Scalar::Binary(_) => Ok(value),
        Scalar::String(_) if to.is_text() => Ok(value),
        Scalar::String(text) => from_text(&text, to, style),
        _ if to.is_text() => to_text(&value, from, style).map(|text| Scalar::String(Cow::Owned(text))),
        Scalar::Guid(_) => Ok(value),
        _ if from.is_temporal() => {
            let (ticks, minutes) = dates::clock(&value);
            Ok(dates::from_clock(ticks, minutes, to))
        }
        _ if to.is_temporal() => {
            let ticks = approximate(&value).unwrap_or_default() * DAY as f64;
            Ok(Scalar::DateTime((ticks.round() as i64).saturating_add(dates::YEAR_1900)))
        }
        _ => number(&value, from, to),
    }
}

fn number(value: &Scalar<'_>, from: SqlType, to: SqlType) -> Result<Scalar<'static>> {
    let float = || approximate(value).unwrap_or_default();
    let Some((precision, scale)) = to.exact_digits() else {
        return Ok(if to == SqlType::Real { Scalar::Single(float() as f32) } else { Scalar::Double(float()) });
    };
    let rounding = if to.is_integer() && !from.is_money() { Rounding::TowardZero } else { Rounding::HalfAwayFromZero };
    let fitted = match exact(value) {
        _ if to == SqlType::Bit => return Ok(Scalar::Boolean(float() != 0.0)),
        Some(decimal) => decimal.fit(precision, scale, rounding),
        // SQL Server converts the float's exact binary value.
        None => Decimal::parse(&format!("{:.60e}", float()), precision, scale, rounding).flatten(),
    };
    from_exact(fitted.ok_or_else(|| Error::overflow(to))?.value, to)
}

/// The decimal has the type's scale.
pub fn from_exact(value: Decimal, to: SqlType) -> Result<Scalar<'static>> {
    let whole = || i64::try_from(value.units).map(Scalar::Int).map_err(|_| Error::overflow(to));
    fit(if to.is_integer() { whole()? } else { Scalar::Decimal(value) }, to)
}

fn from_text(text: &str, to: SqlType, style: Option<u64>) -> Result<Scalar<'static>> {
    let failed =
        |number| Error::sql(number, format!("Conversion failed when converting '{}' to {to}.", slice(text, 0, 80)));
    let trimmed = text.trim_matches(' ');
    let or_zero = if matches!(trimmed, "" | "+" | "-") { "0" } else { trimmed };
    match to.interim() {
        Type::Boolean if trimmed.eq_ignore_ascii_case("true") => Ok(Scalar::Boolean(true)),
        Type::Boolean if trimmed.eq_ignore_ascii_case("false") => Ok(Scalar::Boolean(false)),
        Type::Boolean => or_zero.parse::<i128>().map(|int| Scalar::Boolean(int != 0)).map_err(|_| failed(245)),
        Type::Int16 | Type::Int32 | Type::Int64 => or_zero.parse().map(Scalar::Int).map_err(|_| failed(245)),
        Type::Single | Type::Double => {
            let float = or_zero.parse::<f64>().ok().filter(|float| float.is_finite()).ok_or_else(|| failed(8114))?;
            number(&Scalar::Double(float), SqlType::Float, to)
        }
        Type::Decimal { precision, scale } => {
            let digits = if to.is_money() { or_zero.replace([',', '$', '€', '£'], "") } else { trimmed.to_owned() };
            let parsed = Decimal::parse(&digits, precision, scale, Rounding::HalfAwayFromZero)
                .filter(|_| !digits.contains(['e', 'E']));
            Ok(Scalar::Decimal(parsed.ok_or_else(|| failed(8114))?.ok_or_else(|| Error::overflow(to))?.value))
        }
        Type::Guid => {
            let digits = text.strip_prefix('{').unwrap_or(text).get(..36);
            digits.and_then(|digits| Uuid::try_parse(digits).ok()).map(Scalar::Guid).ok_or_else(|| failed(8169))
        }
        _ => dates::parse(trimmed, to, style)?.ok_or_else(|| failed(241)),
    }
}

fn to_text(value: &Scalar<'_>, from: SqlType, style: Option<u64>) -> Result<String> {
    Ok(match (value, style.unwrap_or(0)) {
        _ if from.is_temporal() => return dates::format(value, from, style),
        (Scalar::Guid(guid), _) => guid.to_string().to_uppercase(),
        (Scalar::Decimal(money), 0) if from.is_money() => {
            money.fit(38, 2, Rounding::HalfAwayFromZero).map_or(*money, |fitted| fitted.value).to_string()
        }
        (Scalar::Single(_) | Scalar::Double(_), 0) => six_digits(approximate(value).unwrap_or_default()),
        (_, style) if from.is_float() || (from.is_money() && style != 2) => {
            return Err(Error::unsupported(format!("converting {from} to text in style {style}")));
        }
        _ => exact(value).map(|number| number.to_string()).unwrap_or_default(),
    })
}

/// A float's default text has six significant digits.
fn six_digits(float: f64) -> String {
    let trimmed = |digits: &str| {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.to_owned()
    };
    let scientific = format!("{float:.5e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..=5 => trimmed(&format!("{float:.*}", (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+04}", trimmed(mantissa)),
    }
}

/// A `datetime` counts in 1/300 s, and clients get it to the millisecond.
pub fn for_client(value: Scalar<'_>, sql_type: SqlType) -> Scalar<'_> {
    match (value, sql_type) {
        (Scalar::DateTime(ticks), SqlType::DateTime) => Scalar::DateTime(dates::nearest(ticks, time::resolution(3))),
        (value, _) => value,
    }
}
