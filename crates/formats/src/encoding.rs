//! `encodingName`. Bytes that do not fit it are an error, and never become U+FFFD.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, UTF_8, UTF_16BE, UTF_16LE};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Encoding {
    encoding: &'static encoding_rs::Encoding,
    writes_mark: bool,
}

impl Default for Encoding {
    fn default() -> Encoding {
        Encoding { encoding: UTF_8, writes_mark: true }
    }
}

impl Encoding {
    pub fn named(name: &str) -> Result<Encoding> {
        // The library would take ASCII for Windows-1252, and so misread UTF-8.
        if ["UTF-8 without BOM", "US-ASCII", "ASCII"].iter().any(|each| each.eq_ignore_ascii_case(name)) {
            return Ok(Encoding { encoding: UTF_8, writes_mark: false });
        }
        let encoding = encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
        Ok(Encoding {
            encoding: encoding.ok_or_else(|| Error::unsupported(format!("the 'encodingName' {name}")))?,
            writes_mark: true,
        })
    }

    pub(crate) fn name(self) -> &'static str {
        self.encoding.name()
    }

    /// The input as UTF-8, and the encoding that it is read in: a byte-order mark wins.
    pub(crate) fn decoder(self, mut input: impl Read + 'static) -> io::Result<(Box<dyn Read>, Encoding)> {
        let mut head = Vec::new();
        input.by_ref().take(3).read_to_end(&mut head)?;
        let (encoding, mark) = encoding_rs::Encoding::for_bom(&head).unwrap_or((self.encoding, 0));
        let input = Cursor::new(head.split_off(mark)).chain(input);
        let reader: Box<dyn Read> = match encoding == UTF_8 {
            true => Box::new(input),
            false => Box::new(Decoding {
                input: BufReader::with_capacity(64 << 10, input),
                decoder: Some(encoding.new_decoder_without_bom_handling()),
                decoded: Cursor::default(),
            }),
        };
        Ok((reader, Encoding { encoding, ..self }))
    }

    pub(crate) fn byte_order_mark(self) -> &'static [u8] {
        let marks: [(_, &[u8]); 3] = [(UTF_8, b"\xEF\xBB\xBF"), (UTF_16LE, b"\xFF\xFE"), (UTF_16BE, b"\xFE\xFF")];
        marks
            .into_iter()
            .find(|(encoding, _)| self.writes_mark && *encoding == self.encoding)
            .map_or(&[], |(_, mark)| mark)
    }

    pub(crate) fn encode(self, utf8: Vec<u8>) -> Result<Vec<u8>> {
        if self.encoding == UTF_8 {
            return Ok(utf8);
        }
        let text = String::from_utf8_lossy(&utf8);
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let to_bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(to_bytes).collect());
        }
        let (bytes, _, has_gaps) = self.encoding.encode(&text);
        if !has_gaps {
            return Ok(bytes.into_owned());
        }
        let missing = text.chars().find(|character| self.encoding.encode(character.encode_utf8(&mut [0; 4])).2);
        let message = format!("The 'encodingName' {} has no {:?}.", self.name(), missing.unwrap_or_default());
        Err(Error::new("DelimitedTextInvalidSettings", message))
    }
}

struct Decoding<R> {
    input: BufReader<R>,
    decoder: Option<Decoder>,
    decoded: Cursor<Vec<u8>>,
}

impl<R: Read> Read for Decoding<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() {
            let Some(decoder) = &mut self.decoder else { break };
            let bytes = self.input.fill_buf()?;
            let mut text = vec![0; bytes.len() * 3 + 16];
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut text, bytes.is_empty());
            text.truncate(written);
            let is_malformed = matches!(result, DecoderResult::Malformed(..));
            if is_malformed {
                // No UTF-8 has this byte, so the parser stops here and can say on which line.
                text.push(0xFF);
            }
            if is_malformed || bytes.is_empty() {
                self.decoder = None;
            }
            self.input.consume(read);
            self.decoded = Cursor::new(text);
        }
        self.decoded.read(buffer)
    }
}
