//! Bytes to Arrow batches and back, and type conversion. Where the bytes live is not known here.

mod array;
mod compression;
mod convert;
pub mod delimited;
mod encoding;
mod error;
mod extra_columns;
pub mod json;
mod mapping;
mod notes;
pub mod parquet;
mod source;
mod split;
mod spool;
mod stream;
mod table;
#[cfg(test)]
mod tests;
mod values;

pub use array::{ArrayBuilder, ArrayReader};
pub use compression::Compression;
pub use convert::{Conversion, Formats, shown};
pub use encoding::Encoding;
pub use error::{Error, Result};
pub use extra_columns::Extra;
pub use mapping::{Mapping, MappingEnd, Projection, Target, UNSTATED_DECIMAL};
pub use notes::Notes;
pub use source::{Source, SourceReader};
pub use split::Splitter;
pub use spool::spool;
pub use stream::{Stream, Work};
pub use table::{Batch, Column, Origin, Table};
pub use values::{rows_to_values, scalar_to_value};
