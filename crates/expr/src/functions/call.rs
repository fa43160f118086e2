//! A function's view of its arguments, and the ways in which it can fail.

use std::borrow::Cow;

use crate::error::describe;
use crate::text::TextBuilder;
use crate::{Context, Value, check_size, number};

pub(crate) type Outcome<T = Value> = Result<T, Fault>;

pub(crate) struct Call<'a> {
    /// The arguments that were evaluated. The arity is already checked.
    pub values: &'a [Value],
    pub context: &'a dyn Context,
}

/// Static text cannot hold a secret. Other text can, so it is shown only if no argument is secret.
pub(crate) enum Fault {
    Argument {
        index: usize,
        expected: &'static str,
        detail: Option<String>,
    },
    Call(&'static str),
    /// The context's own message.
    Scope(String),
    /// A message from [`check_size`], which says nothing of the content.
    TooLarge(String),
}

impl Fault {
    pub fn needs(index: usize, expected: &'static str) -> Fault {
        Fault::Argument { index, expected, detail: None }
    }

    pub fn explained(index: usize, expected: &'static str, detail: impl Into<String>) -> Fault {
        Fault::Argument { index, expected, detail: Some(detail.into()) }
    }

    pub fn argument(&self) -> Option<usize> {
        if let Fault::Argument { index, .. } = self { Some(*index) } else { None }
    }

    pub fn message(self, function: &str, values: &[Value]) -> String {
        let secret = values.iter().any(Value::has_secret);
        match self {
            Fault::Argument { index, expected, detail } => {
                let detail = detail.filter(|_| !secret).map(|detail| format!(": {detail}")).unwrap_or_default();
                let found = describe(&values[index]);
                format!("{function}() needs {expected} as argument {}, but found {found}{detail}", index + 1)
            }
            Fault::Call(reason) => format!("{function}() {reason}"),
            Fault::Scope(_) if secret => format!("{function}() found nothing by a name that is secret"),
            Fault::Scope(message) | Fault::TooLarge(message) => message,
        }
    }
}

/// Call this before building a result of `size` bytes.
pub(super) fn reserve(size: usize) -> Outcome<()> {
    check_size(size).map_err(Fault::TooLarge)
}

impl<'a> Call<'a> {
    pub fn string(&self, index: usize) -> Outcome<&'a str> {
        self.values[index].as_str().ok_or(Fault::needs(index, "a String"))
    }

    pub fn optional_string(&self, index: usize) -> Outcome<Option<&'a str>> {
        self.values.get(index).map(|_| self.string(index)).transpose()
    }

    pub fn int(&self, index: usize) -> Outcome<i64> {
        self.values[index].as_int().ok_or(Fault::needs(index, "an Integer"))
    }

    pub fn count(&self, index: usize) -> Outcome<usize> {
        usize::try_from(self.int(index)?).map_err(|_| Fault::needs(index, "an Integer of 0 or more"))
    }

    pub fn number(&self, index: usize) -> Outcome<f64> {
        number::as_float(&self.values[index]).ok_or(Fault::needs(index, "a number"))
    }

    pub fn boolean(&self, index: usize) -> Outcome<bool> {
        self.values[index].as_bool().ok_or(Fault::needs(index, "a Boolean"))
    }

    pub fn array(&self, index: usize) -> Outcome<&'a [Value]> {
        self.values[index].as_array().ok_or(Fault::needs(index, "an Array"))
    }

    /// The text form of an argument of any type.
    pub fn text(&self, index: usize) -> Outcome<Cow<'a, str>> {
        if let Some(text) = self.values[index].as_str() {
            return Ok(text.into());
        }
        let mut text = TextBuilder::default();
        text.push_value(&self.values[index]).map_err(Fault::TooLarge)?;
        Ok(text.into_string().into())
    }
}
