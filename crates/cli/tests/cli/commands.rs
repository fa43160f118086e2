//! The commands, their output and their exit status.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::scratch::*;

#[test]
fn the_demo_loads_the_warehouse_and_can_be_run_again() {
    let scratch = Scratch::empty();
    let demo = scratch.call(&["demo"]);
    assert_eq!(demo.status, 0, "{demo:#?}");
    assert_mentions(&demo.out, &["LoadWarehouse  Succeeded", "Customer.csv → dwh.DimCustomer", "500", "Try next"]);
    assert!(!format!("{}{}", demo.out, demo.err).contains(['\x1b', '\r']));

    let factory = "pipeshed-demo/config-table-load";
    let run = scratch.json(&["demo", "config-table-load", factory], 0);
    assert_eq!(each(&run["activityRuns"], "activityType"), json!(["Lookup", "ForEach", "Copy", "Copy", "Copy"]));
    assert_eq!(run["findings"], json!([]));
    let lines = scratch.read(&format!("{factory}/local/storage/examplelake/landing/sales/InternetSales.csv"));
    let cents: i64 = lines
        .lines()
        .skip(1)
        .map(|line| line.rsplit(',').next().unwrap().replace('.', "").parse::<i64>().unwrap())
        .sum();
    let query = "SELECT COUNT(*) AS n, CAST(SUM(SalesAmount) * 100 AS bigint) AS cents FROM dwh.FactInternetSales s \
                 JOIN dwh.DimCustomer c ON c.CustomerKey = s.CustomerKey JOIN dwh.DimProduct p ON p.ProductKey = s.ProductKey";
    assert_eq!(scratch.json(&["-f", factory, "sql", "Warehouse", "-c", query], 0), json!([{"n": 500, "cents": cents}]));
    assert_eq!(scratch.json(&["-f", factory, "check"], 0)["diagnostics"], json!([]));
    assert_eq!(scratch.read(&format!("{factory}/.pipeshed/.gitignore")), "*\n");
    scratch.refuse(&["demo", "config-table-load", "pipeshed-demo"], &["other files"]);
}

#[test]
fn parameters_are_read_as_their_types_and_history_shows_the_same_run() {
    let scratch = Scratch::new();
    let parameters =
        json!({"n": {"type": "Int"}, "list": {"type": "Array"}, "flag": {"type": "bool", "defaultValue": "true"}});
    let value = "@{add(pipeline().parameters.n, 1)} @{pipeline().parameters.list[1]} @{pipeline().parameters.flag}";
    let labelled = with(set("A", value), "userProperties", json!([{"name": "Who", "value": "@pipeline().Pipeline"}]));
    scratch.resource(
        "pipeline",
        "P",
        json!({"activities": [labelled], "parameters": parameters, "variables": {"v": {"type": "String"}}}),
    );
    assert_eq!(scratch.json(&["runs", "list"], 0), json!([]));
    let first = scratch.json(&["run", "p", "-p", "N=41", "-p", "list=[1, \"a=b\"]"], 0);
    assert_eq!(
        (&first["variables"], &first["parameters"]),
        (&json!({"v": "42 a=b True"}), &json!({"n": "41", "list": "[1,\"a=b\"]", "flag": "True"}))
    );
    assert_eq!(record(&first, "A")["userProperties"], json!({"Who": "P"}));
    let second = scratch.json(&["run", "P"], 1);
    assert_eq!(each(&scratch.json(&["runs", "list"], 0), "runId"), json!([second["runId"], first["runId"]]));
    assert_eq!(scratch.json(&["runs", "show", &first["runId"].as_str().unwrap()[..8]], 0), first);

    scratch.refuse(&["run", "P", "-p", "n=x"], &["'n' is of type Int"]);
    scratch.refuse(&["run", "P", "-p", "lst=[]"], &["Did you mean 'list'?"]);
    scratch.refuse(&["run", "Nope"], &["Nope"]);
    scratch.refuse(&["runs", "show", "zzz"], &["no run"]);
}

#[test]
fn a_run_says_why_an_activity_was_skipped_and_what_decided_it() {
    let scratch = Scratch::new();
    let broken = set("A", "@json('{\"rows\": 1}').total");
    scratch.pipeline([broken.clone(), after("A", "Succeeded", wait("B", 0)), after("A", "Failed", wait("Handler", 0))]);
    let failed = scratch.call(&["run", "P"]);
    assert_eq!(failed.status, 1);
    assert_mentions(
        &failed.out,
        &["'A' failed, and this runs only on Succeeded", "Decided by 'A'", "'rows'", "P.json:", "^^^"],
    );
    scratch.pipeline([broken, after("A", "Failed", wait("Handler", 0))]);
    assert_mentions(&scratch.call(&["run", "P"]).out, &["P  Succeeded", "Decided by 'Handler'"]);
}

#[test]
fn fast_skips_waits_and_retries_but_the_clock_moves() {
    let scratch = Scratch::new();
    let retried =
        with(lookup("L", scratch.csv("nope.csv")), "policy", json!({"retry": 2, "retryIntervalInSeconds": 3600}));
    scratch.pipeline([wait("W", 86_400), after("W", "Succeeded", retried)]);
    let run = scratch.json(&["run", "P", "--fast"], 1);
    assert_eq!(each(&run["activityRuns"], "retryAttempt"), json!([null, null, 1, 2]));
    assert!(run["durationInMs"].as_i64().unwrap() >= 93_600_000);
}

