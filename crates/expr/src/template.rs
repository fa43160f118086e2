//! A JSON string as ADF reads it: plain text, one `@expression`, or text with `@{...}` segments.

use std::ops::Range;
use std::sync::Arc;

use crate::evaluate::evaluate;
use crate::text::TextBuilder;
use crate::tree::{Node, NodeId};
use crate::{Context, Error, Problem, Use, Value, inspect, parser};

/// The most UTF-16 code units in one expression, without its `@` or `@{}`.
pub const MAX_EXPRESSION_LENGTH: usize = 8192;

/// Cloning is constant time.
#[derive(Clone, Debug)]
pub struct Template(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    source: Arc<str>,
    nodes: Vec<Node>,
    form: Form,
}

#[derive(Debug)]
enum Form {
    Literal(Arc<str>),
    Expression(NodeId),
    /// Each segment follows its text, and `tail` follows them all.
    Interpolation {
        segments: Vec<(String, NodeId)>,
        tail: String,
    },
}

impl Template {
    pub fn parse(text: &str) -> Result<Template, Error> {
        let source = Arc::<str>::from(text);
        let mut nodes = Vec::new();
        let form = match text.as_bytes() {
            [b'@', b'@', ..] => Form::Literal(text[1..].into()),
            [b'@', second, ..] if *second != b'{' => Form::Expression(expression(&source, 1..text.len(), &mut nodes)?),
            _ if text.contains("@{") => interpolation(&source, &mut nodes)?,
            _ => Form::Literal(Arc::clone(&source)),
        };
        Ok(Template(Arc::new(Parsed { source, nodes, form })))
    }

    /// The unescaped text, if the string holds no expression.
    pub fn literal(&self) -> Option<&str> {
        if let Form::Literal(text) = &self.0.form { Some(text) } else { None }
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    pub fn evaluate(&self, context: &dyn Context) -> Result<Value, Error> {
        let Parsed { source, nodes, form } = &*self.0;
        match form {
            Form::Literal(text) => Ok(Arc::clone(text).into()),
            Form::Expression(root) => evaluate(source, nodes, *root, context),
            Form::Interpolation { segments, tail } => {
                let too_large = |message| Error::new(source, 0..source.len(), message);
                let mut text = TextBuilder::default();
                let mut secret = false;
                for (before, root) in segments {
                    let value = evaluate(source, nodes, *root, context)?;
                    secret |= value.has_secret();
                    text.push(before).and_then(|()| text.push_value(&value)).map_err(too_large)?;
                }
                text.push(tail).map_err(too_large)?;
                Ok(text.finish().secret_if(secret))
            }
        }
    }

    /// What the expressions read by a literal name, in source order.
    pub fn uses(&self) -> Vec<Use> {
        inspect::uses(&self.0.nodes)
    }

    /// The calls that would fail if they ran, or that Azure does not document, in source order.
    pub fn problems(&self) -> Vec<Problem> {
        inspect::problems(&self.0.source, &self.0.nodes)
    }
}

fn interpolation(source: &Arc<str>, nodes: &mut Vec<Node>) -> Result<Form, Error> {
    let mut segments = Vec::new();
    let mut text = String::new();
    let mut at = 0;
    while let Some(distance) = source[at..].find("@{") {
        let (before, open) = (&source[at..at + distance], at + distance);
        text.push_str(before);
        at = open + 2;
        if before.ends_with('@') {
            // `@@{` stands for `@{`.
            text.push('{');
            continue;
        }
        let unclosed = || Error::new(source, open..source.len(), "'@{' has no closing '}' outside a string");
        let close = at + closing_brace(&source[at..]).ok_or_else(unclosed)?;
        segments.push((std::mem::take(&mut text), expression(source, at..close, nodes)?));
        at = close + 1;
    }
    text.push_str(&source[at..]);
    Ok(if segments.is_empty() { Form::Literal(text.into()) } else { Form::Interpolation { segments, tail: text } })
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut in_string = false;
    text.bytes().position(|byte| {
        in_string ^= byte == b'\'';
        byte == b'}' && !in_string
    })
}

fn expression(source: &Arc<str>, range: Range<usize>, nodes: &mut Vec<Node>) -> Result<NodeId, Error> {
    let length = source[range.clone()].encode_utf16().count();
    if length > MAX_EXPRESSION_LENGTH {
        let message = format!("the expression has {length} characters, and the limit is {MAX_EXPRESSION_LENGTH}");
        return Err(Error::new(source, range, message));
    }
    parser::parse(source, range, nodes)
}
