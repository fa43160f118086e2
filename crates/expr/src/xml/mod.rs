//! XML documents on `xmloxide`'s tree, and their mapping to and from JSON.

mod from_json;
mod guard;
pub(crate) mod names;
mod parse;
mod to_json;
mod write;

use std::borrow::Cow;
use std::collections::HashSet;

pub(crate) use from_json::text_from_json;
pub(crate) use write::attribute_text;
use xmloxide::NodeId;
use xmloxide::tree::Attribute;

pub(crate) struct Document {
    /// An element's name includes its prefix.
    pub tree: xmloxide::Document,
    /// `<a/>` and `<a></a>` differ in JSON, and the tree does not tell them apart.
    self_closing: HashSet<NodeId>,
}

impl Document {
    /// The attributes of `<?xml ...?>`, or none if the text had no declaration.
    fn declaration(&self) -> Vec<(&'static str, &str)> {
        let tree = &self.tree;
        let standalone = tree.standalone.map(|standalone| if standalone { "yes" } else { "no" });
        [("version", tree.version.as_deref()), ("encoding", tree.encoding.as_deref()), ("standalone", standalone)]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }
}

fn full_name(attribute: &Attribute) -> Cow<'_, str> {
    match &attribute.prefix {
        Some(prefix) => format!("{prefix}:{}", attribute.name).into(),
        None => attribute.name.as_str().into(),
    }
}
