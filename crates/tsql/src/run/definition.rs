//! Creating and dropping.

use super::Execution;
use crate::catalog::{Identity, quoted, same_name};
use crate::syntax::ast::{ColumnDefinition, Constraint, IndexKind};
use crate::value::collation;
use crate::{Error, ObjectName, Result, SqlType, Table, TableColumn};

const MAX_COLUMNS: usize = 1024;

fn already_exists(name: &str) -> Error {
    Error::sql(2714, format!("There is already an object named '{name}' in the database."))
}

impl Execution<'_> {
    pub(super) fn create_schema(&self, name: &str) -> Result<()> {
        if self.catalog.add_schema(name)? { Ok(()) } else { Err(already_exists(name)) }
    }

    pub(super) fn create_table(
        &self,
        name: &ObjectName,
        columns: &[ColumnDefinition],
        constraints: &[Constraint],
    ) -> Result<()> {
        if self.catalog.find(name)?.is_some() {
            return Err(already_exists(&name.name));
        }
        let schema = self.catalog.schema(name.schema())?;
        let schema = schema.ok_or_else(|| {
            Error::sql(2760, format!("The schema '{}' does not exist. Create it first.", name.schema()))
        })?;
        if !(1..=MAX_COLUMNS).contains(&columns.len()) {
            return Err(Error::sql(1702, format!("A table must have from 1 to {MAX_COLUMNS} columns.")));
        }
        let mut table =
            Table { schema, name: name.name.clone(), columns: Vec::new(), has_primary_key: false, index_count: 0 };
        for ColumnDefinition { name, sql_type, nullable, identity } in columns {
            if table.columns.iter().any(|other| same_name(&other.name, name)) {
                return Err(Error::sql(2705, format!("Column name '{name}' is specified more than once.")));
            }
            let is_whole = sql_type.is_integer() || matches!(sql_type, SqlType::Decimal { scale: 0, .. });
            let has_identity = table.columns.iter().any(|other| other.identity.is_some());
            if identity.is_some_and(|(_, step)| step == 0 || !is_whole || has_identity || *nullable == Some(true)) {
                return Err(Error::sql(
                    2749,
                    format!("'{name}' cannot be an identity: a table has one, a whole number that is not null."),
                ));
            }
            let is_in_key = constraints.iter().any(|constraint| {
                matches!(constraint, Constraint::Index { kind: IndexKind::PrimaryKey, columns, .. } if columns.iter().any(|key| same_name(key, name)))
            });
            table.columns.push(TableColumn {
                name: name.clone(),
                sql_type: *sql_type,
                nullable: nullable.unwrap_or(identity.is_none() && !is_in_key),
                identity: identity.map(|(seed, step)| Identity { seed, step, last: None }),
                default: None,
            });
        }
        let declared = |each: &TableColumn| {
            format!("{} {}{}", quoted(&each.name), each.sql_type.storage_class(), collation::clause(each.sql_type))
        };
        self.sql(&format!(
            "CREATE TABLE {} ({})",
            table.sql_name(),
            Vec::from_iter(table.columns.iter().map(declared)).join(", ")
        ))?;
        self.add_constraints(table, constraints)
    }

    pub(super) fn add_constraints(&self, mut table: Table, constraints: &[Constraint]) -> Result<()> {
        for constraint in constraints {
            match constraint {
                Constraint::Index { name, kind, columns } => {
                    self.add_index(&mut table, name.as_deref(), *kind, columns)?
                }
                Constraint::Default { column, expression } => {
                    let position = table.position(column)?;
                    if table.columns[position].default.replace(expression.clone()).is_some() {
                        return Err(Error::sql(1781, format!("Column '{column}' already has a default.")));
                    }
                }
            }
        }
        self.catalog.save(&table)
    }

    fn add_index(&self, table: &mut Table, name: Option<&str>, kind: IndexKind, columns: &[String]) -> Result<()> {
        if kind == IndexKind::PrimaryKey && std::mem::replace(&mut table.has_primary_key, true) {
            return Err(Error::sql(1779, format!("Table '{table}' already has a primary key.")));
        }
        let key = |name: &String| {
            let column = &table.columns[table.position(name)?];
            match (kind, column.nullable) {
                (IndexKind::PrimaryKey, true) => {
                    Err(Error::sql(8111, format!("The nullable column '{name}' cannot be in a PRIMARY KEY.")))
                }
                // SQLite lets nulls repeat in a unique index, so they become a value of a class that the column never has.
                (IndexKind::Unique, true) => {
                    let marker = if column.sql_type.storage_class() == "BLOB" { "0" } else { "x''" };
                    Ok(format!("ifnull({}, {marker}){}", quoted(&column.name), collation::clause(column.sql_type)))
                }
                _ => Ok(quoted(&column.name)),
            }
        };
        let keys = columns.iter().map(key).collect::<Result<Vec<_>>>()?.join(", ");
        table.index_count += 1;
        let label = format!(
            "{} of {} (index {})",
            name.map_or_else(|| format!("({})", columns.join(", ")), str::to_owned),
            table.sql_name().trim_matches('"'),
            table.index_count
        );
        let unique = if kind == IndexKind::Plain { "" } else { "UNIQUE " };
        self.sql(&format!("CREATE {unique}INDEX {} ON {} ({keys})", quoted(&label), table.sql_name()))
    }

    pub(super) fn drop_table(&self, name: &ObjectName, if_exists: bool) -> Result<()> {
        match self.catalog.find(name)? {
            Some((_, table)) => {
                self.sql(&format!("DROP TABLE {}", table.sql_name())).and_then(|()| self.catalog.remove(&table))
            }
            None if if_exists => Ok(()),
            None => Err(Error::sql(3701, format!("Cannot drop the table '{name}', because it does not exist."))),
        }
    }
}
