//! File stores.

#[cfg(test)]
mod contract;
mod folder;
mod path;

use std::io::Write;
use std::sync::Arc;

use jiff::Timestamp;
use pipeshed_formats::Source;

pub use folder::FolderStore;
pub(crate) use folder::stage;
pub use path::StorePath;

use crate::Result;

pub trait Store: Send + Sync {
    /// Where the user finds `path`, for messages.
    fn describe(&self, path: &StorePath) -> String;

    /// The same for one file, through whichever linked service it is reached.
    fn identity(&self, path: &StorePath) -> Result<String>;

    fn find(&self, path: &StorePath) -> Result<Option<Entry>>;

    /// The files and folders in a folder, in order of their paths. None if there is no such folder.
    fn list(&self, folder: &StorePath, recursive: bool) -> Result<Option<Vec<Entry>>>;

    fn open(&self, path: &StorePath) -> Result<Arc<dyn Source>>;

    /// Missing folders are made, and an existing file is replaced.
    fn create(&self, path: &StorePath) -> Result<Box<dyn Upload>>;

    /// Deletes a file, or a folder with no files left in it. Says whether it was there.
    fn delete(&self, entry: &Entry) -> Result<bool>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub path: StorePath,
    pub is_folder: bool,
    pub size: u64,
    pub modified: Option<Timestamp>,
    pub created: Option<Timestamp>,
}

/// A file that nobody sees until it is committed. Dropping it leaves nothing behind.
pub trait Upload: Write + Send {
    /// Makes it durable, and then visible, all at once.
    fn commit(self: Box<Self>) -> Result<()>;
}
