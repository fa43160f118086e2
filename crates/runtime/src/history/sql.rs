//! The SQL that SQLite and PostgreSQL have in common, with `?1` for parameters, and the few things that they spell apart.

use std::borrow::Cow;
use std::cell::Cell;

use pipeshed_connect::database::PlainPostgres;
use pipeshed_scalar::Scalar;
use rusqlite::types::{Value, ValueRef};
use uuid::Uuid;

use crate::{Error, Result};

pub struct Sql {
    backend: Backend,
    is_in_transaction: Cell<bool>,
}

enum Backend {
    Sqlite(rusqlite::Connection),
    Postgres(Box<PlainPostgres>),
}

pub trait Parameter {
    fn to_scalar(&self) -> Scalar<'_>;
}

impl Parameter for &str {
    fn to_scalar(&self) -> Scalar<'_> {
        Scalar::String(Cow::Borrowed(self))
    }
}

impl Parameter for String {
    fn to_scalar(&self) -> Scalar<'_> {
        Scalar::String(self.into())
    }
}

impl Parameter for Uuid {
    fn to_scalar(&self) -> Scalar<'_> {
        Scalar::String(self.to_string().into())
    }
}

impl Parameter for i64 {
    fn to_scalar(&self) -> Scalar<'_> {
        Scalar::Int(*self)
    }
}

impl<T: Parameter> Parameter for Option<T> {
    fn to_scalar(&self) -> Scalar<'_> {
        self.as_ref().map_or(Scalar::Null, T::to_scalar)
    }
}

/// Null reads as the empty text, or as 0.
pub struct Row(Vec<Scalar<'static>>);

impl Row {
    pub fn optional(&self, index: usize) -> Option<&str> {
        if let Scalar::String(text) = &self.0[index] { Some(text) } else { None }
    }

    pub fn text(&self, index: usize) -> &str {
        self.optional(index).unwrap_or_default()
    }

    pub fn int(&self, index: usize) -> i64 {
        if let Scalar::Int(int) = self.0[index] { int } else { 0 }
    }

    pub fn id(&self, index: usize) -> Uuid {
        self.text(index).parse().unwrap_or_default()
    }
}

fn failure(error: pipeshed_connect::Error) -> Error {
    Error::Database(error.message.trim_end_matches('.').into())
}

impl Sql {
    pub(super) fn on_sqlite(connection: rusqlite::Connection) -> Sql {
        connection.set_prepared_statement_cache_capacity(64);
        Sql { backend: Backend::Sqlite(connection), is_in_transaction: false.into() }
    }

    pub(super) fn on_postgres(name: &str, url: &str) -> Result<Sql> {
        let backend = Backend::Postgres(PlainPostgres::open(name, url).map_err(failure)?.into());
        Ok(Sql { backend, is_in_transaction: false.into() })
    }

    /// Of SQLite's spelling and PostgreSQL's, this one's.
    pub fn pick<T>(&self, sqlite: T, postgres: T) -> T {
        if matches!(self.backend, Backend::Sqlite(_)) { sqlite } else { postgres }
    }

    /// A query for the texts of a parameter that is a JSON array.
    pub fn items_of(&self, parameter: usize) -> String {
        match self.backend {
            Backend::Sqlite(_) => format!("(SELECT value FROM json_each(?{parameter}))"),
            Backend::Postgres(_) => format!("(SELECT json_array_elements_text(?{parameter}::json))"),
        }
    }

    /// The database's own time in milliseconds, which all machines agree on.
    pub fn now(&self) -> &'static str {
        self.pick(
            "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
            "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
        )
    }

    /// Until the transaction ends, no other that asks for this name goes on. SQLite lets only one write anyway.
    pub fn lock(&self, name: &str) -> Result<()> {
        self.pick(None, Some("SELECT pg_advisory_xact_lock(hashtextextended(?1, 0))"))
            .map_or(Ok(()), |sql| self.execute(sql, &[&name]))
    }

    pub(super) fn is_broken(&self) -> bool {
        self.is_in_transaction.get() || matches!(&self.backend, Backend::Postgres(server) if server.is_closed())
    }

    pub fn batch(&self, sql: &str) -> Result<()> {
        match &self.backend {
            Backend::Sqlite(connection) => Ok(connection.execute_batch(sql)?),
            Backend::Postgres(server) => server.batch(sql).map_err(failure),
        }
    }

    pub fn each(
        &self,
        sql: &str,
        parameters: &[&dyn Parameter],
        mut visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let parameters = Vec::from_iter(parameters.iter().map(|each| each.to_scalar()));
        let mut statement = match &self.backend {
            Backend::Sqlite(connection) => connection.prepare_cached(sql)?,
            Backend::Postgres(server) => {
                return server
                    .query(&sql.replace('?', "$"), &parameters)
                    .map_err(failure)?
                    .into_iter()
                    .map(Row)
                    .try_for_each(visit);
            }
        };
        for (parameter, place) in parameters.iter().zip(1..) {
            let value = match parameter {
                Scalar::Int(int) => ValueRef::Integer(*int),
                Scalar::String(text) => ValueRef::Text(text.as_bytes()),
                _ => ValueRef::Null,
            };
            statement.raw_bind_parameter(place, value)?;
        }
        let (width, mut rows) = (statement.column_count(), statement.raw_query());
        while let Some(row) = rows.next()? {
            let scalar = |value| match value {
                Value::Integer(int) => Scalar::Int(int),
                Value::Text(text) => Scalar::String(text.into()),
                _ => Scalar::Null,
            };
            visit(Row((0..width).map(|index| row.get(index).map(scalar)).collect::<rusqlite::Result<_>>()?))?;
        }
        Ok(())
    }

    pub fn all(&self, sql: &str, parameters: &[&dyn Parameter]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.each(sql, parameters, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// For a statement that gives at most one row.
    pub fn one(&self, sql: &str, parameters: &[&dyn Parameter]) -> Result<Option<Row>> {
        Ok(self.all(sql, parameters)?.pop())
    }

    pub fn int(&self, sql: &str, parameters: &[&dyn Parameter]) -> Result<i64> {
        Ok(self.one(sql, parameters)?.map_or(0, |row| row.int(0)))
    }

    pub fn execute(&self, sql: &str, parameters: &[&dyn Parameter]) -> Result<()> {
        self.each(sql, parameters, |_| Ok(()))
    }

    /// Inside another, it is part of that one.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_in_transaction.get() {
            return work();
        }
        self.execute(self.pick("BEGIN IMMEDIATE", "BEGIN ISOLATION LEVEL READ COMMITTED"), &[])?;
        self.is_in_transaction.set(true);
        let done = work().and_then(|value| self.execute("COMMIT", &[]).map(|()| value));
        if done.is_err() {
            // It fails where there is nothing left to undo.
            drop(self.batch("ROLLBACK"));
        }
        self.is_in_transaction.set(false);
        done
    }
}
