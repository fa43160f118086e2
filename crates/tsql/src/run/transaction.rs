//! Transactions. A user's is a savepoint in one of SQLite's, and so is each statement that changes something.
//!
//! Statements that follow each other closely share one flush to disk: SQLite's transaction stays open until the
//! client could learn of them, or other writers have waited long enough.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use rusqlite::types::Value;

use super::Engine;
use crate::catalog::Identity;
use crate::database::{Writer, patiently};
use crate::group::Group;
use crate::{Error, Result, Table};

const LONGEST_TURN: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// It changes only temporary tables and table variables, which are the connection's own.
    Temporary,
    Write,
}

#[derive(Default)]
pub struct Transaction {
    /// With when its turn began.
    writer: Option<(Writer, Instant)>,
    /// The session's owner says when to commit.
    is_held: bool,
    /// The loads before this one in SQLite's transaction. This one's work is in the savepoint `load`.
    pub(super) group: Option<Group>,
    /// `@@TRANCOUNT`.
    count: usize,
    /// The names of the user's transaction and of its savepoints.
    marks: Vec<String>,
    /// In an `INSERT ... EXEC`, the count that its procedure may not go below.
    floor: Option<usize>,
    has_changes: bool,
    is_doomed: bool,
    /// A rollback gives back no identity value, and leaves table variables as they are.
    identities: HashMap<i64, Identity>,
    pub variables: Vec<i64>,
    /// How often each table has been changed, for cursors.
    pub versions: HashMap<i64, u64>,
}

fn doomed() -> Error {
    Error::sql(
        3930,
        "The current transaction cannot be committed and cannot support operations that write to the log file. Roll back the transaction.",
    )
}

impl Engine {
    /// `@@TRANCOUNT`, and whether it can only be rolled back.
    pub fn transaction_state(&self) -> (usize, bool) {
        let transaction = self.transaction.borrow();
        (transaction.count, transaction.is_doomed)
    }

    pub(super) fn has_uncommitted_changes(&self) -> bool {
        let transaction = self.transaction.borrow();
        transaction.count > 0 && transaction.has_changes
    }

    fn is_writing(&self) -> Result<bool> {
        let is_writing = self.transaction.borrow().writer.is_some();
        // After a full disk, or a stop in the middle of a change.
        if is_writing && self.connection().is_autocommit() {
            return Err(Error::other("The transaction has been rolled back."));
        }
        Ok(is_writing)
    }

    fn start_writing(&self, writer: Option<Writer>) -> Result<()> {
        if !self.is_writing()? {
            let writer = writer.map_or_else(|| self.database.become_writer(&*self.host), Ok)?;
            patiently(&*self.host, || self.connection().prepare_cached("BEGIN IMMEDIATE")?.raw_execute())?;
            self.transaction.borrow_mut().writer = Some((writer, Instant::now()));
        }
        Ok(())
    }

    pub(super) fn hold(&self, writer: Writer) -> Result<()> {
        self.start_writing(Some(writer)).map(|()| self.transaction.borrow_mut().is_held = true)
    }

    /// As [`Engine::hold`], in the open transaction of other loads.
    pub(super) fn join(&self, writer: Writer, group: Group) -> Result<()> {
        let mut transaction = self.transaction.borrow_mut();
        (transaction.writer, transaction.is_held) = (Some((writer, Instant::now())), true);
        self.execute("SAVEPOINT load").map(|_| transaction.group = Some(group))
    }

    /// Ends a small load, and commits it with those before it or leaves that to the next.
    pub(super) fn end_small_load(mut self) -> Result<()> {
        let group = self.transaction.get_mut().group.take();
        self.is_writing()?;
        group.iter().try_for_each(|_| self.execute("RELEASE load").map(drop))?;
        let group = group.unwrap_or_else(Group::new);
        if group.has_room()
            && self.database.has_small_load_waiting()
            && !self.has_made_temporary.get()
            && let Some(connection) = self.give_up_connection()
        {
            let (writer, _) = self.transaction.get_mut().writer.take().expect("a load holds the writer");
            return self.database.leave_open(writer, connection, group);
        }
        group.commit(self.connection())
    }

    /// Commits. Other writers wait until what it gives is dropped.
    pub(super) fn release(&self) -> Result<Option<Writer>> {
        let mut transaction = self.transaction.borrow_mut();
        (transaction.is_held, transaction.count) = (false, 0);
        drop(transaction);
        self.flush()
    }

