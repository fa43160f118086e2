//! Cuts a file into pieces of whole objects, which can then be parsed side by side.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;
use jsonc_parser::ast::Value as Json;
use pipeshed_expr::MAX_DEPTH;

use crate::table::count_lines;
use crate::{Encoding, Error, Result, Stream, Work};

const CHUNK_BYTES: usize = 256 << 10;
const MAX_DOCUMENT_BYTES: usize = 64 << 20;
/// With room for what a Lookup's output puts around it.
const MAX_NESTING: usize = MAX_DEPTH - 10;

pub struct Chunk {
    pub file: Arc<str>,
    pub first_line: u64,
    pub text: Buffer,
    pub documents: Vec<Range<usize>>,
}

fn invalid(file: &str, first_line: u64, before: &[u8], message: impl Into<String>) -> Error {
    Error::new("JsonInvalidDataFormat", message).at(format!("{file}, line {}", first_line + count_lines(before)))
}

impl Chunk {
    pub fn error(&self, offset: usize, message: impl Into<String>) -> Error {
        invalid(&self.file, self.first_line, &self.text[..offset], message)
    }

    pub fn parse(&self, document: &Range<usize>) -> Result<(&str, Json<'_>)> {
        let text = simdutf8::compat::from_utf8(&self.text[document.clone()]).map_err(|error| {
            self.error(
                document.start + error.valid_up_to(),
                "The bytes here are not text. Set the dataset's 'encodingName'.",
            )
        })?;
        match super::parse(text) {
            Ok(Some(json)) => Ok((text, json)),
            Ok(None) => Err(self.error(document.start, "This is not JSON.")),
            Err(error) => {
                Err(self.error(document.start + error.range().start, format!("This is not JSON: {}.", error.kind())))
            }
        }
    }
}

pub fn chunks(file: Arc<str>, input: Box<dyn Read>, encoding: Encoding) -> Result<Stream<'static, Chunk>> {
    let (input, _) = encoding.decoder(input).map_err(|error| Error::from(error).at(&file))?;
    let mut cutter = Cutter { file, input, pending: Vec::new(), line: 1, scan: Scan::default() };
    let chunks = std::iter::from_fn(move || cutter.next().transpose());
    Ok(Stream::new(chunks.map(|chunk| chunk.map(|chunk| Work::ready(chunk.text.len(), chunk)))))
}

struct Cutter {
    file: Arc<str>,
    input: Box<dyn Read>,
    pending: Vec<u8>,
    line: u64,
    scan: Scan,
}

/// Follows only strings and brackets. What is inside an object is checked when that is parsed.
#[derive(Default)]
struct Scan {
    position: usize,
    /// Within the present object; 0 between objects.
    depth: usize,
    start: usize,
    is_in_string: bool,
    is_in_array: bool,
}

impl Cutter {
    fn next(&mut self) -> Result<Option<Chunk>> {
        loop {
            let read = self.input.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut self.pending);
            let is_at_end = read.map_err(|error| Error::from(error).at(&self.file))? == 0;
            let fail = |offset: usize, message: &str| invalid(&self.file, self.line, &self.pending[..offset], message);
            let documents = self.scan.advance(&self.pending).map_err(|message| fail(self.scan.position, &message))?;
            let kept = if self.scan.depth > 0 { self.scan.start } else { self.pending.len() };
            if self.pending.len() - kept > MAX_DOCUMENT_BYTES {
                return Err(fail(
                    kept,
                    &format!("One object is larger than the limit of {} MiB.", MAX_DOCUMENT_BYTES >> 20),
                ));
            }
            if is_at_end {
                let is_cut_off = self.scan.depth > 0 || self.scan.is_in_array;
                return if is_cut_off { Err(fail(kept, "The file ends in the middle of its JSON.")) } else { Ok(None) };
            }
            if kept > 0 {
                let rest = self.pending.split_off(kept);
                let (text, first_line) = (Buffer::from_vec(std::mem::replace(&mut self.pending, rest)), self.line);
                (self.scan.position, self.scan.start) = (self.scan.position - kept, 0);
                self.line += count_lines(&text);
                return Ok(Some(Chunk { file: self.file.clone(), first_line, text, documents }));
            }
        }
    }
}

impl Scan {
    /// The objects that end in the part of `text` that is new.
    fn advance(&mut self, text: &[u8]) -> Result<Vec<Range<usize>>, String> {
        let mut documents = Vec::new();
        while let Some(byte) = text.get(self.position) {
            match (byte, self.depth) {
                // An escape may take the position one past the end, which is where the next text starts.
                (b'\\', _) if self.is_in_string => self.position += 1,
                (b'"', 1..) => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => {
                    self.position +=
                        memchr::memchr2(b'"', b'\\', &text[self.position..]).unwrap_or(text.len() - self.position) - 1;
                }
                (b'{', 0) => (self.depth, self.start) = (1, self.position),
                (b'{' | b'[', MAX_NESTING) => {
                    return Err(format!("The JSON nests deeper than the limit of {MAX_NESTING}."));
                }
                (b'{' | b'[', 1..) => self.depth += 1,
                (b'}' | b']', 1..) => {
                    self.depth -= 1;
                    documents.extend((self.depth == 0).then_some(self.start..self.position + 1));
                }
                (_, 1..) | (b' ' | b'\t' | b'\r' | b'\n' | b',', 0) => {}
                (b'[', 0) if !self.is_in_array => self.is_in_array = true,
                (b']', 0) if self.is_in_array => self.is_in_array = false,
                _ => {
                    let advice = "If the file is compressed or not UTF-8, set 'compression' or 'encodingName'.";
                    return Err(format!("A JSON file must hold objects, or an array of objects. {advice}"));
                }
            }
            self.position += 1;
        }
        Ok(documents)
    }
}
