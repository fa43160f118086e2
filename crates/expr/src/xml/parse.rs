//! Parses XML, and gives the tree the form that .NET's has.

use xmloxide::NodeId;
use xmloxide::parser::{ParseOptions, parse_str_with_options};
use xmloxide::tree::NodeKind;

use super::{Document, full_name, guard};
use crate::MAX_SIZE;
use crate::error::shorten;

impl Document {
    /// Drops text that is only whitespace, except under `xml:space="preserve"`.
    pub fn parse(text: &str) -> Result<Document, String> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let self_closing = guard::check(text)?;
        // The guard has the limits. Without a DTD, no reference is longer than its name.
        let options = ParseOptions::default()
            .max_attributes(u32::MAX)
            .max_attribute_length(MAX_SIZE)
            .max_text_length(MAX_SIZE)
            .max_entity_expansions(u32::MAX);
        let mut tree = parse_str_with_options(text, &options).map_err(|error| {
            format!(
                "{} at line {}, column {}",
                shorten(&error.message, 200),
                error.location.line,
                error.location.column
            )
        })?;
        let root = tree.root();
        tidy(&mut tree, root, false);
        let elements = tree.descendants(root).filter(|&id| tree.is_element(id));
        let self_closing = elements.zip(self_closing).filter_map(|(id, closes)| closes.then_some(id)).collect();
        Ok(Document { tree, self_closing })
    }
}

fn tidy(tree: &mut xmloxide::Document, id: NodeId, keeps_spaces: bool) {
    match &tree.node(id).kind {
        NodeKind::Text { content } if !keeps_spaces && content.trim_ascii().is_empty() => return tree.detach(id),
        // XPath's name() shows this field as it stands.
        NodeKind::Element { name, prefix: Some(prefix), .. } => {
            _ = tree.rename_element(id, &format!("{prefix}:{name}"))
        }
        _ => {}
    }
    let setting = tree.attributes(id).iter().find(|attribute| full_name(attribute) == "xml:space");
    let keeps_spaces = setting.map_or(keeps_spaces, |setting| setting.value == "preserve");
    let mut next = tree.first_child(id);
    while let Some(child) = next {
        next = tree.next_sibling(child);
        tidy(tree, child, keeps_spaces);
    }
}
