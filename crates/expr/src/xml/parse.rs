//! Builds a document from tokens, and checks what the tokenizer leaves open: nesting, references and namespaces.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use xmlparser::{ElementEnd, StrSpan, Token, Tokenizer, XmlCharExt};

use super::{Document, Id, Kind, Node, ROOT, declared_prefix, prefix};
use crate::MAX_DEPTH;
use crate::error::quoted;

/// A node takes far more memory than its text.
const MAX_NODES: usize = 5_000_000;

impl<'a> Document<'a> {
    /// Drops text that is only whitespace. A DTD is refused, so no entity can expand or name a file.
    pub fn parse(text: &'a str) -> Result<Document<'a>, String> {
        let reserved = [("xml", "http://www.w3.org/XML/1998/namespace"), ("xmlns", "http://www.w3.org/2000/xmlns/")];
        let bindings = reserved.into_iter().map(|(prefix, uri)| (prefix, vec![uri.into()])).collect();
        let mut builder = Builder { document: Document { nodes: Vec::new() }, open: Vec::new(), bindings };
        builder.open_node(Kind::Root, "");
        for token in Tokenizer::from(text) {
            builder.accept(token.map_err(|error| error.to_string())?, text)?;
            if builder.document.nodes.len() > MAX_NODES {
                return Err(format!("the XML has more than the limit of {MAX_NODES} nodes"));
            }
        }
        if builder.open.len() > 1 {
            return Err(format!("the element {} is not closed", quoted(builder.current().name)));
        }
        builder.close_node();
        let has_root = builder.document.nodes.iter().any(Node::is_element);
        if has_root { Ok(builder.document) } else { Err("there is no root element".to_owned()) }
    }
}

struct Builder<'a> {
    document: Document<'a>,
    open: Vec<Open>,
    /// Each prefix's namespaces, innermost last.
    bindings: HashMap<&'a str, Vec<Rc<str>>>,
}

#[derive(Clone, Copy, Default)]
struct Open {
    id: Id,
    /// Under `xml:space="preserve"`.
    keeps_spaces: bool,
}

impl<'a> Builder<'a> {
    fn accept(&mut self, token: Token<'a>, source: &'a str) -> Result<(), String> {
        let name = |prefix: StrSpan, local: StrSpan| {
            &source[if prefix.is_empty() { local.start() } else { prefix.start() }..local.end()]
        };
        match token {
            Token::Declaration { version, encoding, standalone, .. } => {
                self.open_node(Kind::Declaration, "xml");
                let standalone = standalone.map(|standalone| if standalone { "yes" } else { "no" });
                let encoding = encoding.map(|encoding| encoding.as_str());
                for (name, value) in
                    [("version", Some(version.as_str())), ("encoding", encoding), ("standalone", standalone)]
                {
                    value.into_iter().for_each(|value| self.add(Kind::Attribute, name, value.into()));
                }
                self.close_node();
            }
            Token::ElementStart { .. } if self.open.len() > MAX_DEPTH => {
                return Err(format!("the XML nests deeper than the limit of {MAX_DEPTH} levels"));
            }
            Token::ElementStart { prefix, local, .. } => {
                self.open_node(Kind::Element { self_closing: false }, name(prefix, local));
            }
            Token::Attribute { prefix, local, value, .. } => self.attribute(name(prefix, local), value.as_str())?,
            Token::ElementEnd { end: ElementEnd::Open, .. } => self.finish_start_tag()?,
            Token::ElementEnd { end: ElementEnd::Empty, .. } => {
                self.finish_start_tag()?;
                self.current().kind = Kind::Element { self_closing: true };
                self.close_node();
            }
            Token::ElementEnd { end: ElementEnd::Close(prefix, local), .. } => {
                let (opened, closed) = (self.current().name, name(prefix, local));
                if opened != closed {
                    return Err(format!("the element {} is closed as {}", quoted(opened), quoted(closed)));
                }
                self.close_node();
            }
            Token::Text { text } if !self.innermost().keeps_spaces && text.trim_ascii().is_empty() => {}
            Token::Text { text } => self.add(Kind::Text, "", resolve_references(unify_lines(text.as_str()))?),
            Token::Cdata { text, .. } => self.add(Kind::Cdata, "", unify_lines(text.as_str())),
            Token::Comment { text, .. } => self.add(Kind::Comment, "", unify_lines(text.as_str())),
            Token::ProcessingInstruction { target, content, .. } => {
                self.add(Kind::Instruction, target.as_str(), content.map_or("", |content| content.as_str()).into());
            }
            _ => return Err("a DOCTYPE is not allowed".to_owned()),
        }
        Ok(())
    }

