//! JSON as `json()` reads it: Json.NET's dialect, parsed by `jsonc-parser`.

mod prepare;

use jsonc_parser::ast::{self, ObjectPropName};
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions, ParseStringErrorKind};

use crate::Value;
use crate::error::quoted;

const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: true,
    allow_trailing_commas: true,
    allow_single_quoted_strings: true,
    allow_hexadecimal_numbers: true,
    allow_bare_decimal_point_numbers: true,
    allow_missing_commas: false,
    allow_unary_plus_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Reads one value. Blank text is null. Text that is cut off, or that goes on after the value, is an error.
///
/// The error quotes a piece of `text`, so do not show it if the text is secret.
pub fn parse_json(text: &str) -> Result<Value, String> {
    let text = prepare::prepare(text)?;
    let parsed = jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &DIALECT);
    let value = parsed.map_err(|error| explain(&error, &text))?.value.map_or(Ok(Value::NULL), convert)?;
    value.check_limits()?;
    Ok(value)
}

fn convert(value: ast::Value) -> Result<Value, String> {
    Ok(match value {
        ast::Value::NullKeyword(_) => Value::NULL,
        ast::Value::BooleanLit(flag) => flag.value.into(),
        ast::Value::StringLit(text) => Value::from(&*text.value),
        ast::Value::NumberLit(digits) => {
            number(digits.value).ok_or_else(|| format!("the number {} is out of range", quoted(digits.value)))?
        }
        ast::Value::Array(array) => array.elements.into_iter().map(convert).collect::<Result<Vec<_>, _>>()?.into(),
        ast::Value::Object(object) => {
            let entries = object.properties.into_iter().map(|entry| match entry.name {
                ObjectPropName::Word(key) if !key.value.chars().all(prepare::is_key_character) => {
                    Err(format!("the key {} needs quotes", quoted(key.value)))
                }
                key => Ok((key.as_str().into(), convert(entry.value)?)),
            });
            entries.collect::<Result<crate::Map, _>>()?.into()
        }
    })
}

fn number(digits: &str) -> Option<Value> {
    if let Some(hex) = digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        i64::from_str_radix(hex, 16).ok().map(Value::from)
    } else if digits.contains(['.', 'e', 'E']) {
        digits.parse::<f64>().ok().filter(|float| float.is_finite()).map(Value::from)
    } else {
        // An integer past 64 bits keeps its digits.
        Value::decimal(digits)
    }
}

fn explain(error: &ParseError, text: &str) -> String {
    use ParseErrorKind::{UnterminatedArray, UnterminatedCommentBlock, UnterminatedObject};
    let mut problem = error.kind().to_string();
    problem.get_mut(..1).map(str::make_ascii_lowercase);
    let rest = text.get(error.range().start..).unwrap_or_default();
    let is_open = matches!(
        error.kind(),
        UnterminatedArray
            | UnterminatedObject
            | UnterminatedCommentBlock
            | ParseErrorKind::String(ParseStringErrorKind::UnterminatedStringLiteral)
    );
    if is_open || rest.is_empty() {
        return format!("the text is cut off: {problem}");
    }
    let (line, column) = (error.line_display(), error.column_display());
    let found = quoted(&rest[..rest.floor_char_boundary(20)]);
    let is_boolean = rest.starts_with("True") || rest.starts_with("False");
    let hint = if is_boolean { ". Write a Boolean with toLower(string(...))" } else { "" };
    format!("{problem} at line {line}, column {column}, near {found}{hint}")
}
