//! `FROM`.

use std::rc::Rc;

use super::query::BoundQuery;
use super::{Base, Binder, Bound, Columns, Names, Scope, Source};
use crate::catalog::{Body, Object, same_name};
use crate::syntax::ast::{Expression, Joined, ObjectKind, Returns, RowSource, SourceKind, TableName};
use crate::{Error, ObjectName, Result, Table, TableColumn};

const MAX_VIEW_DEPTH: usize = 32;

impl Binder {
    /// With the word itself, unless there are no sources.
    pub fn from(&self, from: &[Joined], scope: &mut Scope<'_>) -> Result<String> {
        let mut sql = String::new();
        for joined in from {
            let own = self.joined(joined, scope)?;
            // SQLite would attach such a join to everything before the comma.
            let is_outer = joined.joins.iter().any(|join| matches!(join.keyword, "RIGHT JOIN" | "FULL JOIN"));
            sql += &match (sql.is_empty(), is_outer) {
                (true, _) => format!(" FROM {own}"),
                (false, false) => format!(", {own}"),
                (false, true) => format!(", ({own})"),
            };
        }
        Ok(sql)
    }

    pub(super) fn add_source(&self, written: &RowSource, is_lateral: bool, scope: &mut Scope<'_>) -> Result<String> {
        let (outer, reads) = (if is_lateral { Some(&*scope) } else { scope.outer }, scope.reads.get());
        let new_ids = self.new_ids.get();
        let place = |query: BoundQuery| match scope.reads.get() > reads {
            true => self.lateral(query).into_source(),
            false => self.as_source(query),
        };
        let (sql, mut source) = match &written.kind {
            SourceKind::Joined(inner) => return Ok(format!("({})", self.joined(inner, scope)?)),
            SourceKind::Table(name) => self.named_source(name)?,
            SourceKind::Query(_) | SourceKind::Values(_) if written.alias.is_none() => {
                return Err(Error::sql(102, "Incorrect syntax: a subquery in FROM needs an alias."));
            }
            SourceKind::Query(query) => place(self.query(query, outer)?),
            SourceKind::Change(_) => {
                let misplaced =
                    || Error::sql(10_729, "A nested change with an OUTPUT may only be the one source of an INSERT.");
                self.as_source(self.changed_rows.take().ok_or_else(misplaced)?)
            }
            SourceKind::Values(rows) => place(self.values(rows, outer)?),
            SourceKind::Function { name, arguments, schema } => {
                let (sql, source) =
                    self.table_function(name, arguments, schema, &Scope { outer, ..Scope::default() }, &place)?;
                (sql, Source { name: name.name.clone(), ..source })
            }
        };
        if is_lateral && scope.reads.get() == reads && self.new_ids.get() > new_ids {
            return Err(Error::unsupported("NEWID in an APPLY that reads no column of the row"));
        }
        if let Some(alias) = &written.alias {
            (source.schema, source.name) = (None, alias.clone());
        }
        name_columns(&mut source.columns, &written.columns, &source.name)?;
        if scope.sources.iter().any(|other| same_name(&other.name, &source.name) && other.schema == source.schema) {
            return Err(Error::sql(
                1013,
                format!("Two tables in the FROM clause are called '{}'. Give one an alias.", source.name),
            ));
        }
        scope.sources.push(source);
        Ok(sql)
    }

    pub(super) fn as_source(&self, mut query: BoundQuery) -> (String, Source) {
        let alias = self.new_alias();
        let base = query.base.take().map(|base| Base { row: format!("{alias}.row"), ..base });
        let (sql, mut source) = self.derived_as(&alias, query).into_source();
        // A column has a type, even if it is made of the word NULL.
        source.columns.iter_mut().for_each(|(_, column)| column.is_literal = false);
        (sql, Source { base, ..source })
    }

