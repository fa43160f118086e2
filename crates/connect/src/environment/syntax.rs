//! Reads the TOML that people type: environments, secrets and tests.

use serde::de::DeserializeOwned;

/// The error names the line but does not show it, as it may hold a password.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let Some(span) = error.span() else { return error.message().to_owned() };
        let number = line_of(text, span.start);
        let line = text.lines().nth(number - 1).unwrap_or_default();
        let is_syntax = toml::from_str::<toml::Table>(text).is_err();
        let advice = match line {
            _ if !is_syntax => "",
            _ if line.contains(['“', '”', '‘', '’']) => ". The line has curly quotes; type straight ones",
            _ if line.contains(['\u{a0}', '\u{200b}', '\u{feff}']) => {
                ". The line has an invisible character, such as a no-break space"
            }
            _ if line.contains('\\') && line.contains('"') => ". Put text that has backslashes in single quotes",
            _ => "",
        };
        format!("line {number}: {}{advice}", error.message())
    })
}

pub(super) fn line_of(text: &str, offset: usize) -> usize {
    text[..text.floor_char_boundary(offset)].matches('\n').count() + 1
}
