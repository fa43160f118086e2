//! What a client has of a database.

use std::rc::Rc;
use std::sync::Arc;

use pipeshed_scalar::Scalar;
use rusqlite::Connection;

use super::runner::Runner;
use super::transaction::Access;
use super::{Engine, Frame};
use crate::value::cast;
use crate::{Database, Error, Host, ObjectName, Result, SqlType, Table};

#[derive(Clone, Debug)]
pub struct ResultColumn {
    /// Empty if the query gives it none.
    pub name: String,
    pub sql_type: SqlType,
}

/// Receives what a script sends back. An error from it ends the script.
pub trait Results {
    fn begin(&mut self, columns: &[ResultColumn]) -> Result<()>;
    /// Says whether more rows of this result set are wanted.
    fn row(&mut self, values: &[Scalar<'_>]) -> Result<bool>;
    /// From `PRINT`.
    fn message(&mut self, _: &str) {}
    /// The rows that a statement changed, unless `NOCOUNT` is on.
    fn changed(&mut self, _: u64) {}
}

/// Discards them.
impl Results for () {
    fn begin(&mut self, _: &[ResultColumn]) -> Result<()> {
        Ok(())
    }

    fn row(&mut self, _: &[Scalar<'_>]) -> Result<bool> {
        Ok(true)
    }
}

/// A variable that a script is given. It has the script's last value afterwards.
pub struct Parameter {
    /// With its `@`.
    pub name: String,
    pub sql_type: SqlType,
    /// Of the type's kind, or text that is converted to it.
    pub value: Scalar<'static>,
}

const MARKS: &str = "CREATE TABLE IF NOT EXISTS marks (id TEXT, note TEXT)";
const MARKS_KEPT: i64 = 1_000_000;

pub const LEFT_OPEN: &str = "A transaction was begun and not committed, so its changes are rolled back.";

/// One connection, with its temporary tables and settings. Dropping it rolls back what is open.
pub struct Session {
    database: Arc<Database>,
    host: Arc<dyn Host>,
    /// Made when it is first needed, so that sessions in the writer's queue hold no connection.
    engine: Option<Rc<Engine>>,
    is_small_load: bool,
}

impl Session {
    pub(crate) fn new(database: Arc<Database>, host: Arc<dyn Host>) -> Session {
        Session { database, host, engine: None, is_small_load: false }
    }

    pub(super) fn engine(&mut self) -> Result<&Rc<Engine>> {
        match self.engine.take() {
            Some(engine) => Ok(self.engine.insert(engine)),
            None => self.engine_on(self.database.connect(&*self.host)?),
        }
    }

    fn engine_on(&mut self, connection: Connection) -> Result<&Rc<Engine>> {
        Ok(self.engine.insert(Engine::new(self.database.clone(), self.host.clone(), connection)?.into()))
    }

    /// Runs a script up to the end of the first batch that has an error, and gives that error.
    pub fn run(&mut self, script: &str, parameters: &mut [Parameter], results: &mut dyn Results) -> Result<()> {
        let declared =
            Vec::from_iter(parameters.iter().map(|each| format!("{} {}", each.name, each.sql_type))).join(", ");
        let engine = self.engine()?;
        let ran = super::with_room(|| {
            crate::syntax::parse_script(script, &declared)?.try_for_each(|program| {
                let program = program?;
                let frame = Frame::new(engine, &program, None, &[])?;
                for (slot, Parameter { sql_type, value, .. }) in parameters.iter().enumerate() {
                    let from =
                        if matches!(value, Scalar::String(_)) { SqlType::varying(true, None) } else { *sql_type };
                    frame.set(slot, cast::cast(value.clone(), from, *sql_type, None)?);
                }
                let ran = Runner { engine, frame: &frame, results }.batch(&program);
                for (slot, parameter) in parameters.iter_mut().enumerate() {
                    parameter.value = cast::for_client(frame.value(slot)?.0, parameter.sql_type);
                }
                ran.and(frame.end(engine))
            })
        });
        ran.and(engine.settle())
    }

    /// Waits its turn to write, however long that takes. All that follows lasts only if it is committed.
    pub fn begin(&mut self) -> Result<()> {
        let writer = self.database.become_writer(&*self.host)?;
        self.engine()?.hold(writer)
    }

    /// As [`Session::begin`], for a new session that is soon done, and may share its commit with others like it.
    pub fn begin_small(&mut self) -> Result<()> {
        self.is_small_load = true;
        match self.database.become_small_writer(&*self.host)? {
            (writer, Some((connection, group))) => self.engine_on(connection)?.join(writer, group),
            (writer, None) => self.engine()?.hold(writer),
        }
    }

    /// Fails if a script has left a transaction open, whose work SQL Server would undo without a word.
    pub fn commit(&mut self) -> Result<()> {
        let Some(engine) = self.engine.take() else { return Ok(()) };
        if engine.has_uncommitted_changes() {
            return Err(Error::other(LEFT_OPEN));
        }
        if std::mem::take(&mut self.is_small_load) {
            return Rc::into_inner(engine).expect("no statement is under way").end_small_load();
        }
        // The next writer then gets this connection. Any other would have to read the schema and its pages anew.
        let _writer = engine.release()?;
        drop(engine);
        Ok(())
    }

    /// It lasts only if the transaction does, and so tells after a crash whether that was committed.
    pub fn leave_mark(&mut self, id: &str, note: &str) -> Result<()> {
        let connection = self.engine()?.connection();
        connection.prepare_cached(MARKS)?.execute([])?;
        connection.prepare_cached("INSERT INTO marks VALUES (?, ?)")?.execute([id, note])?;
        Ok(connection
            .prepare_cached("DELETE FROM marks WHERE rowid < last_insert_rowid() - ?")?
            .execute([MARKS_KEPT])
            .map(drop)?)
    }

    pub fn find_mark(&mut self, id: &str) -> Result<Option<String>> {
        self.begin()?;
        let connection = self.engine()?.connection();
        connection.execute(MARKS, [])?;
        Ok(connection.query_row("SELECT max(note) FROM marks WHERE id = ?", [id], |row| row.get(0))?)
    }

    /// Through a synonym, if it is one. Of a view it has only the columns.
    pub fn table(&mut self, name: &ObjectName) -> Result<Option<Table>> {
        let engine = self.engine()?;
        engine.atomically(Access::Read, || match engine.catalog().resolve(name)? {
            Some(view) if view.code() == "V" => engine.view_as_table(&view).map(Some),
            found => Ok(found.and_then(|object| object.into_table())),
        })
    }

    pub fn ensure_schema(&mut self, name: &str) -> Result<()> {
        let engine = self.engine()?;
        engine.atomically(Access::Write, || engine.catalog().add_schema(name)).and_then(|_| engine.settle())
    }
}
