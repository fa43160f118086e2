//! Parsed expressions. Nodes sit side by side in one list, so no depth of nesting makes anything recurse.

use std::ops::Range;

use crate::Value;
use crate::functions::Function;

/// A position in a template's list of nodes.
pub(crate) type NodeId = usize;

#[derive(Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Literal(Value),
    /// An unknown function has no `function`. It is an error only once the call runs.
    Call {
        function: Option<&'static Function>,
        name: Range<usize>,
        arguments: Vec<NodeId>,
    },
    /// Both `target[key]` and `target.key`, whose key is a string literal.
    Access {
        target: NodeId,
        key: NodeId,
        optional: bool,
    },
}
