//! Runs PostgreSQL's own SQL, statement by statement.

use bytes::{Buf, BytesMut};
use futures_util::TryStreamExt;
use pipeshed_formats::Column;
use pipeshed_scalar::{Scalar, Type};
use tokio::sync::mpsc;
use tokio_postgres::CopyOutStream;
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type as Declared, to_sql_checked};

use super::{Connection, SQL, decode, failure_in};
use crate::database::gather::Gatherer;
use crate::database::server::text::{self, Statement};
use crate::database::{Author, Command};
use crate::network::Task;
use crate::{Error, Result};

/// A signature, flags, and the length of an extension that is empty.
const COPY_HEADER_BYTES: usize = 19;
const BLOCK_BYTES: usize = 256 << 10;

type Failure = Box<dyn std::error::Error + Sync + Send>;

/// Sent as text, which the server reads as whatever type it wants.
#[derive(Debug)]
pub struct Given<'a>(pub &'a Scalar<'a>);

impl ToSql for Given<'_> {
    fn to_sql(&self, _: &Declared, out: &mut BytesMut) -> Result<IsNull, Failure> {
        let mut text = Vec::from(if matches!(self.0, Scalar::Binary(_)) { "\\x" } else { "" });
        text::write_plain(self.0, &mut text);
        out.extend_from_slice(&text);
        Ok(if self.0.is_null() { IsNull::Yes } else { IsNull::No })
    }

    fn accepts(_: &Declared) -> bool {
        true
    }

    fn encode_format(&self, _: &Declared) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

pub struct Raw<'a>(pub &'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Declared, bytes: &'a [u8]) -> Result<Raw<'a>, Failure> {
        Ok(Raw(bytes))
    }

    fn accepts(_: &Declared) -> bool {
        true
    }
}

enum Stop {
    Server(tokio_postgres::Error),
    Own(Error),
}

impl From<tokio_postgres::Error> for Stop {
    fn from(error: tokio_postgres::Error) -> Stop {
        Stop::Server(error)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Own(error)
    }
}

impl Connection {
    /// `sql` is the command's text, or a translation of some of it.
    pub async fn run_native(&mut self, sql: &str, command: &Command, rows: &mut Gatherer<'_>) -> Result<()> {
        let placeholder = |index: usize, so_far: &Statement| match command.parameters[index].kind {
            // There the server cannot tell its type.
            Type::String if so_far.is_before_is => format!("${}::text", so_far.parameters.len()),
            // A procedure's arguments take its own types.
            kind if kind == Type::String || command.author == Author::Pipeshed || so_far.first_word == "CALL" => {
                format!("${}", so_far.parameters.len())
            }
            Type::Decimal { .. } => format!("${}::numeric", so_far.parameters.len()),
            kind => format!("${}::{}", so_far.parameters.len(), SQL.type_of(&Column::new("", kind))),
        };
        for statement in text::statements(sql, SQL, &command.parameters, placeholder) {
            self.is_spent |= statement.first_word == "PREPARE";
            self.run_statement(&statement, command, rows).await.map_err(|stop| match stop {
                Stop::Server(error) => {
                    failure_in(&error, command, Some(statement.line).filter(|_| sql == command.text))
                }
                Stop::Own(error) => error,
            })?;
        }
        Ok(())
    }