    fn values(&self, rows: &[Vec<Expression>], outer: Option<&Scope<'_>>) -> Result<BoundQuery> {
        let scope = Scope { outer, ..Scope::default() };
        let row =
            |row: &Vec<Expression>| row.iter().map(|value| Ok((String::new(), self.value(value, &scope)?))).collect();
        let uneven =
            || Error::sql(10709, "The number of columns for each row in a table value constructor must be the same.");
        let (rows, columns) = self.align(rows.iter().map(row).collect::<Result<_>>()?, uneven)?;
        let rows = rows.iter().map(|row| Vec::from_iter(row.iter().map(|(_, value)| value.sql.as_str())).join(", "));
        let names = Vec::from_iter((0..columns.len()).map(|index| format!("c{index}")));
        let inner = columns
            .iter()
            .zip(&names)
            .map(|((_, column), name)| (String::new(), Bound::new(name.clone(), column.sql_type)));
        let (list, rows) = (super::output_list(&Vec::from_iter(inner)), Vec::from_iter(rows).join("), ("));
        Ok(BoundQuery::new(
            format!("WITH given ({}) AS (VALUES ({rows})) SELECT {list} FROM given", names.join(", ")),
            columns,
        ))
    }

    /// A name without a schema is first looked for in the schema of the module that it stands in.
    pub fn find(&self, name: &ObjectName) -> Result<Option<Object>> {
        let own = self.names.borrow().schema.clone().filter(|_| name.schema.is_none() && !name.is_temporary());
        let found = own
            .map(|schema| self.catalog().resolve(&ObjectName { schema: Some(schema), ..name.clone() }))
            .transpose()?;
        found.flatten().map_or_else(|| self.catalog().resolve(name), |found| Ok(Some(found)))
    }

    /// A table, a view, a table variable or a common table expression.
    pub fn named_source(&self, name: &TableName) -> Result<(String, Source)> {
        let name = match name {
            TableName::Variable(slot, name) => {
                let table = self.names.borrow().frame.as_ref().and_then(|frame| frame.table(*slot));
                let table =
                    table.ok_or_else(|| Error::sql(1087, format!("Must declare the table variable \"{name}\".")))?;
                let (sql, source) = self.table_source(self.catalog().table_by_id(table)?)?;
                return Ok((sql, Source { name: name.clone(), object: Some(("dbo".into(), name.clone())), ..source }));
            }
            _ if let Some(found) = name.bare().map(|name| self.common_table(name)).transpose()?.flatten() => {
                return Ok(found);
            }
            TableName::Object(name) => name,
        };
        let (sql, source, schema) = match (self.system_view(name)?, self.find(name)) {
            (Some((sql, source)), _) => (sql, source, name.schema().to_owned()),
            (None, found) => {
                let object = found?.ok_or_else(|| invalid_name(name))?;
                let schema = name.schema.clone().unwrap_or(object.schema.clone());
                let (sql, source) = match &object.body {
                    Body::Module { kind: ObjectKind::View, columns, .. } => {
                        self.as_source(self.view(&object, columns)?)
                    }
                    _ => self.table_source(object.into_table().ok_or_else(|| invalid_name(name))?)?,
                };
                (sql, source, schema)
            }
        };
        Ok((
            sql,
            Source {
                object: Some((schema.clone(), name.name.clone())),
                schema: Some(schema),
                name: name.name.clone(),
                ..source
            },
        ))
    }

    pub fn table_source(&self, table: Table) -> Result<(String, Source)> {
        self.tables_read.borrow_mut().push(table.id);
        let (alias, table) = (self.new_alias(), Rc::new(table));
        let columns = self.row_of(&table, |column| format!("{alias}.{}", column.storage()))?;
        let (sql, positions) = (format!("{} AS {alias}", table.storage), (0..columns.len()).map(Some).collect());
        let base = Base { table: table.clone(), row: format!("{alias}.rowid"), positions };
        if table.stored().count() == columns.len() {
            return Ok((sql, Source { base: Some(base), ..Source::named(&table.name, columns) }));
        }
        // In a subquery, so that a computed column is null where an outer join finds no row.
        let mut query = BoundQuery::new(
            format!("SELECT {}, {} AS row FROM {sql}", super::output_list(&columns), base.row),
            columns,
        );
        query.base = Some(base);
        Ok(self.as_source(query))
    }

