//! Where a history is, and connections to it for any thread.

use std::path::{Path, PathBuf};

use parking_lot::{Condvar, Mutex};

use super::History;
use super::shared::{KEY_VARIABLE, URL_VARIABLE};
use crate::Result;

const MOST_POSTGRES_CONNECTIONS: usize = 8;

enum Location {
    Own(PathBuf),
    SharedFolder(PathBuf),
    Postgres { url: String, key: String },
}

pub struct Histories {
    location: Location,
    /// Those that are idle, and how many are not.
    connections: Mutex<(Vec<History>, usize)>,
    came_back: Condvar,
}

impl Histories {
    fn at(location: Location) -> Histories {
        Histories { location, connections: Mutex::default(), came_back: Condvar::new() }
    }

    /// The embedded driver's.
    pub fn own(state_folder: &Path) -> Histories {
        Histories::at(Location::Own(state_folder.to_owned()))
    }

    /// Temporal's: the database that the process's variables name, or else a folder in the state folder.
    pub fn shared(state_folder: &Path) -> Histories {
        let given = |name| std::env::var(name).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        Histories::at(match given(URL_VARIABLE) {
            Some(url) => Location::Postgres { url, key: given(KEY_VARIABLE).unwrap_or_default() },
            None => Location::SharedFolder(state_folder.join("temporal")),
        })
    }

    pub fn serves_other_machines(&self) -> bool {
        matches!(self.location, Location::Postgres { .. })
    }

    /// A connection of the caller's own.
    pub fn open(&self) -> Result<History> {
        match &self.location {
            Location::Own(folder) => History::open(folder),
            Location::SharedFolder(folder) => History::open_shared_folder(folder),
            Location::Postgres { url, key } => History::open_postgres(url, key),
        }
    }

    pub fn with<T>(&self, work: impl FnOnce(&History) -> Result<T>) -> Result<T> {
        self.within(MOST_POSTGRES_CONNECTIONS, work)
    }

    /// For a sign of life, which has a connection even while all others are held up.
    pub fn urgently<T>(&self, work: impl FnOnce(&History) -> Result<T>) -> Result<T> {
        self.within(MOST_POSTGRES_CONNECTIONS + 1, work)
    }

    fn within<T>(&self, most: usize, work: impl FnOnce(&History) -> Result<T>) -> Result<T> {
        let mut connections = self.connections.lock();
        self.came_back.wait_while(&mut connections, |(_, busy)| self.serves_other_machines() && *busy >= most);
        connections.0.retain(|history| !history.sql.is_broken());
        connections.1 += 1;
        let mut lease = Lease(self, connections.0.pop());
        drop(connections);
        let history = lease.1.take().map_or_else(|| self.open(), Ok)?;
        work(lease.1.insert(history))
    }
}

struct Lease<'a>(&'a Histories, Option<History>);

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let (idle, busy) = &mut *self.0.connections.lock();
        idle.extend(self.1.take().filter(|history| !history.sql.is_broken()));
        *busy -= 1;
        self.0.came_back.notify_all();
    }
}
