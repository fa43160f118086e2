//! XPath's grammar, by recursive descent to a bounded depth.

use xmlparser::XmlCharExt;

use super::axes::{Axis, Test};
use super::{Expression, Operator, Step, library};
use crate::error::quoted;

const MAX_BYTES: usize = 65_536;
const MAX_NESTING: usize = 32;

/// The binary operators, from the loosest to the tightest. A longer spelling comes before its prefix.
const PRECEDENCE: [&[(&str, Operator)]; 7] = [
    &[("or", Operator::Or)],
    &[("and", Operator::And)],
    &[("=", Operator::Equal), ("!=", Operator::NotEqual)],
    &[("<=", Operator::LessOrEqual), ("<", Operator::Less), (">=", Operator::GreaterOrEqual), (">", Operator::Greater)],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("div", Operator::Divide), ("mod", Operator::Remainder)],
    &[("|", Operator::Union)],
];
/// A minus sign binds tighter than every operator but this last one.
const UNION: usize = PRECEDENCE.len() - 1;

pub(super) fn parse(text: &str) -> Result<Expression, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("the XPath is longer than the limit of {MAX_BYTES} bytes"));
    }
    let mut parser = Parser { rest: text, nesting: 0 };
    let expression = parser.chain(0)?;
    if parser.rest.trim_start().is_empty() { Ok(expression) } else { Err(parser.expected("the end")) }
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a str,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn nested(&mut self) -> Result<Expression, String> {
        if self.nesting == MAX_NESTING {
            return Err(format!("the XPath nests deeper than the limit of {MAX_NESTING} levels"));
        }
        self.nesting += 1;
        let expression = self.chain(0);
        self.nesting -= 1;
        expression
    }

    fn chain(&mut self, level: usize) -> Result<Expression, String> {
        let first = self.operand(level)?;
        let mut others = Vec::new();
        while let Some((_, operator)) = PRECEDENCE[level].iter().find(|(spelling, _)| self.eat(spelling)) {
            others.push((*operator, self.operand(level)?));
        }
        Ok(if others.is_empty() { first } else { Expression::Chain(first.into(), others) })
    }

    fn operand(&mut self, level: usize) -> Result<Expression, String> {
        if level == UNION {
            return self.path();
        }
        let mut signs = 0;
        while level + 1 == UNION && self.eat("-") {
            // Two signs still convert to a number, so they do not cancel out altogether.
            signs = signs % 2 + 1;
        }
        Ok((0..signs).fold(self.chain(level + 1)?, |inner, _| Expression::Negate(inner.into())))
    }

    fn path(&mut self) -> Result<Expression, String> {
        let mut steps = Vec::new();
        let start = if let Some(primary) = self.primary()? {
            let predicates = self.predicates()?;
            if predicates.is_empty() { primary } else { Expression::Filter(primary.into(), predicates) }
        } else if let Some(after) = self.rest.strip_prefix('/') {
            if !after.trim_start().starts_with(|next: char| "/.@*".contains(next) || next.is_xml_name_start()) {
                self.rest = after;
            }
            Expression::Root
        } else {
            steps.push(self.step()?);
            Expression::ContextNode
        };
        loop {
            if self.eat("//") {
                steps.push(Step { axis: Axis::DescendantOrSelf, test: Test::AnyNode, predicates: Vec::new() });
            } else if !self.eat("/") {
                return Ok(if steps.is_empty() { start } else { Expression::Path(start.into(), steps) });
            }
            steps.push(self.step()?);
        }
    }

    fn primary(&mut self) -> Result<Option<Expression>, String> {
        if self.eat("(") {
            let inner = self.nested()?;
            return self.require(")").map(|()| Some(inner));
        }
        if let Some(text) = self.literal()? {
            return Ok(Some(Expression::Text(text)));
        }
        let after_number = self.rest.trim_start_matches(|next: char| next.is_ascii_digit() || next == '.');
        if let Ok(number) = self.rest[..self.rest.len() - after_number.len()].parse() {
            self.rest = after_number;
            return Ok(Some(Expression::Number(number)));
        }
        let mut ahead = *self;
        let name = ahead.name();
        if matches!(name, "" | "node" | "text" | "comment" | "processing-instruction") || !ahead.eat("(") {
            return Ok(None);
        }
        *self = ahead;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.require(",")?;
            }
            arguments.push(self.nested()?);
        }
        Ok(Some(Expression::Call(library::find(name, arguments.len())?, arguments)))
    }

    fn step(&mut self) -> Result<Step, String> {
        for (abbreviation, axis) in [("..", Axis::Parent), (".", Axis::Itself)] {
            if self.eat(abbreviation) {
                return Ok(Step { axis, test: Test::AnyNode, predicates: Vec::new() });
            }
        }
        let mut ahead = *self;
        let name = ahead.name();
        let axis = if ahead.eat("::") {
            *self = ahead;
            Axis::named(name).ok_or_else(|| format!("the axis {} is not supported", quoted(name)))?
        } else if self.eat("@") {
            Axis::Attribute
        } else {
            Axis::Child
        };
        Ok(Step { axis, test: self.test()?, predicates: self.predicates()? })
    }

    fn test(&mut self) -> Result<Test, String> {
        if self.eat("*") {
            return Ok(Test::AnyName);
        }
        let name = self.name();
        if name.is_empty() {
            return Err(self.expected("a name"));
        }
        if self.eat(":") {
            return match name {
                "xml" => Ok(Test::Name(format!("xml:{}", self.name()))),
                _ => Err(format!("the prefix {} is not bound. Match with *[local-name()=\"...\"]", quoted(name))),
            };
        }
        if !self.eat("(") {
            return Ok(Test::Name(name.to_owned()));
        }
        let test = match name {
            "node" => Test::AnyNode,
            "text" => Test::Text,
            "comment" => Test::Comment,
            "processing-instruction" => Test::Instruction(self.literal()?),
            _ => return Err(format!("in XPath 1.0 the function {} cannot be a step", quoted(name))),
        };
        self.require(")").map(|()| test)
    }

    fn predicates(&mut self) -> Result<Vec<Expression>, String> {
        let mut predicates = Vec::new();
        while self.eat("[") {
            predicates.push(self.nested()?);
            self.require("]")?;
        }
        Ok(predicates)
    }

    fn literal(&mut self) -> Result<Option<String>, String> {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) else { return Ok(None) };
        let (text, rest) = self.rest.split_once(quote).ok_or("a string has no closing quote")?;
        self.rest = rest;
        Ok(Some(text.to_owned()))
    }

    /// A name without a prefix. It is empty if there is none.
    fn name(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        if !text.starts_with(|first: char| first.is_xml_name_start()) {
            return "";
        }
        self.rest = text.trim_start_matches(|next: char| next.is_xml_name() && next != ':');
        &text[..text.len() - self.rest.len()]
    }

    /// Takes punctuation, or a whole word.
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        let mut ahead = *self;
        let found = self.rest.starts_with(token) && (!token.starts_with(char::is_alphabetic) || ahead.name() == token);
        self.rest = &self.rest[if found { token.len() } else { 0 }..];
        found
    }

    fn require(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&quoted(token))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim_start() {
            "" => format!("expected {what}, but the XPath ends"),
            rest => format!("expected {what}, but found {}", quoted(rest)),
        }
    }
}
