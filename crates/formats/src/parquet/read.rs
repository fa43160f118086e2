//! A Parquet file as a table.

use std::io::{BufReader, Read};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Int64Type};
use arrow_array::{Array, ArrayRef, Int64Array};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{LogicalType, Type as PhysicalType};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::ColumnDescriptor;
use pipeshed_scalar::{Type, time};

use crate::array::data_type;
use crate::{Batch, Column, Error, Notes, Origin, Result, Source, SourceReader, Stream, Table, Work};

/// Of the file, decoded at a time.
const BATCH_BYTES: i64 = 1 << 20;
/// Of values, handed on at a time.
const PIECE_BYTES: usize = 4 << 20;

pub fn read(source: Arc<dyn Source>, notes: &Notes) -> Result<Table<'static>> {
    let name = Arc::<str>::from(source.name());
    open(File(source), name.clone(), notes.clone()).map_err(|error| error.at(name))
}

fn open(file: File, name: Arc<str>, notes: Notes) -> Result<Table<'static>> {
    let natural = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
    if let Some(nested) = natural.schema().fields().iter().find(|field| field.data_type().is_nested()) {
        return Err(Error::unsupported(format!("nested Parquet columns such as '{}'", nested.name())));
    }
    let leaves = natural.parquet_schema().columns();
    let fields = || natural.schema().fields().iter().zip(leaves);
    let columns = fields().map(|(field, leaf)| column(field, leaf)).collect::<Result<Vec<_>>>()?;
    let wide = Vec::from_iter((0..leaves.len()).filter(|index| leaves[*index].physical_type() == PhysicalType::INT96));

    let hinted = fields().map(|(field, leaf)| match field.data_type() {
        DataType::Utf8 => Field::clone(field).with_data_type(DataType::Utf8View),
        DataType::Binary => Field::clone(field).with_data_type(DataType::BinaryView),
        _ if leaf.physical_type() == PhysicalType::INT96 => {
            Field::clone(field).with_data_type(DataType::Timestamp(TimeUnit::Microsecond, None))
        }
        _ => Field::clone(field),
    });
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(Vec::from_iter(hinted))));
    let metadata = ArrowReaderMetadata::try_new(natural.metadata().clone(), options)?;
    let widest_row =
        natural.metadata().row_groups().iter().map(|group| group.total_byte_size() / group.num_rows().max(1)).max();
    let batch_rows =
        (BATCH_BYTES / widest_row.unwrap_or(1).max(4 * leaves.len() as i64).max(1)).clamp(1, 8192) as usize;
    let builder = |metadata| {
        ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata).with_batch_size(batch_rows)
    };
    let main = builder(metadata).build()?;
    // Arrow gives INT96 in microseconds, without the last digit, or in nanoseconds, which wrap around
    // outside the years 1677 to 2262. The two together are exact.
    let mask = ProjectionMask::leaves(natural.parquet_schema(), wide.iter().copied());
    let nanoseconds =
        if wide.is_empty() { None } else { Some(builder(natural.clone()).with_projection(mask).build()?) };
    let mut reader =
        Reader { name: name.clone(), columns: columns.clone().into(), wide, main, nanoseconds, first_row: 0, notes };
    let batches = std::iter::from_fn(move || reader.next().map_err(|error| error.at(&reader.name)).transpose());
    Ok(Table {
        name,
        columns,
        batches: Stream::concat(batches.map(|pieces| Ok(Stream::new(pieces?.into_iter().map(Ok))))),
        doubt: None,
    })
}

fn column(field: &Field, leaf: &ColumnDescriptor) -> Result<Column> {
    let kind = match field.data_type() {
        DataType::Boolean => Type::Boolean,
        DataType::Int8 | DataType::UInt8 | DataType::Int16 => Type::Int16,
        DataType::UInt16 | DataType::Int32 => Type::Int32,
        DataType::UInt32 | DataType::Int64 => Type::Int64,
        DataType::UInt64 => Type::Decimal { precision: 20, scale: 0 },
        DataType::Float16 | DataType::Float32 => Type::Single,
        DataType::Float64 => Type::Double,
        &DataType::Decimal32(precision, scale @ 0..)
        | &DataType::Decimal64(precision, scale @ 0..)
        | &DataType::Decimal128(precision, scale @ 0..)
        | &DataType::Decimal256(precision @ ..=38, scale @ 0..) => Type::Decimal { precision, scale: scale as u8 },
        DataType::Utf8 | DataType::Null => Type::String,
        DataType::FixedSizeBinary(16) if leaf.logical_type_ref() == Some(&LogicalType::Uuid) => Type::Guid,
        DataType::Binary | DataType::FixedSizeBinary(_) => Type::Binary,
        DataType::Date32 => Type::Date,
        DataType::Timestamp(..) => Type::DateTime,
        DataType::Time32(_) | DataType::Time64(_) => Type::Time,
        other => return Err(Error::unsupported(format!("the Parquet type {other} of column '{}'", field.name()))),
    };
    Ok(Column::new(field.name().as_str(), kind))
}

struct Reader {
    name: Arc<str>,
    columns: Arc<[Column]>,
    /// The INT96 columns.
    wide: Vec<usize>,
    main: ParquetRecordBatchReader,
    nanoseconds: Option<ParquetRecordBatchReader>,
    first_row: u64,
    notes: Notes,
}

