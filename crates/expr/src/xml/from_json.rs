//! JSON to XML, by Json.NET's conventions.

use std::borrow::Cow;

use super::write::{write_attribute, write_text};
use super::{Document, names};
use crate::error::quoted;
use crate::text::TextBuilder;
use crate::{Map, Value, View};

pub(crate) fn text_from_json(object: &Map) -> Result<String, String> {
    let is_element = |key: &str| !key.starts_with(['?', '#']);
    let roots =
        object.iter().filter(|(key, _)| is_element(key)).map(|(_, value)| value.as_array().map_or(1, <[_]>::len));
    if roots.sum::<usize>() != 1 {
        return Err("XML has one root element, so the Object needs one key, whose value is not a list".to_owned());
    }
    let mut out = TextBuilder::default();
    object.iter().try_for_each(|(key, value)| write_entry(key, value, &mut out))?;
    let text = out.into_string();
    // JSON can hold what XML cannot, such as a control character or an undeclared prefix.
    Document::parse(&text)?;
    Ok(text)
}

fn write_entry(key: &str, value: &Value, out: &mut TextBuilder) -> Result<(), String> {
    match value.as_array() {
        Some(items) => items.iter().try_for_each(|item| write_node(key, item, out)),
        None => write_node(key, value, out),
    }
}

fn write_node(key: &str, value: &Value, out: &mut TextBuilder) -> Result<(), String> {
    match key {
        "#text" => write_text(&scalar(key, value)?, out),
        "#cdata-section" => out.push_all(["<![CDATA[", &scalar(key, value)?.replace("]]>", "]]]]><![CDATA[>"), "]]>"]),
        "#comment" => out.push_all(["<!--", &enclosed(key, value, "--")?, "-->"]),
        "?xml" => {
            out.push("<?xml")?;
            write_attributes(value, out)?;
            out.push("?>")
        }
        _ => match key.strip_prefix('?') {
            Some(target) => out.push_all(["<?", &names::encode(target), " ", &enclosed(key, value, "?>")?, "?>"]),
            None => write_element(key, value, out),
        },
    }
}

fn write_element(key: &str, value: &Value, out: &mut TextBuilder) -> Result<(), String> {
    let name = names::encode(key);
    out.push_all(["<", &name])?;
    write_attributes(value, out)?;
    let children = || value.as_object().into_iter().flatten().filter(|(key, _)| !key.starts_with('@'));
    let is_empty_list = |value: &Value| value.as_array().is_some_and(<[_]>::is_empty);
    let has_no_children = value.as_object().is_some() && children().all(|(_, child)| is_empty_list(child));
    if value.is_null() || is_empty_list(value) || has_no_children {
        return out.push(" />");
    }
    out.push(">")?;
    match value.view() {
        View::Object(_) => children().try_for_each(|(key, child)| write_entry(key, child, out))?,
        // A list inside a list repeats the name one level down.
        View::Array(_) => write_entry(key, value, out)?,
        _ => write_text(&scalar(key, value)?, out)?,
    }
    out.push_all(["</", &name, ">"])
}

fn write_attributes(element: &Value, out: &mut TextBuilder) -> Result<(), String> {
    for (key, value) in element.as_object().into_iter().flatten() {
        if let Some(name) = key.strip_prefix('@') {
            out.push(" ")?;
            write_attribute(&names::encode(name), &scalar(key, value)?, out)?;
        }
    }
    Ok(())
}

fn scalar<'a>(key: &str, value: &'a Value) -> Result<Cow<'a, str>, String> {
    match value.view() {
        View::Array(_) | View::Object(_) => Err(format!("{} cannot hold an {}", quoted(key), value.type_name())),
        View::Bool(flag) => Ok(flag.to_string().into()),
        _ => Ok(value.to_text()),
    }
}

/// Text for a place that has no escapes, and that `terminator` would end early.
fn enclosed<'a>(key: &str, value: &'a Value, terminator: &str) -> Result<Cow<'a, str>, String> {
    let text = scalar(key, value)?;
    if text.contains(terminator) { Err(format!("{} cannot hold '{terminator}'", quoted(key))) } else { Ok(text) }
}
