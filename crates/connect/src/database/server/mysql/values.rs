//! MySQL's types and values, to and from ours.

use mysql_async::consts::{ColumnFlags, ColumnType as Own};
use mysql_async::{Row, Value};
use pipeshed_formats::{ArrayReader, Column, UNSTATED_DECIMAL};
use pipeshed_scalar::time::{self, DAY, HOUR, MINUTE, SECOND};
use pipeshed_scalar::{Decimal, Rounding, Scalar, Type};

use crate::database::gather::Gatherer;
use crate::database::server::FAILED;
use crate::database::server::load::Encoder;
use crate::database::server::text::write_plain;
use crate::{Error, Result};

const BINARY_CHARACTER_SET: u16 = 63;
/// The most that an index of text takes.
const INDEXED_BYTES: u32 = 3072;

#[derive(Clone, Copy)]
pub struct Reading {
    pub takes_tiny_as_boolean: bool,
    pub converts_zero_dates: bool,
}

impl Reading {
    pub fn column(self, own: &mysql_async::Column) -> Column {
        let (length, scale, is_unsigned) =
            (own.column_length(), own.decimals(), own.flags().contains(ColumnFlags::UNSIGNED_FLAG));
        let of = |kind| Column::new(own.name_str(), kind);
        let timed = |kind| Column { resolution: time::resolution(scale.min(6)), ..of(kind) };
        match own.column_type() {
            Own::MYSQL_TYPE_TINY if length == 1 && self.takes_tiny_as_boolean => of(Type::Boolean),
            Own::MYSQL_TYPE_BIT if length == 1 => of(Type::Boolean),
            Own::MYSQL_TYPE_TINY | Own::MYSQL_TYPE_YEAR => of(Type::Int16),
            Own::MYSQL_TYPE_SHORT if !is_unsigned => of(Type::Int16),
            Own::MYSQL_TYPE_SHORT | Own::MYSQL_TYPE_INT24 | Own::MYSQL_TYPE_NULL => of(Type::Int32),
            Own::MYSQL_TYPE_LONG => of(if is_unsigned { Type::Int64 } else { Type::Int32 }),
            Own::MYSQL_TYPE_LONGLONG if !is_unsigned => of(Type::Int64),
            Own::MYSQL_TYPE_LONGLONG | Own::MYSQL_TYPE_BIT => of(Type::Decimal { precision: 20, scale: 0 }),
            Own::MYSQL_TYPE_FLOAT => of(Type::Single),
            Own::MYSQL_TYPE_DOUBLE => of(Type::Double),
            // Its length counts the sign and the point.
            Own::MYSQL_TYPE_DECIMAL | Own::MYSQL_TYPE_NEWDECIMAL => {
                match length.saturating_sub(u32::from(!is_unsigned) + u32::from(scale > 0)) {
                    precision @ 1..=38 if u32::from(scale) <= precision => {
                        of(Type::Decimal { precision: precision as u8, scale })
                    }
                    _ => Column {
                        number_kind: Some(if scale <= 18 {
                            Type::Decimal { precision: 38, scale }
                        } else {
                            UNSTATED_DECIMAL
                        }),
                        ..of(Type::String)
                    },
                }
            }
            Own::MYSQL_TYPE_DATE | Own::MYSQL_TYPE_NEWDATE => of(Type::Date),
            Own::MYSQL_TYPE_DATETIME | Own::MYSQL_TYPE_TIMESTAMP => timed(Type::DateTime),
            Own::MYSQL_TYPE_TIME => timed(Type::Time),
            kind => {
                let is_bytes = own.character_set() == BINARY_CHARACTER_SET && kind != Own::MYSQL_TYPE_JSON;
                Column {
                    is_long: length > INDEXED_BYTES || own.flags().contains(ColumnFlags::BLOB_FLAG),
                    ..of(if is_bytes { Type::Binary } else { Type::String })
                }
            }
        }
    }

    pub fn push(self, row: Row, rows: &mut Gatherer<'_>) -> Result<()> {
        let columns = row.columns();
        for (index, (value, own)) in row.unwrap().iter().zip(columns.iter()).enumerate() {
            let kind = rows.columns[index].kind;
            let value = match value {
                Value::Bytes(bits) if own.column_type() == Own::MYSQL_TYPE_BIT => {
                    number(bits.iter().fold(0, |all, byte| all << 8 | i128::from(*byte)), kind)
                }
                value => self.value(value, kind),
            };
            let why = match kind {
                Type::Boolean => "It is neither 0 nor 1. Set the linked service's 'treatTinyAsBoolean' to false.",
                Type::Date | Type::DateTime => {
                    "It is no date. For 0000-00-00, set the linked service's 'convertZeroDateTime'."
                }
                _ => "It is outside the range of its type. Cast it to text in the query.",
            };
            rows.push(index, &value.ok_or_else(|| rows.unreadable(index, why))?);
        }
        rows.end_row()
    }

