//! One `SELECT`, up to its `HAVING`.

use super::joins::{as_inner_loop, stored_row};
use super::query::{Key, output_list, sort_keys};
use super::{Base, Binder, Bound, Columns, Scope};
use crate::syntax::ast::{Expression, Select, SelectItem, SortKey};
use crate::{Error, Result, SqlType};

pub(super) struct Selected {
    pub is_distinct: bool,
    pub columns: Columns,
    /// From `FROM` to `HAVING`.
    pub body: String,
    /// Each with whether it is descending.
    pub keys: Vec<(Key, bool)>,
    pub base: Option<Base>,
    pub origin: Option<Base>,
    pub recursion: Option<String>,
    /// Each of its rows comes from one row of its sources, and from that alone.
    pub is_plain: bool,
}

impl Selected {
    /// `extra` are more outputs, each after a comma.
    pub fn sql(&self, extra: &str) -> String {
        format!(
            "SELECT {}{}{extra}{}",
            if self.is_distinct { "DISTINCT " } else { "" },
            output_list(&self.columns),
            self.body
        )
    }
}

impl Binder {
    pub(super) fn select(&self, select: &Select, order: &[SortKey], outer: Option<&Scope<'_>>) -> Result<Selected> {
        let mut scope = Scope { outer, ..Scope::default() };
        let (mut body, wants_index) = self.filtered_sources(select, &mut scope)?;
        let group = |group: &Expression| match (scope.reads.get(), self.value(group, &scope)?) {
            (before, _) if before == scope.reads.get() => Err(Error::sql(
                164,
                "Each GROUP BY expression must contain at least one column that is not an outer reference.",
            )),
            (_, group) => Ok(group),
        };
        let groups = select.groups.iter().map(group).collect::<Result<Vec<_>>>()?;
        if !groups.is_empty() {
            body += &format!(" GROUP BY {}", Vec::from_iter(groups.iter().map(Bound::collated)).join(", "));
        }
        scope.groups = groups.into_iter().map(|group| group.sql).collect();
        scope.ungrouped.take();
        scope.allows_aggregates.set(true);
        body += &self.clause("HAVING", select.having.as_ref(), &scope)?;

        scope.allows_windows.set(true);
        let columns = self.select_items(&select.items, &scope)?;
        let mut keys = sort_keys(order, &columns, |key| {
            let key = self.value(key, &scope)?;
            if select.is_distinct && !columns.iter().any(|(_, column)| column.sql == key.sql) {
                return Err(Error::sql(
                    145,
                    "ORDER BY items must appear in the select list if SELECT DISTINCT is specified.",
                ));
            }
            Ok(key)
        })?;
        let is_grouped = !select.groups.is_empty() || select.having.is_some() || scope.has_aggregates.get();
        if let Some(column) = scope.ungrouped.borrow().first().filter(|_| is_grouped) {
            return Err(Error::sql(
                8120,
                format!(
                    "Column '{column}' is invalid because it is not contained in either an aggregate function or the GROUP BY clause."
                ),
            ));
        }
        let origin = match &scope.sources[..] {
            [only] if !is_grouped => only.base.as_ref().map(|base| {
                let position = |(_, value): &(String, Bound)| {
                    base.positions[only
                        .columns
                        .iter()
                        .position(|(_, own)| own.sql == value.sql && own.sql_type == value.sql_type)?]
                };
                Base { positions: columns.iter().map(position).collect(), ..base.clone() }
            }),
            _ => None,
        };
        let base = origin.clone().filter(|_| !select.is_distinct);
        let recursion = scope.sources.iter().find_map(|source| source.recursion.clone());
        let is_plain = !is_grouped && !select.is_distinct && !scope.has_windows.get();
        if wants_index {
            let only_counts =
                select.groups.is_empty() && !columns.iter().any(|(_, each)| each.sql.contains("group_concat("));
            let keeps_ties = select.top.as_ref().is_some_and(|top| top.has_ties);
            match &scope.sources[..] {
                _ if (is_grouped && only_counts) || (self.is_in_exists.get() && select.top.is_none()) => {
                    body = as_inner_loop(body)
                }
                [only] if let Some(row) = stored_row(only).filter(|_| is_plain && !keeps_ties) => {
                    keys.push((Key::Other(Bound::new(row, SqlType::BigInt)), false));
                    body = as_inner_loop(body);
                }
                _ => {}
            }
        }
        Ok(Selected { is_distinct: select.is_distinct, columns, body, keys, base, origin, recursion, is_plain })
    }

    pub fn clause(&self, keyword: &str, condition: Option<&Expression>, scope: &Scope<'_>) -> Result<String> {
        condition.map_or(Ok(String::new()), |condition| Ok(format!(" {keyword} {}", self.condition(condition, scope)?)))
    }

    pub fn select_items(&self, items: &[SelectItem], scope: &Scope<'_>) -> Result<Columns> {
        let mut columns = Vec::new();
        for item in items {
            match item {
                SelectItem::One(expression, alias) => {
                    let own_name = if let Expression::Column(parts) = expression { parts.last() } else { None };
                    columns.push((
                        alias.as_ref().or(own_name).cloned().unwrap_or_default(),
                        self.value(expression, scope)?,
                    ));
                }
                SelectItem::Assignment(_, expression) => {
                    columns.push((String::new(), self.assigned_value(expression, scope)?))
                }
                SelectItem::All(qualifier) => {
                    let sources = Vec::from_iter(scope.sources.iter().filter(|source| source.answers_to(qualifier)));
                    if sources.is_empty() {
                        return Err(Error::sql(263, "Must specify table to select from."));
                    }
                    if let Some(view) = sources.iter().find(|source| source.is_partial && !self.is_in_exists.get()) {
                        return Err(Error::unsupported(format!(
                            "all columns of the system view {}. Name those that you need",
                            view.name
                        )));
                    }
                    let all = sources.iter().flat_map(|source| &source.columns);
                    columns.extend(all.map(|(name, column)| (name.clone(), scope.read(name, column))));
                }
            }
        }
        Ok(columns)
    }

    /// Turns a scope's sources into one subquery, from which they are then read. `tail` is the subquery from its
    /// `FROM` on, and `extra` are more outputs, each after a comma. Gives it as a source, and its alias.
    pub fn enclose(&self, scope: &mut Scope<'_>, extra: &str, tail: &str) -> (String, String) {
        let (alias, mut outputs) = (self.new_alias(), vec!["1 AS present".to_owned()]);
        for source in &mut scope.sources {
            let mut pass = |sql: &mut String, collation: &str| {
                outputs.push(format!("{sql}{collation} AS c{}", outputs.len()));
                *sql = format!("{alias}.c{}", outputs.len() - 1);
            };
            for (_, column) in source.columns.iter_mut().filter(|(_, column)| !column.is_untyped()) {
                pass(&mut column.sql, crate::value::collation::clause(column.sql_type));
            }
            source.base.iter_mut().filter(|_| self.wants_rows.get()).for_each(|base| pass(&mut base.row, ""));
        }
        (format!("(SELECT {}{extra}{tail}) AS {alias}", outputs.join(", ")), alias)
    }
}
