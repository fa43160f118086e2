//! How each column type lies in Arrow, and single values in and out of that.
//!
//! Text is `Utf8View`, so that a parsed field is not copied. A date and time is an `Int64` of ticks, because no
//! Arrow timestamp has both 100 ns steps and the years 1 to 9999.

use std::sync::Arc;

use arrow_array::builder::{
    BinaryViewBuilder, BooleanBuilder, FixedSizeBinaryBuilder, PrimitiveBuilder, StringViewBuilder,
};
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, BinaryViewArray, BooleanArray, FixedSizeBinaryArray, StringViewArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use pipeshed_scalar::time::UNIX_EPOCH_DAY;
use pipeshed_scalar::{Decimal, Scalar, Type, Uuid};

pub(crate) fn data_type(kind: Type) -> DataType {
    match kind {
        Type::Boolean => DataType::Boolean,
        Type::Int16 => DataType::Int16,
        Type::Int32 => DataType::Int32,
        Type::Int64 | Type::DateTime | Type::Time => DataType::Int64,
        Type::Single => DataType::Float32,
        Type::Double => DataType::Float64,
        Type::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
        Type::String => DataType::Utf8View,
        Type::Binary => DataType::BinaryView,
        Type::Guid | Type::DateTimeOffset => DataType::FixedSizeBinary(16),
        Type::Date => DataType::Date32,
    }
}

pub struct ArrayReader<'a> {
    pub(crate) nulls: Option<&'a NullBuffer>,
    pub(crate) values: Values<'a>,
}

