//! Retries, timeouts, suspension and cancellation.

use serde_json::{Value as Json, json};

use super::simulation::Simulation;
use super::{activity, succeeds, task, with};
use crate::Event;
use crate::Status::{Cancelled, Failed, Succeeded, TimedOut};

fn run_task(input: Json, policy: Json) -> Simulation {
    Simulation::run(vec![with(task("A", "", input), "policy", policy)])
}

fn endings(run: &Simulation) -> Vec<(i64, crate::Status)> {
    run.attempts("A").iter().map(|seen| (seen.second, seen.outcome.status)).collect()
}

#[test]
fn each_retry_is_an_attempt_and_only_the_last_counts() {
    let run = run_task(json!({"failsAtFirst": 2}), json!({"retry": "@add(2, 3)"}));
    assert_eq!((endings(&run), run.status()), (vec![(0, Failed), (30, Failed), (60, Succeeded)], Succeeded));
}

#[test]
fn each_attempt_gets_a_fresh_timeout() {
    let run = run_task(
        json!({"seconds": 100_000}),
        json!({"timeout": "0.12:00:00", "retry": 1, "retryIntervalInSeconds": 5}),
    );
    assert_eq!(endings(&run), [(43_200, TimedOut), (86_405, TimedOut)]);
    assert!(run.error("A").starts_with("ActionTimedOut") && run.attempts("A")[1].outcome.output.is_none());
}

#[test]
fn work_that_commits_as_it_times_out_is_not_done_again() {
    let run = run_task(json!({"seconds": 11, "commitsAnyway": true}), json!({"timeout": "00:00:10", "retry": 3}));
    assert_eq!(endings(&run), [(11, Succeeded)]);
}

#[test]
fn an_expression_error_is_not_retried() {
    let run = run_task(json!({"x": "@div(1, 0)"}), json!({"retry": 3}));
    assert_eq!(endings(&run), [(0, Failed)]);
    assert!(run.error("A").starts_with("InvalidTemplate"));
}

#[test]
fn a_suspended_task_gets_its_state_back_until_it_ends_or_times_out() {
    assert_eq!(endings(&run_task(json!({"polls": 3}), json!({}))), [(30, Succeeded)]);
    assert_eq!(endings(&run_task(json!({"polls": 3}), json!({"timeout": "00:00:25"}))), [(25, TimedOut)]);
}

#[test]
fn cancel_ends_waits_retries_and_tasks_and_takes_no_branch() {
    let mut run = Simulation::start(vec![
        activity("Wait", "Wait", "", json!({"waitTimeInSeconds": "600"})),
        task("Slow", "", json!({"seconds": 600})),
        with(task("Retrying", "", json!({"fails": true})), "policy", json!({"retry": 5})),
        succeeds("Handler", "Slow:Completed"),
    ]);
    while run.attempts("Retrying").is_empty() {
        run.step();
    }
    run.settle();
    run.send(Event::Cancel { recursive: true });
    let run = run.finish();
    assert_eq!(
        ["Wait", "Slow", "Retrying", "Handler"].map(|name| run.statuses(name)),
        [vec![Cancelled], vec![Cancelled], vec![Failed], vec![]]
    );
    assert_eq!((run.status(), run.now.as_second()), (Cancelled, 0));
}
