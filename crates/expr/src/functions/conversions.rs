//! From one type to another.

use super::call::{Call, Fault, Outcome};
use crate::envelope::Envelope;
use crate::number::Decimal;
use crate::xml::Document;
use crate::{Value, View, parse_json};

pub(super) fn float(call: &Call) -> Outcome {
    const EXPECTED: &str = "a number, a Boolean or the text of a number";
    let float = match call.values[0].view() {
        View::Bool(flag) => Some(f64::from(flag)),
        View::String(text) => {
            let text = text.trim();
            // Ledgers write `5-`.
            let signed = match text.strip_suffix(['+', '-']) {
                Some(digits) => &[&text[digits.len()..], digits.trim_end()].concat(),
                None => text,
            };
            ungrouped(signed, EXPECTED)?.parse::<f64>().ok().filter(|float| float.is_finite())
        }
        _ => call.number(0).ok(),
    };
    float.map(Value::from).ok_or(Fault::needs(0, EXPECTED))
}

pub(super) fn int(call: &Call) -> Outcome {
    const EXPECTED: &str = "a whole number that fits 64 bits";
    let int = match call.values[0].view() {
        View::Int(int) => Some(int),
        View::Bool(flag) => Some(i64::from(flag)),
        View::Float(float) if float.fract() == 0.0 => i64::try_from(float as i128).ok(),
        View::String(text) | View::Exact(text) => {
            Decimal::parse(&ungrouped(text.trim(), EXPECTED)?).and_then(|decimal| decimal.to_int())
        }
        _ => None,
    };
    int.map(Value::from).ok_or(Fault::needs(0, EXPECTED))
}

/// Drops commas that separate thousands. Azure drops every comma, and so reads `1,5` as 15.
fn ungrouped(text: &str, expected: &'static str) -> Outcome<String> {
    let unsigned = text.trim_start_matches(['+', '-']);
    let (whole, rest) = unsigned.split_at(unsigned.find(['.', 'e', 'E']).unwrap_or(unsigned.len()));
    let well_grouped = whole.split_once(',').is_none_or(|(first, others)| {
        (1..=3).contains(&first.len()) && !first.starts_with('0') && others.split(',').all(|group| group.len() == 3)
    });
    if !well_grouped || rest.contains(',') {
        return Err(Fault::explained(
            0,
            expected,
            "a comma can only separate thousands, and the decimal mark is a point",
        ));
    }
    Ok(text.replace(',', ""))
}

pub(super) fn boolean(call: &Call) -> Outcome {
    let flag = match call.values[0].view() {
        View::Bool(flag) => Some(flag),
        View::String(text) => text.trim().to_ascii_lowercase().parse().ok(),
        _ => call.number(0).ok().map(|number| number != 0.0),
    };
    flag.map(Value::from).ok_or(Fault::needs(0, "a Boolean, a number, 'true' or 'false'"))
}

pub(super) fn json(call: &Call) -> Outcome {
    const EXPECTED: &str = "JSON text";
    let value = &call.values[0];
    let parsed = match (value.view(), Envelope::open(value)) {
        (View::String(text), _) => parse_json(text),
        (_, Some(envelope)) if envelope.is_xml() => Document::parse(&envelope.text()).map(|xml| xml.to_json()),
        (_, Some(envelope)) => parse_json(&envelope.text()),
        (View::Array(_) | View::Object(_), None) => Ok(value.clone()),
        _ => return Err(Fault::needs(0, EXPECTED)),
    };
    parsed.map_err(|reason| Fault::explained(0, EXPECTED, reason))
}
