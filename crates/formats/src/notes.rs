//! What a copy did that would go otherwise on Azure, gathered from all its threads.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Clone, Default)]
pub struct Notes(Arc<Mutex<BTreeMap<(&'static str, String), u64>>>);

impl Notes {
    pub fn add(&self, code: &'static str, message: String) {
        self.0.lock().entry((code, message)).or_default();
    }

    /// Adds `values` to the number that is reported with the message.
    pub fn count(&self, code: &'static str, values: u64, message: impl FnOnce() -> String) {
        if values > 0 {
            *self.0.lock().entry((code, message())).or_default() += values;
        }
    }

    /// Pairs of code and message.
    pub fn take(&self) -> Vec<(&'static str, String)> {
        let counted = |((code, message), count): ((&'static str, String), u64)| match count {
            0 => (code, message),
            1 => (code, format!("{message} (1 value)")),
            _ => (code, format!("{message} ({count} values)")),
        };
        std::mem::take(&mut *self.0.lock()).into_iter().map(counted).collect()
    }
}
