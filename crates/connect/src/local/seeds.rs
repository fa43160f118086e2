//! Keeps the working copy of `local/storage` up to date, without undoing what runs did to it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{at, files_below};
use crate::{Error, Result};

/// A file as it was when it was last copied.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
struct Stamp {
    size: u64,
    modified: SystemTime,
    /// Unlike `modified`, no program can set this back.
    changed: (i64, i64),
}

fn stamp(path: &Path) -> std::io::Result<Stamp> {
    let metadata = fs::metadata(path)?;
    #[cfg(unix)]
    let changed =
        (std::os::unix::fs::MetadataExt::ctime(&metadata), std::os::unix::fs::MetadataExt::ctime_nsec(&metadata));
    #[cfg(not(unix))]
    let changed = (0, 0);
    Ok(Stamp { size: metadata.len(), modified: metadata.modified()?, changed })
}

pub fn copy_changes(seeds: &Path, working: &Path) -> Result<()> {
    let (root, list) = (working.join("storage"), working.join("seeded.json"));
    // Without the list, every seed counts as new.
    let before: BTreeMap<String, Stamp> =
        fs::read(&list).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    let mut now = BTreeMap::new();
    for seed in files_below(seeds)? {
        // Accounts ignore case, and their working folders are in lower case.
        let mut parts = seed.strip_prefix(seeds).unwrap_or(&seed).iter();
        let account = parts.next().unwrap_or_default().to_string_lossy().to_lowercase();
        let relative = PathBuf::from_iter([account.as_ref()].into_iter().chain(parts));
        let (key, current) = (relative.to_string_lossy().into_owned(), stamp(&seed).map_err(at(&seed))?);
        if before.get(&key) != Some(&current) {
            copy(&seed, &root.join(&relative), current.modified).map_err(|error| {
                let message = format!(
                    "{} cannot be copied to the working copy: {error}. `pipeshed reset` starts anew.",
                    seed.display()
                );
                Error::new("FileOperationFailed", message)
            })?;
        }
        now.insert(key, current);
    }
    // A seed that is gone takes its copy with it, unless a run has written to that since.
    for (key, copied) in before.iter().filter(|(key, _)| !now.contains_key(*key)) {
        if stamp(&root.join(key))
            .is_ok_and(|current| (current.size, current.modified) == (copied.size, copied.modified))
        {
            fs::remove_file(root.join(key)).map_err(at(&root))?;
        }
    }
    if now != before {
        fs::write(&list, serde_json::to_vec(&now).map_err(std::io::Error::from)?).map_err(at(&list))?;
    }
    Ok(())
}

fn copy(from: &Path, to: &Path, modified: SystemTime) -> std::io::Result<()> {
    let mut staged = crate::store::stage(to)?;
    std::io::copy(&mut fs::File::open(from)?, staged.as_file_mut())?;
    staged.as_file().set_modified(modified)?;
    Ok(staged.persist(to).map(drop)?)
}