    /// All of a table's columns, given the SQL of those that are stored.
    pub fn row_of(&self, table: &Table, stored: impl Fn(&TableColumn) -> String) -> Result<Columns> {
        let read = |column: &TableColumn| (column.name.clone(), Bound::new(stored(column), column.sql_type));
        let scope = Scope::of([Source::named(&table.name, table.stored().map(read).collect())]);
        let column = |column: &TableColumn| match &column.computed {
            None => Ok(read(column)),
            Some(text) => {
                let value = self.coerce(self.stored_value(text, &scope)?, column.sql_type)?;
                Ok((column.name.clone(), Bound::new(value.sql, column.sql_type)))
            }
        };
        table.columns.iter().map(column).collect()
    }

    /// An expression from the catalog.
    pub fn stored_value(&self, text: &str, scope: &Scope<'_>) -> Result<Bound> {
        self.value(&crate::syntax::parse_expression(text)?, scope)
    }

    /// `made_with` are the columns that it had when it was made, which is what its `*` stands for.
    pub fn view(&self, object: &Object, made_with: &[String]) -> Result<BoundQuery> {
        let mut query = self.module_query(object, Vec::new())?;
        if !made_with.is_empty() && !query.columns.iter().map(|(name, _)| name).eq(made_with) {
            if !query.columns.iter().map(|(name, _)| name).take(made_with.len()).eq(made_with) {
                return Err(Error::unsupported(format!(
                    "the view {} after its tables changed. Run sp_refreshview",
                    object.full_name()
                )));
            }
            query.columns.truncate(made_with.len());
            query.base.iter_mut().for_each(|base| base.positions.truncate(made_with.len()));
        }
        Ok(query)
    }

    /// The query of a view or of an inline function.
    pub(super) fn module_query(&self, object: &Object, arguments: Vec<Bound>) -> Result<BoundQuery> {
        let (program, depth) = (self.engine.program(object)?, self.names.borrow().depth + 1);
        let Returns::Query(query, names) = &program.returns else {
            return Err(Error::sql(208, format!("Invalid object name '{}'.", object.full_name())));
        };
        if depth > MAX_VIEW_DEPTH {
            return Err(crate::run::too_deep());
        }
        let inside = |names: &mut Names| {
            *names = Names { arguments, schema: Some(object.schema.clone()), depth, ..Names::default() }
        };
        let mut query = self.with_names(inside, || self.query(query, None))?;
        name_columns(&mut query.columns, names, &object.name).map(|()| query)
    }
}

fn invalid_name(name: &ObjectName) -> Error {
    Error::sql(208, format!("Invalid object name '{}'.", name.as_written()))
}

/// Gives the columns of what is used as a table their `names`, if there are any. Each needs one of its own.
pub(super) fn name_columns(columns: &mut Columns, names: &[String], owner: &str) -> Result<()> {
    if !names.is_empty() && names.len() != columns.len() {
        return Err(Error::sql(
            8158,
            format!("'{owner}' has {} columns, and its column list {}.", columns.len(), names.len()),
        ));
    }
    columns.iter_mut().zip(names).for_each(|((own, _), name)| own.clone_from(name));
    let mut seen = std::collections::HashSet::new();
    match columns
        .iter()
        .position(|(name, _)| name.is_empty() || !seen.insert(name.to_lowercase()))
        .map(|index| (index, &columns[index].0))
    {
        None => Ok(()),
        Some((index, name)) if name.is_empty() => {
            Err(Error::sql(8155, format!("No column name was specified for column {} of '{owner}'.", index + 1)))
        }
        Some((_, name)) => {
            Err(Error::sql(8156, format!("The column '{name}' was specified multiple times for '{owner}'.")))
        }
    }
}

pub(super) trait IntoSource {
    fn into_source(self) -> (String, Source);
}

impl IntoSource for (String, Columns) {
    fn into_source(self) -> (String, Source) {
        (self.0, Source::named("", self.1))
    }
}
