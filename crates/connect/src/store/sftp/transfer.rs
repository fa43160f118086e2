//! Files over SFTP. Each has one handle and is written in order: many servers in front of other stores need that.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use russh_sftp::extensions::{FSYNC, HardlinkExtension};
use russh_sftp::protocol::{FileAttributes, OpenFlags, Packet, StatusCode};
use tokio::sync::Mutex;

use super::{Session, Sftp, entry, fault, on_server, unless};
use crate::network::{Fault, Task};
use crate::store::remote::{Opened, Part, Ranges, Staged, changed};
use crate::store::{Entry, StorePath, WriteOptions, staging_path};
use crate::{Error, Result};

const BYTES_UNDER_WAY: usize = 2 << 20;
const REPLACING_RENAME: &str = "posix-rename@openssh.com";

/// A file that is opened again if its connection broke.
struct Handle {
    path: String,
    open: Mutex<Option<(Arc<Session>, String)>>,
}

impl Handle {
    fn new(path: &StorePath) -> Handle {
        Handle { path: on_server(path), open: Mutex::default() }
    }

    async fn get(&self, session: &Arc<Session>, flags: OpenFlags) -> Result<String, Fault> {
        let mut open = self.open.lock().await;
        if let Some((_, handle)) = open.as_ref().filter(|(own, _)| Arc::ptr_eq(own, session)) {
            return Ok(handle.clone());
        }
        let handle = session.sftp.open(&self.path, flags, FileAttributes::empty()).await.map_err(fault)?.handle;
        Ok(open.insert((session.clone(), handle)).1.clone())
    }

    async fn session(&self) -> Option<Arc<Session>> {
        self.open.lock().await.as_ref().map(|(session, _)| session.clone())
    }

    async fn close(&self) -> Result<(), Fault> {
        let Some((session, handle)) = self.open.lock().await.take() else { return Ok(()) };
        session.sftp.close(handle).await.map(drop).map_err(fault)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some((session, handle)) = self.open.get_mut().take() {
            Task::spawn(async move { Ok(session.sftp.close(handle).await) }).detach();
        }
    }
}

pub async fn open(server: Arc<Sftp>, path: &StorePath, head: u64) -> Result<Option<Opened>> {
    let found = server.run(|session| async move { session.find(path).await }).await?;
    let Some(entry) = found.filter(|entry| !entry.is_folder) else { return Ok(None) };
    let file = Download { server, handle: Handle::new(path), entry, turn: Mutex::default() };
    let (size, head) = (file.entry.size, file.read(0..head.min(file.entry.size)).await?);
    Ok(Some(Opened { size, head, rest: Arc::new(file) }))
}

struct Download {
    server: Arc<Sftp>,
    handle: Handle,
    entry: Entry,
    turn: Mutex<()>,
}

impl Download {
    async fn attempt(&self, session: Arc<Session>, range: Range<u64>) -> Result<Bytes, Fault> {
        let (handle, sftp) = (&self.handle.get(&session, OpenFlags::READ).await?, &session.sftp);
        let (end, packet_bytes) = (range.end, session.packet_bytes as u64);
        let packet = |start: u64| async move {
            let (mut bytes, wanted) = (Vec::new(), (end - start).min(packet_bytes) as usize);
            // A server may give less than it is asked for.
            while bytes.len() < wanted {
                let read = sftp.read(handle, start + bytes.len() as u64, (wanted - bytes.len()) as u32).await;
                let data =
                    unless(StatusCode::Eof, read)?.filter(|read| !read.data.is_empty()).ok_or_else(changed)?.data;
                if bytes.is_empty() { bytes = data } else { bytes.extend(data) }
            }
            Ok::<_, Fault>(bytes)
        };
        let starts = stream::iter(range.clone().step_by(session.packet_bytes));
        let mut packets = starts.map(packet).buffered(BYTES_UNDER_WAY / session.packet_bytes);
        let mut bytes = Vec::with_capacity((range.end - range.start) as usize);
        while let Some(packet) = packets.try_next().await? {
            bytes.extend(packet);
        }
        // Not every server knows as much of a handle as of a path.
        let now = sftp.fstat(handle).await.ok().map(|now| now.attrs).filter(|now| now.size.is_some());
        match now.and_then(|now| entry(self.entry.path.clone(), &now)) {
            Some(now) if now.size != self.entry.size || now.modified > self.entry.modified => Err(changed().into()),
            _ => Ok(bytes.into()),
        }
    }
}

#[async_trait]
impl Ranges for Download {
    async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let _turn = self.turn.lock().await;
        self.server.run_on(self.handle.session().await, |session| self.attempt(session, range.clone())).await
    }
}

pub async fn stage(server: Arc<Sftp>, path: &StorePath, options: &WriteOptions) -> Result<Arc<dyn Staged>> {
    let handle = Handle::new(&if options.is_in_place { path.clone() } else { staging_path(path) });
    let (aside, is_aside, is_rename_sent) = (on_server(&staging_path(path)), false.into(), false.into());
    Ok(Arc::new(Draft { server, handle, target: path.clone(), aside, is_aside, is_rename_sent }))
}

struct Draft {
    server: Arc<Sftp>,
    handle: Handle,
    target: StorePath,
    /// Where an old file waits, on a server that does not rename onto one.
    aside: String,
    is_aside: AtomicBool,
    is_rename_sent: AtomicBool,
}

