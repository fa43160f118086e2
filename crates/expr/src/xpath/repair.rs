//! Holds a parsed XPath to version 1.0, where the library takes more than that or answers otherwise.

use xmloxide::xpath::ast::{Axis, BinaryOp, Expr, NodeTest, Step};

use crate::error::quoted;
use crate::xml::names;

const FUNCTIONS: &str = "boolean ceiling concat contains count false floor id lang last local-name name namespace-uri \
    normalize-space not number position round starts-with string string-length substring substring-after \
    substring-before sum translate true";

/// Refuses what .NET refuses, even where it would not run, and restores the names that were escaped for the lexer.
pub(super) fn check_and_decode(expression: &mut Expr) -> Result<(), String> {
    match expression {
        Expr::Variable(name) => return Err(format!("the variable {} is not bound", quoted(&names::decode(name)))),
        Expr::FunctionCall { name, .. } if !FUNCTIONS.split(' ').any(|known| known == name) => {
            return Err(format!("there is no function {}", quoted(&names::decode(name))));
        }
        _ => {}
    }
    steps(expression).iter_mut().try_for_each(check_step)?;
    parts(expression).into_iter().try_for_each(check_and_decode)
}

fn check_step(step: &mut Step) -> Result<(), String> {
    let prefix = match &mut step.node_test {
        _ if step.axis == Axis::Namespace => return Err("the namespace axis is not supported".to_owned()),
        NodeTest::PrefixWildcard(prefix) => Some(names::decode(prefix)),
        NodeTest::Name(name) => {
            *name = names::decode(name);
            name.split_once(':').map(|(prefix, _)| prefix.to_owned())
        }
        _ => None,
    };
    prefix.map_or(Ok(()), |prefix| {
        Err(format!("the prefix {} is not bound. Match by name with *[local-name()=\"...\"]", quoted(&prefix)))
    })
}

pub(super) fn follow_standard(expression: &mut Expr) {
    parts(expression).into_iter().for_each(follow_standard);
    steps(expression).iter_mut().for_each(repair_step);
    let is_path = steps(expression).len() > 1 || matches!(expression, Expr::FilterPath { .. });
    match expression {
        // The children of nested elements come out of document order, and a union sorts them.
        _ if is_path => {
            let nothing = Expr::RootPath { steps: vec![step(Axis::Parent, NodeTest::Node, [])] };
            *expression = Expr::Union(Box::new(std::mem::replace(expression, text(""))), Box::new(nothing));
        }
        // Only a DTD makes an attribute an ID.
        Expr::FunctionCall { name, args } if name == "id" => args.fill(text("")),
        Expr::FunctionCall { name, args } if name == "lang" && args.len() == 1 => {
            *expression = language(args.remove(0))
        }
        _ => {}
    }
}

fn repair_step(target: &mut Step) {
    match (target.axis, &target.node_test) {
        // Without a predicate here, `//a[1]` is read as `(//a)[1]`.
        (Axis::DescendantOrSelf, NodeTest::Node) => target.predicates.push(call("true", [])),
        // A name would also match in any namespace, and match a processing instruction.
        (axis, NodeTest::Name(_)) => {
            let (left, right) = (Box::new(call("namespace-uri", [])), Box::new(text("")));
            target.predicates.insert(0, Expr::BinaryOp { op: BinaryOp::Eq, left, right });
            if axis != Axis::Attribute {
                target.predicates.insert(0, Expr::Path { steps: vec![step(Axis::Self_, NodeTest::Wildcard, [])] });
            }
        }
        _ => {}
    }
}

/// `lang()` in other terms, since the library's never finds the attribute.
fn language(wanted: Expr) -> Expr {
    let attribute = || step(Axis::Attribute, NodeTest::Name("xml:lang".to_owned()), []);
    let nearest = [Expr::Path { steps: vec![attribute()] }, Expr::Number(1.0)];
    let found = Expr::Path { steps: vec![step(Axis::AncestorOrSelf, NodeTest::Wildcard, nearest), attribute()] };
    call("starts-with", [found, wanted].map(|tag| call("concat", [call("lower-case", [tag]), text("-")])))
}

fn steps(expression: &mut Expr) -> &mut [Step] {
    match expression {
        Expr::Path { steps } | Expr::RootPath { steps } | Expr::FilterPath { steps, .. } => steps,
        _ => &mut [],
    }
}

/// The expressions directly inside one.
fn parts(expression: &mut Expr) -> Vec<&mut Expr> {
    match expression {
        Expr::Number(_) | Expr::String(_) | Expr::Variable(_) => Vec::new(),
        Expr::BinaryOp { left, right, .. } | Expr::Union(left, right) => vec![left, right],
        Expr::UnaryNeg(inner) => vec![inner],
        Expr::FunctionCall { args, .. } => args.iter_mut().collect(),
        Expr::Filter { expr, predicates } => predicates.iter_mut().chain([&mut **expr]).collect(),
        Expr::Path { steps } | Expr::RootPath { steps } => predicates(steps).collect(),
        Expr::FilterPath { expr, steps } => predicates(steps).chain([&mut **expr]).collect(),
    }
}

fn predicates(steps: &mut [Step]) -> impl Iterator<Item = &mut Expr> {
    steps.iter_mut().flat_map(|step| &mut step.predicates)
}

fn step<const N: usize>(axis: Axis, node_test: NodeTest, predicates: [Expr; N]) -> Step {
    Step { axis, node_test, predicates: predicates.into() }
}

fn call<const N: usize>(name: &str, args: [Expr; N]) -> Expr {
    Expr::FunctionCall { name: name.to_owned(), args: args.into() }
}

fn text(text: &str) -> Expr {
    Expr::String(text.to_owned())
}
