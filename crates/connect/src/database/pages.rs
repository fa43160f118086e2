//! Reads a large PostgreSQL table over several connections, a stretch of its pages at a time. All see one snapshot,
//! and the rows come in the order that one connection would give.

use std::sync::{Arc, LazyLock, mpsc};

use parking_lot::Mutex;
use pipeshed_formats::{Origin, Table};
use tokio::sync::Semaphore;

use super::streaming::{Message, crashed, into_table, join_snapshot, send_rows, share_snapshot};
use super::{Command, Database, Dialect, Session, TableName};
use crate::{Control, Error, Result};

/// 2 MB, which a connection can finish while the stretch before is still being passed on.
const PAGES_AT_ONCE: u64 = if cfg!(test) { 2 } else { 256 };
const FEWEST_STRETCHES: u64 = 16;
const BATCHES_AHEAD: usize = 8;
/// A quarter of the connections that the server, the database and the role have left.
const SPARE_CONNECTIONS: &str = "SELECT greatest(0, least(
        current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int - count(datname),
        (SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database()) - count(*) FILTER (WHERE datname = current_database()),
        (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user) - count(*) FILTER (WHERE usename = session_user)
    )) / 4 FROM pg_stat_activity";

/// For all Copies of the process together. Many at once keep the cores busy without help.
static HELPERS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(0, usize::from).max(3)));

pub struct Pages {
    database: Arc<dyn Database>,
    /// As SQL.
    table: String,
    stretches: u64,
    spare_connections: usize,
}

/// The next stretch that nobody has taken, and the queue in which each one's messages wait for their turn.
type Turns = Mutex<(u64, mpsc::SyncSender<mpsc::Receiver<Message>>)>;

impl Pages {
    /// None unless it is a large, ordinary table, of which the server can read some pages without the rest.
    pub fn of(database: &Arc<dyn Database>, table: &TableName, control: &Control) -> Option<Pages> {
        let table = (database.dialect() == Dialect::Postgres).then(|| Dialect::Postgres.table(table))?;
        let name = String::from_iter(table.bytes().map(|byte| format!("{byte:02x}")));
        let query = format!(
            "SELECT pg_relation_size(c.oid) / current_setting('block_size')::int, ({SPARE_CONNECTIONS})
             FROM pg_class c JOIN pg_am a ON a.oid = relam
             WHERE c.oid = to_regclass(convert_from(decode('{name}', 'hex'), 'UTF8')) AND relkind = 'r' AND amname = 'heap'
             AND NOT relhassubclass AND has_table_privilege(c.oid, 'SELECT') AND current_setting('enable_tidscan')::bool
             AND current_setting('server_version_num')::int >= 140000"
        );
        // A server that only speaks PostgreSQL's protocol may not know all of that.
        let found = database.connect(control).and_then(|mut session| session.query(query)).ok()?;
        let number = |index: usize| found.first()?.get(index)?.to_text().parse::<u64>().ok();
        let (stretches, spare_connections) = (number(0)? / PAGES_AT_ONCE, number(1)? as usize);
        (stretches >= FEWEST_STRETCHES && spare_connections > 0).then(|| Pages {
            database: database.clone(),
            table,
            stretches,
            spare_connections,
        })
    }

    pub fn stream(self, at_once: usize, name: Arc<str>, control: &Control) -> Result<Table<'static>> {
        let ((sender, turns), control) = (mpsc::sync_channel(at_once), control.child());
        let (stop, mut left) = (control.stop.clone().drop_guard(), self.stretches);
        std::thread::spawn(move || {
            let turns = Mutex::new((0, sender));
            if let Err(error) = self.read_all(at_once, &turns, &control) {
                self.take_turn(&turns)
                    .into_iter()
                    .for_each(|(_, sender)| drop(sender.send(Message::End(Err(error.clone())))));
            }
        });
        let (mut present, mut rows) = (None, 0);
        into_table(name, move || {
            let _stops_with_this = &stop;
            loop {
                let stretch = present.take().map_or_else(|| turns.recv(), Ok);
                match stretch.and_then(|stretch| present.insert(stretch).recv()).unwrap_or_else(crashed) {
                    Message::End(Ok(())) if left > 1 => (present, left) = (None, left - 1),
                    Message::Batch(mut batch) => {
                        if let Origin::Rows { first_row, .. } = &mut batch.origin {
                            *first_row = rows;
                        }
                        rows += batch.rows as u64;
                        return Message::Batch(batch);
                    }
                    message => return message,
                }
            }
        })
    }

    /// Fails only before the first stretch.
    fn read_all(&self, at_once: usize, turns: &Turns, control: &Control) -> Result<()> {
        // The lock keeps the table from being rewritten, which would move rows to other pages.
        let lock = format!("LOCK TABLE {} IN ACCESS SHARE MODE", self.table);
        let mut keeper = self.database.connect(control)?;
        let snapshot = share_snapshot(&mut *keeper, &format!("{lock};"))?;
        // One that gets no connection leaves its share to the others. So does one that would have to wait for the
        // lock, as whoever is ahead of it waits for the keeper.
        let help = || {
            let mut session = self.database.connect(control)?;
            join_snapshot(&mut *session, &snapshot)?;
            session.run_own(format!("{lock} NOWAIT")).map(|()| self.read(&mut *session, turns))
        };
        std::thread::scope(|scope| {
            let permits = (1..at_once).take(self.spare_connections).map_while(|_| HELPERS.try_acquire().ok());
            permits.for_each(|permit| drop(scope.spawn(move || (help(), drop(permit)))));
            self.read(&mut *keeper, turns);
        });
        Ok(())
    }

    fn take_turn(&self, turns: &Turns) -> Option<(u64, mpsc::SyncSender<Message>)> {
        let ((next, queue), (sender, receiver)) = (&mut *turns.lock(), mpsc::sync_channel(BATCHES_AHEAD));
        (*next < self.stretches && queue.send(receiver).is_ok()).then(|| (std::mem::replace(next, *next + 1), sender))
    }

    fn read(&self, session: &mut dyn Session, turns: &Turns) {
        while let Some((stretch, sender)) = self.take_turn(turns) {
            let first = stretch * PAGES_AT_ONCE;
            let mut query = format!("SELECT * FROM {} WHERE ctid >= '({first},0)'", self.table);
            // The table may have grown since it was measured.
            if stretch + 1 < self.stretches {
                query += &format!(" AND ctid < '({},0)'", first + PAGES_AT_ONCE);
            }
            let locate = |error: Error| match error.code {
                "TypeConversionFailure" => error.at(format!("Counting from the table's page {first}")),
                _ => error,
            };
            let read = send_rows(session, Command::generated(query), &sender).map_err(locate);
            if read.is_err() | sender.send(Message::End(read)).is_err() {
                return;
            }
        }
    }
}
