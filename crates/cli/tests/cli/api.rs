//! ADF's REST API.

use serde_json::{Value, json};

use crate::scratch::*;
use crate::served::*;

const NONE: Value = Value::Null;

fn properties(properties: Value) -> Value {
    json!({"properties": properties})
}

#[test]
fn a_write_changes_only_its_own_lines_and_heeds_etags() {
    let scratch = Scratch::empty();
    let server = scratch.serve(&[]);
    let made = server.ask("PUT pipelines/My%20load", properties(json!({"activities": [], "odd": 1.0})));
    assert_eq!(
        scratch.read("pipeline/My load.json"),
        "{\n\t\"name\": \"My load\",\n\t\"properties\": {\n\t\t\"activities\": [],\n\t\t\"odd\": 1.0\n\t}\n}"
    );
    let etag = made["etag"].as_str().unwrap();
    assert_eq!(
        send(server.request("GET PIPELINES/my%20LOAD", NONE).header("If-None-Match", format!("\"{etag}\""))).0,
        304
    );

    let by_hand = "{\r\n  \"name\": \"My load\",\r\n  \"properties\": {\r\n    \"description\": \"é\",\r\n    \"activities\": []\r\n  },\r\n  \"mine\": true\r\n}\r\n";
    scratch.write("pipeline/My load.json", by_hand);
    let put = |header, value: &str| {
        send(
            server
                .request("PUT pipelines/My%20load", properties(json!({"activities": [], "description": "new"})))
                .header(header, value),
        )
        .0
    };
    assert_eq!([put("If-Match", etag), put("If-None-Match", "*")], [412, 412]);
    assert_eq!(put("If-Match", server.get("pipelines/My%20load")["etag"].as_str().unwrap()), 200);
    assert_eq!(
        (scratch.read("pipeline/My load.json"), scratch.files("pipeline").len()),
        (by_hand.replace('é', "new"), 1)
    );

    scratch.write("pipeline/My load.json", format!("// why\n{by_hand}"));
    server.refuse("PUT pipelines/My%20load", properties(json!({})), 409, &["comments"]);
    assert_eq!([(); 2].map(|()| send(server.request("DELETE pipelines/My%20load", NONE)).0), [200, 204]);
}

#[test]
fn writes_are_refused_as_azure_refuses_them_and_stay_in_the_folder() {
    let scratch = Scratch::seeded();
    scratch.pipeline([lookup("Read", scratch.csv("a.csv"))]);
    let server = scratch.serve(&[]);
    server.refuse(
        "PUT pipelines/Q",
        properties(json!({"activities": [call("Call", "Gone", true, json!({}))]})),
        400,
        &["invalid reference 'Gone'"],
    );
    server.refuse(
        "PUT pipelines/Q",
        properties(json!({"activities": [{"name": "W", "type": "Container"}]})),
        400,
        &["10.0.0"],
    );
    server.refuse("DELETE datasets/D1", NONE, 400, &["referenced by P."]);
    server.refuse("GET datasets/D9", NONE, 404, &["NotFound"]);
    server.refuse("DELETE ", NONE, 400, &["does not delete"]);
    for name in ["..%2Fout", "a%2F..%2F..%2Fout", "..%5Cout", ".hidden", "nul", "a%00"] {
        server.refuse(&format!("PUT pipelines/{name}"), properties(json!({})), 400, &["no name"]);
    }
    assert_eq!(scratch.files("pipeline"), ["P.json"]);

    let template = Scratch::empty();
    template.write("arm.json", json!({"resources": [{"type": "Microsoft.DataFactory/factories/pipelines", "name": "f/P", "properties": {"activities": []}}]}).to_string());
    let server = template.serve(&["-f", "arm.json"]);
    assert_eq!(server.ended(&server.start("P", NONE))["status"], "Succeeded");
    server.refuse("PUT pipelines/P", properties(json!({})), 400, &["read-only"]);
}

#[test]
fn no_secret_comes_back_and_a_mask_that_is_put_back_keeps_it() {
    let scratch = Scratch::empty();
    let secure = json!({"type": "SecureString", "value": "hunter2"});
    scratch.service("Db", "AzureSqlDatabase", json!({"connectionString": "Server=s;Password=\"a;hunter2\";Database=d", "password": secure, "encryptedCredential": "hunter2", "a": "mongodb://u:hunter2@h/d", "b": "@concat('Pwd=hunter2;')", "c": "Pwd=@hunter2"}));
    let post = with_settings(
        web("Tell", "GET", "https://x.invalid/?sig=hunter2"),
        json!({"headers": {"Authorization": "Bearer hunter2"}}),
    );
    scratch.resource("pipeline", "P", json!({"parameters": {"key": {"type": "SecureString", "defaultValue": "hunter2"}}, "activities": [with(post, "state", "Inactive".into())]}));
    scratch.resource("factory", "f", json!({"globalParameters": {"password": {"type": "string", "value": "hunter2"}}}));
    let server = scratch.serve(&[]);
    let run = server.ended(&server.start("P", json!({"key": "hunter2"})));
    let shown = [
        server.get("linkedservices"),
        server.get("pipelines"),
        server.get("globalParameters"),
        server.get(""),
        server.get("/api/check"),
        run,
    ];
    assert!(!format!("{shown:?}{}", scratch.read(".log")).contains("hunter2"), "{shown:#?}");

    for (path, file) in [
        ("linkedservices/Db", "linkedService/Db.json"),
        ("pipelines/P", "pipeline/P.json"),
        ("globalParameters/default", "factory/f.json"),
    ] {
        let before = scratch.read(file);
        server.ask(&format!("PUT {path}"), server.get(path));
        assert_eq!(scratch.read(file), before);
    }
    let moved = server.get("linkedservices/Db").to_string().replace("Server=s", "Server=other");
    let extended = server.get("linkedservices/Db").to_string().replace("=**********", "=**********;Database=e");
    for edited in [moved, extended] {
        server.refuse(
            "PUT linkedservices/Db",
            serde_json::from_str(&edited).unwrap(),
            400,
            &["connectionString", "mask"],
        );
    }
    let keyed = |name: &str, key: &str| {
        with_settings(web(name, "GET", "https://x.invalid/"), json!({"headers": {"x-api-key": key}}))
    };
    scratch.pipeline([keyed("A", "hunter2"), keyed("B", "other")]);
    server.refuse("PUT pipelines/P", properties(json!({"activities": [keyed("C", "**********")]})), 400, &["mask"]);
    assert!(!server.ended(&server.start("P", NONE)).to_string().contains("hunter2"));
}

