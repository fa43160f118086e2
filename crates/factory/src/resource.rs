//! Resources as they are loaded, and the model of those that are not pipelines.

use std::sync::Arc;

use pipeshed_expr::Value;

use crate::json::Node;
use crate::reader::Reader;
use crate::{Diagnostic, Dynamic, Parameters, Reference, ResourceKind, Span};

/// What every resource has, whichever file or template it came from.
pub struct Definition {
    pub kind: ResourceKind,
    pub name: Arc<str>,
    pub span: Span,
    pub(crate) properties: Node,
    /// Found while reading it. Checks across resources come on top.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Its file could not be read, so nothing is known of its content.
    pub is_unreadable: bool,
}

impl Definition {
    pub(crate) fn new(kind: ResourceKind, name: &str, span: &Span, properties: Node) -> Definition {
        Definition {
            kind,
            name: name.into(),
            span: span.clone(),
            properties,
            diagnostics: vec![],
            is_unreadable: false,
        }
    }

    /// Stands in for a broken file, so that whatever uses it gets the real cause and not "unknown name".
    pub(crate) fn unreadable(kind: ResourceKind, name: &str, problem: Diagnostic) -> Definition {
        let empty = Node::from_value(&pipeshed_expr::object! {}, &problem.span);
        let definition = Definition::new(kind, name, &problem.span, empty);
        Definition { diagnostics: vec![problem], is_unreadable: true, ..definition }
    }

    /// The resource's `properties` as written, with ARM expressions resolved.
    pub fn to_value(&self) -> Value {
        self.properties.to_value()
    }

    /// Whether a problem lies in this definition.
    pub fn is_place_of(&self, problem: &Diagnostic) -> bool {
        let (own, at) = (&self.properties.span, &problem.span);
        self.diagnostics.iter().any(|each| Arc::ptr_eq(&each.span.file, &at.file) && each.span.range == at.range)
            || (Arc::ptr_eq(&own.file, &at.file) && own.range.contains(&at.range.start))
    }

    /// Where in its file a problem lies, as a JSON pointer.
    pub fn pointer_to(&self, problem: &Diagnostic) -> String {
        let (mut node, mut pointer) = (&self.properties, "/properties".to_owned());
        loop {
            let items = node.items().iter().enumerate().map(|(index, item)| (index.to_string(), item));
            let mut children =
                items.chain(node.entries().iter().map(|(key, item)| (key.replace('~', "~0").replace('/', "~1"), item)));
            let Some((step, child)) = children.find(|(_, child)| child.span.range.contains(&problem.span.range.start))
            else {
                return pointer;
            };
            (node, pointer) = (child, format!("{pointer}/{step}"));
        }
    }

    /// One of them.
    pub fn property(&self, key: &str) -> Option<Value> {
        self.properties.get(key).map(Node::to_value)
    }

    pub fn description(&self) -> Option<&str> {
        self.properties.text("description")
    }

    pub fn folder(&self) -> Option<&str> {
        self.properties.get("folder")?.text("name")
    }
}

/// A dataset, linked service, trigger or data flow.
pub struct Resource {
    pub definition: Definition,
    pub type_name: Arc<str>,
    pub parameters: Parameters,
    /// The parts that a run evaluates.
    pub settings: Dynamic,
    pub references: Vec<Reference>,
}

impl Resource {
    pub(crate) fn read(mut definition: Definition) -> Resource {
        let properties = &definition.properties;
        let mut reader = Reader { allow_gaps: definition.kind != ResourceKind::Dataset, ..Reader::default() };
        let type_name = if definition.is_unreadable { "".into() } else { reader.name(properties, "type") };
        let parameters = Parameters::read(properties, &mut reader);
        let keys: &[&str] = match definition.kind {
            ResourceKind::Dataset => &["typeProperties", "linkedServiceName", "structure"],
            ResourceKind::LinkedService => &["typeProperties"],
            ResourceKind::Trigger => &["pipelines", "pipeline"],
            // Data flows have a language of their own.
            ResourceKind::DataFlow | ResourceKind::Pipeline => &[],
        };
        if definition.kind == ResourceKind::Dataset && !definition.is_unreadable {
            reader.required(properties, "linkedServiceName");
        }
        let settings = keys.iter().map(|key| (Arc::from(*key), reader.optional_dynamic(properties, key))).collect();
        let references = Reference::find_all(properties, keys);
        definition.diagnostics.extend(reader.diagnostics);
        Resource { definition, type_name, parameters, settings: Dynamic::object(settings), references }
    }

    /// As where a template leaves it to a parameter.
    pub fn lacks_type(&self) -> bool {
        self.definition.properties.get("type").is_some_and(|node| node.is_gap())
    }

    /// The linked service that a dataset lives in.
    pub fn linked_service(&self) -> Option<&Reference> {
        self.references.iter().find(|reference| &*reference.path[0] == "linkedServiceName")
    }
}