impl Reader {
    /// One value in a dictionary may stand in every row, so a batch can be far larger than it is in the file.
    /// Then it comes in pieces.
    fn next(&mut self) -> Result<Option<Vec<Work<Batch>>>> {
        let Some(batch) = self.main.next().transpose()? else { return Ok(None) };
        let mut fine = vec![None; self.columns.len()];
        if let Some(nanoseconds) = self.nanoseconds.as_mut().and_then(Iterator::next).transpose()? {
            self.wide.iter().zip(nanoseconds.columns()).for_each(|(index, array)| fine[*index] = Some(array.clone()));
        }
        let origin = Origin::Rows { source: self.name.clone(), first_row: self.first_row };
        self.first_row += batch.num_rows() as u64;
        let whole = Batch { rows: batch.num_rows(), arrays: batch.columns().to_vec(), origin };
        let row_bytes = whole.size() / whole.rows.max(1) + 1;
        let rows_at_once = (PIECE_BYTES / row_bytes).max(1);
        let piece = |start: usize| {
            let batch = whole.slice(start..whole.rows.min(start + rows_at_once));
            let fine = Vec::from_iter(
                fine.iter().map(|array: &Option<ArrayRef>| Some(array.as_ref()?.slice(start, batch.rows))),
            );
            let (columns, notes) = (self.columns.clone(), self.notes.clone());
            Work::new(batch.rows * row_bytes, move || {
                let arrays = batch.arrays.iter().zip(&*columns).zip(&fine);
                let arrays =
                    arrays.map(|((array, column), fine)| adopt(array, column, fine.as_ref(), &batch.origin, &notes));
                Ok(Batch { arrays: arrays.collect::<Result<_>>()?, ..batch })
            })
        };
        Ok(Some((0..whole.rows).step_by(rows_at_once).map(piece).collect()))
    }
}

/// Brings an array into the layout of its column's type.
fn adopt(
    array: &ArrayRef,
    column: &Column,
    fine: Option<&ArrayRef>,
    origin: &Origin,
    notes: &Notes,
) -> Result<ArrayRef> {
    let out_of_range = |row| {
        let place = format!("{}, column '{}'", origin.describe(row), column.name);
        Error::new("TypeConversionFailure", format!("The value is out of range for {}.", column.kind)).at(place)
    };
    let (unit, zero, range) = match array.data_type() {
        DataType::Timestamp(unit, _) => (unit, time::UNIX_EPOCH, time::RANGE),
        DataType::Time32(unit) | DataType::Time64(unit) => (unit, 0, 0..time::DAY),
        DataType::Date32 => {
            let is_outside = |day: i32| {
                !(0..time::RANGE.end / time::DAY).contains(&(i64::from(day) + i64::from(time::UNIX_EPOCH_DAY)))
            };
            let outside = array.as_primitive::<Date32Type>().iter().position(|day| day.is_some_and(is_outside));
            return outside.map_or_else(|| Ok(array.clone()), |row| Err(out_of_range(row)));
        }
        DataType::FixedSizeBinary(_) if column.kind == Type::Binary => {
            return Ok(arrow_cast::cast(&arrow_cast::cast(array, &DataType::Binary)?, &DataType::BinaryView)?);
        }
        _ => return Ok(arrow_cast::cast(array, &data_type(column.kind))?),
    };
    let unit_nanoseconds = match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    };
    let counts = arrow_cast::cast(array, &DataType::Int64)?;
    let fine = fine.map(|fine| arrow_cast::cast(fine, &DataType::Int64)).transpose()?;
    let fine = fine.as_ref().map(|fine| fine.as_primitive::<Int64Type>().values());
    let (mut ticks, mut cut) = (vec![0; array.len()], 0);
    for (row, count) in counts.as_primitive::<Int64Type>().iter().enumerate() {
        let Some(count) = count else { continue };
        let rest = fine.map_or(0, |fine| fine[row].wrapping_sub(count.wrapping_mul(1000)));
        let (whole, rest) =
            if unit_nanoseconds == 1 { (Some(0), count) } else { (count.checked_mul(unit_nanoseconds / 100), rest) };
        let value = whole.and_then(|whole| whole.checked_add(zero + rest.div_euclid(100)));
        ticks[row] = value.filter(|value| range.contains(value)).ok_or_else(|| out_of_range(row))?;
        cut += u64::from(rest % 100 != 0);
    }
    notes.count("values-cut", cut, || format!("Column '{}' has times finer than 100 ns, which were cut.", column.name));
    Ok(Arc::new(Int64Array::new(ticks.into(), array.nulls().cloned())))
}

#[derive(Clone)]
struct File(Arc<dyn Source>);

impl Length for File {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for File {
    type T = BufReader<SourceReader>;

    fn get_read(&self, offset: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::with_capacity(1024, SourceReader { source: self.0.clone(), offset }))
    }

    fn get_bytes(&self, offset: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if offset.saturating_add(length as u64) > self.len() {
            return Err(parquet::errors::ParquetError::EOF("the file is cut off or damaged".into()));
        }
        let mut bytes = vec![0; length];
        SourceReader { source: self.0.clone(), offset }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
