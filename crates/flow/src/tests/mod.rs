mod activities;
mod containers;
mod graphs;
mod simulation;
mod tasks;

use serde_json::{Value as Json, json};

/// `after` is like "A:Succeeded B:Failed,Skipped"; a bare name means Succeeded.
fn activity(name: &str, kind: &str, after: &str, properties: Json) -> Json {
    let dependency = |entry: &str| {
        let (upstream, conditions) = entry.split_once(':').unwrap_or((entry, "Succeeded"));
        json!({"activity": upstream, "dependencyConditions": Vec::from_iter(conditions.split(','))})
    };
    let depends_on = Vec::from_iter(after.split_whitespace().map(dependency));
    json!({"name": name, "type": kind, "dependsOn": depends_on, "typeProperties": properties})
}

/// A task of the simulation, which does as its input says.
fn task(name: &str, after: &str, input: Json) -> Json {
    activity(name, "Simulated", after, input)
}

fn succeeds(name: &str, after: &str) -> Json {
    task(name, after, json!({}))
}

fn fails(name: &str, after: &str) -> Json {
    task(name, after, json!({"fails": true}))
}

fn set(name: &str, after: &str, variable: &str, value: Json) -> Json {
    activity(name, "SetVariable", after, json!({"variableName": variable, "value": value}))
}

fn append(name: &str, after: &str, value: Json) -> Json {
    activity(name, "AppendVariable", after, json!({"variableName": "list", "value": value}))
}

fn with(mut activity: Json, key: &str, value: Json) -> Json {
    activity[key] = value;
    activity
}

fn pipeline(activities: Vec<Json>) -> Json {
    let variables = json!({"text": {"type": "String"}, "list": {"type": "Array"}, "n": {"type": "Integer"}, "m": {"type": "Integer"}});
    json!({"activities": activities, "variables": variables})
}
