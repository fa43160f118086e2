//! Batches as a Parquet file. Each row group is parsed, converted and encoded by one thread.

use std::io::Write;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, Time64NanosecondType};
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use bytes::Bytes;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Repetition, Type as PhysicalType};
use parquet::column::writer::{ColumnCloseResult, get_column_writer, get_typed_column_writer};
use parquet::data_type::{Int96, Int96Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{SchemaDescPtr, Type as SchemaType};
use pipeshed_scalar::{Scalar, Type, time};

use crate::array::data_type;
use crate::{ArrayReader, Batch, Column, Error, Notes, Result, Stream, Work};

/// Of source data. A few row groups are under way at once, so this sets a copy's memory.
const ROW_GROUP_BYTES: usize = 12 << 20;
/// A column with more distinct values than this gains little from a dictionary.
const DICTIONARY_BYTES: usize = 128 << 10;
/// For all the columns of one row group.
const BUFFER_BYTES: usize = 8 << 20;
const JULIAN_DAY_OF_YEAR_1: i64 = 1_721_426;

#[derive(Clone, Copy)]
pub struct Codec(Compression);

impl Codec {
    pub fn named(name: Option<&str>) -> Result<Codec> {
        Ok(Codec(match name.unwrap_or("snappy").to_ascii_lowercase().as_str() {
            "snappy" => Compression::SNAPPY,
            "gzip" => Compression::GZIP(Default::default()),
            "zstd" => Compression::ZSTD(Default::default()),
            "none" => Compression::UNCOMPRESSED,
            other => return Err(Error::unsupported(format!("writing Parquet with the 'compressionCodec' {other}"))),
        }))
    }
}

/// Gives the number of rows.
pub fn write(
    columns: &[Column],
    batches: Stream<'_, Batch>,
    codec: Codec,
    notes: &Notes,
    out: &mut (dyn Write + Send),
) -> Result<u64> {
    if let Some(column) =
        columns.iter().find(|each| each.name.contains(|c: char| c.is_whitespace() || ",;{}()=".contains(c)))
    {
        notes.add(
            "parquet-column-name",
            format!("Azure refuses to write a Parquet column named like '{}'.", column.name),
        );
    }
    if columns.is_empty() {
        return Err(Error::new(
            "ParquetInvalidFile",
            "The source is empty, so there are no columns for a Parquet file.",
        ));
    }
    // Every column has buffers of its own, so they share one budget.
    let share = BUFFER_BYTES / columns.len();
    let properties = WriterProperties::builder()
        .set_compression(codec.0)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_dictionary_enabled(share >= DICTIONARY_BYTES / 4)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES.min(share / 3))
        .set_data_page_size_limit(share.clamp(4 << 10, 1 << 20))
        .set_data_page_row_count_limit((share / 16).clamp(1024, 20_000))
        .set_offset_index_disabled(true)
        .set_write_batch_size(4096)
        .set_created_by(concat!("Pipeshed version ", env!("CARGO_PKG_VERSION")).into());
    let properties = Arc::new(properties.build());

    // Arrow's writer has no INT96, so it gets the other columns and those are spliced in between.
    let fields = Vec::from_iter(columns.iter().filter(|column| !is_int96(column)).map(field));
    let arrow_schema = Arc::new(Schema::new(fields));
    let arrow_part = ArrowSchemaConverter::new().convert(&arrow_schema)?;
    let mut arrow_types = arrow_part.root_schema().get_fields().iter().cloned();
    let types = columns.iter().map(|column| {
        let int96 = || {
            SchemaType::primitive_type_builder(&column.name, PhysicalType::INT96).with_repetition(Repetition::OPTIONAL)
        };
        let arrow_type = if is_int96(column) { None } else { arrow_types.next() };
        arrow_type.map_or_else(|| int96().build().map(Arc::new), Ok)
    });
    let root = SchemaType::group_type_builder("adms_schema").with_fields(types.collect::<Result<_, _>>()?).build()?;
    let mut file = SerializedFileWriter::new(out, Arc::new(root), properties.clone())?;
    let template = SerializedFileWriter::new(std::io::sink(), arrow_part.root_schema_ptr(), properties.clone())?;
    let encoder = Encoder {
        columns: columns.to_vec(),
        arrow_writers: ArrowRowGroupWriterFactory::try_new(&template, arrow_schema)?,
        schema: Arc::new(file.schema_descr().clone()),
        properties,
        notes: notes.clone(),
    };

    let mut total = 0;
    batches.bundled(ROW_GROUP_BYTES).then(move |work| encoder.row_group(work)).drain(|(rows, chunks)| {
        if rows == 0 {
            return Ok(());
        }
        total += rows;
        let mut group = file.next_row_group()?;
        for chunk in chunks {
            match chunk {
                Chunk::Arrow(chunk) => chunk.append_to_row_group(&mut group)?,
                Chunk::Int96(bytes, result) => group.append_column(&bytes, result)?,
            }
        }
        Ok(group.close().map(drop)?)
    })?;
    file.close()?;
    Ok(total)
}

