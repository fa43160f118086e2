//! A run has one owner at a time: a process, which holds the lock of a file for as long as it lives.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use uuid::Uuid;

use super::History;
use crate::{Error, Result};

pub struct Owner {
    pub id: String,
    lock: Option<(PathBuf, File)>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        // One that stays is not locked, which says the same.
        self.lock.iter().for_each(|(path, _)| drop(fs::remove_file(path)));
    }
}

impl History {
    fn lock_of(&self, owner: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("owner-{owner}.lock")))
    }

    pub(crate) fn new_owner(&self) -> Result<Owner> {
        if self.shared_id.is_some() {
            return Ok(Owner { id: "temporal".into(), lock: None });
        }
        let id = Uuid::new_v4().simple().to_string();
        let lock = |path: PathBuf| File::create(&path).and_then(|file| file.lock().map(|()| (path, file)));
        Ok(Owner { lock: self.lock_of(&id).map(lock).transpose()?, id })
    }

    fn is_alive(&self, owner: &str) -> Result<bool> {
        let Some(path) = self.lock_of(owner) else { return Ok(true) };
        match File::open(&path).map(|file| file.try_lock_shared()) {
            Ok(Err(TryLockError::WouldBlock)) => Ok(true),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(false),
            Err(error) | Ok(Err(TryLockError::Error(error))) => Err(error.into()),
            Ok(Ok(())) => Ok((drop(fs::remove_file(path)), false).1),
        }
    }

    /// The first run of each family that has not ended and whose process has, oldest first.
    pub fn interrupted(&self) -> Result<Vec<Uuid>> {
        if self.shared_id.is_some() {
            return Ok(Vec::new());
        }
        let query = "SELECT root, owner FROM runs INDEXED BY unfinished_runs WHERE owner NOT NULL GROUP BY root ORDER BY min(number)";
        let (mut roots, mut lives) = (Vec::new(), std::collections::HashMap::new());
        for row in self.sql.all(query, &[])? {
            let is_alive = lives.get(row.text(1)).copied().map_or_else(|| self.is_alive(row.text(1)), Ok)?;
            lives.insert(row.text(1).to_owned(), is_alive);
            roots.extend((!is_alive).then(|| row.id(0)));
        }
        Ok(roots)
    }

    pub fn root_of(&self, run_id: Uuid) -> Result<Uuid> {
        let found = self.sql.one("SELECT root FROM runs WHERE run_id = ?1", &[&run_id])?;
        found.map(|row| row.id(0)).ok_or_else(|| super::no_run(run_id))
    }

    /// The runs of a family that have not ended, parents first, each with its owner.
    pub fn unfinished(&self, root: Uuid) -> Result<Vec<(Uuid, String)>> {
        let query = "SELECT run_id, owner FROM runs WHERE root = ?1 AND owner IS NOT NULL ORDER BY number";
        Ok(self.sql.all(query, &[&root])?.iter().map(|row| (row.id(0), row.text(1).to_owned())).collect())
    }

    /// Takes those over.
    pub(crate) fn claim(&self, root: Uuid, owner: &Owner) -> Result<Vec<Uuid>> {
        self.sql.transaction(|| {
            let runs = self.unfinished(root)?;
            if runs.first().map(|(_, owner)| self.is_alive(owner)).transpose()? == Some(true) {
                return Err(Error::Other(format!("The run {root} is under way in a process that is still running.")));
            }
            self.sql.execute("UPDATE runs SET owner = ?1 WHERE root = ?2 AND owner NOT NULL", &[&owner.id, &root])?;
            Ok(runs.into_iter().map(|(id, _)| id).collect())
        })
    }

    /// Its owner, or whoever resumes it, will see this.
    pub fn ask_to_cancel(&self, run_id: Uuid, is_recursive: bool) -> Result<()> {
        let ask = "INSERT INTO cancellations VALUES (?1, ?2) ON CONFLICT (run_id) DO UPDATE SET is_recursive = excluded.is_recursive";
        self.sql.execute(ask, &[&run_id, &i64::from(is_recursive)])
    }

    pub(crate) fn cancellations(&self, owner: &Owner) -> Result<Vec<(Uuid, bool)>> {
        let query = "SELECT run_id, is_recursive FROM cancellations CROSS JOIN runs USING (run_id) WHERE owner = ?1";
        Ok(self.sql.all(query, &[&owner.id])?.iter().map(|row| (row.id(0), row.int(1) != 0)).collect())
    }
}
