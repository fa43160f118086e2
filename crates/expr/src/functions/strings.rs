//! Building, cutting and recasing text.

use super::call::{Call, Fault, Outcome, reserve};
use super::utf16;
use crate::Value;
use crate::error::counted;
use crate::text::TextBuilder;

pub(super) fn concat(call: &Call) -> Outcome {
    match call.values {
        [only] if only.as_str().is_some() => Ok(only.clone()),
        values => joined(values, ""),
    }
}

pub(super) fn join(call: &Call) -> Outcome {
    joined(call.array(0)?, call.string(1)?)
}

fn joined(values: &[Value], separator: &str) -> Outcome {
    // Other types show their length only as they are written, and the builder stops those.
    let separators = separator.len().saturating_mul(values.len().saturating_sub(1));
    reserve(values.iter().filter_map(Value::as_str).map(str::len).fold(separators, usize::saturating_add))?;
    let mut text = TextBuilder::default();
    for (index, value) in values.iter().enumerate() {
        let before = if index == 0 { "" } else { separator };
        text.push(before).and_then(|()| text.push_value(value)).map_err(Fault::TooLarge)?;
    }
    Ok(text.finish())
}

pub(super) fn substring(call: &Call) -> Outcome {
    let (text, start) = (call.string(0)?, call.count(1)?);
    let total = utf16::length(text);
    let outside =
        |index, expected| Fault::explained(index, expected, format!("the text has {}", counted(total, "character")));
    if start >= total {
        return Err(outside(1, "a start inside the text"));
    }
    let length = if call.values.len() > 2 { call.count(2)? } else { total - start };
    if length > total - start {
        return Err(outside(2, "a length that ends inside the text"));
    }
    Ok(utf16::slice(text, start..start + length))
}

pub(super) fn replace(call: &Call) -> Outcome {
    let (text, old, new) = (call.string(0)?, call.string(1)?, call.string(2)?);
    if old.is_empty() {
        return Err(Fault::needs(1, "a String that is not empty"));
    }
    if new.len() > old.len() {
        reserve(text.matches(old).count().saturating_mul(new.len() - old.len()).saturating_add(text.len()))?;
    }
    Ok(text.replace(old, new).into())
}

pub(super) fn split(call: &Call) -> Outcome {
    let (text, separator) = (call.string(0)?, call.string(1)?);
    if separator.is_empty() {
        return Ok(Value::array([text.into()]));
    }
    reserve(text.len() + text.matches(separator).count() * size_of::<Value>())?;
    Ok(Value::array(text.split(separator).map(Value::from)))
}

pub(super) fn to_lower(call: &Call) -> Outcome {
    Ok(String::from_iter(call.string(0)?.chars().map(lower)).into())
}

pub(super) fn to_upper(call: &Call) -> Outcome {
    Ok(String::from_iter(call.string(0)?.chars().map(upper)).into())
}

/// Unicode's simple mapping. Only `İ` has a longer full one, which starts with the simple one.
pub(super) fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

/// Unicode's simple mapping: one character for one, so `ß` stays.
pub(super) fn upper(character: char) -> char {
    let after = |distance| char::from_u32(u32::from(character) + distance).unwrap_or(character);
    let mut full = character.to_uppercase();
    match (full.len(), character) {
        (1, _) => full.next().unwrap_or(character),
        // Greek with an iota subscript has a simple mapping besides the full one.
        (_, 'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ') => after(8),
        (_, 'ᾳ' | 'ῃ' | 'ῳ') => after(9),
        _ => character,
    }
}

pub(super) fn guid(call: &Call) -> Outcome {
    let bits = u128::from(call.context.random()) << 64 | u128::from(call.context.random());
    let guid = uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid();
    let text = match call.optional_string(0)?.unwrap_or("D") {
        "D" => guid.to_string(),
        "N" => guid.simple().to_string(),
        "B" => guid.braced().to_string(),
        "P" => format!("({guid})"),
        "X" => {
            let (first, second, third, bytes) = guid.as_fields();
            let bytes = bytes.map(|byte| format!("{byte:#04x}")).join(",");
            format!("{{{first:#010x},{second:#06x},{third:#06x},{{{bytes}}}}}")
        }
        _ => return Err(Fault::needs(0, "the format 'D', 'N', 'B', 'P' or 'X'")),
    };
    Ok(text.into())
}
