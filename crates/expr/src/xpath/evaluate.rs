//! Runs an XPath within a budget of work, since a short one can ask for any amount.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;

use super::parse::parse;
use super::{Expression, Operator, Step};
use crate::xml::{Document, Id, Kind, ROOT};
use crate::{check_size, float_text};

/// A step is one node visited, one operation, or a few bytes of text read.
const MAX_STEPS: usize = 200_000_000;
const BYTES_PER_STEP: usize = 8;

pub(crate) enum Item {
    /// Distinct, and in document order.
    Nodes(Vec<Id>),
    Text(String),
    Number(f64),
    Bool(bool),
}

impl Item {
    pub(super) fn is_true(&self) -> bool {
        match self {
            Item::Nodes(nodes) => !nodes.is_empty(),
            Item::Text(text) => !text.is_empty(),
            Item::Number(number) => *number != 0.0 && !number.is_nan(),
            Item::Bool(flag) => *flag,
        }
    }

    pub(super) fn nodes(&self) -> Result<&[Id], String> {
        if let Item::Nodes(nodes) = self { Ok(nodes) } else { Err("a value is used where nodes are needed".to_owned()) }
    }
}

pub(crate) fn evaluate(document: &Document, path: &str) -> Result<Item, String> {
    evaluate_within(document, path, MAX_STEPS)
}

fn evaluate_within(document: &Document, path: &str, steps: usize) -> Result<Item, String> {
    let evaluator = Evaluator { document, steps_left: Cell::new(steps) };
    evaluator.evaluate(&parse(path)?, Focus { node: ROOT, position: 1, size: 1 })
}

#[derive(Clone, Copy)]
pub(super) struct Focus {
    pub node: Id,
    pub position: usize,
    pub size: usize,
}

pub(super) struct Evaluator<'a> {
    pub document: &'a Document<'a>,
    steps_left: Cell<usize>,
}

