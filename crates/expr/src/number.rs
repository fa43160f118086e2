//! Numbers of every kind, and decimal text read without losing a digit.

use std::cmp::Ordering;

use crate::{Value, View};

pub(crate) fn as_float(value: &Value) -> Option<f64> {
    match value.view() {
        View::Int(int) => Some(int as f64),
        View::Float(float) => Some(float),
        View::Exact(digits) => digits.parse().ok(),
        _ => None,
    }
}

/// Orders two numbers: exactly, unless one of them is a float.
pub(crate) fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left.view(), right.view()) {
        (View::Int(left), View::Int(right)) => Some(left.cmp(&right)),
        (View::Int(_) | View::Exact(_), View::Int(_) | View::Exact(_)) => {
            Some(Decimal::parse(&left.to_text())?.compare(&Decimal::parse(&right.to_text())?))
        }
        _ => as_float(left)?.partial_cmp(&as_float(right)?),
    }
}

/// `0.digits` times ten to the `point`, with no zero at either end of `digits`. Each number has one such form.
#[derive(Default, Hash, PartialEq, Eq)]
pub(crate) struct Decimal {
    negative: bool,
    digits: String,
    point: i64,
}

impl Decimal {
    /// Reads a sign, digits, a fraction and an exponent, as in `-12.50e3`.
    pub fn parse(text: &str) -> Option<Decimal> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let significant = all.trim_start_matches('0');
        let point = i64::from(exponent.parse::<i32>().ok()?) + significant.len() as i64 - fraction.len() as i64;
        Some(match significant.trim_end_matches('0') {
            "" => Decimal::default(),
            digits => Decimal { negative: text.starts_with('-'), digits: digits.to_owned(), point },
        })
    }

    /// The number, if it is whole and fits.
    pub fn to_int(&self) -> Option<i64> {
        if self.digits.is_empty() {
            return Some(0);
        }
        let zeros = u32::try_from(self.point - self.digits.len() as i64).ok()?;
        let magnitude = self.digits.parse::<i128>().ok()?.checked_mul(10_i128.checked_pow(zeros)?)?;
        i64::try_from(if self.negative { -magnitude } else { magnitude }).ok()
    }

    fn compare(&self, other: &Decimal) -> Ordering {
        let by_size = self.magnitude().cmp(&other.magnitude());
        other.negative.cmp(&self.negative).then(if self.negative { by_size.reverse() } else { by_size })
    }

    fn magnitude(&self) -> impl Ord {
        (!self.digits.is_empty(), self.point, &self.digits)
    }
}
