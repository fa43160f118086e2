//! Passwords and keys that are written in a definition, and so are in Git.

use crate::json::Node;
use crate::{Code, Definition, Diagnostic};

const SECRET_PROPERTIES: [&str; 16] = [
    "password",
    "accountKey",
    "accessToken",
    "authorization",
    "clientSecret",
    "functionKey",
    "passPhrase",
    "pfx",
    "privateKeyContent",
    "sasToken",
    "secretAccessKey",
    "servicePrincipalCredential",
    "servicePrincipalKey",
    "x-functions-key",
    "x-api-key",
    "Ocp-Apim-Subscription-Key",
];
/// The keys of `key=value` in connection strings, addresses and forms.
const SECRET_KEYS: [&str; 7] = ["password", "pwd", "accountkey", "sharedaccesskey", "client_secret", "sig", "code"];

pub fn check(definition: &Definition, found: &mut Vec<Diagnostic>) {
    definition.properties.walk(&mut |object| {
        for (key, node) in object.entries() {
            let is_secure_default = key.eq_ignore_ascii_case("defaultValue") && object.has_type("SecureString");
            let holds_secret = is_secure_default
                || object.keeps_secret_in(key)
                || SECRET_PROPERTIES.iter().any(|name| name.eq_ignore_ascii_case(key));
            if let Some(text) = written_text(node).filter(|text| (holds_secret && is_real(text)) || embeds_secret(text))
            {
                let what = if holds_secret || !text.contains(';') { "This value" } else { "This connection string" };
                let help = "Keep it in Key Vault and refer to it from here. Change it, too: Git remembers.";
                found.push(
                    Code::SecretInJson.at(&node.span, format!("{what} holds a secret in plain text.")).help(help),
                );
            }
        }
    });
}

/// A string that is in the file itself, and not one that a template's parameter brought.
fn written_text(node: &Node) -> Option<&str> {
    node.as_str().filter(|_| !node.span.file.text[node.span.range.clone()].starts_with("\"["))
}

fn embeds_secret(text: &str) -> bool {
    let mut pairs = text.split([';', '&', '?']).filter_map(|pair| pair.split_once('='));
    pairs.any(|(key, value)| {
        // A function's key is long, and `code=NL` is none.
        let is_long_enough = !key.eq_ignore_ascii_case("code") || value.len() >= 30;
        SECRET_KEYS.iter().any(|secret| secret.eq_ignore_ascii_case(key.trim()))
            && is_long_enough
            && is_real(value)
            && !value.starts_with('\'')
    })
}

/// Not blank, masked, computed or a reminder to fill it in.
fn is_real(value: &str) -> bool {
    let value = value.trim();
    !value.is_empty() && !value.starts_with(['@', '*', '<', '{']) && !value.contains("@{")
}
