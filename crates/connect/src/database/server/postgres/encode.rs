//! Rows for `COPY`: binary, unless a column's type can only be given as text.

use pipeshed_formats::ArrayReader;
use pipeshed_scalar::time::{self, DAY};
use pipeshed_scalar::{Decimal, Scalar, Type};
use tokio_postgres::types::Type as Declared;

use super::decode::{self, DAY_OF_2000, NEGATIVE};
use crate::database::server::FAILED;
use crate::database::server::load::Encoder;
use crate::database::server::text::{in_microseconds, write_plain};
use crate::{Error, Result};

pub struct Target {
    pub statement: String,
    is_binary: bool,
    /// Each with whether it is `jsonb`.
    columns: Vec<(Type, bool)>,
}

impl Target {
    pub fn new(table: &str, names: &str, columns: &[tokio_postgres::Column]) -> Target {
        let is_binary =
            columns.iter().all(|own| decode::is_known(own.type_()) && decode::column(own).number_kind.is_none());
        let statement = format!("COPY {table} ({names}) FROM STDIN{}", if is_binary { " (FORMAT binary)" } else { "" });
        Target {
            statement,
            is_binary,
            columns: columns.iter().map(|own| (decode::column(own).kind, *own.type_() == Declared::JSONB)).collect(),
        }
    }

    /// What comes before and after the rows.
    pub fn frame(&self) -> [&'static [u8]; 2] {
        if self.is_binary { [b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0", b"\xFF\xFF"] } else { [b"", b""] }
    }
}

impl Encoder for Target {
    fn most_bytes(&self) -> usize {
        8 << 20
    }

    fn encode(&self, columns: &[ArrayReader<'_>], row: usize, out: &mut Vec<u8>) -> Result<(), (usize, Error)> {
        if self.is_binary {
            out.extend_from_slice(&(columns.len() as i16).to_be_bytes());
        }
        for (index, (reader, column)) in columns.iter().zip(&self.columns).enumerate() {
            let start = out.len();
            if self.is_binary {
                reader.with(
                    row,
                    #[inline(always)]
                    |value| write_binary(&value, *column, out),
                );
            } else {
                write_text(&reader.get(row), if index + 1 < columns.len() { b'\t' } else { b'\n' }, out);
            }
            // After its length, if it has one.
            let text = start + if self.is_binary { 4 } else { 0 };
            if column.0 == Type::String && memchr::memchr(0, &out[text..]).is_some() {
                return Err((index, Error::new(FAILED, "PostgreSQL's text cannot hold the character NUL.")));
            }
        }
        Ok(())
    }
}

fn write_text(value: &Scalar<'_>, end: u8, out: &mut Vec<u8>) {
    match value {
        Scalar::Null => out.extend_from_slice(b"\\N"),
        Scalar::Binary(_) => {
            out.extend_from_slice(b"\\\\x");
            write_plain(value, out);
        }
        Scalar::String(text) => {
            text.bytes().for_each(|byte| match b"\\\t\n\r".iter().position(|special| *special == byte) {
                Some(special) => out.extend([b'\\', b"\\tnr"[special]]),
                None => out.push(byte),
            })
        }
        _ => write_plain(value, out),
    }
    out.push(end);
}

#[inline(always)]
fn write_binary(value: &Scalar<'_>, (kind, is_jsonb): (Type, bool), out: &mut Vec<u8>) {
    match *value {
        Scalar::Null => out.extend_from_slice(&(-1_i32).to_be_bytes()),
        Scalar::Boolean(flag) => field(out, &[flag.into()]),
        Scalar::Int(int) if kind == Type::Int16 => field(out, &(int as i16).to_be_bytes()),
        Scalar::Int(int) if kind == Type::Int32 => field(out, &(int as i32).to_be_bytes()),
        Scalar::Int(int) => field(out, &int.to_be_bytes()),
        Scalar::Single(float) => field(out, &float.to_be_bytes()),
        Scalar::Double(float) => field(out, &float.to_be_bytes()),
        Scalar::Decimal(decimal) => write_numeric(decimal, out),
        Scalar::String(ref text) if is_jsonb => field(out, &[&[1], text.as_bytes()].concat()),
        Scalar::String(ref text) => field(out, text.as_bytes()),
        Scalar::Binary(ref bytes) => field(out, bytes),
        Scalar::Guid(guid) => field(out, guid.as_bytes()),
        Scalar::Date(day) => field(out, &(day - DAY_OF_2000 as i32).to_be_bytes()),
        Scalar::Time(ticks) => field(out, &in_microseconds(ticks, DAY).to_be_bytes()),
        Scalar::DateTime(ticks) | Scalar::DateTimeOffset(ticks, _) => {
            field(out, &(in_microseconds(ticks, time::RANGE.end) - DAY_OF_2000 * (DAY / 10)).to_be_bytes())
        }
    }
}

#[inline(always)]
fn field(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(&(bytes.len() as i32).to_be_bytes());
    out.extend_from_slice(bytes);
}

fn write_numeric(Decimal { units, scale }: Decimal, out: &mut Vec<u8>) {
    // The last digit is filled up with zeros, so that the point falls between two.
    let (filling, mut words, mut start) = (10_u16.pow(u32::from(scale.next_multiple_of(4) - scale)), [[0; 2]; 15], 15);
    let (mut rest, mut step) = (units.unsigned_abs(), 10_000 / filling);
    while rest > 0 {
        // Dividing 64 bits is many times quicker.
        let (higher, digit) = match u64::try_from(rest) {
            Ok(small) => ((small / u64::from(step)).into(), (small % u64::from(step)) as u16),
            Err(_) => (rest / u128::from(step), (rest % u128::from(step)) as u16),
        };
        start -= 1;
        (words[start], rest, step) = ((digit * (10_000 / step)).to_be_bytes(), higher, 10_000);
    }
    let count = (words.len() - start) as i16;
    let weight = count - 1 - i16::from(scale.div_ceil(4));
    words[start - 4..start].copy_from_slice(
        &[count as u16, weight as u16, if units < 0 { NEGATIVE } else { 0 }, scale.into()].map(u16::to_be_bytes),
    );
    field(out, words[start - 4..].as_flattened());
}
