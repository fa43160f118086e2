//! Binary and XML values: objects of the form `{"$content-type": type, "$content": base64}`.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::{Value, check_size, object};

pub(crate) const BINARY: &str = "application/octet-stream";
pub(crate) const XML: &str = "application/xml;charset=utf-8";

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub(crate) struct Envelope<'a> {
    pub content_type: &'a str,
    pub bytes: Vec<u8>,
}

impl Envelope<'_> {
    pub fn open(value: &Value) -> Option<Envelope<'_>> {
        let entries = value.as_object()?;
        let content_type = entries.get("$content-type")?.as_str()?;
        Some(Envelope { content_type, bytes: decode_base64(entries.get("$content")?.as_str()?)? })
    }

    pub fn is_xml(&self) -> bool {
        self.content_type.split(';').next().is_some_and(|media_type| media_type.trim_end().ends_with("xml"))
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

/// Fails only on the size limit.
pub(crate) fn seal(content_type: &str, bytes: &[u8]) -> Result<Value, String> {
    Ok(object! { "$content-type" => content_type, "$content" => encode_base64(bytes)? })
}

/// Fails only on the size limit.
pub(crate) fn encode_base64(bytes: &[u8]) -> Result<String, String> {
    check_size(bytes.len().div_ceil(3) * 4)?;
    Ok(BASE64.encode(bytes))
}

pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    BASE64.decode(text).or_else(|_| BASE64.decode(text.replace([' ', '\t', '\r', '\n'], ""))).ok()
}
