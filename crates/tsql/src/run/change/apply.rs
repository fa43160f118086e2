//! Writes a statement's changes to their table, and to the tables that cascade from it.

use std::rc::Rc;

use rusqlite::params_from_iter;
use rusqlite::types::Value;

use super::Rules;
use super::constraints::{conflict, matching};
use super::insert::default_of;
use super::plan::base_of;
use super::spool::{Changes, Spool, Verb};
use crate::bind::Binder;
use crate::catalog::{Body, Constraint};
use crate::run::Engine;
use crate::syntax::ast::{IndexKind, Reaction, Rule};
use crate::value::{cast, storage};
use crate::{Error, Result, Table, TableColumn};

fn stored_names(table: &Table) -> String {
    Vec::from_iter(table.stored().map(TableColumn::storage)).join(", ")
}

pub fn insert_into(table: &Table) -> String {
    format!("INSERT INTO {} ({})", table.storage, stored_names(table))
}

/// Some columns of a row that starts with its number.
fn pick<'a>(table: &'a Table, columns: &'a [u32], row: &'a [Value]) -> impl Iterator<Item = &'a Value> {
    columns.iter().filter_map(|id| row.get(1 + table.stored().position(|column| column.id == *id)?))
}

/// Names the key if it is one that a row repeats. `value` gives that row's columns, as far as they are known.
pub fn duplicate_key(error: rusqlite::Error, table: &Table, value: impl Fn(u32) -> Option<Value>) -> Error {
    let (said, error) = (error.to_string(), Error::from(error));
    let is_it = |(index, kind, columns): &(&Constraint, IndexKind, &[u32])| {
        let names = Vec::from_iter(columns.iter().map(|id| format!("{}.c{id}", table.storage))).join(", ");
        *kind != IndexKind::Plain
            && (said.ends_with(&format!(": {names}")) || said.ends_with(&format!("'{}'", table.index_storage(index))))
    };
    let Some((Constraint { name, .. }, kind, columns)) = table.indexes().find(is_it).filter(|_| error.is_duplicate())
    else {
        return error;
    };
    let shown = |id: &u32| {
        let (stored, sql_type) = (value(*id)?, table.column(*id).sql_type);
        Some(cast::shown(&storage::decode((&stored).into(), sql_type).ok()?, sql_type))
    };
    let key = columns
        .iter()
        .map(shown)
        .collect::<Option<Vec<_>>>()
        .map(|key| format!(" The duplicate key value is ({}).", key.join(", ")))
        .unwrap_or_default();
    match kind {
        IndexKind::Unique => Error::sql(
            2601,
            format!("Cannot insert duplicate key row in object '{table}' with unique index '{name}'.{key}"),
        ),
        _ => {
            let kind = if kind == IndexKind::PrimaryKey { "PRIMARY" } else { "UNIQUE" };
            Error::sql(
                2627,
                format!(
                    "Violation of {kind} KEY constraint '{name}'. Cannot insert duplicate key in object '{table}'.{key}"
                ),
            )
        }
    }
}

impl Engine {
    pub(super) fn apply(self: &Rc<Self>, mut changes: Changes) -> Result<()> {
        let (table, connection) = (changes.table.clone(), self.connection());
        let (children, name) = (self.children(&changes)?, &table.storage);
        let is_unique_key = |constraint: &Constraint| match &constraint.rule {
            Rule::Index { kind, columns, filter, .. } => {
                *kind != IndexKind::Plain && (filter.is_some() || columns.iter().any(|id| changes.updated.contains(id)))
            }
            _ => false,
        };
        // Keys need only be unique in the end, so such rows all go out before any comes back.
        let moves_rows = table.constraints.iter().any(is_unique_key);
        let prepare = |sql: String| connection.prepare_cached(&sql);
        let read = |id: &Value| {
            let mut select = prepare(format!("SELECT rowid, {} FROM {name} WHERE rowid = ?", stored_names(&table)))?;
            select.query_row([id], |row| {
                (0..=table.stored().count()).map(|index| row.get(index)).collect::<rusqlite::Result<Vec<Value>>>()
            })
        };
        let ([deleted, updated, inserted], [mut gone, mut changed, mut moved]) =
            (&mut changes.rows, [(); 3].map(|()| Spool::new(self)));
        let mut delete = prepare(format!("DELETE FROM {name} WHERE rowid = ?"))?;
        deleted.each(|row| {
            if !children.is_empty() {
                gone.push(&read(&row[0])?)?;
            }
            Ok(delete.execute([&row[0]]).map(drop)?)
        })?;
        let settings = Vec::from_iter(changes.updated.iter().map(|id| format!("c{id} = ?"))).join(", ");
        let mut update = (!settings.is_empty())
            .then(|| prepare(format!("UPDATE {name} SET {settings} WHERE rowid = ?")))
            .transpose()?;
        updated.each(|row| {
            let (Some(update), false) = (&mut update, moves_rows) else {
                let old = read(&row[0])?;
                let value = |(column, place): (&TableColumn, usize)| {
                    if changes.updated.contains(&column.id) { &row[place] } else { &old[place] }
                };
                let new = Vec::from_iter([&row[0]].into_iter().chain(table.stored().zip(1..).map(value)));
                if !children.is_empty() {
                    changed.push(old.iter().chain(new.iter().copied()))?;
                }
                return moved.push(new).and_then(|()| Ok(delete.execute([&row[0]]).map(drop)?));
            };
            Ok(update.execute(params_from_iter(pick(&table, &changes.updated, &row).chain([&row[0]]))).map(drop)?)
        })?;
        let mut insert = prepare(format!(
            "INSERT INTO {name} (rowid, {}) VALUES (?{})",
            stored_names(&table),
            ", ?".repeat(table.stored().count())
        ))?;
        let mut add = |row: Vec<Value>| {
            let added = insert
                .execute(params_from_iter(&row))
                .map_err(|error| duplicate_key(error, &table, |id| pick(&table, &[id], &row).next().cloned()));
            added.map(|_| connection.last_insert_rowid())
        };
        let mut first_new = None;
        moved.each(|row| add(row).map(drop))?;
        inserted.each(|row| add(row).map(|id| _ = first_new.get_or_insert(id)))?;
        self.note_change(table.id);

        for (child, constraint) in &children {
            self.react(changes.verb, &table, (child, constraint), &mut gone, Verb::Delete)?;
            self.react(changes.verb, &table, (child, constraint), &mut changed, Verb::Update)?;
        }
        let binder = Binder::new(self.clone(), None);
        if let Some(first) = first_new {
            Rules::new(&binder, &table, changes.verb, |_| true)?.check(first..=i64::MAX)?;
        }
        let mut rules = Rules::new(&binder, &table, changes.verb, |constraint| {
            updated.count > 0 && changes.updated.iter().any(|id| table.uses(constraint, *id))
        })?;
        if rules.is_empty() {
            Ok(())
        } else {
            updated.each(|row| if let Value::Integer(id) = row[0] { rules.check(id..=id) } else { Ok(()) })
        }
    }

