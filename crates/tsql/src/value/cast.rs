//! `CAST`, `CONVERT`, and the conversions that happen by themselves.

use std::borrow::Cow;

use pipeshed_scalar::time::{self, DAY};
use pipeshed_scalar::{Decimal, Rounding, Scalar, Type, Uuid};

use super::arithmetic::{approximate, exact};
use super::text::{check_code_page, slice, width};
use super::{binary, date_styles, dates, formatting};
use crate::{Error, Result, SqlType};

/// Refuses, before any row is read, a pair of types that does not convert.
pub fn check(from: SqlType, to: SqlType, is_explicit: bool) -> Result<()> {
    let (source, target) = (from.family(), to.family());
    if (from.is_binary() || to.is_binary()) && !(binary::has_bytes(from) && binary::has_bytes(to)) {
        return Err(Error::unsupported(format!("converting {from} to {to}")));
    }
    let must_be_asked = (from.is_old_date() && to.is_number()) || (from.is_text() && to.is_binary());
    let is_date_and_time = matches!((from, to), (SqlType::Date, SqlType::Time(_)) | (SqlType::Time(_), SqlType::Date));
    let converts = from.interim() == to.interim()
        || [from, to].iter().any(|each| each.is_text() || each.is_binary())
        || (from.is_number() && (to.is_number() || to.is_old_date()))
        || (from.is_temporal() && to.is_temporal() && !is_date_and_time);
    match (must_be_asked, converts, is_explicit) {
        (true, _, true) | (false, true, _) => Ok(()),
        (true, _, false) => Err(Error::sql(
            257,
            format!(
                "Implicit conversion from data type {source} to {target} is not allowed. Use the CONVERT function to run this query."
            ),
        )),
        (.., true) => {
            Err(Error::sql(529, format!("Explicit conversion from data type {source} to {target} is not allowed.")))
        }
        _ => Err(Error::sql(206, format!("Operand type clash: {source} is incompatible with {target}"))),
    }
}

/// A cast, or an assignment to a variable, cuts text that is too long, where storing it would fail.
pub fn cast<'a>(value: Scalar<'a>, from: SqlType, to: SqlType, style: Option<u64>) -> Result<Scalar<'a>> {
    match (convert(value, from, to, style)?, to) {
        (Scalar::String(text), SqlType::Text { length: Some(length), national, .. })
            if width(&text) > length.into() =>
        {
            match from {
                SqlType::TinyInt | SqlType::SmallInt | SqlType::Int if !national => fit(Scalar::String("*".into()), to),
                SqlType::Guid if !national => {
                    Err(Error::sql(8170, "Insufficient result space to convert uniqueidentifier value to char."))
                }
                _ if from.is_number() || from == SqlType::Guid => Err(Error::overflow(to)),
                _ => fit(Scalar::String(slice(&text, 0, length.into())?.into()), to),
            }
        }
        (Scalar::Binary(bytes), SqlType::Binary { length: Some(length), .. }) if bytes.len() > length.into() => {
            Ok(Scalar::Binary(bytes[..length.into()].to_vec().into()))
        }
        (value, _) => fit(value, to),
    }
}

/// Whether [`fit`] would plainly leave the value as it is.
#[inline(always)]
pub fn fits(value: &Scalar<'_>, to: SqlType) -> bool {
    match (value, to) {
        (Scalar::Int(int), SqlType::TinyInt) => u8::try_from(*int).is_ok(),
        (Scalar::Int(int), SqlType::SmallInt) => i16::try_from(*int).is_ok(),
        (Scalar::Int(int), SqlType::Int) => i32::try_from(*int).is_ok(),
        (Scalar::Decimal(money), SqlType::SmallMoney) => i32::try_from(money.units).is_ok(),
        (Scalar::Decimal(money), SqlType::Money) => i64::try_from(money.units).is_ok(),
        (Scalar::Single(float), _) => float.is_finite(),
        (Scalar::Double(float), _) => float.is_finite(),
        (Scalar::String(text), SqlType::Text { fixed, length, national }) => {
            length.is_none_or(|length| !fixed && text.len() <= length.into()) && (national || text.is_ascii())
        }
        (Scalar::Binary(_), SqlType::Binary { length: Some(_), .. })
        | (Scalar::DateTime(_) | Scalar::Time(_) | Scalar::DateTimeOffset(..), _) => false,
        _ => true,
    }
}

