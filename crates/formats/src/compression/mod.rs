//! Compression of a whole file as one stream, and archives of many files.

mod archive;
mod bounded;
mod deflate;
mod packer;

use std::io::{self, BufReader, Read, Write};

pub use archive::{Archive, Member};
pub(crate) use bounded::Tally;
pub use packer::Packer;

use crate::{Error, Result};

pub type Out<'a> = dyn Write + Send + 'a;

/// A tar.gz has both parts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Compression {
    pub archive: Option<Archive>,
    codec: Option<Codec>,
    is_fastest: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Codec {
    Gzip,
    Bzip2,
    /// Raw, with no header.
    Deflate,
}

impl Compression {
    pub fn named(name: Option<&str>, level: Option<&str>) -> Result<Compression> {
        let (archive, codec) = match name.unwrap_or("none").to_ascii_lowercase().as_str() {
            "none" => return Ok(Compression::default()),
            "gzip" => (None, Some(Codec::Gzip)),
            "bzip2" => (None, Some(Codec::Bzip2)),
            "deflate" => (None, Some(Codec::Deflate)),
            "zipdeflate" => (Some(Archive::Zip), None),
            "tar" => (Some(Archive::Tar), None),
            "targzip" => (Some(Archive::Tar), Some(Codec::Gzip)),
            other => return Err(Error::unsupported(format!("the compression {other}"))),
        };
        Ok(Compression { archive, codec, is_fastest: level.is_some_and(|level| level.eq_ignore_ascii_case("Fastest")) })
    }

    pub fn is_none(self) -> bool {
        self == Compression::default()
    }

    /// What a compressed file's name ends in.
    pub fn suffix(self) -> &'static str {
        match (self.archive, self.codec) {
            (Some(Archive::Zip), _) => ".zip",
            (Some(Archive::Tar), None) => ".tar",
            (Some(Archive::Tar), Some(_)) => ".tar.gz",
            (None, Some(Codec::Gzip)) => ".gz",
            (None, Some(Codec::Bzip2)) => ".bz2",
            (None, Some(Codec::Deflate)) => ".deflate",
            (None, None) => "",
        }
    }

    fn level(self) -> u32 {
        if self.is_fastest { 1 } else { 6 }
    }

    /// Undoes the codec. It reads all of a file's streams, as `cat a.gz b.gz` makes them: stopping at the
    /// first would lose rows.
    pub fn unpack(self, input: Box<dyn Read + Send>) -> Box<dyn Read + Send> {
        let Some(codec) = self.codec else { return input };
        let tally = Tally::default();
        let input = BufReader::with_capacity(128 << 10, tally.packed(input));
        let decoder: Box<dyn Read + Send> = match codec {
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Codec::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(input)),
        };
        Box::new(tally.unpacked(Explained(decoder, codec)))
    }

    /// Applies the codec to what `fill` writes.
    pub fn pack<T>(self, out: &mut Out<'_>, fill: impl FnOnce(&mut Out<'_>) -> Result<T>) -> Result<T> {
        match self.codec {
            None => fill(out),
            // One stream, and so one thread: some readers stop after a file's first without a word.
            Some(Codec::Bzip2) => {
                let mut encoder = bzip2::write::BzEncoder::new(out, bzip2::Compression::new(self.level()));
                let filled = fill(&mut encoder)?;
                Ok(encoder.finish().map(|_| filled)?)
            }
            Some(codec) => {
                let mut encoder = deflate::Encoder::new(out, self.level(), codec == Codec::Gzip)?;
                let filled = fill(&mut encoder)?;
                encoder.finish().map(|()| filled)
            }
        }
    }
}

/// Names the setting when the bytes are not what it says. An error of the store's passes through.
fn explain(error: io::Error, expected: impl std::fmt::Debug) -> Error {
    if error.raw_os_error().is_some() || error.get_ref().is_some_and(|cause| cause.is::<Error>()) {
        return error.into();
    }
    let cause = String::from_iter(error.to_string().chars().take(100).filter(|each| !each.is_control()));
    let message = format!("The file is cut off, or is not {expected:?} as the dataset's compression says ({cause}).");
    Error::new("UserErrorFailedToDecompress", message)
}

struct Explained(Box<dyn Read + Send>, Codec);

impl Read for Explained {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| explain(error, self.1).into())
    }
}
