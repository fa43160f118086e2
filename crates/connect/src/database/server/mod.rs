//! Database servers. This is what they share: a pool of connections, transactions, and stopping a statement.

mod load;
mod login;
mod mysql;
mod pool;
mod postgres;
mod session;
mod tds;
mod text;

use std::sync::Arc;

use async_trait::async_trait;
use pipeshed_formats::Column;

use self::load::{Encoder, Part, Refusal};
use self::pool::Pool;
pub use self::postgres::PlainPostgres;
use self::session::ServerSession;
use super::gather::Gatherer;
use super::{Command, Database, Dialect, FAILED, Fate, Keys, Load, LoadOptions, Parameter, Session, TableName};
use crate::live::LiveService;
use crate::network::{self, Fault};
use crate::{Connector, Control, Error, Result};

pub const CONNECTORS: &[Connector<Server>] = &[
    Connector {
        type_names: &["AzureSqlDatabase", "AzureSqlMI", "AzureSqlDW", "SqlServer", "AmazonRdsForSqlServer"],
        tested_against: "Babelfish 4.3, and Microsoft's mock for logins and TLS. Not Microsoft's own servers",
        prepare: tds::prepare,
    },
    Connector {
        type_names: &["AzurePostgreSql", "PostgreSqlV2", "PostgreSql"],
        tested_against: "PostgreSQL, with a password",
        prepare: postgres::prepare,
    },
    Connector {
        type_names: &["AzureMySql", "MySql"],
        tested_against: "MySQL, with a password. MariaDB 10.11 too, but not in CI",
        prepare: mysql::prepare,
    },
];

#[async_trait(?Send)]
trait Driver: Send + Sync {
    async fn connect(&self) -> Result<Box<dyn Wire>, Fault>;
}

/// One connection.
#[async_trait(?Send)]
trait Wire: Send {
    async fn run(&mut self, command: &mut Command, rows: &mut Gatherer<'_>) -> Result<()>;

    async fn resolve(&mut self, name: &TableName) -> Result<TableName> {
        Ok(name.clone())
    }

    async fn call(&mut self, procedure: &TableName, parameters: Vec<Parameter>) -> Result<Command>;

    async fn columns(&mut self, table: &TableName) -> Result<Option<Vec<Column>>>;

    async fn keys(&mut self, table: &TableName) -> Result<Keys>;

    /// With its schema, unless another load has just done so.
    async fn create(&mut self, table: &TableName, columns: &[Column], is_in_transaction: bool) -> Result<()>;

    async fn engine_without_transactions(&mut self, _table: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    /// Readies it for [`Wire::load`].
    async fn aim(&mut self, table: &TableName, columns: &[Column], options: LoadOptions) -> Result<Arc<dyn Encoder>>;

    /// All of the rows or none. With `may_fail`, the transaction goes on after a row's refusal.
    async fn load(&mut self, parts: &[Part<'_>], may_fail: bool) -> Result<(), Refusal>;

    async fn catch_up_identity(&mut self, _table: &TableName, _column: &str) -> Result<()> {
        Ok(())
    }

    /// Empty, unless the server can later be asked what became of it.
    async fn transaction_id(&mut self) -> Result<String> {
        Ok(String::new())
    }

    async fn is_in_transaction(&mut self) -> Result<bool>;

    /// Rolls back, and forgets all that was set.
    async fn reset(&mut self) -> Result<()>;

    /// Stops what the server is doing. The connection is closed afterwards.
    async fn interrupt(&mut self);
}

/// How much of a load is one transaction.
#[derive(Clone, Copy, PartialEq)]
enum Atomicity {
    Whole,
    /// Synapse allows no DDL in a transaction.
    Rows,
    Nothing,
}

pub struct Server {
    pool: Pool,
    dialect: Dialect,
    place: String,
    identity: String,
    atomicity: Atomicity,
    replaces_sql_server: bool,
}

impl Server {
    /// Nothing is reached yet.
    pub fn of(service: &LiveService) -> Result<Server> {
        Connector::prepare(CONNECTORS, service)
    }

    fn new(service: &LiveService, dialect: Dialect, login: &login::Login, driver: Box<dyn Driver>) -> Result<Server> {
        let atomicity = match service.properties.flag("atomic").map_err(|message| service.invalid(message))? {
            Some(false) => Atomicity::Nothing,
            _ if service.own_type.eq_ignore_ascii_case("AzureSqlDW") && dialect == Dialect::TSql => Atomicity::Rows,
            _ => Atomicity::Whole,
        };
        let replaces_sql_server = dialect != Dialect::TSql && is_sql_server(&service.own_type);
        if replaces_sql_server && dialect == Dialect::MySql {
            return Err(Error::unsupported(format!(
                "MySQL in the place of the {} '{}'",
                service.own_type, service.name
            )));
        }
        let place = format!("{}/{}", login.address().to_lowercase(), login.database);
        let identity = format!("{place} as {}", login.user.as_deref().unwrap_or(&service.name));
        Ok(Server { pool: Pool::new(driver), dialect, place, identity, atomicity, replaces_sql_server })
    }
}

pub fn is_sql_server(type_name: &str) -> bool {
    Connector::of(&CONNECTORS[..1], type_name).is_some()
}

fn cannot_connect(message: impl Into<String>) -> Error {
    Error::new("SqlFailedToConnect", message)
}

fn spent() -> Error {
    Error::new(FAILED, "The connection cannot be used again.")
}

fn broken(error: &(dyn std::error::Error + 'static)) -> Error {
    Error::new(
        super::CONNECTION_LOST,
        format!("The connection to the database failed: {}.", network::with_causes(error).trim_end_matches('.')),
    )
}

impl Database for Server {
    fn identity(&self) -> &str {
        &self.identity
    }

    fn place(&self) -> &str {
        &self.place
    }

    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn replaces_sql_server(&self) -> bool {
        self.replaces_sql_server
    }

    fn is_server(&self) -> bool {
        true
    }

    fn connect(&self, control: &Control) -> Result<Box<dyn Session + '_>> {
        Ok(Box::new(ServerSession::new(self, control)?))
    }

    fn fate_of(&self, _: &str, mark: Option<&str>, control: &Control) -> Result<Fate> {
        let Some(mark) = mark else { return Ok(Fate::Undone) };
        let Ok(transaction) = mark.parse::<u64>() else { return Ok(Fate::Unknown) };
        // The server may not have noticed yet that its client is gone.
        for retries in 0..=network::RETRIES {
            let status = self.connect(control)?.query(format!("SELECT pg_xact_status('{transaction}')"))?.concat();
            match status.first().and_then(|status| status.as_str()) {
                Some("committed") => return Ok(Fate::Landed(None)),
                Some("aborted") => return Ok(Fate::Undone),
                Some(_) => control.pause(network::backoff(retries))?,
                None => break,
            }
        }
        Ok(Fate::Unknown)
    }

    fn begin_load(&self, options: LoadOptions, control: &Control) -> Result<Box<dyn Load + '_>> {
        Ok(Box::new(ServerSession::new(self, control)?.into_load(options)?))
    }
}
