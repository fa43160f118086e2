//! Queries. The SQL that comes out names its result columns `c0`, `c1` and so on.

use pipeshed_scalar::Scalar;

use super::scope::Source;
use super::{Binder, Bound, Scope, common_type};
use crate::catalog::same_name;
use crate::syntax::ast::{Expression, Join, Query, RowSource, Select, SelectItem};
use crate::{Error, Result, SqlType};

pub struct BoundQuery {
    pub sql: String,
    /// A column without a name has the empty one.
    pub columns: Vec<(String, Bound)>,
}

impl Binder<'_> {
    fn new_alias(&self) -> String {
        format!("t{}", self.aliases_made.replace(self.aliases_made.get() + 1))
    }

    /// The query as a table to select from, and its columns as seen from there.
    pub fn derived(&self, query: BoundQuery) -> (String, Vec<(String, Bound)>) {
        let alias = self.new_alias();
        let outside = |(index, (name, value)): (usize, (String, Bound))| match value.is_untyped() {
            true => (name, value),
            false => (name, Bound::new(format!("{alias}.c{index}"), value.sql_type)),
        };
        (format!("({}) AS {alias}", query.sql), query.columns.into_iter().enumerate().map(outside).collect())
    }

    pub(super) fn single_column(&self, query: &Query, scope: &Scope<'_>) -> Result<(String, Bound)> {
        let (from, columns) = self.derived(self.query(query, Some(scope))?);
        let [(_, column)] =
            <[_; 1]>::try_from(columns).map_err(|_| Error::sql(116, "A subquery here may have only one column."))?;
        Ok((from, column))
    }

    pub fn query(&self, query: &Query, outer: Option<&Scope<'_>>) -> Result<BoundQuery> {
        if query.unions.is_empty() {
            return self.select(&query.first, &query.order, outer);
        }
        let selects = std::iter::once(&query.first).chain(query.unions.iter().map(|(_, select)| select));
        let parts =
            selects.map(|select| Ok(self.derived(self.select(select, &[], outer)?))).collect::<Result<Vec<_>>>()?;
        let names = Vec::from_iter(parts[0].1.iter().map(|(name, _)| name.clone()));
        if parts.iter().any(|(_, columns)| columns.len() != names.len()) {
            return Err(Error::sql(205, "All queries of a UNION must have the same number of columns."));
        }
        let types = Vec::from_iter(
            (0..names.len()).map(|index| common_type(parts.iter().map(|(_, columns)| &columns[index].1))),
        );
        let mut sql = String::new();
        for (index, (from, columns)) in parts.into_iter().enumerate() {
            let values = columns.into_iter().zip(&types).map(|((_, value), sql_type)| self.coerce(value, *sql_type));
            if let Some((keeps_all, _)) = index.checked_sub(1).map(|earlier| &query.unions[earlier]) {
                sql += if *keeps_all { " UNION ALL " } else { " UNION " };
            }
            sql += &format!("SELECT {} FROM {from}", output_list(&values.collect::<Result<Vec<_>>>()?));
        }
        let columns = Vec::from_iter(
            names.into_iter().zip(types.into_iter().map(|sql_type| Bound::new(String::new(), sql_type))),
        );
        sql += &order_clause(&query.order, &columns, |_| {
            Err(Error::sql(104, "ORDER BY items of a UNION must be in its select list."))
        })?;
        Ok(BoundQuery { sql, columns })
    }

    fn select(&self, select: &Select, order: &[(Expression, bool)], outer: Option<&Scope<'_>>) -> Result<BoundQuery> {
        let mut scope = Scope { outer, ..Scope::default() };
        let mut tail = String::new();
        for join in &select.from {
            tail += &format!(
                " {} {}",
                if tail.is_empty() { "FROM" } else { join.keyword },
                self.add_source(join, &mut scope)?
            );
            tail += &self.clause("ON", join.on.as_ref(), &scope)?;
        }
        tail += &self.clause("WHERE", select.filter.as_ref(), &scope)?;
        let groups = select.groups.iter().map(|group| self.value(group, &scope)).collect::<Result<Vec<_>>>()?;
        if !groups.is_empty() {
            tail += &format!(" GROUP BY {}", Vec::from_iter(groups.iter().map(Bound::collated)).join(", "));
        }
        scope.groups = groups.into_iter().map(|group| group.sql).collect();
        scope.ungrouped.take();
        scope.allows_aggregates.set(true);

        let columns =
            select.items.iter().map(|item| self.select_item(item, &scope)).collect::<Result<Vec<_>>>()?.concat();
        tail += &self.clause("HAVING", select.having.as_ref(), &scope)?;
        tail += &order_clause(order, &columns, |key| {
            let key = self.value(key, &scope)?;
            if select.is_distinct && !columns.iter().any(|(_, column)| column.sql == key.sql) {
                return Err(Error::sql(
                    145,
                    "ORDER BY items must be in the select list if SELECT DISTINCT is specified.",
                ));
            }
            Ok(key.collated())
        })?;
        let is_grouped = !select.groups.is_empty() || select.having.is_some() || scope.has_aggregates.get();
        if let Some(column) = scope.ungrouped.borrow().first().filter(|_| is_grouped) {
            return Err(Error::sql(
                8120,
                format!("Column '{column}' is neither in an aggregate function nor in the GROUP BY clause."),
            ));
        }
        if let Some(top) = &select.top {
            let Some(Scalar::Int(count @ 0..)) =
                self.coerce(self.value(top, &Scope::default())?, SqlType::BigInt)?.constant
            else {
                return Err(Error::unsupported("a TOP that is not a plain number, zero or more"));
            };
            tail += &format!(" LIMIT {count}");
        }
        let outputs = output_list(columns.iter().map(|(_, value)| value));
        Ok(BoundQuery {
            sql: format!("SELECT {}{outputs}{tail}", if select.is_distinct { "DISTINCT " } else { "" }),
            columns,
        })
    }

    pub fn clause(&self, keyword: &str, condition: Option<&Expression>, scope: &Scope<'_>) -> Result<String> {
        condition.map_or(Ok(String::new()), |condition| Ok(format!(" {keyword} {}", self.condition(condition, scope)?)))
    }

    fn add_source(&self, join: &Join, scope: &mut Scope<'_>) -> Result<String> {
        let (sql, source) = match (&join.source, &join.alias) {
            (RowSource::Table(name), alias) => {
                let (table, sql_alias) = (self.catalog.table(name)?, self.new_alias());
                (format!("{} AS {sql_alias}", table.sql_name()), Source::of_table(&table, alias.as_deref(), &sql_alias))
            }
            (RowSource::Query(query), Some(alias)) => {
                let (sql, mut columns) = self.derived(self.query(query, scope.outer)?);
                if columns.iter().any(|(name, _)| name.is_empty()) {
                    return Err(Error::sql(8155, format!("A column of '{alias}' has no name.")));
                }
                columns.iter_mut().for_each(|(_, column)| column.is_literal = false);
                (sql, Source { schema: None, name: alias.clone(), columns })
            }
            (RowSource::Query(_), None) => {
                return Err(Error::sql(102, "Incorrect syntax: a subquery in FROM needs an alias."));
            }
        };
        if scope.sources.iter().any(|other| same_name(&other.name, &source.name) && other.schema == source.schema) {
            return Err(Error::sql(
                1013,
                format!("Two tables in the FROM clause are called '{}'. Give one an alias.", source.name),
            ));
        }
        scope.sources.push(source);
        Ok(sql)
    }

    fn select_item(&self, item: &SelectItem, scope: &Scope<'_>) -> Result<Vec<(String, Bound)>> {
        match item {
            SelectItem::One(expression, alias) => {
                let own_name = if let Expression::Column(parts) = expression { parts.last() } else { None };
                Ok(vec![(alias.as_ref().or(own_name).cloned().unwrap_or_default(), self.value(expression, scope)?)])
            }
            SelectItem::All(qualifier) => {
                let columns = scope
                    .sources
                    .iter()
                    .filter(|source| source.answers_to(qualifier))
                    .flat_map(|source| &source.columns);
                let columns = Vec::from_iter(columns.map(|(name, column)| (name.clone(), scope.read(name, column))));
                if columns.is_empty() {
                    Err(Error::sql(263, "There is no table to select * from."))
                } else {
                    Ok(columns)
                }
            }
        }
    }
}

