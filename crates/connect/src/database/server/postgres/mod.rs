//! PostgreSQL. Rows move by binary `COPY` in both directions.

mod decode;
mod encode;
mod login;
mod names;
mod plain;
mod statement;
mod tls;
mod translation;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::SinkExt;
use parking_lot::Mutex;
use pipeshed_formats::Column;

use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, SimpleQueryMessage};

use self::encode::Target;
pub(super) use self::login::prepare;
pub use self::plain::PlainPostgres;
use super::load::{Encoder, Part, Refusal};
use super::{FAILED, Wire, broken, spent};
use crate::database::gather::Gatherer;
use crate::database::{self, Author, Command, Dialect, Keys, LoadOptions, Parameter, TableName};
use crate::network::Task;
use crate::{Error, Result};

const SQL: Dialect = Dialect::Postgres;
const LONGEST_NAME: usize = 63;
/// What `DISCARD ALL` does, but for the prepared statements, some of which are the client's own.
const RESET: &str = "CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ALL; UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES; \
                     SELECT pg_advisory_unlock_all()";

struct Connection {
    client: Client,
    tls: tls::LazyTls,
    notices: Arc<Mutex<Vec<String>>>,
    /// Names are T-SQL's, and so is what a pipeline's author has written.
    replaces_sql_server: bool,
    target: Option<Arc<Target>>,
    /// The user has prepared a statement, which no reset removes.
    is_spent: bool,
    _reader: Task<()>,
}

fn failure_in(error: &tokio_postgres::Error, command: &Command, line: Option<usize>) -> Error {
    let Some(said) = error.as_db_error() else { return broken(error) };
    let text = Vec::from_iter(
        [Some(said.message()), said.detail(), said.hint()].into_iter().flatten().map(|text| text.trim_end_matches('.')),
    );
    let code = match said.code() {
        &SqlState::T_R_DEADLOCK_DETECTED | &SqlState::T_R_SERIALIZATION_FAILURE => database::DEADLOCK,
        _ if matches!(said.severity(), "FATAL" | "PANIC") => database::CONNECTION_LOST,
        _ => FAILED,
    };
    Error {
        code,
        ..command.failure(&format!("PostgreSQL error {}: {}.", said.code().code(), text.join(". ")), line, None, "")
    }
}

fn failure(error: tokio_postgres::Error) -> Error {
    failure_in(&error, &Command::generated(String::new()), None)
}

impl Connection {
    async fn copy_in(&self, target: &Target, parts: &[Part<'_>]) -> Result<u64, tokio_postgres::Error> {
        let mut sink = std::pin::pin!(self.client.copy_in(&target.statement).await?);
        let [head, tail] = target.frame();
        for bytes in [head].into_iter().chain(parts.iter().map(Part::bytes)).chain([tail]) {
            sink.feed(Bytes::copy_from_slice(bytes)).await?;
        }
        sink.finish().await
    }
}

#[async_trait(?Send)]
impl Wire for Connection {
    async fn run(&mut self, command: &mut Command, rows: &mut Gatherer<'_>) -> Result<()> {
        self.notices.lock().clear();
        let ran = match self.replaces_sql_server && command.author == Author::Pipeline {
            true => self.run_translated(command, rows).await,
            false => self.run_native(&command.text, command, rows).await,
        };
        self.notices.lock().drain(..).for_each(|notice| rows.sink.message(&notice));
        ran
    }

    async fn resolve(&mut self, name: &TableName) -> Result<TableName> {
        self.find_table(name).await
    }

    async fn call(&mut self, procedure: &TableName, parameters: Vec<Parameter>) -> Result<Command> {
        let arguments =
            Vec::from_iter(parameters.iter().map(|each| (Some(each.name().to_owned()), format!("@{}", each.name()))));
        Ok(Command { parameters, ..Command::generated(self.call_text(procedure, &arguments).await?) })
    }

    async fn columns(&mut self, table: &TableName) -> Result<Option<Vec<Column>>> {
        // An error would end the transaction.
        let name = SQL.table(&self.find_table(table).await?);
        let query = "SELECT to_regclass($1)::text, (SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass($1)
            AND CASE WHEN (atthasdef OR attidentity <> '') AND NOT attisdropped THEN pg_get_serial_sequence($1, attname) IS NOT NULL END LIMIT 1)";
        let found = self.texts(query, &[&name]).await?.concat();
        let Some(identity) = found.get(1).filter(|_| !found[0].is_empty()) else { return Ok(None) };
        let described = self.client.prepare(&format!("SELECT * FROM {name}")).await.map_err(failure)?;
        let column = |own| Column { is_identity: identity == tokio_postgres::Column::name(own), ..decode::column(own) };
        Ok(Some(described.columns().iter().map(column).collect()))
    }

