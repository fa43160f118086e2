//! One activity's use of a connection.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use pipeshed_formats::{Batch, Column, Notes, Stream};

use super::{Atomicity, FAILED, Server, Wire, load};
use crate::database::gather::Gatherer;
use crate::database::{
    self, Author, Command, Dialect, Keys, Load, LoadOptions, Parameter, ResultSink, Session, TableName,
};
use crate::{Control, Error, Result, network};

const TIME_TO_INTERRUPT: Duration = Duration::from_secs(10);

pub struct ServerSession<'a> {
    server: &'a Server,
    control: Control,
    /// None once it is in no state to go on.
    wire: Option<Box<dyn Wire>>,
    /// Something has run that may leave a trace in the connection.
    is_used: bool,
    /// Some for a load.
    options: Option<LoadOptions>,
    has_begun: bool,
    has_committed_early: bool,
}

impl<'a> ServerSession<'a> {
    pub fn new(server: &'a Server, control: &Control) -> Result<ServerSession<'a>> {
        let wire = Some(server.pool.take(&server.identity, control)?);
        Ok(ServerSession {
            server,
            control: control.clone(),
            wire,
            is_used: false,
            options: None,
            has_begun: false,
            has_committed_early: false,
        })
    }

    pub fn into_load(mut self, options: LoadOptions) -> Result<ServerSession<'a>> {
        (self.options, self.is_used) = (Some(options), true);
        if self.server.atomicity == Atomicity::Whole { self.begin().map(|()| self) } else { Ok(self) }
    }

    fn begin(&mut self) -> Result<()> {
        let mut begin =
            Command::generated(if self.server.dialect == Dialect::TSql { "BEGIN TRANSACTION" } else { "BEGIN" }.into());
        self.send(&mut begin, &mut ()).map(|()| self.has_begun = true)
    }

    /// Work that ends otherwise than by the server's word leaves the connection in the middle of something.
    pub fn wait<T>(
        &mut self,
        timeout: Option<Duration>,
        work: impl AsyncFnOnce(&mut dyn Wire) -> Result<T>,
    ) -> Result<T> {
        let mut wire = self
            .wire
            .take()
            .ok_or_else(|| Error::new(database::CONNECTION_LOST, "The connection to the database was lost."))?;
        let limited = async {
            let work: LocalBoxFuture<'_, _> = Box::pin(work(&mut *wire));
            let Some(timeout) = timeout else { return work.await };
            tokio::time::timeout(timeout, work).await.unwrap_or_else(|_| Err(database::timed_out(timeout)))
        };
        let result = network::wait(&self.control, limited);
        match &result {
            Err(error) if !matches!(error.code, FAILED | database::DEADLOCK) => {
                let interrupt = async move { Ok(tokio::time::timeout(TIME_TO_INTERRUPT, wire.interrupt()).await) };
                drop(network::wait(&Control::default(), interrupt));
            }
            _ => self.wire = Some(wire),
        }
        result
    }

    fn send(&mut self, command: &mut Command, results: &mut dyn ResultSink) -> Result<()> {
        let mut rows = Gatherer::new(results);
        self.is_used = true;
        self.wait(command.timeout, async |wire| wire.run(command, &mut rows).await)?;
        rows.flush()
    }

    /// Begins anew if a statement has ended the load's transaction, as MySQL's DDL does.
    fn keep_transaction(&mut self) -> Result<()> {
        if self.options.is_none() || (self.has_begun && self.wait(None, async |wire| wire.is_in_transaction().await)?) {
            return Ok(());
        }
        self.has_committed_early = true;
        if self.has_begun { self.begin() } else { Ok(()) }
    }
}