impl Evaluator<'_> {
    fn evaluate(&self, expression: &Expression, focus: Focus) -> Result<Item, String> {
        self.spend(1)?;
        let item = match expression {
            Expression::Number(number) => Item::Number(*number),
            Expression::Text(text) => Item::Text(text.clone()),
            Expression::Call(function, arguments) => function.call(self, focus, self.arguments(arguments, focus)?)?,
            Expression::Negate(inner) => Item::Number(-self.number(&self.evaluate(inner, focus)?)?),
            Expression::Chain(first, others) => self.chain(first, others, focus)?,
            Expression::Root => Item::Nodes(vec![ROOT]),
            Expression::ContextNode => Item::Nodes(vec![focus.node]),
            Expression::Filter(inner, predicates) => Item::Nodes(self.filter(self.nodes(inner, focus)?, predicates)?),
            Expression::Path(start, steps) => {
                Item::Nodes(steps.iter().try_fold(self.nodes(start, focus)?, |nodes, step| self.step(&nodes, step))?)
            }
        };
        if let Item::Text(text) = &item {
            self.spend(text.len() / BYTES_PER_STEP)?;
        }
        Ok(item)
    }

    fn arguments(&self, arguments: &[Expression], focus: Focus) -> Result<Vec<Item>, String> {
        arguments.iter().map(|argument| self.evaluate(argument, focus)).collect()
    }

    fn nodes(&self, expression: &Expression, focus: Focus) -> Result<Vec<Id>, String> {
        self.evaluate(expression, focus)?.nodes().map(<[Id]>::to_vec)
    }

    fn step(&self, from: &[Id], step: &Step) -> Result<Vec<Id>, String> {
        // `following-sibling::a[1]` need not look at every sibling.
        let wanted =
            if let Some(Expression::Number(last)) = step.predicates.first() { *last as usize } else { usize::MAX };
        let mut reached = Vec::new();
        for &start in from {
            let mut visited = 1;
            let walk = step.axis.walk(self.document, start).inspect(|_| visited += 1);
            let kept = walk.filter(|&id| step.test.keeps(&self.document.nodes[id], step.axis)).take(wanted).collect();
            self.spend(visited)?;
            reached.extend(self.filter(kept, &step.predicates)?);
            if reached.len() > 2 * self.document.nodes.len() {
                reached = in_document_order(reached);
            }
        }
        Ok(in_document_order(reached))
    }

    fn filter(&self, mut nodes: Vec<Id>, predicates: &[Expression]) -> Result<Vec<Id>, String> {
        for predicate in predicates {
            let size = nodes.len();
            for (position, node) in (1..).zip(std::mem::take(&mut nodes)) {
                let keep = match self.evaluate(predicate, Focus { node, position, size })? {
                    Item::Number(number) => number == position as f64,
                    other => other.is_true(),
                };
                nodes.extend(keep.then_some(node));
            }
        }
        Ok(nodes)
    }

    fn chain(&self, first: &Expression, others: &[(Operator, Expression)], focus: Focus) -> Result<Item, String> {
        let mut left = self.evaluate(first, focus)?;
        for (operator, right) in others {
            left = match (operator, left.is_true()) {
                (Operator::Or, true) | (Operator::And, false) => return Ok(Item::Bool(left.is_true())),
                _ => self.apply(&left, *operator, &self.evaluate(right, focus)?)?,
            };
        }
        Ok(left)
    }

    fn apply(&self, left: &Item, operator: Operator, right: &Item) -> Result<Item, String> {
        let arithmetic =
            |combine: fn(f64, f64) -> f64| Ok(Item::Number(combine(self.number(left)?, self.number(right)?)));
        match operator {
            Operator::Or | Operator::And => Ok(Item::Bool(right.is_true())),
            Operator::Union => {
                let both = [left.nodes()?, right.nodes()?].concat();
                self.spend(both.len()).map(|()| Item::Nodes(in_document_order(both)))
            }
            Operator::Add => arithmetic(|left, right| left + right),
            Operator::Subtract => arithmetic(|left, right| left - right),
            Operator::Multiply => arithmetic(|left, right| left * right),
            Operator::Divide => arithmetic(|left, right| left / right),
            Operator::Remainder => arithmetic(|left, right| left % right),
            Operator::Equal | Operator::NotEqual => {
                self.equate(left, right, operator == Operator::Equal).map(Item::Bool)
            }
            Operator::Less | Operator::LessOrEqual => {
                self.is_below(left, right, operator != Operator::Less).map(Item::Bool)
            }
            Operator::Greater | Operator::GreaterOrEqual => {
                self.is_below(right, left, operator != Operator::Greater).map(Item::Bool)
            }
        }
    }

    /// Whether some member of `left` and some member of `right` are equal, or with `equal` off, unequal.
    fn equate(&self, left: &Item, right: &Item, equal: bool) -> Result<bool, String> {
        Ok(match (left, right) {
            (Item::Bool(_), _) | (_, Item::Bool(_)) => (left.is_true() == right.is_true()) == equal,
            (Item::Number(number), other) | (other, Item::Number(number)) => {
                self.numbers(other)?.iter().any(|member| (member == number) == equal)
            }
            _ => {
                let distinct = HashSet::<_>::from_iter(self.texts(right)?);
                let matches = |text| distinct.contains(text);
                self.texts(left)?
                    .iter()
                    .any(|text| if equal { matches(text) } else { distinct.len() > matches(text).into() })
            }
        })
    }

    /// Whether some member of `left` is below some member of `right`, which the extremes decide.
    fn is_below(&self, left: &Item, right: &Item, or_equal: bool) -> Result<bool, String> {
        let members = |item: &Item, other: &Item| match (item, other) {
            (Item::Nodes(_), Item::Bool(_)) => Ok(vec![f64::from(item.is_true())]),
            _ => self.numbers(item),
        };
        let lowest = members(left, right)?.into_iter().fold(f64::NAN, f64::min);
        let highest = members(right, left)?.into_iter().fold(f64::NAN, f64::max);
        Ok(lowest < highest || (or_equal && lowest == highest))
    }

    /// The text of each node, or of the one value.
    fn texts<'b>(&'b self, item: &'b Item) -> Result<Vec<Cow<'b, str>>, String> {
        match item {
            Item::Nodes(nodes) => nodes.iter().map(|&id| self.node_text(id)).collect(),
            _ => Ok(vec![self.text(item)?]),
        }
    }

    pub fn numbers(&self, item: &Item) -> Result<Vec<f64>, String> {
        match item {
            Item::Nodes(nodes) => nodes.iter().map(|&id| Ok(parse_number(&self.node_text(id)?))).collect(),
            _ => Ok(vec![self.number(item)?]),
        }
    }

    pub fn text<'b>(&'b self, item: &'b Item) -> Result<Cow<'b, str>, String> {
        Ok(match item {
            Item::Nodes(nodes) => nodes.first().map(|&id| self.node_text(id)).transpose()?.unwrap_or_default(),
            Item::Text(text) => text.into(),
            // Adding zero turns -0 into 0.
            Item::Number(number) => float_text(number + 0.0).into(),
            Item::Bool(flag) => flag.to_string().into(),
        })
    }

    pub fn number(&self, item: &Item) -> Result<f64, String> {
        Ok(match item {
            Item::Number(number) => *number,
            Item::Bool(flag) => f64::from(*flag),
            _ => parse_number(&self.text(item)?),
        })
    }

    fn node_text(&self, id: Id) -> Result<Cow<'_, str>, String> {
        let subtree = &self.document.nodes[id..self.document.nodes[id].end];
        let text: Cow<str> = match subtree {
            [leaf] => (*leaf.text).into(),
            [_, only] if only.kind == Kind::Text => (*only.text).into(),
            _ => subtree.iter().filter(|node| node.is_text()).map(|node| &*node.text).collect(),
        };
        check_size(text.len())?;
        self.spend(subtree.len() + text.len() / BYTES_PER_STEP).map(|()| text)
    }

    fn spend(&self, steps: usize) -> Result<(), String> {
        let left = self.steps_left.get().checked_sub(steps);
        self.steps_left.set(left.ok_or_else(|| format!("the XPath needs more than the limit of {MAX_STEPS} steps"))?);
        Ok(())
    }
}

fn in_document_order(mut nodes: Vec<Id>) -> Vec<Id> {
    nodes.sort();
    nodes.dedup();
    nodes
}

/// XPath's numbers have no exponent and no plus sign.
fn parse_number(text: &str) -> f64 {
    let text = text.trim_ascii();
    let is_plain = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
    text.parse().ok().filter(|_| is_plain).unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_linear_for_neighbours_and_joins_and_bounded_otherwise() {
        let text = format!("<r>{}</r>", "<a>1</a>".repeat(2000));
        let document = Document::parse(&text).unwrap();
        let run = |path| evaluate_within(&document, path, 100_000).map(|item| item.is_true());
        for path in ["//a/following-sibling::a[1]", "//a/preceding-sibling::a[1]", "//a = //a", "//a <= //a"] {
            assert_eq!(run(path), Ok(true), "{path}");
        }
        assert!(run("//*[//*[//*]]").unwrap_err().contains("limit"));
    }
}
