//! The typed pass between the parser and SQLite.

mod aggregate;
mod condition;
mod expression;
mod functions;
mod operations;
mod query;
mod scope;

use std::cell::Cell;

use pipeshed_scalar::Scalar;

pub use operations::Operations;
pub use scope::Scope;

use crate::catalog::Catalog;
use crate::value::storage::{Stored, encode};
use crate::value::{cast, collation};
use crate::{Error, Result, SqlType, Table, TableColumn};

/// Binds one statement.
pub struct Binder<'a> {
    pub catalog: Catalog<'a>,
    operations: &'a Operations,
    /// In ticks. It is the same throughout the statement.
    now: i64,
    aliases_made: Cell<usize>,
}

/// An expression as SQLite SQL, whose value has the [encoding](crate::value::storage) of its type.
/// Equal expressions get equal SQL.
#[derive(Clone)]
pub struct Bound {
    pub sql: String,
    pub sql_type: SqlType,
    pub constant: Option<Scalar<'static>>,
    is_literal: bool,
}

impl Bound {
    pub fn new(sql: String, sql_type: SqlType) -> Bound {
        Bound { sql, sql_type, constant: None, is_literal: false }
    }

    /// The word `NULL` takes whatever type is wanted.
    fn is_untyped(&self) -> bool {
        self.is_literal && self.constant == Some(Scalar::Null)
    }

    /// For wherever it is compared, sorted or grouped.
    fn collated(&self) -> String {
        format!("{}{}", self.sql, collation::clause(self.sql_type))
    }
}

impl<'a> Binder<'a> {
    pub fn new(catalog: Catalog<'a>, operations: &'a Operations, now: i64) -> Binder<'a> {
        operations.clear();
        Binder { catalog, operations, now, aliases_made: Cell::new(0) }
    }

    pub fn constant(&self, value: Scalar<'static>, sql_type: SqlType) -> Bound {
        let sql = match encode(value.clone(), sql_type) {
            Stored::Null => "NULL".to_owned(),
            // The plus keeps SQLite from taking it for a column's number.
            Stored::Integer(int) => format!("({int} + 0)"),
            Stored::Text(text) if !text.contains('\0') => format!("'{}'", text.replace('\'', "''")),
            Stored::Blob(bytes) => format!("x'{}'", String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")))),
            // SQLite's reading of a float's digits is not exact.
            Stored::Real(_) | Stored::Text(_) => {
                let value = value.clone();
                self.operations.call(&format!("{value:?}"), &[], sql_type, move |_| Ok(value.clone()))
            }
        };
        Bound { constant: Some(value), ..Bound::new(sql, sql_type) }
    }

    /// Calls `run` for each row, nulls included. `name` tells it from other operations on the same types.
    pub fn effect(&self, name: &str, arguments: &[Bound], result: SqlType, run: impl operations::Run) -> Bound {
        Bound::new(self.operations.call(name, arguments, result, run), result)
    }

    /// As [`Binder::effect`], for a function whose result depends on its arguments alone.
    pub fn pure(&self, name: &str, arguments: &[Bound], result: SqlType, run: impl operations::Run) -> Bound {
        let constants = arguments.iter().map(|argument| argument.constant.clone()).collect::<Option<Vec<_>>>();
        // An error is left for the row that reaches it, as there may be none.
        match constants.map(|constants| run(&constants)) {
            Some(Ok(value)) => self.constant(value, result),
            _ => self.effect(name, arguments, result, run),
        }
    }

    /// As [`Binder::pure`], and null if any argument is.
    fn strict(&self, name: &str, arguments: &[Bound], result: SqlType, run: impl operations::Run) -> Bound {
        self.pure(name, arguments, result, move |values| {
            if values.iter().any(Scalar::is_null) { Ok(Scalar::Null) } else { run(values) }
        })
    }

    pub fn coerce(&self, value: Bound, to: SqlType) -> Result<Bound> {
        self.cast(value, to, None, false)
    }

    fn cast(&self, value: Bound, to: SqlType, style: Option<u64>, is_try: bool) -> Result<Bound> {
        let from = value.sql_type;
        if value.is_untyped() {
            return Ok(self.constant(Scalar::Null, to));
        }
        // Leaving a column as it is lets SQLite use its index.
        let only_widens = match (from, to) {
            (SqlType::Text { .. }, SqlType::Text { fixed, .. }) => !fixed,
            _ => from.is_integer() && to.is_integer(),
        };
        if from == to || (only_widens && from.common(to) == to) {
            return Ok(Bound { sql_type: to, is_literal: false, ..value });
        }
        cast::check(from, to)?;
        Ok(self.strict(&format!("cast {style:?} {is_try}"), &[value], to, move |values| {
            match cast::cast(values[0].clone(), from, to, style) {
                Err(error) if is_try && error.number.is_some() => Ok(Scalar::Null),
                result => result.map(Scalar::into_owned),
            }
        }))
    }

    /// A value on its way into a column: text that is too long is an error.
    pub fn assign(&self, value: Bound, table: &Table, column: &TableColumn) -> Result<Bound> {
        let (from, to, nullable) = (value.sql_type, column.sql_type, column.nullable);
        if !value.is_untyped() {
            cast::check(from, to)?;
        }
        let place = format!("column '{}' of {table}", column.name);
        Ok(self.pure(&place.clone(), &[value], to, move |values| {
            let stored = cast::convert(values[0].clone(), from, to, None).and_then(|value| store(value, to, nullable));
            stored
                .map(Scalar::into_owned)
                .map_err(|error| Error { message: format!("{error} It was meant for {place}."), ..error })
        }))
    }

    /// Converts all to the type in which they meet.
    fn unify(&self, values: Vec<Bound>) -> Result<(Vec<Bound>, SqlType)> {
        let sql_type = common_type(&values);
        Ok((values.into_iter().map(|value| self.coerce(value, sql_type)).collect::<Result<_>>()?, sql_type))
    }
}

fn common_type<'a>(values: impl IntoIterator<Item = &'a Bound>) -> SqlType {
    let typed = values.into_iter().filter(|value| !value.is_untyped());
    typed.map(|value| value.sql_type).reduce(SqlType::common).unwrap_or(SqlType::Int)
}

/// The last check before a value is stored.
#[inline(always)]
pub fn store(value: Scalar<'_>, to: SqlType, nullable: bool) -> Result<Scalar<'_>> {
    if value.is_null() && !nullable {
        return Err(Error::sql(515, "Cannot insert the value NULL: the column does not allow nulls."));
    }
    cast::fit(value, to)
}
