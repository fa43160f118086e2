//! A connection for tables of Pipeshed's own, whose few statements are prepared once. It may be used from any thread.

use std::collections::HashMap;

use futures_util::TryStreamExt;
use parking_lot::Mutex;
use pipeshed_expr::{Map, object};
use pipeshed_factory::Resolved;
use pipeshed_scalar::Scalar;
use tokio_postgres::{Row, Statement};

use super::statement::{Given, Raw};
use super::{Connection, decode, failure, login};
use crate::environment::database_url;
use crate::live::LiveService;
use crate::network::{self, Fault};
use crate::{Control, Environment, Error, Result};

const MOST_STATEMENTS: usize = 200;

pub struct PlainPostgres {
    connection: Connection,
    statements: Mutex<HashMap<String, Statement>>,
}

impl PlainPostgres {
    /// `name` is for messages.
    pub fn open(name: &str, url: &str) -> Result<PlainPostgres> {
        if !url.starts_with("postgres") {
            return Err(Error::setting(format!("{name} must start with postgres://.")));
        }
        let given =
            database_url::properties(url, Map::new()).map_err(|why| Error::setting(format!("{name}: {why}")))?;
        let service =
            LiveService::new(&Resolved::implied(name, object! {}, object! {}), &given, &Environment::default());
        let (dialer, _) = login::dialer(&service)?;
        let dial = async || match tokio::time::timeout(network::CONNECT_TIMEOUT, dialer.dial()).await {
            Ok(Ok(connection)) => Ok(connection),
            Ok(Err(Fault::Lasting(error) | Fault::Passing(error, _))) => Err(error.at(name)),
            Err(_) => Err(Error::setting("The server does not answer.").at(name)),
        };
        // On a thread of its own, as the caller's may be inside another runtime.
        let dialled = std::thread::scope(|scope| scope.spawn(|| network::wait(&Control::default(), dial())).join());
        let connection = dialled.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(PlainPostgres { connection, statements: Mutex::default() })
    }

    pub fn is_closed(&self) -> bool {
        self.connection.client.is_closed()
    }

    pub fn batch(&self, sql: &str) -> Result<()> {
        pollster::block_on(self.connection.client.batch_execute(sql)).map_err(failure)
    }

    pub fn query(&self, sql: &str, parameters: &[Scalar<'_>]) -> Result<Vec<Vec<Scalar<'static>>>> {
        let (client, mut statements) = (&self.connection.client, self.statements.lock());
        if !statements.contains_key(sql) {
            if statements.len() >= MOST_STATEMENTS {
                statements.clear();
            }
            statements.insert(sql.to_owned(), pollster::block_on(client.prepare(sql)).map_err(failure)?);
        }
        let rows = async {
            client.query_raw(&statements[sql], parameters.iter().map(Given)).await?.try_collect::<Vec<_>>().await
        };
        pollster::block_on(rows).map_err(failure)?.iter().map(values).collect()
    }
}

fn values(row: &Row) -> Result<Vec<Scalar<'static>>> {
    let value = |(index, column): (usize, &tokio_postgres::Column)| {
        let mut value = Scalar::Null;
        if let Some(Raw(bytes)) = row.try_get(index).map_err(failure)? {
            decode::decode(bytes, column.type_(), decode::column(column).kind, |own| value = own.into_owned());
        }
        Ok(value)
    };
    row.columns().iter().enumerate().map(value).collect()
}
