//! One JSON text that a server has answered with.

use std::collections::BTreeMap;

use pipeshed_expr::{Value, same_name};
use serde_json::value::RawValue;

use super::path::{Path, Step};
use crate::{Error, Result};

pub struct Page<'a>(&'a RawValue);

impl<'a> Page<'a> {
    pub fn parse(text: &'a str) -> Result<Page<'a>> {
        serde_json::from_str(text)
            .map(Page)
            .map_err(|error| Error::new("JsonInvalidDataFormat", format!("The reply is not JSON: {error}.")))
    }

    /// An array's elements, or else itself.
    pub fn documents(&self) -> Vec<&'a str> {
        let elements = serde_json::from_str::<Vec<&RawValue>>(self.0.get()).unwrap_or(vec![self.0]);
        elements.into_iter().map(RawValue::get).collect()
    }

    /// The JSON at a path. None if there is nothing.
    pub fn find(&self, path: &str) -> Result<Option<Page<'a>>> {
        let step = |json: &'a RawValue, step: &Step| match step {
            // Any case will do, or an end condition that differs in case would be met by the first page.
            Step::Key(key) => {
                let all = serde_json::from_str::<BTreeMap<String, &RawValue>>(json.get()).ok()?;
                all.get(key).or_else(|| all.iter().find(|(own, _)| same_name(own, key)).map(|(_, json)| json)).copied()
            }
            Step::Index(index) => serde_json::from_str::<Vec<&RawValue>>(json.get()).ok()?.get(*index).copied(),
        };
        Ok(Path::parse(&path.replace(".['", "['"))?.steps.iter().try_fold(self.0, step).map(Page))
    }

    /// A string's text, or else the JSON as it is written. None for null.
    pub fn text(&self) -> Option<String> {
        serde_json::from_str(self.0.get()).unwrap_or_else(|_| Some(self.0.get().to_owned()))
    }

    pub fn to_value(&self) -> Result<Value> {
        pipeshed_expr::parse_json(self.0.get()).map_err(|why| Error::new("JsonInvalidDataFormat", why))
    }
}
