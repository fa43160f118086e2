//! From a linked service to a connection. It is encrypted, to a verified server, unless that says otherwise.

use async_trait::async_trait;
use mssql_tds::connection::client_context::{ClientContext, TdsAuthenticationMethod};
use mssql_tds::connection_provider::tds_connection_provider::TdsConnectionProvider;
use mssql_tds::core::{EncryptionOptions, EncryptionSetting};
use mssql_tds::error::Error as TdsError;
use mssql_tds::message::login_options::ApplicationIntent;

use super::{Connection, TRANSIENT, number_of, own_failure};
use crate::database::Dialect;
use crate::database::server::login::{Credential, Properties};
use crate::database::server::{Driver, Server, Wire, cannot_connect};
use crate::live::LiveService;
use crate::network::Fault;
use crate::{Error, Result};

const KEYS: [&str; 4] = ["encrypt", "trustServerCertificate", "hostNameInCertificate", "applicationIntent"];

struct Dialer {
    source: String,
    context: ClientContext,
    credential: Credential,
}

pub fn prepare(service: &LiveService) -> Result<Server> {
    let properties = Properties::of(service, &KEYS)?;
    let login = properties.login()?;
    let is_integrated = properties.choice(
        &["integratedSecurity", "integrated security", "trusted_connection"],
        &[("true yes sspi", true), ("false no", false)],
    )?;
    if (is_integrated == Some(true) || service.properties.is("authenticationType", "Windows"))
        && !service.is_overridden("password")
    {
        return Err(Error::unsupported(format!(
            "the Windows login of '{}'. Give it a SQL login's 'userName' and 'password' in the environment",
            service.name
        )));
    }
    let modes = [
        ("mandatory true yes", EncryptionSetting::Required),
        ("optional false no", EncryptionSetting::PreferOff),
        ("strict", EncryptionSetting::Strict),
    ];
    let source = format!("tcp:{}{}", login.host, login.port.map(|port| format!(",{port}")).unwrap_or_default());
    let mut context = ClientContext::with_data_source(&source);
    context.encryption_options = EncryptionOptions {
        mode: properties.choice(&["encrypt"], &modes)?.unwrap_or(EncryptionSetting::Required),
        trust_server_certificate: properties.flag(&["trustServerCertificate", "trust server certificate"])?
            == Some(true),
        host_name_in_cert: properties.get(&["hostNameInCertificate", "host name in certificate"])?,
        server_certificate: None,
    };
    if properties.choice(&["applicationIntent", "application intent"], &[("ReadWrite", false), ("ReadOnly", true)])?
        == Some(true)
    {
        context.application_intent = ApplicationIntent::ReadOnly;
    }
    (context.application_name, context.database, context.packet_size) =
        ("Pipeshed".into(), login.database.clone(), 16_000);
    // The client would otherwise go on in a new session, without a word.
    context.connect_retry_count = 0;
    let credential = properties.credential(&login, "https://database.windows.net/.default")?;
    match &credential {
        Credential::Password(_) => context.user_name = login.user.clone().unwrap_or_default(),
        Credential::Tokens(_) => {
            context.tds_authentication_method = TdsAuthenticationMethod::AccessToken;
            if context.encryption_options.mode == EncryptionSetting::PreferOff {
                context.encryption_options.mode = EncryptionSetting::Required;
            }
        }
    }
    Server::new(service, Dialect::TSql, &login, Box::new(Dialer { source, context, credential }))
}

#[async_trait(?Send)]
impl Driver for Dialer {
    async fn connect(&self) -> Result<Box<dyn Wire>, Fault> {
        let (mut context, secret) = (self.context.clone(), self.credential.secret().await?);
        match self.credential {
            Credential::Password(_) => context.password = secret,
            Credential::Tokens(_) => context.access_token = Some(secret),
        }
        match TdsConnectionProvider::new().create_client(context, &self.source, None).await {
            Ok(client) => Ok(Box::new(Connection { client, target: None })),
            Err(error @ (TdsError::TlsError(_) | TdsError::TlsHandshakeError { .. })) => {
                let advice = "Add its authority to those of the system, or set 'trustServerCertificate'.";
                Err(cannot_connect(format!("The server's certificate is not trusted: {error}. {advice}")).into())
            }
            Err(error) => {
                let may_pass = number_of(&error)
                    .map_or(!matches!(error, TdsError::ProtocolError(_) | TdsError::UsageError(_)), |number| {
                        TRANSIENT.contains(&number)
                    });
                // A serverless database that was paused takes about a minute to resume.
                let pause = (number_of(&error) == Some(40613)).then_some(crate::network::LONG_PAUSE);
                let error = cannot_connect(own_failure(error).message);
                Err(if may_pass { Fault::Passing(error, pause) } else { error.into() })
            }
        }
    }
}
