//! A file's bytes, wherever they are.

use std::io::{self, Read};
use std::sync::Arc;

pub trait Source: Send + Sync {
    /// Where the file is, for messages.
    fn name(&self) -> &str;
    fn size(&self) -> u64;
    /// Gives 0 only at the end.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;
}

/// Reads a source in order, from `offset` on.
pub struct SourceReader {
    pub source: Arc<dyn Source>,
    pub offset: u64,
}

impl Read for SourceReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read_at(self.offset, buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}
