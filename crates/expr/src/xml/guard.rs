//! Checks the limits on a stream of tokens, before the parser recurses or builds anything.

use xmlparser::{ElementEnd, Token, Tokenizer};

use crate::{MAX_DEPTH, check_size};

/// A node takes far more memory than its text.
const MAX_NODES: usize = 2_000_000;
/// The parser compares each attribute with all the others on its element.
const MAX_ATTRIBUTES: usize = 1000;
/// The parser searches the declarations in scope whenever one of them ends.
const MAX_NAMESPACES: usize = 256;

/// Returns whether each element, in document order, closes itself. A DTD is refused, so no entity can expand.
pub(super) fn check(text: &str) -> Result<Vec<bool>, String> {
    let mut self_closing = Vec::new();
    // For each open element, the namespace declarations in scope.
    let mut open = Vec::<usize>::new();
    let (mut nodes, mut attributes, mut longest_namespace) = (0_usize, 0, 0);
    for token in Tokenizer::from(text) {
        match token.map_err(|error| error.to_string())? {
            Token::DtdStart { .. } | Token::EmptyDtd { .. } => return Err("a DOCTYPE is not allowed".to_owned()),
            Token::ElementStart { .. } => {
                open.push(open.last().copied().unwrap_or(0));
                attributes = 0;
            }
            Token::Attribute { prefix, local, value, .. } => {
                attributes += 1;
                if let Some(in_scope) = open.last_mut().filter(|_| prefix == "xmlns" || local == "xmlns") {
                    *in_scope += 1;
                    longest_namespace = longest_namespace.max(value.len());
                }
            }
            Token::ElementEnd { end, .. } => {
                if !matches!(end, ElementEnd::Close(..)) {
                    self_closing.push(end == ElementEnd::Empty);
                }
                if end != ElementEnd::Open {
                    open.pop();
                }
                continue;
            }
            _ => {}
        }
        nodes += 1;
        within(open.len(), MAX_DEPTH, "levels")?;
        within(nodes, MAX_NODES, "nodes")?;
        within(attributes, MAX_ATTRIBUTES, "attributes on one element")?;
        within(open.last().copied().unwrap_or(0), MAX_NAMESPACES, "namespace declarations in scope")?;
    }
    // The tree keeps a copy of the namespace on each node.
    check_size(nodes.saturating_mul(longest_namespace))?;
    Ok(self_closing)
}

fn within(count: usize, limit: usize, what: &str) -> Result<(), String> {
    if count > limit { Err(format!("the XML has more than the limit of {limit} {what}")) } else { Ok(()) }
}
