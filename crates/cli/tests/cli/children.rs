//! Child pipelines, concurrency, recursion and cancellation.

use serde_json::{Value, json};

use crate::scratch::*;

fn statuses(scratch: &Scratch, pipeline: &str) -> Vec<String> {
    let runs = scratch.json(&["runs", "list"], 0);
    let own = runs.as_array().unwrap().iter().filter(|run| run["pipelineName"] == pipeline);
    own.map(|run| run["status"].as_str().unwrap().to_owned()).collect()
}

#[test]
pub fn a_child_returns_values_and_its_findings_count_for_its_parent() {
    let scratch = Scratch::new();
    scratch.write("lake/data/in.csv", "a\n\"x\"\"y\"\n");
    let content =
        "@{pipeline().parameters.given}+@{pipeline().parameters.other} for @{pipeline().TriggeredByPipelineName}";
    let value = json!([{"key": "text", "value": {"type": "Expression", "content": content}}]);
    let give = activity(
        "Give",
        "SetVariable",
        json!({"variableName": "pipelineReturnValue", "setSystemVariable": true, "value": value}),
    );
    let parameters = json!({"given": {"type": "String"}, "other": {"type": "Int", "defaultValue": 2}});
    scratch.resource(
        "pipeline",
        "Child",
        json!({"activities": [give, lookup("L", scratch.csv("in.csv"))], "parameters": parameters}),
    );
    scratch.pipeline([
        call("Call", "Child", true, json!({"given": 1})),
        after("Call", "Succeeded", set("Take", "@activity('Call').output.pipelineReturnValue.text")),
    ]);
    let run = scratch.run();
    assert_eq!(
        (&run["variables"]["v"], each(&run["findings"], "code")),
        (&json!("1+2 for P"), json!(["doubled-quotes"]))
    );
    let child = scratch.json(&["runs", "show", record(&run, "Call")["output"]["pipelineRunId"].as_str().unwrap()], 0);
    assert_eq!(child["invokedBy"]["pipelineRunId"], run["runId"]);
}

#[test]
pub fn run_waits_for_a_child_that_its_parent_did_not_wait_for() {
    let scratch = Scratch::new();
    let fail = activity("Fail", "Fail", json!({"message": "late", "errorCode": "1"}));
    scratch.resource("pipeline", "Child", json!({"activities": [wait("W", 600), after("W", "Succeeded", fail)]}));
    scratch.pipeline([call("Call", "Child", false, json!({}))]);
    assert_eq!(scratch.json(&["run", "P", "--fast"], 0)["status"], "Succeeded");
    assert_eq!(statuses(&scratch, "Child"), ["Failed"]);
}

#[test]
pub fn concurrency_queues_runs_and_throttles_past_a_hundred() {
    let scratch = Scratch::new();
    scratch.resource("pipeline", "Child", json!({"activities": [wait("W", 100)], "concurrency": 2}));
    scratch.pipeline([for_each(json!("@range(0, 6)"), [call("Call", "Child", true, json!({}))])]);
    assert_eq!(scratch.json(&["run", "P", "--fast"], 0)["durationInMs"].as_i64().unwrap() / 100_000, 3);
    scratch.pipeline([for_each(json!("@range(0, 103)"), [call("Call", "Child", false, json!({}))])]);
    assert_mentions(scratch.json(&["run", "P", "--fast"], 1)["message"].as_str().unwrap(), &["throttled"]);
    assert_eq!(statuses(&scratch, "Child"), vec!["Succeeded"; 6 + 102]);
}

#[test]
pub fn concurrency_holds_between_processes() {
    let scratch = Scratch::new();
    scratch.resource("pipeline", "P", json!({"activities": [wait("W", 1)], "concurrency": 1}));
    let mut commands = [(); 2].map(|()| scratch.command(&["run", "P"]));
    std::thread::scope(|scope| {
        commands.iter_mut().for_each(|command| _ = scope.spawn(|| assert_eq!(finish(command).status, 0)))
    });
    let runs = scratch.json(&["runs", "list"], 0);
    let starts_after = |one: &Value, other: &Value| one["runStart"].as_str() >= other["runEnd"].as_str();
    assert!(starts_after(&runs[0], &runs[1]) || starts_after(&runs[1], &runs[0]), "{runs:#}");
}

#[test]
pub fn a_pipeline_that_calls_itself_without_end_stops_at_a_limit() {
    let scratch = Scratch::new();
    let again = || call("Again", "P", true, json!({}));
    scratch.pipeline([again()]);
    scratch.fail(&["limit of 200"]);
    scratch.pipeline([activity(
        "Loop",
        "ForEach",
        json!({"items": [1, 2], "isSequential": true, "activities": [again()]}),
    )]);
    scratch.fail(&["limit of 200"]);
    scratch.resource("pipeline", "P", json!({"activities": [again()], "concurrency": 2}));
    scratch.fail(&["'concurrency' of 'P' is used up"]);
}

#[cfg(unix)]
#[test]
pub fn ctrl_c_cancels_the_run_and_its_children_even_in_a_busy_loop() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let scratch = Scratch::new();
    scratch.resource("pipeline", "Child", json!({"activities": [wait("Long", 600)]}));
    let spin = activity("Spin", "Until", json!({"expression": "@false", "activities": [set("Change", "@guid()")]}));
    scratch.pipeline([call("Call", "Child", true, json!({})), spin, after("Call", "Completed", wait("Handler", 0))]);
    let mut child = scratch.command(&["run", "P"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert_eq!(log.next().unwrap().unwrap(), "Long: waits 10m");
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_eq!([statuses(&scratch, "P"), statuses(&scratch, "Child")], [["Cancelled"]; 2]);
}
