//! The stand-in's own record of schemas and objects. It lives in the same file as the data and is read anew by
//! each statement, so it rolls back with them. What is temporary is in a table of the connection's own.

mod object;

use std::sync::atomic::{AtomicI64, Ordering};

use rusqlite::{Connection, OptionalExtension, Params};

pub(crate) use self::object::{Body, Constraint, Identity, Object};
pub use self::object::{Table, TableColumn};
use crate::syntax::ast::ObjectKind;
use crate::value::collation::fold;
use crate::{Error, ObjectName, Result};

pub(crate) const SET_UP: &str = "
    CREATE TABLE pipeshed_schemas (id INTEGER PRIMARY KEY, key TEXT UNIQUE, name TEXT NOT NULL);
    CREATE TABLE pipeshed_objects (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, refers INTEGER, definition TEXT);
    CREATE INDEX pipeshed_references ON pipeshed_objects (refers) WHERE refers IS NOT NULL;
    INSERT INTO sqlite_sequence VALUES ('pipeshed_objects', 1000000);
    INSERT INTO pipeshed_schemas VALUES (1, 'dbo', 'dbo'), (2, 'guest', 'guest'),
        (3, 'information_schema', 'INFORMATION_SCHEMA'), (4, 'sys', 'sys');";
pub(crate) const SET_UP_CONNECTION: &str =
    "CREATE TEMP TABLE pipeshed_temporary (id INTEGER PRIMARY KEY, key TEXT UNIQUE, refers INTEGER, definition TEXT);
     CREATE TEMP TABLE pipeshed_one_row AS SELECT 0 AS only_row";

static NEXT_TEMPORARY_ID: AtomicI64 = AtomicI64::new(-1);

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.trim_end_matches(' ').chars().map(fold)
}

pub(crate) fn same_name(left: &str, right: &str) -> bool {
    folded(left).eq(folded(right))
}

/// Types have names of their own.
fn key(schema: &str, name: &str, is_type: bool) -> String {
    folded(schema).chain([if is_type { '\u{2}' } else { '\u{1}' }]).chain(folded(name)).collect()
}

fn home(id: i64) -> &'static str {
    if id < 0 { "pipeshed_temporary" } else { "pipeshed_objects" }
}

fn damaged(error: serde_json::Error) -> Error {
    Error::other(format!("The stand-in's catalog is damaged: {error}."))
}

#[derive(Clone, Copy)]
pub(crate) struct Catalog<'a> {
    pub connection: &'a Connection,
    /// What three-part names may call this database.
    pub database: Option<&'a str>,
    /// How many calls deep the statement is. A temporary table is seen from its own depth on.
    pub depth: usize,
}

