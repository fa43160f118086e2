//! Reading a definition without giving up: each problem is noted and a harmless value takes its place.

use std::sync::Arc;

use pipeshed_expr::{Template, Value};

use crate::diagnostic::sentence;
use crate::json::{Json, Node};
use crate::{Code, Diagnostic, Dynamic, Span};

#[derive(Default)]
pub struct Reader {
    pub diagnostics: Vec<Diagnostic>,
    /// Linked services may have gaps: stand-ins need no credentials.
    pub allow_gaps: bool,
}

impl Reader {
    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    pub fn invalid(&mut self, span: &Span, message: impl Into<String>) {
        self.report(Code::InvalidDefinition.at(span, message));
    }

    pub fn required<'a>(&mut self, node: &'a Node, key: &str) -> Option<&'a Node> {
        let found = node.get(key);
        if found.is_none() && !self.is_gap(node) {
            let mut diagnostic = Code::InvalidDefinition.at(&node.span, format!("'{key}' is missing."));
            if let Some(likely) = pipeshed_expr::closest(key, node.entries().iter().map(|(name, _)| &**name)) {
                diagnostic = diagnostic.help(format!("Is '{likely}' meant to be '{key}', with a value?"));
            }
            self.report(diagnostic);
        }
        found
    }

    pub fn name(&mut self, node: &Node, key: &str) -> Arc<str> {
        let Some(found) = self.required(node, key) else { return "".into() };
        found.as_name().map(Arc::from).unwrap_or_else(|| {
            self.invalid(&found.span, format!("'{key}' must be a string."));
            "".into()
        })
    }

    pub fn list<'a>(&mut self, node: &'a Node, key: &str) -> &'a [Node] {
        let Some(found) = node.get(key) else { return &[] };
        if !matches!(found.json, Json::Array(_)) && !self.is_gap(found) {
            self.invalid(&found.span, format!("'{key}' must be an array."));
        }
        found.items()
    }

    pub fn entries<'a>(&mut self, node: &'a Node, key: &str) -> &'a [(Arc<str>, Node)] {
        let Some(found) = node.get(key) else { return &[] };
        if !matches!(found.json, Json::Object(_)) && !self.is_gap(found) {
            self.invalid(&found.span, format!("'{key}' must be an object."));
        }
        found.entries()
    }

    pub fn flag(&mut self, node: &Node, key: &str) -> Option<bool> {
        let found = node.get(key)?;
        let flag = found.scalar().and_then(crate::resolve::loose_bool);
        if flag.is_none() && !self.is_gap(found) {
            self.invalid(&found.span, format!("'{key}' must be true or false."));
        }
        flag
    }

    pub fn optional_dynamic(&mut self, node: &Node, key: &str) -> Dynamic {
        node.get(key).map(|found| self.dynamic(found)).unwrap_or_default()
    }

    pub fn required_dynamic(&mut self, node: &Node, key: &str) -> Dynamic {
        self.required(node, key).map(|found| self.dynamic(found)).unwrap_or_default()
    }

    pub fn dynamic(&mut self, node: &Node) -> Dynamic {
        match &node.json {
            Json::Scalar(value) => self.scalar(value, &node.span),
            Json::Gap(_) => {
                self.is_gap(node);
                Dynamic::default()
            }
            Json::Array(items) => Dynamic::array(items.iter().map(|item| self.dynamic(item)).collect()),
            Json::Object(_) if node.has_type("Expression") && node.get("value").is_some() => {
                self.optional_dynamic(node, "value")
            }
            Json::Object(entries) => {
                let entry = |(key, child): &(Arc<str>, Node)| {
                    let dynamic = match child.as_name() {
                        Some(name) if key.as_ref() == "referenceName" && child.scalar().is_none() => {
                            Dynamic::Literal(name.into())
                        }
                        _ if node.keeps_secret_in(key) => self.secret(child),
                        _ => self.dynamic(child),
                    };
                    (key.clone(), dynamic)
                };
                Dynamic::object(entries.iter().map(entry).collect())
            }
        }
    }

    /// A password may start with `@`, and a syntax error would print it.
    fn secret(&mut self, node: &Node) -> Dynamic {
        match node.as_str().map(Template::parse) {
            Some(Err(_)) => Dynamic::Literal(node.to_value().secret_if(true)),
            _ => match self.dynamic(node) {
                Dynamic::Literal(value) => Dynamic::Literal(value.secret_if(true)),
                dynamic => Dynamic::Secret(Box::new(dynamic)),
            },
        }
    }

    fn scalar(&mut self, value: &Value, span: &Span) -> Dynamic {
        let Some(text) = value.as_str().filter(|text| text.contains('@')) else {
            return Dynamic::Literal(value.clone());
        };
        match Template::parse(text) {
            Ok(template) => match template.literal() {
                Some(text) => Dynamic::Literal(Value::from(text).secret_if(value.is_secret())),
                None if value.is_secret() => Dynamic::Secret(Box::new(Dynamic::Expression(template, span.clone()))),
                None => Dynamic::Expression(template, span.clone()),
            },
            Err(_) if value.is_secret() => Dynamic::Literal(value.clone()),
            Err(error) => {
                let diagnostic =
                    Code::ExpressionSyntax.at(&span.within_string(text, &error.span), sentence(&error.message));
                self.report(diagnostic.help(match text.len() > pipeshed_expr::MAX_EXPRESSION_LENGTH {
                    true => "Azure has the same limit on length. Build a long value in several steps.",
                    false => "If this is meant as plain text, write '@@' for '@'.",
                }));
                Dynamic::default()
            }
        }
    }

    /// Reports the node if it is a gap.
    pub fn is_gap(&mut self, node: &Node) -> bool {
        let Json::Gap(gap) = &node.json else { return false };
        let repeated = self.diagnostics.last().is_some_and(|last| last.span.range == node.span.range);
        if !self.allow_gaps && !repeated {
            self.report(Code::NeedsValue.at(&node.span, &gap.reason).help(&gap.help));
        }
        true
    }
}
