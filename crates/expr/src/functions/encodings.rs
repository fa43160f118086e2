//! Base64, percent-encoding and data URIs.

use super::call::{Call, Fault, Outcome, reserve};
use crate::envelope::{self, BINARY, Envelope, decode_base64, encode_base64};
use crate::{Value, View, parse_json};

pub(super) fn base64(call: &Call) -> Outcome {
    if !matches!(call.values[0].view(), View::String(_) | View::Array(_) | View::Object(_)) {
        return Err(Fault::needs(0, "a String, an Array or an Object"));
    }
    encode_base64(&content(call)?.bytes).map(Value::from).map_err(Fault::TooLarge)
}

pub(super) fn base64_to_string(call: &Call) -> Outcome {
    Ok(lossy_text(&base64_argument(call)?))
}

pub(super) fn base64_to_binary(call: &Call) -> Outcome {
    seal(BINARY, &base64_argument(call)?)
}

pub(super) fn binary(call: &Call) -> Outcome {
    seal(BINARY, &content(call)?.bytes)
}

pub(super) fn uri_component(call: &Call) -> Outcome {
    const HEX: &[u8; 16] = b"0123456789ABCDEF";
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte);
    let text = call.text(0)?;
    let size = text.bytes().map(|byte| if is_plain(byte) { 1 } else { 3 }).sum();
    reserve(size)?;
    let mut encoded = String::with_capacity(size);
    for byte in text.bytes() {
        if is_plain(byte) {
            encoded.push(byte.into());
        } else {
            encoded.extend([b'%', HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]].map(char::from));
        }
    }
    Ok(encoded.into())
}

pub(super) fn uri_component_to_string(call: &Call) -> Outcome {
    Ok(lossy_text(&percent_decode(call.string(0)?)))
}

pub(super) fn uri_component_to_binary(call: &Call) -> Outcome {
    seal(BINARY, &percent_decode(call.string(0)?))
}

pub(super) fn data_uri(call: &Call) -> Outcome {
    let Envelope { content_type, bytes } = content(call)?;
    Ok(format!("data:{content_type};base64,{}", encode_base64(&bytes).map_err(Fault::TooLarge)?).into())
}

pub(super) fn data_uri_to_string(call: &Call) -> Outcome {
    let uri = DataUri::argument(call)?;
    if uri.charset().is_some_and(|charset| !charset.eq_ignore_ascii_case("utf-8")) {
        return Err(Fault::needs(0, "a data URI in UTF-8"));
    }
    Ok(lossy_text(&uri.bytes))
}

pub(super) fn data_uri_to_binary(call: &Call) -> Outcome {
    let uri = DataUri::argument(call)?;
    seal(&uri.content_type, &uri.bytes)
}

pub(super) fn decode_data_uri(call: &Call) -> Outcome {
    let uri = DataUri::argument(call)?;
    let media_type = uri.content_type.split(';').next().unwrap_or_default();
    match media_type.trim().to_ascii_lowercase().as_str() {
        "text/plain" => Ok(lossy_text(&uri.bytes)),
        "application/json" => parse_json(&String::from_utf8_lossy(&uri.bytes))
            .map_err(|reason| Fault::explained(0, "a data URI whose JSON parses", reason)),
        _ if uri.charset().is_some() => seal(&uri.content_type, &uri.bytes),
        _ => seal(&format!("{};charset=us-ascii", uri.content_type), &uri.bytes),
    }
}

struct DataUri {
    content_type: String,
    bytes: Vec<u8>,
}

impl DataUri {
    fn argument(call: &Call) -> Outcome<DataUri> {
        DataUri::parse(call.string(0)?).ok_or(Fault::needs(0, "a data URI such as 'data:text/plain;base64,aGk='"))
    }

    fn parse(text: &str) -> Option<DataUri> {
        let (_, rest) = text.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("data"))?;
        let (header, data) = rest.split_once(',')?;
        let (written_type, bytes) = match header.rsplit_once(';') {
            Some((before, last)) if last.trim().eq_ignore_ascii_case("base64") => (before, decode_base64(data)?),
            _ => (header, percent_decode(data)),
        };
        let default = if written_type.is_empty() || written_type.starts_with(';') { "text/plain" } else { "" };
        Some(DataUri { content_type: [default, written_type].concat(), bytes })
    }

    fn charset(&self) -> Option<&str> {
        let mut parameters = self.content_type.split(';').filter_map(|parameter| parameter.split_once('='));
        parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset")).map(|(_, charset)| charset.trim())
    }
}

/// The first argument as bytes: an envelope's own, or else the text form.
fn content<'a>(call: &Call<'a>) -> Outcome<Envelope<'a>> {
    let content_type = match (call.values[0].view(), Envelope::open(&call.values[0])) {
        (_, Some(envelope)) => return Ok(envelope),
        (View::Null, _) => return Err(Fault::needs(0, "a value")),
        (View::String(_), _) => "text/plain;charset=utf-8",
        _ => "application/json;charset=utf-8",
    };
    Ok(Envelope { content_type, bytes: call.text(0)?.into_owned().into_bytes() })
}

fn base64_argument(call: &Call) -> Outcome<Vec<u8>> {
    decode_base64(call.string(0)?).ok_or(Fault::needs(0, "padded base64 in the standard alphabet"))
}

fn seal(content_type: &str, bytes: &[u8]) -> Outcome {
    envelope::seal(content_type, bytes).map_err(Fault::TooLarge)
}

fn lossy_text(bytes: &[u8]) -> Value {
    Value::from(&*String::from_utf8_lossy(bytes))
}

/// Decodes as a web form does: `+` is a space, and a malformed escape stays.
fn percent_decode(text: &str) -> Vec<u8> {
    let mut rest = text.as_bytes();
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.first() {
        let digit = |at: usize| char::from(*rest.get(at)?).to_digit(16);
        let (byte, length) = match (first, digit(1), digit(2)) {
            (b'%', Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
            (b'+', ..) => (b' ', 1),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}
