//! Dependencies and the leaf rule, by example and against a second, naive statement of the rules.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use super::simulation::Simulation;
use super::{activity, fails, pipeline, succeeds, task, with};
use crate::Status::{Cancelled, Failed, Inactive, Succeeded};
use crate::{Event, Fact};

#[test]
fn the_leaf_rule_gives_azures_results_for_the_usual_handlers() {
    for (others, expected) in [
        (vec![], Failed),
        (vec![("B", "A")], Failed),
        (vec![("H", "A:Failed")], Succeeded),
        (vec![("B", "A:Completed")], Succeeded),
        (vec![("B", "A:Succeeded,Failed")], Succeeded),
        (vec![("B", "A"), ("H", "A:Failed")], Failed),
        (vec![("B", "A"), ("H", "A:Failed"), ("D", "B:Skipped")], Succeeded),
        (vec![("B", "A"), ("C", "B"), ("H", "C:Failed,Skipped")], Succeeded),
        (vec![("X", ""), ("H", "A:Failed X:Failed")], Failed),
        (vec![("B", "A"), ("C", "B:Completed")], Failed),
    ] {
        let activities = others.iter().map(|(name, after)| succeeds(name, after)).chain([fails("A", "")]);
        assert_eq!(Simulation::run(activities.collect()).status(), expected, "{others:?}");
    }
}

#[test]
fn the_first_leaf_to_fail_gives_the_message_and_cancels_nothing() {
    let run = Simulation::run(vec![
        task("Late", "", json!({"fails": true, "seconds": 9})),
        task("Early", "", json!({"fails": true, "seconds": 1})),
        task("Slow", "", json!({"seconds": 60})),
    ]);
    assert_eq!(run.message(), "Operation on target Early failed: Early broke");
    assert_eq!(run.statuses("Slow"), [Succeeded]);
}

#[test]
fn an_inactive_activity_is_not_validated_and_its_mark_steers_the_branches() {
    let inactive = |mark: &str| json!({"name": "A", "type": "ForEach", "state": "Inactive", "onInactiveMarkAs": mark});
    for (mark, expected) in [("Succeeded", Succeeded), ("Failed", Failed), ("Skipped", Succeeded)] {
        let run = Simulation::run(vec![inactive(mark), succeeds("Yes", &format!("A:{mark}")), succeeds("B", "A")]);
        assert_eq!((run.statuses("A"), run.statuses("Yes"), run.status()), (vec![Inactive], vec![Succeeded], expected));
    }
    let run = Simulation::run(vec![inactive("Succeeded"), task("B", "A", json!({"x": "@activity('A').output"}))]);
    assert!(run.error("B").starts_with("InvalidTemplate"));
}

#[derive(Clone, Debug)]
struct Node {
    fails: bool,
    seconds: u8,
    /// An earlier node, and a bit for each of Succeeded, Failed, Skipped and Completed.
    after: Vec<(usize, u8)>,
    /// A ForEach's number of items, and its body.
    inner: Option<(u8, Vec<Node>)>,
}

fn graphs(depth: u32) -> BoxedStrategy<Vec<Node>> {
    let inner =
        if depth == 0 { Just(None).boxed() } else { prop::option::weighted(0.2, (0..3_u8, graphs(depth - 1))).boxed() };
    let node = (prop::bool::weighted(0.3), 0..3_u8, prop::collection::vec((0..100_usize, 1..16_u8), 0..3), inner);
    let link = |(index, (fails, seconds, after, inner)): (usize, (_, _, Vec<(usize, u8)>, _))| {
        let after =
            after.into_iter().filter(|_| index > 0).map(|(pick, conditions)| (pick % index, conditions)).collect();
        Node { fails, seconds, after, inner }
    };
    prop::collection::vec(node, 0..8).prop_map(move |nodes| nodes.into_iter().enumerate().map(link).collect()).boxed()
}

fn to_json(nodes: &[Node], prefix: &str) -> Vec<Json> {
    let describe = |(index, node): (usize, &Node)| {
        let conditions = |bits: u8| {
            let names = ["Succeeded", "Failed", "Skipped", "Completed"].into_iter().enumerate();
            Vec::from_iter(names.filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, name)| name)).join(",")
        };
        let after =
            Vec::from_iter(node.after.iter().map(|(on, bits)| format!("{prefix}{on}:{}", conditions(*bits)))).join(" ");
        let name = format!("{prefix}{index}");
        match &node.inner {
            None => task(&name, &after, json!({"fails": node.fails, "seconds": node.seconds})),
            Some((items, body)) => {
                let properties = json!({"items": vec![0; *items as usize], "batchCount": 2, "activities": to_json(body, &format!("{name}_"))});
                activity(&name, "ForEach", &after, properties)
            }
        }
    };
    // The order in the file means nothing.
    nodes.iter().enumerate().rev().map(describe).collect()
}

