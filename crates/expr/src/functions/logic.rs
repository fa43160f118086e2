//! Comparisons, and the functions that skip arguments they do not need.

use std::cmp::Ordering;
use std::sync::LazyLock;

use icu_collator::CollatorBorrowed;

use super::call::{Call, Fault, Outcome};
use crate::equality::Strict;
use crate::{Value, number};

/// English sorts in Unicode's root order.
static COLLATOR: LazyLock<CollatorBorrowed<'static>> = LazyLock::new(|| {
    CollatorBorrowed::try_new(Default::default(), Default::default()).expect("the root collation is compiled in")
});

pub(super) fn equals(call: &Call) -> Outcome {
    let first = &call.values[0];
    let equal = |other| number::compare(first, other).map_or_else(|| Strict(first) == Strict(other), Ordering::is_eq);
    Ok(call.values[1..].iter().all(equal).into())
}

pub(super) fn compare(call: &Call, holds: fn(Ordering) -> bool) -> Outcome {
    let (left, right) = (&call.values[0], &call.values[1]);
    if let Some(text) = left.as_str() {
        return Ok(holds(COLLATOR.compare(text, call.string(1)?)).into());
    }
    number::as_float(left).ok_or(Fault::needs(0, "a number or a String"))?;
    call.number(1)?;
    Ok(number::compare(left, right).is_some_and(holds).into())
}

pub(super) fn while_true(evaluated: &[Value]) -> Option<usize> {
    evaluated.last().is_none_or(|last| last.as_bool() == Some(true)).then_some(evaluated.len())
}

pub(super) fn while_false(evaluated: &[Value]) -> Option<usize> {
    evaluated.last().is_none_or(|last| last.as_bool() == Some(false)).then_some(evaluated.len())
}

pub(super) fn while_null(evaluated: &[Value]) -> Option<usize> {
    evaluated.last().is_none_or(Value::is_null).then_some(evaluated.len())
}

pub(super) fn chosen_branch(evaluated: &[Value]) -> Option<usize> {
    match evaluated {
        [] => Some(0),
        [condition] => Some(if condition.as_bool()? { 1 } else { 2 }),
        _ => None,
    }
}

/// `and` and `or` stop at the argument that decides them.
pub(super) fn last_condition(call: &Call) -> Outcome {
    call.boolean(call.values.len() - 1).map(Value::from)
}

pub(super) fn branch(call: &Call) -> Outcome {
    call.boolean(0)?;
    last_evaluated(call)
}

/// The choice betrays the arguments that made it, so it is secret if one of them is.
pub(super) fn last_evaluated(call: &Call) -> Outcome {
    let chosen = call.values.last().cloned().unwrap_or_default();
    Ok(chosen.secret_if(call.values.iter().any(Value::is_secret)))
}
