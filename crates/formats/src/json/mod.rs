//! JSON files: one object, objects one after another, or an array of objects.

mod documents;
mod path;
mod read;
mod shape;
mod write;

pub use read::{Layout, read};
pub use write::write;

use jsonc_parser::ast::Value as Json;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions};
use pipeshed_expr::Value;

/// This parser keeps a number's digits and each value's place in the text.
fn parse(text: &str) -> Result<Option<Json<'_>>, ParseError> {
    const STRICT: ParseOptions = ParseOptions {
        allow_comments: false,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &STRICT).map(|parsed| parsed.value)
}

/// The content of a column that [holds JSON](crate::Column::holds_json), which was checked when it was read.
pub(crate) fn to_value(text: &str) -> Value {
    fn convert(json: &Json<'_>) -> Value {
        match json {
            Json::NullKeyword(_) => Value::NULL,
            Json::BooleanLit(flag) => flag.value.into(),
            Json::StringLit(text) => text.value.as_ref().into(),
            Json::NumberLit(number) => Value::decimal(number.value)
                .or_else(|| number.value.parse::<f64>().ok().filter(|float| float.is_finite()).map(Value::from))
                .unwrap_or_else(|| number.value.into()),
            Json::Array(array) => Value::array(array.elements.iter().map(convert)),
            Json::Object(object) => {
                Value::object(object.properties.iter().map(|each| (each.name.as_str(), convert(&each.value))))
            }
        }
    }
    parse(text).ok().flatten().as_ref().map_or_else(|| text.into(), convert)
}
