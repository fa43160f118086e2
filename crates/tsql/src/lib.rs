//! T-SQL on SQLite, for the local stand-in. It gives SQL Server's answer or refuses; it never guesses.
//!
//! `syntax` parses. `bind` gives every expression its T-SQL type and emits SQLite SQL in which each typed
//! operation is a call back into `value`. SQLite stores, joins and sorts. `run` executes statements.

mod bind;
mod catalog;
mod database;
mod error;
mod group;
pub mod postgres;
mod run;
mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub use bind::store;
pub use catalog::{Table, TableColumn};
pub use database::{Database, Host};
pub use error::{Error, Result};
pub use group::UNDONE_BY_ANOTHER;
pub use run::{BulkEncoder, BulkInsert, EncodedRows, LEFT_OPEN, Parameter, ResultColumn, Results, RowError, Session};
pub use syntax::{BatchOutline, Context, ObjectName, context_after, outline, quote_name};
pub use types::SqlType;
