//! The state folder, and in it the working copies of a factory's `local/` folder. Runs never change `local/` itself.

mod scripts;
mod seeds;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub use scripts::Recipe;

use crate::{Address, Error, Result};

#[derive(Clone)]
pub struct StateFolder {
    pub path: PathBuf,
    pub factory_folder: PathBuf,
}

impl StateFolder {
    /// Touches nothing on disk.
    pub fn new(factory_folder: &Path, chosen: Option<&Path>) -> StateFolder {
        let factory_folder = factory_folder.strip_prefix(".").unwrap_or(factory_folder).to_owned();
        StateFolder { path: chosen.map_or_else(|| factory_folder.join(".pipeshed"), Path::to_owned), factory_folder }
    }

    pub fn create(&self) -> Result<()> {
        let is_new = fs::read_dir(&self.path).map_or(true, |mut entries| entries.next().is_none());
        // A folder that has other things in it is not ours to hide from Git.
        if is_new {
            fs::create_dir_all(&self.path)
                .and_then(|()| fs::write(self.path.join(".gitignore"), "*\n"))
                .map_err(at(&self.path))?;
        }
        Ok(())
    }

    /// Random, and the same for all processes that share this folder.
    pub fn id(&self) -> Result<String> {
        let (_lock, path) = (self.lock()?, self.path.join("id"));
        if fs::metadata(&path).map_or(true, |file| file.len() == 0) {
            fs::write(&path, format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1)).map_err(at(&path))?;
        }
        fs::read_to_string(&path).map_err(at(&path))
    }

    /// Before a run: copies new seed files over, and refuses if a database's scripts have changed.
    pub fn refresh(&self) -> Result<()> {
        self.lock().and_then(|_lock| self.check_databases())?;
        self.refresh_seeds()
    }

    /// Only copies new seed files over.
    pub fn refresh_seeds(&self) -> Result<()> {
        let _lock = self.lock()?;
        seeds::copy_changes(&self.factory_folder.join("local").join("storage"), &self.working())
    }

    /// Throws the working copies away. Files are copied anew now, and databases are built when they are next used.
    pub fn reset(&self) -> Result<()> {
        let _lock = self.lock()?;
        let in_use = self.open_lock("in-use.lock")?;
        if in_use.try_lock().is_err() {
            return Err(Error::new(
                "InUse",
                "Another Pipeshed is using the working copies. Reset them once it has ended.",
            ));
        }
        match fs::remove_dir_all(self.working()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(at(&self.working())(error)),
            _ => {}
        }
        fs::write(self.path.join("reset-at"), jiff::Timestamp::now().to_string()).map_err(at(&self.path))?;
        seeds::copy_changes(&self.factory_folder.join("local").join("storage"), &self.working())
    }

    pub fn last_reset(&self) -> Option<jiff::Timestamp> {
        fs::read_to_string(self.path.join("reset-at")).ok()?.parse().ok()
    }

    /// For as long as the result lives, no other process can reset the working copies.
    pub fn keep_in_use(&self) -> Result<File> {
        let file = self.open_lock("in-use.lock")?;
        file.lock_shared().map_err(at(&self.path))?;
        Ok(file)
    }

    fn lock(&self) -> Result<File> {
        let file = self.open_lock("working.lock")?;
        file.lock().map_err(at(&self.path))?;
        Ok(file)
    }

    fn open_lock(&self, name: &str) -> Result<File> {
        self.create()?;
        File::create(self.path.join(name)).map_err(at(&self.path))
    }

    /// Not called `local`, so that no choice of state folder makes a reset delete the seed data.
    fn working(&self) -> PathBuf {
        self.path.join("working-copies")
    }

    pub(crate) fn working_storage(&self, address: &Address) -> PathBuf {
        self.working().join("storage").join(address.folders.join("/"))
    }

    pub(crate) fn working_tables(&self, address: &Address) -> PathBuf {
        self.working().join("tables").join(address.folders.join("/") + ".sqlite")
    }

    /// For the files of the environment's commands.
    pub(crate) fn function_scratch(&self) -> Result<PathBuf> {
        let folder = std::path::absolute(self.working().join("functions"))?;
        fs::create_dir_all(&folder).map_err(at(&folder)).map(|()| folder)
    }

    pub(crate) fn working_database(&self, address: &Address) -> PathBuf {
        self.working().join("sql").join(address.folders.join("/") + ".sqlite")
    }

    /// The folder under `local/<kind>` for an address. Case does not count, and a server may go by its short name.
    pub(crate) fn seed_folder(&self, kind: &str, address: &Address) -> PathBuf {
        address.folders.iter().enumerate().fold(
            self.factory_folder.join("local").join(kind),
            |parent, (index, name)| {
                let existing = Vec::from_iter(
                    fs::read_dir(&parent).into_iter().flatten().flatten().map(|entry| entry.file_name()),
                );
                let find =
                    |wanted: &str| existing.iter().find(|found| found.to_string_lossy().to_lowercase() == wanted);
                let short = name.split('.').next().filter(|_| kind == "sql" && index == 0);
                parent.join(find(name).or_else(|| find(short?)).map_or(name.as_ref(), std::ffi::OsString::as_os_str))
            },
        )
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error + use<'_> {
    move |error| Error::from(error).at(path.display())
}

/// The files below a folder, in order and without those that systems and editors leave. A folder that is missing has none.
pub(crate) fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let is_clutter = |name: String| {
        name.starts_with('.')
            || name.starts_with("~$")
            || name.ends_with("zone.identifier")
            || ["desktop.ini", "thumbs.db"].contains(&&*name)
    };
    let visible = walk
        .filter_entry(|entry| entry.depth() == 0 || !is_clutter(entry.file_name().to_string_lossy().to_lowercase()));
    let entries = visible
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| Error::new("FileOperationFailed", crate::network::with_causes(&error)))?;
    Ok(entries.into_iter().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect())
}
