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
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for (name, value) in assignments {
            let column = &table.columns[table.position(name)?];
            if column.identity.is_some() {
                return Err(Error::sql(8102, format!("Cannot update identity column '{name}'.")));
            }
            if names.contains(&quoted(&column.name)) {
                return Err(Error::sql(264, format!("The column '{name}' is set more than once.")));
            }
            let value =
                value.as_ref().map_or_else(|| default_value(&binder, column), |value| binder.value(value, &scope))?;
            values.push(format!("{} AS c{}", binder.assign(value, table, column)?.sql, names.len()));
            names.push(quoted(&column.name));
        }
        // All new values are worked out first, or a subquery would see the rows that are already changed.
        let (name, row_id) = (table.sql_name(), row_id(table)?);
        let settings =
            Vec::from_iter(names.iter().enumerate().map(|(index, name)| format!("{name} = changed.c{index}")))
                .join(", ");
        self.sql(&format!(
            "WITH changed AS MATERIALIZED (SELECT target.{row_id} AS id, {} FROM {name} AS target{}) \
             UPDATE {name} AS updated SET {settings} FROM changed WHERE updated.{row_id} = changed.id",
            values.join(", "),
            binder.clause("WHERE", filter, &scope)?
        ))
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
