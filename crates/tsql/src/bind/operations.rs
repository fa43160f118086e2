//! The calls from SQLite back into typed code. `tsql(n, ...)` runs operation `n` of the present statement.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pipeshed_scalar::Scalar;
use rusqlite::Connection;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::Value;

use super::Bound;
use crate::syntax::ast::Operator;
use crate::value::arithmetic;
use crate::value::storage::{decode, encode};
use crate::{Error, Result, SqlType};

pub trait Run: Fn(&[Scalar<'_>]) -> Result<Scalar<'static>> + Send + 'static {}

impl<F: Fn(&[Scalar<'_>]) -> Result<Scalar<'static>> + Send + 'static> Run for F {}

struct Operation {
    arguments: Vec<SqlType>,
    result: SqlType,
    run: Box<dyn Run>,
}

#[derive(Default)]
struct Registry {
    operations: Vec<Operation>,
    numbers: HashMap<String, usize>,
    /// SQLite passes on only an error's text.
    failure: Option<Error>,
}

#[derive(Clone, Default)]
pub struct Operations(Arc<Mutex<Registry>>);

/// Sums are taken of unscaled values, in the widest type.
const TOTAL: SqlType = SqlType::Decimal { precision: 38, scale: 0 };

impl Operations {
    pub fn install(connection: &Connection) -> Result<Operations> {
        let (operations, flags) =
            (Operations::default(), FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DIRECTONLY);
        let own = operations.clone();
        connection.create_scalar_function("tsql", -1, flags, move |context| own.hand_over(own.run(context)))?;
        connection.create_aggregate_function("tsql_sum", 1, flags, operations.clone())?;
        Ok(operations)
    }

    pub fn clear(&self) {
        *self.0.lock() = Registry::default();
    }

    /// The SQL that calls `run`.
    pub fn call(&self, name: &str, arguments: &[Bound], result: SqlType, run: impl Run) -> String {
        let types = Vec::from_iter(arguments.iter().map(|argument| argument.sql_type));
        let Registry { operations, numbers, .. } = &mut *self.0.lock();
        let number = numbers.entry(format!("{name} {types:?} {result}")).or_insert_with(|| {
            operations.push(Operation { arguments: types, result, run: Box::new(run) });
            operations.len() - 1
        });
        format!("tsql({number}{})", String::from_iter(arguments.iter().map(|argument| format!(", {}", argument.sql))))
    }

    fn run(&self, context: &Context<'_>) -> Result<Value> {
        let registry = self.0.lock();
        let operation = &registry.operations[context.get::<u32>(0)? as usize];
        let arguments = operation
            .arguments
            .iter()
            .enumerate()
            .map(|(index, sql_type)| decode(context.get_raw(index + 1), *sql_type));
        Ok(encode((operation.run)(&arguments.collect::<Result<Vec<_>>>()?)?, operation.result).into_value())
    }

    fn hand_over<T>(&self, result: Result<T>) -> rusqlite::Result<T> {
        result.map_err(|error| {
            self.0.lock().failure = Some(error.clone());
            rusqlite::Error::UserFunctionError(error.into())
        })
    }

    /// The real cause of a statement's failure.
    pub fn explain(&self, error: rusqlite::Error) -> Error {
        self.0.lock().failure.take().unwrap_or_else(|| error.into())
    }
}

impl Aggregate<Scalar<'static>, Value> for Operations {
    fn init(&self, _: &mut Context<'_>) -> rusqlite::Result<Scalar<'static>> {
        Ok(Scalar::Null)
    }

    fn step(&self, context: &mut Context<'_>, total: &mut Scalar<'static>) -> rusqlite::Result<()> {
        *total = self.hand_over(decode(context.get_raw(0), TOTAL).and_then(|value| match (&*total, value) {
            (_, Scalar::Null) => Ok(total.clone()),
            (Scalar::Null, value) => Ok(value.into_owned()),
            (total, value) => arithmetic::apply(Operator::Add, total, &value, TOTAL),
        }))?;
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, total: Option<Scalar<'static>>) -> rusqlite::Result<Value> {
        Ok(encode(total.unwrap_or(Scalar::Null), TOTAL).into_value())
    }
}
