//! `xml` and `xpath`.

use super::call::{Call, Fault, Outcome, reserve};
use crate::envelope::{self, Envelope, XML};
use crate::xml::{Document, Id, Kind, ROOT, text_from_json};
use crate::xpath::{self, Item};
use crate::{Value, View, float_text};

pub(super) fn xml(call: &Call) -> Outcome {
    const EXPECTED: &str = "XML text or an Object with one key";
    let rewrite = |text: &str| Document::parse(text)?.outer_xml(ROOT);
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
        Item::Text(text) => text.into(),
        Item::Bool(flag) => flag.into(),
        Item::Number(number) if number.is_finite() => number.into(),
        // JSON has no NaN.
        Item::Number(number) => float_text(number).into(),
        Item::Nodes(nodes) => {
            let mut array = Value::array([]);
            for id in nodes {
                array.push(node_value(&document, id).map_err(Fault::TooLarge)?);
                reserve(array.size())?;
            }
            array
        }
    })
}

fn node_value(document: &Document, id: Id) -> Result<Value, String> {
    let node = &document.nodes[id];
    match node.kind {
        Kind::Root | Kind::Element { .. } => envelope::seal(XML, document.outer_xml(id)?.as_bytes()),
        Kind::Text | Kind::Cdata => Ok(Value::from(&*node.text)),
        _ => document.outer_xml(id).map(Value::from),
    }
}
