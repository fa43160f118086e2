//! Reads zip and tar. A member is unpacked into scratch space and checked there, so that any format can read it.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::{Arc, mpsc};

use zip::result::ZipError;

use super::{Compression, Tally, explain};
use crate::{Error, Result, Scratch, Source, SourceReader};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Archive {
    Zip,
    Tar,
}

pub struct Member {
    /// It has no empty, `.` or `..` parts.
    pub path: Vec<String>,
    pub content: Arc<dyn Source>,
}

impl Member {
    /// What macOS adds to an archive without being asked.
    pub fn is_clutter(&self) -> bool {
        self.path.last().is_some_and(|name| name.starts_with("._") || name == ".DS_Store")
    }
}

impl Compression {
    /// The files in an archive, unpacked on a thread that is one ahead of the reader.
    pub fn members(
        self,
        source: Arc<dyn Source>,
        scratch_folder: &Path,
    ) -> impl Iterator<Item = Result<Member>> + use<> {
        let (sender, receiver) = mpsc::sync_channel(0);
        let folder = scratch_folder.to_owned();
        std::thread::spawn(move || {
            let mut deliver = |name: &str, content: &mut dyn Read| {
                let path = member_path(name)?;
                let content = Scratch::copy_of(content, &format!("{}/{}", source.name(), path.join("/")), &folder)?;
                let size = content.size();
                sender.send(Some(Ok(Member { path, content }))).map(|()| size).map_err(|_| Error::cancelled().into())
            };
            let unpacked = match self.archive {
                Some(Archive::Zip) => unzip(&source, &mut deliver).map_err(|error| explain(error, Archive::Zip)),
                _ => untar(self.unpack(source.reader()), &mut deliver).map_err(|error| explain(error, Archive::Tar)),
            };
            sender.send(unpacked.err().map(|error| Err(error.at(source.name()))))
        });
        // Without its last message, a thread that crashed would look like the end of the archive.
        let crashed = |_| Some(Err(Error::new("InternalError", "The thread that unpacks crashed.")));
        let mut has_failed = false;
        let next = move || {
            (!has_failed).then(|| receiver.recv().unwrap_or_else(crashed))?.inspect(|next| has_failed = next.is_err())
        };
        std::iter::from_fn(next).fuse()
    }
}

/// Takes a member, and gives its size.
type Deliver<'a> = dyn FnMut(&str, &mut dyn Read) -> io::Result<u64> + 'a;

fn refused(name: &str, why: &str) -> io::Error {
    Error::new("UserErrorFailedToDecompress", format!("The entry {name:?} {why}.")).into()
}

fn member_path(name: &str) -> io::Result<Vec<String>> {
    let path = Vec::from_iter(name.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).map(str::to_owned));
    if path.is_empty() || path.iter().any(|part| part == "..") {
        return Err(refused(name, "would lead out of its folder"));
    }
    Ok(path)
}

pub(super) fn io_error(error: ZipError) -> io::Error {
    match error {
        ZipError::Io(cause) => cause,
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            Error::unsupported(format!("this kind of zip file ({error})")).into()
        }
        error => io::Error::other(error),
    }
}

fn unzip(source: &Arc<dyn Source>, deliver: &mut Deliver<'_>) -> io::Result<()> {
    let reader = BufReader::with_capacity(32 << 10, SourceReader { source: source.clone(), offset: 0 });
    let mut archive = zip::ZipArchive::new(reader).map_err(io_error)?;
    // A small file could otherwise unpack without end.
    if archive.has_overlapping_files().map_err(io_error)? {
        return Err(io::Error::other("its entries overlap"));
    }
    // The library shows only the last of them.
    if archive.has_duplicate_names() {
        return Err(Error::new("UserErrorFailedToDecompress", "The archive has two entries of one name.").into());
    }
    let tally = Tally::of_size(source.size());
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(io_error)?;
        let name = entry.name().map_err(io_error)?.into_owned();
        match (entry.is_dir(), entry.is_symlink(), entry.encrypted()) {
            (true, ..) => continue,
            (_, true, _) => return Err(refused(&name, "is a link, which Pipeshed does not unpack")),
            (.., true) => return Err(refused(&name, "has a password, which Pipeshed does not support")),
            _ => drop(entry),
        }
        deliver(&name, &mut tally.unpacked(archive.by_index(index).map_err(io_error)?))?;
    }
    Ok(())
}

fn untar(input: Box<dyn Read + Send>, deliver: &mut Deliver<'_>) -> io::Result<()> {
    let mut input = BufReader::with_capacity(128 << 10, input);
    if input.fill_buf()?.starts_with(b"\x1f\x8b") {
        return Err(io::Error::other("it is gzip, which needs TarGzip"));
    }
    let mut archive = tar::Archive::new(input);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (kind, size) = (entry.header().entry_type(), entry.size());
        let name = String::from_utf8(entry.path_bytes().into_owned())
            .map_err(|error| refused(&String::from_utf8_lossy(error.as_bytes()), "has a name that is not UTF-8"))?;
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let mut extensions = entry.pax_extensions()?.into_iter().flatten().flatten();
        if kind.is_gnu_sparse() || extensions.any(|each| each.key_bytes().starts_with(b"GNU.sparse.")) {
            return Err(refused(&name, "is a sparse file, which Pipeshed does not unpack"));
        }
        if !kind.is_file() && !kind.is_contiguous() {
            return Err(refused(&name, "is a link or a special file, which Pipeshed does not unpack"));
        }
        deliver(&name, &mut Whole(&mut entry, size))?;
    }
    // The library stops at the first empty block, or at the end of a file that is cut between two entries.
    // A second empty block must follow, and then only more of them and gzip's checksum.
    let (mut rest, mut block, mut length) = (archive.into_inner(), [0; 4096], 0);
    while let count @ 1.. = rest.read(&mut block)? {
        length += count;
        if block[..count].iter().any(|byte| *byte != 0) {
            return Err(io::Error::other("more follows its end"));
        }
    }
    if length == 0 { Err(io::Error::other("it has no mark of its end")) } else { Ok(()) }
}

/// Fails if there are fewer bytes than were promised.
struct Whole<R>(R, u64);

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.1 > 0 && !buffer.is_empty() => Err(io::ErrorKind::UnexpectedEof.into()),
            count => {
                self.1 -= count as u64;
                Ok(count)
            }
        }
    }
}
