//! The grammar of ARM expressions: calls, literals, and property and index access.

use pipeshed_expr::Value;

const MAX_NESTING: usize = 64;

pub enum Expression {
    Literal(Value),
    /// The name is in lower case.
    Call(String, Vec<Expression>),
    Access(Box<Expression>, Vec<Expression>),
}

/// Parses what is between the brackets.
pub fn parse(text: &str) -> Option<Expression> {
    let mut parser = Parser { rest: text };
    parser.expression(0).filter(|_| parser.rest.trim().is_empty())
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn expression(&mut self, depth: usize) -> Option<Expression> {
        if depth > MAX_NESTING {
            return None;
        }
        if self.eat('\'') {
            return self.string().map(|text| Expression::Literal(text.into()));
        }
        let word = self.word();
        if let Ok(number) = word.parse::<i64>() {
            return Some(Expression::Literal(number.into()));
        }
        if word.is_empty() || !self.eat('(') {
            return None;
        }
        let mut arguments = Vec::new();
        while !self.eat(')') {
            if !arguments.is_empty() && !self.eat(',') {
                return None;
            }
            arguments.push(self.expression(depth + 1)?);
        }
        let mut keys = Vec::new();
        loop {
            if self.eat('.') {
                keys.push(Expression::Literal(self.word().into()));
            } else if self.eat('[') {
                keys.push(self.expression(depth + 1).filter(|_| self.eat(']'))?);
            } else {
                return Some(Expression::Access(Box::new(Expression::Call(word.to_lowercase(), arguments)), keys));
            }
        }
    }

    fn string(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            let (part, rest) = self.rest.split_once('\'')?;
            text.push_str(part);
            self.rest = rest.strip_prefix('\'').unwrap_or(rest);
            if !rest.starts_with('\'') {
                return Some(text);
            }
            text.push('\'');
        }
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let end = rest.find(|each: char| !each.is_alphanumeric() && !"_-$".contains(each)).unwrap_or(rest.len());
        self.rest = &rest[end..];
        &rest[..end]
    }

    fn eat(&mut self, expected: char) -> bool {
        let rest = self.rest.trim_start().strip_prefix(expected);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }
}