    /// A statement that is not prepared gives all values as text.
    fn value(self, value: &Value, kind: Type) -> Option<Scalar<'_>> {
        let clock = |hour: u8, minute: u8, second: u8, micros: u32| {
            i64::from(hour) * HOUR + i64::from(minute) * MINUTE + i64::from(second) * SECOND + i64::from(micros) * 10
        };
        let dated = |day: i32, ticks: i64| {
            if kind == Type::Date { Scalar::Date(day) } else { Scalar::DateTime(i64::from(day) * DAY + ticks) }
        };
        Some(match (value, kind) {
            (Value::NULL, _) => Scalar::Null,
            (Value::Int(int), _) => number((*int).into(), kind)?,
            (Value::UInt(int), _) => number((*int).into(), kind)?,
            (Value::Float(float), _) => Scalar::Single(*float),
            (Value::Double(float), _) => Scalar::Double(*float),
            (Value::Date(0, 0, 0, ..), _) if self.converts_zero_dates => dated(0, 0),
            (&Value::Date(year, month, day, hour, minute, second, micros), _) => {
                dated(time::day_number(year.into(), month.into(), day.into())?, clock(hour, minute, second, micros))
            }
            (&Value::Time(false, 0, hour, minute, second, micros), _) => {
                Scalar::Time(clock(hour, minute, second, micros))
            }
            (Value::Time(..), _) => return None,
            (Value::Bytes(bytes), Type::Binary) => Scalar::Binary(bytes.into()),
            (Value::Bytes(bytes), Type::Time) => Scalar::Time(time::parse_time(bytes)?),
            (Value::Bytes(bytes), Type::Date | Type::DateTime) => {
                dated(time::parse_date(bytes.get(..10)?)?, bytes.get(11..).map_or(Some(0), time::parse_time)?)
            }
            (Value::Bytes(bytes), _) => match (str::from_utf8(bytes).ok()?, kind) {
                (text, Type::String) => Scalar::String(text.into()),
                (text, Type::Single) => Scalar::Single(text.parse().ok()?),
                (text, Type::Double) => Scalar::Double(text.parse().ok()?),
                (text, Type::Decimal { precision, scale }) => {
                    Scalar::Decimal(Decimal::parse(text, precision, scale, Rounding::TowardZero)??.value)
                }
                (text, _) => number(text.parse().ok()?, kind)?,
            },
        })
    }
}

fn number(number: i128, kind: Type) -> Option<Scalar<'static>> {
    match kind {
        Type::Boolean => (0..=1).contains(&number).then_some(Scalar::Boolean(number == 1)),
        Type::Int16 => i16::try_from(number).ok().map(|int| Scalar::Int(int.into())),
        Type::Int32 => i32::try_from(number).ok().map(|int| Scalar::Int(int.into())),
        Type::Int64 => number.try_into().ok().map(Scalar::Int),
        Type::Decimal { scale: 0, .. } => Some(Scalar::Decimal(Decimal { units: number, scale: 0 })),
        _ => None,
    }
}

pub fn parameter(value: &Scalar<'_>) -> Value {
    match *value {
        Scalar::Null => Value::NULL,
        Scalar::Boolean(flag) => Value::Int(flag.into()),
        Scalar::Int(int) => Value::Int(int),
        Scalar::Single(float) => Value::Float(float),
        Scalar::Double(float) => Value::Double(float),
        Scalar::Binary(ref bytes) => Value::Bytes(bytes.to_vec()),
        _ => {
            let mut text = Vec::new();
            write_plain(value, &mut text);
            Value::Bytes(text)
        }
    }
}

/// Each row is `(...),`.
pub struct Tuples;

impl Encoder for Tuples {
    /// Well below any server's `max_allowed_packet`.
    fn most_bytes(&self) -> usize {
        1 << 20
    }

    fn encode(&self, columns: &[ArrayReader<'_>], row: usize, out: &mut Vec<u8>) -> Result<(), (usize, Error)> {
        for (column, reader) in columns.iter().enumerate() {
            let value = &reader.get(row);
            out.push(if column == 0 { b'(' } else { b',' });
            let mut enclosed = |start: &[u8], value: &Scalar<'_>, end: &[u8]| {
                out.extend_from_slice(start);
                write_plain(value, out);
                out.extend_from_slice(end);
            };
            match value {
                Scalar::Null => enclosed(b"NULL", value, b""),
                Scalar::Single(float) if !float.is_finite() => return Err((column, not_finite())),
                Scalar::Double(float) if !float.is_finite() => return Err((column, not_finite())),
                Scalar::Boolean(_) | Scalar::Int(_) | Scalar::Single(_) | Scalar::Double(_) | Scalar::Decimal(_) => {
                    enclosed(b"", value, b"")
                }
                Scalar::Binary(_) => enclosed(b"X'", value, b"'"),
                // What a backslash means depends on the server's settings.
                Scalar::String(text) if memchr::memchr3(b'\\', b'\'', 0, text.as_bytes()).is_some() => {
                    enclosed(b"_utf8mb4 X'", &Scalar::Binary(text.as_bytes().into()), b"'")
                }
                _ => enclosed(b"'", value, b"'"),
            }
        }
        out.extend_from_slice(b"),");
        Ok(())
    }
}

fn not_finite() -> Error {
    Error::new(FAILED, "MySQL holds only finite numbers.")
}
