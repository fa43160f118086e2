//! One database file: its connections, and the queue for its one writer.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::bind::Operations;
use crate::group::Group;
use crate::syntax::ast::Program;
use crate::{Error, Result, Session};

/// "Pshd", in the file's header.
const APPLICATION_ID: i64 = 0x5073_6864;
const FORMAT_VERSION: i64 = 1;
/// How long a wait may go on before it looks for a request to stop.
const PATIENCE: Duration = Duration::from_millis(50);

/// What a session needs from the program around it.
pub trait Host: Send + Sync {
    fn now(&self) -> jiff::Timestamp;
    fn should_stop(&self) -> bool;
}

pub struct Database {
    path: PathBuf,
    pub(crate) name: Option<String>,
    idle: Mutex<Vec<Connection>>,
    /// Parsed modules by their number, each with its text.
    pub(crate) programs: Mutex<HashMap<i64, (String, Arc<Program>)>>,
    is_being_written: Mutex<bool>,
    writer_left: Condvar,
    small_loads_waiting: AtomicUsize,
    /// An open transaction that the next writer must join or commit.
    left_open: Mutex<Option<(Connection, Group)>>,
}

impl Database {
    /// Creates the file if it is missing. `name` is what scripts call the database, if that is known.
    pub fn open(path: &Path, name: Option<&str>, host: &dyn Host) -> Result<Arc<Database>> {
        let (idle, programs, is_being_written, writer_left, small_loads_waiting, left_open) = Default::default();
        let database = Database {
            path: path.to_owned(),
            name: name.map(str::to_owned),
            idle,
            programs,
            is_being_written,
            writer_left,
            small_loads_waiting,
            left_open,
        };
        let connection = database.connect(host)?;
        database.prepare_file(&connection, host)?;
        database.release(connection);
        Ok(Arc::new(database))
    }

    pub fn session(self: &Arc<Self>, host: Arc<dyn Host>) -> Session {
        Session::new(self.clone(), host)
    }

    fn prepare_file(&self, connection: &Connection, host: &dyn Host) -> Result<()> {
        let header = || {
            let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) \
                         FROM pragma_application_id, pragma_user_version";
            patiently(host, || connection.query_row(query, [], |row| <(i64, i64, i64)>::try_from(row)))
        };
        if header()? == (0, 0, 0) {
            patiently(host, || {
                connection.execute_batch("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")
            })?;
            // Another process may have been first.
            if header()? == (0, 0, 0) {
                connection.execute_batch(crate::catalog::SET_UP)?;
                connection.execute_batch(&format!(
                    "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}"
                ))?;
            }
            connection.execute_batch("COMMIT")?;
        }
        let path = self.path.display();
        match header()? {
            (APPLICATION_ID, FORMAT_VERSION, _) => Ok(()),
            (APPLICATION_ID, version, _) => Err(Error::other(format!(
                "{path} has format version {version}, and this Pipeshed reads version {FORMAT_VERSION}. Use a newer Pipeshed."
            ))),
            _ => Err(Error::other(format!(
                "{path} is a SQLite database that Pipeshed did not make, so its types are not known."
            ))),
        }
    }

    pub(crate) fn connect(&self, host: &dyn Host) -> Result<Connection> {
        if let Some(connection) = self.idle.lock().pop() {
            return Ok(connection);
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        connection.busy_timeout(PATIENCE)?;
        for (name, compare) in crate::value::collation::ALL {
            connection.create_collation(name, compare)?;
        }
        let settings = "PRAGMA synchronous = FULL; PRAGMA cache_size = -16384; PRAGMA temp.cache_size = -32768; PRAGMA journal_size_limit = 67108864";
        patiently(host, || connection.execute_batch(settings))?;
        patiently(host, || connection.execute_batch(crate::catalog::SET_UP_CONNECTION))?;
        connection.set_prepared_statement_cache_capacity(64);
        Operations::install(&connection).map(|()| connection)
    }

    pub(crate) fn release(&self, connection: Connection) {
        self.idle.lock().push(connection);
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    /// Waits for this process's other writers. Those of other processes are waited for by [`patiently`].
    pub(crate) fn become_writer(self: &Arc<Self>, host: &dyn Host) -> Result<Writer> {
        self.await_turn(host).inspect(|writer| writer.commit_what_was_left())
    }

    /// With the transaction that it is to join, if there is one.
    pub(crate) fn become_small_writer(
        self: &Arc<Self>,
        host: &dyn Host,
    ) -> Result<(Writer, Option<(Connection, Group)>)> {
        self.small_loads_waiting.fetch_add(1, Ordering::Relaxed);
        let writer = self.await_turn(host);
        self.small_loads_waiting.fetch_sub(1, Ordering::Relaxed);
        writer.map(|writer| (writer, self.left_open.lock().take()))
    }

    pub(crate) fn has_small_load_waiting(&self) -> bool {
        self.small_loads_waiting.load(Ordering::Relaxed) > 0
    }

    /// Lets the next writer in, and returns once the transaction has ended.
    pub(crate) fn leave_open(self: &Arc<Self>, writer: Writer, connection: Connection, group: Group) -> Result<()> {
        let verdict = group.verdict.clone();
        *self.left_open.lock() = Some((connection, group));
        drop(writer);
        loop {
            if let Some(result) = verdict.wait(PATIENCE) {
                return result;
            }
            // The load that was waiting may have been stopped.
            if !std::mem::replace(&mut *self.is_being_written.lock(), true) {
                Writer(self.clone()).commit_what_was_left();
            }
        }
    }

    fn await_turn(self: &Arc<Self>, host: &dyn Host) -> Result<Writer> {
        let mut is_taken = self.is_being_written.lock();
        while *is_taken {
            if host.should_stop() {
                return Err(Error::interrupted());
            }
            self.writer_left.wait_for(&mut is_taken, PATIENCE);
        }
        *is_taken = true;
        Ok(Writer(self.clone()))
    }
}

pub(crate) struct Writer(Arc<Database>);

impl Writer {
    /// A failure is for the loads that left it.
    fn commit_what_was_left(&self) {
        if let Some((connection, group)) = { self.0.left_open.lock().take() }
            && group.commit(&connection).is_ok()
        {
            self.0.release(connection);
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        *self.0.is_being_written.lock() = false;
        self.0.writer_left.notify_one();
    }
}

/// Repeats an action for as long as another process has the file locked.
pub(crate) fn patiently<T>(host: &dyn Host, action: impl Fn() -> rusqlite::Result<T>) -> Result<T> {
    loop {
        match action() {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                if host.should_stop() {
                    return Err(Error::interrupted());
                }
                std::thread::sleep(Duration::from_millis(1));
            }
            result => return Ok(result?),
        }
    }
}