impl Session for ServerSession<'_> {
    fn dialect(&self) -> Dialect {
        self.server.dialect
    }

    fn run(&mut self, command: &mut Command, results: &mut dyn ResultSink) -> Result<()> {
        if self.server.dialect != Dialect::TSql && command.parameters.iter().any(|each| each.is_output) {
            return Err(Error::unsupported(
                "output parameters outside SQL Server. Read the values from the result set",
            ));
        }
        let ran = self.send(command, results);
        // A script that fails may have committed its first statements.
        let is_of_mysql =
            self.server.dialect == Dialect::MySql && ran.as_ref().is_err_and(|error| error.code == FAILED);
        if command.author != Author::Pipeshed && (ran.is_ok() || is_of_mysql) {
            ran.and(self.keep_transaction())
        } else {
            ran
        }
    }

    fn resolve(&mut self, name: &TableName) -> Result<TableName> {
        self.wait(None, async |wire| wire.resolve(name).await)
    }

    fn call(&mut self, procedure: &TableName, parameters: Vec<Parameter>) -> Result<Command> {
        self.wait(None, async |wire| wire.call(procedure, parameters).await)
    }

    fn columns(&mut self, table: &TableName) -> Result<Option<Vec<Column>>> {
        self.wait(None, async |wire| wire.columns(table).await)
    }

    fn keys(&mut self, table: &TableName) -> Result<Keys> {
        self.wait(None, async |wire| wire.keys(table).await)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.has_begun {
            // Once it is sent, its answer is waited for: a load that is reported as stopped must not have landed.
            self.control.check()?;
            self.control = Control::default();
            self.send(&mut Command::generated("COMMIT".into()), &mut ()).map_err(|error| match error.code {
                database::CONNECTION_LOST => Error::new(
                    database::COMMIT_IN_DOUBT,
                    format!("{error} The load was being committed, and may have landed."),
                ),
                _ => error,
            })?;
        }
        let may_be_open = self.is_used && (!self.has_begun || self.server.dialect == Dialect::TSql);
        match may_be_open && self.wait(None, async |wire| wire.is_in_transaction().await)? {
            true => Err(Error::new(FAILED, pipeshed_tsql::LEFT_OPEN)),
            false => Ok(()),
        }
    }
}

impl Load for ServerSession<'_> {
    fn create(&mut self, table: &TableName, columns: &[Column]) -> Result<()> {
        let (dialect, has_begun) = (self.server.dialect, self.has_begun);
        let created = self.wait(None, async |wire| wire.create(table, columns, has_begun).await);
        created
            .and_then(|()| if has_begun && dialect == Dialect::Postgres { Ok(()) } else { self.keep_transaction() })
            .map_err(|error| error.at(format!("Creating {}", dialect.show(table))))
    }

    fn check_can_undo(&mut self, table: &TableName, skips_rows: bool) -> Result<()> {
        let engine = self.wait(None, async |wire| wire.engine_without_transactions(table).await)?;
        let Some(engine) = engine.filter(|_| skips_rows || self.server.atomicity != Atomicity::Nothing) else {
            return Ok(());
        };
        let advice = "Make it InnoDB, or give the linked service atomic = false and skip no rows.";
        Err(Error::new(
            FAILED,
            format!("{} is a {engine} table, in which a failed load cannot be undone. {advice}", table.as_written()),
        ))
    }

    fn mark(&mut self, _: &str, _: &str) -> Result<Option<String>> {
        let id = self.is_atomic(false).then(|| self.wait(None, async |wire| wire.transaction_id().await));
        Ok(Some(id.transpose()?.unwrap_or_default()))
    }

    fn is_atomic(&self, has_definitions: bool) -> bool {
        self.server.atomicity == Atomicity::Whole
            && !self.has_committed_early
            && !(has_definitions && self.server.dialect == Dialect::MySql)
    }

    fn ignores_case_itself(&self) -> bool {
        !self.server.replaces_sql_server
    }

    fn insert(
        &mut self,
        table: &TableName,
        columns: &[Column],
        batches: Stream<'_, Batch>,
        notes: &Notes,
    ) -> Result<u64> {
        let options = self.options.unwrap_or_default();
        let encoder = self.wait(None, async |wire| wire.aim(table, columns, options).await)?;
        match (self.has_begun, self.server.atomicity) {
            (false, Atomicity::Rows) if !table.name.starts_with('#') => self.begin()?,
            (false, _) => self.has_committed_early = true,
            _ => {}
        }
        let may_fail = notes.skips_rows() && self.has_begun;
        let rows = load::insert(encoder, columns, batches, notes, &mut |parts| {
            self.wait(None, async |wire| load::sorted(wire.load(parts, may_fail).await))
        })?;
        columns
            .iter()
            .filter(|column| column.is_identity)
            .try_for_each(|column| self.catch_up_identity(table, &column.name))
            .map(|()| rows)
    }

    fn catch_up_identity(&mut self, table: &TableName, column: &str) -> Result<()> {
        self.wait(None, async |wire| wire.catch_up_identity(table, column).await)
    }

    fn has_committed_early(&self) -> bool {
        self.has_committed_early
    }
}

impl Drop for ServerSession<'_> {
    fn drop(&mut self) {
        self.control = Control::default();
        let is_clean =
            !self.is_used || self.wait(Some(network::REQUEST_TIMEOUT), async |wire| wire.reset().await).is_ok();
        self.wire.take().into_iter().filter(|_| is_clean).for_each(|wire| self.server.pool.give_back(wire));
    }
}
