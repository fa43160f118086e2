//! Runs that are killed, resumed, rerun, cancelled and pruned.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::mock::{Mock, answer};
use crate::scratch::*;

fn id(run: &Value) -> &str {
    run["runId"].as_str().unwrap()
}

fn runs(scratch: &Scratch) -> Vec<Value> {
    scratch.json(&["runs", "list"], 0).as_array().unwrap().clone()
}

/// Of `P`, once an activity of this name has started.
fn run_at(scratch: &Scratch, name: &str) -> String {
    eventually(|| {
        let own = runs(scratch).into_iter().find(|run| run["pipelineName"] == "P")?;
        let names = each(&scratch.json(&["runs", "show", id(&own)], 0)["activityRuns"], "activityName");
        names.as_array()?.contains(&name.into()).then(|| id(&own).to_owned())
    })
}

#[test]
fn a_hundred_kills_lose_no_row_double_none_and_repeat_no_post() {
    const ROWS: usize = 500;
    let (scratch, server) = (Scratch::new(), Mock::new(|_, _| answer(200, &[], "{}")));
    scratch.write(
        "lake/data/rows.csv",
        String::from_iter(["n\n".into()].into_iter().chain((0..ROWS).map(|n| format!("{n}\n")))),
    );
    scratch.sql("CREATE TABLE dbo.T (n int, batch varchar(50))");
    let batch = json!({"type": "Expression", "value": "@concat(pipeline().RunId, '-', item())"});
    let source =
        scratch.file("DelimitedText", "rows.csv", json!({"additionalColumns": [{"name": "batch", "value": batch}]}));
    let post = with_settings(web("Tell", "POST", &server.url), json!({"body": batch}));
    let body = [copy("Append", source, scratch.table("T", json!({}))), after("Append", "Succeeded", post)];
    scratch.pipeline([with_settings(for_each("@range(0, 6)".into(), body), json!({"batchCount": 2}))]);

    let started = Instant::now();
    scratch.run();
    let (whole_run, mut random, mut kills) = (started.elapsed(), fastrand::Rng::with_seed(8), 0);
    let unfinished = || runs(&scratch).into_iter().find(|run| run["runEnd"].is_null());
    let mut open: Option<Value> = None;
    while kills < 100 {
        let running = scratch.spawn(&open.as_ref().map_or(vec!["run", "P"], |run| vec!["runs", "resume", id(run)]));
        std::thread::sleep(whole_run.mul_f64(random.f64() * 0.8));
        drop(running);
        open = unfinished();
        kills += usize::from(open.is_some());
    }
    scratch.call(&["runs", "resume", id(&open.unwrap())]);

    let (all, mut posts) = (runs(&scratch), HashSet::new());
    assert!(server.asked().iter().all(|asked| posts.insert(asked.text().to_owned())), "a POST was repeated");
    let loaded = scratch.sql("SELECT COUNT(*) AS n, COUNT(DISTINCT n) AS different FROM dbo.T GROUP BY batch");
    assert_eq!(loaded, json!(vec![json!({"n": ROWS, "different": ROWS}); 6 * all.len()]));
    for run in &all {
        let details = scratch.json(&["runs", "show", id(run)], 0);
        for attempt in details["activityRuns"].as_array().unwrap().iter().filter(|each| each["activityName"] == "Tell")
        {
            let was_sent = posts.contains(&format!("{}-{}", id(run), attempt["iterationHash"].as_str().unwrap()));
            assert!(
                attempt["error"]["errorCode"] == "Interrupted" || (attempt["status"] == "Succeeded" && was_sent),
                "{attempt:#}"
            );
        }
    }
}

