//! Which nodes a step reaches, and which of those it keeps.

use std::iter::{empty, once, successors};

use crate::xml::{Document, Id, Kind, Node, ROOT, declared_prefix};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Itself,
    Parent,
    Preceding,
    PrecedingSibling,
}

pub(super) enum Test {
    Name(String),
    AnyName,
    AnyNode,
    Text,
    Comment,
    Instruction(Option<String>),
}

impl Axis {
    pub fn named(name: &str) -> Option<Axis> {
        Some(match name {
            "ancestor" => Axis::Ancestor,
            "ancestor-or-self" => Axis::AncestorOrSelf,
            "attribute" => Axis::Attribute,
            "child" => Axis::Child,
            "descendant" => Axis::Descendant,
            "descendant-or-self" => Axis::DescendantOrSelf,
            "following" => Axis::Following,
            "following-sibling" => Axis::FollowingSibling,
            "self" => Axis::Itself,
            "parent" => Axis::Parent,
            "preceding" => Axis::Preceding,
            "preceding-sibling" => Axis::PrecedingSibling,
            _ => return None,
        })
    }

    /// The nodes on this axis from `id`, nearest first.
    pub fn walk<'a>(self, document: &'a Document, id: Id) -> Box<dyn Iterator<Item = Id> + 'a> {
        let nodes = &document.nodes;
        let Node { kind, parent, end, .. } = nodes[id];
        let lineage = successors(Some(id), |&inner| (inner != ROOT).then(|| nodes[inner].parent));
        let is_content = move |other: &Id| nodes[*other].kind != Kind::Attribute;
        match self {
            Axis::Ancestor => Box::new(lineage.skip(1)),
            Axis::AncestorOrSelf => Box::new(lineage),
            Axis::Attribute => {
                Box::new(document.attributes(id).filter(|&other| declared_prefix(nodes[other].name).is_none()))
            }
            Axis::Child => Box::new(document.children(id)),
            Axis::Descendant => Box::new((id + 1..end).filter(is_content)),
            Axis::DescendantOrSelf => Box::new(once(id).chain((id + 1..end).filter(is_content))),
            Axis::Following => Box::new((end..nodes.len()).filter(is_content)),
            Axis::FollowingSibling | Axis::PrecedingSibling if kind == Kind::Attribute => Box::new(empty()),
            Axis::FollowingSibling => Box::new(document.siblings(end..nodes[parent].end)),
            Axis::Itself => Box::new(once(id)),
            Axis::Parent => Box::new(lineage.skip(1).take(1)),
            Axis::Preceding => Box::new((0..id).rev().filter(is_content).filter(move |&other| nodes[other].end <= id)),
            Axis::PrecedingSibling => {
                Box::new(successors(Some(id), |&later| previous_sibling(nodes, later)).skip(1).filter(is_content))
            }
        }
    }
}

/// The node just before `id` is its parent, or else lies in its previous sibling.
fn previous_sibling(nodes: &[Node], id: Id) -> Option<Id> {
    let parent = nodes[id].parent;
    successors(id.checked_sub(1), |&inner| Some(nodes[inner].parent))
        .take_while(|&other| other != parent)
        .find(|&other| nodes[other].parent == parent)
}

impl Test {
    pub fn keeps(&self, node: &Node, axis: Axis) -> bool {
        let is_principal = node.is_element() || axis == Axis::Attribute;
        match self {
            // Only `xml:` parses as a prefix. Without one, a name is in no namespace.
            Test::Name(name) => is_principal && node.name == name && node.namespace.is_some() == name.contains(':'),
            Test::AnyName => is_principal,
            Test::AnyNode => node.kind != Kind::Declaration,
            Test::Text => node.is_text(),
            Test::Comment => node.kind == Kind::Comment,
            Test::Instruction(name) => {
                node.kind == Kind::Instruction && name.as_ref().is_none_or(|name| name == node.name)
            }
        }
    }
}
