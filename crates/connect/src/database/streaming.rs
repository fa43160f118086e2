//! A query's first result set as a table.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock, mpsc};

use parking_lot::Mutex;
use pipeshed_formats::{Batch, Column, Stream, Table, Work};

use super::{Command, Database, Dialect, ResultSink, Session};
use crate::{Control, Error, Result};

/// Such a session is idle while a slow sink catches up.
const ON_ONE_SNAPSHOT: &str =
    "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL idle_in_transaction_session_timeout = 0";

/// Hands the first result set to a function: once without a batch, then batch by batch.
pub struct FirstResult<F> {
    receive: F,
    columns: Option<Vec<Column>>,
    is_past: bool,
}

impl<F: FnMut(&[Column], Option<Batch>) -> Result<()>> FirstResult<F> {
    pub fn new(receive: F) -> FirstResult<F> {
        FirstResult { receive, columns: None, is_past: false }
    }

    pub fn into_columns(self) -> Result<Vec<Column>> {
        self.columns.ok_or_else(|| Error::new("SqlInvalidDbQueryString", "The query returns no result set."))
    }
}

impl<F: FnMut(&[Column], Option<Batch>) -> Result<()>> ResultSink for FirstResult<F> {
    fn begin(&mut self, columns: &[Column]) -> Result<()> {
        self.is_past = self.columns.is_some();
        if self.is_past { Ok(()) } else { (self.receive)(self.columns.insert(columns.to_vec()), None) }
    }

    fn batch(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        match &self.columns {
            Some(columns) if !self.is_past => (self.receive)(columns, Some(batch)).map(ControlFlow::Continue),
            _ => Ok(ControlFlow::Break(())),
        }
    }
}

pub(super) enum Message {
    Columns(Vec<Column>),
    Batch(Batch),
    End(Result<()>),
}

/// Runs the parts of a query side by side, each on a thread and a few batches ahead of whoever reads the table.
pub fn stream_query(
    database: Arc<dyn Database>,
    parts: Vec<Command>,
    at_once: usize,
    name: Arc<str>,
    control: &Control,
) -> Result<Table<'static>> {
    let ((sender, receiver), control) = (mpsc::sync_channel(2), control.child());
    // A part that sends nothing would not learn otherwise that its reader is gone.
    let stop = control.stop.clone().drop_guard();
    std::thread::spawn(move || sender.send(Message::End(read_parts(&*database, parts, at_once, &sender, &control))));
    into_table(name, move || {
        let _stops_with_this = &stop;
        receiver.recv().unwrap_or_else(crashed)
    })
}

/// Without its last message, a reader that crashed would look like the end of the rows.
pub(super) fn crashed(_: mpsc::RecvError) -> Message {
    Message::End(Err(Error::new("InternalError", "The query's thread crashed.")))
}

pub(super) fn into_table(name: Arc<str>, mut receive: impl FnMut() -> Message + 'static) -> Result<Table<'static>> {
    let columns = match receive() {
        Message::Columns(columns) => columns,
        Message::End(Err(error)) => return Err(error),
        Message::End(Ok(())) | Message::Batch(_) => unreachable!("columns come first"),
    };
    let expected = columns.clone();
    let batches = std::iter::from_fn(move || {
        loop {
            match receive() {
                Message::Batch(batch) => return Some(Ok(Work::ready(batch.size(), batch))),
                Message::End(ran) => return ran.err().map(Err),
                Message::Columns(columns) if columns == expected => {}
                Message::Columns(_) => {
                    return Some(Err(Error::new(
                        "SqlInvalidDbQueryString",
                        "The query's partitions differ in their columns.",
                    )));
                }
            }
        }
    });
    Ok(Table::new(name, columns, Stream::new(batches.fuse())))
}

/// Begins a transaction whose view of the database other sessions can join. Only PostgreSQL has this.
/// `first` is SQL that comes before the view is fixed.
pub(super) fn share_snapshot(session: &mut dyn Session, first: &str) -> Result<String> {
    let rows = session.query(format!("{ON_ONE_SNAPSHOT}; {first} SELECT pg_export_snapshot()"))?;
    Ok(rows.concat().iter().map(|id| id.to_text()).collect())
}

pub(super) fn join_snapshot(session: &mut dyn Session, id: &str) -> Result<()> {
    session.run_own(format!("{ON_ONE_SNAPSHOT}; SET TRANSACTION SNAPSHOT '{id}'"))
}

pub(super) fn send_rows(
    session: &mut dyn Session,
    mut part: Command,
    sender: &mpsc::SyncSender<Message>,
) -> Result<()> {
    let mut first = FirstResult::new(|columns: &[Column], batch: Option<Batch>| {
        let message = batch.map_or_else(|| Message::Columns(columns.to_vec()), Message::Batch);
        sender.send(message).map_err(|_| Error::cancelled())
    });
    session.run(&mut part, &mut first)?;
    first.into_columns().map(drop)
}

fn read_parts(
    database: &dyn Database,
    parts: Vec<Command>,
    at_once: usize,
    sender: &mpsc::SyncSender<Message>,
    control: &Control,
) -> Result<()> {
    let mut keeper =
        (parts.len() > 1 && database.dialect() == Dialect::Postgres).then(|| database.connect(control)).transpose()?;
    let snapshot = keeper.as_mut().map(|keeper| share_snapshot(&mut **keeper, "")).transpose()?;
    let read = |part: Command| {
        let mut session = database.connect(control)?;
        snapshot.iter().try_for_each(|id| join_snapshot(&mut *session, id))?;
        send_rows(&mut *session, part, sender)?;
        snapshot.iter().try_for_each(|_| session.run_own("COMMIT".into()))?;
        session.finish()
    };
    let (waiting, failure) = (Mutex::new(parts.into_iter()), OnceLock::new());
    let work = || {
        while let Some(part) = { waiting.lock().next() } {
            if let Err(error) = read(part) {
                failure.get_or_init(|| error);
                return control.stop.cancel();
            }
        }
    };
    let count = waiting.lock().len().min(at_once);
    std::thread::scope(|scope| {
        (1..count).for_each(|_| drop(scope.spawn(work)));
        work();
    });
    failure.into_inner().map_or(Ok(()), Err)
}