#[test]
fn a_resumed_run_keeps_its_definitions_secrets_children_and_timers() {
    let (scratch, server) = (Scratch::new(), Mock::new(|_, _| answer(200, &[], "{}")));
    let tell = with_settings(web("Tell", "POST", &server.url), json!({"body": "@pipeline().parameters.key.value"}));
    let parameters = json!({"key": {"type": "SecureString"}});
    scratch.resource(
        "pipeline",
        "Child",
        json!({"parameters": parameters, "activities": [wait("Nap", 3600), after("Nap", "Succeeded", tell)]}),
    );
    let child = after("Mark", "Succeeded", call("Call", "Child", true, json!({"key": "@pipeline().parameters.key"})));
    scratch.resource("pipeline", "P", json!({"parameters": parameters, "variables": {"v": {"type": "String"}}, "activities": [set("Mark", "@guid()"), child]}));

    let running = scratch.spawn(&["run", "P", "-p", "key=opensesame"]);
    let run_id = run_at(&scratch, "Call");
    let before = scratch.json(&["runs", "show", &run_id], 0);
    scratch.refuse(&["runs", "resume", &run_id], &["still running"]);
    drop(running);
    assert_mentions(&scratch.call(&["runs", "list"]).out, &["interrupted"]);
    scratch.resource("pipeline", "Child", json!({"activities": []}));
    scratch.write("environments/other.toml", "default = \"local\"");
    scratch.refuse(&["runs", "resume", &run_id, "-e", "other"], &["environment 'local'"]);

    let run = scratch.json(&["runs", "resume", &run_id, "--fast"], 0);
    assert_eq!(
        (&run["variables"], each(&run["activityRuns"], "activityName")),
        (&before["variables"], json!(["Mark", "Call"]))
    );
    assert_eq!((server.asked().len(), server.asked()[0].text(), runs(&scratch).len()), (1, "opensesame", 2));
    assert!(run["durationInMs"].as_i64().unwrap() >= 3_600_000);
    scratch.assert_hides(&run, "opensesame");
}

#[test]
fn a_post_that_was_under_way_fails_as_interrupted_and_its_retry_policy_decides() {
    for (retries, status, requests) in [(0, 1, 1), (1, 0, 2)] {
        let (scratch, (release, held)) = (Scratch::new(), std::sync::mpsc::channel::<()>());
        let (held, (arrived, arrival)) = (std::sync::Mutex::new(held), std::sync::mpsc::channel());
        let server = Mock::new(move |_, earlier| {
            if earlier == 0 {
                arrived.send(()).unwrap();
                held.lock().unwrap().recv().unwrap();
            }
            answer(200, &[], "{}")
        });
        scratch.pipeline([with(
            with_settings(web("Tell", "POST", &server.url), json!({"body": "x"})),
            "policy",
            json!({"retry": retries}),
        )]);
        let running = scratch.spawn(&["run", "P"]);
        arrival.recv_timeout(Duration::from_secs(60)).unwrap();
        drop(running);
        release.send(()).unwrap();
        let run = scratch.json(&["runs", "resume", &run_at(&scratch, "Tell"), "--fast"], status);
        assert_eq!(
            (&run["activityRuns"][0]["error"]["errorCode"], server.asked().len()),
            (&json!("Interrupted"), requests)
        );
    }
}

#[test]
pub fn a_rerun_from_failure_repeats_only_the_failed_iterations() {
    let scratch = Scratch::new();
    scratch.sql("CREATE TABLE dbo.T (n int)");
    ["1", "oops", "3"]
        .iter()
        .enumerate()
        .for_each(|(index, cell)| scratch.write(&format!("lake/data/{index}.csv"), format!("n\n{cell}\n")));
    let source = scratch.file("DelimitedText", "/", json!({"storeSettings": {"wildcardFileName": "@{item()}.csv"}}));
    let load = for_each(json!([0, 1, 2]), [copy("Load", source, scratch.table("T", json!({})))]);
    scratch.pipeline([
        set("First", "@{guid()} @{utcNow()}"),
        after("First", "Succeeded", load),
        after("Loop", "Succeeded", wait("Last", 0)),
    ]);
    let (first, rows) = (scratch.fail(&["oops"]), || each(&scratch.sql("SELECT n FROM dbo.T ORDER BY n"), "n"));
    scratch.write("lake/data/1.csv", "n\n2\n");

    let second = scratch.json(&["runs", "rerun", id(&first), "--from-failure"], 0);
    assert_eq!(
        (rows(), &second["variables"], &second["runGroupId"]),
        (json!([1, 2, 3]), &first["variables"], &first["runId"])
    );
    assert_eq!(each(&runs(&scratch).into(), "isLatest"), json!([true, false]));
    let third = scratch.json(&["runs", "rerun", id(&second), "--from-activity", "Last"], 0);
    assert_eq!((rows(), &record(&third, "Last")["recoveryStatus"]), (json!([1, 2, 3]), &json!("None")));
    let whole = scratch.json(&["runs", "rerun", id(&third)], 0);
    assert_eq!(rows(), json!([1, 1, 2, 2, 3, 3]));
    assert_ne!(whole["variables"], first["variables"]);
    scratch.refuse(&["runs", "rerun", id(&first), "--from-activity", "Lsat"], &["Last"]);
}