impl Draft {
    async fn write(&self, session: &Arc<Session>, part: &Part) -> Result<String, Fault> {
        let is_open = self.handle.open.lock().await.as_ref().is_some_and(|(own, _)| Arc::ptr_eq(own, session));
        let flags = if part.index == 0 { OpenFlags::CREATE | OpenFlags::TRUNCATE } else { OpenFlags::empty() };
        let handle = match self.handle.get(session, flags | OpenFlags::WRITE).await {
            Err(Fault::Lasting(_)) if part.index == 0 => {
                make_folders(session, &self.target.parent()).await?;
                self.handle.get(session, flags | OpenFlags::WRITE).await?
            }
            handle => handle?,
        };
        // Some servers drop a file whose connection broke. Going on would leave zeros in its place.
        if !is_open
            && part.index > 0
            && session.sftp.fstat(&handle).await.map_err(fault)?.attrs.size < Some(part.offset)
        {
            let message = "The connection broke, and the server did not keep what was sent before.";
            return Err(Error::new("SftpOperationFailed", message).into());
        }
        let packet = |start: usize| {
            let bytes = &part.bytes[start..part.bytes.len().min(start + session.packet_bytes)];
            session.sftp.write(handle.clone(), part.offset + start as u64, bytes.to_vec())
        };
        let starts = stream::iter((0..part.bytes.len()).step_by(session.packet_bytes));
        let mut packets = starts.map(packet).buffered(BYTES_UNDER_WAY / session.packet_bytes);
        while packets.try_next().await.map_err(fault)?.is_some() {}
        Ok(handle.clone())
    }

    async fn finish(&self, session: Arc<Session>, last: &Part) -> Result<(), Fault> {
        let handle = self.write(&session, last).await?;
        if session.extensions.contains_key(FSYNC) {
            unless(StatusCode::OpUnsupported, session.sftp.fsync(handle).await)?;
        }
        self.handle.close().await
    }

    async fn publish(&self, session: Arc<Session>) -> Result<(), Fault> {
        let sftp = &session.sftp;
        // An attempt whose answer was lost may have done it.
        let is_done = self.is_rename_sent.swap(true, Ordering::Relaxed)
            && unless(StatusCode::NoSuchFile, sftp.stat(&self.handle.path).await)?.is_none()
            && session.find(&self.target).await?.is_some();
        if !is_done {
            self.rename(&session).await?;
        }
        if self.is_aside.load(Ordering::Relaxed) {
            unless(StatusCode::NoSuchFile, sftp.remove(&self.aside).await)?;
        }
        Ok(())
    }

    async fn rename(&self, session: &Session) -> Result<(), Fault> {
        let (sftp, draft, target) = (&session.sftp, &self.handle.path, on_server(&self.target));
        if session.extensions.contains_key(REPLACING_RENAME) {
            // Its arguments are those of a hard link.
            let paths = HardlinkExtension { oldpath: draft.clone(), newpath: target }.try_into();
            let paths = paths.map_err(|_| Error::new("InvalidPath", "The path is too long."))?;
            return match sftp.extended(REPLACING_RENAME, paths).await.map_err(fault)? {
                Packet::Status(status) if status.status_code != StatusCode::Ok => Err(fault(status.into())),
                _ => Ok(()),
            };
        }
        if session.find(&self.target).await?.is_some_and(|old| !old.is_folder) {
            self.is_aside.store(true, Ordering::Relaxed);
            sftp.rename(&target, &self.aside).await.map_err(fault)?;
        }
        sftp.rename(draft, &target).await.map(drop).map_err(fault)
    }

    async fn undo(&self, session: Arc<Session>) -> Result<(), Fault> {
        if self.is_aside.load(Ordering::Relaxed) && session.find(&self.target).await?.is_none() {
            session.sftp.rename(&self.aside, on_server(&self.target)).await.map_err(fault)?;
        }
        session.sftp.remove(&self.handle.path).await.map(drop).map_err(fault)
    }
}

#[async_trait]
impl Staged for Draft {
    fn parts_at_once(&self) -> usize {
        1
    }

    async fn put(&self, part: Part) -> Result<()> {
        let part = &part;
        self.server
            .run_on(self.handle.session().await, |session| async move { self.write(&session, part).await.map(drop) })
            .await
    }

    async fn commit(&self, last: Part) -> Result<()> {
        self.server.run_on(self.handle.session().await, |session| self.finish(session, &last)).await?;
        if self.handle.path == on_server(&self.target) {
            return Ok(());
        }
        let advice = "If it allows no renaming, set 'useTempFileRename' to false.";
        let published = self.server.run(|session| self.publish(session)).await;
        published.map_err(|error| Error::new(error.code, format!("{error} {advice}")))
    }

    async fn discard(&self) -> Result<()> {
        let was_opened = self.handle.open.lock().await.is_some();
        drop(self.handle.close().await);
        // A file that is written in place, and that nothing was sent for, is still the old one.
        if !was_opened && self.handle.path == on_server(&self.target) {
            return Ok(());
        }
        let is_connected = self.server.session.lock().await.is_some();
        if !is_connected && !self.is_aside.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.server.run(|session| self.undo(session)).await
    }
}

async fn make_folders(session: &Session, folder: &StorePath) -> Result<(), Fault> {
    let mut missing = Vec::new();
    let mut next = folder.clone();
    while !next.parts().is_empty() && session.find(&next).await?.is_none() {
        let parent = next.parent();
        missing.push(std::mem::replace(&mut next, parent));
    }
    for folder in missing.iter().rev() {
        // Another activity may have made it meanwhile.
        if let Err(error) = session.sftp.mkdir(on_server(folder), FileAttributes::empty()).await
            && session.find(folder).await?.is_none()
        {
            return Err(fault(error));
        }
    }
    Ok(())
}