#[test]
pub fn runs_are_started_queried_by_page_cancelled_and_recovered() {
    let scratch = Scratch::new();
    scratch.resource("pipeline", "Nap", json!({"parameters": {"n": {"type": "Int"}}, "activities": [activity("Nap", "Wait", json!({"waitTimeInSeconds": "@mul(pipeline().parameters.n, 1)"}))]}));
    scratch.pipeline([
        lookup("One", scratch.query("SELECT 1 AS n")),
        after("One", "Succeeded", lookup("Two", scratch.csv("a.csv"))),
    ]);
    let server = scratch.serve(&[]);
    let naps = Vec::from_iter((0..120).map(|_| server.start("Nap", json!({"n": "3600"}))));
    server.ask(&format!("POST pipelineruns/{}/cancel", naps[5]), NONE);
    assert_eq!(server.ended(&naps[5])["status"], "Cancelled");
    server.refuse(&format!("POST pipelineruns/{}/cancel", naps[5]), NONE, 400, &["PipelineRunNotRunning"]);
    let query = json!({"filters": [{"operand": "Status", "operator": "NotEquals", "values": ["Cancelled"]}], "orderBy": [{"orderBy": "RunStart", "order": "ASC"}]});
    assert_eq!(each(&server.all("queryPipelineRuns", query).into(), "runId"), json!([&naps[..5], &naps[6..]].concat()));
    assert!(server.all("queryPipelineRuns", json!({"lastUpdatedBefore": "2020-01-01T00:00:00.0000001Z"})).is_empty());

    let failed = server.start("P", NONE);
    assert_eq!(server.ended(&failed)["status"], "Failed");
    let only_failed = json!({"filters": [{"operand": "Status", "operator": "Equals", "values": ["Failed"]}]});
    assert_eq!(
        each(&server.all(&format!("pipelineruns/{failed}/queryActivityruns"), only_failed).into(), "activityName"),
        json!(["Two"])
    );
    scratch.write("lake/data/a.csv", "n\n1\n");
    let again = server.ask(
        &format!("POST pipelines/P/createRun?referencePipelineRunId={failed}&isRecovery=true&startFromFailure=true"),
        NONE,
    );
    let run = server.ended(again["runId"].as_str().unwrap());
    assert_eq!(
        (each(&run["activityRuns"], "recoveryStatus"), &run["runGroupId"]),
        (json!(["Reused", "None"]), &json!(failed))
    );
    server.refuse("POST pipelines/Gone/createRun", NONE, 404, &["Gone"]);
    server.refuse(
        "POST queryPipelineRuns",
        json!({"filters": [{"operand": "1; DROP", "operator": "In"}]}),
        400,
        &["operand"],
    );
}

#[test]
pub fn a_pipeline_cancels_itself_under_run_test_and_serve() {
    let scratch = Scratch::empty();
    let url = "https://management.azure.com/subscriptions/s/resourceGroups/g/providers/Microsoft.DataFactory/factories/@{pipeline().DataFactory}/pipelineruns/@{pipeline().RunId}";
    let login = json!({"authentication": {"type": "MSI", "resource": "https://management.azure.com/"}, "body": "{}"});
    let (look, cancel) = (
        web("Look", "GET", url),
        with_settings(web("Cancel", "POST", &format!("{url}/cancel?api-version=2018-06-01")), login),
    );
    scratch.pipeline([look, after("Look", "Succeeded", cancel), after("Cancel", "Completed", wait("Nap", 3600))]);
    let server = scratch.serve(&[]);
    for run in [scratch.json(&["run", "P"], 1), server.ended(&server.start("P", NONE))] {
        assert_eq!(
            (&run["status"], &record(&run, "Look")["output"]["status"]),
            (&json!("Cancelled"), &json!("InProgress"))
        );
    }
    scratch.write("tests/stops.toml", "pipeline = 'P'\nexpect.status = 'Cancelled'");
    scratch.json(&["test"], 0);
}

#[test]
#[ignore = "needs .ci/services"]
fn microsoft_s_client_drives_it_over_tls() {
    let scratch = Scratch::empty();
    let server = scratch.serve(&["--tls-certificate", &given("CERTIFICATE"), "--tls-key", &given("CERTIFICATE_KEY")]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/management_client.py");
    let finished = finish(
        std::process::Command::new(given("MANAGEMENT_PYTHON"))
            .args([script, &server.origin, TOKEN, &given("CA")])
            .env("NO_PROXY", "*"),
    );
    assert_eq!(finished.status, 0, "{}", finished.err);
    assert_eq!(scratch.files("pipeline").len(), 102);
}
