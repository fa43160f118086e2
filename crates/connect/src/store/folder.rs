//! A folder on this machine as a store. Its subfolders are the containers.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use pipeshed_formats::Source;
use tempfile::NamedTempFile;

use super::{Entry, STAGING_PREFIX, Scope, Store, StorePath, Upload, WriteOptions, no_such_file};
use crate::{Error, Result};

/// A large file goes to disk in steps of this size while it is written, so that little is left for its commit.
const FLUSH_BYTES: usize = 8 << 20;

pub struct FolderStore {
    root: PathBuf,
    /// Where the user puts files, if `root` is a working copy.
    seed: Option<PathBuf>,
}

impl FolderStore {
    pub fn new(root: PathBuf, seed: Option<PathBuf>) -> FolderStore {
        FolderStore { root, seed }
    }

    fn locate(&self, path: &StorePath) -> Result<PathBuf> {
        path.check()?;
        let located = self.root.join(PathBuf::from_iter(path.parts()));
        self.confine(&located).map(|()| located)
    }

    /// Refuses a path that a symbolic link leads out of the root.
    fn confine(&self, path: &Path) -> Result<()> {
        let Ok(root) = self.root.canonicalize() else { return Ok(()) };
        match path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()) {
            Some(real) if real.starts_with(&root) => Ok(()),
            _ => Err(Error::new("InvalidPath", format!("A link leads from {} out of its store.", path.display()))),
        }
    }
}

impl Store for FolderStore {
    fn describe(&self, path: &StorePath) -> String {
        // A seed's copy is called by the name of the file that the user edits.
        let (own, seeded) =
            (self.root.join(path.to_string()), self.seed.as_ref().map(|seed| seed.join(path.to_string())));
        let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
        let is_as_seeded = |seeded: &PathBuf| modified(&own) == modified(seeded);
        seeded.filter(is_as_seeded).unwrap_or(own).display().to_string()
    }

    fn identity(&self, path: &StorePath) -> Result<String> {
        let located = std::path::absolute(self.locate(path)?)?;
        let real = located.ancestors().find_map(|ancestor| {
            let rest = located.strip_prefix(ancestor).ok()?;
            Some(PathBuf::from_iter(ancestor.canonicalize().ok()?.components().chain(rest.components())))
        });
        Ok(real.unwrap_or(located).display().to_string())
    }

    fn find(&self, path: &StorePath) -> Result<Option<Entry>> {
        let located = self.locate(path)?;
        Ok(if_present(fs::metadata(&located), &located)?.and_then(|metadata| entry(path.clone(), &metadata)))
    }

    fn search(&self, folder: &StorePath, scope: Scope<'_>) -> Result<Option<Vec<Entry>>> {
        let start = self.locate(folder)?;
        if !start.is_dir() {
            return Ok(None);
        }
        let mut entries = Vec::new();
        let depth = if scope.is_recursive { usize::MAX } else { 1 };
        let walk = walkdir::WalkDir::new(&start).min_depth(1).max_depth(depth).follow_links(!scope.stops_at_links);
        let is_in_scope = |found: &walkdir::DirEntry| {
            found.depth() > 1 || found.file_name().to_string_lossy().starts_with(scope.start)
        };
        for found in walk.into_iter().filter_entry(is_in_scope) {
            // Other activities move files away meanwhile.
            let found = found.map_err(io::Error::from).and_then(|found| Ok((fs::metadata(found.path())?, found)));
            let Some((metadata, found)) = if_present(found, &start)? else { continue };
            if found.path_is_symlink() {
                self.confine(found.path())?;
            }
            if !found.file_name().to_string_lossy().starts_with(STAGING_PREFIX) {
                let below = found.path().strip_prefix(&start).unwrap_or(found.path());
                let entry = entry(folder.with(below.iter().map(|part| part.to_string_lossy())), &metadata);
                entries.extend(entry.map(|entry| Entry { is_folder: found.file_type().is_dir(), ..entry }));
            }
        }
        entries.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(Some(entries))
    }

    fn delete(&self, entry: &Entry) -> Result<bool> {
        let located = self.locate(&entry.path)?;
        let deleted = match entry.is_folder && !located.is_symlink() {
            true if entry.path.parts().is_empty() => return Ok(false),
            true => fs::remove_dir(&located),
            false => fs::remove_file(&located),
        };
        Ok(if_present(deleted, &located)?.is_some())
    }