#[test]
fn a_rerun_repeats_nothing_for_a_list_in_another_order_or_a_second_try_and_refuses_after_a_reset() {
    let scratch = Scratch::seeded();
    scratch.sql("CREATE TABLE dbo.T (n int)");
    let insert =
        |name: &str, value: &str| lookup(name, scratch.query(&format!("INSERT dbo.T VALUES ({value}); SELECT 1 AS n")));
    let write = |items: Value, last: &str| {
        scratch
            .pipeline([for_each(items, [insert("Add", "@{item()}")]), after("Loop", "Succeeded", insert("Last", last))])
    };
    write(json!([2, 1, 2]), "1/0");
    let first = scratch.fail(&["zero"]);
    write(json!([3, 1, 2, 2, 2]), "9");
    for _ in 0..2 {
        scratch.json(&["runs", "rerun", id(&first), "--from-failure"], 0);
        assert_eq!(each(&scratch.sql("SELECT n FROM dbo.T ORDER BY n"), "n"), json!([1, 2, 2, 2, 3, 9]));
    }
    scratch.call(&["reset"]);
    scratch.refuse(&["runs", "rerun", id(&first), "--from-failure"], &["reset after"]);
}

#[test]
fn another_process_cancels_a_run_whether_its_owner_lives_or_not() {
    for is_killed in [false, true] {
        let scratch = Scratch::new();
        scratch.resource("pipeline", "Child", json!({"activities": [wait("Nap", 3600)]}));
        scratch.pipeline([call("Call", "Child", true, json!({}))]);
        let mut running = scratch.spawn(&["run", "P"]);
        let run_id = run_at(&scratch, "Call");
        scratch.refuse(&["runs", "rerun", &run_id], &["has not ended"]);
        if is_killed {
            running.0.kill().and_then(|()| running.0.wait()).unwrap();
        }
        assert_eq!(scratch.json(&["runs", "cancel", &run_id], 0)["status"], "Cancelled");
        assert!(!running.0.wait().unwrap().success());
        assert_eq!(each(&runs(&scratch).into(), "status"), json!(["Cancelled", "Cancelled"]));
        scratch.refuse(&["runs", "cancel", &run_id], &["already ended"]);
    }
}

#[test]
fn processes_share_a_state_folder_and_pruning_spares_what_has_not_ended() {
    let scratch = Scratch::new();
    scratch.resource(
        "pipeline",
        "Quick",
        json!({"activities": [for_each("@range(0, 200)".into(), [wait("Step", 0)])]}),
    );
    scratch.pipeline([wait("Nap", 3600)]);
    let (_napping, mut quick) = (scratch.spawn(&["run", "P"]), [(); 8].map(|()| scratch.spawn(&["run", "Quick"])));
    assert!(quick.iter_mut().all(|running| running.0.wait().unwrap().success()));
    let run_id = run_at(&scratch, "Nap");
    scratch.refuse(&["runs", "prune"], &["--keep-days"]);
    assert_eq!(scratch.json(&["runs", "prune", "--keep-days", "1"], 0)["removed"], 0);
    assert_eq!(scratch.json(&["runs", "prune", "--keep-days", "0"], 0)["removed"], 8);
    assert_eq!(each(&runs(&scratch).into(), "runId"), json!([run_id]));
    scratch.write("environments/local.toml", "history-days = 0");
    scratch.json(&["run", "Quick"], 0);
    assert_eq!(runs(&scratch).len(), 1);
}

#[test]
#[cfg(unix)]
fn a_full_disk_stops_the_run_and_leaves_a_history_to_resume() {
    let scratch = Scratch::new();
    let step = set("Step", "@concat(guid(), guid(), guid(), guid())");
    scratch.pipeline([with_settings(for_each("@range(0, 8000)".into(), [step]), json!({"isSequential": true}))]);
    let mut limited = std::process::Command::new("bash");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 3000; exec \"$0\" run P", env!("CARGO_BIN_EXE_pipeshed")])
        .current_dir(scratch.path(""));
    let stopped = finish(&mut limited);
    assert_eq!(stopped.status, 1, "{stopped:#?}");
    assert_mentions(&stopped.err, &["history failed", "intact", "runs resume"]);
    let run = scratch.json(&["runs", "resume", id(&runs(&scratch)[0])], 0);
    assert_eq!(run["activityRuns"].as_array().unwrap().len(), 8001);
}

#[test]
fn a_newer_history_is_refused_by_name() {
    let scratch = Scratch::new();
    scratch.pipeline([wait("Nap", 0)]);
    scratch.run();
    rusqlite::Connection::open(scratch.path(".pipeshed/history.sqlite"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    scratch.refuse(&["run", "P"], &["version 99", "newer Pipeshed"]);
}
