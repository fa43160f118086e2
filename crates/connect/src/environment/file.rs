//! The TOML of an environment. A key that is not known is an error, since a slip here could point a run elsewhere.

use std::path::Path;

use pipeshed_expr::{Map, Value as Json};
use pipeshed_formats::Conversion;
use serde::Deserialize;
use toml::{Spanned, Table, Value};

use super::syntax::{line_of, parse_toml};
use super::variables::{expand, expand_text};
use super::{CallbackSettings, Environment, Replacement, Target, database_url, endpoint, invalid};
use crate::identity::AzureIdentity;

type Section = indexmap::IndexMap<String, Spanned<Value>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    default: Option<Reach>,
    factory_name: Option<String>,
    culture: Option<String>,
    azure_identity: Option<AzureIdentity>,
    linked_services: Section,
    activities: Section,
    activity_types: Section,
    global_parameters: Table,
    arm_parameters: Table,
    endpoints: Section,
    secrets: Table,
    callbacks: CallbackSettings,
    triggers: Table,
    history_days: Option<u32>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Reach {
    Local,
    Live,
}

pub fn parse(text: &str, path: &Path) -> Result<Environment, String> {
    let file: File = parse_toml(text)?;
    if file.default.is_none() && path.file_stem().is_none_or(|name| name != "local") {
        return Err(
            "say what the linked services that are not listed are: default = \"local\" or default = \"live\".".into()
        );
    }
    let entries = Entries { text, path };
    let mut environment = Environment {
        path: path.to_owned(),
        text: text.to_owned(),
        history_days: file.history_days,
        triggers: expand(&Value::Table(file.triggers))?
            .try_into()
            .map_err(|error: toml::de::Error| format!("[triggers]: {}", error.message()))?,
        azure_identity: file.azure_identity,
        default_is_live: file.default == Some(Reach::Live),
        factory_name: file.factory_name.as_deref().map(expand_text).transpose()?,
        global_parameters: to_map(&file.global_parameters)?,
        arm_parameters: to_map(&file.arm_parameters)?,
        callbacks: CallbackSettings {
            url: file.callbacks.url.as_deref().map(expand_text).transpose()?,
            ..file.callbacks
        },
        secrets: expand(&Value::Table(file.secrets))?.as_table().cloned().unwrap_or_default(),
        ..Environment::default()
    };
    if let Some(name) = &file.culture {
        environment.culture = Some(Conversion::culture_named(&expand_text(name)?).map_err(|error| error.message)?);
    }
    environment.linked_services = entries.all(&file.linked_services, target)?;
    for (key, value) in &file.endpoints {
        let prefix = endpoint::web_url(key)
            .ok_or_else(|| entries.place(key, value, "an endpoint starts with https:// or http://, and a host."))?;
        environment.endpoints.push((prefix, entries.one(key, value, endpoint::parse)?));
    }
    if let Some((key, value)) = file.activities.iter().find(|(key, _)| !key.contains('/')) {
        return Err(entries.place(
            key,
            value,
            "write it as \"Pipeline/Activity\". A type goes under [activity-types].",
        ));
    }
    environment.activities = entries.all(&file.activities, replacement)?;
    environment.activity_types = entries.all(&file.activity_types, replacement)?;
    Ok(environment)
}

struct Entries<'a> {
    text: &'a str,
    path: &'a Path,
}

type ReadEntry<T> = fn(&Value) -> Result<T, String>;

impl Entries<'_> {
    fn place(&self, key: &str, value: &Spanned<Value>, problem: &str) -> String {
        format!("line {}: '{key}': {problem}", line_of(self.text, value.span().start))
    }

    /// The inner error is for a variable that is not set, which only concerns those who use the entry.
    fn one<T>(&self, key: &str, value: &Spanned<Value>, read: ReadEntry<T>) -> Result<crate::Result<T>, String> {
        match expand(value.get_ref()) {
            Ok(expanded) => read(&expanded).map(Ok).map_err(|problem| self.place(key, value, &problem)),
            Err(problem) => Ok(Err(invalid(format!("{}: {}", self.path.display(), self.place(key, value, &problem))))),
        }
    }

    fn all<T>(&self, section: &Section, read: ReadEntry<T>) -> Result<Vec<(String, crate::Result<T>)>, String> {
        section.iter().map(|(key, value)| Ok((key.clone(), self.one(key, value, read)?))).collect()
    }
}

