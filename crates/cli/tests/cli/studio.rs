//! What the web app asks of the server.

use serde_json::{Value, json};

use crate::scratch::*;

#[test]
fn a_draft_is_checked_with_a_pointer_to_each_problem() {
    let scratch = Scratch::seeded();
    let server = scratch.serve(&[]);
    let draft = json!({"activities": [activity("Train", "DatabricksNotebook", json!({})), activity("Nap", "Wait", json!({"waitTimeInSeconds": "@nonsense()"}))]});
    let checked = server.ask("POST /api/check", json!({"kind": "pipeline", "name": "New", "properties": draft}));
    assert_eq!(
        (each(&checked["diagnostics"], "path"), &checked["missing"]),
        (json!(["/properties/activities/1/typeProperties/waitTimeInSeconds"]), &json!(["DatabricksNotebook activity"]))
    );
    let trigger = json!({"kind": "trigger", "name": "T", "properties": {"type": "ScheduleTrigger"}});
    assert_eq!(each(&server.ask("POST /api/check", trigger)["diagnostics"], "code"), json!(["invalid-trigger"]));
    assert!(scratch.files("pipeline").is_empty());
}

#[test]
pub fn a_run_stops_at_an_activity_and_its_console_sees_each_iteration_and_no_secret() {
    let scratch = Scratch::new();
    let hidden =
        with(lookup("Hidden", scratch.query("SELECT 'hun' + 'ter2' AS word")), "policy", json!({"secureOutput": true}));
    let body = [
        lookup("Double", scratch.query("SELECT @{item()} * 2 AS n")),
        after("Double", "Succeeded", wait("Later", 3600)),
    ];
    scratch.pipeline([hidden, after("Hidden", "Succeeded", for_each(json!([4, 5]), body)), wait("Beside", 3600)]);
    let server = scratch.serve(&[]);
    let run_id = server.ask("POST /api/debug", json!({"pipeline": "P", "until": "Double"}))["runId"]
        .as_str()
        .unwrap()
        .to_owned();
    let run = server.ended(&run_id);
    assert_eq!(each(&run["activityRuns"], "activityName"), json!(["Hidden", "Loop", "Double", "Double"]));
    let (console, first) = (format!("POST /api/runs/{run_id}/eval"), &run["activityRuns"][2]["activityRunId"]);
    let value = |expression: &str, at: &Value| {
        server.ask(&console, json!({"expression": expression, "activityRunId": at}))["value"].clone()
    };
    assert_eq!(value("@{item()}: @{activity('Double').output.value[0].n}", first), "4: 8");
    assert_eq!(value("@base64(activity('Hidden').output.value[0].word)", &Value::Null), "**********");
    server.refuse(&console, json!({"expression": "@item()"}), 400, &["ForEach"]);
}

#[test]
fn datasets_are_previewed_and_only_stand_ins_are_queried() {
    let scratch = Scratch::seeded();
    scratch.service("Real", "AzureSqlDatabase", json!({"server": "sql.invalid", "database": "d"}));
    scratch.write("environments/local.toml", "linked-services.Real = 'live'");
    scratch.csv("a.csv");
    let server = scratch.serve(&[]);
    scratch.write("local/storage/pond/data/a.csv", format!("n\n{}", "7\n".repeat(500)));
    assert_eq!(server.ask("POST /api/preview", json!({"dataset": "D1"}))["rows"], json!(vec![json!({"n": "7"}); 100]));
    let found = server.ask(
        "POST /api/sql",
        json!({"linkedService": "Db", "sql": "SELECT value FROM STRING_SPLIT(REPLICATE('a,', 2000), ',')"}),
    );
    assert_eq!(
        (found["rows"].as_array().unwrap().len(), &found["isCut"], &found["columns"]),
        (1000, &json!(true), &json!(["value"]))
    );
    assert_mentions(
        &server.ask("POST /api/test-connection", json!({"linkedService": "Db"})).to_string(),
        &["stand-in"],
    );
    server.refuse("POST /api/sql", json!({"linkedService": "Real", "sql": "SELECT 1"}), 400, &["live database"]);
}
