//! XML documents, and their mapping to and from JSON.

mod from_json;
mod names;
mod parse;
mod to_json;
mod write;

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

pub(crate) use from_json::text_from_json;

/// A position in a document, so that ids sort in document order.
pub(crate) type Id = usize;

pub(crate) const ROOT: Id = 0;

/// The nodes in document order: an element, then its attributes, then its content.
pub(crate) struct Document<'a> {
    pub nodes: Vec<Node<'a>>,
}

pub(crate) struct Node<'a> {
    pub kind: Kind,
    /// With its prefix, if it has one.
    pub name: &'a str,
    pub namespace: Option<Rc<str>>,
    pub text: Cow<'a, str>,
    pub parent: Id,
    /// One past the last descendant.
    pub end: Id,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Root,
    /// `<?xml ...?>`, whose version and encoding are its attributes.
    Declaration,
    /// `<a/>` and `<a></a>` differ in JSON.
    Element {
        self_closing: bool,
    },
    Attribute,
    Text,
    Cdata,
    Comment,
    Instruction,
}

impl Node<'_> {
    pub fn is_element(&self) -> bool {
        matches!(self.kind, Kind::Element { .. })
    }

    pub fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Cdata)
    }

    pub fn local_name(&self) -> &str {
        self.name.split_once(':').map_or(self.name, |(_, local)| local)
    }
}

fn prefix(name: &str) -> &str {
    name.split_once(':').map_or("", |(prefix, _)| prefix)
}

/// The prefix that an attribute called `xmlns` or `xmlns:prefix` binds.
pub(crate) fn declared_prefix(attribute: &str) -> Option<&str> {
    if attribute == "xmlns" { Some("") } else { attribute.strip_prefix("xmlns:") }
}

impl Document<'_> {
    pub fn attributes(&self, id: Id) -> Range<Id> {
        let count =
            self.nodes[id + 1..self.nodes[id].end].iter().take_while(|node| node.kind == Kind::Attribute).count();
        id + 1..id + 1 + count
    }

    pub fn children(&self, id: Id) -> impl Iterator<Item = Id> {
        self.siblings(self.attributes(id).end..self.nodes[id].end)
    }

    /// The node at the start of `range`, and its later siblings inside it.
    pub fn siblings(&self, range: Range<Id>) -> impl Iterator<Item = Id> {
        let inside = move |id: Id| (id < range.end).then_some(id);
        std::iter::successors(inside(range.start), move |&id| inside(self.nodes[id].end))
    }
}