fn target(value: &Value) -> Result<Target, String> {
    let forms = "write \"local\", \"live\", \"file:FOLDER\", \"sqlite:FILE\", a database URL, or a table with a 'use'.";
    let text = value.get("use").unwrap_or(value).as_str().ok_or(forms)?;
    let overrides = || {
        let entries = value.as_table().into_iter().flatten().filter(|(key, _)| *key != "use");
        entries.map(|(key, value)| (key.as_str().into(), to_json(value))).collect()
    };
    let target = match text.split_once(':').unwrap_or((text, "")) {
        _ if text.contains(char::is_control) => return Err("put text that has backslashes in single quotes.".into()),
        ("local", "") => {
            Target::Local { scripts: value.get("scripts").map(|list| strings(list, "scripts")).transpose()? }
        }
        ("live", "") => return Ok(Target::Live(overrides())),
        ("file", folder) if !folder.is_empty() => Target::Folder(folder.strip_prefix("//").unwrap_or(folder).into()),
        ("sqlite", file) if !file.is_empty() => Target::Sqlite(file.strip_prefix("//").unwrap_or(file).into()),
        (_, rest) if rest.starts_with("//") => return database_url::properties(text, overrides()).map(Target::Live),
        _ => return Err(forms.into()),
    };
    let is_known = |key: &str| key == "use" || (key == "scripts" && text == "local");
    match value.as_table().into_iter().flat_map(Table::keys).find(|key| !is_known(key)) {
        Some(key) if key == "url" => {
            Err("a 'url' needs use = \"live\". To have it answered here, also list it under [endpoints].".into())
        }
        Some(key) => Err(format!("'{key}' means nothing with use = \"{text}\".")),
        None => Ok(target),
    }
}

fn replacement(value: &Value) -> Result<Replacement, String> {
    let only_entry = value.as_table().filter(|table| table.len() == 1).and_then(|table| table.iter().next());
    match only_entry.map(|(key, value)| (key.as_str(), value)) {
        None if value.as_str() == Some("skip") => Ok(Replacement::Skip),
        Some(("skip", Value::Boolean(true))) => Ok(Replacement::Skip),
        Some(("output", Value::String(json))) => pipeshed_expr::parse_json(json).map(Replacement::Output),
        Some(("output", output)) => Ok(Replacement::Output(to_json(output))),
        Some(("command", words)) => match strings(words, "command")? {
            words if words.is_empty() => Err("'command' needs at least the program.".into()),
            words => Ok(Replacement::Command(words)),
        },
        _ => Err("write \"skip\", { output = { ... } } or { command = [\"program\", \"argument\"] }.".into()),
    }
}

fn strings(value: &Value, key: &str) -> Result<Vec<String>, String> {
    value.clone().try_into().map_err(|_| format!("'{key}' must be an array of strings."))
}

fn to_map(table: &Table) -> Result<Map, String> {
    let entry = |(key, value): (&String, &Value)| match expand(value) {
        Ok(value) => Ok((key.as_str().into(), to_json(&value))),
        Err(problem) => Err(format!("'{key}': {problem}")),
    };
    table.iter().map(entry).collect()
}

pub fn to_json(value: &Value) -> Json {
    match value {
        Value::String(text) => text.as_str().into(),
        Value::Integer(int) => (*int).into(),
        Value::Float(float) => (*float).into(),
        Value::Boolean(flag) => (*flag).into(),
        Value::Datetime(time) => time.to_string().into(),
        Value::Array(items) => Json::array(items.iter().map(to_json)),
        Value::Table(table) => Json::object(table.iter().map(|(key, item)| (key.as_str(), to_json(item)))),
    }
}
