//! From a linked service to a connection.

use async_trait::async_trait;
use mysql_async::{Conn, DriverError, IoError, OptsBuilder, SslOpts};

use super::values::Reading;
use super::{Connection, SQL, failure};
use crate::database::server::login::{Credential, Properties, Tls};
use crate::database::server::{Driver, Server, Wire, cannot_connect};
use crate::live::LiveService;
use crate::network::{CONNECT_TIMEOUT, Fault};
use crate::{Error, Result};

const KEYS: [&str; 3] = ["sslMode", "treatTinyAsBoolean", "convertZeroDateTime"];
const MODES: [(&str, Tls); 5] = [
    ("disabled disable none 0", Tls::Off),
    ("preferred prefer 1", Tls::IfOffered),
    ("required require 2", Tls::Unverified),
    ("verify-ca 3", Tls::ChainVerified),
    ("verify-full verify-identity 4", Tls::Verified),
];
const TOO_MANY_CONNECTIONS: u16 = 1040;

struct Dialer {
    options: OptsBuilder,
    tls: Tls,
    reading: Reading,
}

pub fn prepare(service: &LiveService) -> Result<Server> {
    let properties = Properties::of(service, &KEYS)?;
    let login = properties.login()?;
    if properties.get(&["sslCert"])?.is_some() {
        return Err(Error::unsupported(format!("the client certificate of '{}'", service.name)));
    }
    let user = login.user.clone().ok_or_else(|| service.missing("userName"))?;
    let Credential::Password(password) = properties.credential(&login, "")? else {
        return Err(service.missing("password"));
    };
    let options =
        OptsBuilder::default().ip_or_hostname(&login.host).tcp_port(login.port.unwrap_or(3306)).prefer_socket(false);
    let options =
        options.user(Some(user)).pass(Some(password)).db_name(Some(&login.database).filter(|name| !name.is_empty()));
    let dialer = Dialer {
        // Rows that an update finds count as changed, as on the other servers.
        options: options
            .client_found_rows(true)
            .tcp_keepalive(Some(4 * CONNECT_TIMEOUT))
            .setup(vec!["SET NAMES utf8mb4, SESSION net_write_timeout = 3600"]),
        tls: properties.choice(&["sslMode", "ssl mode"], &MODES)?.unwrap_or(login.default_tls()),
        reading: Reading {
            takes_tiny_as_boolean: properties.flag(&["treatTinyAsBoolean"])? != Some(false),
            converts_zero_dates: properties.flag(&["convertZeroDateTime"])? == Some(true),
        },
    };
    Server::new(service, SQL, &login, Box::new(dialer))
}

#[async_trait(?Send)]
impl Driver for Dialer {
    async fn connect(&self) -> Result<Box<dyn Wire>, Fault> {
        let is_unverified = self.tls < Tls::ChainVerified;
        let tls = SslOpts::default()
            .with_danger_accept_invalid_certs(is_unverified)
            .with_disable_built_in_roots(is_unverified);
        let tls = (self.tls > Tls::Off).then(|| tls.with_danger_skip_domain_validation(self.tls < Tls::Verified));
        let connected = match Conn::new(self.options.clone().ssl_opts(tls)).await {
            Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer)) if self.tls == Tls::IfOffered => {
                Conn::new(self.options.clone()).await
            }
            connected => connected,
        };
        match connected {
            Ok(connection) => Ok(Box::new(Connection { connection, reading: self.reading, insert: String::new() })),
            Err(
                error @ (mysql_async::Error::Io(IoError::Tls(_))
                | mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer)),
            ) => Err(cannot_connect(format!("{} See its 'sslMode'.", failure(error))).into()),
            Err(error) => {
                let may_pass = matches!(&error, mysql_async::Error::Io(_))
                    || matches!(&error, mysql_async::Error::Server(said) if said.code == TOO_MANY_CONNECTIONS);
                let error = cannot_connect(failure(error).message);
                Err(if may_pass { Fault::Passing(error, None) } else { error.into() })
            }
        }
    }
}
