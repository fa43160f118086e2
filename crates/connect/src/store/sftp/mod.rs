//! SFTP. All of a linked service's activities share one connection, which is made anew when it breaks or is full.

mod login;
mod transfer;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use russh_sftp::client::RawSftpSession;
use russh_sftp::client::error::Error as SftpError;
use russh_sftp::protocol::{FileAttributes, StatusCode};
use tokio::sync::Mutex;

use self::login::{HostKey, Login};
use super::remote::{Opened, Service, Staged};
use super::{Entry, FORBIDDEN, Scope, StorePath, WriteOptions};
use crate::live::LiveService;
use crate::network::{Fault, retry};
use crate::{Error, Result};

/// Deeper than this, a link leads back up.
const MAX_DEPTH: usize = 32;
/// The library takes a handle for text, which OpenSSH's are only up to the 128th that is open.
const MOST_USERS: usize = 100;
/// So that the activities that wait for one login do not each try again, and lock the account.
const TIME_TO_REMEMBER_A_REFUSAL: Duration = Duration::from_secs(10);

pub struct Sftp {
    login: Login,
    session: Mutex<Option<Arc<Session>>>,
    refusal: Mutex<Option<(Instant, Error)>>,
}

pub struct Session {
    sftp: RawSftpSession,
    connection: russh::client::Handle<HostKey>,
    extensions: HashMap<String, String>,
    packet_bytes: usize,
    is_broken: AtomicBool,
}

fn fault(error: SftpError) -> Fault {
    let SftpError::Status(status) = error else {
        return Fault::Passing(Error::new("ConnectionFailed", format!("The SFTP session broke: {error}.")), None);
    };
    let code = if status.status_code == StatusCode::PermissionDenied { FORBIDDEN } else { "SftpOperationFailed" };
    Error::new(code, format!("The server answered: {}.", status.error_message.trim_end_matches('.'))).into()
}

/// None if the server answered with that status.
fn unless<T>(code: StatusCode, result: Result<T, SftpError>) -> Result<Option<T>, Fault> {
    match result {
        Err(SftpError::Status(status)) if status.status_code == code => Ok(None),
        result => result.map(Some).map_err(fault),
    }
}

/// Without a leading slash a path starts in the user's own folder.
fn on_server(path: &StorePath) -> String {
    match (path.is_rooted(), path.to_string()) {
        (true, text) => format!("/{text}"),
        (false, text) if text.is_empty() => ".".into(),
        (false, text) => text,
    }
}

/// None for a pipe, a socket or a device.
fn entry(path: StorePath, attributes: &FileAttributes) -> Option<Entry> {
    let kind = attributes.permissions.unwrap_or(0) >> 12;
    let (is_folder, is_file) = (kind == 0o04, matches!(kind, 0o10 | 0));
    let modified = attributes.mtime.and_then(|seconds| jiff::Timestamp::from_second(seconds.into()).ok());
    let size = attributes.size.filter(|_| is_file).unwrap_or(0);
    (is_folder || is_file).then_some(Entry { path, is_folder, size, modified, created: None, version: None })
}

impl Sftp {
    pub fn new(service: &LiveService) -> Result<Sftp> {
        Ok(Sftp { login: Login::of(service)?, session: Mutex::default(), refusal: Mutex::default() })
    }

    async fn session(&self) -> Result<Arc<Session>, Fault> {
        let mut current = self.session.lock().await;
        let session =
            match current.take().filter(|session| session.is_sound() && Arc::strong_count(session) < MOST_USERS) {
                Some(session) => session,
                None => Arc::new(self.connect().await?),
            };
        Ok(current.insert(session).clone())
    }

    async fn connect(&self) -> Result<Session, Fault> {
        let mut refusal = self.refusal.lock().await;
        if let Some((_, error)) = refusal.as_ref().filter(|(at, _)| at.elapsed() < TIME_TO_REMEMBER_A_REFUSAL) {
            return Err(error.clone().into());
        }
        let session = self.login.connect().await;
        if let Err(Fault::Lasting(error)) = &session {
            *refusal = Some((Instant::now(), error.clone()));
        }
        session
    }

    /// Repeats `work` on a new connection if this one breaks.
    async fn run<T, F: Future<Output = Result<T, Fault>>>(&self, work: impl Fn(Arc<Session>) -> F) -> Result<T> {
        self.run_on(None, work).await
    }

    /// With the connection that a file is open on, for as long as that lasts.
    async fn run_on<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        own: Option<Arc<Session>>,
        work: impl Fn(Arc<Session>) -> F,
    ) -> Result<T> {
        let attempt = || async {
            let session = match own.clone().filter(|own| own.is_sound()) {
                Some(own) => own,
                None => self.session().await?,
            };
            let result = work(session.clone()).await;
            if matches!(result, Err(Fault::Passing(..))) {
                session.is_broken.store(true, Ordering::Relaxed);
                self.session.lock().await.take_if(|current| Arc::ptr_eq(current, &session));
            }
            result
        };
        retry(attempt).await
    }
}

