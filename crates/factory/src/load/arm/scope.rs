//! Evaluates one template's expressions, lazily, so that what cannot be known here harms only what uses it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use pipeshed_expr::{Map, Value};

use super::syntax::{self, Expression};
use super::{Arguments, Outcome, Unknown, functions};
use crate::ParameterType;
use crate::json::{Gap, Json, Node};

const MAX_DEPTH: usize = 200;
const MAX_EXPANDED_BYTES: usize = 8 << 20;

pub struct Scope<'a> {
    template: &'a Node,
    arguments: Arguments,
    pub copy_index: Cell<i64>,
    /// While set, a parameter without a value stands for its own name.
    use_placeholders: Cell<bool>,
    depth: Cell<usize>,
    expanded: Cell<usize>,
    known: RefCell<HashMap<(&'static str, String, bool), Outcome>>,
}

impl<'a> Scope<'a> {
    pub fn new(template: &'a Node, arguments: Arguments) -> Scope<'a> {
        let (copy_index, use_placeholders, depth, expanded, known) = Default::default();
        Scope { template, arguments, copy_index, use_placeholders, depth, expanded, known }
    }

    /// The node with each ARM expression replaced by its value, or by a gap.
    pub fn resolve(&self, node: &Node) -> Node {
        let json = match &node.json {
            Json::Array(items) => Json::Array(items.iter().map(|item| self.resolve(item)).collect()),
            Json::Object(entries) => {
                Json::Object(entries.iter().map(|(key, item)| (key.clone(), self.resolve(item))).collect())
            }
            _ => match self.value(node).and_then(|value| self.expand(value)) {
                Ok(value) => return Node::from_value(&value, &node.span),
                Err(unknown) => Json::Gap(Arc::new(self.gap(node, unknown))),
            },
        };
        Node { span: node.span.clone(), json }
    }

    fn gap(&self, node: &Node, unknown: Unknown) -> Gap {
        self.use_placeholders.set(true);
        let placeholder = self.value(node).ok().and_then(|value| value.as_str().map(Arc::from));
        self.use_placeholders.set(false);
        let (reason, help) = match unknown {
            Unknown::Parameter(name) => (
                format!("The template parameter '{name}' has no value."),
                format!("Give it one in the environment, under [arm-parameters]: \"{name}\" = \"...\""),
            ),
            Unknown::Other(cause) => (
                format!("This template expression cannot be evaluated here: {cause}."),
                "Make it a template parameter, and give that a value under [arm-parameters] in the environment.".into(),
            ),
        };
        Gap { reason, help, placeholder }
    }

    fn value(&self, node: &Node) -> Outcome {
        self.deeper(|| match &node.json {
            Json::Array(items) => Ok(items.iter().map(|item| self.value(item)).collect::<Result<Vec<_>, _>>()?.into()),
            Json::Object(entries) => {
                let entries = entries.iter().map(|(key, item)| Ok((key.clone(), self.value(item)?)));
                Ok(entries.collect::<Result<Map, _>>()?.into())
            }
            _ => match node.as_str().and_then(|text| text.strip_prefix('[')).filter(|text| text.ends_with(']')) {
                Some(escaped) if escaped.starts_with('[') => Ok(escaped.into()),
                // Hand-edited templates leave names such as [dbo].[Load] unescaped.
                Some(inner) => syntax::parse(&inner[..inner.len() - 1])
                    .map_or_else(|| Ok(node.to_value()), |expression| self.evaluate(&expression)),
                None => Ok(node.to_value()),
            },
        })
    }

    fn evaluate(&self, expression: &Expression) -> Outcome {
        match expression {
            Expression::Literal(value) => Ok(value.clone()),
            Expression::Call(name, arguments) => self.deeper(|| self.call(name, arguments)),
            Expression::Access(base, keys) => keys.iter().try_fold(self.evaluate(base)?, |value, key| {
                let key = self.deeper(|| self.evaluate(key))?;
                let by_index = || value.at(key.as_int()?.try_into().ok()?);
                let found = key.as_str().and_then(|name| value.get(name)).or_else(by_index);
                found.ok_or_else(|| Unknown::Other(format!("there is no {key:?} in it")))
            }),
        }
    }

    fn call(&self, name: &str, arguments: &[Expression]) -> Outcome {
        if let ("if", [condition, then, otherwise]) = (name, arguments) {
            return self.evaluate(if self.evaluate(condition)?.as_bool() == Some(true) { then } else { otherwise });
        }
        let arguments = arguments.iter().map(|argument| self.evaluate(argument)).collect::<Result<Vec<_>, _>>()?;
        match (name, arguments.first().and_then(Value::as_str)) {
            ("parameters", Some(name)) => self.remembered("parameters", name, || self.parameter(name)),
            ("variables", Some(name)) => {
                self.remembered("variables", name, || match self.declaration("variables", name) {
                    Some(variable) => self.value(variable),
                    None => Err(Unknown::Other(format!("there is no variable '{name}'"))),
                })
            }
            ("copyindex", _) => {
                Ok(self.copy_index.get().saturating_add(arguments.iter().find_map(Value::as_int).unwrap_or(0)).into())
            }
            _ => {
                let size = arguments.iter().map(Value::size).fold(0, usize::saturating_add);
                pipeshed_expr::check_size(size.saturating_mul(16)).map_err(Unknown::Other)?;
                let result = functions::call(name, &arguments).ok_or_else(|| {
                    Unknown::Other(format!("{name}() needs Azure, is not supported, or has the wrong arguments"))
                })?;
                result.check_limits().map_err(Unknown::Other)?;
                Ok(result.secret_if(arguments.iter().any(Value::has_secret)))
            }
        }
    }

    fn declaration(&self, section: &str, name: &str) -> Option<&Node> {
        self.template.get(section)?.get(name)
    }

    fn parameter(&self, name: &str) -> Outcome {
        let declaration = self.declaration("parameters", name);
        let type_name = declaration.and_then(|node| node.text("type")).unwrap_or_default().to_ascii_lowercase();
        let is_secure = type_name.starts_with("secure");
        // Exports leave secrets blank.
        let is_blank = |given: &&Option<Value>| is_secure && given.as_ref().and_then(Value::as_str) == Some("");
        let given = self.arguments.get(&name.to_lowercase()).filter(|given| !is_blank(given));
        let value = match (given, declaration.and_then(|node| node.get("defaultValue"))) {
            (Some(Some(value)), _) => Ok(value.clone()),
            (None, Some(default)) => self.value(default),
            _ => Err(Unknown::Parameter(name.to_owned())),
        };
        match (value, ParameterType::named(type_name.trim_start_matches("secure"))) {
            // An environment's variables can only give text.
            (Ok(value), Some(kind)) => Ok(kind.adopt(value).secret_if(is_secure)),
            (Err(_), _) if self.use_placeholders.get() => Ok(name.into()),
            (Err(Unknown::Other(_)), _) => Err(Unknown::Parameter(name.to_owned())),
            (value, _) => value,
        }
    }

    /// Values, calls and the variables that they read share one limit, which also ends a cycle.
    fn deeper(&self, work: impl FnOnce() -> Outcome) -> Outcome {
        if self.depth.get() >= MAX_DEPTH {
            return Err(Unknown::Other(format!("it refers to itself, or nests deeper than the limit of {MAX_DEPTH}")));
        }
        self.depth.update(|depth| depth + 1);
        let outcome = work();
        self.depth.update(|depth| depth - 1);
        outcome
    }

    /// Arrays and objects are copied into the definitions, so a few that repeat each other could fill the memory.
    fn expand(&self, value: Value) -> Outcome {
        self.expanded.update(|bytes| bytes.saturating_add(if value.depth() > 0 { value.size() } else { 0 }));
        if value.depth() > 0 && self.expanded.get() > MAX_EXPANDED_BYTES {
            return Err(Unknown::Other(format!(
                "the template's arrays and objects grow past the limit of {} MiB",
                MAX_EXPANDED_BYTES >> 20
            )));
        }
        Ok(value)
    }

    fn remembered(&self, section: &'static str, name: &str, compute: impl FnOnce() -> Outcome) -> Outcome {
        let key = (section, name.to_lowercase(), self.use_placeholders.get());
        if let Some(outcome) = self.known.borrow().get(&key) {
            return outcome.clone();
        }

        let outcome = compute().and_then(|value| value.check_limits().map(|()| value).map_err(Unknown::Other));
        self.known.borrow_mut().insert(key, outcome.clone());
        outcome
    }
}
