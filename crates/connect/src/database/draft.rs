//! T-SQL from the columns that a dataset's `schema` or a mapping describes.

use pipeshed_factory::Settings;
use pipeshed_tsql::SqlType;

use super::{TableName, quote_name, quote_table};

pub fn draft_table(name: &TableName, columns: &[Settings]) -> String {
    let declared = columns.iter().map(|column| {
        format!(
            "    {} {} NULL",
            quote_name(&column.text("name").unwrap_or_default()),
            declared_type(column, "type").unwrap_or("nvarchar(max)".into())
        )
    });
    format!(
        "-- A draft from a dataset's schema, which has no lengths, keys or defaults. Replace it with the real table.\n\
         CREATE TABLE {} (\n{}\n);\nGO\n",
        quote_table(name),
        Vec::from_iter(declared).join(",\n")
    )
}

/// The T-SQL type that `key` names in a dataset's or a mapping's description of a column, if it names one.
pub fn declared_type(column: &Settings, key: &str) -> Option<String> {
    let name = column.text(key)?.to_ascii_lowercase();
    let number = |key| column.count(key).ok().flatten();
    let written = match (name.as_str(), number("length")) {
        ("decimal" | "numeric", _) => format!("{name}({}, {})", number("precision")?, number("scale").unwrap_or(0)),
        ("time" | "datetime2" | "datetimeoffset", _) => format!("{name}({})", number("scale").unwrap_or(7)),
        ("char" | "varchar" | "nchar" | "nvarchar" | "binary" | "varbinary", Some(length)) => {
            format!("{name}({length})")
        }
        ("char" | "varchar", _) => "varchar(max)".into(),
        ("nchar" | "nvarchar", _) => "nvarchar(max)".into(),
        ("binary" | "varbinary" | "timestamp" | "rowversion", _) => "varbinary(max)".into(),
        _ => name,
    };
    SqlType::parse(&written).ok().map(|parsed| parsed.to_string())
}