pub(crate) enum Values<'a> {
    Boolean(&'a BooleanArray),
    Int16(&'a [i16]),
    Int32(&'a [i32]),
    Int64(&'a [i64]),
    Single(&'a [f32]),
    Double(&'a [f64]),
    Decimal(&'a [i128], u8),
    String(&'a StringViewArray),
    Binary(&'a BinaryViewArray),
    Guid(&'a FixedSizeBinaryArray),
    Date(&'a [i32]),
    DateTime(&'a [i64]),
    DateTimeOffset(&'a FixedSizeBinaryArray),
    Time(&'a [i64]),
}

impl<'a> ArrayReader<'a> {
    pub fn new(array: &'a ArrayRef, kind: Type) -> ArrayReader<'a> {
        let longs = || array.as_primitive::<Int64Type>().values();
        let values = match kind {
            Type::Boolean => Values::Boolean(array.as_boolean()),
            Type::Int16 => Values::Int16(array.as_primitive::<Int16Type>().values()),
            Type::Int32 => Values::Int32(array.as_primitive::<Int32Type>().values()),
            Type::Int64 => Values::Int64(longs()),
            Type::Single => Values::Single(array.as_primitive::<Float32Type>().values()),
            Type::Double => Values::Double(array.as_primitive::<Float64Type>().values()),
            Type::Decimal { scale, .. } => Values::Decimal(array.as_primitive::<Decimal128Type>().values(), scale),
            Type::String => Values::String(array.as_string_view()),
            Type::Binary => Values::Binary(array.as_binary_view()),
            Type::Guid => Values::Guid(array.as_fixed_size_binary()),
            Type::Date => Values::Date(array.as_primitive::<Date32Type>().values()),
            Type::DateTime => Values::DateTime(longs()),
            Type::DateTimeOffset => Values::DateTimeOffset(array.as_fixed_size_binary()),
            Type::Time => Values::Time(longs()),
        };
        ArrayReader { nulls: array.nulls(), values }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Scalar<'a> {
        self.with(row, |value| value)
    }

    /// For hot loops. A `take` that is inlined is compiled once for each type, so the value never goes through memory.
    #[inline(always)]
    pub fn with<T>(&self, row: usize, take: impl FnOnce(Scalar<'a>) -> T) -> T {
        let wide = |array: &FixedSizeBinaryArray| array.value(row).try_into().map_or(0, u128::from_be_bytes);
        match self.values {
            _ if self.nulls.is_some_and(|nulls| nulls.is_null(row)) => take(Scalar::Null),
            Values::Boolean(array) => take(Scalar::Boolean(array.value(row))),
            Values::Int16(values) => take(Scalar::Int(values[row].into())),
            Values::Int32(values) => take(Scalar::Int(values[row].into())),
            Values::Int64(values) => take(Scalar::Int(values[row])),
            Values::Single(values) => take(Scalar::Single(values[row])),
            Values::Double(values) => take(Scalar::Double(values[row])),
            Values::Decimal(values, scale) => take(Scalar::Decimal(Decimal { units: values[row], scale })),
            Values::String(array) => take(Scalar::String(array.value(row).into())),
            Values::Binary(array) => take(Scalar::Binary(array.value(row).into())),
            Values::Guid(array) => take(Scalar::Guid(Uuid::from_u128(wide(array)))),
            Values::Date(values) => take(Scalar::Date(values[row] + UNIX_EPOCH_DAY)),
            Values::DateTime(values) => take(Scalar::DateTime(values[row])),
            Values::DateTimeOffset(array) => {
                take(Scalar::DateTimeOffset((wide(array) >> 64) as i64, wide(array) as i16))
            }
            Values::Time(values) => take(Scalar::Time(values[row])),
        }
    }
}

pub struct ArrayBuilder(Builder);

enum Builder {
    Boolean(BooleanBuilder),
    Int16(PrimitiveBuilder<Int16Type>),
    Int32(PrimitiveBuilder<Int32Type>),
    Long(PrimitiveBuilder<Int64Type>),
    Single(PrimitiveBuilder<Float32Type>),
    Double(PrimitiveBuilder<Float64Type>),
    Decimal(PrimitiveBuilder<Decimal128Type>),
    String(StringViewBuilder),
    Binary(BinaryViewBuilder),
    Wide(FixedSizeBinaryBuilder),
    Date(PrimitiveBuilder<Date32Type>),
}

macro_rules! on_builder {
    ($builder:expr, $name:ident => $action:expr) => {
        match $builder {
            Builder::Boolean($name) => $action,
            Builder::Int16($name) => $action,
            Builder::Int32($name) => $action,
            Builder::Long($name) => $action,
            Builder::Single($name) => $action,
            Builder::Double($name) => $action,
            Builder::Decimal($name) => $action,
            Builder::String($name) => $action,
            Builder::Binary($name) => $action,
            Builder::Wide($name) => $action,
            Builder::Date($name) => $action,
        }
    };
}

impl ArrayBuilder {
    pub fn new(kind: Type, rows: usize) -> ArrayBuilder {
        ArrayBuilder(match kind {
            Type::Boolean => Builder::Boolean(BooleanBuilder::with_capacity(rows)),
            Type::Int16 => Builder::Int16(PrimitiveBuilder::with_capacity(rows)),
            Type::Int32 => Builder::Int32(PrimitiveBuilder::with_capacity(rows)),
            Type::Int64 | Type::DateTime | Type::Time => Builder::Long(PrimitiveBuilder::with_capacity(rows)),
            Type::Single => Builder::Single(PrimitiveBuilder::with_capacity(rows)),
            Type::Double => Builder::Double(PrimitiveBuilder::with_capacity(rows)),
            Type::Decimal { .. } => {
                Builder::Decimal(PrimitiveBuilder::with_capacity(rows).with_data_type(data_type(kind)))
            }
            Type::String => Builder::String(StringViewBuilder::with_capacity(rows)),
            Type::Binary => Builder::Binary(BinaryViewBuilder::with_capacity(rows)),
            Type::Guid | Type::DateTimeOffset => Builder::Wide(FixedSizeBinaryBuilder::with_capacity(rows, 16)),
            Type::Date => Builder::Date(PrimitiveBuilder::with_capacity(rows)),
        })
    }

    /// # Panics
    /// If the value is not of the builder's type.
    #[inline(always)]
    pub fn push(&mut self, value: &Scalar<'_>) {
        const FITS: &str = "the value has the column's type";
        match (&mut self.0, value) {
            (builder, Scalar::Null) => on_builder!(builder, builder => builder.append_null()),
            (Builder::Boolean(builder), Scalar::Boolean(value)) => builder.append_value(*value),
            (Builder::Int16(builder), Scalar::Int(value)) => builder.append_value((*value).try_into().expect(FITS)),
            (Builder::Int32(builder), Scalar::Int(value)) => builder.append_value((*value).try_into().expect(FITS)),
            (Builder::Long(builder), Scalar::Int(value) | Scalar::DateTime(value) | Scalar::Time(value)) => {
                builder.append_value(*value);
            }
            (Builder::Single(builder), Scalar::Single(value)) => builder.append_value(*value),
            (Builder::Double(builder), Scalar::Double(value)) => builder.append_value(*value),
            (Builder::Decimal(builder), Scalar::Decimal(value)) => builder.append_value(value.units),
            (Builder::String(builder), Scalar::String(text)) => builder.append_value(text),
            (Builder::Binary(builder), Scalar::Binary(bytes)) => builder.append_value(bytes),
            (Builder::Wide(builder), Scalar::Guid(guid)) => builder.append_value(guid.as_bytes()).expect(FITS),
            (Builder::Wide(builder), Scalar::DateTimeOffset(ticks, minutes)) => {
                let packed = (*ticks as u128) << 64 | u128::from(*minutes as u16);
                builder.append_value(packed.to_be_bytes()).expect(FITS);
            }
            (Builder::Date(builder), Scalar::Date(day)) => builder.append_value(day - UNIX_EPOCH_DAY),
            _ => unreachable!("{FITS}"),
        }
    }

    /// Takes what was pushed; the builder can be used again.
    pub fn finish(&mut self) -> ArrayRef {
        on_builder!(&mut self.0, builder => Arc::new(builder.finish()))
    }
}
