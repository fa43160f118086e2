//! Signs that a file is not what its dataset says, where reading on would give wrong values without an error.

use super::Dialect;
use super::chunks::Chunk;
use crate::Result;

pub const BAD_DATA: &str = "DelimitedTextBadDataDetected";
pub const ZERO_BYTES: &str = "The text has zero bytes. If it is UTF-16, set 'encodingName'.";
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// What the first chunk shows.
pub fn check_start(chunk: &Chunk, dialect: &Dialect) -> Result<()> {
    let text = chunk.text();
    let message = if [&b"PK\x03\x04"[..], b"\xD0\xCF\x11\xE0", b"\x1f\x8b"].iter().any(|mark| text.starts_with(mark)) {
        "It is a workbook or is compressed, whatever its name says. Save it as CSV, or change the dataset's type or compression.".into()
    } else if text.starts_with(b"version https://git-lfs.") {
        "It is only Git LFS's pointer to the file. Run `git lfs pull`.".into()
    } else if text.iter().take(4).filter(|byte| **byte == 0).count() == 2 {
        ZERO_BYTES.into()
    } else if dialect.encoding.has_misread_utf8(text) {
        format!("The file is UTF-8, but the dataset's 'encodingName' is {}.", dialect.encoding.name())
    } else {
        return Ok(());
    };
    Err(chunk.error(0, BAD_DATA, message))
}

/// What shows where one file was appended to another.
pub fn check_rows(chunk: &Chunk, row_starts: &[u32]) -> Result<()> {
    let text = chunk.text();
    for start in row_starts.iter().map(|start| *start as usize).filter(|start| matches!(text[*start], 0 | 0xEF)) {
        let message = if text[start..].starts_with(BYTE_ORDER_MARK) {
            "A second file starts here, with its byte-order mark and perhaps its header. Keep the files apart."
        } else if text[start] == 0 && (text[..start].ends_with(b"\0\r") || text[..start].ends_with(b"\0\n")) {
            "UTF-16 has been appended to the file, as Windows PowerShell's >> does. Save all of it in one encoding."
        } else {
            continue;
        };
        return Err(chunk.error(start, BAD_DATA, message));
    }
    Ok(())
}