    fn attribute(&mut self, name: &'a str, raw: &'a str) -> Result<(), String> {
        let blanks = ['\t', '\n', '\r'];
        let spaced = if raw.contains(blanks) { unify_lines(raw).replace(blanks, " ").into() } else { raw.into() };
        let value = resolve_references(spaced)?;
        if let Some(prefix) = declared_prefix(name) {
            self.bindings.entry(prefix).or_default().push(Rc::from(&*value));
        }
        if let Some(open) = self.open.last_mut().filter(|_| name == "xml:space") {
            open.keeps_spaces = value == "preserve";
        }
        self.add(Kind::Attribute, name, value);
        Ok(())
    }

    /// Prefixes resolve only now, since a later attribute can bind the prefix of an earlier one.
    fn finish_start_tag(&mut self) -> Result<(), String> {
        let element = self.innermost().id;
        let mut seen = HashSet::new();
        for node in &mut self.document.nodes[element..] {
            let (prefix, is_attribute) = (prefix(node.name), node.kind == Kind::Attribute);
            if is_attribute && !seen.insert(node.name) {
                return Err(format!("the attribute {} appears twice", quoted(node.name)));
            }
            let bound = self.bindings.get(prefix).and_then(|namespaces| namespaces.last());
            node.namespace = bound.filter(|uri| !(uri.is_empty() || is_attribute && prefix.is_empty())).cloned();
            if node.namespace.is_none() && !prefix.is_empty() {
                return Err(format!("the prefix {} is not declared", quoted(prefix)));
            }
        }
        Ok(())
    }

    fn add(&mut self, kind: Kind, name: &'a str, text: Cow<'a, str>) {
        let (parent, end) = (self.innermost().id, self.document.nodes.len() + 1);
        self.document.nodes.push(Node { kind, name, namespace: None, text, parent, end });
    }

    fn open_node(&mut self, kind: Kind, name: &'a str) {
        let open = Open { id: self.document.nodes.len(), ..self.innermost() };
        self.add(kind, name, Cow::default());
        self.open.push(open);
    }

    fn close_node(&mut self) {
        let id = self.open.pop().map_or(ROOT, |open| open.id);
        self.document.nodes[id].end = self.document.nodes.len();
        for attribute in self.document.attributes(id) {
            if let Some(prefix) = declared_prefix(self.document.nodes[attribute].name) {
                self.bindings.entry(prefix).or_default().pop();
            }
        }
    }

    fn innermost(&self) -> Open {
        self.open.last().copied().unwrap_or_default()
    }

    fn current(&mut self) -> &mut Node<'a> {
        let id = self.innermost().id;
        &mut self.document.nodes[id]
    }
}

fn unify_lines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

fn resolve_references(text: Cow<'_, str>) -> Result<Cow<'_, str>, String> {
    let Some((first, others)) = text.split_once('&') else { return Ok(text) };
    let mut resolved = first.to_owned();
    for part in others.split('&') {
        let (name, rest) = part.split_once(';').ok_or("an ampersand must be written as &amp;")?;
        resolved.push(referenced(name).ok_or_else(|| format!("the reference {} is unknown", quoted(name)))?);
        resolved.push_str(rest);
    }
    Ok(resolved.into())
}

fn referenced(name: &str) -> Option<char> {
    let number = match name {
        "lt" => return Some('<'),
        "gt" => return Some('>'),
        "amp" => return Some('&'),
        "quot" => return Some('"'),
        "apos" => return Some('\''),
        _ => name.strip_prefix('#').filter(|number| !number.contains('+'))?,
    };
    let code = number.strip_prefix('x').map_or_else(|| number.parse(), |hex| u32::from_str_radix(hex, 16));
    char::from_u32(code.ok()?).filter(XmlCharExt::is_xml_char)
}
