//! What only Temporal's workers have: runtimes, lost workers, and Temporal's own limits and outages.

use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Kept, new_database, on_temporal, psql};
use crate::mock::{Mock, answer};
use crate::scratch::*;

/// It has no worker yet.
fn factory() -> Scratch {
    let mut scratch = on_temporal(Kept::InPostgres, Scratch::new);
    scratch.cluster.as_mut().unwrap().has_own_workers = true;
    scratch
}

fn cluster(scratch: &Scratch) -> &Cluster {
    scratch.cluster.as_ref().unwrap()
}

fn in_history(scratch: &Scratch, sql: &str) -> String {
    psql(cluster(scratch).history_url(), &format!("SET search_path = pipeshed_history; {sql}")).replace("SET\n", "")
}

fn signal(process: &Running, name: &str) {
    assert!(Command::new("kill").args([name, &process.0.id().to_string()]).status().unwrap().success());
}

/// `run P`, whose log is in `.log`.
fn start(scratch: &Scratch, flags: &[&str]) -> Running {
    let [out, log] = [".out", ".log"].map(|name| std::fs::File::create(scratch.path(name)).unwrap());
    Running(scratch.command(&[&["run", "P", "--json"], flags].concat()).stdout(out).stderr(log).spawn().unwrap())
}

#[track_caller]
fn outcome(scratch: &Scratch, mut run: Running, status: i32) -> Value {
    let ended = eventually(|| run.0.try_wait().unwrap());
    assert_eq!(ended.code(), Some(status), "{}\n{:.3000}", scratch.read(".log"), scratch.read(".out"));
    serde_json::from_str(&scratch.read(".out")).unwrap()
}

fn latest(scratch: &Scratch) -> Value {
    let id = eventually(|| Some(scratch.json(&["runs", "list"], 0)[0]["runId"].as_str()?.to_owned()));
    scratch.json(&["runs", "show", &id], 0)
}

/// A POST's settings, for a machine that is busy with other tests.
fn patient() -> Value {
    json!({"body": "{}", "httpRequestTimeout": "00:10:00"})
}

/// It answers `/slow` once the result is dropped, and anything else at once.
fn server_that_holds() -> (Mock, tokio_util::sync::DropGuard) {
    let release = tokio_util::sync::CancellationToken::new();
    let guard = release.clone().drop_guard();
    let server = Mock::new(move |asked, _| {
        let (release, is_slow) = (release.clone(), asked.line.ends_with("/slow"));
        let body = async move { std::io::Result::Ok(if is_slow { (release.cancelled().await, "{}").1 } else { "{}" }) };
        answer(200, &[], axum::body::Body::from_stream(futures_util::stream::once(body)))
    });
    (server, guard)
}

/// Copies of 2,000 rows from Azurite into PostgreSQL, each of which takes a while. Gives the table's database.
fn fan_out_of_copies(scratch: &Scratch, count: usize) -> String {
    let (database, container) = (new_database(), format!("fan{:08x}", fastrand::u32(..)));
    psql(
        &database,
        "CREATE TABLE t (n int, batch int);
         CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.15); RETURN NULL; END';
         CREATE TRIGGER loading AFTER INSERT ON t EXECUTE FUNCTION nap();
         CREATE CONSTRAINT TRIGGER committing AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.n = 0) EXECUTE FUNCTION nap()",
    );
    scratch.service("Lake", "AzureBlobStorage", json!({"connectionString": "AccountName=pipeshed"}));
    let (blob, key, disk) = (given("BLOB_ENDPOINT"), given("BLOB_KEY"), scratch.path("disk"));
    let services = format!(
        "Lake = {{ use = 'live', serviceEndpoint = '{blob}', accountKey = '{key}' }}\nDb = '{database}'\nDisk = 'file:{}'",
        disk.display()
    );
    scratch.write("environments/local.toml", format!("[linked-services]\n{services}"));
    scratch.write(
        "disk/in/rows.csv",
        String::from_iter(["n\n".into()].into_iter().chain((0..2000).map(|n| format!("{n}\n")))),
    );
    let file = |service, folder: &str, settings| {
        let properties = json!({"location": {"folderPath": folder, "fileName": "rows.csv"}, "firstRowAsHeader": true});
        (scratch.dataset("DelimitedText", service, properties), settings)
    };
    let batch = json!({"additionalColumns": [{"name": "batch", "value": {"type": "Expression", "value": "@item()"}}]});
    let load = copy("Load", file("Lake", &container, batch), scratch.table("t", json!({})));
    let all = with_settings(for_each(format!("@range(0, {count})").into(), [load]), json!({"batchCount": 12}));
    scratch.pipeline([
        copy("Stage", file("Disk", "in", json!({})), file("Lake", &container, json!({}))),
        after("Stage", "Succeeded", all),
    ]);
    database
}

