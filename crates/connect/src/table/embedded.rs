//! The stand-in for a Table service, in one SQLite file.

use std::path::Path;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::filter::Filter;
use super::{Entity, KEYS, TYPE_SUFFIX, TableName, Tables, invalid, keys_of};
use crate::local::files_below;
use crate::{Control, Error, Result};

const VERSION: i32 = 1;
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS tables (name TEXT COLLATE NOCASE PRIMARY KEY, seed TEXT);
    CREATE TABLE IF NOT EXISTS entities (
        owner TEXT COLLATE NOCASE, partition_key TEXT, row_key TEXT, json TEXT, PRIMARY KEY (owner, partition_key, row_key));";

pub struct EmbeddedTables(Mutex<Connection>);

fn failure(error: rusqlite::Error) -> Error {
    Error::new("FileOperationFailed", format!("The table stand-in failed: {error}."))
}

impl EmbeddedTables {
    /// Each `NAME.json` in `seeds` has an array of entities, which are written when the file is new or has changed.
    pub fn open(file: &Path, seeds: Option<&Path>) -> Result<EmbeddedTables> {
        std::fs::create_dir_all(std::path::absolute(file)?.with_file_name(""))?;
        let connection = Connection::open(file).map_err(failure)?;
        connection.busy_timeout(std::time::Duration::from_secs(3600)).map_err(failure)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failure)? {
            0 => connection
                .execute_batch(&format!("BEGIN IMMEDIATE; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT"))
                .map_err(failure)?,
            VERSION => {}
            other => {
                return Err(Error::setting(format!(
                    "{} is of format {other}, which needs a newer Pipeshed.",
                    file.display()
                )));
            }
        }
        let tables = EmbeddedTables(connection.into());
        for seed in seeds.map(files_below).transpose()?.unwrap_or_default() {
            tables.plant(&seed).map_err(|error| error.at(seed.display()))?;
        }
        Ok(tables)
    }

    fn plant(&self, seed: &Path) -> Result<()> {
        if seed.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("json")) {
            return Ok(());
        }
        let (name, text) = (
            TableName::new(&seed.file_stem().unwrap_or_default().to_string_lossy())?,
            pipeshed_factory::read_text(seed)?,
        );
        let digest = blake3::hash(text.as_bytes()).to_string();
        if self
            .0
            .lock()
            .prepare("SELECT 1 FROM tables WHERE name = ? AND seed = ?")
            .and_then(|mut known| known.exists([&name.0, &digest]))
            .map_err(failure)?
        {
            return Ok(());
        }
        if !text.trim_start().starts_with('[') {
            return Err(Error::setting("A table's seed is one array of entities: [{...}, {...}]."));
        }
        let entities: Vec<Entity> = serde_json::from_str(&text).map_err(invalid)?;
        let mut seen = std::collections::HashSet::new();
        let mut keyed = entities.iter().filter_map(|entity| entity.get(KEYS[0]).zip(entity.get(KEYS[1])));
        if let Some((partition, row)) = keyed.find(|(partition, row)| !seen.insert(format!("{partition}{row}"))) {
            return Err(Error::setting(format!(
                "Two entities have the PartitionKey {partition} and the RowKey {row}."
            )));
        }
        let checked =
            |entity: Entity| match KEYS.iter().all(|key| entity.get(*key).is_some_and(serde_json::Value::is_string)) {
                true => Ok(entity),
                false => Err(invalid("it needs a PartitionKey and a RowKey that are text")),
            };
        self.write(&name, &mut entities.into_iter().map(checked), false, &Control::default())?;
        self.0
            .lock()
            .execute("UPDATE tables SET seed = ? WHERE name = ?", [&digest, &name.0])
            .map(drop)
            .map_err(failure)
    }
}

impl Tables for EmbeddedTables {
    fn query(
        &self,
        table: &TableName,
        filter: Option<&str>,
        visit: &mut dyn FnMut(Entity) -> Result<()>,
        control: &Control,
    ) -> Result<bool> {
        let (filter, connection) = (filter.map(Filter::parse).transpose()?, self.0.lock());
        let partition = filter.as_ref().and_then(Filter::partition);
        let sql = format!(
            "SELECT json FROM entities WHERE owner = ?1 AND {} ORDER BY partition_key, row_key",
            if partition.is_some() { "partition_key = ?2" } else { "?2 ISNULL" }
        );
        let mut statement = connection.prepare(&sql).map_err(failure)?;
        for json in statement.query_map(params![table.0, partition], |row| row.get::<_, String>(0)).map_err(failure)? {
            let (entity, ()) = (serde_json::from_str(&json.map_err(failure)?).map_err(invalid)?, control.check()?);
            if filter.as_ref().is_none_or(|filter| filter.matches(&entity)) {
                visit(entity)?;
            }
        }
        connection
            .prepare("SELECT 1 FROM tables WHERE name = ?")
            .and_then(|mut known| known.exists([&table.0]))
            .map_err(failure)
    }

    fn write(
        &self,
        table: &TableName,
        entities: &mut dyn Iterator<Item = Result<Entity>>,
        merges: bool,
        control: &Control,
    ) -> Result<()> {
        let (mut connection, now) = (self.0.lock(), pipeshed_expr::timestamp_text(control.clock.now()));
        let all = connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failure)?;
        all.execute("INSERT OR IGNORE INTO tables (name) VALUES (?)", [&table.0]).map_err(failure)?;
        for given in entities {
            let (given, ()) = (given?, control.check()?);
            let [partition, row] = keys_of(&given);
            let mut find = all
                .prepare_cached("SELECT json FROM entities WHERE owner = ? AND partition_key = ? AND row_key = ? AND ?")
                .map_err(failure)?;
            let old: Option<String> = find
                .query_row(params![table.0, partition, row, merges], |row| row.get(0))
                .optional()
                .map_err(failure)?;
            let mut entity = Entity::from_iter(
                [(KEYS[0], partition), (KEYS[1], row), ("Timestamp", "")]
                    .map(|(key, value)| (key.into(), value.into())),
            );
            entity.extend(serde_json::from_str::<Entity>(old.as_deref().unwrap_or("{}")).map_err(invalid)?);
            entity.retain(|name, _| name.strip_suffix(TYPE_SUFFIX).is_none_or(|own| !given.contains_key(own)));
            entity.extend(given.clone().into_iter().chain([("Timestamp".into(), now.clone().into())]));
            let mut put = all.prepare_cached("INSERT OR REPLACE INTO entities VALUES (?, ?, ?, ?)").map_err(failure)?;
            put.execute([&table.0, partition, row, &serde_json::Value::from(entity).to_string()]).map_err(failure)?;
        }
        all.commit().map_err(failure)
    }
}
