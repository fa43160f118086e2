//! File stores.

#[cfg(test)]
mod contract;
mod folder;
mod path;

use std::io::Write;
use std::sync::Arc;

use pipeshed_formats::Source;

pub use folder::FolderStore;
pub(crate) use folder::stage;
pub use path::StorePath;

use crate::Result;

pub trait Store: Send + Sync {
    /// Where the user finds `path`, for messages.
    fn describe(&self, path: &StorePath) -> String;

    /// The files in a folder, in order of their paths. None if there is no such folder.
    fn list(&self, folder: &StorePath, recursive: bool) -> Result<Option<Vec<StorePath>>>;

    fn open(&self, path: &StorePath) -> Result<Arc<dyn Source>>;

    /// Missing folders are made, and an existing file is replaced.
    fn create(&self, path: &StorePath) -> Result<Box<dyn Upload>>;
}

/// A file that nobody sees until it is committed. Dropping it leaves nothing behind.
pub trait Upload: Write + Send {
    /// Makes it durable, and then visible, all at once.
    fn commit(self: Box<Self>) -> Result<()>;
}