/// Makes a value of the type's own kind storable: checks its range and length, and rounds or pads it.
#[inline]
pub fn fit(value: Scalar<'_>, to: SqlType) -> Result<Scalar<'_>> {
    match (&value, to) {
        _ if fits(&value, to) => Ok(value),
        (Scalar::String(text), SqlType::Text { fixed, length, national }) => {
            if !national && !text.is_ascii() {
                check_code_page(text)?;
            }
            match length {
                Some(length) => fit_text(value, to, length.into(), fixed),
                None => Ok(value),
            }
        }
        (Scalar::Binary(bytes), SqlType::Binary { fixed, length: Some(length) }) => {
            let missing = usize::from(length).checked_sub(bytes.len()).ok_or_else(|| too_long(bytes.len(), to))?;
            Ok(if fixed { Scalar::Binary([bytes.as_ref(), &vec![0; missing]].concat().into()) } else { value })
        }
        (Scalar::DateTime(_) | Scalar::Time(_) | Scalar::DateTimeOffset(..), _) => dates::round(&value, to),
        _ => Err(out_of_range(&value, to)),
    }
}

#[cold]
fn out_of_range(value: &Scalar<'_>, to: SqlType) -> Error {
    match (value, to) {
        (Scalar::Int(int), SqlType::TinyInt | SqlType::SmallInt) => {
            Error::sql(220, format!("Arithmetic overflow error for data type {to}, value = {int}."))
        }
        _ => Error::overflow(to),
    }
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
        Scalar::Null => Ok(value),
        _ if to.is_binary() => Ok(Scalar::Binary(binary::to_binary(&value, from, to, style)?.into())),
        Scalar::Binary(bytes) => binary::from_binary(&bytes, to, style),
        Scalar::String(_) if to.is_text() => Ok(value),
        Scalar::String(text) => from_text(&text, from, to, style),
        _ if to.is_text() => to_text(&value, from, style).map(|text| Scalar::String(Cow::Owned(text))),
        Scalar::Guid(_) => Ok(value),
        Scalar::DateTime(ticks) if to.is_number() => {
            let days = (ticks - dates::YEAR_1900) as f64 / DAY as f64;
            number(&Scalar::Double(if to.is_integer() { (days + 0.5).floor() } else { days }), SqlType::Float, to)
        }
        _ if from.is_temporal() => {
            let (ticks, minutes) = dates::clock(&value);
            Ok(dates::from_clock(if style == Some(1) { time::local(ticks, -minutes) } else { ticks }, minutes, to))
        }
        _ if to.is_temporal() => {
            let ticks = ((approximate(&value).unwrap_or_default() * DAY as f64).round() as i64)
                .saturating_add(dates::YEAR_1900);
            fit(Scalar::DateTime(ticks), to).map_err(|_| Error::overflow(to))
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
    let fitted = match (value, exact(value)) {
        _ if to == SqlType::Bit => return Ok(Scalar::Boolean(float() != 0.0)),
        (Scalar::Int(int), _) if to.is_integer() && from != SqlType::BigInt => return Ok(Scalar::Int(*int)),
        (_, Some(decimal)) => decimal.fit(precision, scale, rounding),
        // SQL Server converts the float's exact binary value.
        _ => Decimal::parse(&format!("{:.60e}", float()), precision, scale, rounding).flatten(),
    };
    let overflow = || {
        let source = if from == SqlType::BigInt { "expression" } else { from.family() };
        Error::sql(8115, format!("Arithmetic overflow error converting {source} to data type {}.", to.family()))
    };
    fitted.and_then(|fitted| from_exact(fitted.value, to).ok()).ok_or_else(overflow)
}

/// The decimal has the type's scale.
pub fn from_exact(value: Decimal, to: SqlType) -> Result<Scalar<'static>> {
    let whole = || i64::try_from(value.units).map(Scalar::Int).map_err(|_| Error::overflow(to));
    fit(if to.is_integer() { whole()? } else { Scalar::Decimal(value) }, to).map_err(|_| Error::overflow(to))
}

fn from_text(text: &str, from: SqlType, to: SqlType, style: Option<u64>) -> Result<Scalar<'static>> {
    let (source, target, shown) = (from.family(), to.family(), &text[..text.floor_char_boundary(200)]);
    let failed = || match to {
        SqlType::Bit | SqlType::TinyInt | SqlType::SmallInt | SqlType::Int => Error::sql(
            245,
            format!("Conversion failed when converting the {source} value '{shown}' to data type {target}."),
        ),
        SqlType::Guid => {
            Error::sql(8169, "Conversion failed when converting from a character string to uniqueidentifier.")
        }
        _ if to.is_money() => {
            Error::sql(235, "Cannot convert a char value to money. The char value has incorrect syntax.")
        }
        _ => Error::sql(8114, format!("Error converting data type {source} to {target}.")),
    };
    let trimmed = text.trim_matches(' ');
    let or_zero = if matches!(trimmed, "" | "+" | "-") { "0" } else { trimmed };
    match to.interim() {
        Type::Boolean if trimmed.eq_ignore_ascii_case("true") => Ok(Scalar::Boolean(true)),
        Type::Boolean if trimmed.eq_ignore_ascii_case("false") => Ok(Scalar::Boolean(false)),
        Type::Boolean => or_zero.parse::<i128>().map(|int| Scalar::Boolean(int != 0)).map_err(|_| failed()),
        Type::Int16 | Type::Int32 | Type::Int64 => {
            let whole = Decimal { units: or_zero.parse().map_err(|_| failed())?, scale: 0 };
            from_exact(whole, to).map_err(|error| match to {
                SqlType::BigInt => error,
                SqlType::Int => {
                    Error::sql(248, format!("The conversion of the {source} value '{shown}' overflowed an int column."))
                }
                _ => Error::sql(
                    244,
                    format!("The conversion of the {source} value '{shown}' overflowed a {target} column."),
                ),
            })
        }
        Type::Single | Type::Double => {
            let digits = if trimmed.is_empty() { "0".into() } else { trimmed.replace(['d', 'D'], "e") };
            let float = digits.parse::<f64>().ok().filter(|float| float.is_finite()).ok_or_else(failed)?;
            number(&Scalar::Double(float), SqlType::Float, to)
        }
        Type::Decimal { precision, scale } => {
            let amount = trimmed.replace([',', '$', '€', '£'], "");
            let digits = if !to.is_money() {
                trimmed
            } else if matches!(&*amount, "" | "+" | "-" | ".") {
                "0"
            } else {
                amount.trim_start()
            };
            let parsed = Decimal::parse(digits, precision, scale, Rounding::HalfAwayFromZero)
                .filter(|_| !digits.contains(['e', 'E']));
            let overflow =
                || Error::sql(8115, format!("Arithmetic overflow error converting {source} to data type {target}."));
            Ok(Scalar::Decimal(parsed.ok_or_else(failed)?.ok_or_else(overflow)?.value))
        }
        Type::Guid => {
            let digits = text.strip_prefix('{').unwrap_or(text).get(..36);
            digits.and_then(|digits| Uuid::try_parse(digits).ok()).map(Scalar::Guid).ok_or_else(failed)
        }
        _ => dates::parse(trimmed, from, to, style),
    }
}

