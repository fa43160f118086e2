//! `UPDATE`, `DELETE` and `TRUNCATE`.

use super::Execution;
use super::insert::default_value;
use crate::bind::Scope;
use crate::catalog::quoted;
use crate::syntax::ast::Expression;
use crate::{Error, ObjectName, Result, Table};

impl Execution<'_> {
    pub(super) fn update(
        &self,
        table: &Table,
        assignments: &[(String, Option<Expression>)],
        filter: Option<&Expression>,
    ) -> Result<()> {
        let (binder, scope) = (self.binder(), Scope::of_target(table));
        let mut values = vec![None; table.columns.len()];
        for (name, value) in assignments {
            let position = table.position(name)?;
            let column = &table.columns[position];
            if column.identity.is_some() {
                return Err(Error::sql(8102, format!("Cannot update identity column '{name}'.")));
            }
            let value =
                value.as_ref().map_or_else(|| default_value(&binder, column), |value| binder.value(value, &scope))?;
            if values[position].replace(binder.assign(value, table, column)?.sql).is_some() {
                return Err(Error::sql(264, format!("The column '{name}' is set more than once.")));
            }
        }
        // SQLite would update row by row: a subquery would see rows that are changed already, and keys that
        // swap places would collide. So all new rows are worked out first, and then replace the old ones.
        let (name, row_id) = (table.sql_name(), row_id(table)?);
        let names = Vec::from_iter(table.columns.iter().map(|column| quoted(&column.name)));
        let values =
            values.into_iter().zip(&names).map(|(value, name)| value.unwrap_or_else(|| format!("target.{name}")));
        let (values, filter) = (Vec::from_iter(values).join(", "), binder.clause("WHERE", filter, &scope)?);
        self.sql(&format!(
            "CREATE TEMP TABLE changed AS SELECT target.{row_id} AS {row_id}, {values} FROM {name} AS target{filter}"
        ))?;
        self.sql(&format!("DELETE FROM {name} WHERE {row_id} IN (SELECT {row_id} FROM temp.changed)"))?;
        self.sql(&format!("INSERT INTO {name} ({row_id}, {}) SELECT * FROM temp.changed", names.join(", ")))?;
        self.sql("DROP TABLE temp.changed")
    }

    pub(super) fn delete(&self, table: &Table, filter: Option<&Expression>) -> Result<()> {
        let filter = self.binder().clause("WHERE", filter, &Scope::of_target(table))?;
        self.sql(&format!("DELETE FROM {} AS target{filter}", table.sql_name()))
    }

    pub(super) fn truncate(&self, name: &ObjectName) -> Result<()> {
        let (_, mut table) =
            self.catalog.find(name)?.ok_or_else(|| Error::sql(4701, format!("Cannot find the object '{name}'.")))?;
        self.delete(&table, None)?;
        match table.columns.iter_mut().find_map(|column| column.identity.as_mut()) {
            Some(identity) => identity.last = None,
            None => return Ok(()),
        }
        self.catalog.save(&table)
    }
}

/// One of SQLite's names for a row's number that no column of the table has.
fn row_id(table: &Table) -> Result<&'static str> {
    let free = ["_rowid_", "rowid", "oid"].into_iter().find(|name| table.position(name).is_err());
    free.ok_or_else(|| Error::unsupported("a table with columns named _rowid_, rowid and oid"))
}
