//! The calls from SQLite back into typed code: `tsql(n, ...)` runs operation `n`.
//!
//! A statement runs on the thread that bound it, so its operations are kept there. One of them may run a
//! user's function, which binds and runs statements of its own.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use pipeshed_scalar::Scalar;
use rusqlite::Connection;
use rusqlite::functions::{Aggregate, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::Value;

use super::Bound;
use crate::syntax::ast::Operator;
use crate::value::arithmetic;
use crate::value::storage::{decode, encode};
use crate::{Error, Result, SqlType};

pub trait Run: Fn(&[Scalar<'_>]) -> Result<Scalar<'static>> + 'static {}

impl<F: Fn(&[Scalar<'_>]) -> Result<Scalar<'static>> + 'static> Run for F {}

struct Operation {
    arguments: Vec<SqlType>,
    result: SqlType,
    run: Box<dyn Run>,
}

thread_local! {
    static OPERATIONS: RefCell<Vec<Option<Rc<Operation>>>> = RefCell::default();
    /// SQLite passes on only an error's text.
    static FAILURE: Cell<Option<Error>> = Cell::default();
}

/// The real cause of a statement's failure.
pub fn take_failure() -> Option<Error> {
    FAILURE.take()
}

fn hand_over<T>(result: Result<T>) -> rusqlite::Result<T> {
    result.map_err(|error| {
        FAILURE.set(Some(error.clone()));
        rusqlite::Error::UserFunctionError(error.into())
    })
}

/// The operations of one statement, by what tells them apart.
#[derive(Default)]
pub struct Operations(RefCell<HashMap<String, usize>>);

impl Operations {
    pub fn install(connection: &Connection) -> Result<()> {
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DIRECTONLY;
        connection.create_scalar_function("tsql", -1, flags, |context| hand_over(run(context)))?;
        connection.create_window_function("tsql_sum", 1, flags, DecimalSum)?;
        super::rows::install(connection)
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// The SQL that calls `run`.
    pub fn call(&self, name: &str, arguments: &[Bound], result: SqlType, run: impl Run) -> String {
        let types = Vec::from_iter(arguments.iter().map(|argument| argument.sql_type));
        let number = *self.0.borrow_mut().entry(format!("{name} {types:?} {result:?}")).or_insert_with(|| {
            let operation = Rc::new(Operation { arguments: types, result, run: Box::new(run) });
            OPERATIONS.with_borrow_mut(|all| (all.len(), all.push(Some(operation))).0)
        });
        format!("tsql({number}{})", String::from_iter(arguments.iter().map(|argument| format!(", {}", argument.sql))))
    }
}

impl Drop for Operations {
    fn drop(&mut self) {
        let ended = OPERATIONS.with_borrow_mut(|all| {
            let ended = Vec::from_iter(self.0.get_mut().values().map(|number| all[*number].take()));
            while all.pop_if(|last| last.is_none()).is_some() {}
            ended
        });
        drop(ended);
    }
}

fn run(context: &Context<'_>) -> Result<Value> {
    let number = context.get::<u32>(0)? as usize;
    let operation = OPERATIONS.with_borrow(|all| all.get(number).cloned().flatten());
    let operation = operation.ok_or_else(|| Error::other("A statement outlived its operations."))?;
    let arguments =
        operation.arguments.iter().zip(1..).map(|(sql_type, index)| decode(context.get_raw(index), *sql_type));
    Ok(encode(&(operation.run)(&arguments.collect::<Result<Vec<_>>>()?)?, operation.result).into_value())
}

/// Of unscaled values, in the widest type.
struct DecimalSum;

/// With how many values are in it.
type Total = (Scalar<'static>, i64);

const TOTAL: SqlType = SqlType::Decimal { precision: 38, scale: 0 };

impl DecimalSum {
    fn apply(operator: Operator, context: &Context<'_>, (total, count): &mut Total) -> rusqlite::Result<()> {
        let value = hand_over(decode(context.get_raw(0), TOTAL))?;
        if !value.is_null() {
            *total = hand_over(arithmetic::apply(operator, total, &value, TOTAL))?;
            *count += if operator == Operator::Add { 1 } else { -1 };
        }
        Ok(())
    }
}

impl Aggregate<Total, Value> for DecimalSum {
    fn init(&self, _: &mut Context<'_>) -> rusqlite::Result<Total> {
        Ok((Scalar::Int(0), 0))
    }

    fn step(&self, context: &mut Context<'_>, total: &mut Total) -> rusqlite::Result<()> {
        DecimalSum::apply(Operator::Add, context, total)
    }

    fn finalize(&self, _: &mut Context<'_>, mut total: Option<Total>) -> rusqlite::Result<Value> {
        self.value(total.as_mut())
    }
}

impl WindowAggregate<Total, Value> for DecimalSum {
    fn value(&self, total: Option<&mut Total>) -> rusqlite::Result<Value> {
        Ok(total.filter(|(_, count)| *count > 0).map_or(Value::Null, |(total, _)| encode(total, TOTAL).into_value()))
    }

    fn inverse(&self, context: &mut Context<'_>, total: &mut Total) -> rusqlite::Result<()> {
        DecimalSum::apply(Operator::Subtract, context, total)
    }
}
