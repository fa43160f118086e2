//! How values lie in SQLite: exactly, and so that SQLite's order is T-SQL's. Users' files hold these
//! encodings, so a change needs a migration.
//!
//! | Type | Stored as |
//! |---|---|
//! | `bit`, integers | INTEGER |
//! | `money`, `decimal` of up to 18 digits | INTEGER, scaled |
//! | wider `decimal` | BLOB: the scaled value, big-endian, with its sign bit flipped |
//! | `date` | INTEGER days since 0001-01-01 |
//! | `time` and the `datetime` types | INTEGER ticks of 100 ns |
//! | `datetimeoffset` | TEXT: the UTC ticks in 19 digits, then the offset; its collation ignores the offset |
//! | `uniqueidentifier` | BLOB, with the bytes in the order that SQL Server compares them |

use std::borrow::Cow;

use pipeshed_scalar::{Decimal, Scalar, Type, Uuid};
use rusqlite::types::{Value, ValueRef};

use crate::{Error, Result, SqlType};

pub const TICK_DIGITS: usize = 19;
const GUID_ORDER: [usize; 16] = [10, 11, 12, 13, 14, 15, 8, 9, 7, 6, 5, 4, 3, 2, 1, 0];

pub enum Stored<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
}

impl SqlType {
    pub(crate) fn is_wide_decimal(self) -> bool {
        matches!(self, SqlType::Decimal { precision: 19.., .. })
    }

    pub(crate) fn storage_class(self) -> &'static str {
        match self {
            SqlType::Real | SqlType::Float => "REAL",
            SqlType::Text { .. } | SqlType::DateTimeOffset(_) => "TEXT",
            SqlType::Binary { .. } | SqlType::Guid | SqlType::Decimal { precision: 19.., .. } => "BLOB",
            _ => "INTEGER",
        }
    }
}

/// The value must already [fit](super::cast::fit) the type.
#[inline(always)]
pub fn encode<'a>(value: &'a Scalar<'_>, sql_type: SqlType) -> Stored<'a> {
    match *value {
        Scalar::Null => Stored::Null,
        Scalar::Boolean(flag) => Stored::Integer(flag.into()),
        Scalar::Int(int) | Scalar::DateTime(int) | Scalar::Time(int) => Stored::Integer(int),
        Scalar::Date(day) => Stored::Integer(day.into()),
        Scalar::Single(float) => Stored::Real(float.into()),
        Scalar::Double(float) => Stored::Real(float),
        Scalar::Decimal(decimal) if sql_type.is_wide_decimal() => {
            Stored::Blob((decimal.units ^ i128::MIN).to_be_bytes().to_vec().into())
        }
        Scalar::Decimal(decimal) => Stored::Integer(decimal.units as i64),
        Scalar::String(ref text) => Stored::Text(Cow::Borrowed(text)),
        Scalar::Binary(ref bytes) => Stored::Blob(Cow::Borrowed(bytes)),
        Scalar::Guid(guid) => Stored::Blob(GUID_ORDER.map(|index| guid.as_bytes()[index]).to_vec().into()),
        Scalar::DateTimeOffset(ticks, minutes) => Stored::Text(format!("{ticks:0TICK_DIGITS$}{minutes:+}").into()),
    }
}

#[inline]
pub fn decode(stored: ValueRef<'_>, sql_type: SqlType) -> Result<Scalar<'_>> {
    let decoded = || {
        Some(match (stored, sql_type.interim()) {
            (ValueRef::Null, _) => Scalar::Null,
            (ValueRef::Integer(int), Type::Boolean) => Scalar::Boolean(int != 0),
            (ValueRef::Integer(int), Type::Int16) => Scalar::Int(i16::try_from(int).ok()?.into()),
            (ValueRef::Integer(int), Type::Int32) => Scalar::Int(i32::try_from(int).ok()?.into()),
            (ValueRef::Integer(int), Type::Int64) => Scalar::Int(int),
            (ValueRef::Integer(units), Type::Decimal { scale, .. }) => {
                Scalar::Decimal(Decimal { units: units.into(), scale })
            }
            (ValueRef::Integer(day), Type::Date) => Scalar::Date(day.try_into().ok()?),
            (ValueRef::Integer(ticks), Type::DateTime) => Scalar::DateTime(ticks),
            (ValueRef::Integer(ticks), Type::Time) => Scalar::Time(ticks),
            (ValueRef::Real(float), Type::Single) => Scalar::Single(float as f32),
            (ValueRef::Real(float), Type::Double) => Scalar::Double(float),
            (ValueRef::Text(bytes), Type::String) => Scalar::String(str::from_utf8(bytes).ok()?.into()),
            (ValueRef::Text(bytes), Type::DateTimeOffset) => {
                let (ticks, minutes) = str::from_utf8(bytes).ok()?.split_at_checked(TICK_DIGITS)?;
                Scalar::DateTimeOffset(ticks.parse().ok()?, minutes.parse().ok()?)
            }
            (ValueRef::Blob(bytes), Type::Decimal { scale, .. }) => {
                Scalar::Decimal(Decimal { units: i128::from_be_bytes(bytes.try_into().ok()?) ^ i128::MIN, scale })
            }
            (ValueRef::Blob(bytes), Type::Binary) => Scalar::Binary(bytes.into()),
            (ValueRef::Blob(bytes), Type::Guid) if bytes.len() == 16 => {
                let mut guid = [0; 16];
                GUID_ORDER.iter().zip(bytes).for_each(|(index, byte)| guid[*index] = *byte);
                Scalar::Guid(Uuid::from_bytes(guid))
            }
            _ => return None,
        })
    };
    decoded().ok_or_else(|| {
        Error::other(format!("A stored value is no {sql_type}. Was the file changed by another program?"))
    })
}

impl Stored<'_> {
    pub fn into_value(self) -> Value {
        match self {
            Stored::Null => Value::Null,
            Stored::Integer(int) => Value::Integer(int),
            Stored::Real(float) => Value::Real(float),
            Stored::Text(text) => Value::Text(text.into_owned()),
            Stored::Blob(bytes) => Value::Blob(bytes.into_owned()),
        }
    }
}
