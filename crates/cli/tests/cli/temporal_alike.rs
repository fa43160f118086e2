//! Both drivers give the same runs.

use serde_json::{Value, json};

use crate::cluster::{Kept, on_temporal};
use crate::mock::{Mock, answer};
use crate::scratch::*;

/// The embedded driver's own tests, as they are.
macro_rules! also_on_temporal {
    ($($(#[$condition:meta])? $module:ident::$name:ident,)*) => {$(
        $(#[$condition])?
        #[test]
        #[ignore = "needs .ci/services"]
        fn $name() {
            on_temporal(Kept::InPostgres, crate::$module::$name);
        }
    )*};
}

also_on_temporal! {
    children::a_child_returns_values_and_its_findings_count_for_its_parent,
    children::run_waits_for_a_child_that_its_parent_did_not_wait_for,
    children::concurrency_queues_runs_and_throttles_past_a_hundred,
    children::concurrency_holds_between_processes,
    children::a_pipeline_that_calls_itself_without_end_stops_at_a_limit,
    #[cfg(unix)]
    children::ctrl_c_cancels_the_run_and_its_children_even_in_a_busy_loop,
    recovery::a_rerun_from_failure_repeats_only_the_failed_iterations,
    api::runs_are_started_queried_by_page_cancelled_and_recovered,
    api::a_pipeline_cancels_itself_under_run_test_and_serve,
    serve::a_backfill_that_is_killed_again_and_again_runs_each_window_once,
    serve::a_schedule_a_new_file_and_a_posted_event_each_start_a_run,
    web::polling_waits_on_timers_and_keeps_credentials_at_home,
    web::a_webhook_takes_one_callback,
    studio::a_run_stops_at_an_activity_and_its_console_sees_each_iteration_and_no_secret,
}

fn fail(name: &str) -> Value {
    activity(name, "Fail", json!({"message": format!("{name} failed"), "errorCode": "7"}))
}

fn append(name: &str, value: &str) -> Value {
    activity(name, "AppendVariable", json!({"variableName": "list", "value": value}))
}

/// A pipeline for each rule of control flow.
fn suite(scratch: &Scratch, url: &str) -> Vec<Vec<Value>> {
    let get = |name: &str, path: &str| web(name, "GET", &format!("{url}/{path}"));
    let branch = |condition: &str, yes: Value, no: Value| {
        activity(
            "If",
            "IfCondition",
            json!({"expression": condition, "ifTrueActivities": [yes], "ifFalseActivities": [no]}),
        )
    };
    let until = |condition: &str, timeout: &str, body: Value| {
        activity("Until", "Until", json!({"expression": condition, "timeout": timeout, "activities": body}))
    };
    let in_order = |items: Value, body: Vec<Value>| with_settings(for_each(items, body), json!({"isSequential": true}));
    let cases = json!([{"value": "a", "activities": [set("A", "a")]}, {"value": "b", "activities": [get("B", "ok")]}]);
    let returned =
        json!([{"key": "n", "value": {"type": "Expression", "content": "@mul(pipeline().parameters.n, 2)"}}]);
    let give = activity(
        "Give",
        "SetVariable",
        json!({"variableName": "pipelineReturnValue", "setSystemVariable": true, "value": returned}),
    );
    let child =
        [branch("@equals(pipeline().parameters.n, 2)", fail("Two"), get("Fine", "ok")), after("If", "Succeeded", give)];
    scratch.resource("pipeline", "Child", json!({"parameters": {"n": {"type": "Int"}}, "activities": child}));
    scratch.write("lake/data/in.csv", "n\n1\n2\n");
    let exact =
        "SELECT CAST(12345678901234567890123456789.123456789 AS decimal(38,9)) AS n, NCHAR(0) + N'é' AS [$sealed]";
    vec![
        vec![],
        vec![get("Try", "bad"), after("Try", "Failed", set("Catch", "@activity('Try').error.errorCode"))],
        vec![get("Try", "bad"), after("Try", "Failed", set("Catch", "x")), after("Try", "Succeeded", set("Go", "y"))],
        vec![
            fail("A"),
            after("A", "Succeeded", wait("B", 1)),
            after("B", "Skipped", wait("C", 5)),
            after("C", "Completed", get("D", "ok")),
        ],
        vec![for_each(json!("@range(0, 5)"), [branch("@equals(item(), 3)", fail("Three"), get("Other", "ok"))])],
        vec![in_order(
            json!(["a", "b", "c"]),
            vec![activity(
                "Switch",
                "Switch",
                json!({"on": "@item()", "cases": cases, "defaultActivities": [append("C", "@item()")]}),
            )],
        )],
        vec![until(
            "@equals(length(variables('list')), 3)",
            "1.00:00:00",
            json!([append("Add", "x"), after("Add", "Succeeded", wait("Nap", 60))]),
        )],
        vec![until("@false", "00:10:00", json!([wait("Nap", 250)]))],
        vec![with(get("Again", "bad"), "policy", json!({"retry": 2, "retryIntervalInSeconds": 45}))],
        vec![with(web("Slow", "GET", &format!("{url}/slow")), "policy", json!({"timeout": "00:00:01"}))],
        vec![
            with(get("Hidden", "ok"), "policy", json!({"secureInput": true, "secureOutput": true})),
            after("Hidden", "Succeeded", set("Read", "@activity('Hidden').output.word")),
        ],
        vec![
            activity("Filter", "Filter", json!({"items": "@range(0, 9)", "condition": "@greater(item(), 6)"})),
            set("Broken", "@div(1, 0)"),
        ],
        vec![in_order(
            json!([1, 2, 3]),
            vec![
                call("Call", "Child", true, json!({"n": "@item()"})),
                after("Call", "Succeeded", append("Keep", "@activity('Call').output.pipelineReturnValue.n")),
            ],
        )],
        vec![
            with(with(get("Off", "bad"), "state", json!("Inactive")), "onInactiveMarkAs", json!("Skipped")),
            after("Off", "Skipped", set("On", "z")),
        ],
        vec![
            lookup("Rows", scratch.csv("in.csv")),
            after(
                "Rows",
                "Succeeded",
                in_order(json!("@activity('Rows').output.value"), vec![append("Add", "@item().n")]),
            ),
        ],
        vec![
            lookup("Exact", scratch.query(exact)),
            after("Exact", "Succeeded", set("Text", "@string(activity('Exact').output.value)")),
        ],
    ]
}

/// Without ids and times, and with what ran side by side in one order.
fn settled(value: &Value) -> Value {
    let varies = |key: &str| {
        ["Id", "Start", "End", "Updated", "uration", "InMs"].iter().any(|end| key.ends_with(end))
            || ["id", "invokedBy", "Date"].contains(&key)
    };
    match value {
        Value::Object(entries) => {
            let entry = |(key, item): (&String, &Value)| {
                let mut item = settled(item);
                item.as_array_mut()
                    .filter(|_| ["activityRuns", "skipped"].contains(&&**key))
                    .into_iter()
                    .for_each(|all| all.sort_by_key(Value::to_string));
                (key.clone(), item)
            };
            entries.iter().filter(|(key, _)| !varies(key)).map(entry).collect()
        }
        Value::Array(items) => items.iter().map(settled).collect(),
        other => other.clone(),
    }
}

#[test]
#[ignore = "needs .ci/services"]
fn the_control_flow_suite_gives_the_same_records_on_both_drivers() {
    let server = Mock::new(|asked, _| match asked.line.as_str() {
        "GET /ok" => answer(200, &[], r#"{"word": "sesame"}"#),
        "GET /slow" => {
            answer(200, &[], axum::body::Body::from_stream(futures_util::stream::pending::<std::io::Result<String>>()))
        }
        _ => answer(400, &[], "no"),
    });
    let records = || {
        let scratch = Scratch::new();
        let run = |activities: Vec<Value>| {
            let variables = json!({"v": {"type": "String"}, "list": {"type": "Array"}});
            scratch.resource("pipeline", "P", json!({"activities": activities, "variables": variables}));
            let finished = scratch.call(&["run", "P", "--fast", "--json"]);
            (finished.status, settled(&serde_json::from_str(&finished.out).unwrap_or_else(|_| panic!("{finished:?}"))))
        };
        Vec::from_iter(suite(&scratch, &server.url).into_iter().map(run))
    };
    let embedded = records();
    assert_eq!(String::from_iter(embedded.iter().map(|(status, _)| status.to_string())), "0010100111011000");
    for history in [Kept::InPostgres, Kept::InFolder] {
        on_temporal(history, records)
            .iter()
            .zip(&embedded)
            .for_each(|(one, other)| assert!(one == other, "{:#}\n{:#}", one.1, other.1));
    }
}
