//! XML to JSON, by Json.NET's conventions.

use indexmap::IndexMap;
use xmloxide::NodeId;
use xmloxide::tree::NodeKind;

use super::{Document, full_name, names};
use crate::Value;

impl Document {
    pub fn to_json(&self) -> Value {
        let attributes = self.declaration().into_iter().map(|(name, value)| (format!("@{name}"), value.into()));
        let declaration = self.tree.version.is_some().then(|| ("?xml".to_owned(), Value::object(attributes)));
        grouped(declaration.into_iter().chain(self.members(self.tree.root())))
    }

    fn element(&self, id: NodeId) -> Value {
        let mut children = self.tree.children(id).map(|child| &self.tree.node(child).kind);
        match (self.tree.attributes(id), children.next(), children.next()) {
            ([], None, _) if self.self_closing.contains(&id) => Value::NULL,
            ([], None, _) => "".into(),
            ([], Some(NodeKind::Text { content }), None) => content.as_str().into(),
            _ => grouped(self.members(id)),
        }
    }

    fn members(&self, id: NodeId) -> impl Iterator<Item = (String, Value)> {
        let attributes = (self.tree.attributes(id).iter())
            .map(|attribute| (format!("@{}", names::decode(&full_name(attribute))), attribute.value.as_str().into()));
        attributes.chain(self.tree.children(id).filter_map(|child| self.member(child)))
    }

    fn member(&self, id: NodeId) -> Option<(String, Value)> {
        Some(match &self.tree.node(id).kind {
            NodeKind::Element { name, .. } => (names::decode(name), self.element(id)),
            NodeKind::Text { content } => ("#text".to_owned(), content.as_str().into()),
            NodeKind::CData { content } => ("#cdata-section".to_owned(), content.as_str().into()),
            NodeKind::ProcessingInstruction { target, data } => {
                (format!("?{target}"), data.as_deref().unwrap_or_default().into())
            }
            _ => return None,
        })
    }
}

/// An object in which a repeated key holds an array.
fn grouped(members: impl Iterator<Item = (String, Value)>) -> Value {
    let mut groups = IndexMap::<String, Vec<Value>>::new();
    members.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    let collapse = |group: Vec<Value>| <[Value; 1]>::try_from(group).map_or_else(Value::from, |[only]| only);
    Value::object(groups.into_iter().map(|(key, group)| (key, collapse(group))))
}