fn is_int96(column: &Column) -> bool {
    matches!(column.kind, Type::DateTime | Type::DateTimeOffset)
}

fn field(column: &Column) -> Field {
    let stored = match column.kind {
        Type::Guid => DataType::Utf8View,
        Type::Time => DataType::Time64(TimeUnit::Nanosecond),
        kind => data_type(kind),
    };
    Field::new(&*column.name, stored, true)
}

enum Chunk {
    Arrow(ArrowColumnChunk),
    Int96(Bytes, ColumnCloseResult),
}

struct Encoder {
    columns: Vec<Column>,
    arrow_writers: ArrowRowGroupWriterFactory,
    schema: SchemaDescPtr,
    properties: Arc<WriterProperties>,
    notes: Notes,
}

impl Encoder {
    fn row_group(&self, work: Vec<Work<Batch>>) -> Result<(u64, Vec<Chunk>)> {
        let mut arrow_writers = self.arrow_writers.create_column_writers(0)?.into_iter();
        let writer =
            |column| if is_int96(column) { None } else { arrow_writers.next().map(|writer| (field(column), writer)) };
        let mut writers = Vec::from_iter(self.columns.iter().map(writer));
        let mut held = vec![Vec::new(); self.columns.len()];
        let mut rows = 0;
        for work in work {
            let batch = work.run()?;
            rows += batch.rows as u64;
            for (index, array) in batch.arrays.into_iter().enumerate() {
                let Some((field, writer)) = &mut writers[index] else {
                    held[index].push(array);
                    continue;
                };
                compute_leaves(field, &stored(array, self.columns[index].kind))?
                    .iter()
                    .try_for_each(|leaf| writer.write(leaf))?;
            }
        }
        let chunks = writers.into_iter().enumerate().map(|(index, writer)| match writer {
            Some((_, writer)) => Ok(Chunk::Arrow(writer.close()?)),
            None => self.int96_chunk(index, &held[index]),
        });
        Ok((rows, chunks.collect::<Result<_>>()?))
    }

    fn int96_chunk(&self, index: usize, arrays: &[ArrayRef]) -> Result<Chunk> {
        let column = &self.columns[index];
        let mut sink = TrackedWrite::new(Vec::new());
        let pages = Box::new(SerializedPageWriter::new(&mut sink));
        let mut writer = get_typed_column_writer::<Int96Type>(get_column_writer(
            self.schema.column(index),
            self.properties.clone(),
            pages,
        ));
        let (mut values, mut levels, mut offsets_lost) = (Vec::new(), Vec::new(), 0);
        for array in arrays {
            let reader = ArrayReader::new(array, column.kind);
            for value in (0..array.len()).map(|row| reader.get(row)) {
                levels.push(i16::from(!value.is_null()));
                offsets_lost += u64::from(matches!(value, Scalar::DateTimeOffset(_, minutes) if minutes != 0));
                if let Scalar::DateTime(ticks) | Scalar::DateTimeOffset(ticks, _) = value {
                    let (nanoseconds, mut int96) = (ticks % time::DAY * 100, Int96::new());
                    int96.set_data(
                        nanoseconds as u32,
                        (nanoseconds >> 32) as u32,
                        (ticks / time::DAY + JULIAN_DAY_OF_YEAR_1) as u32,
                    );
                    values.push(int96);
                }
            }
            writer.write_batch(&values, Some(&levels), None)?;
            values.clear();
            levels.clear();
        }
        self.notes.count("offsets-dropped", offsets_lost, || {
            format!("Parquet has no offsets, so column '{}' is in UTC.", column.name)
        });
        let result = writer.close()?;
        Ok(Chunk::Int96(sink.into_inner()?.into(), result))
    }
}

fn stored(array: ArrayRef, kind: Type) -> ArrayRef {
    match kind {
        Type::Time => Arc::new(
            array.as_primitive::<Int64Type>().unary::<_, Time64NanosecondType>(|ticks| ticks.wrapping_mul(100)),
        ),
        Type::Guid => {
            let reader = ArrayReader::new(&array, kind);
            let text = |row| if let Scalar::Guid(guid) = reader.get(row) { Some(guid.to_string()) } else { None };
            Arc::new(StringViewArray::from_iter((0..array.len()).map(text)))
        }
        _ => array,
    }
}
