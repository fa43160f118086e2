//! The stand-in's own record of schemas and tables, with their T-SQL types. It lives in the same file as
//! the data and is read anew by each statement, so it rolls back with them.

use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use crate::{Error, ObjectName, Result, SqlType};

pub(crate) const SET_UP: &str = "
    CREATE TABLE pipeshed_schemas (key TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE pipeshed_tables (key TEXT PRIMARY KEY, definition TEXT NOT NULL);
    INSERT INTO pipeshed_schemas VALUES ('dbo', 'dbo');";

/// Stored as JSON: a change here needs a migration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub schema: String,
    pub name: String,
    pub columns: Vec<TableColumn>,
    pub(crate) has_primary_key: bool,
    pub(crate) index_count: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableColumn {
    pub name: String,
    pub sql_type: SqlType,
    pub nullable: bool,
    pub(crate) identity: Option<Identity>,
    /// As T-SQL.
    pub(crate) default: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub seed: i64,
    pub step: i64,
    pub last: Option<i64>,
}

pub(crate) fn same_name(left: &str, right: &str) -> bool {
    fn folded(name: &str) -> impl Iterator<Item = char> {
        name.trim_end_matches(' ').chars().map(crate::value::collation::fold)
    }
    folded(left).eq(folded(right))
}

/// A name in the SQL that goes to SQLite.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// `schema.name`, with the schema escaped so that two tables never get the same one.
fn joined(schema: &str, name: &str) -> String {
    format!("{}.{}", schema.trim_end().replace('\\', "\\\\").replace('.', "\\."), name.trim_end())
}

impl Table {
    pub(crate) fn sql_name(&self) -> String {
        quoted(&joined(&self.schema, &self.name))
    }

    pub(crate) fn position(&self, column: &str) -> Result<usize> {
        let found = self.columns.iter().position(|each| same_name(&each.name, column));
        found.ok_or_else(|| Error::sql(207, format!("Invalid column name '{column}'.")))
    }

    fn key(&self) -> String {
        joined(&self.schema, &self.name).to_lowercase()
    }
}

impl std::fmt::Display for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}.{}", self.schema, self.name)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Catalog<'a> {
    pub connection: &'a Connection,
    /// What three-part names may call this database.
    pub database: Option<&'a str>,
}

impl Catalog<'_> {
    /// With a number that stands for the table for as long as it exists.
    pub fn find(self, name: &ObjectName) -> Result<Option<(i64, Table)>> {
        if let Some(database) =
            name.database.as_deref().filter(|named| !self.database.is_some_and(|own| same_name(own, named)))
        {
            return Err(Error::unsupported(format!("names in another database, such as {database}.{name}")));
        }
        if name.name.starts_with('#') {
            return Err(Error::unsupported("temporary tables"));
        }
        if ["sys", "information_schema"].iter().any(|schema| same_name(schema, name.schema())) {
            return Err(Error::unsupported(format!("system views such as {name}")));
        }
        let mut statement =
            self.connection.prepare_cached("SELECT rowid, definition FROM pipeshed_tables WHERE key = ?")?;
        let key = joined(name.schema(), &name.name).to_lowercase();
        let found: Option<(i64, String)> = statement.query_row([key], |row| row.try_into()).optional()?;
        found.map(|(id, definition)| Ok((id, serde_json::from_str(&definition).map_err(damaged)?))).transpose()
    }

    pub fn table(self, name: &ObjectName) -> Result<Table> {
        self.find(name)?
            .map(|(_, table)| table)
            .ok_or_else(|| Error::sql(208, format!("Invalid object name '{name}'.")))
    }

    pub fn save(self, table: &Table) -> Result<()> {
        let upsert = "INSERT INTO pipeshed_tables VALUES (?1, ?2) ON CONFLICT DO UPDATE SET definition = ?2";
        self.connection
            .prepare_cached(upsert)?
            .execute((table.key(), serde_json::to_string(table).map_err(damaged)?))?;
        Ok(())
    }

    pub fn remove(self, table: &Table) -> Result<()> {
        self.connection.prepare_cached("DELETE FROM pipeshed_tables WHERE key = ?")?.execute([table.key()])?;
        Ok(())
    }

    /// The schema's name as it was created.
    pub fn schema(self, name: &str) -> Result<Option<String>> {
        let mut statement = self.connection.prepare_cached("SELECT name FROM pipeshed_schemas WHERE key = ?")?;
        Ok(statement.query_row([name.to_lowercase()], |row| row.get(0)).optional()?)
    }

    /// False if it was there already.
    pub fn add_schema(self, name: &str) -> Result<bool> {
        let mut statement = self.connection.prepare_cached("INSERT OR IGNORE INTO pipeshed_schemas VALUES (?, ?)")?;
        Ok(statement.execute((name.to_lowercase(), name))? == 1)
    }
}

fn damaged(error: serde_json::Error) -> Error {
    Error::other(format!("The stand-in's catalog is damaged: {error}."))
}
