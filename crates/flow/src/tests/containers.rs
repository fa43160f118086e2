//! ForEach, Until, If and Switch.

use serde_json::{Value as Json, json};

use super::simulation::Simulation;
use super::{activity, append, fails, set, succeeds, task};
use crate::Status::{Failed, Succeeded, TimedOut};

fn for_each(properties: Json) -> Json {
    activity("Loop", "ForEach", "", properties)
}

fn until(condition: &str, timeout: &str, body: Vec<Json>) -> Json {
    activity("Loop", "Until", "", json!({"expression": condition, "timeout": timeout, "activities": body}))
}

fn count_up() -> Vec<Json> {
    vec![set("Next", "", "m", json!("@add(variables('n'), 1)")), set("Keep", "Next", "n", json!("@variables('m')"))]
}

#[test]
fn batch_count_is_a_ceiling_and_sequential_means_one() {
    for (settings, expected) in
        [(json!({}), 20), (json!({"batchCount": "3"}), 3), (json!({"batchCount": 3, "isSequential": "true"}), 1)]
    {
        let mut properties = settings;
        (properties["items"], properties["activities"]) =
            (json!("@range(0, 50)"), json!([task("A", "", json!({"seconds": 1}))]));
        let run = Simulation::run(vec![for_each(properties)]);
        assert_eq!((run.most_tasks_at_once, run.attempts("A").len()), (expected, 50));
    }
}

#[test]
fn a_failed_iteration_stops_no_other_and_is_the_one_seen_from_outside() {
    let body = [task("A", "", json!({"fails": "@equals(item(), 2)"})), append("Note", "A", json!("@item()"))];
    let after = set("After", "Loop:Failed", "text", json!("@activity('A').error?.message"));
    let run =
        Simulation::run(vec![for_each(json!({"items": [1, 2, 3], "isSequential": true, "activities": body})), after]);
    assert_eq!((run.variable("list"), run.variable("text")), (json!([1, 3]), json!("A broke")));
    assert_eq!(
        run.error("Loop"),
        "ActionFailed: Activity failed because an inner activity failed; Inner activity name: A, Error: A broke"
    );
}

#[test]
fn parallel_iterations_each_see_their_own_siblings_and_item() {
    let echo = task("A", "", json!({"own": "@item()", "seconds": "@sub(9, item())"}));
    let inner = activity(
        "If",
        "IfCondition",
        "A",
        json!({"expression": true, "ifTrueActivities": [append("Note", "", json!("@{item()}=@{activity('A').output.own}"))]}),
    );
    let run = Simulation::run(vec![for_each(json!({"items": [1, 2, 3], "activities": [echo, inner]}))]);
    assert_eq!(run.variable("list"), json!(["3=3", "2=2", "1=1"]));
}

#[test]
fn items_must_be_an_array_and_may_be_empty() {
    let run = Simulation::run(vec![for_each(json!({"items": "@string(range(0, 2))", "activities": []}))]);
    assert!(
        run.error("Loop").contains("'@string(range(0, 2))' is of type 'String'. The result must be a valid array.")
    );
    assert_eq!(
        Simulation::run(vec![for_each(json!({"items": [], "activities": [fails("A", "")]}))]).status(),
        Succeeded
    );
}

#[test]
fn finished_iterations_leave_the_state() {
    let mut run = Simulation::start(vec![for_each(
        json!({"items": "@range(0, 500)", "batchCount": 4, "activities": [succeeds("A", "")]}),
    )]);
    while run.step() {
        assert!(run.state().scopes.len() <= 5 && run.state().attempts.len() <= 5);
    }
    assert_eq!(run.attempts("A").len(), 500);
}

#[test]
fn until_runs_at_least_once_goes_on_after_a_failure_and_takes_its_last_result() {
    assert_eq!(Simulation::run(vec![until("@true", "1:00:00", count_up())]).variable("n"), json!(1));
    for (failing, expected) in [(2, Succeeded), (3, Failed)] {
        let body =
            [count_up(), vec![task("A", "Keep", json!({"fails": format!("@equals(variables('n'), {failing})")}))]]
                .concat();
        let run = Simulation::run(vec![until("@equals(activity('Keep').output.value, 3)", "1:00:00", body)]);
        assert_eq!((run.attempts("A").len(), run.status()), (3, expected));
    }
}

#[test]
fn until_times_out_between_iterations_with_a_finding() {
    let run = Simulation::run(vec![until(
        "@false",
        "00:01:00",
        vec![activity("W", "Wait", "", json!({"waitTimeInSeconds": 25}))],
    )]);
    let ended = run.attempts("Loop").remove(0);
    assert_eq!(
        (ended.second, ended.outcome.status, ended.outcome.findings.len(), run.status()),
        (75, TimedOut, 1, Failed)
    );
}

#[test]
fn an_until_that_only_spins_is_paced_but_still_sees_another_branch() {
    let spin = || vec![set("Same", "", "n", json!(0))];
    let run = Simulation::run(vec![until("@false", "01:00:00", spin())]);
    assert!(run.statuses("Loop") == [TimedOut] && run.facts.len() < 20_000);

    let clock = vec![set("Look", "", "text", json!("@utcNow()"))];
    let run = Simulation::run(vec![until("@greater(variables('text'), '1970-01-01T00:10')", "01:00:00", clock)]);
    assert!(run.status() == Succeeded && run.facts.len() < 20_000);

    let other = [task("Slow", "", json!({"seconds": 100})), set("Done", "Slow", "text", json!("done"))];
    let run =
        Simulation::run([&other[..], &[until("@equals(variables('text'), 'done')", "01:00:00", spin())]].concat());
    assert!(run.status() == Succeeded && run.now.as_second() <= 102);
}

#[test]
fn if_needs_a_boolean_and_its_other_branch_reads_as_skipped() {
    let branch = |condition: &str| {
        activity("If", "IfCondition", "", json!({"expression": condition, "ifFalseActivities": [fails("A", "")]}))
    };
    let run = Simulation::run(vec![branch("@true"), set("After", "If", "text", json!("@activity('A').Status"))]);
    assert_eq!(run.variable("text"), json!("Skipped"));
    assert_eq!(Simulation::run(vec![branch("@false")]).status(), Failed);
    assert!(Simulation::run(vec![branch("true")]).error("If").contains("must be a boolean"));
}

#[test]
fn switch_compares_text_exactly() {
    for (on, expected) in [(json!("a"), "first"), (json!("A"), "default"), (json!("@add(1, 1)"), "second")] {
        let branch = |name: &str| [set(name, "", "text", json!(name))];
        let cases =
            json!([{"value": "a", "activities": branch("first")}, {"value": "2", "activities": branch("second")}]);
        let run = Simulation::run(vec![activity(
            "S",
            "Switch",
            "",
            json!({"on": on, "cases": cases, "defaultActivities": branch("default")}),
        )]);
        assert_eq!(run.variable("text"), json!(expected));
    }
}
