//! Any JSON key as an XML name and back: `b c` is `b_x0020_c`.

use xmlparser::XmlCharExt;

pub(super) fn encode(key: &str) -> String {
    let mut name = String::with_capacity(key.len());
    for (at, character) in key.char_indices() {
        let allowed = if at == 0 { character.is_xml_name_start() } else { character.is_xml_name() };
        match u32::from(character) {
            code @ 0x10000.. => name += &format!("_x{code:08X}_"),
            // An underscore that would read as an escape is escaped itself.
            code if !allowed || leading_escape(&key[at..]).is_some() => name += &format!("_x{code:04X}_"),
            _ => name.push(character),
        }
    }
    name
}

pub(crate) fn decode(mut name: &str) -> String {
    let mut key = String::with_capacity(name.len());
    while let Some(first) = name.chars().next() {
        let (character, length) = leading_escape(name).unwrap_or((first, first.len_utf8()));
        key.push(character);
        name = &name[length..];
    }
    key
}

/// The character and the length of the escape that `text` starts with.
fn leading_escape(text: &str) -> Option<(char, usize)> {
    let rest = text.strip_prefix("_x")?;
    let digits = rest.bytes().take(8).take_while(u8::is_ascii_hexdigit).count();
    let hex = (matches!(digits, 4 | 8) && rest[digits..].starts_with('_')).then(|| &rest[..digits])?;
    Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, digits + 3))
}
