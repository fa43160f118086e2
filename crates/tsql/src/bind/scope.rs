//! The columns that an expression can see.

use std::cell::{Cell, RefCell};

use super::Bound;
use crate::catalog::{quoted, same_name};
use crate::{Error, Result, Table};

/// One `SELECT`'s tables.
#[derive(Default)]
pub struct Scope<'a> {
    pub(super) outer: Option<&'a Scope<'a>>,
    pub(super) sources: Vec<Source>,
    /// The SQL of each `GROUP BY` expression.
    pub(super) groups: Vec<String>,
    /// Columns that were read outside any aggregate or group key: an error if the query groups.
    pub(super) ungrouped: RefCell<Vec<String>>,
    /// Counts reads of its columns, to see which query an aggregate belongs to.
    pub(super) reads: Cell<usize>,
    pub(super) allows_aggregates: Cell<bool>,
    pub(super) has_aggregates: Cell<bool>,
}

pub(super) struct Source {
    /// Only a table without an alias has one.
    pub schema: Option<String>,
    pub name: String,
    pub columns: Vec<(String, Bound)>,
}

impl Source {
    pub fn of_table(table: &Table, alias: Option<&str>, sql_alias: &str) -> Source {
        let column = |column: &crate::TableColumn| {
            (column.name.clone(), Bound::new(format!("{sql_alias}.{}", quoted(&column.name)), column.sql_type))
        };
        Source {
            schema: alias.is_none().then(|| table.schema.clone()),
            name: alias.unwrap_or(&table.name).to_owned(),
            columns: table.columns.iter().map(column).collect(),
        }
    }

    pub fn answers_to(&self, qualifier: &[String]) -> bool {
        match qualifier {
            [] => true,
            [name] => same_name(name, &self.name),
            [.., schema, name] => {
                same_name(name, &self.name) && self.schema.as_ref().is_some_and(|own| same_name(own, schema))
            }
        }
    }
}

impl Scope<'_> {
    /// For an `UPDATE` or `DELETE`, whose SQL calls the table `target`.
    pub fn of_target(table: &Table) -> Scope<'static> {
        Scope { sources: vec![Source::of_table(table, None, "target")], ..Scope::default() }
    }

    pub(super) fn column(&self, parts: &[String]) -> Result<Bound> {
        let Some((name, qualifier)) = parts.split_last() else { return Err(Error::sql(207, "Invalid column name.")) };
        let mut sources = self.sources.iter().filter(|source| source.answers_to(qualifier)).peekable();
        let is_qualified_here = !qualifier.is_empty() && sources.peek().is_some();
        let mut found = sources.flat_map(|source| &source.columns).filter(|(column, _)| same_name(column, name));
        match (found.next(), found.next(), self.outer) {
            (Some((name, column)), None, _) => Ok(self.read(name, column)),
            (Some(_), Some(_), _) => Err(Error::sql(209, format!("Ambiguous column name '{name}'."))),
            (None, _, Some(outer)) if !is_qualified_here => outer.column(parts),
            _ => Err(Error::sql(207, format!("Invalid column name '{}'.", parts.join(".")))),
        }
    }

    pub(super) fn read(&self, name: &str, column: &Bound) -> Bound {
        self.reads.update(|count| count + 1);
        if !self.groups.contains(&column.sql) {
            self.ungrouped.borrow_mut().push(name.to_owned());
        }
        column.clone()
    }
}