    /// Makes what is committed durable, and lets other writers in.
    pub(super) fn settle(&self) -> Result<()> {
        self.flush().map(drop)
    }

    fn flush(&self) -> Result<Option<Writer>> {
        let is_open = self.transaction_state().0 > 0 || self.transaction.borrow().is_held;
        if is_open || self.is_in_function.get() || !self.is_writing()? {
            return Ok(None);
        }
        self.execute("COMMIT")?;
        let mut transaction = self.transaction.borrow_mut();
        transaction.identities = HashMap::new();
        Ok(transaction.writer.take().map(|(writer, _)| writer))
    }

    pub(super) fn settle_if_due(&self) -> Result<()> {
        let is_due = self.transaction.borrow().writer.as_ref().is_some_and(|(_, since)| since.elapsed() > LONGEST_TURN);
        if is_due { self.settle() } else { Ok(()) }
    }

    /// Does the work of one statement: on one state of the database, and wholly or not at all.
    pub(super) fn atomically<T>(&self, access: Access, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_in_function.get() {
            return if access == Access::Write { Err(Error::side_effect()) } else { work() };
        }
        if access == Access::Write {
            if self.transaction_state().1 {
                return Err(doomed());
            }
            self.start_writing(None)?;
            self.transaction.borrow_mut().has_changes = true;
        } else if self.is_writing()? && access == Access::Read {
            return work();
        }
        self.execute("SAVEPOINT statement")?;
        let result = work();
        match result {
            Err(_) if self.connection().is_autocommit() => return result,
            Err(_) if access != Access::Read => {
                self.execute("ROLLBACK TO statement")?;
                self.after_rollback()?;
            }
            _ => {}
        }
        self.execute("RELEASE statement").and(result)
    }