fn output_list<'a>(values: impl IntoIterator<Item = &'a Bound>) -> String {
    Vec::from_iter(values.into_iter().enumerate().map(|(index, value)| format!("{} AS c{index}", value.collated())))
        .join(", ")
}

/// A key is a column's number, a column's name, or failing those an expression for `bind`.
fn order_clause(
    order: &[(Expression, bool)],
    columns: &[(String, Bound)],
    bind: impl Fn(&Expression) -> Result<String>,
) -> Result<String> {
    let key = |(key, is_descending): &(Expression, bool)| {
        let named =
            |name: &String| Vec::from_iter((0..columns.len()).filter(|index| same_name(&columns[*index].0, name)));
        let sql = match key {
            Expression::Literal(Scalar::Int(number), _) if (1..=columns.len() as i64).contains(number) => {
                number.to_string()
            }
            Expression::Literal(..) => {
                return Err(Error::sql(108, "A constant in ORDER BY must be the number of a column."));
            }
            Expression::Column(parts) if parts.len() == 1 => match named(&parts[0])[..] {
                [] => bind(key)?,
                [index] => (index + 1).to_string(),
                _ => return Err(Error::sql(209, format!("Ambiguous column name '{}'.", parts[0]))),
            },
            _ => bind(key)?,
        };
        Ok(if *is_descending { sql + " DESC" } else { sql })
    };
    let keys = order.iter().map(key).collect::<Result<Vec<_>>>()?;
    Ok(if keys.is_empty() { String::new() } else { format!(" ORDER BY {}", keys.join(", ")) })
}
