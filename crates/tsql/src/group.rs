//! Small loads that follow each other share one commit, which writes the catalog's pages and flushes only once.
//!
//! A load that is done leaves its open transaction to the next, which works in a savepoint of it. None is reported
//! as landed before the commit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rusqlite::Connection;

use crate::{Error, Result};

/// The number of the error after which a load can simply be run again, as for SQL Server's deadlock victims.
pub const UNDONE_BY_ANOTHER: u32 = 1205;
const LONGEST_LIFE: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(crate) struct Verdict {
    result: Mutex<Option<Result<()>>>,
    is_in: Condvar,
}

/// The loads that wait for one transaction. If it is dropped before its commit, they are told that it is undone.
pub(crate) struct Group {
    since: Instant,
    pub verdict: Arc<Verdict>,
}

impl Group {
    pub fn new() -> Group {
        Group { since: Instant::now(), verdict: Arc::default() }
    }

    pub fn has_room(&self) -> bool {
        self.since.elapsed() < LONGEST_LIFE
    }

    pub fn commit(self, connection: &Connection) -> Result<()> {
        let committed = connection.execute_batch("COMMIT").map_err(Error::from);
        *self.verdict.result.lock() = Some(committed.clone());
        committed
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let undone = || Err(Error::sql(UNDONE_BY_ANOTHER, "The load was undone with another that shared its commit."));
        self.verdict.result.lock().get_or_insert_with(undone);
        self.verdict.is_in.notify_all();
    }
}

impl Verdict {
    pub fn wait(&self, longest: Duration) -> Option<Result<()>> {
        let mut result = self.result.lock();
        self.is_in.wait_while_for(&mut result, |result| result.is_none(), longest);
        result.clone()
    }
}
