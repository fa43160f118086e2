//! The typed pass between the parser and SQLite.

mod aggregate;
mod assignment;
mod common_table;
mod condition;
mod expression;
mod format;
mod functions;
mod joins;
mod operations;
mod query;
mod rows;
mod scope;
mod select;
mod sources;
mod system_views;
mod table_functions;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use pipeshed_scalar::Scalar;

pub use self::functions::{int, text};
pub use self::operations::{Operations, take_failure};
pub use self::query::{BoundQuery, output_list};
pub use self::scope::{Base, Scope, Source};
#[cfg(test)]
pub use self::system_views::definitions::VIEWS as SYSTEM_VIEWS;
use crate::catalog::{Body, Catalog, Object};
use crate::run::{Engine, Frame};
use crate::syntax::ast::TypeName;
use crate::value::storage::{Stored, decode, encode};
use crate::value::{binary, cast, collation};
use crate::{Error, Result, SqlType, Table, TableColumn};

/// A column without a name has the empty one.
pub type Columns = Vec<(String, Bound)>;

/// Binds one statement. Its SQL can run for as long as this lives.
pub struct Binder {
    pub engine: Rc<Engine>,
    operations: Operations,
    /// In ticks. It is the same throughout the statement.
    now: i64,
    aliases_made: Cell<usize>,
    names: RefCell<Names>,
    /// How often a common table expression may recur. 0 is no limit.
    pub recursion_limit: i64,
    /// Queries pass on the number of each table's row, so that it can be changed through them.
    pub wants_rows: Cell<bool>,
    changing: RefCell<assignment::Changing>,
    is_in_exists: Cell<bool>,
    /// How often `NEWID` has been bound, of which each call gives another value.
    new_ids: Cell<usize>,
    /// How many operations have been bound that fail for some values, and so must not be given rows that a filter drops.
    risks: Cell<usize>,
    /// What the change in its `FROM` gave.
    pub changed_rows: Cell<Option<BoundQuery>>,
    pub tables_read: RefCell<Vec<i64>>,
    /// Read once for all its system views.
    all_objects: RefCell<Option<Rc<Vec<Object>>>>,
}

/// What names mean where binding is now: in the statement, or in a view or function that it uses.
#[derive(Clone, Default)]
struct Names {
    frame: Option<Rc<Frame>>,
    /// An inline function's.
    arguments: Vec<Bound>,
    common_tables: Vec<common_table::Visible>,
    /// The schema that is looked in before `dbo`.
    schema: Option<String>,
    depth: usize,
    /// In the definition of a system view.
    is_system: bool,
}

/// An expression as SQLite SQL, whose value has the [encoding](crate::value::storage) of its type.
/// Equal expressions get equal SQL.
#[derive(Clone)]
pub struct Bound {
    pub sql: String,
    pub sql_type: SqlType,
    pub constant: Option<Scalar<'static>>,
    is_literal: bool,
    /// Its text goes into other JSON as it is.
    is_json: bool,
}

impl Bound {
    pub fn new(sql: String, sql_type: SqlType) -> Bound {
        Bound { sql, sql_type, constant: None, is_literal: false, is_json: false }
    }

    /// The word `NULL` takes whatever type is wanted.
    pub fn is_untyped(&self) -> bool {
        self.is_literal && self.constant == Some(Scalar::Null)
    }

    /// For wherever it is compared, sorted or grouped.
    pub fn collated(&self) -> String {
        format!("{}{}", self.sql, collation::clause(self.sql_type))
    }
}

impl Binder {
    pub fn new(engine: Rc<Engine>, frame: Option<Rc<Frame>>) -> Binder {
        let (operations, aliases_made, wants_rows, changing, is_in_exists, changed_rows, tables_read, all_objects) =
            Default::default();
        let schema = frame.as_ref().and_then(|frame| frame.schema.clone());
        let (now, names) = (engine.now(), RefCell::new(Names { frame, schema, ..Names::default() }));
        Binder {
            engine,
            operations,
            now,
            aliases_made,
            names,
            recursion_limit: 100,
            wants_rows,
            changing,
            is_in_exists,
            new_ids: Cell::new(0),
            risks: Cell::new(0),
            changed_rows,
            tables_read,
            all_objects,
        }
    }