    /// Makes all that an `INSERT ... EXEC` does one statement.
    pub(super) fn around_call<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        const MARK: &str = "\0";
        if self.transaction.borrow().floor.is_some() {
            return Err(Error::sql(8164, "An INSERT EXEC statement cannot be nested."));
        }
        let (outer, is_doomed) = self.transaction_state();
        if is_doomed {
            return Err(doomed());
        }
        self.begin_transaction(String::new()).and_then(|()| self.save_transaction(MARK.into()))?;
        self.transaction.borrow_mut().floor = Some(outer + 1);
        let result = work();
        self.transaction.borrow_mut().floor = None;
        match (self.transaction_state(), &result) {
            ((0, _), _) => {}
            ((_, is_doomed), _) if outer == 0 && (is_doomed || result.is_err()) => {
                self.roll_back(None)?;
                return result.and(Err(doomed()));
            }
            ((_, true), _) => self.transaction.borrow_mut().count -= 1,
            (_, Err(_)) => self.roll_back(Some(MARK)).and_then(|()| self.commit_transaction())?,
            (_, Ok(_)) => self.commit_transaction()?,
        }
        result
    }

    /// The statement, which an `INSERT ... EXEC` forbids.
    pub(super) fn roll_back_as_told(&self, name: Option<&str>) -> Result<()> {
        if self.transaction.borrow().floor.is_some() {
            return Err(Error::sql(3915, "Cannot use the ROLLBACK statement within an INSERT-EXEC statement."));
        }
        self.roll_back(name)
    }

    pub(super) fn note_identity(&self, table: i64, identity: Identity) {
        self.transaction.borrow_mut().identities.insert(table, identity);
    }

    pub(super) fn forget_identity(&self, table: i64) {
        self.transaction.borrow_mut().identities.remove(&table);
    }

    pub(super) fn note_change(&self, table: i64) {
        *self.transaction.borrow_mut().versions.entry(table).or_default() += 1;
    }

    fn after_rollback(&self) -> Result<()> {
        self.spares.take();
        for (id, used) in self.transaction.borrow().identities.iter() {
            let Some(mut table) = self.catalog().by_id(*id)?.and_then(|object| object.into_table()) else { continue };
            table.identity_mut().into_iter().zip(used.last).for_each(|(identity, last)| identity.observe(last));
            self.catalog().save_table(&table)?;
        }
        Ok(())
    }

    pub(super) fn begin_transaction(&self, name: String) -> Result<()> {
        if self.transaction_state().0 == 0 {
            // What is committed must not depend on how this one ends.
            self.settle()?;
            self.start_writing(None)?;
            self.execute("SAVEPOINT mark0")?;
            let mut transaction = self.transaction.borrow_mut();
            (transaction.marks, transaction.has_changes) = (vec![name], false);
        }
        self.transaction.borrow_mut().count += 1;
        Ok(())
    }

    pub(super) fn save_transaction(&self, name: String) -> Result<()> {
        match self.transaction_state() {
            (0, _) => Err(Error::sql(628, "Cannot issue SAVE TRANSACTION when there is no active transaction.")),
            (_, true) => Err(doomed()),
            _ => {
                let marks = &mut self.transaction.borrow_mut().marks;
                self.execute(&format!("SAVEPOINT mark{}", marks.len())).map(|_| marks.push(name))
            }
        }
    }

    pub(super) fn commit_transaction(&self) -> Result<()> {
        match self.transaction_state() {
            (0, _) => {
                return Err(Error::sql(3902, "The COMMIT TRANSACTION request has no corresponding BEGIN TRANSACTION."));
            }
            (count, _) if self.transaction.borrow().floor == Some(count) => {
                return Err(Error::sql(
                    3916,
                    "Cannot use the COMMIT statement within an INSERT-EXEC statement unless BEGIN TRANSACTION is used first.",
                ));
            }
            (_, true) => return Err(doomed()),
            (1, _) => drop(self.execute("RELEASE mark0")?),
            _ => {}
        }
        self.transaction.borrow_mut().count -= 1;
        Ok(())
    }

    pub(super) fn doom_transaction(&self) {
        let mut transaction = self.transaction.borrow_mut();
        transaction.is_doomed = transaction.count > 0;
    }

    /// To a savepoint, or all of it.
    pub(super) fn roll_back(&self, name: Option<&str>) -> Result<()> {
        let found = name.map_or(Some(0), |name| self.transaction.borrow().marks.iter().rposition(|mark| mark == name));
        let mark = match (self.transaction_state(), found) {
            ((0, _), _) => {
                return Err(Error::sql(
                    3903,
                    "The ROLLBACK TRANSACTION request has no corresponding BEGIN TRANSACTION.",
                ));
            }
            (_, None) => {
                return Err(Error::sql(
                    6401,
                    format!(
                        "Cannot roll back {}. No transaction or savepoint of that name was found.",
                        name.unwrap_or_default()
                    ),
                ));
            }
            ((_, true), Some(1..)) => {
                return Err(Error::sql(
                    3931,
                    "The current transaction cannot be committed and cannot be rolled back to a savepoint.",
                ));
            }
            (_, Some(mark)) => mark,
        };
        let variables =
            self.transaction.borrow().variables.iter().map(|id| self.contents(*id)).collect::<Result<Vec<_>>>()?;
        self.execute(&format!("ROLLBACK TO mark{mark}"))?;
        self.after_rollback()?;
        variables.iter().try_for_each(|(table, rows)| self.restore(table, rows))?;
        // Those of calls that have ended since are back too.
        self.drop_temporary(self.depth.get() + 1)?;
        let mut transaction = self.transaction.borrow_mut();
        transaction.marks.truncate(mark + 1);
        transaction.versions.values_mut().for_each(|version| *version += 1);
        if mark == 0 {
            (transaction.count, transaction.is_doomed) = (0, false);
            self.execute("RELEASE mark0")?;
        }
        Ok(())
    }

    fn contents(&self, id: i64) -> Result<(Table, Vec<Vec<Value>>)> {
        let table = self.catalog().table_by_id(id)?;
        let mut statement = self.connection().prepare(&format!("SELECT * FROM {}", table.storage))?;
        let width = statement.column_count();
        let rows = statement.query_map([], |row| (0..width).map(|index| row.get(index)).collect())?;
        Ok((table, rows.collect::<Result<_, _>>()?))
    }

    fn restore(&self, table: &Table, rows: &[Vec<Value>]) -> Result<()> {
        self.execute(&format!("DROP TABLE IF EXISTS {}", table.storage))?;
        self.create_storage(table)?;
        self.catalog().save_table(table)?;
        let places = vec!["?"; table.stored().count()].join(", ");
        let mut insert = self.connection().prepare(&format!("INSERT INTO {} VALUES ({places})", table.storage))?;
        rows.iter().try_for_each(|row| Ok(insert.execute(rusqlite::params_from_iter(row)).map(drop)?))
    }
}
