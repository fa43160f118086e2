//! Strict equality: deep, case-sensitive, blind to key order and secrecy, and `1` is not `1.0`.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::number::Decimal;
use crate::{Value, View, float_text};

/// A value that compares and hashes strictly, so that sets of them take linear time.
#[derive(Clone, Copy)]
pub(crate) struct Strict<'a>(pub &'a Value);

impl Eq for Strict<'_> {}

impl PartialEq for Strict<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self.0.view(), other.0.view()) {
            (View::Null, View::Null) => true,
            (View::Bool(left), View::Bool(right)) => left == right,
            (View::Int(left), View::Int(right)) => left == right,
            (View::String(left), View::String(right)) => left == right,
            (View::Array(left), View::Array(right)) => {
                left.len() == right.len() && left.iter().map(Strict).eq(right.iter().map(Strict))
            }
            (View::Object(left), View::Object(right)) => {
                left.len() == right.len()
                    && left.iter().all(|(key, item)| right.get(key).map(Strict) == Some(Strict(item)))
            }
            _ => Fraction::of(self.0).is_some_and(|left| Some(left) == Fraction::of(other.0)),
        }
    }
}

impl Hash for Strict<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0.view() {
            View::Null => state.write_u8(2),
            View::Bool(flag) => flag.hash(state),
            View::Int(int) => int.hash(state),
            View::Float(_) | View::Exact(_) => Fraction::of(self.0).hash(state),
            View::String(text) => text.hash(state),
            View::Array(items) => {
                items.len().hash(state);
                items.iter().for_each(|item| Strict(item).hash(state));
            }
            View::Object(entries) => {
                // A sum is the same in any key order.
                let hashes = entries.iter().map(|(key, item)| {
                    let mut entry = DefaultHasher::new();
                    (key, Strict(item)).hash(&mut entry);
                    entry.finish()
                });
                state.write_u64(hashes.fold(0, u64::wrapping_add));
            }
        }
    }
}

/// A non-integer's identity. Long decimals that round to one float stay apart, so `union` drops none of them.
#[derive(Hash, PartialEq, Eq)]
enum Fraction {
    Float(u64),
    Long(Decimal),
}

impl Fraction {
    fn of(value: &Value) -> Option<Fraction> {
        // Adding zero turns -0.0 into 0.0.
        let of_float = |float: f64| Fraction::Float((float + 0.0).to_bits());
        match value.view() {
            View::Float(float) => Some(of_float(float)),
            View::Exact(digits) => {
                let (decimal, float) = (Decimal::parse(digits)?, digits.parse().ok()?);
                let is_float = Decimal::parse(&float_text(float)).as_ref() == Some(&decimal);
                Some(if is_float { of_float(float) } else { Fraction::Long(decimal) })
            }
            _ => None,
        }
    }
}