#[test]
fn secure_values_reach_expressions_but_not_history_or_disk() {
    let scratch = Scratch::new();
    let policy = json!({"secureInput": true, "secureOutput": true});
    let activities = [
        lookup("Echo", scratch.query("SELECT '@{pipeline().parameters.key}' AS k")),
        lookup("Broken", scratch.query("SELECT CAST('@{pipeline().parameters.key}' AS int)")),
        with(lookup("Secure", scratch.query("SELECT 'top' + 'secret' AS s")), "policy", policy),
        after("Secure", "Succeeded", set("Length", "@{length(activity('Secure').output.value[0].s)}")),
    ];
    scratch.resource("pipeline", "P", json!({"activities": activities, "parameters": {"key": {"type": "SecureString"}}, "variables": {"v": {"type": "String"}}}));
    let run = scratch.json(&["run", "P", "-p", "key=hunter2"], 1);
    assert_eq!(
        (&run["variables"]["v"], &record(&run, "Secure")["output"]),
        (&json!("9"), &json!({"SecureOutput": "**********"}))
    );
    let shown = scratch.call(&["run", "P", "-p", "key=hunter2"]);
    let stored = scratch
        .files(".pipeshed")
        .into_iter()
        .map(|file| std::fs::read(scratch.path(&format!(".pipeshed/{file}"))).unwrap());
    for text in
        stored.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).chain([run.to_string(), shown.out, shown.err])
    {
        assert!(!text.contains("hunter2") && !text.contains("topsecret"));
    }
}

#[test]
fn sql_prints_the_last_result_set_as_lookup_would() {
    let scratch = Scratch::new();
    scratch.write("db/1.sql", "CREATE TABLE T (d date, x decimal(38,10), b bit)\nGO\n");
    scratch.write(
        "db/2.sql",
        "INSERT T VALUES ('2024-01-02', 1234567890123456789012345678.0123456789, 1)\nSELECT 1\nGO\nSELECT * FROM T",
    );
    let printed = scratch.call(&["sql", "Db", "--script", "db", "--json"]).out;
    assert_eq!(
        printed,
        "[{\"d\":\"2024-01-02T00:00:00Z\",\"x\":1234567890123456789012345678.0123456789,\"b\":true}]\n"
    );
    assert_eq!(scratch.sql("DELETE T"), json!([]));
    assert_eq!(scratch.sql("SELECT 1 AS n, 2 AS n"), json!([{"n": 1, "n1": 2}]));
    let failed = scratch.call(&["sql", "Db", "-c", "SELECT 1\nSELECT nope FROM T"]);
    assert_eq!((failed.status, failed.out.as_str()), (1, ""));
    assert_mentions(&failed.err, &["Line 2", "207", "nope"]);
    scratch.refuse(&["sql", "Lake", "-c", "SELECT 1"], &["'Lake'"]);
}

#[test]
fn eval_needs_no_factory_and_underlines_errors() {
    let scratch = Scratch::empty();
    assert_eq!(scratch.json(&["eval", "@add(pipeline().parameters.n, 2)", "-p", "n=1"], 0), json!(3));
    let failed = scratch.call(&["eval", "@concat('a', div(1, 0))"]);
    assert_eq!(failed.status, 1);
    assert_mentions(&failed.err, &["@concat('a', div(1, 0))\n             ^^^"]);

    let mut child = scratch.command(&["eval", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let cases = "{\"expression\": \"@float(variables('X'))\", \"context\": {\"variables\": {\"x\": 2}}}\nnot json\n{\"expression\": \"@item()\"}\n";
    child.stdin.take().unwrap().write_all(cases.as_bytes()).unwrap();
    let answers = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(
        Vec::from_iter(answers.lines().map(|line| line.get(..13).unwrap())),
        ["{\"value\":2.0}", "{\"error\":\"The", "{\"error\":\"ite"]
    );
}

#[test]
fn show_lists_by_folder_and_hides_secure_defaults() {
    let scratch = Scratch::new();
    let parameters = json!({"key": {"type": "SecureString", "defaultValue": "hunter2"}});
    let activities = [for_each(json!([1]), [wait("Inner", 0)])];
    scratch.resource("pipeline", "P", json!({"activities": activities, "parameters": parameters, "description": "Loads all.", "folder": {"name": "Nightly"}}));
    assert_eq!(scratch.call(&["show"]).out, "Nightly/\n  P  Loads all.\n");
    let shown = scratch.json(&["show", "P"], 0);
    assert_eq!(
        (&shown["parameters"]["key"]["defaultValue"], each(&shown["activities"], "container")),
        (&json!("**********"), json!([null, "Loop"]))
    );
}

#[test]
fn init_drafts_what_a_first_run_needs_and_overwrites_nothing() {
    let scratch = Scratch::seeded();
    let schema = json!([{"name": "Id", "type": "int", "precision": 10}, {"name": "Total", "type": "decimal", "precision": 9, "scale": 2}]);
    let properties = json!({"type": "AzureSqlTable", "linkedServiceName": reference("LinkedService", "Db"), "schema": schema, "typeProperties": {"schema": "dw", "table": "Orders"}});
    scratch.resource("dataset", "Orders", properties);
    scratch.pipeline([copy("C", scratch.csv("in/orders.csv"), (reference("Dataset", "Orders"), json!({})))]);
    let input = "local/storage/pond/data/in/orders.csv";
    assert_eq!(scratch.json(&["init"], 0)["inputs"], json!([input]));
    scratch.write(input, "Id,Total\n1,2.5\n");
    scratch.run();
    assert_eq!(scratch.sql("SELECT * FROM dw.Orders"), json!([{"Id": 1, "Total": 2.5}]));
    assert_eq!(scratch.json(&["init"], 0), json!({"created": [], "inputs": []}));
}
