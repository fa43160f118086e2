//! Counts of a document's nodes, from which the cost of an XPath follows.

use std::collections::HashMap;

use xmloxide::xpath::ast::{Axis, NodeTest, Step};
use xmloxide::{Document, NodeId};

/// Copying this much text takes about as long as visiting a node.
pub(super) const BYTES_PER_STEP: f64 = 16.0;

/// The nodes that one node test can match.
#[derive(Clone, Copy, Default)]
pub(super) struct Class {
    pub count: f64,
    /// The most under one parent.
    pub siblings: f64,
    /// The steps that it takes to read the text of them all.
    pub text: f64,
}

#[derive(Clone, Copy, Hash, PartialEq, Eq)]
enum Key<'a> {
    Any,
    Element(&'a str),
    Attribute(&'a str),
    AnyAttribute,
    /// Text, a comment or a processing instruction.
    Leaf,
}

#[derive(Default)]
pub(super) struct Census<'a> {
    /// With each class, the last parent seen and its members so far.
    classes: HashMap<Key<'a>, (Class, Option<NodeId>, f64)>,
    pub depth: f64,
    pub root: Class,
}

impl<'a> Census<'a> {
    pub fn of(tree: &'a Document) -> Census<'a> {
        let mut census = Census::default();
        let text = census.visit(tree, tree.root(), 1.0);
        census.root = Class { count: 1.0, siblings: 1.0, text };
        census.add([Key::Any], None, text);
        census
    }

    pub fn all(&self) -> Class {
        self.class(Key::Any)
    }

    pub fn matching(&self, step: &'a Step) -> Class {
        self.class(match (step.axis, &step.node_test) {
            (Axis::Attribute, NodeTest::Name(name)) => Key::Attribute(name),
            (Axis::Attribute, _) => Key::AnyAttribute,
            (_, NodeTest::Name(name)) => Key::Element(name),
            (_, NodeTest::Text | NodeTest::Comment | NodeTest::ProcessingInstruction(_)) => Key::Leaf,
            _ => Key::Any,
        })
    }

    fn class(&self, key: Key<'a>) -> Class {
        self.classes.get(&key).map(|(class, ..)| *class).unwrap_or_default()
    }

    /// Counts what is inside a node, and returns the steps that reading its text takes.
    fn visit(&mut self, tree: &'a Document, id: NodeId, depth: f64) -> f64 {
        self.depth = self.depth.max(depth);
        let reading = |text: &str| 1.0 + text.len() as f64 / BYTES_PER_STEP;
        // Each subtree is counted first, so that nothing comes between siblings.
        let children = Vec::from_iter(tree.children(id).map(|child| (child, self.visit(tree, child, depth + 1.0))));
        for attribute in tree.attributes(id) {
            self.add(
                [Key::Any, Key::AnyAttribute, Key::Attribute(&attribute.name)],
                Some(id),
                reading(&attribute.value),
            );
        }
        for &(child, text) in &children {
            let key = tree.node_name(child).filter(|_| tree.is_element(child)).map_or(Key::Leaf, Key::Element);
            self.add([Key::Any, key], Some(id), text);
        }
        reading(tree.node_text(id).unwrap_or_default()) + children.iter().map(|(_, text)| text).sum::<f64>()
    }

    fn add<const N: usize>(&mut self, keys: [Key<'a>; N], parent: Option<NodeId>, text: f64) {
        for key in keys {
            let (class, last_parent, run) = self.classes.entry(key).or_default();
            *run = if std::mem::replace(last_parent, parent) == parent { *run + 1.0 } else { 1.0 };
            *class = Class { count: class.count + 1.0, siblings: class.siblings.max(*run), text: class.text + text };
        }
    }
}