    async fn keys(&mut self, table: &TableName) -> Result<Keys> {
        let query = "SELECT attname::text, (pg_get_serial_sequence($1, attname) IS NOT NULL)::text, (attnum = ANY (indkey))::text
            FROM pg_attribute LEFT JOIN pg_index ON indrelid = attrelid AND indisprimary
            WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY array_position(indkey::int2[], attnum)";
        let rows = self.texts(query, &[&SQL.table(&self.find_table(table).await?)]).await?;
        Ok(Keys::from_rows(&Vec::from_iter(rows.into_iter().map(|row| row.into_iter().map(Into::into).collect()))))
    }

    /// `IF NOT EXISTS` needs the right to create a schema even where there is one, and fails if two loads do it at once.
    async fn create(&mut self, table: &TableName, columns: &[Column], _: bool) -> Result<()> {
        let mut names = columns.iter().map(|column| &*column.name).chain([&*table.name]).chain(table.schema.as_deref());
        if let Some(long) = names.find(|name| name.len() > LONGEST_NAME) {
            return Err(Error::new(FAILED, format!("PostgreSQL would cut the name '{long}' to {LONGEST_NAME} bytes.")));
        }
        let alone = async |name: &str, sql: String| {
            self.texts("SELECT pg_advisory_xact_lock(hashtext('pipeshed ' || $1))::text", &[name]).await?;
            self.client.batch_execute(&sql).await.map_err(failure)
        };
        if let Some(schema) = &table.schema
            && self.texts("SELECT '' FROM pg_namespace WHERE nspname = $1", &[schema]).await?.is_empty()
        {
            alone(schema, format!("CREATE SCHEMA IF NOT EXISTS {}", SQL.quote(schema))).await?;
        }
        alone(&SQL.table(table), SQL.create_table(table, columns)).await
    }

    async fn aim(&mut self, table: &TableName, columns: &[Column], _: LoadOptions) -> Result<Arc<dyn Encoder>> {
        let (table, names) = (SQL.table(table), SQL.names(columns));
        let described = self.client.prepare(&format!("SELECT {names} FROM {table}")).await.map_err(failure)?;
        Ok(self.target.insert(Arc::new(Target::new(&table, &names, described.columns()))).clone())
    }

    async fn load(&mut self, parts: &[Part<'_>], may_fail: bool) -> Result<(), Refusal> {
        let Some(target) = &self.target else { return Err(Error::new("InternalError", "A load has no table.").into()) };
        let step =
            async |sql: &str| if may_fail { self.client.batch_execute(sql).await.map_err(failure) } else { Ok(()) };
        step("SAVEPOINT rows").await?;
        let Err(error) = self.copy_in(target, parts).await else { return Ok(step("RELEASE rows").await?) };
        let is_of_a_row = error.code().is_some_and(|state| matches!(&state.code()[..2], "22" | "23"));
        // As in `COPY t, line 3`, in any language.
        let context = error
            .as_db_error()
            .and_then(|said| said.where_()?.lines().find(|line| line.starts_with("COPY "))?.split(", ").nth(1));
        let row = context.and_then(|place| place.split([' ', ':']).nth(1)?.parse::<usize>().ok()?.checked_sub(1));
        if is_of_a_row {
            step("ROLLBACK TO rows; RELEASE rows").await?;
        }
        Err(Refusal { error: failure(error), is_of_a_row, row })
    }

    /// Or the table's next own value would be one that it has been given.
    async fn catch_up_identity(&mut self, table: &TableName, column: &str) -> Result<()> {
        let (table, quoted) = (SQL.table(table), SQL.quote(column));
        let query = format!(
            "SELECT setval(own, highest)::text FROM CAST(pg_get_serial_sequence($1, $2) AS regclass) own, (SELECT max({quoted}) highest FROM {table}) given,
             pg_sequence WHERE seqrelid = own AND has_sequence_privilege(own, 'UPDATE') AND seqincrement > 0 AND CASE WHEN has_sequence_privilege(own, 'SELECT, USAGE') THEN highest >= coalesce(pg_sequence_last_value(own), seqstart) END"
        );
        self.texts(&query, &[&table, column]).await.map(drop)
    }

    async fn transaction_id(&mut self) -> Result<String> {
        Ok(self.texts("SELECT pg_current_xact_id()::text", &[]).await?.concat().concat())
    }

    async fn is_in_transaction(&mut self) -> Result<bool> {
        let answer = self
            .client
            .simple_query("SELECT transaction_timestamp() <> statement_timestamp()")
            .await
            .map_err(failure)?;
        Ok(answer.iter().any(|message| matches!(message, SimpleQueryMessage::Row(row) if row.get(0) == Some("t"))))
    }

    async fn reset(&mut self) -> Result<()> {
        // The server would log a warning for a rollback of nothing. In a failed transaction, the question fails too.
        let rollback = if self.is_in_transaction().await.unwrap_or(true) { "ROLLBACK; " } else { "" };
        self.client.batch_execute(&format!("{rollback}{RESET}")).await.map_err(failure)?;
        if self.is_spent { Err(spent()) } else { Ok(()) }
    }

    async fn interrupt(&mut self) {
        drop(self.client.cancel_token().cancel_query(self.tls.clone()).await);
    }
}
