//! Each attempt's one timer.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::AttemptKey;

#[derive(Default)]
pub struct Timers {
    in_order: BTreeSet<(Timestamp, AttemptKey)>,
    by_attempt: HashMap<AttemptKey, Timestamp>,
}

impl Timers {
    pub fn set(&mut self, key: AttemptKey, at: Option<Timestamp>) {
        if let Some(old) = self.by_attempt.remove(&key) {
            self.in_order.remove(&(old, key));
        }
        if let Some(at) = at {
            self.by_attempt.insert(key, at);
            self.in_order.insert((at, key));
        }
    }

    pub fn next(&self) -> Option<Timestamp> {
        self.in_order.first().map(|(at, _)| *at)
    }

    pub fn pop_due(&mut self, now: Timestamp) -> Option<AttemptKey> {
        let (_, key) = *self.in_order.first().filter(|(at, _)| *at <= now)?;
        self.set(key, None);
        Some(key)
    }
}
