//! Compression of a whole file as one stream.

use std::io::{self, BufReader, Read, Write};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compression {
    codec: Codec,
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
    pub fn named(codec: Option<&str>, level: Option<&str>) -> Result<Option<Compression>> {
        let codec = match codec.unwrap_or("none").to_ascii_lowercase().as_str() {
            "none" => return Ok(None),
            "gzip" => Codec::Gzip,
            "bzip2" => Codec::Bzip2,
            "deflate" => Codec::Deflate,
            other => return Err(Error::unsupported(format!("the compression {other}"))),
        };
        Ok(Some(Compression { codec, is_fastest: level.is_some_and(|level| level.eq_ignore_ascii_case("Fastest")) }))
    }

    /// What a compressed file's name ends in.
    pub fn suffix(self) -> &'static str {
        match self.codec {
            Codec::Gzip => ".gz",
            Codec::Bzip2 => ".bz2",
            Codec::Deflate => ".deflate",
        }
    }

    /// Reads all of a file's members, as `cat a.gz b.gz` makes them: stopping at the first would lose rows.
    pub fn unpack(self, input: impl Read + 'static) -> Box<dyn Read> {
        let input = BufReader::with_capacity(128 << 10, input);
        let decoder: Box<dyn Read> = match self.codec {
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Codec::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(input)),
        };
        Box::new(Explained(decoder, self.codec))
    }

    /// Compresses what `fill` writes.
    pub fn pack<T>(
        self,
        out: &mut (dyn Write + Send),
        fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
    ) -> Result<T> {
        let level = if self.is_fastest { 1 } else { 6 };
        macro_rules! through {
            ($encoder:expr) => {{
                let mut encoder = $encoder;
                let filled = fill(&mut encoder)?;
                encoder.finish()?;
                Ok(filled)
            }};
        }
        match self.codec {
            Codec::Gzip => through!(flate2::write::GzEncoder::new(out, flate2::Compression::new(level))),
            Codec::Bzip2 => through!(bzip2::write::BzEncoder::new(out, bzip2::Compression::new(level))),
            Codec::Deflate => through!(flate2::write::DeflateEncoder::new(out, flate2::Compression::new(level))),
        }
    }
}

/// Names the setting when the bytes are not what it says.
struct Explained(Box<dyn Read>, Codec);

impl Read for Explained {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
                let message =
                    format!("The file is cut off, or is not {:?} as the dataset's compression says ({error}).", self.1);
                Error::new("UserErrorFailedToDecompress", message).into()
            }
            _ => error,
        })
    }
}
