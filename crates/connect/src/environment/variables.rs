//! `${NAME}` in an environment's strings.

use toml::Value;

/// Replaces each `${NAME}` with that variable of the process. `$${` stays as `${`.
pub fn expand(value: &Value) -> Result<Value, String> {
    Ok(match value {
        Value::String(text) => Value::String(expand_text(text)?),
        Value::Array(items) => Value::Array(items.iter().map(expand).collect::<Result<_, _>>()?),
        Value::Table(table) => Value::Table(
            table.iter().map(|(key, item)| Ok((key.clone(), expand(item)?))).collect::<Result<_, String>>()?,
        ),
        other => other.clone(),
    })
}

pub fn expand_text(mut rest: &str) -> Result<String, String> {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            text.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').ok_or("a '${' is not closed. Write '$${' for the text itself.")?;
        text.extend([before, &std::env::var(name).map_err(|_| format!("the variable {name} is not set."))?]);
        rest = after;
    }
    Ok(text + rest)
}
