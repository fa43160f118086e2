//! `xml` and `xpath`.

use xmloxide::tree::NodeKind;
use xmloxide::xpath::{XPathNode, XPathValue};

use super::call::{Call, Fault, Outcome, reserve};
use crate::envelope::{self, Envelope, XML};
use crate::xml::{Document, attribute_text, text_from_json};
use crate::{Value, View, float_text, xpath};

pub(super) fn xml(call: &Call) -> Outcome {
    const EXPECTED: &str = "XML text or an Object with one key";
    let rewrite = |text: &str| Document::parse(text).and_then(|document| document.outer_xml(document.tree.root()));
    let text = match (call.values[0].view(), Envelope::open(&call.values[0])) {
        (View::String(text), _) => rewrite(text),
        (_, Some(envelope)) => rewrite(&envelope.text()),
        (View::Object(object), None) => text_from_json(object),
        _ => return Err(Fault::needs(0, EXPECTED)),
    };
    let text = text.map_err(|reason| Fault::explained(0, EXPECTED, reason))?;
    envelope::seal(XML, text.as_bytes()).map_err(Fault::TooLarge)
}

pub(super) fn xpath(call: &Call) -> Outcome {
    const EXPECTED: &str = "the result of xml()";
    let envelope = Envelope::open(&call.values[0]).ok_or(Fault::needs(0, EXPECTED))?;
    let text = envelope.text();
    let document = Document::parse(&text).map_err(|reason| Fault::explained(0, EXPECTED, reason))?;
    let item = xpath::evaluate(&document, call.string(1)?);
    Ok(match item.map_err(|reason| Fault::explained(1, "an XPath 1.0 expression", reason))? {
        XPathValue::String(text) => text.into(),
        XPathValue::Boolean(flag) => flag.into(),
        // An empty sum is -0, and adding zero drops the sign.
        XPathValue::Number(number) if number.is_finite() => (number + 0.0).into(),
        // JSON has no NaN.
        XPathValue::Number(number) => float_text(number).into(),
        XPathValue::NodeSet(nodes) => {
            let mut array = Value::array([]);
            for node in nodes {
                array.push(node_value(&document, node).map_err(Fault::TooLarge)?);
                reserve(array.size())?;
            }
            array
        }
    })
}

fn node_value(document: &Document, node: XPathNode) -> Result<Value, String> {
    let id = node.anchor();
    if let XPathNode::Attribute { index, .. } = node {
        return attribute_text(&document.tree.attributes(id)[index as usize]).map(Value::from);
    }
    match &document.tree.node(id).kind {
        NodeKind::Document | NodeKind::Element { .. } => envelope::seal(XML, document.outer_xml(id)?.as_bytes()),
        NodeKind::Text { content } | NodeKind::CData { content } => Ok(content.as_str().into()),
        _ => document.outer_xml(id).map(Value::from),
    }
}
