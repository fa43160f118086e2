//! Functions over arrays and objects, and over strings as lists of characters.

use std::collections::HashSet;
use std::ops::Range;

use super::call::{Call, Fault, Outcome};
use super::utf16;
use crate::equality::Strict;
use crate::{Map, Value, View};

const SEQUENCE: &str = "a String or an Array";
const COLLECTION: &str = "a String, an Array or an Object";

pub(super) fn contains(call: &Call) -> Outcome {
    let found = match call.values[0].view() {
        View::String(text) => text.contains(call.string(1)?),
        View::Array(items) => items.iter().any(|item| Strict(item) == Strict(&call.values[1])),
        View::Object(_) => call.values[0].peek(call.string(1)?).is_some(),
        _ => return Err(Fault::needs(0, COLLECTION)),
    };
    Ok(found.into())
}

pub(super) fn length(call: &Call) -> Outcome {
    sequence_length(&call.values[0]).map(Value::from)
}

fn sequence_length(sequence: &Value) -> Outcome<usize> {
    match sequence.view() {
        View::String(text) => Ok(utf16::length(text)),
        View::Array(items) => Ok(items.len()),
        _ => Err(Fault::needs(0, SEQUENCE)),
    }
}

pub(super) fn empty(call: &Call) -> Outcome {
    let empty = match call.values[0].view() {
        View::Null => true,
        View::String(text) => text.is_empty(),
        View::Array(items) => items.is_empty(),
        View::Object(entries) => entries.is_empty(),
        _ => return Err(Fault::needs(0, COLLECTION)),
    };
    Ok(empty.into())
}

pub(super) fn first(call: &Call) -> Outcome {
    element(&call.values[0], 0)
}

pub(super) fn last(call: &Call) -> Outcome {
    element(&call.values[0], sequence_length(&call.values[0])?.saturating_sub(1))
}

fn element(sequence: &Value, index: usize) -> Outcome {
    let element = match sequence.view() {
        View::Array(items) => items.get(index).cloned().unwrap_or_default(),
        _ => part(sequence, index..index + 1)?,
    };
    Ok(element.secret_if(sequence.is_secret()))
}

pub(super) fn take(call: &Call) -> Outcome {
    part(&call.values[0], 0..call.count(1)?)
}

pub(super) fn skip(call: &Call) -> Outcome {
    part(&call.values[0], call.count(1)?..usize::MAX)
}

fn part(sequence: &Value, range: Range<usize>) -> Outcome {
    match sequence.view() {
        View::String(text) => Ok(utf16::slice(text, range)),
        View::Array(items) => Ok(Value::array(items.iter().take(range.end).skip(range.start).cloned())),
        _ => Err(Fault::needs(0, SEQUENCE)),
    }
}

pub(super) fn array(call: &Call) -> Outcome {
    let value = call.values[0].clone();
    Ok(if value.as_array().is_some() { value } else { Value::array([value]) })
}

pub(super) fn union(call: &Call) -> Outcome {
    Ok(match operands(call)? {
        Operands::Arrays(arrays) => {
            let mut seen = HashSet::new();
            Value::array(arrays.into_iter().flatten().filter(|item| seen.insert(Strict(item))).cloned())
        }
        Operands::Objects(objects) => {
            Value::object(objects.into_iter().flatten().map(|(key, item)| (key.clone(), item.clone())))
        }
    })
}

pub(super) fn intersection(call: &Call) -> Outcome {
    Ok(match operands(call)? {
        Operands::Arrays(arrays) => {
            let mut common: HashSet<_> = arrays[0].iter().map(Strict).collect();
            for other in &arrays[1..] {
                common = other.iter().map(Strict).filter(|item| common.contains(item)).collect();
            }
            Value::array(arrays[0].iter().filter(|item| common.remove(&Strict(item))).cloned())
        }
        Operands::Objects(objects) => {
            let common = objects[0].iter().filter(|(key, item)| {
                objects[1..].iter().all(|other| other.get(*key).map(Strict) == Some(Strict(item)))
            });
            Value::object(common.map(|(key, item)| (key.clone(), item.clone())))
        }
    })
}

enum Operands<'a> {
    Arrays(Vec<&'a [Value]>),
    Objects(Vec<&'a Map>),
}

fn operands<'a>(call: &Call<'a>) -> Outcome<Operands<'a>> {
    let indexes = 0..call.values.len();
    let object = |index: usize| call.values[index].as_object().ok_or(Fault::needs(index, "an Object"));
    match call.values[0].view() {
        View::Array(_) => indexes.map(|index| call.array(index)).collect::<Outcome<_>>().map(Operands::Arrays),
        View::Object(_) => indexes.map(object).collect::<Outcome<_>>().map(Operands::Objects),
        _ => Err(Fault::needs(0, "an Array or an Object")),
    }
}