#[cfg(unix)]
#[test]
#[ignore = "needs .ci/services"]
fn a_worker_that_is_killed_or_frozen_in_a_fan_out_of_copies_loses_and_doubles_no_row() {
    for how in ["-KILL", "-STOP"] {
        let scratch = factory();
        let database = fan_out_of_copies(&scratch, 60);
        let [lost, _other] = ["one", "two"].map(|state| scratch.worker(&["--state", state, "--max-activities", "6"]));
        let run = start(&scratch, &[]);
        // Both then hold some.
        let busy = "SELECT count(*) > 8 FROM tasks WHERE holder = 1 AND result IS NULL";
        eventually(|| {
            (psql(&database, "SELECT count(*) > 0 FROM t") == "t" && in_history(&scratch, busy) == "t").then_some(())
        });
        signal(&lost, how);
        eventually(|| (in_history(&scratch, "SELECT max(holder) FROM tasks") == "2").then_some(()));
        if how == "-STOP" {
            signal(&lost, "-CONT");
        }
        let run = outcome(&scratch, run, 0);
        assert_eq!(run["activityRuns"].as_array().unwrap().len(), 62);
        assert_eq!(psql(&database, "SELECT count(*), count(DISTINCT (n, batch)) FROM t"), "120000|120000");
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs .ci/services"]
fn a_post_is_repeated_only_by_its_retry_policy_whether_its_worker_dies_or_drains() {
    for (how, retries, status, requests) in [("-KILL", 0, 1, 1), ("-TERM", 1, 0, 2)] {
        let (scratch, (server, release)) = (factory(), server_that_holds());
        let post = with_settings(web("Tell", "POST", &format!("{}/slow", server.url)), patient());
        scratch.pipeline([with(post, "policy", json!({"retry": retries}))]);
        let (mut first, run) = (scratch.worker(&["--drain-seconds", "0"]), start(&scratch, &["--fast"]));
        eventually(|| server.asked().pop());
        signal(&first, how);
        assert_eq!(eventually(|| first.0.try_wait().unwrap()).success(), how == "-TERM");
        drop(release);
        let _second = scratch.worker(&[]);
        let run = outcome(&scratch, run, status);
        assert_eq!(
            (&run["activityRuns"][0]["error"]["errorCode"], server.asked().len()),
            (&json!("Interrupted"), requests)
        );
    }
}

#[test]
#[ignore = "needs .ci/services"]
fn a_restart_of_temporal_loses_no_run_and_interrupts_no_activity() {
    let (mut scratch, (server, release)) = (factory(), server_that_holds());
    let [port, http, metrics] = [(); 3]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|free| free.local_addr().unwrap().port().to_string());
    scratch.cluster.as_mut().unwrap().address = format!("127.0.0.1:{port}");
    let temporal = || {
        let mut command = Command::new("temporal");
        command.args([
            "server",
            "start-dev",
            "--headless",
            "--ip=127.0.0.1",
            "--port",
            &port,
            "--http-port",
            &http,
            "--metrics-port",
            &metrics,
        ]);
        command
            .args(["--dynamic-config-value=frontend.enableServerVersionCheck=false", "--db-filename"])
            .arg(scratch.path(".temporal.db"));
        let log = std::fs::File::create(scratch.path(".temporal.log")).unwrap();
        let running = Running(
            command.env("TEMPORAL_VERSION_CHECK_DISABLED", "1").stdout(log).stderr(Stdio::null()).spawn().unwrap(),
        );
        eventually(|| scratch.read(".temporal.log").contains("Server").then_some(()));
        running
    };
    let post = |name: &str, path: &str| {
        with_settings(web(name, "POST", &format!("{}/{path}", server.url)), json!({"body": "{}"}))
    };
    scratch.resource(
        "pipeline",
        "Child",
        json!({"activities": [wait("Nap", 3), after("Nap", "Succeeded", post("Late", "late"))]}),
    );
    scratch.pipeline([post("Slow", "slow"), for_each(json!("@range(0, 5)"), [call("Call", "Child", true, json!({}))])]);
    let (first, _worker, run) = (temporal(), scratch.worker(&[]), start(&scratch, &[]));
    eventually(|| (!server.asked().is_empty() && scratch.read(".log").contains("Nap: waits")).then_some(()));
    drop(first);
    // For longer than a silent worker is waited for.
    std::thread::sleep(Duration::from_secs(11));
    let _second = temporal();
    eventually(|| (server.asked().len() == 6).then_some(()));
    drop(release);
    outcome(&scratch, run, 0);
    assert_eq!(
        (each(&scratch.json(&["runs", "list"], 0), "status"), server.asked().len()),
        (json!(vec!["Succeeded"; 6]), 6)
    );
}

#[test]
#[ignore = "needs .ci/services"]
fn long_loops_and_large_values_stay_within_temporal_s_limits_and_no_secret_gets_there() {
    let (scratch, (server, release)) = (factory(), server_that_holds());
    let rows = lookup(
        "Rows",
        scratch.query("SELECT value AS n, REPLICATE('x', 30) AS filling FROM GENERATE_SERIES(1, 100000)"),
    );
    let tell = with_settings(web("Tell", "POST", &server.url), json!({"body": "@pipeline().parameters.key.value"}));
    let sometimes = activity(
        "If",
        "IfCondition",
        json!({"expression": "@equals(mod(item().n, 100), 0)", "ifTrueActivities": [tell]}),
    );
    let slow = with_settings(web("Slow", "POST", &format!("{}/slow", server.url)), patient());
    let activities =
        [slow, rows, after("Rows", "Succeeded", for_each(json!("@activity('Rows').output.value"), [sometimes]))];
    scratch.resource(
        "pipeline",
        "P",
        json!({"activities": activities, "parameters": {"key": {"type": "SecureString"}}}),
    );
    let (_worker, run) = (scratch.worker(&[]), start(&scratch, &["-p", "key=opensesame"]));
    for count in (100..=1000).step_by(100) {
        eventually(|| (server.asked().len() > count).then_some(()));
    }
    // It does not disturb the run.
    scratch.pipeline([]);
    assert_eq!(
        in_history(
            &scratch,
            "SELECT count(snapshot), sum(strpos(snapshot || origin, 'opensesame')) FROM flight_states"
        ),
        "1|0"
    );
    drop(release);
    let run = outcome(&scratch, run, 0);
    assert_eq!((run["activityRuns"].as_array().unwrap().len(), server.asked().len()), (101_003, 1001));

    let id = run["runId"].as_str().unwrap();
    let listed = cluster(&scratch).ask(&["workflow", "list", "-o", "json", "--query", &format!("WorkflowId = '{id}'")]);
    let executions: Vec<Value> = serde_json::from_str(&listed).unwrap();
    assert!(executions.len() > 1, "it has not continued as new");
    for execution in executions {
        let shown = cluster(&scratch).ask(&[
            "workflow",
            "show",
            "-o",
            "json",
            "-w",
            id,
            "-r",
            execution["execution"]["runId"].as_str().unwrap(),
        ]);
        let payloads = shown.split(r#""data": ""#).skip(1).map(|rest| rest.split('"').next().unwrap());
        let payloads =
            Vec::from_iter(payloads.map(|data| base64::engine::general_purpose::STANDARD.decode(data).unwrap()));
        assert!(!payloads.is_empty() && shown.matches("eventId").count() < 10_000);
        assert!(
            payloads.iter().all(|data| data.len() < 50_000 && !String::from_utf8_lossy(data).contains("opensesame"))
        );
    }
    assert_eq!(in_history(&scratch, "SELECT count(*) FROM journal WHERE strpos(facts, 'opensesame') > 0"), "0");
    assert_eq!(scratch.json(&["runs", "prune", "--keep-days", "0"], 0)["removed"], 1);
    assert_eq!(
        in_history(&scratch, "SELECT (SELECT count(*) FROM journal) + (SELECT count(*) FROM shared_values)"),
        "0"
    );
}

#[test]
#[ignore = "needs .ci/services"]
fn an_activity_waits_for_its_runtime_and_says_so() {
    let scratch = factory();
    let plant = json!({"type": "SqlServer", "connectVia": reference("IntegrationRuntime", "Plant"), "typeProperties": {"connectionString": "Server=s;Database=d"}});
    scratch.resource("linkedService", "Db", plant);
    scratch.pipeline([copy("Out", scratch.query("SELECT 1 AS n"), scratch.csv("out.csv"))]);
    let run = start(&scratch, &[]);
    eventually(|| scratch.read(".log").contains("P: waits for a worker, and there is none").then_some(()));
    let _default = scratch.worker(&[]);
    eventually(|| {
        scratch.read(".log").contains("Out: waits for the runtime 'Plant', which has no worker").then_some(())
    });
    let waiting = latest(&scratch);
    assert_eq!(record(&waiting, "Out")["summary"], "waits for a worker of the runtime 'Plant'");
    assert_eq!(scratch.json(&["runs", "cancel", waiting["runId"].as_str().unwrap()], 0)["status"], "Cancelled");
    outcome(&scratch, run, 1);

    let (run, _own) = (start(&scratch, &[]), scratch.worker(&["--runtime", "plant"]));
    outcome(&scratch, run, 0);
    assert!(scratch.read("lake/data/out.csv").ends_with("n\r\n1\r\n"));
}

#[test]
#[ignore = "needs .ci/services"]
fn a_stand_in_is_refused_where_a_worker_could_not_share_it() {
    let scratch = factory();
    scratch.pipeline([lookup("L", scratch.query("SELECT 1 AS n"))]);
    let run = start(&scratch, &[]);
    latest(&scratch);
    let _elsewhere = scratch.worker(&["--state", "elsewhere"]);
    assert_mentions(outcome(&scratch, run, 1)["message"].as_str().unwrap(), &["'Db' is a stand-in", "one machine"]);
    scratch.refuse(&["run", "P"], &["'Db' is a stand-in", "one machine"]);
}

#[test]
#[ignore = "needs .ci/services"]
fn a_wrong_key_namespace_or_format_is_refused_by_name() {
    let scratch = factory();
    scratch.pipeline([]);
    assert_eq!(scratch.json(&["runs", "list"], 0), json!([]));
    let refusal = |name: &str, value: &str| {
        Some(finish(scratch.command(&["run", "P"]).env(name, value)))
            .filter(|finished| finished.status == 2)
            .unwrap()
            .err
    };
    assert_mentions(&refusal("PIPESHED_HISTORY_KEY", "short"), &["PIPESHED_HISTORY_KEY", "32 characters"]);
    assert_mentions(&refusal("PIPESHED_HISTORY_KEY", &"x".repeat(40)), &["is not the key"]);
    assert_mentions(&refusal("TEMPORAL_NAMESPACE", "nowhere"), &["nowhere"]);
    in_history(&scratch, "UPDATE sharing SET version = 2");
    scratch.refuse(&["runs", "list"], &["format version 2"]);
}

#[test]
#[ignore = "needs .ci/services"]
fn temporal_is_reached_over_tls_in_a_namespace_and_with_an_api_key() {
    let (mut scratch, runtime) = (factory(), tokio::runtime::Runtime::new().unwrap());
    let tls = runtime
        .block_on(axum_server::tls_rustls::RustlsConfig::from_pem_file(given("CERTIFICATE"), given("CERTIFICATE_KEY")))
        .unwrap();
    let listen = || {
        runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .map(|own| (own.local_addr().unwrap().to_string(), own))
            .unwrap()
    };
    let ((address, proxy), acceptor) = (listen(), tokio_rustls::TlsAcceptor::from(tls.get_inner()));
    runtime.spawn(async move {
        while let Ok((client, _)) = proxy.accept().await {
            let (accepted, server) = (acceptor.accept(client), tokio::net::TcpStream::connect(given("TEMPORAL")));
            tokio::spawn(async { tokio::io::copy_bidirectional(&mut accepted.await?, &mut server.await?).await });
        }
    });
    scratch.pipeline([set("Set", "done")]);
    let own = scratch.cluster.as_mut().unwrap();
    own.address = address;
    own.variables.extend([("TEMPORAL_API_KEY", "opensesame".into()), ("TEMPORAL_NAMESPACE", "other".into())]);
    scratch.refuse(&["run", "P"], &["certificate"]);
    scratch.cluster.as_mut().unwrap().variables.push(("TEMPORAL_TLS_SERVER_CA_CERT_PATH", given("CA")));
    let _worker = scratch.worker(&[]);
    assert_eq!(scratch.run()["variables"]["v"], "done");

    // The development server ignores a key, so another is asked what it was shown.
    let ((address, listener), shown) = (listen(), Arc::new(std::sync::OnceLock::new()));
    let own = shown.clone();
    let deny = async move |headers: axum::http::HeaderMap| {
        own.get_or_init(|| headers["authorization"].clone());
        [("content-type", "application/grpc"), ("grpc-status", "16"), ("grpc-message", "Unknown key")]
    };
    runtime.spawn(async {
        axum_server::from_tcp_rustls(listener.into_std()?, tls)?
            .serve(axum::Router::new().fallback(deny).into_make_service())
            .await
    });
    scratch.cluster.as_mut().unwrap().address = address;
    scratch.refuse(&["run", "P"], &["Unknown key"]);
    assert_eq!(shown.get().unwrap(), "Bearer opensesame");
}

#[test]
#[ignore = "needs .ci/services"]
fn a_worker_whose_environment_says_otherwise_touches_nothing() {
    let scratch = factory();
    let _stale = scratch.worker(&[]);
    scratch.pipeline([copy("Out", scratch.query("SELECT 1 AS n"), scratch.csv("out.csv"))]);
    scratch.write("environments/local.toml", IN_PLACE.replace("file:lake", "file:other"));
    scratch.fail(&["differs", "restart workers"]);
    assert!(scratch.files("lake").is_empty());
    scratch.configure("Unused = 'file:elsewhere'");
    scratch.run();
}

#[test]
#[ignore = "needs .ci/services"]
fn a_deadlock_among_siblings_ends() {
    let scratch = on_temporal(Kept::InPostgres, Scratch::new);
    let twice = |pipeline| for_each(json!([1, 2]), [call("Call", pipeline, true, json!({}))]);
    scratch.pipeline([twice("Limited")]);
    let inner = [wait("Both start", 2), after("Both start", "Succeeded", call("Again", "Limited", true, json!({})))];
    scratch.resource("pipeline", "Limited", json!({"activities": inner, "concurrency": 2}));
    scratch.fail(&["'concurrency' of 'Limited' is used up"]);
}

#[test]
#[ignore = "needs .ci/services"]
fn a_task_starts_beside_a_busy_loop_and_skipped_waits_keep_their_order() {
    let (scratch, server) = (on_temporal(Kept::InPostgres, Scratch::new), Mock::new(|_, _| answer(200, &[], "{}")));
    let get = |name: &str| web(name, "GET", &format!("{}/{name}", server.url));
    let spin = json!({"expression": "@equals(variables('v'), 'done')", "activities": [wait("Spin", 0)]});
    let brief = with(get("brief"), "policy", json!({"timeout": "0.00:00:06"}));
    scratch.pipeline([brief, after("brief", "Completed", set("Done", "done")), activity("Until", "Until", spin)]);
    assert_eq!(record(&scratch.run(), "brief")["status"], "Succeeded");

    scratch.resource(
        "pipeline",
        "Child",
        json!({"activities": [wait("W", 3600), after("W", "Succeeded", get("late"))]}),
    );
    scratch.pipeline([call("C", "Child", true, json!({})), wait("W", 60), after("W", "Succeeded", get("early"))]);
    scratch.json(&["run", "P", "--fast"], 0);
    assert_eq!(server.lines()[1..], ["GET /early", "GET /late"]);
}

#[test]
#[ignore = "needs .ci/services"]
fn a_history_that_stalls_or_drops_its_connections_interrupts_nothing() {
    let (scratch, (server, release)) = (on_temporal(Kept::InPostgres, Scratch::new), server_that_holds());
    let post = with_settings(web("Tell", "POST", &format!("{}/slow", server.url)), patient());
    let get = web("Get", "GET", &format!("{}/quick", server.url));
    scratch.pipeline([post, for_each("@range(0, 400)".into(), [get])]);
    let run = start(&scratch, &[]);
    // By then it has continued as new, and a second of Temporal's activities watches the POST.
    eventually(|| (server.asked().len() == 401).then_some(()));
    in_history(&scratch, "BEGIN; LOCK TABLE tasks; SELECT pg_sleep(12); COMMIT");
    in_history(
        &scratch,
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()",
    );
    drop(release);
    outcome(&scratch, run, 0);
    assert_eq!(server.asked().len(), 401);
}
