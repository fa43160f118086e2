//! A test's file. The comments here are the schema's descriptions.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::compare::{CONTAINS, NULL};

type AnyTable = serde_json::Map<String, serde_json::Value>;
type Any = Option<serde_json::Value>;

/// A test of one pipeline.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Test {
    /// The pipeline to run.
    pub pipeline: String,
    /// What the test shows.
    pub description: Option<String>,
    #[serde(default)]
    pub given: Given,
    #[serde(default)]
    pub expect: Expect,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Given {
    /// Text is read as the parameter's declared type.
    #[schemars(with = "AnyTable")]
    pub parameters: Table,
    pub trigger: Option<GivenTrigger>,
    #[schemars(with = "AnyTable")]
    pub global_parameters: Table,
    /// Key Vault's secrets, by name.
    #[schemars(with = "AnyTable")]
    pub secrets: Table,
    /// When the run starts. The default is 2025-01-01T00:00:00Z.
    #[schemars(with = "Option<String>")]
    pub now: Option<Value>,
    /// For guid(), rand() and the runs' ids.
    pub seed: u64,
    /// Replies by URL prefix, as in an environment.
    #[schemars(with = "AnyTable")]
    pub endpoints: Table,
    /// Mocks, by "Activity" or "Pipeline/Activity".
    #[schemars(with = "std::collections::BTreeMap<String, Mock>")]
    pub activities: IndexMap<String, Mock>,
    pub files: Vec<File>,
    pub sql: Vec<Script>,
}

/// One of the factory's triggers, which gives the pipeline its parameters.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct GivenTrigger {
    pub name: String,
    /// For a schedule. The default is `now`.
    #[schemars(with = "Option<String>")]
    pub scheduled_time: Option<Value>,
    /// For a tumbling window: its start and its end.
    #[schemars(with = "Option<[String; 2]>")]
    pub window: Option<[Value; 2]>,
    /// For a storage event: the file's path, from its container.
    pub file: Option<String>,
    /// For a custom event: its eventType, subject and data.
    #[schemars(with = "Option<AnyTable>")]
    pub event: Option<Value>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mock {
    /// A table, or JSON as text.
    #[schemars(with = "Any")]
    pub output: Option<Value>,
    /// It fails with this message.
    pub error: Option<String>,
    /// The error's code.
    pub code: Option<String>,
    /// How long it takes on the test's clock.
    pub seconds: u64,
    /// One for each attempt. The last is given from then on.
    pub sequence: Vec<Mock>,
}

/// A file in a stand-in. It has one of `text`, `from` and `absent`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// The linked service.
    pub on: String,
    /// The linked service's parameters.
    #[serde(default)]
    #[schemars(with = "AnyTable")]
    pub parameters: Table,
    /// From the container.
    pub path: String,
    pub text: Option<String>,
    /// A file with the content, from the test's folder.
    pub from: Option<PathBuf>,
    #[serde(default)]
    pub absent: bool,
}

/// SQL that runs on a stand-in before the pipeline. It has one of `text` and `from`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// The linked service.
    pub on: String,
    /// The linked service's parameters.
    #[serde(default)]
    #[schemars(with = "AnyTable")]
    pub parameters: Table,
    pub text: Option<String>,
    /// A script or a folder of them, from the test's folder.
    pub from: Option<PathBuf>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Expect {
    /// The default is Succeeded.
    pub status: Option<Ending>,
    /// A part of the run's message.
    pub message: Option<String>,
    /// These started in this order. Others may start between them.
    pub ran: Vec<String>,
    pub not_ran: Vec<String>,
    /// By "Activity" or "Pipeline/Activity".
    #[schemars(with = "std::collections::BTreeMap<String, Activity>")]
    pub activities: IndexMap<String, Activity>,
    #[schemars(with = "AnyTable")]
    pub variables: Table,
    #[schemars(with = "Any")]
    pub return_value: Option<Value>,
    /// Every HTTP request, in order.
    pub requests: Option<Vec<HttpRequest>>,
    pub files: Vec<File>,
    pub sql: Vec<Query>,
    /// The code of each finding. One that is not listed fails the test.
    pub findings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
pub enum Ending {
    Succeeded,
    Failed,
    Cancelled,
    TimedOut,
}

/// Of the activity's last attempt, but for `times` and `each`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Activity {
    pub status: Option<Ending>,
    /// Its evaluated typeProperties.
    #[schemars(with = "Any")]
    pub input: Option<Value>,
    #[schemars(with = "Any")]
    pub output: Option<Value>,
    /// A part of its error's message.
    pub error: Option<String>,
    /// How many attempts there were, in all iterations.
    pub times: Option<usize>,
    /// One for each attempt, in order of start.
    pub each: Option<Vec<Activity>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpRequest {
    pub method: Option<String>,
    #[schemars(with = "Any")]
    pub url: Option<Value>,
    #[schemars(with = "Option<AnyTable>")]
    pub headers: Option<Value>,
    /// Text, or a table for a body in JSON.
    #[schemars(with = "Any")]
    pub body: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// The linked service.
    pub on: String,
    /// The linked service's parameters.
    #[serde(default)]
    #[schemars(with = "AnyTable")]
    pub parameters: Table,
    pub query: String,
    /// All rows, in order, each by column or as an array.
    #[schemars(with = "Vec<serde_json::Value>")]
    pub rows: Vec<Value>,
}

fn check_markers(table: &Table) -> Result<(), String> {
    let is_sound =
        table.len() == 1 && (table.get(NULL) == Some(&true.into()) || table.get(CONTAINS).is_some_and(Value::is_str));
    if !is_sound && (table.contains_key(NULL) || table.contains_key(CONTAINS)) {
        return Err(format!("write {{ \"{NULL}\" = true }} or {{ \"{CONTAINS}\" = \"text\" }}, with no other key."));
    }
    table
        .values()
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
        .filter_map(Value::as_table)
        .try_for_each(check_markers)
}

impl Test {
    pub fn parse(text: &str) -> Result<Test, String> {
        // So that text of several lines is the same on whichever system the file was checked out.
        let text = &text.replace("\r\n", "\n");
        toml::from_str(text).map_or(Ok(()), |all| check_markers(&all))?;
        pipeshed_connect::parse_toml(text)
    }

    /// The pipeline and the activity that a key names.
    pub fn split<'a>(&'a self, key: &'a str) -> (&'a str, &'a str) {
        key.split_once('/').unwrap_or((&self.pipeline, key))
    }
}

pub fn schema() -> String {
    format!(
        "{:#}\n",
        schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Test>().as_value()
    )
}
