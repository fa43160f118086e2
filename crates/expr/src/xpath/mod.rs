//! XPath 1.0 by `xmloxide`, with no variables and no prefixes bound.

mod census;
mod cost;
mod parse;
mod repair;

use xmloxide::xpath::{XPathContext, XPathValue};

use crate::error::shorten;
use crate::xml::Document;

pub(crate) fn evaluate(document: &Document, path: &str) -> Result<XPathValue, String> {
    let mut expression = parse::parse(path)?;
    repair::check_and_decode(&mut expression)?;
    cost::check(&document.tree, &expression)?;
    repair::follow_standard(&mut expression);
    let context = XPathContext::new(&document.tree, document.tree.root());
    context.evaluate(&expression).map_err(|error| shorten(&error.to_string(), 200))
}