impl Session {
    fn is_sound(&self) -> bool {
        !self.connection.is_closed() && !self.is_broken.load(Ordering::Relaxed)
    }

    async fn find(&self, path: &StorePath) -> Result<Option<Entry>, Fault> {
        let found = unless(StatusCode::NoSuchFile, self.sftp.stat(on_server(path)).await)?;
        Ok(found.and_then(|found| entry(path.clone(), &found.attrs)))
    }

    async fn is_link(&self, path: &StorePath) -> Result<bool, Fault> {
        let found = unless(StatusCode::NoSuchFile, self.sftp.lstat(on_server(path)).await)?;
        Ok(found.is_some_and(|found| found.attrs.permissions.unwrap_or(0) >> 12 == 0o12))
    }

    async fn children(&self, folder: &StorePath, scope: Scope<'_>) -> Result<Option<Vec<Entry>>, Fault> {
        let Some(opened) = unless(StatusCode::NoSuchFile, self.sftp.opendir(on_server(folder)).await)? else {
            return Ok(None);
        };
        let mut entries = Vec::new();
        while let Some(page) = unless(StatusCode::Eof, self.sftp.readdir(&opened.handle).await)? {
            for file in page.files.into_iter().filter(|file| !matches!(&*file.filename, "." | "..")) {
                let path = folder.with([&file.filename]);
                entries.extend(match entry(path.clone(), &file.attrs) {
                    _ if !file.filename.starts_with(scope.start) => None,
                    // The library has put this in the place of bytes that are not UTF-8.
                    _ if file.filename.contains('\u{fffd}') && self.find(&path).await?.is_none() => {
                        let message = format!(
                            "The name of {path} is not UTF-8, so it cannot be opened. Rename it on the server."
                        );
                        return Err(Error::new("SftpOperationFailed", message).into());
                    }
                    Some(entry) if file.attrs.permissions.is_some() => Some(entry),
                    _ if scope.stops_at_links && self.is_link(&path).await? => {
                        Some(Entry { is_folder: false, ..self.find(&path).await?.unwrap_or(Entry::folder(path)) })
                    }
                    // A link counts as what it leads to.
                    _ => self.find(&path).await?,
                });
            }
        }
        self.sftp.close(opened.handle).await.map_err(fault)?;
        Ok(Some(entries))
    }
}

#[async_trait]
impl Service for Sftp {
    fn address(&self, path: &StorePath) -> String {
        let Login { user, host, port, .. } = &self.login;
        format!("sftp://{user}@{host}:{port}/{}{path}", if path.is_rooted() { "" } else { "~/" })
    }

    async fn find(&self, path: &StorePath) -> Result<Option<Entry>> {
        self.run(|session| async move { session.find(path).await }).await
    }

    async fn list(&self, folder: &StorePath, scope: Scope<'_>) -> Result<Option<Vec<Entry>>> {
        let (mut entries, mut waiting) = (Vec::new(), vec![folder.clone()]);
        while let Some(next) = &waiting.pop() {
            if next.parts().len() > folder.parts().len() + MAX_DEPTH {
                let message = format!("{next} is more than {MAX_DEPTH} folders down. Does a link lead back up?");
                return Err(Error::new("SftpOperationFailed", message));
            }
            let scope = Scope { start: if next == folder { scope.start } else { "" }, ..scope };
            let children = self.run(|session| async move { session.children(next, scope).await }).await;
            let Some(children) = children?.or((next != folder).then(Vec::new)) else { return Ok(None) };
            waiting.extend(
                children.iter().filter(|child| scope.is_recursive && child.is_folder).map(|child| child.path.clone()),
            );
            entries.extend(children);
        }
        Ok(Some(entries))
    }

    async fn open(self: Arc<Self>, path: &StorePath, head: u64) -> Result<Option<Opened>> {
        transfer::open(self, path, head).await
    }

    async fn stage(self: Arc<Self>, path: &StorePath, options: &WriteOptions) -> Result<Arc<dyn Staged>> {
        transfer::stage(self, path, options).await
    }

    async fn delete(&self, entry: &Entry) -> Result<bool> {
        let remove = |session: Arc<Session>| async move {
            let path = on_server(&entry.path);
            let removed = match entry.is_folder {
                true if entry.path.parts().is_empty() => return Ok(false),
                true => session.sftp.rmdir(path).await,
                false => session.sftp.remove(path).await,
            };
            Ok(unless(StatusCode::NoSuchFile, removed)?.is_some())
        };
        self.run(remove).await
    }
}
