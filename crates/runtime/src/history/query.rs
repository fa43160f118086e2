//! Finds runs, a page at a time.

use jiff::Timestamp;
use pipeshed_expr::timestamp_text;

use super::{History, Parameter, RunRecord, from_json};
use crate::{Error, Result};

/// ADF's name for each, and its SQL in SQLite and in PostgreSQL. Those in `lower` are compared with lower case.
const OPERANDS: [(&str, &str, &str); 7] = [
    ("PipelineName", "pipeline", "lower(pipeline)"),
    ("Status", "status", "lower(status)"),
    ("RunGroupId", "group_id", "group_id"),
    ("InvokedByType", "record ->> '$.invokedBy.invokedByType'", "fields(record) -> 'invokedBy' ->> 'invokedByType'"),
    ("RunStart", "record ->> 'runStart'", "fields(record) ->> 'runStart'"),
    ("RunEnd", "coalesce(record ->> 'runEnd', '')", "coalesce(fields(record) ->> 'runEnd', '')"),
    (
        "LatestOnly",
        "iif(record ->> 'isLatest', 'true', 'false') COLLATE NOCASE",
        "lower(fields(record) ->> 'isLatest')",
    ),
];

#[derive(Default)]
pub struct RunQuery {
    /// Of the last change. Both are included.
    pub window: [Option<Timestamp>; 2],
    /// An operand, whether it must be among the values or must not, and those.
    pub filters: Vec<(String, bool, Vec<String>)>,
    /// Each with whether it is descending. Without any, the newest run comes first.
    pub order: Vec<(String, bool)>,
    /// What the page before gave.
    pub after: Option<String>,
    pub limit: usize,
}

impl History {
    /// With what asks for the next page, if there is one. Runs that start meanwhile shift no page.
    pub fn query(&self, query: &RunQuery) -> Result<(Vec<RunRecord>, Option<String>)> {
        let operand = |name: &str| {
            let known = OPERANDS.iter().find(|(own, ..)| own.eq_ignore_ascii_case(name));
            known
                .map(|(_, sqlite, postgres)| self.sql.pick(*sqlite, *postgres))
                .ok_or_else(|| Error::Other(format!("Runs have no operand '{name}'.")))
        };
        let broken = || Error::Other("The continuation token is not one that was given.".into());
        let position = |token: &String| {
            token
                .split_once('-')
                .and_then(|(newest, skipped)| newest.parse().ok().zip(skipped.parse().ok()))
                .ok_or_else(broken)
        };
        let newest = || self.sql.int("SELECT max(number) FROM runs", &[]);
        let (newest, skipped): (i64, u32) = query.after.as_ref().map_or_else(|| Ok((newest()?, 0)), position)?;
        let (mut conditions, mut values) = (vec![format!("number <= {newest}")], Vec::new());
        for (bound, operator) in
            query.window.iter().zip([">=", "<="]).filter_map(|(bound, operator)| Some(((*bound)?, operator)))
        {
            conditions.push(format!("updated {operator} ?{}", values.len() + 1));
            values.push(timestamp_text(bound));
        }
        for (name, is_wanted, given) in query.filters.iter().filter(|(name, _, given)| {
            !name.eq_ignore_ascii_case("LatestOnly") || given.iter().any(|value| value.eq_ignore_ascii_case("true"))
        }) {
            let (operand, among) = (operand(name)?, self.sql.items_of(values.len() + 1));
            let among = if operand.starts_with("lower") {
                format!("(SELECT lower(item) FROM {among} given (item))")
            } else {
                among
            };
            conditions.push(format!("{operand} {} IN {among}", if *is_wanted { "" } else { "NOT" }));
            let as_stored = |value: &String| {
                value.parse().ok().filter(|_| name.starts_with("Run")).map_or(value.clone(), timestamp_text)
            };
            values.push(serde_json::to_string(&Vec::from_iter(given.iter().map(as_stored)))?);
        }
        // Runs are numbered as they start and last updated as they end, which spares reading each record.
        let key = |(name, is_descending): &(String, bool)| {
            Ok(format!(
                "{} {}, ",
                match &*name.to_lowercase() {
                    "runstart" => "number",
                    "runend" => "updated",
                    _ => operand(name)?,
                },
                if *is_descending { "DESC" } else { "ASC" }
            ))
        };
        let order = query.order.iter().map(key).collect::<Result<String>>()?;
        let page = format!(
            "SELECT number FROM runs WHERE {} ORDER BY {order} number DESC LIMIT {} OFFSET {skipped}",
            conditions.join(" AND "),
            query.limit + 1
        );
        let numbers = self.sql.all(&page, &Vec::from_iter(values.iter().map(|value| value as &dyn Parameter)))?;
        let read = |number: i64| self.sql.one("SELECT record FROM runs WHERE number = ?1", &[&number]).transpose();
        let rows = numbers.iter().take(query.limit).filter_map(|row| read(row.int(0)));
        let records = rows.map(|row| from_json(row?.text(0))).collect::<Result<_>>()?;
        Ok((records, (numbers.len() > query.limit).then(|| format!("{newest}-{}", skipped as usize + query.limit))))
    }
}
