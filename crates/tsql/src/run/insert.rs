//! `INSERT`, with identities and defaults. Bulk loads fill their missing columns the same way.

use std::sync::Arc;

use parking_lot::Mutex;
use pipeshed_scalar::Scalar;

use super::Execution;
use crate::bind::{Binder, Bound, Scope};
use crate::catalog::{Catalog, Identity, quoted};
use crate::syntax::ast::InsertedRows;
use crate::value::arithmetic;
use crate::{Error, Result, SqlType, Table, TableColumn};

pub(super) fn default_value(binder: &Binder<'_>, column: &TableColumn) -> Result<Bound> {
    let expression = crate::syntax::parse_expression(column.default.as_deref().unwrap_or("NULL"));
    binder.value(&expression.map_err(|error| Error { line: None, ..error })?, &Scope::default())
}

/// A table's identity while rows go in.
#[derive(Clone)]
pub(super) struct Counter(Arc<Mutex<Option<Identity>>>);

impl Counter {
    pub fn of(table: &Table) -> Counter {
        Counter(Arc::new(Mutex::new(table.columns.iter().find_map(|column| column.identity))))
    }

    fn next(&self) -> Result<Scalar<'static>> {
        let Some(identity) = &mut *self.0.lock() else { return Ok(Scalar::Null) };
        let next = identity.last.map_or(Some(identity.seed), |last| last.checked_add(identity.step));
        Ok(Scalar::Int(*identity.last.insert(next.ok_or_else(|| Error::overflow("bigint"))?)))
    }

    /// Numbering goes on from a value that was given, if that is further.
    pub fn observe(&self, value: &Scalar<'_>) {
        let given = arithmetic::exact(value).and_then(|number| i64::try_from(number.units).ok());
        if let (Some(identity), Some(given)) = (&mut *self.0.lock(), given) {
            let reached = identity.last.unwrap_or(identity.seed);
            if if identity.step > 0 { given >= reached } else { given <= reached } {
                identity.last = Some(given);
            }
        }
    }

    pub fn save(&self, mut table: Table, catalog: Catalog<'_>) -> Result<()> {
        let Some(column) = table.columns.iter_mut().find(|column| column.identity.is_some()) else { return Ok(()) };
        column.identity = *self.0.lock();
        catalog.save(&table)
    }

    /// The SQL for a column that is given no value.
    pub fn fill(&self, binder: &Binder<'_>, table: &Table, column: &TableColumn) -> Result<Bound> {
        let counter = self.clone();
        let value = match column.identity {
            Some(_) => binder.effect("next identity", &[], SqlType::BigInt, move |_| counter.next()),
            None => default_value(binder, column)?,
        };
        binder.assign(value, table, column)
    }
}

pub(super) fn insert_into(table: &Table) -> String {
    let names = Vec::from_iter(table.columns.iter().map(|column| quoted(&column.name)));
    format!("INSERT INTO {} ({})", table.sql_name(), names.join(", "))
}

impl Execution<'_> {
    pub(super) fn insert(&self, table: Table, names: &[String], rows: &InsertedRows) -> Result<()> {
        let positions = match rows {
            InsertedRows::Defaults => Vec::new(),
            _ if names.is_empty() => {
                (0..table.columns.len()).filter(|index| table.columns[*index].identity.is_none()).collect()
            }
            _ => names.iter().map(|name| table.position(name)).collect::<Result<_>>()?,
        };
        if let Some(twice) = (0..positions.len()).find(|index| positions[..*index].contains(&positions[*index])) {
            return Err(Error::sql(264, format!("The column '{}' is named more than once.", names[twice])));
        }
        let gives_identity = positions.iter().any(|position| table.columns[*position].identity.is_some());
        match (gives_identity, self.identity_insert == Some(&table.to_string())) {
            (true, false) => {
                return Err(Error::sql(
                    544,
                    format!("To give the identity of '{table}' a value, SET IDENTITY_INSERT ON."),
                ));
            }
            (false, true) => {
                return Err(Error::sql(
                    545,
                    format!("The identity of '{table}' needs a value while IDENTITY_INSERT is ON."),
                ));
            }
            _ => {}
        }
        let (binder, counter) = (self.binder(), Counter::of(&table));
        let row = |given: Vec<Option<Bound>>| {
            if given.len() != positions.len() {
                return Err(Error::sql(
                    213,
                    format!("The INSERT has {} columns and {} values.", positions.len(), given.len()),
                ));
            }
            let mut slots = vec![None; table.columns.len()];
            positions.iter().zip(given).for_each(|(position, value)| slots[*position] = value);
            let values = slots.into_iter().zip(&table.columns).map(|(value, column)| {
                let Some(value) = value else { return Ok(counter.fill(&binder, &table, column)?.sql) };
                let (value, counter) = (binder.assign(value, &table, column)?, counter.clone());
                let observe = move |values: &[Scalar<'_>]| {
                    counter.observe(&values[0]);
                    Ok(values[0].clone().into_owned())
                };
                Ok(if column.identity.is_some() {
                    binder.effect("given identity", &[value], column.sql_type, observe)
                } else {
                    value
                }
                .sql)
            });
            Ok(values.collect::<Result<Vec<_>>>()?.join(", "))
        };
        let source = match rows {
            InsertedRows::Defaults => format!("VALUES ({})", row(Vec::new())?),
            InsertedRows::Values(rows) => {
                let bind =
                    |value: &Option<_>| value.as_ref().map(|value| binder.value(value, &Scope::default())).transpose();
                let rows = rows.iter().map(|values| row(values.iter().map(bind).collect::<Result<_>>()?));
                format!("VALUES ({})", rows.collect::<Result<Vec<_>>>()?.join("), ("))
            }
            InsertedRows::Query(query) => {
                let mut bound = binder.query(query, None)?;
                // An offset keeps SQLite from merging the query into this one, so identities follow its ORDER BY.
                bound.sql += if query.first.top.is_some() && query.unions.is_empty() {
                    " OFFSET 0"
                } else {
                    " LIMIT -1 OFFSET 0"
                };
                let (from, columns) = binder.derived(bound);
                format!("SELECT {} FROM {from}", row(columns.into_iter().map(|(_, value)| Some(value)).collect())?)
            }
        };
        self.sql(&format!("{} {source}", insert_into(&table)))?;
        counter.save(table, self.catalog)
    }
}
