//! Variables, parameters and the small activities.

use pipeshed_expr::object;
use serde_json::json;

use super::simulation::Simulation;
use super::{activity, append, pipeline, set, with};
use crate::Status::{Failed, Succeeded};
use crate::{AttemptId, Event, Failure, RunResult};

#[test]
fn a_variable_takes_only_its_own_type_and_null_empties_it() {
    let run = Simulation::run(vec![
        set("A", "", "text", json!("x")),
        set("B", "A", "TEXT", json!("@null")),
        set("C", "B", "list", json!("a,b")),
    ]);
    assert_eq!(run.variable("text"), json!(""));
    assert!(run.error("C").starts_with(
        "BadRequest: The variable 'list' of type 'Array' cannot be initialized or updated with value of type 'String'."
    ));
}

#[test]
fn variable_defaults_are_evaluated_in_dependency_order_and_parameter_defaults_are_not() {
    let properties = json!({
        "parameters": {"raw": {"type": "string", "defaultValue": "@add(1,2)"}, "flag": {"type": "Bool", "defaultValue": "true"}},
        "variables": {
            "a": {"type": "String", "defaultValue": "@{variables('b')} @{pipeline().parameters.raw} @{not(pipeline().parameters.flag)}"},
            "b": {"type": "String", "defaultValue": "@pipeline().Pipeline"},
        },
    });
    assert_eq!(Simulation::new(properties, object! {}, 0).finish().variable("a"), json!("P @add(1,2) False"));
}

#[test]
fn a_variable_default_that_fails_fails_the_run() {
    let run =
        Simulation::new(json!({"variables": {"a": {"type": "String", "defaultValue": "@div(1,0)"}}}), object! {}, 0)
            .finish();
    assert!(run.status() == Failed && run.message().contains("variable 'a'"));
}

#[test]
fn a_value_that_doubles_without_end_stops_at_the_size_limit() {
    let body = [append("Grow", "", json!("@variables('list')"))];
    let run = Simulation::run(vec![activity(
        "Loop",
        "ForEach",
        "",
        json!({"items": "@range(0, 40)", "isSequential": true, "activities": body}),
    )]);
    let error = run
        .facts
        .iter()
        .rev()
        .find_map(|fact| if let crate::Fact::RunEnded { result, .. } = fact { result.error.clone() } else { None });
    assert!(error.unwrap().message.to_text().contains("limit of 256 MiB"));
}

#[test]
fn filter_keeps_order_and_hides_the_loops_item() {
    let filter = activity("F", "Filter", "", json!({"items": "@item()", "condition": "@greater(item(), 1)"}));
    let body = [filter, append("Note", "F", json!("@activity('F').output"))];
    let run = Simulation::run(vec![activity("Loop", "ForEach", "", json!({"items": [[3, 1, 2]], "activities": body}))]);
    assert_eq!(run.variable("list"), json!([{"ItemsCount": 3, "FilteredItemsCount": 2, "Value": [3, 2]}]));
}

#[test]
fn fail_words_its_error_as_azure_does() {
    for (properties, expected) in [
        (json!({"message": "no @{add(1,1)}", "errorCode": "7"}), "7: no 2"),
        (json!({"message": "no", "errorCode": 7}), "ErrorCodeNotString: no"),
        (json!({"message": " ", "errorCode": "7"}), "7: Failed to interpret F fail message or error code"),
        (json!({"errorCode": "7"}), "7: Fail message was not provided"),
    ] {
        assert_eq!(Simulation::run(vec![activity("F", "Fail", "", properties)]).error("F"), expected);
    }
}

#[test]
fn return_values_keep_their_types() {
    let entry = |key: &str, kind: &str, content| json!({"key": key, "value": {"type": kind, "content": content}});
    let value = [
        entry("sum", "Expression", json!("@add(1, 2)")),
        entry("int", "Int", json!("4")),
        entry("list", "Array", json!([{"type": "String", "content": "a"}, 2])),
        entry("object", "Object", json!([entry("flag", "Boolean", json!(true))])),
        json!({"key": "nothing", "value": {"type": "Null"}}),
    ];
    let run = Simulation::run(vec![activity(
        "R",
        "SetVariable",
        "",
        json!({"variableName": "pipelineReturnValue", "setSystemVariable": true, "value": value}),
    )]);
    let returned = serde_json::to_value(run.result.unwrap().return_value).unwrap();
    assert_eq!(returned, json!({"sum": 3, "int": 4, "list": ["a", 2], "object": {"flag": true}, "nothing": null}));
}

fn calling(wait: bool) -> Simulation {
    let properties = json!({"pipeline": {"referenceName": "child", "type": "PipelineReference"}, "waitOnCompletion": wait, "parameters": {"key": "hunter2"}});
    let mut run = Simulation::start(vec![activity("Call", "ExecutePipeline", "", properties)]);
    run.settle();
    run.send(Event::ChildAccepted(AttemptId(0)));
    run
}

#[test]
fn a_waiting_parent_takes_over_its_childs_error() {
    assert_eq!(calling(false).finish().status(), Succeeded);
    let mut run = calling(true);
    run.send(Event::ChildEnded(AttemptId(0), RunResult::failed(Failure::new("9", "Operation on target X failed: no"))));
    let run = run.finish();
    assert_eq!(run.message(), "Operation on target Call failed: Operation on target X failed: no");
    assert!(run.attempts("Call")[0].outcome.output.as_ref().unwrap().peek("pipelineRunId").is_some());
    assert!(!format!("{:?}", run.facts).contains("hunter2"));
}

#[test]
fn a_secret_stays_flagged_through_variables_loops_and_errors() {
    let body = [activity("F", "Fail", "", json!({"message": "bad @{item()}", "errorCode": "1"}))];
    let activities = vec![
        set("A", "", "text", json!("@concat('k=', pipeline().parameters.key)")),
        activity("Loop", "ForEach", "A", json!({"items": "@split(variables('text'), '=')", "activities": body})),
    ];
    let properties = with(pipeline(activities), "parameters", json!({"key": {"type": "SecureString"}}));
    let run = Simulation::new(properties, object! { "key" => "hunter2" }, 0).finish();
    assert!(!format!("{:?} {:?}", run.facts, run.state()).contains("hunter2"));
    assert_eq!(run.state().variables["text"].as_str(), Some("k=hunter2"));
    let mut secrets = 0;
    run.state().clone().for_each_value(&mut |value| secrets += usize::from(value.has_secret()));
    assert_eq!(secrets, 3, "the parameters, the variable and the run's message");
}
