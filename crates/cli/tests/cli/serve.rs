//! `pipeshed serve`: who may call it, and how it starts, reloads and stops.

use std::io::{BufRead, BufReader};

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::mock::{Mock, answer};
use crate::scratch::*;
use crate::served::*;

const NONE: Value = Value::Null;

fn trigger(scratch: &Scratch, kind: &str, argument: &str, settings: Value) {
    let start = json!({"pipelineReference": reference("Pipeline", "P"), "parameters": {"what": argument}});
    scratch.resource(
        "trigger",
        "T",
        json!({"type": kind, "runtimeState": "Started", "pipelines": [start], "typeProperties": settings}),
    );
    scratch.resource("pipeline", "P", json!({"parameters": {"what": {"type": "String"}}, "activities": [for_each("@range(0, 30)".into(), [wait("Step", 0)])]}));
}

#[test]
fn every_call_needs_a_token_that_allows_it() {
    let scratch = Scratch::seeded();
    scratch.pipeline([wait("Nap", 0)]);
    let server = scratch.serve(&[]);
    for (line, statuses) in [
        ("GET /health", [200, 200, 200, 200]),
        ("GET /metrics", [401, 401, 200, 403]),
        ("GET pipelines", [401, 401, 200, 403]),
        ("POST queryPipelineRuns", [401, 401, 200, 403]),
        ("POST pipelines/P/createRun", [401, 401, 403, 403]),
        ("DELETE pipelines/P", [401, 401, 403, 403]),
        ("POST /api/sql", [401, 401, 403, 403]),
        ("POST /api/preview", [401, 401, 403, 403]),
        ("POST /api/events", [401, 401, 403, 400]),
    ] {
        assert_eq!(
            ["", "wrong", READ_TOKEN, EVENT_TOKEN].map(|token| send(server.anonymous(line).bearer_auth(token)).0),
            statuses,
            "{line}"
        );
    }
    let oversized = std::net::TcpStream::connect(&server.origin["http://".len()..]).unwrap();
    std::io::Write::write_all(&mut &oversized, format!("PUT {FACTORY}/pipelines/P HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9000000\r\n\r\n").as_bytes()).unwrap();
    assert_mentions(&BufReader::new(oversized).lines().next().unwrap().unwrap(), &["413"]);
}

#[test]
fn another_site_s_page_cannot_drive_it() {
    let scratch = Scratch::seeded();
    scratch.pipeline([wait("Nap", 0)]);
    let server = scratch.serve(&[]);
    assert_eq!(send(server.anonymous("GET /?token=wrong")).0, 401);
    let signed_in = server.anonymous(&format!("GET /?token={TOKEN}")).send().unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap();
    assert_mentions(cookie, &["HttpOnly", "SameSite=Strict"]);
    let status = |line: &str, (name, value)| {
        send(server.anonymous(line).header("Cookie", cookie.split(';').next().unwrap()).header(name, value)).0
    };
    let start = "POST pipelines/P/createRun";
    assert_eq!(
        [("Origin", &*server.origin), ("Origin", "http://127.0.0.1:1"), ("Origin", "null"), ("Accept", "*/*")]
            .map(|header| status(start, header)),
        [200, 403, 403, 401]
    );
    assert_eq!(
        [("Host", "localhost"), ("Host", "evil.invalid"), ("Sec-Fetch-Site", "same-site")]
            .map(|header| status("GET pipelines", header)),
        [200, 403, 401]
    );
    assert_mentions(
        server.anonymous("GET /runs").send().unwrap().headers()["content-security-policy"].to_str().unwrap(),
        &["default-src 'self'", "frame-ancestors 'none'"],
    );

    scratch.refuse(&["serve", "--port", "0"], &["Another Pipeshed serves"]);
    scratch.refuse(&["serve", "--listen", "0.0.0.0"], &["in the clear", "--proxy-url"]);
    scratch.refuse(&["serve", "--proxy-url", "http://adf.invalid"], &["https://"]);
}

#[test]
pub fn a_backfill_that_is_killed_again_and_again_runs_each_window_once() {
    let (scratch, start) = (Scratch::empty(), Timestamp::now() - 150.hours() - 30.minutes());
    trigger(
        &scratch,
        "TumblingWindowTrigger",
        "@trigger().outputs.windowStartTime",
        json!({"frequency": "Hour", "interval": 1, "startTime": start, "maxConcurrency": 3}),
    );
    assert_eq!(scratch.json(&["triggers"], 0)[0]["due"], 150);
    for round in 0..15 {
        let _killed = scratch.serve(&[]);
        std::thread::sleep(std::time::Duration::from_millis(7 * round));
    }
    let (server, done) = (
        scratch.serve(&[]),
        json!({"filters": [{"operand": "Status", "operator": "Equals", "values": ["Succeeded"]}]}),
    );
    eventually(|| (server.all("queryTriggerRuns", done.clone()).len() == 150).then_some(()));
    let runs = server.runs();
    let windows = std::collections::BTreeSet::from_iter(runs.iter().map(|run| run["parameters"]["what"].to_string()));
    assert_eq!(
        (runs.len(), windows.len(), &runs[0]["invokedBy"]["invokedByType"]),
        (150, 150, &json!("TumblingWindowTrigger"))
    );
}

