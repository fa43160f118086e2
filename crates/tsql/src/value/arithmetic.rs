//! `+ - * / %`: the type of the result, and its value.

use ethnum::I256;
use pipeshed_scalar::{Decimal, MAX_PRECISION, Rounding, Scalar};

use super::cast::fit;
use crate::syntax::ast::Operator;
use crate::{Error, Result, SqlType};

/// Each operand is a precision and a scale. Past 38 digits, the scale gives way.
pub fn decimal_result(operator: Operator, left: (u8, u8), right: (u8, u8)) -> SqlType {
    let [p1, s1, p2, s2] = [left.0, left.1, right.0, right.1].map(i32::from);
    let most = i32::from(MAX_PRECISION);
    let (whole, scale) = match operator {
        Operator::Add | Operator::Subtract => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        Operator::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        Operator::Divide => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
        Operator::Modulo => ((p1 - s1).min(p2 - s2), s1.max(s2)),
    };
    let scale = match operator {
        _ if whole + scale <= most => scale,
        Operator::Multiply | Operator::Divide => scale.min((most - whole).max(6)),
        _ => scale.min(most - (whole - 1)),
    };
    SqlType::decimal((whole + scale).clamp(1, most) as u8, scale as u8)
}

pub fn exact(value: &Scalar<'_>) -> Option<Decimal> {
    match value {
        Scalar::Boolean(flag) => Some(Decimal::whole((*flag).into())),
        Scalar::Int(int) => Some(Decimal::whole(*int)),
        Scalar::Decimal(decimal) => Some(*decimal),
        _ => None,
    }
}

pub fn approximate(value: &Scalar<'_>) -> Option<f64> {
    match value {
        Scalar::Single(float) => Some((*float).into()),
        Scalar::Double(float) => Some(*float),
        _ => exact(value).map(Decimal::to_f64),
    }
}

fn divide_by_zero() -> Error {
    Error::sql(8134, "Divide by zero error encountered.")
}

/// Both operands are numbers.
pub fn apply(operator: Operator, left: &Scalar<'_>, right: &Scalar<'_>, result: SqlType) -> Result<Scalar<'static>> {
    let divides = matches!(operator, Operator::Divide | Operator::Modulo);
    if let (Some(left), Some(right), Some((precision, scale))) = (exact(left), exact(right), result.exact_digits()) {
        if divides && right.units == 0 {
            return Err(divide_by_zero());
        }
        let value = apply_exact(operator, left, right, precision, scale).ok_or_else(|| Error::overflow(result))?;
        return super::cast::from_exact(value, result);
    }
    let (left, right) = (approximate(left).unwrap_or_default(), approximate(right).unwrap_or_default());
    let value = match operator {
        _ if divides && right == 0.0 => return Err(divide_by_zero()),
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left / right,
        Operator::Modulo => left % right,
    };
    fit(if result == SqlType::Real { Scalar::Single(value as f32) } else { Scalar::Double(value) }, result)
}

fn apply_exact(operator: Operator, left: Decimal, right: Decimal, precision: u8, scale: u8) -> Option<Decimal> {
    let shifted = |value: Decimal, places: i32| {
        I256::from(value.units).checked_mul(I256::new(10).checked_pow(places.max(0) as u32)?)
    };
    let (left_scale, right_scale) = (i32::from(left.scale), i32::from(right.scale));
    let common = left_scale.max(right_scale);
    let aligned = || Some((shifted(left, common - left_scale)?, shifted(right, common - right_scale)?));
    let (units, units_scale) = match operator {
        Operator::Add => (aligned().map(|(left, right)| left + right)?, common),
        Operator::Subtract => (aligned().map(|(left, right)| left - right)?, common),
        Operator::Modulo => (aligned().map(|(left, right)| left % right)?, common),
        Operator::Multiply => (I256::from(left.units) * I256::from(right.units), left_scale + right_scale),
        // A quotient is cut off, where all else is rounded.
        Operator::Divide => {
            let places = i32::from(scale) + right_scale - left_scale;
            (shifted(left, places)? / shifted(right, -places)?, scale.into())
        }
    };
    Decimal::fit_wide(units, units_scale, precision, scale, Rounding::HalfAwayFromZero).map(|fitted| fitted.value)
}
