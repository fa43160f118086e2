//! A path within a store, starting at its container.

use crate::{Error, Result};

/// It has no empty, `.` or `..` parts, so it cannot lead out of its store.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StorePath(Vec<String>);

impl StorePath {
    /// Adds parts as a factory writes them: with either slash, and often with too many.
    pub fn join(&self, text: &str) -> Result<StorePath> {
        let parts = Vec::from_iter(text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")));
        let is_drive = |part: &str| cfg!(windows) && part.contains(':');
        if parts.iter().any(|part| *part == ".." || part.contains('\0') || is_drive(part)) {
            return Err(Error::new("InvalidPath", format!("The path '{text}' would lead out of its store.")));
        }
        Ok(self.with(parts))
    }

    /// Adds names that a listing gave.
    pub fn with(&self, parts: impl IntoIterator<Item = impl Into<String>>) -> StorePath {
        StorePath(self.0.iter().cloned().chain(parts.into_iter().map(Into::into)).collect())
    }

    pub fn parent(&self) -> StorePath {
        StorePath(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    pub fn parts(&self) -> &[String] {
        &self.0
    }

    pub fn name(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }
}

impl std::fmt::Display for StorePath {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0.join("/"))
    }
}
