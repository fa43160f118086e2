//! File stores.

mod blob;
mod fetched;
mod folder;
mod live;
mod path;
mod remote;
mod s3;
mod sftp;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::sync::Arc;

use jiff::Timestamp;
pub use pipeshed_formats::FORBIDDEN;
use pipeshed_formats::Source;

pub use fetched::Fetched;
pub use folder::FolderStore;
pub(crate) use folder::stage;
pub use live::CONNECTORS;
pub(crate) use live::LiveStore;
pub use path::StorePath;
pub(crate) use remote::RemoteStore;

use crate::{Error, Result};

/// The code of the error for a file that is not there.
pub const MISSING: &str = "UserErrorSourceBlobNotExist";
/// The code of the error for a file that changed while it was read.
pub const CHANGED: &str = "SourceFileChanged";
/// The code of the error for a credential that opens nothing, unlike [`FORBIDDEN`], which is about one file.
const NOT_SIGNED_IN: &str = "AuthenticationFailed";
/// What the names of files that are being written start with. Listings leave them out.
const STAGING_PREFIX: &str = ".pipeshed-staging-";

pub trait Store: Send + Sync {
    /// Where the user finds `path`, for messages.
    fn describe(&self, path: &StorePath) -> String;

    /// The same for one file, through whichever linked service it is reached.
    fn identity(&self, path: &StorePath) -> Result<String>;

    /// Whether each call waits for a network, so that it pays to make several at once.
    fn is_remote(&self) -> bool {
        false
    }

    fn find(&self, path: &StorePath) -> Result<Option<Entry>>;

    /// Files and folders in a folder, in order of their paths. None if there is no such folder.
    fn search(&self, folder: &StorePath, scope: Scope<'_>) -> Result<Option<Vec<Entry>>>;

    fn list(&self, folder: &StorePath, is_recursive: bool) -> Result<Option<Vec<Entry>>> {
        self.search(folder, Scope { is_recursive, ..Scope::default() })
    }

    fn open(&self, path: &StorePath) -> Result<Arc<dyn Source>>;

    /// Missing folders are made, and an existing file is replaced.
    fn create(&self, path: &StorePath, options: &WriteOptions) -> Result<Box<dyn Upload>>;

    /// Deletes a file, or a folder with no files left in it. Says whether it was there.
    fn delete(&self, entry: &Entry) -> Result<bool>;
}

#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    /// What the names straight in the folder start with. If none does, the folder may seem to be missing.
    pub start: &'a str,
    pub is_recursive: bool,
    /// A link to a folder counts as a file, so that a deletion takes the link and not what it leads to.
    pub stops_at_links: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub path: StorePath,
    pub is_folder: bool,
    pub size: u64,
    pub modified: Option<Timestamp>,
    pub created: Option<Timestamp>,
    /// Changes with the content, in a store that has such a thing.
    pub version: Option<String>,
}

impl Entry {
    /// One that is only known by the files in it.
    fn folder(path: StorePath) -> Entry {
        Entry { path, is_folder: true, size: 0, modified: None, created: None, version: None }
    }
}

#[derive(Clone, Default)]
pub struct WriteOptions {
    /// Only a blob keeps it.
    pub metadata: Vec<(String, String)>,
    /// For an SFTP server that allows no renaming. The file shows while it is written.
    pub is_in_place: bool,
    /// With it, a folder stages the file under a name that a second try after a crash finds and removes. The number
    /// counts the earlier tries that may still be writing, whose names it must not use.
    pub writer: Option<(String, u32)>,
}

fn staging_path(target: &StorePath) -> StorePath {
    target.parent().with([format!("{STAGING_PREFIX}{:016x}", fastrand::u64(..))])
}

fn no_such_file(name: &str) -> Error {
    Error::new(MISSING, format!("There is no file {name}."))
}

/// A file that nobody sees until it is committed. Dropping it leaves nothing behind.
pub trait Upload: Write + Send {
    /// Makes it durable, and then visible, all at once.
    fn commit(self: Box<Self>) -> Result<()>;
}
