//! Bounds an XPath's work before it runs. The library cannot be stopped, and each nested search multiplies its time.

use xmloxide::Document;
use xmloxide::xpath::ast::{Axis, BinaryOp, Expr, Step};

use super::census::{BYTES_PER_STEP, Census, Class};

const MAX_STEPS: f64 = 1e8;

pub(super) fn check(tree: &Document, expression: &Expr) -> Result<(), String> {
    let mut estimate = Estimate { census: Census::of(tree), steps: 0.0 };
    let root = Bound::nodes(1.0, 1.0, 1.0, estimate.census.root);
    estimate.value(expression, &root);
    if estimate.steps <= MAX_STEPS {
        return Ok(());
    }
    Err(format!(
        "on this document the XPath could take more than the limit of {MAX_STEPS} steps. \
         Avoid a search that is repeated for each node, such as // inside [...]"
    ))
}

/// Upper bounds on an expression's results. In a predicate it has one result for each candidate.
#[derive(Clone, Copy, Default)]
struct Bound {
    /// The nodes in all the results together.
    total: f64,
    /// The nodes in one result.
    each: f64,
    /// How many of the results hold the same node.
    repeats: f64,
    class: Class,
    /// The steps that it takes to read all the results as text.
    text: f64,
}

impl Bound {
    fn nodes(total: f64, each: f64, repeats: f64, class: Class) -> Bound {
        Bound { total, each, repeats, class, text: repeats * class.text }
    }

    fn scalar(text: f64) -> Bound {
        Bound { each: 1.0, text, ..Bound::default() }
    }
}

struct Estimate<'a> {
    census: Census<'a>,
    steps: f64,
}

impl<'a> Estimate<'a> {
    fn value(&mut self, expression: &'a Expr, context: &Bound) -> Bound {
        let runs = context.total;
        let bound = match expression {
            Expr::Number(_) | Expr::Variable(_) => Bound::scalar(0.0),
            Expr::String(text) => Bound::scalar(runs * text.len() as f64 / BYTES_PER_STEP),
            Expr::UnaryNeg(inner) => Bound::scalar(self.value(inner, context).text),
            Expr::BinaryOp { op, left, right } => self.operation(*op, left, right, context),
            Expr::FunctionCall { name, args } => self.call(name, args, context),
            Expr::Union(left, right) => self.union(left, right, context),
            Expr::Path { steps } => self.path(*context, steps, runs),
            Expr::RootPath { steps } => self.path(Bound::nodes(runs, 1.0, runs, self.census.root), steps, runs),
            Expr::FilterPath { expr, steps } => {
                let start = self.value(expr, context);
                self.path(start, steps, runs)
            }
            Expr::Filter { expr, predicates } => {
                let candidates = self.value(expr, context);
                self.filter(candidates, predicates, runs)
            }
        };
        self.steps += runs + bound.text;
        bound
    }

    fn operation(&mut self, operator: BinaryOp, left: &'a Expr, right: &'a Expr, context: &Bound) -> Bound {
        use BinaryOp::{Eq, Gt, Gte, Lt, Lte, Neq};
        let (left, right) = (self.value(left, context), self.value(right, context));
        if matches!(operator, Eq | Neq | Lt | Lte | Gt | Gte) && left.total > 0.0 && right.total > 0.0 {
            // Two sets of nodes are compared pair by pair.
            self.steps += left.each * right.text;
        }
        Bound::scalar(0.0)
    }

    fn call(&mut self, name: &str, arguments: &'a [Expr], context: &Bound) -> Bound {
        let texts = Vec::from_iter(arguments.iter().map(|argument| self.value(argument, context).text));
        match (name, arguments) {
            // Each character is looked up in the second argument.
            ("translate", [_, Expr::String(letters), _]) => self.steps += texts[0] * letters.len() as f64,
            ("translate", [_, _, _]) => self.steps += texts[0] * texts[1] * BYTES_PER_STEP,
            ("lang", _) => self.steps += context.total * self.census.depth,
            ("string" | "normalize-space" | "string-length" | "number", []) => return Bound::scalar(context.text),
            _ => {}
        }
        Bound::scalar(texts.iter().sum())
    }

    fn union(&mut self, left: &'a Expr, right: &'a Expr, context: &Bound) -> Bound {
        let (left, right) = (self.value(left, context), self.value(right, context));
        let class = Class {
            count: left.class.count + right.class.count,
            siblings: left.class.siblings + right.class.siblings,
            text: left.class.text + right.class.text,
        };
        let repeats = context.total.min(left.repeats + right.repeats);
        Bound::nodes(left.total + right.total, left.each + right.each, repeats, class)
    }

    fn path(&mut self, start: Bound, steps: &'a [Step], runs: f64) -> Bound {
        steps.iter().fold(start, |from, step| self.step(from, step, runs))
    }

    fn step(&mut self, from: Bound, step: &'a Step, runs: f64) -> Bound {
        let (all, depth) = (self.census.all(), self.census.depth);
        let class = if step.axis == Axis::Self_ { from.class } else { self.census.matching(step) };
        // From one node: the nodes visited, and those matched. Then, from how many nodes one can be reached.
        let (visited, matched, sources) = match step.axis {
            Axis::Self_ => (1.0, 1.0, 1.0),
            Axis::Parent => (1.0, 1.0, from.class.siblings),
            Axis::Child | Axis::Attribute | Axis::Namespace => (all.siblings, class.siblings, 1.0),
            Axis::Descendant | Axis::DescendantOrSelf => (all.count, class.count, depth),
            Axis::Ancestor | Axis::AncestorOrSelf => (depth, depth, from.class.count),
            Axis::FollowingSibling | Axis::PrecedingSibling => (all.siblings, class.siblings, from.class.siblings),
            Axis::Following | Axis::Preceding => (all.count, class.count, from.class.count),
        };
        let repeats = from.total.min(from.repeats * sources);
        self.steps += from.total + (from.total * visited).min(repeats * all.count);
        let candidates = Bound::nodes((from.total * matched).min(repeats * class.count), matched, repeats, class);
        let kept = self.filter(candidates, &step.predicates, from.total);
        // A result holds no node twice.
        let each = class.count.min(from.each * kept.each);
        Bound::nodes(kept.total.min(runs * each), each, repeats.min(runs), class)
    }

    /// The `candidates` come in `lists`, and a position keeps one from each.
    fn filter(&mut self, mut candidates: Bound, predicates: &'a [Expr], lists: f64) -> Bound {
        for predicate in predicates {
            self.value(predicate, &Bound { each: 1.0, ..candidates });
            if matches!(predicate, Expr::Number(_)) {
                candidates = Bound { total: candidates.total.min(lists), each: 1.0, ..candidates };
            }
        }
        candidates
    }
}
