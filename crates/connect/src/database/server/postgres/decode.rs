//! PostgreSQL's types and binary values, as ours.

use std::fmt::Write;

use pipeshed_formats::{Column, UNSTATED_DECIMAL};
use pipeshed_scalar::time::{self, DAY};
use pipeshed_scalar::{Decimal, Scalar, Type, Uuid};
use tokio_postgres::types::{Kind, Type as Declared};

use crate::Result;
use crate::database::gather::Gatherer;

pub const DAY_OF_2000: i64 = 730_119;
pub const NEGATIVE: u16 = 0x4000;

/// None for a type that only moves as text.
fn kind(declared: &Declared) -> Option<Type> {
    Some(match *declared {
        Declared::BOOL => Type::Boolean,
        Declared::INT2 => Type::Int16,
        Declared::INT4 => Type::Int32,
        Declared::INT8 => Type::Int64,
        Declared::FLOAT4 => Type::Single,
        Declared::FLOAT8 => Type::Double,
        Declared::BYTEA => Type::Binary,
        Declared::UUID => Type::Guid,
        Declared::DATE => Type::Date,
        Declared::TIME => Type::Time,
        Declared::TIMESTAMP => Type::DateTime,
        Declared::TIMESTAMPTZ => Type::DateTimeOffset,
        Declared::NUMERIC
        | Declared::TEXT
        | Declared::VARCHAR
        | Declared::BPCHAR
        | Declared::NAME
        | Declared::JSON
        | Declared::JSONB
        | Declared::VOID => Type::String,
        _ if matches!(declared.kind(), Kind::Enum(_)) => Type::String,
        _ => return None,
    })
}

pub fn is_known(declared: &Declared) -> bool {
    kind(declared).is_some()
}

pub fn column(own: &tokio_postgres::Column) -> Column {
    let (plain, modifier) = (Column::new(own.name(), kind(own.type_()).unwrap_or(Type::String)), own.type_modifier());
    match (own.type_(), plain.kind) {
        (&Declared::NUMERIC, _) => match ((modifier - 4) >> 16, (modifier - 4) & 0xFFFF) {
            (precision @ 1..=38, scale) if scale <= precision => {
                Column { kind: Type::Decimal { precision: precision as u8, scale: scale as u8 }, ..plain }
            }
            // Each value has a scale of its own, or more digits than a decimal.
            _ => Column { number_kind: Some(UNSTATED_DECIMAL), ..plain },
        },
        (_, Type::Time | Type::DateTime | Type::DateTimeOffset) => {
            Column { resolution: time::resolution(u8::try_from(modifier).unwrap_or(6)), ..plain }
        }
        _ => plain,
    }
}

#[inline]
pub fn push(bytes: Option<&[u8]>, declared: &Declared, index: usize, rows: &mut Gatherer<'_>) -> Result<()> {
    let Some(bytes) = bytes else {
        rows.push(index, &Scalar::Null);
        return Ok(());
    };
    let why = "It is infinite, no number, or outside the years 1 to 9999. Cast it to text in the query.";
    let pushed = decode(
        bytes,
        declared,
        rows.columns[index].kind,
        #[inline(always)]
        |value| rows.push(index, &value),
    );
    pushed.ok_or_else(|| rows.unreadable(index, why))
}

