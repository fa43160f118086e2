//! From a linked service to an SFTP session, with a server that has shown the expected key.

use std::sync::Arc;

use base64::Engine;
use md5::{Digest, Md5};
use russh::client::{self, AuthResult, KeyboardInteractiveAuthResponse as Interactive};
use russh::kex;
use russh::keys::{HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKeyOrCertificate};
use russh_sftp::client::RawSftpSession;

use super::{Session, fault};
use crate::live::LiveService;
use crate::network::{CONNECT_TIMEOUT, Fault, REQUEST_TIMEOUT, with_causes};
use crate::store::NOT_SIGNED_IN;
use crate::{Error, Result};

const KEYS: [&str; 10] = [
    "host",
    "port",
    "userName",
    "password",
    "privateKeyContent",
    "privateKeyPath",
    "passPhrase",
    "authenticationType",
    "hostKeyFingerprint",
    "skipHostKeyValidation",
];
/// What every server takes in one packet.
const SAFE_PACKET_BYTES: u64 = 32_000;

pub struct Login {
    pub host: String,
    pub port: u16,
    pub user: String,
    password: Option<String>,
    key: Option<Arc<PrivateKey>>,
    host_key: HostKey,
}

/// As the linked service has it: `ssh-rsa 2048 aa:bb:...` in MD5, or `SHA256:...`.
#[derive(Clone)]
pub struct HostKey {
    fingerprint: Option<String>,
    is_skipped: bool,
}

impl Login {
    pub fn of(service: &LiveService) -> Result<Login> {
        service.check_overrides(&KEYS)?;
        let has_key = ["privateKeyContent", "privateKeyPath"].iter().any(|key| service.properties.text(key).is_some());
        let uses = |kind| service.properties.is("authenticationType", kind);
        let key = (has_key || uses("SshPublicKey") || uses("MultiFactor")).then(|| private_key(service)).transpose()?;
        let port = service.text("port")?.map_or(Ok(22), |port| port.trim().parse());
        let fingerprint = service.text("hostKeyFingerprint")?;
        Ok(Login {
            host: service.required("host")?.trim().to_owned(),
            port: port.map_err(|_| service.invalid("Its 'port' is no number of a port."))?,
            user: service.required("userName")?,
            password: (key.is_none() || uses("MultiFactor")).then(|| service.required("password")).transpose()?,
            key,
            // A fingerprint that is given is checked, whatever else is said.
            host_key: HostKey {
                is_skipped: fingerprint.is_none() && service.flag("skipHostKeyValidation")?,
                fingerprint,
            },
        })
    }

    pub async fn connect(&self) -> Result<Session, Fault> {
        let session = tokio::time::timeout(2 * CONNECT_TIMEOUT, self.open_session()).await;
        session.map_err(|_| Fault::Passing(Error::new("ConnectionFailed", "The server does not answer."), None))?
    }

    async fn open_session(&self) -> Result<Session, Fault> {
        let mut config = client::Config::default();
        (config.nodelay, config.window_size, config.keepalive_interval) = (true, 16 << 20, Some(CONNECT_TIMEOUT));
        // The library's least is 3,072 bits, which many servers have no group for.
        config.gex = client::GexParams::new(2048, 4096, 8192).unwrap_or_default();
        // Servers that keep to FIPS offer only these.
        config.preferred.kex.to_mut().extend([
            kex::ECDH_SHA2_NISTP256,
            kex::ECDH_SHA2_NISTP384,
            kex::ECDH_SHA2_NISTP521,
            kex::DH_G16_SHA512,
        ]);
        // A server has several keys, and must show the kind that the fingerprint is of.
        let kind = self.host_key.fingerprint.iter().flat_map(|text| text.split_whitespace()).next().unwrap_or_default();
        let is_named = |name: &str| name == kind || (kind == "ssh-rsa" && name.starts_with("rsa-"));
        config.preferred.key.to_mut().sort_by_key(|algorithm| !is_named(algorithm.as_str()));
        let mut connection = client::connect(config.into(), (&*self.host, self.port), self.host_key.clone()).await?;
        if !self.authenticate(&mut connection).await? {
            return Err(Error::new(NOT_SIGNED_IN, format!("The server refused the login of '{}'.", self.user)).into());
        }
        let channel = connection.channel_open_session().await?;
        channel.request_subsystem(true, "sftp").await?;
        let sftp = RawSftpSession::new(channel.into_stream());
        sftp.set_timeout(REQUEST_TIMEOUT.as_secs());
        let extensions = sftp.init().await.map_err(fault)?.extensions;
        let mut packet_bytes = SAFE_PACKET_BYTES;
        if extensions.contains_key("limits@openssh.com") {
            let limits = sftp.limits().await.map_err(fault)?;
            packet_bytes = limits.max_read_len.min(limits.max_write_len).clamp(packet_bytes, 250_000);
        }
        Ok(Session { sftp, connection, extensions, packet_bytes: packet_bytes as usize, is_broken: false.into() })
    }