    pub fn catalog(&self) -> Catalog<'_> {
        self.engine.catalog()
    }

    /// Whether any of its SQL calls back, and so cannot be stored.
    pub fn has_operations(&self) -> bool {
        !self.operations.is_empty()
    }

    pub fn new_alias(&self) -> String {
        format!("a{}", self.aliases_made.replace(self.aliases_made.get() + 1))
    }

    /// Binds something with other names in sight.
    fn with_names<T>(&self, change: impl FnOnce(&mut Names), bind: impl FnOnce() -> Result<T>) -> Result<T> {
        let outer = self.names.borrow().clone();
        change(&mut self.names.borrow_mut());
        let bound = bind();
        self.names.replace(outer);
        bound
    }

    pub fn sql_type(&self, name: &TypeName) -> Result<SqlType> {
        match name {
            TypeName::BuiltIn(sql_type, _) => Ok(*sql_type),
            TypeName::Defined(name) => match self.catalog().find_type(name)?.map(|object| object.body) {
                Some(Body::AliasType { base, .. }) => Ok(base),
                _ if name.schema.is_some() => Err(Error::sql(2715, format!("Cannot find data type {name}."))),
                _ => Err(Error::unsupported(format!("the type '{}'", name.name))),
            },
        }
    }

    pub fn constant(&self, value: Scalar<'static>, sql_type: SqlType) -> Bound {
        let sql = match encode(&value, sql_type) {
            Stored::Null => "NULL".to_owned(),
            // The plus keeps SQLite from taking it for a column's number.
            Stored::Integer(int) => format!("({int} + 0)"),
            Stored::Text(text) if !text.contains('\0') => format!("'{}'", text.replace('\'', "''")),
            Stored::Blob(bytes) => format!("x'{}'", binary::to_hex(&bytes)),
            // SQLite's reading of a float's digits is not exact.
            Stored::Real(_) | Stored::Text(_) => {
                let value = value.clone();
                self.operations.call(&format!("{value:?}"), &[], sql_type, move |_| Ok(value.clone()))
            }
        };
        Bound { constant: Some(value), ..Bound::new(sql, sql_type) }
    }

    /// The value of an expression that reads no row.
    pub fn evaluate(&self, value: &Bound) -> Result<Scalar<'static>> {
        if let Some(constant) = &value.constant {
            return Ok(constant.clone());
        }
        let mut statement = self.engine.connection().prepare_cached(&format!("SELECT {}", value.sql))?;
        let mut rows = statement.raw_query();
        rows.next()?.map_or(Ok(Scalar::Null), |row| Ok(decode(row.get_ref(0)?, value.sql_type)?.into_owned()))
    }

    /// Calls `run` for each row, nulls included. `name` tells it from other operations on the same types.
    pub fn effect(&self, name: &str, arguments: &[Bound], result: SqlType, run: impl operations::Run) -> Bound {
        let is_safe = match name.split(' ').next().unwrap_or_default() {
            "cast" => {
                name.ends_with("true") || result.is_text() || !arguments.iter().any(|each| each.sql_type.is_text())
            }
            name => ["Add", "Subtract", "concatenate", "LTRIM", "RTRIM", "TRIM", "UPPER", "LOWER", "REPLACE", "LEN"]
                .contains(&name),
        };
        self.risks.set(self.risks.get() + usize::from(!is_safe));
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

    /// A conversion that nobody wrote.
    pub fn coerce(&self, value: Bound, to: SqlType) -> Result<Bound> {
        if !value.is_untyped() {
            cast::check(value.sql_type, to, false)?;
        }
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
            (SqlType::Bit, _) => to.is_integer() && value.constant.is_none(),
            _ => from.is_integer() && to.is_integer(),
        };
        if from == to || (only_widens && from.common(to) == to) {
            return Ok(Bound { sql_type: to, is_literal: false, ..value });
        }
        cast::check(from, to, true)?;
        Ok(self.strict(&format!("cast {style:?} {is_try}"), &[value], to, move |values| {
            match cast::cast(values[0].clone(), from, to, style) {
                Err(error) if is_try && error.number.is_some() => Ok(Scalar::Null),
                result => result.map(Scalar::into_owned),
            }
        }))
    }

    /// A value on its way into a column: text that is too long is an error.
    pub fn assign(&self, value: Bound, table: &Table, column: &TableColumn, verb: &'static str) -> Result<Bound> {
        let (from, to, nullable) = (value.sql_type, column.sql_type, column.nullable);
        if !value.is_untyped() {
            cast::check(from, to, false)?;
        }
        if from == to && nullable {
            return Ok(Bound { is_literal: false, ..value });
        }
        let (name, table) = (column.name.clone(), self.engine.qualified(table));
        Ok(self.pure(&format!("{verb} {table} {name}"), &[value], to, move |values| {
            if values[0].is_null() && !nullable {
                let message = format!("Cannot insert the value NULL into column '{name}', table '{table}'; column does not allow nulls. {verb} fails.");
                return Err(Error::sql(515, message));
            }
            let converted = cast::convert(values[0].clone(), from, to, None)?;
            let stored = if from.is_text() || from.is_binary() { cast::fit(converted, to) } else { cast::cast(values[0].clone(), from, to, None) };
            stored.map(Scalar::into_owned).map_err(|error| match cast::cast(values[0].clone(), from, to, None) {
                Ok(cut) if error.number == Some(2628) => {
                    let place = format!("table '{table}', column '{name}'. Truncated value: '{}'.", cast::shown(&cut, to));
                    Error::sql(2628, format!("String or binary data would be truncated in {place}"))
                }
                _ => error,
            })
        }))
    }

    /// Converts all to the type in which they meet.
    pub fn unify(&self, values: Vec<Bound>) -> Result<(Vec<Bound>, SqlType)> {
        let sql_type = common_type(&values);
        Ok((values.into_iter().map(|value| self.coerce(value, sql_type)).collect::<Result<_>>()?, sql_type))
    }
}

fn common_type<'a>(values: impl IntoIterator<Item = &'a Bound>) -> SqlType {
    let values = Vec::from_iter(values.into_iter().filter(|value| !value.is_untyped()));
    let has_decimal = values.iter().any(|value| matches!(value.sql_type, SqlType::Decimal { .. }));
    let own = |value: &&Bound| {
        expression::written_digits(value)
            .filter(|_| has_decimal)
            .map_or(value.sql_type, |digits| SqlType::decimal(digits, 0))
    };
    values.iter().map(own).reduce(SqlType::common).unwrap_or(SqlType::Int)
}

/// The last check before a value of a bulk load is stored.
#[inline(always)]
pub fn store(value: Scalar<'_>, to: SqlType, nullable: bool) -> Result<Scalar<'_>> {
    if value.is_null() && !nullable {
        return Err(Error::sql(515, "Cannot insert the value NULL: the column does not allow nulls."));
    }
    cast::fit(value, to)
}
