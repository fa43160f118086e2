use std::sync::Arc;

use arrow_array::{ArrayRef, Int8Array, RecordBatch, TimestampMillisecondArray, UInt64Array};
use pipeshed_scalar::{Decimal, Scalar, Type, Uuid, time};
use proptest::prelude::*;

use super::{Rows, assert_mentions, display, rows_of, seeded, stream_of};
use crate::parquet::{Codec, read, write};
use crate::{Column, Notes, Source};

struct InMemory(Vec<u8>);

impl Source for InMemory {
    fn name(&self) -> &str {
        "in.parquet"
    }

    fn size(&self) -> u64 {
        self.0.len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<usize> {
        std::io::Read::read(&mut self.0.get(offset as usize..).unwrap_or_default(), buffer)
    }
}

fn typed_rows() -> impl Strategy<Value = Rows> {
    let wide = -Decimal::power_of_ten(38) + 1..Decimal::power_of_ten(38);
    let row =
        (any::<(bool, i16, i64, u128)>(), -1e300..1e300, wide, ".{0,30}", any::<Vec<u8>>(), time::RANGE, any::<u16>());
    let to_row = |((flag, small, long, guid), float, units, text, bytes, ticks, nulls): (
        (_, i16, _, _),
        _,
        i128,
        String,
        Vec<u8>,
        i64,
        u16,
    )| {
        let values = [
            Scalar::Boolean(flag),
            Scalar::DateTime(ticks),
            Scalar::Int(small.into()),
            Scalar::Int(long),
            Scalar::Double(float),
            Scalar::Decimal(Decimal { units, scale: 10 }),
            Scalar::Decimal(Decimal { units: units % 100_000, scale: 2 }),
            Scalar::String(format!("{text}{}", Uuid::from_u128(guid)).into()),
            Scalar::Binary(bytes.into()),
            Scalar::Date((ticks / time::DAY) as i32),
            Scalar::Time(ticks % time::DAY),
        ];
        values
            .into_iter()
            .enumerate()
            .map(|(index, value)| if nulls >> index & 3 == 0 { Scalar::Null } else { value })
            .collect()
    };
    prop::collection::vec(row.prop_map(to_row), 0..20)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_type_comes_back_exactly_and_times_to_100_ns_in_any_year(rows in typed_rows(), codec in prop::sample::select(vec!["snappy", "none"])) {
        let decimals = [(38, 10), (5, 2)].map(|(precision, scale)| Type::Decimal { precision, scale });
        let kinds = [[Type::Boolean, Type::DateTime, Type::Int16, Type::Int64, Type::Double].as_slice(), &decimals, &[Type::String, Type::Binary, Type::Date, Type::Time]];
        let columns = Vec::from_iter(kinds.concat().into_iter().enumerate().map(|(index, kind)| Column::new(format!("c{index}"), kind)));
        let mut bytes = Vec::new();
        write(&columns, stream_of(&columns, &rows), Codec::named(Some(codec)).unwrap(), &Notes::default(), &mut bytes).unwrap();
        let table = read(Arc::new(InMemory(bytes)), &Notes::default()).unwrap();
        prop_assert_eq!(&table.columns, &columns);
        prop_assert_eq!(rows_of(&columns, table.batches).unwrap(), rows);
    }
}

fn read_foreign(arrays: Vec<(&str, ArrayRef)>) -> crate::Result<String> {
    let (batch, mut bytes) = (RecordBatch::try_from_iter(arrays).unwrap(), Vec::new());
    let mut writer = parquet::arrow::ArrowWriter::try_new(&mut bytes, batch.schema(), None).unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();
    let table = read(Arc::new(InMemory(bytes)), &Notes::default())?;
    display(&table.columns, table.batches)
}

#[test]
fn other_writers_types_are_widened_and_never_wrapped() {
    let shown = read_foreign(vec![
        ("tiny", Arc::new(Int8Array::from(vec![-5]))),
        ("huge", Arc::new(UInt64Array::from(vec![u64::MAX]))),
        ("when", Arc::new(TimestampMillisecondArray::from(vec![-1]))),
    ]);
    assert_eq!(shown.unwrap(), "tiny|huge|when; -5|18446744073709551615|1969-12-31 23:59:59.9990000");
    assert_mentions(
        read_foreign(vec![("when", Arc::new(TimestampMillisecondArray::from(vec![0, i64::MAX])))]),
        &["row 2", "out of range"],
    );
}

#[test]
fn a_file_that_is_not_parquet_is_named() {
    assert_mentions(
        read(Arc::new(InMemory(b"a,b\n1,2\n3,4\n".to_vec())), &Notes::default()).map(|_| String::new()),
        &["in.parquet"],
    );
}
