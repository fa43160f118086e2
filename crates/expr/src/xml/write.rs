//! XML text in the form that .NET writes: double quotes, `<b />` and no added whitespace.

use std::collections::HashMap;

use super::{Document, Id, Kind, Node, declared_prefix, prefix};
use crate::text::TextBuilder;

impl Document<'_> {
    /// A node with all its content, and the namespaces that it inherits. Fails only on the size limit.
    pub fn outer_xml(&self, id: Id) -> Result<String, String> {
        let mut writer = Writer { document: self, out: TextBuilder::default(), bindings: HashMap::new() };
        writer.node(id)?;
        Ok(writer.out.into_string())
    }
}

struct Writer<'a> {
    document: &'a Document<'a>,
    out: TextBuilder,
    /// What the output so far declares for each prefix, innermost last.
    bindings: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Writer<'a> {
    fn node(&mut self, id: Id) -> Result<(), String> {
        let document = self.document;
        let Node { kind, name, text, .. } = &document.nodes[id];
        match kind {
            Kind::Root => document.children(id).try_for_each(|child| self.node(child)),
            Kind::Declaration => {
                self.out.push("<?xml")?;
                self.attributes(id)?;
                self.out.push("?>")
            }
            Kind::Element { self_closing } => {
                self.out.push_all(["<", name])?;
                self.attributes(id)?;
                let declared = self.declare_namespaces(id)?;
                if *self_closing {
                    self.out.push(" />")?;
                } else {
                    self.out.push(">")?;
                    document.children(id).try_for_each(|child| self.node(child))?;
                    self.out.push_all(["</", name, ">"])?;
                }
                for prefix in declared {
                    self.bindings.entry(prefix).or_default().pop();
                }
                Ok(())
            }
            Kind::Attribute => write_attribute(name, text, &mut self.out),
            Kind::Text => write_text(text, &mut self.out),
            Kind::Cdata => self.out.push_all(["<![CDATA[", text, "]]>"]),
            Kind::Comment => self.out.push_all(["<!--", text, "-->"]),
            Kind::Instruction => self.out.push_all(["<?", name, " ", text, "?>"]),
        }
    }

    fn attributes(&mut self, id: Id) -> Result<(), String> {
        self.document.attributes(id).try_for_each(|attribute| self.out.push(" ").and_then(|()| self.node(attribute)))
    }

    /// Adds the declarations that an element had from ancestors outside the output. Returns every prefix that it binds.
    fn declare_namespaces(&mut self, id: Id) -> Result<Vec<&'a str>, String> {
        let tag = &self.document.nodes[id..self.document.attributes(id).end];
        let mut declared = Vec::new();
        for (prefix, attribute) in tag[1..].iter().filter_map(|node| Some((declared_prefix(node.name)?, node))) {
            self.bindings.entry(prefix).or_default().push(&attribute.text);
            declared.push(prefix);
        }
        for node in tag {
            let prefix = prefix(node.name);
            let Some(uri) = node.namespace.as_deref().filter(|_| !matches!(prefix, "xml" | "xmlns")) else { continue };
            let bound = self.bindings.entry(prefix).or_default();
            if bound.is_empty() {
                bound.push(uri);
                declared.push(prefix);
                self.out.push(if prefix.is_empty() { " xmlns" } else { " xmlns:" })?;
                write_attribute(prefix, uri, &mut self.out)?;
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