impl Catalog<'_> {
    fn select(self, home: &str, filter: &str, parameters: impl Params) -> Result<Vec<Object>> {
        let mut statement = self.connection.prepare_cached(&format!("SELECT definition FROM {home} WHERE {filter}"))?;
        let texts = statement.query_map(parameters, |row| row.get::<_, String>(0))?;
        texts.map(|text| serde_json::from_str(&text?).map_err(damaged)).collect()
    }

    pub fn check_database(self, name: &ObjectName) -> Result<()> {
        match name.database.as_deref().filter(|named| !self.database.is_some_and(|own| same_name(own, named))) {
            Some(database) => Err(Error::unsupported(format!("names in another database, such as {database}.{name}"))),
            None => Ok(()),
        }
    }

    pub fn find(self, name: &ObjectName) -> Result<Option<Object>> {
        if name.is_temporary() {
            let at = |depth: usize| {
                self.select(home(-1), "key = ?", [key(&depth.to_string(), &name.name, false)]).map(|mut all| all.pop())
            };
            return (0..=self.depth).rev().find_map(|depth| at(depth).transpose()).transpose();
        }
        self.check_database(name)?;
        Ok(self.select(home(1), "key = ?", [key(name.schema(), &name.name, false)])?.pop())
    }

    /// Through a synonym, if it is one.
    pub fn resolve(self, name: &ObjectName) -> Result<Option<Object>> {
        match self.find(name)? {
            Some(Object { body: Body::Synonym(target), .. }) => self.find(&target),
            found => Ok(found),
        }
    }

    pub fn find_type(self, name: &ObjectName) -> Result<Option<Object>> {
        Ok(self.select(home(1), "key = ?", [key(name.schema(), &name.name, true)])?.pop())
    }

    pub fn by_id(self, id: i64) -> Result<Option<Object>> {
        Ok(self.select(home(id), "id = ?", [id])?.pop())
    }

    pub fn table_by_id(self, id: i64) -> Result<Table> {
        self.by_id(id)?
            .and_then(Object::into_table)
            .ok_or_else(|| Error::other("The stand-in's catalog lacks a table."))
    }

    pub fn all(self) -> Result<Vec<Object>> {
        self.select(home(1), "true ORDER BY id", [])
    }

    /// The foreign keys that point at a table, and its triggers.
    pub fn dependents(self, table: &Table) -> Result<Vec<Object>> {
        if table.id < 0 { Ok(Vec::new()) } else { self.select(home(1), "refers = ?", [table.id]) }
    }

    /// The `#` objects that were made at this depth or deeper.
    pub fn temporary(self) -> Result<Vec<Object>> {
        self.select(home(-1), "refers >= ?", [self.depth as i64])
    }

    /// Takes the name, and gives the object its number.
    pub fn add(self, name: &ObjectName, created: i64, body: Body) -> Result<Object> {
        let mut object = Object { id: 0, schema: "dbo".into(), name: name.name.clone(), created, body };
        let (key, depth) = if name.is_temporary() || name.name.starts_with('@') {
            object.id = NEXT_TEMPORARY_ID.fetch_sub(1, Ordering::Relaxed);
            let depth = if name.name.starts_with("##") { 0 } else { self.depth };
            name.is_temporary().then(|| (key(&depth.to_string(), &name.name, false), depth as i64)).unzip()
        } else {
            self.check_database(name)?;
            object.schema = self.existing_schema(name.schema())?;
            (Some(key(&object.schema, &object.name, object.kind() == ObjectKind::Type)), None)
        };
        let insert = format!("INSERT OR IGNORE INTO {} (id, key, refers) VALUES (nullif(?, 0), ?, ?)", home(object.id));
        if self.connection.prepare_cached(&insert)?.execute((object.id, key, depth))? == 0 {
            return Err(already_exists(&name.name));
        }
        object.id = self.connection.last_insert_rowid();
        self.save(&object).map(|()| object)
    }

    pub fn save(self, object: &Object) -> Result<()> {
        let refers = match object.body {
            Body::Trigger { table, .. } => Some(table),
            Body::Constraint { referenced, .. } => referenced,
            _ => None,
        };
        let upsert = format!(
            "INSERT INTO {} VALUES (?1, NULL, ?2, ?3) ON CONFLICT (id) DO UPDATE SET refers = ifnull(?2, refers), definition = ?3",
            home(object.id)
        );
        self.connection.prepare_cached(&upsert)?.execute((
            object.id,
            refers,
            serde_json::to_string(object).map_err(damaged)?,
        ))?;
        Ok(())
    }

    pub fn save_table(self, table: &Table) -> Result<()> {
        let created = self.by_id(table.id)?.map_or(0, |object| object.created);
        let (schema, name) = (table.schema.clone(), table.name.clone());
        self.save(&Object { id: table.id, schema, name, created, body: Body::Table(table.clone()) })
    }

    /// Stores an object under the schema and name that it has now.
    pub fn rename(self, object: &Object) -> Result<()> {
        let key = key(&object.schema, &object.name, object.kind() == ObjectKind::Type);
        match self.connection.execute("UPDATE OR IGNORE pipeshed_objects SET key = ? WHERE id = ?", (key, object.id))? {
            0 => Err(already_exists(&object.name)),
            _ => self.save(object),
        }
    }

    pub fn remove(self, id: i64) -> Result<()> {
        self.connection.prepare_cached(&format!("DELETE FROM {} WHERE id = ?", home(id)))?.execute([id])?;
        Ok(())
    }

    /// Its number, and its name as it was created.
    pub fn schema(self, name: &str) -> Result<Option<(i64, String)>> {
        let mut statement = self.connection.prepare_cached("SELECT id, name FROM pipeshed_schemas WHERE key = ?")?;
        Ok(statement.query_row([String::from_iter(folded(name))], |row| row.try_into()).optional()?)
    }

    pub fn existing_schema(self, name: &str) -> Result<String> {
        let missing = || Error::sql(2760, format!("The schema '{name}' does not exist. Create it first."));
        Ok(self.schema(name)?.filter(|(id, _)| !(3..=4).contains(id)).ok_or_else(missing)?.1)
    }

    pub fn schemas(self) -> Result<Vec<(i64, String)>> {
        let mut statement = self.connection.prepare_cached("SELECT id, name FROM pipeshed_schemas ORDER BY id")?;
        Ok(statement.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// False if it was there already.
    pub fn add_schema(self, name: &str) -> Result<bool> {
        let mut statement =
            self.connection.prepare_cached("INSERT OR IGNORE INTO pipeshed_schemas VALUES (NULL, ?, ?)")?;
        Ok(statement.execute((String::from_iter(folded(name)), name))? == 1)
    }

    pub fn remove_schema(self, id: i64) -> Result<()> {
        Ok(self.connection.execute("DELETE FROM pipeshed_schemas WHERE id = ?", [id]).map(drop)?)
    }
}

pub(crate) fn already_exists(name: &str) -> Error {
    Error::sql(2714, format!("There is already an object named '{name}' in the database."))
}
