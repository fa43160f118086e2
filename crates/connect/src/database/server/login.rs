//! Where a database is and who signs in, from a linked service's properties or its connection string.

use std::net::IpAddr;

use crate::Result;
use crate::address::{DATABASE_KEYS, SERVER_KEYS, connection_value};
use crate::identity::{PRINCIPAL_KEYS, Tokens};
use crate::live::LiveService;

const KEYS: [&str; 8] =
    ["connectionString", "server", "port", "database", "userName", "password", "authenticationType", "atomic"];

pub struct Properties<'a> {
    pub service: &'a LiveService,
    connection: String,
}

pub struct Login {
    pub host: String,
    pub port: Option<u16>,
    pub database: String,
    pub user: Option<String>,
}

pub enum Credential {
    Password(String),
    Tokens(Tokens),
}

/// How far a connection to PostgreSQL or MySQL is protected.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Tls {
    Off,
    IfOffered,
    Unverified,
    ChainVerified,
    Verified,
}

impl<'a> Properties<'a> {
    /// `own` are the keys that only this kind of server has.
    pub fn of(service: &'a LiveService, own: &[&str]) -> Result<Properties<'a>> {
        service.check_overrides(&[&KEYS[..], &PRINCIPAL_KEYS, own].concat())?;
        // One that cannot be read does no harm where the properties say it all.
        let connection = service
            .text("connectionString")
            .or_else(|error| service.text("server")?.map_or(Err(error), |_| Ok(None)))?;
        Ok(Properties { service, connection: connection.unwrap_or_default() })
    }

    /// The first name is the property's, and a connection string may use any.
    pub fn get(&self, names: &[&str]) -> Result<Option<String>> {
        Ok(self.service.text(names[0])?.or_else(|| connection_value(&self.connection, names)))
    }

    pub fn flag(&self, names: &[&str]) -> Result<Option<bool>> {
        self.choice(names, &[("true yes 1", true), ("false no 0", false)])
    }

    /// Each choice has the words that mean it.
    pub fn choice<T: Copy>(&self, names: &[&str], choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(given) = self.get(names)?.map(|text| text.trim().replace(['-', '_'], "")) else { return Ok(None) };
        let found = choices
            .iter()
            .find(|(words, _)| words.split(' ').any(|word| word.replace('-', "").eq_ignore_ascii_case(&given)));
        let known = || Vec::from_iter(choices.iter().filter_map(|(words, _)| words.split(' ').next())).join(", ");
        found
            .map(|(_, choice)| Some(*choice))
            .ok_or_else(|| self.service.invalid(format!("Its '{}' must be one of {}.", names[0], known())))
    }

    pub fn login(&self) -> Result<Login> {
        let server = self.get(&SERVER_KEYS)?.ok_or_else(|| self.service.missing("server"))?;
        let server = server.trim().trim_start_matches("tcp:");
        let (host, own_port) =
            server.split_once(',').or(server.split_once(':').filter(|(_, port)| !port.contains(':'))).unzip();
        let port = own_port.map(str::to_owned).or(self.get(&["port"])?).map(|port| port.trim().parse()).transpose();
        Ok(Login {
            host: host.unwrap_or(server).trim().to_owned(),
            port: port.map_err(|_| self.service.invalid("Its port is no number of a port."))?,
            database: self.get(&DATABASE_KEYS)?.unwrap_or_default(),
            user: self.get(&["userName", "user id", "uid", "user", "user name"])?,
        })
    }

    /// As on Azure, one that has no user signs in with Entra ID.
    pub fn credential(&self, login: &Login, scope: &'static str) -> Result<Credential> {
        let (service, kind) = (
            self.service,
            self.get(&["authenticationType", "authentication"])?.unwrap_or_default().to_ascii_lowercase(),
        );
        let is_entra = ["principal", "identity"].iter().any(|word| kind.contains(word))
            || service.text("servicePrincipalId")?.is_some();
        let uses_password = service.is_overridden("password")
            || (!is_entra && (login.user.is_some() || service.has_sealed_credential()));
        if !uses_password {
            // China's cloud and the US government's have audiences of their own.
            let cloud = ["chinacloudapi.cn", "usgovcloudapi.net"]
                .into_iter()
                .find(|cloud| login.host.to_lowercase().ends_with(cloud));
            let scope = scope.replace("windows.net", cloud.unwrap_or("windows.net"));
            return Tokens::of(service, &scope, Default::default()).map(Credential::Tokens);
        }
        if login.user.is_none() {
            return Err(service.missing("userName"));
        }
        // Some servers ask for none.
        let password = self.get(&["password", "pwd"])?.or(service.is_overridden("password").then(String::new));
        password.map(Credential::Password).ok_or_else(|| service.missing("password"))
    }
}

impl Login {
    /// The same for the usual ways to spell one server.
    pub fn address(&self) -> String {
        let host = if self.is_here() { "localhost" } else { &self.host };
        self.port
            .filter(|port| ![1433, 3306, 5432].contains(port))
            .map_or(host.to_owned(), |port| format!("{host}:{port}"))
    }

    fn is_here(&self) -> bool {
        self.host.eq_ignore_ascii_case("localhost")
            || self.host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    /// For a linked service that does not say.
    pub fn default_tls(&self) -> Tls {
        if self.is_here() { Tls::IfOffered } else { Tls::Verified }
    }
}

impl Credential {
    pub async fn secret(&self) -> Result<String> {
        match self {
            Credential::Password(password) => Ok(password.clone()),
            Credential::Tokens(tokens) => tokens.get().await,
        }
    }
}
