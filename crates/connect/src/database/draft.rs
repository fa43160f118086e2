//! A first `CREATE TABLE` from the columns that a dataset's `schema` lists.

use pipeshed_factory::Settings;
use pipeshed_tsql::SqlType;

use super::{TableName, quote_name, quote_table};

pub fn draft_table(name: &TableName, columns: &[Settings]) -> String {
    let declared = columns.iter().map(|column| {
        format!("    {} {} NULL", quote_name(&column.text("name").unwrap_or_default()), sql_type(column))
    });
    format!(
        "-- A draft from a dataset's schema, which has no lengths, keys or defaults. Replace it with the real table.\n\
         CREATE TABLE {} (\n{}\n);\nGO\n",
        quote_table(name),
        Vec::from_iter(declared).join(",\n")
    )
}

fn sql_type(column: &Settings) -> SqlType {
    let name = column.text("type").unwrap_or_default().to_ascii_lowercase();
    let number = |key, default| column.count(key).ok().flatten().unwrap_or(default);
    let written = match name.as_str() {
        "decimal" | "numeric" => format!("{name}({}, {})", number("precision", 38), number("scale", 0)),
        "time" | "datetime2" | "datetimeoffset" => format!("{name}({})", number("scale", 7)),
        "char" | "varchar" => "varchar(max)".into(),
        "nchar" | "nvarchar" => "nvarchar(max)".into(),
        "binary" | "varbinary" | "timestamp" | "rowversion" => "varbinary(max)".into(),
        _ => name,
    };
    SqlType::parse(&written).unwrap_or(SqlType::holding(pipeshed_scalar::Type::String))
}
