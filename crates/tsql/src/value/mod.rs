//! What SQL Server does with single values.

pub mod arithmetic;
pub mod cast;
pub mod collation;
pub mod dates;
pub mod like;
pub mod storage;
