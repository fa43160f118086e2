//! XML to JSON, by Json.NET's conventions.

use indexmap::IndexMap;

use super::{Document, Id, Kind, ROOT, names};
use crate::Value;

impl Document<'_> {
    pub fn to_json(&self) -> Value {
        self.value(ROOT)
    }

    fn value(&self, id: Id) -> Value {
        let node = &self.nodes[id];
        match (node.kind, &self.nodes[id + 1..node.end]) {
            (Kind::Element { self_closing: true }, []) => Value::NULL,
            (_, []) => Value::from(&*node.text),
            (_, [only]) if only.kind == Kind::Text => Value::from(&*only.text),
            _ => self.object(id),
        }
    }

    fn object(&self, id: Id) -> Value {
        let mut groups = IndexMap::<String, Vec<Value>>::new();
        for member in self.attributes(id).chain(self.children(id)) {
            let node = &self.nodes[member];
            let key = match node.kind {
                Kind::Element { .. } => names::decode(node.name),
                Kind::Attribute => format!("@{}", names::decode(node.name)),
                Kind::Declaration | Kind::Instruction => format!("?{}", node.name),
                Kind::Text => "#text".to_owned(),
                Kind::Cdata => "#cdata-section".to_owned(),
                Kind::Comment | Kind::Root => continue,
            };
            groups.entry(key).or_default().push(self.value(member));
        }
        let collapse = |group: Vec<Value>| <[Value; 1]>::try_from(group).map_or_else(Value::from, |[only]| only);
        Value::object(groups.into_iter().map(|(key, group)| (key, collapse(group))))
    }
}
