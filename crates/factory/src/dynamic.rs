//! JSON with expressions in it, parsed once.

use std::sync::Arc;

use pipeshed_expr::{Context, Template, Value};

use crate::Span;

#[derive(Clone, Debug)]
pub enum Dynamic {
    /// A subtree without expressions; evaluating it shares it.
    Literal(Value),
    Expression(Template, Span),
    Array(Vec<Dynamic>),
    Object(Vec<(Arc<str>, Dynamic)>),
    Secret(Box<Dynamic>),
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct EvaluationError {
    pub message: String,
}

impl Default for Dynamic {
    fn default() -> Dynamic {
        Dynamic::Literal(Value::NULL)
    }
}

impl Dynamic {
    pub(crate) fn array(items: Vec<Dynamic>) -> Dynamic {
        match items.iter().map(|item| item.literal().cloned()).collect::<Option<Vec<_>>>() {
            Some(values) => Dynamic::Literal(values.into()),
            None => Dynamic::Array(items),
        }
    }

    pub(crate) fn object(entries: Vec<(Arc<str>, Dynamic)>) -> Dynamic {
        let literal = |(key, item): &(Arc<str>, Dynamic)| Some((key.clone(), item.literal()?.clone()));
        match entries.iter().map(literal).collect::<Option<Vec<_>>>() {
            Some(values) => Dynamic::Literal(Value::object(values)),
            None => Dynamic::Object(entries),
        }
    }

    pub fn literal(&self) -> Option<&Value> {
        if let Dynamic::Literal(value) = self { Some(value) } else { None }
    }

    pub fn evaluate(&self, context: &dyn Context) -> Result<Value, EvaluationError> {
        Ok(match self {
            Dynamic::Literal(value) => value.clone(),
            Dynamic::Expression(template, span) => template.evaluate(context).map_err(|error| {
                let place = span.within_string(template.source(), &error.span);
                EvaluationError {
                    message: format!(
                        "{}\nat {place}\n{}",
                        crate::diagnostic::sentence(&error.message),
                        error.underlined()
                    ),
                }
            })?,
            Dynamic::Array(items) => {
                items.iter().map(|item| item.evaluate(context)).collect::<Result<Vec<_>, _>>()?.into()
            }
            Dynamic::Object(entries) => Value::from(
                (entries.iter())
                    .map(|(key, item)| Ok((key.clone(), item.evaluate(context)?)))
                    .collect::<Result<pipeshed_expr::Map, _>>()?,
            ),
            Dynamic::Secret(inner) => {
                // The error would quote the expression, which is secret too.
                let hidden = |_| EvaluationError { message: "An expression inside a secure value failed.".into() };
                inner.evaluate(context).map_err(hidden)?.secret_if(true)
            }
        })
    }

    /// The shape before any run: each expression stands as its own text.
    pub fn outline(&self) -> Value {
        self.preview(None)
    }

    /// As [`Dynamic::outline`], with the value of each expression that `context` is enough for.
    pub fn preview(&self, context: Option<&dyn Context>) -> Value {
        match self {
            Dynamic::Literal(value) => value.clone(),
            Dynamic::Expression(template, _) => {
                context.and_then(|context| template.evaluate(context).ok()).unwrap_or_else(|| template.source().into())
            }
            Dynamic::Array(items) => Value::array(items.iter().map(|item| item.preview(context))),
            Dynamic::Object(entries) => {
                Value::object(entries.iter().map(|(key, item)| (key.clone(), item.preview(context))))
            }
            Dynamic::Secret(inner) => inner.preview(context).secret_if(true),
        }
    }

    pub fn for_each_expression<'a>(&'a self, visit: &mut impl FnMut(&'a Template, &'a Span)) {
        match self {
            Dynamic::Literal(_) => {}
            Dynamic::Expression(template, span) => visit(template, span),
            Dynamic::Array(items) => items.iter().for_each(|item| item.for_each_expression(visit)),
            Dynamic::Object(entries) => entries.iter().for_each(|(_, item)| item.for_each_expression(visit)),
            Dynamic::Secret(inner) => inner.for_each_expression(visit),
        }
    }
}
