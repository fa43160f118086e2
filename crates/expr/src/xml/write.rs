//! XML text in the form that .NET writes: double quotes, `<b />` and no added whitespace.

use std::collections::HashSet;

use xmloxide::NodeId;
use xmloxide::tree::{Attribute, NodeKind};

use super::{Document, full_name};
use crate::text::TextBuilder;

impl Document {
    /// A node with all its content, and the namespaces that it inherits. Fails only on the size limit.
    pub fn outer_xml(&self, id: NodeId) -> Result<String, String> {
        let mut writer = Writer { document: self, out: TextBuilder::default(), bound: HashSet::from(["xml"]) };
        writer.node(id)?;
        Ok(writer.out.into_string())
    }
}

/// `name="value"`. Fails only on the size limit.
pub(crate) fn attribute_text(attribute: &Attribute) -> Result<String, String> {
    let mut out = TextBuilder::default();
    write_attribute(&full_name(attribute), &attribute.value, &mut out)?;
    Ok(out.into_string())
}

struct Writer<'a> {
    document: &'a Document,
    out: TextBuilder,
    /// The prefixes that the open elements of the output declare.
    bound: HashSet<&'a str>,
}

impl<'a> Writer<'a> {
    fn node(&mut self, id: NodeId) -> Result<(), String> {
        let document = self.document;
        match &document.tree.node(id).kind {
            NodeKind::Document => {
                if document.tree.version.is_some() {
                    self.out.push("<?xml")?;
                    document.declaration().into_iter().try_for_each(|(name, value)| self.attribute(name, value))?;
                    self.out.push("?>")?;
                }
                self.children(id)
            }
            NodeKind::Element { name, .. } => self.element(id, name),
            NodeKind::Text { content } => write_text(content, &mut self.out),
            NodeKind::CData { content } => self.out.push_all(["<![CDATA[", content, "]]>"]),
            NodeKind::Comment { content } => self.out.push_all(["<!--", content, "-->"]),
            NodeKind::ProcessingInstruction { target, data } => {
                self.out.push_all(["<?", target, " ", data.as_deref().unwrap_or_default(), "?>"])
            }
            // These need a DTD.
            NodeKind::EntityRef { .. } | NodeKind::DocumentType { .. } => Ok(()),
        }
    }

    fn children(&mut self, id: NodeId) -> Result<(), String> {
        self.document.tree.children(id).try_for_each(|child| self.node(child))
    }

    fn element(&mut self, id: NodeId, name: &str) -> Result<(), String> {
        self.out.push_all(["<", name])?;
        for attribute in self.document.tree.attributes(id) {
            self.attribute(&full_name(attribute), &attribute.value)?;
        }
        let declared = self.declare_namespaces(id)?;
        if self.document.self_closing.contains(&id) {
            self.out.push(" />")?;
        } else {
            self.out.push(">")?;
            self.children(id)?;
            self.out.push_all(["</", name, ">"])?;
        }
        declared.into_iter().for_each(|prefix| _ = self.bound.remove(prefix));
        Ok(())
    }

    fn attribute(&mut self, name: &str, value: &str) -> Result<(), String> {
        self.out.push(" ").and_then(|()| write_attribute(name, value, &mut self.out))
    }

    /// Adds the declarations that an element had from ancestors outside the output. Returns the newly bound prefixes.
    fn declare_namespaces(&mut self, id: NodeId) -> Result<Vec<&'a str>, String> {
        let tree = &self.document.tree;
        let attributes = tree.attributes(id);
        let own = attributes.iter().filter_map(|attribute| match (attribute.prefix.as_deref(), &*attribute.name) {
            (Some("xmlns"), prefix) => Some(prefix),
            (None, "xmlns") => Some(""),
            _ => None,
        });
        let mut declared = Vec::from_iter(own.filter(|prefix| self.bound.insert(prefix)));
        let used = attributes.iter().map(|attribute| (attribute.prefix.as_deref(), attribute.namespace.as_deref()));
        for (prefix, namespace) in [(tree.node_prefix(id), tree.node_namespace(id))].into_iter().chain(used) {
            let prefix = prefix.unwrap_or_default();
            if let Some(namespace) = namespace.filter(|_| self.bound.insert(prefix)) {
                declared.push(prefix);
                self.attribute(&["xmlns", if prefix.is_empty() { "" } else { ":" }, prefix].concat(), namespace)?;
            }
        }
        Ok(declared)
    }
}

pub(super) fn write_attribute(name: &str, value: &str, out: &mut TextBuilder) -> Result<(), String> {
    out.push_all([name, "=\""])?;
    write_escaped(value, &['&', '<', '>', '\r', '\n', '\t', '"'], out)?;
    out.push("\"")
}

pub(super) fn write_text(text: &str, out: &mut TextBuilder) -> Result<(), String> {
    write_escaped(text, &['&', '<', '>', '\r'], out)
}

fn write_escaped(text: &str, special: &[char], out: &mut TextBuilder) -> Result<(), String> {
    let mut written = 0;
    for (at, character) in text.match_indices(special) {
        let reference = match character {
            "&" => "&amp;",
            "<" => "&lt;",
            ">" => "&gt;",
            "\r" => "&#xD;",
            "\n" => "&#xA;",
            "\t" => "&#x9;",
            _ => "&quot;",
        };
        out.push_all([&text[written..at], reference])?;
        written = at + 1;
    }
    out.push(&text[written..])
}
