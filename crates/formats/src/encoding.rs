//! `encodingName`. Bytes that do not fit it are an error, and never become U+FFFD.

use std::io::{self, BufRead, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use oem_cp::code_table::{DECODING_TABLE_CP_MAP, ENCODING_TABLE_CP_MAP};

use crate::{Error, Result};

/// A multiple of 4, so that no character of UTF-32 is cut.
const BLOCK_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Encoding {
    charset: Charset,
    writes_mark: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Charset {
    Web(&'static encoding_rs::Encoding),
    Utf32 {
        is_big_endian: bool,
    },
    /// A code page of DOS.
    Ibm(u16),
}

/// UTF-32's first, since one of them starts as UTF-16's does.
const MARKS: [(Charset, &[u8]); 5] = [
    (Charset::Utf32 { is_big_endian: false }, b"\xFF\xFE\0\0"),
    (Charset::Utf32 { is_big_endian: true }, b"\0\0\xFE\xFF"),
    (Charset::Web(UTF_8), b"\xEF\xBB\xBF"),
    (Charset::Web(UTF_16LE), b"\xFF\xFE"),
    (Charset::Web(UTF_16BE), b"\xFE\xFF"),
];

impl Default for Encoding {
    fn default() -> Encoding {
        Encoding { charset: Charset::Web(UTF_8), writes_mark: true }
    }
}

impl Encoding {
    pub fn named(name: &str) -> Result<Encoding> {
        let lower = name.to_ascii_lowercase();
        let page = lower.strip_prefix("ibm").and_then(|number| number.parse().ok());
        let charset = match &*lower {
            // The library would take ASCII for Windows-1252, and so misread UTF-8.
            "utf-8 without bom" | "us-ascii" | "ascii" => {
                return Ok(Encoding { writes_mark: false, ..Encoding::default() });
            }
            "utf-32" | "utf-32be" => Some(Charset::Utf32 { is_big_endian: lower.ends_with("be") }),
            _ if page.is_some_and(|page| DECODING_TABLE_CP_MAP.contains_key(&page)) => page.map(Charset::Ibm),
            _ => encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()).map(Charset::Web),
        };
        Ok(Encoding {
            charset: charset.ok_or_else(|| Error::unsupported(format!("the 'encodingName' {name}")))?,
            writes_mark: true,
        })
    }

    pub(crate) fn name(self) -> String {
        match self.charset {
            Charset::Web(encoding) => encoding.name().into(),
            Charset::Utf32 { .. } => "UTF-32".into(),
            Charset::Ibm(page) => format!("IBM{page}"),
        }
    }

    /// The input as UTF-8, and the encoding that it is read in: a byte-order mark wins.
    pub(crate) fn decoder(self, mut input: impl Read + 'static) -> io::Result<(Box<dyn Read>, Encoding)> {
        let mut head = Vec::new();
        input.by_ref().take(4).read_to_end(&mut head)?;
        let (charset, mark) = MARKS.into_iter().find(|(_, mark)| head.starts_with(mark)).unwrap_or((self.charset, &[]));
        let input = Cursor::new(head.split_off(mark.len())).chain(input);
        let reader: Box<dyn Read> = match charset == Charset::Web(UTF_8) {
            true => Box::new(input),
            false => Box::new(Decoding { input: Some(input), charset, state: None, decoded: Cursor::default() }),
        };
        Ok((reader, Encoding { charset, ..self }))
    }

    /// Whether text that was read in this encoding is plainly what UTF-8 turns into.
    pub(crate) fn has_misread_utf8(self, decoded: &[u8]) -> bool {
        let Charset::Web(encoding) = self.charset else { return false };
        let is_wide = [UTF_16LE, UTF_16BE].contains(&encoding);
        let original =
            (is_wide || encoding == WINDOWS_1252).then(|| self.charset.encode(str::from_utf8(decoded).ok()?));
        original.flatten().is_some_and(|bytes| {
            let is_sign = if is_wide { bytes.contains(&b'\n') && !bytes.contains(&0) } else { !bytes.is_ascii() };
            is_sign && str::from_utf8(&bytes).is_ok()
        })
    }

    pub(crate) fn byte_order_mark(self) -> &'static [u8] {
        MARKS
            .into_iter()
            .find(|(charset, _)| self.writes_mark && *charset == self.charset)
            .map_or(&[], |(_, mark)| mark)
    }

    pub(crate) fn encode(self, utf8: Vec<u8>) -> Result<Vec<u8>> {
        if self.charset == Charset::Web(UTF_8) {
            return Ok(utf8);
        }
        let text = String::from_utf8_lossy(&utf8);
        self.charset.encode(&text).ok_or_else(|| {
            let missing = text.chars().find(|each| self.charset.encode(each.encode_utf8(&mut [0; 4])).is_none());
            let message = format!("The 'encodingName' {} has no {:?}.", self.name(), missing.unwrap_or_default());
            Error::new("DelimitedTextInvalidSettings", message)
        })
    }
}

impl Charset {
    fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Charset::Web(encoding) if encoding == UTF_16LE => {
                Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
            }
            Charset::Web(encoding) if encoding == UTF_16BE => {
                Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
            }
            Charset::Web(encoding) => {
                Some(encoding.encode(text)).filter(|(.., has_gaps)| !has_gaps).map(|(bytes, ..)| bytes.into())
            }
            Charset::Utf32 { is_big_endian } => Some(
                text.chars()
                    .map(u32::from)
                    .flat_map(if is_big_endian { u32::to_be_bytes } else { u32::to_le_bytes })
                    .collect(),
            ),
            Charset::Ibm(page) => oem_cp::encode_string_checked(text, ENCODING_TABLE_CP_MAP.get(&page)?),
        }
    }

    /// Adds the text up to the first bad byte, and says whether there was none. No bytes means the end.
    fn decode(self, bytes: &[u8], state: &mut Option<Decoder>, text: &mut String) -> bool {
        let mut add = |character: Option<char>| character.map(|character| text.push(character)).is_some();
        match self {
            Charset::Utf32 { is_big_endian } => {
                let number = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
                bytes.chunks(4).all(|four| add(four.try_into().ok().map(number).and_then(char::from_u32)))
            }
            Charset::Ibm(page) => {
                let table = &DECODING_TABLE_CP_MAP[&page];
                bytes.iter().all(|byte| add(table.decode_char_checked(*byte)))
            }
            Charset::Web(encoding) => {
                text.reserve(bytes.len() * 3 + 16);
                let decoder = state.get_or_insert_with(|| encoding.new_decoder_without_bom_handling());
                decoder.decode_to_string_without_replacement(bytes, text, bytes.is_empty()).0
                    == DecoderResult::InputEmpty
            }
        }
    }
}

struct Decoding<R> {
    /// None after the end, or a bad byte.
    input: Option<R>,
    charset: Charset,
    state: Option<Decoder>,
    decoded: Cursor<Vec<u8>>,
}

impl<R: Read> Read for Decoding<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let (true, Some(input)) = (self.decoded.fill_buf()?.is_empty(), &mut self.input) {
            let (mut bytes, mut text) = (Vec::new(), String::new());
            input.take(BLOCK_BYTES).read_to_end(&mut bytes)?;
            let is_sound = self.charset.decode(&bytes, &mut self.state, &mut text);
            self.input.take_if(|_| !is_sound || bytes.is_empty());
            self.decoded = Cursor::new(text.into_bytes());
            // No UTF-8 has this byte, so the parser stops here and can say on which line.
            self.decoded.get_mut().extend((!is_sound).then_some(0xFF));
        }
        self.decoded.read(buffer)
    }
}
