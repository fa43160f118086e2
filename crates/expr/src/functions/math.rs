//! Arithmetic.

use std::cmp::Ordering;

use super::call::{Call, Fault, Outcome};
use crate::error::describe;
use crate::{Value, number};

const MAX_RANGE: i64 = 100_000;

pub(super) fn arithmetic(call: &Call, on_ints: fn(i64, i64) -> Option<i64>, on_floats: fn(f64, f64) -> f64) -> Outcome {
    if let (Some(left), Some(right)) = (call.values[0].as_int(), call.values[1].as_int()) {
        return on_ints(left, right).map(Value::from).ok_or(Fault::Call("overflows a 64-bit integer"));
    }
    let result = on_floats(call.number(0)?, call.number(1)?);
    if result.is_finite() { Ok(result.into()) } else { Err(Fault::Call("overflows a Float")) }
}

pub(super) fn division(call: &Call, on_ints: fn(i64, i64) -> Option<i64>, on_floats: fn(f64, f64) -> f64) -> Outcome {
    if call.number(1)? == 0.0 {
        return Err(Fault::Call("cannot divide by zero"));
    }
    arithmetic(call, on_ints, on_floats)
}

/// The number that is `wanted` in comparison with all the others.
pub(super) fn extreme(call: &Call, wanted: Ordering) -> Outcome {
    const NUMBERS: &str = "an Array of one or more numbers";
    let array = call.values[0].as_array().filter(|_| call.values.len() == 1);
    let numbers = array.unwrap_or(call.values);
    let mut best = numbers.first().ok_or(Fault::needs(0, NUMBERS))?;
    for (index, candidate) in numbers.iter().enumerate() {
        match (number::compare(candidate, best), array) {
            (Some(order), _) if order == wanted => best = candidate,
            (Some(_), _) => {}
            (None, None) => return Err(Fault::needs(index, "a number")),
            (None, Some(_)) => {
                return Err(Fault::explained(0, NUMBERS, format!("index {index} holds {}", describe(candidate))));
            }
        }
    }
    Ok(match best.as_int() {
        Some(int) if numbers.iter().any(|other| other.as_int().is_none()) => (int as f64).into(),
        _ => best.clone(),
    })
}

pub(super) fn range(call: &Call) -> Outcome {
    let (start, count) = (call.int(0)?, call.int(1)?);
    if !(0..=MAX_RANGE).contains(&count) {
        return Err(Fault::needs(1, "a count from 0 to 100,000"));
    }
    if i32::try_from(start).is_err() || start + count - 1 > i64::from(i32::MAX) {
        return Err(Fault::Call("can only give items that fit a 32-bit integer"));
    }
    Ok(Value::array((start..start + count).map(Value::from)))
}

pub(super) fn rand(call: &Call) -> Outcome {
    let (low, high) = (call.int(0)?, call.int(1)?);
    if high < low {
        return Err(Fault::needs(1, "a maximum that is not below the minimum"));
    }
    let offset = call.context.random().checked_rem(high.abs_diff(low)).unwrap_or(0);
    Ok(low.wrapping_add_unsigned(offset).into())
}
