//! The backstop behind the secret flag. A database or a command knows nothing of flags, and may hand a
//! secret back in a result or an error, so those are searched for the secrets' text.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use pipeshed_expr::{MASK, Value, View};
use pipeshed_flow::Outcome;

/// Shorter texts are in every message, and hiding them there would only give them away.
const SHORTEST: usize = 3;

/// The secrets that a run and its children have met.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<BTreeSet<String>>>);

impl Secrets {
    pub fn remember(&self, value: &Value) {
        self.collect(value, false);
    }

    fn collect(&self, value: &Value, is_within_secret: bool) {
        let is_secret = is_within_secret || value.is_secret();
        match value.view() {
            _ if !is_secret && !value.has_secret() => {}
            View::Array(items) => items.iter().for_each(|item| self.collect(item, is_secret)),
            View::Object(entries) => entries.values().for_each(|item| self.collect(item, is_secret)),
            _ => self.0.lock().extend(Some(value.to_text().into_owned()).filter(|text| text.len() >= SHORTEST)),
        }
    }

    pub(crate) fn flag(&self, value: &Value) -> Value {
        flag(value, &Vec::from_iter(self.0.lock().iter().cloned()))
    }

    pub(crate) fn protect(&self, mut outcome: Outcome) -> Outcome {
        let mut secrets = Vec::from_iter(self.0.lock().iter().cloned());
        if secrets.is_empty() {
            return outcome;
        }
        // The longest first, or a secret inside another would leave the rest of that one showing.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let scrub = |text: &str| secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK));
        let texts = outcome.error.as_mut().map(|error| &mut error.message).into_iter().chain(&mut outcome.summary);
        texts.for_each(|text| *text = scrub(&text.to_text()).into());
        outcome.findings.iter_mut().for_each(|finding| finding.message = scrub(&finding.message));
        outcome.output = outcome.output.map(|output| flag(&output, &secrets));
        outcome
    }
}

/// Expressions still read what is flagged; history does not show it.
fn flag(value: &Value, secrets: &[String]) -> Value {
    let holds_secret = |text: &str| secrets.iter().any(|secret| text.contains(secret));
    match value.view() {
        View::Array(items) => Value::array(items.iter().map(|item| flag(item, secrets))),
        View::Object(entries) => Value::object(entries.iter().map(|(key, item)| (key.clone(), flag(item, secrets))))
            .secret_if(entries.keys().any(|key| secrets.iter().any(|secret| **key == **secret))),
        _ => value.clone().secret_if(holds_secret(&value.to_text())),
    }
}
