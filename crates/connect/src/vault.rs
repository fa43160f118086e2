//! Secrets, from a real Key Vault or from the local store.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use azure_core::http::ClientOptions;
use azure_security_keyvault_secrets::models::SecretClientGetSecretOptions;
use azure_security_keyvault_secrets::{SecretClient, SecretClientOptions};
use parking_lot::Mutex;
use pipeshed_expr::{Map, same_name};
use pipeshed_factory::Resolved;

use crate::address::connection_value;
use crate::environment::Target;
use crate::live::LiveService;
use crate::{Control, Environment, Error, Result, identity, network};

/// The code of the error for a real vault's secret, when nothing may be reached.
pub const NOT_ASKED: &str = "VaultNotAsked";
pub const NOT_FOUND: &str = "SecretNotFound";
/// A vault throttles, and a secret may be replaced while a server runs.
pub const KEPT_FOR: Duration = Duration::from_secs(300);

pub struct Vaults {
    environment: Arc<Environment>,
    file: PathBuf,
    pub options: ClientOptions,
    fetched: Mutex<HashMap<String, (Instant, String)>>,
    revealed: Mutex<HashSet<String>>,
}

impl Vaults {
    pub fn new(environment: Arc<Environment>, file: PathBuf) -> Vaults {
        Vaults {
            environment,
            file,
            options: ClientOptions::default(),
            fetched: Mutex::default(),
            revealed: Mutex::default(),
        }
    }

    /// All that has been read, and the passwords in it.
    pub fn revealed(&self) -> Vec<String> {
        self.revealed.lock().iter().cloned().collect()
    }

    pub fn reveal(&self, secret: &str) {
        let inner = connection_value(secret, &["password", "pwd", "AccountKey", "SharedAccessSignature"]);
        self.revealed.lock().extend(inner.into_iter().chain([secret.to_owned()]));
    }

    pub fn read(
        &self,
        vault: &Resolved,
        name: &str,
        version: Option<String>,
        control: Option<&Control>,
    ) -> Result<String> {
        match (self.environment.target_of(vault)?, control) {
            (Target::Live(_), None) => Err(Error::new(NOT_ASKED, "The vault was not asked.")),
            (Target::Live(overrides), Some(control)) => {
                self.fetch(vault, &overrides, name, version, control).inspect(|secret| self.reveal(secret))
            }
            _ => self.local(&vault.type_properties().text("baseUrl").unwrap_or_default(), name),
        }
    }

    fn fetch(
        &self,
        vault: &Resolved,
        overrides: &Map,
        name: &str,
        version: Option<String>,
        control: &Control,
    ) -> Result<String> {
        let service = LiveService::new(vault, overrides, &self.environment);
        service.check_overrides(&[&["baseUrl"][..], &identity::PRINCIPAL_KEYS].concat())?;
        let base = service.required("baseUrl")?;
        if !name
            .chars()
            .chain(version.iter().flat_map(|version| version.chars()))
            .all(|each| each.is_ascii_alphanumeric() || each == '-')
        {
            return Err(Error::setting(format!(
                "A secret's name has only letters, digits and hyphens, unlike '{name}'."
            )));
        }
        // Held throughout, so that a loop's iterations ask once.
        let (key, mut fetched) = (format!("{base} {name} {version:?}"), self.fetched.lock());
        if let Some((_, secret)) = fetched.get(&key).filter(|(at, _)| at.elapsed() < KEPT_FOR) {
            return Ok(secret.clone());
        }
        let failure = |error: azure_core::Error| {
            Error::new(
                "KeyVaultFailed",
                format!("{base} did not give the secret '{name}': {}", network::with_causes(&error)),
            )
        };
        let options = SecretClientOptions { client_options: self.options.clone(), ..Default::default() };
        let client = SecretClient::new(&base, identity::credential(&service, self.options.clone())?, Some(options))
            .map_err(failure)?;
        let ask = async {
            let asking = client
                .get_secret(name, Some(SecretClientGetSecretOptions { secret_version: version, ..Default::default() }));
            let silent = |_| Error::new("KeyVaultFailed", format!("{base} does not answer."));
            let reply = tokio::time::timeout(network::REQUEST_TIMEOUT, asking).await.map_err(silent)?;
            reply.and_then(|reply| reply.into_model()).map_err(failure)
        };
        let secret = network::wait(control, ask)?.value.unwrap_or_default();
        Ok(fetched.entry(key).insert_entry((Instant::now(), secret)).get().1.clone())
    }

    /// One for this vault alone wins over one for all.
    pub fn local(&self, vault_url: &str, name: &str) -> Result<String> {
        let vault =
            vault_url.split("://").last().and_then(|rest| rest.split(['.', '/', ':']).next()).unwrap_or_default();
        let variable = |name: &str| format!("PIPESHED_SECRET_{}", name.to_uppercase().replace('-', "_"));
        let in_file = match pipeshed_factory::read_text(&self.file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => toml::Table::new(),
            text => (text.map_err(|error| error.to_string()).and_then(|text| crate::parse_toml(&text)))
                .map_err(|problem| Error::setting(format!("{problem}.")).at(self.file.display()))?,
        };
        let entry = |table: &toml::Table, name: &str| {
            table.iter().find(|(key, _)| same_name(key, name)).map(|(_, value)| value.clone())
        };
        let text = |value: toml::Value| match value {
            toml::Value::String(text) => Some(Ok(text)),
            toml::Value::Table(_) => None,
            _ => Some(Err(Error::setting(format!(
                "Put the secret '{name}' in quotes, or it is not read as it was typed."
            )))),
        };
        let tables = [&in_file, &self.environment.secrets];
        let of_vault = || tables.iter().find_map(|table| text(entry(entry(table, vault)?.as_table()?, name)?));
        let of_all = || tables.iter().find_map(|table| text(entry(table, name)?));
        let given = |name: &str| std::env::var(variable(name)).ok().filter(|_| !self.environment.is_sealed_off).map(Ok);
        let found = given(&format!("{vault}__{name}")).or_else(of_vault).or_else(|| given(name)).or_else(of_all);
        let advice = || {
            if self.environment.is_sealed_off {
                return format!(
                    "There is no secret '{name}'. Give it in the test, under [given.secrets]: {name} = \"...\""
                );
            }
            format!(
                "There is no local secret '{name}'. Set {}, or add {name} = \"...\" to {}.",
                variable(name),
                self.file.display()
            )
        };
        found.unwrap_or_else(|| Err(Error::new(NOT_FOUND, advice()))).inspect(|secret| self.reveal(secret))
    }
}
