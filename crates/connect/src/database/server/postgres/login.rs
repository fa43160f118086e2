//! From a linked service to a connection.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{AsyncMessage, Config};

use super::tls::LazyTls;
use super::{Connection, SQL, failure};
use crate::database::server::login::{Credential, Login, Properties, Tls};
use crate::database::server::{Driver, Server, Wire, cannot_connect, is_sql_server};
use crate::live::LiveService;
use crate::network::{Fault, Task, with_causes};
use crate::{Error, Result};

const KEYS: [&str; 4] = ["sslMode", "trustServerCertificate", "schema", "timezone"];
const MODES: [(&str, Tls); 5] = [
    ("disable 0", Tls::Off),
    ("prefer allow 1 2", Tls::IfOffered),
    ("require 3", Tls::Unverified),
    ("verify-ca 4", Tls::ChainVerified),
    ("verify-full 5", Tls::Verified),
];
const MOST_NOTICES: usize = 100_000;

pub(super) struct Dialer {
    config: Config,
    tls: LazyTls,
    credential: Credential,
    replaces_sql_server: bool,
}

pub fn prepare(service: &LiveService) -> Result<Server> {
    let (dialer, login) = dialer(service)?;
    Server::new(service, SQL, &login, Box::new(dialer))
}

pub(super) fn dialer(service: &LiveService) -> Result<(Dialer, Login)> {
    let properties = Properties::of(service, &KEYS)?;
    let login = properties.login()?;
    if properties.get(&["sslCertificate"])?.is_some() {
        return Err(Error::unsupported(format!("the client certificate of '{}'", service.name)));
    }
    let required =
        if properties.flag(&["ValidateServerCertificate"])? == Some(false) { Tls::Unverified } else { Tls::Verified };
    let legacy =
        properties.choice(&["EncryptionMethod"], &[("0", Tls::Off), ("1", required), ("6", Tls::IfOffered)])?;
    let mut tls = properties.choice(&["sslMode", "ssl mode"], &MODES)?.or(legacy).unwrap_or(login.default_tls());
    if properties.flag(&["trustServerCertificate"])? == Some(true) && tls > Tls::Unverified {
        tls = Tls::Unverified;
    }
    let credential = properties.credential(&login, "https://ossrdbms-aad.database.windows.net/.default")?;
    if matches!(credential, Credential::Tokens(_)) {
        tls = Tls::Verified;
    }
    let mut config = Config::new();
    config.host(&login.host).port(login.port.unwrap_or(5432)).dbname(&login.database).application_name("Pipeshed");
    config
        .user(login.user.as_ref().ok_or_else(|| service.missing("userName"))?)
        .keepalives_idle(crate::network::CONNECT_TIMEOUT * 4);
    config.ssl_mode(match tls {
        Tls::Off => SslMode::Disable,
        Tls::IfOffered => SslMode::Prefer,
        _ => SslMode::Require,
    });
    // Azure SQL's clock is in UTC.
    let replaces_sql_server = is_sql_server(&service.own_type);
    let zone = properties.get(&["timezone"])?.or(replaces_sql_server.then(|| "UTC".into()));
    let settings = [("search_path", properties.get(&["schema", "search path"])?), ("TimeZone", zone)];
    let option = |(name, value): (&str, Option<String>)| {
        Some(format!("-c {name}={} ", value?.replace('\\', "\\\\").replace(' ', "\\ ")))
    };
    // A pooler in front of the server may refuse any options at all.
    Some(String::from_iter(settings.into_iter().filter_map(option)))
        .filter(|options| !options.is_empty())
        .into_iter()
        .for_each(|options| _ = config.options(options));
    Ok((Dialer { config, tls: LazyTls::new(tls), credential, replaces_sql_server }, login))
}

#[async_trait(?Send)]
impl Driver for Dialer {
    async fn connect(&self) -> Result<Box<dyn Wire>, Fault> {
        Ok(Box::new(self.dial().await?))
    }
}

impl Dialer {
    pub(super) async fn dial(&self) -> Result<Connection, Fault> {
        let tls = self.tls.clone();
        let (client, mut connection) =
            self.config.clone().password(self.credential.secret().await?).connect(tls.clone()).await.map_err(fault)?;
        let notices = Arc::new(Mutex::new(Vec::new()));
        let heard = notices.clone();
        let reader = Task::spawn(async move {
            while let Some(Ok(message)) = std::future::poll_fn(|context| connection.poll_message(context)).await {
                if let (AsyncMessage::Notice(notice), mut heard) = (message, heard.lock())
                    && heard.len() < MOST_NOTICES
                {
                    heard.push(notice.message().to_owned());
                }
            }
            Ok(())
        });
        Ok(Connection {
            client,
            tls,
            notices,
            replaces_sql_server: self.replaces_sql_server,
            target: None,
            is_spent: false,
            _reader: reader,
        })
    }
}

fn fault(error: tokio_postgres::Error) -> Fault {
    let text = with_causes(&error);
    match error.code() {
        None if text.contains("TLS") => cannot_connect(format!("{text}. See its 'sslMode'.")).into(),
        None if text.contains("password") || text.contains("invalid configuration") => {
            cannot_connect(format!("{text}.")).into()
        }
        None | Some(&SqlState::TOO_MANY_CONNECTIONS | &SqlState::CANNOT_CONNECT_NOW) => {
            Fault::Passing(cannot_connect(failure(error).message), None)
        }
        Some(_) => cannot_connect(failure(error).message).into(),
    }
}