/// Whether the graph succeeds. Notes each activity's number of runs.
fn expected(nodes: &[Node], prefix: &str, times: usize, runs: &mut Vec<(String, usize)>) -> bool {
    // None is skipped.
    let mut results: Vec<Option<bool>> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let is_met = |(on, bits): &(usize, u8)| match results[*on] {
            Some(true) => bits & 0b1001 != 0,
            Some(false) => bits & 0b1010 != 0,
            None => bits & 0b0100 != 0,
        };
        let (name, does_run) = (format!("{prefix}{index}"), node.after.iter().all(is_met));
        let times = times * usize::from(does_run);
        let succeeds = match &node.inner {
            Some((items, body)) => {
                expected(body, &format!("{name}_"), times * usize::from(*items), runs) || *items == 0
            }
            None => !node.fails,
        };
        runs.push((name, times));
        results.push(does_run.then_some(succeeds));
    }
    fn holds(index: usize, nodes: &[Node], results: &[Option<bool>]) -> bool {
        results[index].unwrap_or_else(|| nodes[index].after.iter().all(|(on, _)| holds(*on, nodes, results)))
    }
    let is_leaf = |index: &usize| nodes.iter().all(|node| node.after.iter().all(|(on, _)| on != index));
    (0..nodes.len()).filter(is_leaf).all(|leaf| holds(leaf, nodes, &results))
}

fn simulate(nodes: &[Node], seed: u64) -> Simulation {
    Simulation::new(pipeline(to_json(nodes, "N")), pipeshed_expr::object! {}, seed)
}

fn assert_as_expected(run: &Simulation, nodes: &[Node]) {
    let mut runs = Vec::new();
    assert_eq!(run.status(), if expected(nodes, "N", 1, &mut runs) { Succeeded } else { Failed });
    runs.iter().for_each(|(name, times)| assert_eq!(run.attempts(name).len(), *times, "{name}"));
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_graph_in_any_order_of_events_follows_the_leaf_rule(nodes in graphs(2), seed: u64) {
        assert_as_expected(&simulate(&nodes, seed).finish(), &nodes);
    }

    #[test]
    fn a_run_resumed_from_its_facts_or_a_snapshot_ends_the_same(nodes in graphs(2), seed: u64, every in 3..20_usize) {
        let mut run = simulate(&nodes, seed);
        for round in 0..6 {
            (0..every).for_each(|_| _ = run.step());
            let snapshot = serde_json::from_str(&serde_json::to_string(run.state()).unwrap()).unwrap();
            run.resume(if round % 2 == 0 { run.replayed() } else { snapshot });
        }
        assert_as_expected(&run.finish(), &nodes);
    }

    #[test]
    fn a_cancelled_run_starts_nothing_more_and_ends_all_it_started(nodes in graphs(2), seed: u64, steps in 0..30_usize) {
        let mut run = simulate(&nodes, seed);
        (0..steps).for_each(|_| _ = run.step());
        let (had_ended, before) = (run.result.is_some(), run.facts.len());
        run.send(Event::Cancel { recursive: true });
        let run = run.finish();
        prop_assert!(had_ended || run.status() == Cancelled);
        prop_assert!(!run.facts[before..].iter().any(|fact| matches!(fact, Fact::Started(_))));
        prop_assert!(run.state().attempts.is_empty());
    }
}

#[test]
fn a_skipped_activity_reads_as_skipped() {
    let reader =
        task("C", "B:Skipped", json!({"status": "@activity('b').Status", "error": "@activity('A').error.message"}));
    let run = Simulation::run(vec![
        fails("A", ""),
        succeeds("B", "A"),
        with(reader, "description", json!("@not an expression")),
    ]);
    assert_eq!(
        format!("{:?}", run.attempts("C")[0].outcome.output.as_ref().unwrap()),
        r#"{"status":"Skipped","error":"A broke"}"#
    );
}