#[test]
pub fn a_schedule_a_new_file_and_a_posted_event_each_start_a_run() {
    let event = json!([{"id": "1", "eventType": "Ready", "subject": "s", "data": {"day": "Monday"}}]);

    for (kind, argument, settings, expected) in [
        (
            "ScheduleTrigger",
            "@pipeline().globalParameters?.none",
            json!({"recurrence": {"frequency": "Day", "startTime": "2100-01-01T00:00:00Z"}}),
            NONE,
        ),
        (
            "BlobEventsTrigger",
            "@triggerBody().fileName",
            json!({"scope": "/x/pond", "events": ["Microsoft.Storage.BlobCreated"], "blobPathEndsWith": ".csv"}),
            "a.csv".into(),
        ),
        (
            "CustomEventsTrigger",
            "@triggerBody().event.data.day",
            json!({"scope": "/x/topic", "events": ["Ready"]}),
            "Monday".into(),
        ),
    ] {
        let scratch = Scratch::seeded();
        trigger(&scratch, kind, argument, settings);
        // A time that comes after this start fires, however long the next start takes.
        scratch.serve(&[]).ask("POST triggers/T/start", NONE);
        scratch.write(
            "trigger/T.json",
            scratch
                .read("trigger/T.json")
                .replace("2100-01-01T00:00:00Z", &(Timestamp::now() + 1.second()).to_string()),
        );
        let server = scratch.serve(&[]);
        scratch.write("local/storage/pond/in/a.csv", "n\n1\n");
        assert_eq!(
            send(server.anonymous("POST /api/events").header("aeg-sas-key", EVENT_TOKEN).body(event.to_string())).0,
            200
        );
        assert_eq!(eventually(|| server.runs().pop())["parameters"]["what"], expected);
        server.refuse("PUT triggers/T", server.get("triggers/T"), 400, &["TriggerEnabledCannotUpdate"]);
        server.ask("POST triggers/T/stop", NONE);
        assert_eq!(scratch.json(&["triggers"], 0)[0]["state"], "Stopped");
    }
}

#[test]
fn edits_are_loaded_and_a_broken_one_is_reported_and_leaves_the_last_good_definition() {
    let scratch = Scratch::seeded();
    scratch.pipeline([set("Step", "first")]);
    let server = scratch.serve(&[]);
    let mut events =
        BufReader::new(server.request("GET /api/events", NONE).send().unwrap()).lines().map(Result::unwrap);
    let mut edit = |change: &dyn Fn()| {
        change();
        events.find(|line| line == "event: factory").unwrap();
        let kept = server.get("/api/check")["keptDefinitions"].clone();
        let run = server.ended(&server.start("P", NONE));
        events.find(|line| line.contains(run["runId"].as_str().unwrap())).unwrap();
        (run["variables"]["v"].clone(), kept)
    };
    assert_eq!(edit(&|| scratch.pipeline([set("Step", "second")])), (json!("second"), json!([])));
    assert_eq!(edit(&|| scratch.write("pipeline/P.json", "{ oops")), (json!("second"), json!(["pipeline/P.json"])));
    assert_eq!(edit(&|| scratch.pipeline([set("Step", "@nonsense(")])), (json!("second"), json!(["pipeline/P.json"])));
    let metrics = || server.request("GET /metrics", NONE).send().unwrap().text().unwrap();
    let counted = eventually(|| Some(metrics()).filter(|text| text.contains("pipeshed_broken_edits 1")));
    assert_mentions(&counted, &[r#"pipeshed_runs_total{pipeline="P",status="Succeeded"} 3"#]);
    assert_eq!(edit(&|| scratch.pipeline([set("Step", "third")])), (json!("third"), json!([])));
    let log = Vec::from_iter(scratch.read(".log").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert!(log.iter().any(|line| line["level"] == "WARN" && line["file"] == "pipeline/P.json"));
}

#[test]
#[cfg(unix)]
fn sigterm_lets_activities_end_and_the_next_start_carries_on() {
    let (scratch, (release, held), (arrived, arrival)) =
        (Scratch::empty(), std::sync::mpsc::channel::<()>(), std::sync::mpsc::channel());
    let held = std::sync::Mutex::new(held);
    let partner = Mock::new(move |_, earlier| {
        if earlier == 0 {
            arrived.send(()).unwrap();
            held.lock().unwrap().recv().unwrap();
        }
        answer(200, &[], "{}")
    });
    let post = |name: &str| with_settings(web(name, "POST", &format!("{}/{name}", partner.url)), json!({"body": "x"}));
    scratch.pipeline([post("first"), after("first", "Succeeded", post("second"))]);
    let mut server = scratch.serve(&[]);
    let run_id = server.start("P", NONE);
    arrival.recv().unwrap();
    server.terminate();
    eventually(|| (send(server.anonymous("GET /health")).0 == 503).then_some(()));
    server.refuse("POST pipelines/P/createRun", NONE, 503, &["stopping"]);
    release.send(()).unwrap();
    assert!(server.process.0.wait().unwrap().success());
    assert_eq!(partner.lines(), ["POST /first"]);
    assert_eq!((scratch.serve(&[]).ended(&run_id)["status"].clone(), partner.lines().len()), (json!("Succeeded"), 2));
}

#[test]
fn copies_past_the_cap_wait_their_turn() {
    let scratch = Scratch::new();
    scratch.service("Web", "HttpServer", json!({"url": "https://files.invalid/"}));
    let alone = "mkdir busy || echo overlap >> log; sleep 0.1; rmdir busy; echo ran >> log; echo x";
    scratch.configure(&format!("[endpoints]\n'https://files.invalid/' = {{ command = ['sh', '-c', '{alone}'] }}"));
    let source = (
        scratch.dataset("Binary", "Web", json!({"location": {"type": "HttpServerLocation", "relativeUrl": "a"}})),
        json!({}),
    );
    scratch.pipeline([for_each(json!([1, 2, 3]), [copy("Fetch", source, scratch.file("Binary", "a", json!({})))])]);
    let server = scratch.serve(&["--max-copies", "1"]);
    assert_eq!(
        (server.ended(&server.start("P", NONE))["message"].clone(), scratch.read("log")),
        (json!(""), "ran\n".repeat(3))
    );
}
