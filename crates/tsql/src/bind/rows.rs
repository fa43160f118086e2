//! Rows that are no table's, as a source. SQLite's only source that sees the tables to its left is a table
//! function, so rows are packed into a JSON array of strings, which `json_each` walks.

use pipeshed_scalar::Scalar;
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value, ValueRef};

use super::query::{BoundQuery, output_list};
use super::{Binder, Bound, Columns};
use crate::value::binary::{from_hex, to_hex};
use crate::value::storage::encode;
use crate::{Result, SqlType};

pub const PACKED: SqlType = SqlType::Text { national: true, fixed: false, length: None };

fn pack_field(value: ValueRef<'_>) -> String {
    match value {
        ValueRef::Null => "n,".into(),
        ValueRef::Integer(int) => format!("i{int},"),
        ValueRef::Real(float) => format!("r{},", float.to_bits()),
        ValueRef::Text(bytes) => format!("t{},", to_hex(bytes)),
        ValueRef::Blob(bytes) => format!("b{},", to_hex(bytes)),
    }
}

fn unpack_field(field: &str) -> Option<Value> {
    Some(match field.split_at_checked(1)? {
        ("i", digits) => Value::Integer(digits.parse().ok()?),
        ("r", bits) => Value::Real(f64::from_bits(bits.parse().ok()?)),
        ("t", digits) => Value::Text(String::from_utf8(from_hex(digits)?).ok()?),
        ("b", digits) => Value::Blob(from_hex(digits)?),
        _ => return None,
    })
}

pub fn install(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function("tsql_pack", -1, flags, |context| {
        Ok(String::from_iter((0..context.len()).map(|index| pack_field(context.get_raw(index)))))
    })?;
    connection.create_scalar_function("tsql_field", 2, flags, |context| {
        let (row, index) = (context.get_raw(0).as_str().unwrap_or_default(), context.get::<u32>(1)?);
        Ok(row.split(',').nth(index as usize).and_then(unpack_field))
    })?;
    Ok(())
}

/// The values must fit their types.
pub fn pack<'a>(rows: impl IntoIterator<Item = Vec<Scalar<'a>>>, types: &[SqlType]) -> Scalar<'static> {
    let field =
        |(value, sql_type): (Scalar<'_>, &SqlType)| pack_field((&encode(&value, *sql_type).into_value()).into());
    let rows = rows.into_iter().map(|row| format!("\"{}\"", String::from_iter(row.into_iter().zip(types).map(field))));
    Scalar::String(format!("[{}]", Vec::from_iter(rows).join(",")).into())
}

impl Binder {
    /// `packed` is SQL that gives what [`pack`] gives. The result is a source, and its columns.
    pub(super) fn unpacked(
        &self,
        packed: &str,
        columns: impl IntoIterator<Item = (String, SqlType)>,
    ) -> (String, Columns) {
        let alias = self.new_alias();
        let column =
            |(index, (name, sql_type))| (name, Bound::new(format!("tsql_field({alias}.value, {index})"), sql_type));
        (format!("json_each({packed}) AS {alias}"), columns.into_iter().enumerate().map(column).collect())
    }

    /// A query that may read the tables to its left.
    pub(super) fn lateral(&self, query: BoundQuery) -> (String, Columns) {
        let (from, columns) = self.derived(query);
        let values = Vec::from_iter(columns.iter().map(|(_, column)| column.sql.as_str())).join(", ");
        let packed = format!("(SELECT json_group_array(tsql_pack({values})) FROM {from})");
        self.unpacked(&packed, columns.into_iter().map(|(name, column)| (name, column.sql_type)))
    }

    pub fn given_rows(&self, columns: Vec<(String, SqlType)>, rows: Vec<Vec<Scalar<'_>>>) -> BoundQuery {
        let packed = pack(rows, &Vec::from_iter(columns.iter().map(|(_, sql_type)| *sql_type)));
        let (from, columns) = self.unpacked(&self.constant(packed, PACKED).sql, columns);
        let mut query = BoundQuery::new(format!("SELECT {} FROM {from}", output_list(&columns)), columns);
        // Or it would be unpacked anew for each row that it is joined to.
        query.keep_apart();
        query
    }
}
