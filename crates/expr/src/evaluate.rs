//! Walks an expression with a stack of its own, so that nesting is bounded only by the expression's length.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::access::access;
use crate::functions::{self, Call, Function};
use crate::tree::{Kind, Node, NodeId};
use crate::{Context, Error, MAX_SIZE, Value};

/// The most bytes in operands that wait for their call, each of which may be as large as a value can be.
const MAX_WAITING: usize = 4 * MAX_SIZE;

/// A node under way. Its operands so far are the values from `base` on.
#[derive(Clone, Copy)]
struct Frame {
    node: NodeId,
    base: usize,
}

pub(crate) fn evaluate(source: &Arc<str>, nodes: &[Node], root: NodeId, context: &dyn Context) -> Result<Value, Error> {
    let evaluator = Evaluator { source, nodes, context };
    let mut callers = SmallVec::<[Frame; 16]>::new();
    let mut values = SmallVec::<[Value; 16]>::new();
    let mut waiting = 0_usize;
    let mut frame = Frame { node: root, base: 0 };
    loop {
        let (node, operands) = (&nodes[frame.node], &values[frame.base..]);
        if let Some(operand) = next_operand(node, operands) {
            callers.push(frame);
            frame = Frame { node: operand, base: values.len() };
            continue;
        }
        let value = evaluator.apply(node, operands)?;
        let Some(caller) = callers.pop() else { return Ok(value) };

        // Only what a context bundles, such as `pipeline()`, can be larger than one value may be.
        let counted = |value: &Value| value.size().min(MAX_SIZE);
        waiting = waiting - operands.iter().map(counted).sum::<usize>() + counted(&value);
        if waiting > MAX_WAITING {
            let message = format!("the arguments together are larger than the limit of {} MiB", MAX_WAITING >> 20);
            return Err(evaluator.error(&nodes[caller.node], message));
        }
        values.truncate(frame.base);
        values.push(value);
        frame = caller;
    }
}

fn next_operand(node: &Node, evaluated: &[Value]) -> Option<NodeId> {
    match &node.kind {
        Kind::Access { target, key, .. } => [*target, *key].get(evaluated.len()).copied(),
        Kind::Call { function: Some(function), arguments, .. } if function.arity.allows(arguments.len()) => {
            arguments.get((function.next_argument)(evaluated)?).copied()
        }
        Kind::Call { .. } | Kind::Literal(_) => None,
    }
}

struct Evaluator<'a> {
    source: &'a Arc<str>,
    nodes: &'a [Node],
    context: &'a dyn Context,
}

impl Evaluator<'_> {
    fn apply(&self, node: &Node, operands: &[Value]) -> Result<Value, Error> {
        match &node.kind {
            Kind::Literal(value) => Ok(value.clone()),
            Kind::Access { optional, .. } => {
                access(&operands[0], &operands[1], *optional).map_err(|message| self.error(node, message))
            }
            Kind::Call { function: Some(function), arguments, .. } => self.call(node, function, arguments, operands),
            Kind::Call { function: None, name, .. } => {
                let (message, help) = functions::explain_unknown(&self.source[name.clone()]);
                let message = help.map_or(message.clone(), |help| format!("{message}. {help}"));
                Err(Error::new(self.source, name.clone(), message))
            }
        }
    }

    /// The one place where results become secret, and where secrets are kept out of a function's errors.
    fn call(&self, node: &Node, function: &Function, arguments: &[NodeId], values: &[Value]) -> Result<Value, Error> {
        if !function.arity.allows(arguments.len()) {
            return Err(self.error(node, function.explain_count(arguments.len())));
        }
        let secret = values.iter().any(Value::has_secret);
        let value = (function.run)(&Call { values, context: self.context }).map_err(|fault| {
            let culprit = fault.argument().map_or(node, |index| &self.nodes[arguments[index]]);
            self.error(culprit, fault.message(function.name, values))
        })?;
        if !function.reads_scope {
            value.check_limits().map_err(|message| self.error(node, message))?;
        }
        Ok(value.secret_if(secret && !function.keeps_flags))
    }

    fn error(&self, node: &Node, message: String) -> Error {
        Error::new(self.source, node.span.clone(), message)
    }
}
