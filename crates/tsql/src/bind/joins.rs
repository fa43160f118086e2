//! Joins, put so that SQLite does not compare each pair of rows. It builds an index for one statement by itself, but
//! only on a plain column, only for an inner loop, and never for the right side of a `RIGHT` or `FULL JOIN`.

use super::{Binder, Bound, Scope, Source};
use crate::Result;
use crate::syntax::ast::{Condition, Expression, Join, Joined, Select, SourceKind};

impl Binder {
    pub fn joined(&self, joined: &Joined, scope: &mut Scope<'_>) -> Result<String> {
        let mut sql = self.add_source(&joined.first, false, scope)?;
        for join in &joined.joins {
            let risks = self.risks.get();
            let (source, on) = self.join(join, scope)?;
            let stored_row =
                scope.sources.last().and_then(stored_row).filter(|_| is_table(join) && risks == self.risks.get());
            sql += &match (join.keyword, stored_row) {
                // The partners are found in a twin of the table, and the table itself is joined by their numbers.
                (keyword @ ("RIGHT JOIN" | "FULL JOIN"), Some(twin_row)) => {
                    scope.sources.pop();
                    let (own, inner) = (self.add_source(&join.source, false, scope)?, keyword == "RIGHT JOIN");
                    let row = scope.sources.last().and_then(self::stored_row).unwrap_or_default();
                    format!(
                        " {} {source}{on} {keyword} {own} ON {row} = {twin_row}",
                        if inner { "JOIN" } else { "LEFT JOIN" }
                    )
                }
                (keyword, _) => format!(" {keyword} {source}{on}"),
            };
        }
        Ok(sql)
    }

    /// The source and its `ON`. An expression that it is matched on becomes one of its columns.
    fn join(&self, join: &Join, scope: &mut Scope<'_>) -> Result<(String, String)> {
        let (reads, new_ids, risks) = (scope.outer_reads(), self.new_ids.get(), self.risks.get());
        let source = self.add_source(&join.source, join.is_lateral, scope)?;
        let stands_alone = (is_table(join) || matches!(join.source.kind, SourceKind::Query(_)))
            && !join.is_lateral
            && (reads, risks) == (scope.outer_reads(), self.risks.get());
        let on = self.clause("ON", join.on.as_ref(), scope)?;
        let key = (stands_alone && new_ids == self.new_ids.get()).then(|| self.computed_key(join, scope)).flatten();
        let (Some([own, other]), Some((_, alias))) = (key, source.rsplit_once(" AS ")) else { return Ok((source, on)) };
        let row = scope.sources.last().and_then(stored_row).map(|row| format!(", {row} AS rowid")).unwrap_or_default();
        Ok((
            format!(
                "(SELECT {alias}.*{row}, {} AS joined_on FROM {source} LIMIT -1 OFFSET 0) AS {alias}",
                own.collated()
            ),
            // The plus takes away a column's affinity, with which SQLite would not search values that have none.
            format!("{on} AND +{} = {alias}.joined_on", other.collated()),
        ))
    }

    /// The sides of an `=` between the last source and those before it, if none has a column that SQLite could search.
    fn computed_key(&self, join: &Join, scope: &Scope<'_>) -> Option<[Bound; 2]> {
        let (last, before) = scope.sources.split_last().filter(|(last, _)| last.recursion.is_none())?;
        let within = |sources: &[Source], expression: &Expression| {
            let alone = Scope::of(sources.iter().cloned());
            self.value(expression, &alone).ok().filter(|_| alone.reads.get() > 0)
        };
        let own_side = |side| within(std::slice::from_ref(last), side);
        let mut all_sides = equalities(join.on.as_ref()).into_iter().flat_map(|(left, right)| [left, right]);
        if all_sides.any(|side| own_side(side).is_some_and(|side| index_starts(last).any(|sql| sql == side.sql))) {
            return None;
        }
        let sides = |own, other| {
            let risks = self.risks.get();
            self.comparable(own_side(own)?, within(before, other)?).ok().filter(|_| risks == self.risks.get())
        };
        let keys = equalities(join.on.as_ref())
            .into_iter()
            .filter_map(|(left, right)| sides(left, right).or_else(|| sides(right, left)));
        let keys = Vec::from_iter(keys);
        let is_column = |side: &Bound| {
            scope.sources.iter().any(|source| {
                let place = source.columns.iter().position(|(_, column)| column.sql == side.sql);
                place.is_some_and(|place| source.base.as_ref().is_none_or(|base| base.positions[place].is_some()))
            })
        };
        let is_searchable = |[own, other]: &[Bound; 2]| is_column(own) || (join.keyword == "JOIN" && is_column(other));
        if keys.iter().any(is_searchable) { None } else { keys.into_iter().next() }
    }

    /// `FROM` and `WHERE`, and whether they would gain from [`as_inner_loop`].
    pub(super) fn filtered_sources(&self, select: &Select, scope: &mut Scope<'_>) -> Result<(String, bool)> {
        let from = self.from(&select.from, scope)?;
        let (reads, filter) = (scope.outer_reads(), self.clause("WHERE", select.filter.as_ref(), scope)?);
        let is_matched_to_outer_row = scope.outer_reads() > reads && !equalities(select.filter.as_ref()).is_empty();
        let has_index = scope.sources.iter().flat_map(index_starts).any(|column| mentions(&filter, column));
        Ok((from + &filter, is_matched_to_outer_row && !has_index))
    }
}

/// Makes the first table an inner loop. Its index is built once and serves all outer rows, but gives them in its own order.
pub(super) fn as_inner_loop(body: String) -> String {
    match body.strip_prefix(" FROM ") {
        Some(rest) => format!(" FROM pipeshed_one_row CROSS JOIN {rest}"),
        None => body,
    }
}

/// The SQL of each of its columns that comes first in an index.
fn index_starts(source: &Source) -> impl Iterator<Item = &str> {
    source.base.iter().flat_map(|base| {
        let leads_index = |position: usize| {
            base.table.indexes().any(|(.., columns)| columns.first() == Some(&base.table.columns[position].id))
        };
        let columns = source.columns.iter().zip(&base.positions);
        columns.filter(move |(_, position)| position.is_some_and(leads_index)).map(|((_, column), _)| &*column.sql)
    })
}

fn is_table(join: &Join) -> bool {
    matches!(join.source.kind, SourceKind::Table(_))
}

/// The SQL of its row's number, if it is a table as SQLite stores it.
pub(super) fn stored_row(source: &Source) -> Option<String> {
    source.base.as_ref().map(|base| base.row.clone()).filter(|row| row.ends_with(".rowid"))
}

/// Whether the column is compared, as far as the text tells. Only the speed depends on it.
fn mentions(sql: &str, column: &str) -> bool {
    sql.match_indices(column).any(|(at, _)| !sql[at + column.len()..].starts_with(|next: char| next.is_ascii_digit()))
}

/// Those that must hold for the condition to hold.
fn equalities(condition: Option<&Expression>) -> Vec<(&Expression, &Expression)> {
    let Some(Expression::Condition(condition)) = condition else { return Vec::new() };
    match &**condition {
        Condition::Compare(Expression::CaseSensitive(_), ..) | Condition::Compare(.., Expression::CaseSensitive(_)) => {
            Vec::new()
        }
        Condition::Compare(left, "=", right) => vec![(left, right)],
        Condition::Logical("AND", operands) => operands.iter().flat_map(|each| equalities(Some(each))).collect(),
        _ => Vec::new(),
    }
}