    fn open(&self, path: &StorePath) -> Result<Arc<dyn Source>> {
        let (name, located) = (self.describe(path), self.locate(path)?);
        if !located.is_file() {
            let was_seeded = self.seed.as_ref().is_some_and(|seed| seed.join(path.to_string()).is_file());
            let advice = match was_seeded {
                true => " A run removed it; `pipeshed reset` brings it back.",
                false if located.is_dir() => " It is a folder.",
                false => "",
            };
            let missing = no_such_file(&name);
            return Err(Error { message: missing.message + advice, ..missing });
        }
        let opened = File::open(located).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (size, file) = opened.map_err(|error| Error::from(error).at(&name))?;
        Ok(Arc::new(LocalFile { name, size, file }))
    }

    fn create(&self, path: &StorePath, options: &WriteOptions) -> Result<Box<dyn Upload>> {
        let target = self.locate(path)?;
        let staged = options
            .writer
            .as_ref()
            .map_or_else(|| stage(&target), |(id, earlier)| stage_as(&target, id, *earlier))
            .map_err(|error| Error::from(error).at(target.display()))?;
        Ok(Box::new(LocalUpload {
            staged: BufWriter::with_capacity(128 << 10, staged),
            target,
            unflushed: 0,
            flusher: None,
        }))
    }
}

fn if_present<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some).map_err(|error| Error::from(error).at(path.display())),
    }
}

/// None for a pipe, a socket or a device.
fn entry(path: StorePath, metadata: &fs::Metadata) -> Option<Entry> {
    let [modified, created] = [metadata.modified(), metadata.created()].map(|time| time.ok()?.try_into().ok());
    let (is_folder, size) = (metadata.is_dir(), if metadata.is_file() { metadata.len() } else { 0 });
    (is_folder || metadata.is_file()).then_some(Entry { path, is_folder, size, modified, created, version: None })
}

/// A hidden file beside `target`, with the permissions that a new file there would get.
pub fn stage(target: &Path) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().prefix(STAGING_PREFIX).make_in(folder, |path| File::create_new(path))
}

fn stage_as(target: &Path, writer_id: &str, earlier_tries: u32) -> io::Result<NamedTempFile> {
    let digest = blake3::hash(&[writer_id.as_bytes(), target.as_os_str().as_encoded_bytes()].concat());
    let of_try = |number: u32| target.with_file_name(format!("{STAGING_PREFIX}{}-{number}", &digest.to_hex()[..16]));
    let path = of_try(earlier_tries);
    fs::create_dir_all(path.with_file_name(""))?;
    (0..=earlier_tries).map(of_try).try_for_each(|left| if_present(fs::remove_file(&left), &left).map(drop))?;
    Ok(NamedTempFile::from_parts(File::create_new(&path)?, tempfile::TempPath::try_from_path(path)?))
}

struct LocalFile {
    name: String,
    size: u64,
    file: File,
}

impl Source for LocalFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(&self.file, buffer, offset);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(&self.file, buffer, offset);
    }
}

struct LocalUpload {
    staged: BufWriter<NamedTempFile>,
    target: PathBuf,
    unflushed: usize,
    flusher: Option<JoinHandle<io::Result<()>>>,
}

impl LocalUpload {
    /// The system reports a failed flush only once, so its result must not be lost.
    fn await_flusher(&mut self) -> io::Result<()> {
        self.flusher.take().map_or(Ok(()), |thread| thread.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into())))
    }

    fn publish(mut self) -> io::Result<()> {
        self.await_flusher()?;
        let staged = self.staged.into_inner().map_err(io::IntoInnerError::into_error)?;
        if let Ok(replaced) = fs::metadata(&self.target) {
            staged.as_file().set_permissions(replaced.permissions())?;
        }
        staged.as_file().sync_data()?;
        staged.persist(&self.target)?;
        match self.target.parent() {
            Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    }
}

impl Write for LocalUpload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unflushed >= FLUSH_BYTES && self.flusher.as_ref().is_none_or(JoinHandle::is_finished) {
            self.await_flusher()?;
            let file = self.staged.get_ref().as_file().try_clone()?;
            (self.unflushed, self.flusher) = (0, Some(std::thread::spawn(move || file.sync_data())));
        }
        self.staged.write(bytes).inspect(|count| self.unflushed += count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.staged.flush()
    }
}

impl Upload for LocalUpload {
    fn commit(self: Box<Self>) -> Result<()> {
        let target = self.target.clone();
        self.publish().map_err(|error| Error::from(error).at(target.display()))
    }
}