/// `take` is called from each branch, so that it is compiled for that type alone.
#[inline(always)]
pub fn decode(bytes: &[u8], declared: &Declared, kind: Type, take: impl FnOnce(Scalar<'_>)) -> Option<()> {
    let ticks = || i64::from_be_bytes(bytes.try_into().ok()?).checked_mul(10);
    let moment = || ticks()?.checked_add(DAY_OF_2000 * DAY).filter(|ticks| time::RANGE.contains(ticks));
    match kind {
        Type::Boolean => take(Scalar::Boolean(bytes == [1])),
        Type::Int16 => take(Scalar::Int(i16::from_be_bytes(bytes.try_into().ok()?).into())),
        Type::Int32 => take(Scalar::Int(i32::from_be_bytes(bytes.try_into().ok()?).into())),
        Type::Int64 => take(Scalar::Int(i64::from_be_bytes(bytes.try_into().ok()?))),
        Type::Single => take(Scalar::Single(f32::from_be_bytes(bytes.try_into().ok()?))),
        Type::Double => take(Scalar::Double(f64::from_be_bytes(bytes.try_into().ok()?))),
        Type::Decimal { scale, .. } => take(Scalar::Decimal(Numeric::of(bytes)?.with_scale(scale)?)),
        Type::String if *declared == Declared::NUMERIC => take(Scalar::String(Numeric::of(bytes)?.to_text().into())),
        // `jsonb` starts with the number of its format.
        Type::String => {
            take(Scalar::String(str::from_utf8(bytes.get(usize::from(*declared == Declared::JSONB)..)?).ok()?.into()))
        }
        Type::Binary => take(Scalar::Binary(bytes.into())),
        Type::Guid => take(Scalar::Guid(Uuid::from_slice(bytes).ok()?)),
        Type::Date => take(Scalar::Date(
            i32::from_be_bytes(bytes.try_into().ok()?)
                .checked_add(DAY_OF_2000 as i32)
                .filter(|day| (0..time::RANGE.end / DAY).contains(&(*day).into()))?,
        )),
        Type::Time => take(Scalar::Time(ticks().filter(|ticks| *ticks < DAY)?)),
        Type::DateTime => take(Scalar::DateTime(moment()?)),
        Type::DateTimeOffset => take(Scalar::DateTimeOffset(moment()?, 0)),
    }
    Some(())
}

/// Its digits count to 10,000, and the first is worth that to the power of `weight`.
struct Numeric<'a> {
    weight: i32,
    is_negative: bool,
    scale: usize,
    digits: &'a [[u8; 2]],
}

impl Numeric<'_> {
    /// None if it is not finite.
    #[inline(always)]
    fn of(bytes: &[u8]) -> Option<Numeric<'_>> {
        let ([_, weight, sign, scale], digits) = bytes.as_chunks().0.split_first_chunk()?;
        let (sign, weight, scale) =
            (u16::from_be_bytes(*sign), i16::from_be_bytes(*weight).into(), u16::from_be_bytes(*scale).into());
        matches!(sign, 0 | NEGATIVE).then_some(Numeric { weight, is_negative: sign == NEGATIVE, scale, digits })
    }

    #[inline(always)]
    fn with_scale(&self, scale: u8) -> Option<Decimal> {
        let mut units = 0_i128;
        for (digit, place) in self.digits.iter().zip(0..) {
            let (digit, exponent) = (u16::from_be_bytes(*digit), 4 * (self.weight - place) + i32::from(scale));
            units = units.checked_add(match exponent {
                // This cannot overflow, and checking 128 bits is slow.
                0..=14 => (u64::from(digit) * Decimal::power_of_ten(exponent as u8) as u64).into(),
                15..=38 => i128::from(digit).checked_mul(Decimal::power_of_ten(exponent as u8))?,
                -3..0 => (digit / 10_u16.pow(exponent.unsigned_abs())).into(),
                _ => return None,
            })?;
        }
        Some(Decimal { units: if self.is_negative { -units } else { units }, scale })
    }

    fn to_text(&self) -> String {
        let digit = |power: i32| {
            usize::try_from(self.weight - power)
                .ok()
                .and_then(|place| self.digits.get(place))
                .map_or(0, |digit| u16::from_be_bytes(*digit))
        };
        let mut text = format!("{}{}", if self.is_negative { "-" } else { "" }, digit(self.weight.max(0)));
        (0..self.weight).rev().for_each(|power| _ = write!(text, "{:04}", digit(power)));
        let end = text.len() + self.scale + usize::from(self.scale > 0);
        text.push('.');
        (1..=self.scale.div_ceil(4) as i32).for_each(|place| _ = write!(text, "{:04}", digit(-place)));
        text.truncate(end);
        text
    }
}