fn to_text(value: &Scalar<'_>, from: SqlType, style: Option<u64>) -> Result<String> {
    let float = || approximate(value).unwrap_or_default();
    Ok(match (value, style.unwrap_or(0)) {
        _ if from.is_temporal() => return date_styles::format(value, from, style),
        (Scalar::Guid(guid), _) => guid.to_string().to_uppercase(),
        (Scalar::Decimal(money), style @ 0..=1) if from.is_money() => {
            formatting::number(*money, false, if style == 0 { "F2" } else { "N2" }).flatten().unwrap_or_default()
        }
        (Scalar::Single(_) | Scalar::Double(_), 0) => six_digits(float()),
        (Scalar::Single(_) | Scalar::Double(_), style @ 1..=3) => scientific(float(), [7, 15, 16][style as usize - 1]),
        (_, style) if from.is_float() || (from.is_money() && !matches!(style, 2 | 126)) => {
            return Err(Error::unsupported(format!("converting {from} to text in style {style}")));
        }
        _ => exact(value).map(|number| number.to_string()).unwrap_or_default(),
    })
}

/// With three digits in its exponent.
pub fn scientific(float: f64, decimals: usize) -> String {
    let text = format!("{float:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{mantissa}e{:+04}", exponent.parse::<i32>().unwrap_or(0))
}

/// A float's default text has six significant digits.
fn six_digits(float: f64) -> String {
    let trimmed = |digits: &str| {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.to_owned()
    };
    let text = scientific(float, 5);
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..=5 => trimmed(&format!("{float:.*}", (5 - exponent) as usize)),
        _ => format!("{}e{exponent}", trimmed(mantissa)),
    }
}

/// A `datetime` counts in 1/300 s, and clients get it to the millisecond.
pub fn for_client(value: Scalar<'_>, sql_type: SqlType) -> Scalar<'_> {
    match (value, sql_type) {
        (Scalar::DateTime(ticks), SqlType::DateTime) => Scalar::DateTime(dates::nearest(ticks, time::resolution(3))),
        (value, _) => value,
    }
}

/// Any value in a message.
pub fn shown(value: &Scalar<'_>, from: SqlType) -> String {
    match convert(value.clone(), from, SqlType::varying(true, None), from.is_binary().then_some(1)) {
        Ok(Scalar::String(text)) => text.into_owned(),
        _ => "<NULL>".into(),
    }
}