    async fn authenticate(&self, connection: &mut client::Handle<HostKey>) -> Result<bool, Fault> {
        if let Some(key) = &self.key {
            // A server that does not say which hashes it takes may know only SHA-1.
            let hashes = match connection.best_supported_rsa_hash().await? {
                None if key.algorithm().is_rsa() => vec![Some(HashAlg::Sha256), None],
                best => vec![best.flatten()],
            };
            for hash in hashes {
                let key = PrivateKeyWithHashAlg::new(key.clone(), hash);
                match connection.authenticate_publickey(&self.user, key).await? {
                    AuthResult::Success => return Ok(true),
                    AuthResult::Failure { partial_success: true, .. } => break,
                    AuthResult::Failure { .. } => {}
                }
            }
        }
        let Some(password) = &self.password else { return Ok(false) };
        let AuthResult::Failure { remaining_methods, .. } =
            connection.authenticate_password(&self.user, password).await?
        else {
            return Ok(true);
        };
        // Some servers take a password only as the answer to a prompt. Others would count a second failure.
        if remaining_methods.contains(&russh::MethodKind::Password) {
            return Ok(false);
        }
        let mut reply = connection.authenticate_keyboard_interactive_start(&self.user, None).await?;
        for _ in 0..3 {
            let Interactive::InfoRequest { prompts, .. } = reply else { break };
            reply = connection.authenticate_keyboard_interactive_respond(vec![password.clone(); prompts.len()]).await?;
        }
        Ok(matches!(reply, Interactive::Success))
    }
}

fn private_key(service: &LiveService) -> Result<Arc<PrivateKey>> {
    let text = match service.text("privateKeyPath")? {
        Some(path) => pipeshed_factory::read_text(path.as_ref())
            .map_err(|error| service.invalid(format!("Its 'privateKeyPath' {path}: {error}.")))?,
        None => {
            let content = service.required("privateKeyContent")?;
            // ADF wants the file in base64, and people paste it as it is.
            let decoded =
                base64::engine::general_purpose::STANDARD.decode(String::from_iter(content.split_whitespace()));
            decoded.ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(content)
        }
    };
    let key = russh::keys::decode_secret_key(&text, service.text("passPhrase")?.as_deref());
    key.map(Arc::new)
        .map_err(|error| service.invalid(format!("Its private key is unreadable ({error}). Is 'passPhrase' right?")))
}

impl client::Handler for HostKey {
    type Error = Fault;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Fault> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = shown else { return Ok(self.is_skipped) };
        let digest = Md5::digest(key.to_bytes().map_err(russh::Error::from)?);
        let md5 = Vec::from_iter(digest.iter().map(|byte| format!("{byte:02x}"))).join(":");
        let sha256 = key.fingerprint(HashAlg::Sha256).to_string();
        let is_it = |word: &str| {
            word.trim_start_matches("MD5:").eq_ignore_ascii_case(&md5)
                || word.trim_start_matches("SHA256:").trim_end_matches('=') == &sha256["SHA256:".len()..]
        };
        let problem = match &self.fingerprint {
            _ if self.is_skipped => return Ok(true),
            Some(expected) if expected.split_whitespace().any(is_it) => return Ok(true),
            Some(_) => "which is not the linked service's 'hostKeyFingerprint'",
            None => "and the linked service has no 'hostKeyFingerprint' to check it by",
        };
        let message = format!("The server shows the key \"{} {sha256}\" (MD5 {md5}), {problem}.", key.algorithm());
        Err(Error::new("SftpHostKeyMismatch", message).into())
    }
}

impl From<russh::Error> for Fault {
    fn from(error: russh::Error) -> Fault {
        let failure = Error::new("ConnectionFailed", format!("The SSH connection failed: {}.", with_causes(&error)));
        if matches!(error, russh::Error::NoCommonAlgo { .. }) { failure.into() } else { Fault::Passing(failure, None) }
    }
}
