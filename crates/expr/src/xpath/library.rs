//! XPath 1.0's functions.

use std::borrow::Cow;
use std::collections::HashMap;

use super::axes::Axis;
use super::evaluate::{Evaluator, Focus, Item};
use crate::error::quoted;
use crate::text::TextBuilder;
use crate::xml::Node;

/// The name, the fewest and the most arguments, and the implementation.
pub(super) struct Function(&'static str, usize, usize, fn(&Call) -> Result<Item, String>);

static FUNCTIONS: &[Function] = &[
    Function("last", 0, 0, |call| Ok(Item::Number(call.focus.size as f64))),
    Function("position", 0, 0, |call| Ok(Item::Number(call.focus.position as f64))),
    Function("count", 1, 1, |call| Ok(Item::Number(call.arguments[0].nodes()?.len() as f64))),
    // Only a DTD can declare an ID.
    Function("id", 1, 1, |_| Ok(Item::Nodes(Vec::new()))),
    Function("name", 0, 1, |call| call.name(|node| node.name)),
    Function("local-name", 0, 1, |call| call.name(|node| node.local_name())),
    Function("namespace-uri", 0, 1, |call| call.name(|node| node.namespace.as_deref().unwrap_or_default())),
    Function("string", 0, 1, concat),
    Function("concat", 2, usize::MAX, concat),
    Function("starts-with", 2, 2, |call| Ok(Item::Bool(call.text(0)?.starts_with(&*call.text(1)?)))),
    Function("contains", 2, 2, |call| Ok(Item::Bool(call.text(0)?.contains(&*call.text(1)?)))),
    Function("substring-before", 2, 2, |call| {
        Ok(text(call.text(0)?.split_once(&*call.text(1)?).unwrap_or_default().0))
    }),
    Function("substring-after", 2, 2, |call| Ok(text(call.text(0)?.split_once(&*call.text(1)?).unwrap_or_default().1))),
    Function("substring", 2, 3, substring),
    Function("string-length", 0, 1, |call| Ok(Item::Number(call.text(0)?.encode_utf16().count() as f64))),
    Function("normalize-space", 0, 1, |call| {
        Ok(text(&Vec::from_iter(call.text(0)?.split_ascii_whitespace()).join(" ")))
    }),
    Function("translate", 3, 3, translate),
    Function("boolean", 1, 1, |call| Ok(Item::Bool(call.arguments[0].is_true()))),
    Function("not", 1, 1, |call| Ok(Item::Bool(!call.arguments[0].is_true()))),
    Function("true", 0, 0, |_| Ok(Item::Bool(true))),
    Function("false", 0, 0, |_| Ok(Item::Bool(false))),
    Function("lang", 1, 1, lang),
    Function("number", 0, 1, |call| call.number(0).map(Item::Number)),
    Function("sum", 1, 1, sum),
    Function("floor", 1, 1, |call| call.number(0).map(f64::floor).map(Item::Number)),
    Function("ceiling", 1, 1, |call| call.number(0).map(f64::ceil).map(Item::Number)),
    Function("round", 1, 1, |call| call.number(0).map(round).map(Item::Number)),
];

pub(super) fn find(name: &str, arguments: usize) -> Result<&'static Function, String> {
    match FUNCTIONS.iter().find(|function| function.0 == name) {
        Some(function) if (function.1..=function.2).contains(&arguments) => Ok(function),
        Some(_) => Err(format!("{name}() has the wrong number of arguments")),
        None => Err(format!("XPath 1.0 has no function {}", quoted(name))),
    }
}

impl Function {
    pub fn call(&self, evaluator: &Evaluator, focus: Focus, mut arguments: Vec<Item>) -> Result<Item, String> {
        // An only argument that is left out is the context node.
        if arguments.is_empty() {
            arguments.push(Item::Nodes(vec![focus.node]));
        }
        (self.3)(&Call { evaluator, focus, arguments })
    }
}

struct Call<'a> {
    evaluator: &'a Evaluator<'a>,
    focus: Focus,
    arguments: Vec<Item>,
}

impl Call<'_> {
    fn text(&self, index: usize) -> Result<Cow<'_, str>, String> {
        self.evaluator.text(&self.arguments[index])
    }

    fn number(&self, index: usize) -> Result<f64, String> {
        self.evaluator.number(&self.arguments[index])
    }

    fn name(&self, part: for<'n> fn(&'n Node) -> &'n str) -> Result<Item, String> {
        Ok(text(self.arguments[0].nodes()?.first().map_or("", |&id| part(&self.evaluator.document.nodes[id]))))
    }
}

fn text(text: &str) -> Item {
    Item::Text(text.to_owned())
}

/// A half goes up, also below zero.
fn round(number: f64) -> f64 {
    if number - number.floor() >= 0.5 { number.ceil() } else { number.floor() }
}

fn concat(call: &Call) -> Result<Item, String> {
    let mut joined = TextBuilder::default();
    (0..call.arguments.len()).try_for_each(|index| joined.push(&call.text(index)?))?;
    Ok(Item::Text(joined.into_string()))
}

fn substring(call: &Call) -> Result<Item, String> {
    let start = round(call.number(1)?);
    let end = if call.arguments.len() > 2 { start + round(call.number(2)?) } else { f64::INFINITY };
    let whole = call.text(0)?;
    let kept = (1_u32..).zip(whole.encode_utf16()).filter(|(position, _)| (start..end).contains(&f64::from(*position)));
    Ok(Item::Text(String::from_utf16_lossy(&Vec::from_iter(kept.map(|(_, unit)| unit)))))
}

fn translate(call: &Call) -> Result<Item, String> {
    let (from, to) = (call.text(1)?, call.text(2)?);
    let mut to = to.chars();
    let mut replacements = HashMap::new();
    for character in from.chars() {
        replacements.entry(character).or_insert(to.next());
    }
    let replace = |character| replacements.get(&character).copied().unwrap_or(Some(character));
    Ok(Item::Text(call.text(0)?.chars().filter_map(replace).collect()))
}

fn sum(call: &Call) -> Result<Item, String> {
    call.arguments[0].nodes()?;
    Ok(Item::Number(call.evaluator.numbers(&call.arguments[0])?.into_iter().fold(0.0, |sum, number| sum + number)))
}

fn lang(call: &Call) -> Result<Item, String> {
    let (document, wanted) = (call.evaluator.document, format!("{}-", call.text(0)?.to_ascii_lowercase()));
    let attributes = Axis::AncestorOrSelf.walk(document, call.focus.node).flat_map(|id| document.attributes(id));
    let nearest = attributes.map(|id| &document.nodes[id]).find(|attribute| attribute.name == "xml:lang");
    Ok(Item::Bool(nearest.is_some_and(|lang| format!("{}-", lang.text.to_ascii_lowercase()).starts_with(&wanted))))
}