    /// The foreign keys whose rows the changes could leave without a parent.
    fn children(&self, changes: &Changes) -> Result<Vec<(Rc<Table>, Constraint)>> {
        let mut children = Vec::new();
        let may_orphan = changes.has(Verb::Delete) || changes.has(Verb::Update);
        for object in if may_orphan { self.catalog().dependents(&changes.table)? } else { Vec::new() } {
            let Body::Constraint { table, .. } = object.body else { continue };
            let child = Rc::new(self.catalog().table_by_id(table)?);
            let is_touched = |constraint: &&Constraint| matches!(&constraint.rule, Rule::ForeignKey { keys, .. } if changes.has(Verb::Delete) || keys.iter().any(|id| changes.updated.contains(id)));
            let own = child
                .constraints
                .iter()
                .filter(|each| each.object == Some(object.id) && each.is_enabled)
                .find(is_touched);
            children.extend(own.map(|constraint| (child.clone(), constraint.clone())));
        }
        Ok(children)
    }

    /// `parents` has each row as it was, and after an update also as it is.
    fn react(
        self: &Rc<Self>,
        verb: &'static str,
        parent: &Table,
        (child, constraint): (&Rc<Table>, &Constraint),
        parents: &mut Spool,
        event: Verb,
    ) -> Result<()> {
        let (Rule::ForeignKey { columns, keys, on_delete, on_update, .. }, 1..) = (&constraint.rule, parents.count)
        else {
            return Ok(());
        };
        let (reaction, binder) =
            (if event == Verb::Delete { *on_delete } else { *on_update }, Binder::new(self.clone(), None));
        let answer = if reaction == Reaction::Cascade { event } else { Verb::Update };
        let places = Vec::from_iter((1..=keys.len()).map(|place| format!("?{place}")));
        let mut sql = format!("SELECT rowid FROM {} AS own WHERE {}", child.storage, matching("own", columns, &places));
        if reaction == Reaction::Refuse {
            sql += &format!(
                " AND NOT EXISTS (SELECT 1 FROM {} AS other WHERE {})",
                parent.storage,
                matching("other", keys, &places)
            );
        } else {
            base_of(&binder, &binder.table_source(Table::clone(child))?.1, &[answer])?;
        }
        let fixed = |column: &TableColumn| match reaction {
            Reaction::SetDefault if columns.contains(&column.id) => {
                let value = binder.assign(default_of(&binder, child, column)?, child, column, "UPDATE")?;
                Ok(storage::encode(&binder.evaluate(&value)?, column.sql_type).into_value())
            }
            _ => Ok(Value::Null),
        };
        let (mut values, mut select) =
            (child.stored().map(fixed).collect::<Result<Vec<_>>>()?, self.connection().prepare_cached(&sql)?);
        let mut changes = Changes::new(self, child.clone(), columns.clone(), verb);
        parents.each(|row| {
            let new_key = Vec::from_iter(pick(parent, keys, &row[1 + parent.stored().count()..]));
            if pick(parent, keys, &row).eq(new_key.iter().copied()) {
                return Ok(());
            }
            for (id, value) in columns.iter().zip(new_key).filter(|_| reaction == Reaction::Cascade) {
                values
                    .iter_mut()
                    .zip(child.stored())
                    .filter(|(_, column)| column.id == *id)
                    .for_each(|(own, _)| own.clone_from(value));
            }
            select.query_map(params_from_iter(pick(parent, keys, &row)), |found| found.get(0))?.try_for_each(|id| {
                match reaction {
                    Reaction::Refuse => Err(conflict(self, verb, "REFERENCE", constraint, child, columns)),
                    _ => changes.push(answer, Some(id?), &values),
                }
            })
        })?;
        if changes.has(answer) { self.apply(changes) } else { Ok(()) }
    }
}