    async fn run_statement(
        &self,
        statement: &Statement,
        command: &Command,
        rows: &mut Gatherer<'_>,
    ) -> Result<(), Stop> {
        let (mut sql, word) = (statement.sql.clone(), statement.first_word.as_str());
        let is_query = matches!(word, "SELECT" | "WITH" | "TABLE" | "VALUES" | "(");
        if matches!(word, "BEGIN" | "COMMIT" | "TRUNCATE" | "DROP" | "SET") && statement.parameters.is_empty() {
            return Ok(self.client.batch_execute(&sql).await?);
        }
        if word == "COPY" {
            return Err(Error::unsupported("a COPY statement in a script. Use a Copy activity").into());
        }
        let mut prepared = self.client.prepare(&sql).await?;
        let columns = Vec::from_iter(prepared.columns().iter().map(decode::column));
        if let Some(unknown) = prepared.columns().iter().find(|column| !decode::is_known(column.type_())) {
            if !is_query {
                return Err(Error::unsupported(format!(
                    "the type {} in the result of a {word}. Cast it to text",
                    unknown.type_()
                ))
                .into());
            }
            let names = Vec::from_iter((0..columns.len()).map(|index| format!("c{index}")));
            let read = names
                .iter()
                .zip(prepared.columns())
                .map(|(name, own)| format!("{name}{}", if decode::is_known(own.type_()) { "" } else { "::text" }));
            sql = format!("SELECT {} FROM ({sql}\n) AS given ({})", Vec::from_iter(read).join(", "), names.join(", "));
            prepared = self.client.prepare(&sql).await?;
        }
        let types = Vec::from_iter(prepared.columns().iter().map(|column| column.type_().clone()));
        if !columns.is_empty() {
            rows.begin(columns)?;
        }
        if is_query && !types.is_empty() && prepared.params().is_empty() {
            return self.copy_out(&sql, &types, rows).await;
        }
        // Without names, `$1` is the first parameter.
        let places = if statement.parameters.is_empty() {
            (0..prepared.params().len().min(command.parameters.len())).collect()
        } else {
            statement.parameters.clone()
        };
        let mut stream = std::pin::pin!(
            self.client
                .query_raw(&prepared, places.into_iter().map(|index| Given(&command.parameters[index].value)))
                .await?
        );
        while let Some(row) = stream.try_next().await? {
            for (index, declared) in types.iter().enumerate() {
                decode::push(row.try_get::<_, Option<Raw<'_>>>(index)?.map(|raw| raw.0), declared, index, rows)?;
            }
            if !types.is_empty() {
                rows.end_row()?;
            }
        }
        stream.rows_affected().into_iter().filter(|_| word != "SELECT").for_each(|count| rows.sink.changed(count));
        Ok(())
    }

    async fn copy_out(&self, sql: &str, types: &[Declared], rows: &mut Gatherer<'_>) -> Result<(), Stop> {
        let stream = self.client.copy_out(&format!("COPY ({sql}\n) TO STDOUT (FORMAT binary)")).await?;
        let (sender, mut blocks) = mpsc::channel(2);
        let collector = Task::spawn(async { Ok(collect_blocks(stream, sender).await) });
        let (mut header, cut_off) =
            (COPY_HEADER_BYTES, || Error::new("InvalidData", "The server sent a row that is cut off."));
        while let Some(block) = blocks.recv().await {
            let mut rest = block.get(std::mem::take(&mut header)..).ok_or_else(cut_off)?;
            while rows.is_wanted && !rest.is_empty() && rest.try_get_i16().map_err(|_| cut_off())? >= 0 {
                for (index, declared) in types.iter().enumerate() {
                    let length = usize::try_from(rest.try_get_i32().map_err(|_| cut_off())?).ok();
                    let bytes = length.map(|length| rest.split_off(..length).ok_or_else(cut_off)).transpose()?;
                    decode::push(bytes, declared, index, rows)?;
                }
                rows.end_row()?;
            }
        }
        Ok(collector.result().await??)
    }
}

/// Each of the server's messages is one row. They are joined beside the socket, as waking another thread for every
/// few would cost more than decoding them.
async fn collect_blocks(stream: CopyOutStream, blocks: mpsc::Sender<Vec<u8>>) -> Result<(), tokio_postgres::Error> {
    let (mut stream, mut block) = (std::pin::pin!(stream), Vec::new());
    while let Some(message) = stream.try_next().await? {
        if block.len() + message.len() > BLOCK_BYTES && !block.is_empty() {
            drop(blocks.send(std::mem::replace(&mut block, Vec::with_capacity(BLOCK_BYTES))).await);
        }
        block.extend_from_slice(&message);
    }
    drop(blocks.send(block).await);
    Ok(())
}
