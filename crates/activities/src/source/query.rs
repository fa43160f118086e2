//! A source in a database: a table, a query or a procedure.

use std::sync::Arc;

use pipeshed_connect::database::{Command, Database, Dialect, Pages, Ranges, TableName, bound_literal, parse_name};
use pipeshed_connect::{Control, Error, Result};
use pipeshed_factory::{Resolved, Settings};

use crate::execute::Work;
use crate::{dataset, sql};

/// Where a range's condition goes. Microsoft's pages have both spellings.
const CONDITION_MARKS: [&str; 2] = ["?AdfDynamicRangePartitionCondition", "?DfDynamicRangePartitionCondition"];
const PARTITION_MARK: &str = "?AdfTabularPartitionName";
const BOUNDS: [&str; 2] = ["partitionLowerBound", "partitionUpperBound"];
const ISOLATION_LEVELS: [&str; 5] =
    ["READ COMMITTED", "READ UNCOMMITTED", "REPEATABLE READ", "SERIALIZABLE", "SNAPSHOT"];
const WRITING_WORDS: [&str; 10] =
    ["INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "DROP", "INTO", "EXEC", "EXECUTE", "NEXT"];

pub struct Query {
    pub database: Arc<dyn Database>,
    command: Command,
    /// If it reads a whole table.
    pub table: Option<TableName>,
    settings: Settings,
}

impl Query {
    pub fn open(work: &Work<'_>, dataset: &Resolved) -> Result<Query> {
        let settings = work.settings.section("source");
        let database = work.connections.database(&dataset::linked_service(dataset)?, work.control)?;
        let written = written_query(&settings);
        let (command, table) = match (written, settings.text("sqlReaderStoredProcedureName")) {
            (Some(_), Some(_)) => {
                return Err(Error::setting(
                    "A source has 'sqlReaderQuery' or 'sqlReaderStoredProcedureName', and not both.",
                ));
            }
            (Some(text), None) => (Command::written(with_bounds(text, &settings.section("partitionSettings"))?), None),
            (None, Some(procedure)) => {
                let parameters = sql::of_procedure(work, &settings)?;
                (database.connect(work.control)?.call(&parse_name(&procedure), parameters)?, None)
            }
            (None, None) => {
                let table =
                    dataset::table_name(dataset).and_then(|name| database.connect(work.control)?.resolve(&name))?;
                (Command::generated(format!("SELECT * FROM {}", database.dialect().table(&table))), Some(table))
            }
        };
        let level = |given: String| {
            let known = ISOLATION_LEVELS.into_iter().find(|level| level.replace(' ', "").eq_ignore_ascii_case(&given));
            known.ok_or_else(|| Error::setting(format!("'{given}' is no 'isolationLevel'.")))
        };
        let command = Command { isolation: settings.text("isolationLevel").map(level).transpose()?, ..command };
        Ok(Query { database, command, table, settings })
    }

    pub fn name(&self) -> String {
        self.table.as_ref().map_or("a query".into(), |table| self.database.dialect().show(table))
    }

    /// With `most`, it may give only so many rows.
    pub fn whole(&self, most: Option<u64>) -> Result<Command> {
        let (dialect, names) =
            (self.database.dialect(), self.settings.section("partitionSettings").sections("partitionNames"));
        match &self.table {
            _ if !names.is_empty() => Err(Error::unsupported("'partitionNames' in a Lookup")),
            Some(table) => Ok(self.with_text(dialect.select(&format!("* FROM {}", dialect.table(table)), most))),
            None => Ok(self.limited_to("1=1")),
        }
    }

    /// Commands that together give each row once. There are about `count`, if the source asks for partitions.
    pub fn parts(&self, count: usize, control: &Control) -> Result<Vec<Command>> {
        let (text, given) = (&self.command.text, self.settings.section("partitionSettings"));
        let names = given.get("partitionNames").unwrap_or_default();
        if let Some(names) = names
            .as_array()
            .filter(|names| !names.is_empty() && self.settings.is("partitionOption", "PhysicalPartitionsOfTable"))
        {
            let text = if self.table.is_some() { &format!("SELECT * FROM {PARTITION_MARK}") } else { text };
            if text.contains(PARTITION_MARK) {
                return Ok(names
                    .iter()
                    .map(|name| self.with_text(text.replace(PARTITION_MARK, &as_name(&name.to_text()))))
                    .collect());
            }
        }
        if !self.asks_for_partitions()
            || (self.table.is_none() && !CONDITION_MARKS.iter().any(|mark| text.contains(mark)))
        {
            return Ok(vec![self.limited_to("1=1")]);
        }
        let ranges =
            Ranges { column: given.text("partitionColumnName"), bounds: BOUNDS.map(|key| given.text(key)), count };
        let part = |condition: &String| match self.table {
            Some(_) => self.with_text(format!("{text} WHERE {condition}")),
            None => self.limited_to(condition),
        };
        Ok(ranges.conditions(&*self.database, self.table.as_ref(), control)?.iter().map(part).collect())
    }

    fn asks_for_partitions(&self) -> bool {
        ["DynamicRange", "PhysicalPartitionsOfTable"].iter().any(|option| self.settings.is("partitionOption", option))
    }

    /// For a whole table that can be divided without being asked.
    pub fn pages(&self, control: &Control) -> Option<Pages> {
        Pages::of(&self.database, self.table.as_ref().filter(|_| !self.asks_for_partitions())?, control)
    }

    pub fn is_repeatable(&self) -> bool {
        only_reads(&self.settings, self.database.dialect() != Dialect::TSql)
    }

    fn with_text(&self, text: String) -> Command {
        Command { text, ..self.command.clone() }
    }

    fn limited_to(&self, condition: &str) -> Command {
        self.with_text(
            CONDITION_MARKS.iter().fold(self.command.text.clone(), |text, mark| text.replace(mark, condition)),
        )
    }
}

fn written_query(source: &Settings) -> Option<String> {
    ["sqlReaderQuery", "query"].iter().find_map(|key| source.text(key).filter(|text| !text.trim().is_empty()))
}

/// Whether a source surely changes nothing. One that empties a queue would give no rows the second time.
pub fn only_reads(source: &Settings, functions_may_write: bool) -> bool {
    let Some(text) = written_query(source).map(|text| text.to_ascii_uppercase()) else {
        return source.text("sqlReaderStoredProcedureName").is_none();
    };
    let mut words = text.split(|each: char| !each.is_alphanumeric() && each != '_').filter(|word| !word.is_empty());
    matches!(words.next(), Some("SELECT" | "WITH"))
        && !(functions_may_write && text.contains('('))
        && !words.any(|word| WRITING_WORDS.contains(&word))
}

/// PostgreSQL folds the case of a plain name, so only another is quoted.
fn as_name(text: &str) -> String {
    let is_plain = text.chars().all(|each| each.is_alphanumeric() || "_.".contains(each));
    if is_plain { text.to_owned() } else { Dialect::Postgres.table(&parse_name(text)) }
}

/// These marks filter, so their whole range is read as one.
fn with_bounds(mut query: String, given: &Settings) -> Result<String> {
    let marks = [
        ("?AdfRangePartitionColumnName", "partitionColumnName", "name"),
        ("?AdfRangePartitionLowbound", BOUNDS[0], "number or date"),
        ("?AdfRangePartitionUpbound", BOUNDS[1], "number or date"),
    ];
    for (mark, key, kind) in marks {
        if query.contains(mark) {
            let value = given
                .text(key)
                .and_then(|text| if BOUNDS.contains(&key) { bound_literal(&text) } else { Some(as_name(&text)) });
            query = query.replace(
                mark,
                &value.ok_or_else(|| Error::setting(format!("The query's {mark} needs a {kind} in '{key}'.")))?,
            );
        }
    }
    Ok(query)
}
