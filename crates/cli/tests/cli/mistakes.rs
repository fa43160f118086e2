//! Files that were saved a little wrongly are read as they were meant, or the cause is named.

use serde_json::json;

use crate::scratch::*;

#[test]
fn an_environment_is_not_passed_over_or_misread() {
    for name in ["environments/local.toml.txt", "environments/local.toml.toml", "environment/local.toml"] {
        let scratch = Scratch::seeded();
        scratch.write(name, IN_PLACE);
        scratch.refuse(&["check"], &["Rename it"]);
    }
    let scratch = Scratch::new();
    scratch.resource("factory", "f", json!({"globalParameters": {"version": {"type": "string", "value": "1"}}}));
    scratch.pipeline([set("S", "@pipeline().globalParameters.version")]);
    for (text, words) in [
        ("[global-parameters]\nversion = 1.10", "in quotes"),
        ("[global-parameters]\nversion = “1”", "curly quotes"),
        ("Share = \"file:C:\\Users\"", "single quotes"),
        ("Share = \"file:data\\new\"", "single quotes"),
    ] {
        scratch.configure(text);
        scratch.refuse(&["run", "P"], &[words]);
    }
    scratch.configure("");
    scratch.write("tests/a.toml.txt", "pipeline = 'P'\n[given.global-parameters]\nversoin = '2'");
    assert_mentions(&scratch.call(&["test"]).out, &["'versoin', which nothing uses"]);
    scratch.configure("[global-parameters]\nversoin = '2'");
    assert_mentions(&scratch.call(&["check"]).out, &["'versoin'", "'version'"]);
}

#[test]
fn a_parameters_file_in_another_form_does_not_leave_the_defaults_in_force() {
    let scratch = Scratch::empty();
    let fail = activity("F", "Fail", json!({"message": "[parameters('x')]", "errorCode": "1"}));
    let pipeline = json!({"type": "Microsoft.DataFactory/factories/pipelines", "name": "f/P", "properties": {"activities": [fail]}});
    let template = json!({"parameters": {"x": {"type": "string", "defaultValue": "default"}}, "resources": [pipeline]});
    scratch.write("ARMTemplateForFactory.json", template.to_string());
    let give = |file: serde_json::Value| scratch.write("ARMTemplateParametersForFactory (1).json", file.to_string());
    for file in [
        json!({"parameters": {"x": "own"}}),
        json!({"parameters": {"x": {"defaultValue": "own"}}}),
        json!({"x": {"value": "own"}}),
    ] {
        give(file);
        scratch.refuse(&["run", "P"], &["A parameters file is"]);
    }
    give(json!({"parameters": {"x": {"value": "own"}, "xx": {"value": 1}}}));
    scratch.fail(&["own"]);
    assert_mentions(&scratch.call(&["check"]).out, &["no parameter 'xx'"]);
}

#[test]
fn scripts_run_in_the_order_of_their_numbers_and_stray_ones_do_not() {
    let scratch = Scratch::new();
    scratch.write("own/2_fill.sql", "CREATE TABLE t (n int)\nGO\u{a0}\nINSERT t VALUES (1)\u{200b}\n\x1a");
    scratch.write("own/10_change.sql", "UPDATE t SET n = n + 1");
    ["own/~vs1A2B.sql", "own/bin/Debug/all.sql"].iter().for_each(|stray| scratch.write(stray, "INSERT t VALUES (7)"));
    scratch.json(&["sql", "Db", "--script", "own"], 0);
    assert_eq!(scratch.sql("SELECT n FROM t"), json!([{"n": 2}]));
    scratch.write("own/10_change - Copy.sql", "UPDATE t SET n = n + 1");
    assert_mentions(&scratch.call(&["sql", "Db", "--script", "own"]).err, &["Copy.sql", "backup"]);
}

#[test]
fn activities_are_replaced_by_type_and_init_says_which() {
    let scratch = Scratch::seeded();
    let notebook = |name| activity(name, "SynapseNotebook", json!({}));
    let procedure = activity("Log", "SqlServerStoredProcedure", json!({"storedProcedureName": "[log].[Start]"}));
    let procedure = with(procedure, "linkedServiceName", reference("LinkedService", "Db"));
    scratch.resource(
        "pipeline",
        "Other",
        json!({"activities": [procedure, web("W", "GET", "https://api.invalid/a?key=1")]}),
    );
    scratch.pipeline([notebook("A"), notebook("B")]);
    assert_mentions(&scratch.call(&["init"]).out, &["the procedure [log].[Start]", "what https://api.invalid is"]);
    scratch.refuse(&["run", "P"], &["[activity-types]"]);
    let drafted = scratch.read("environments/local.toml").replace("# \"SynapseNotebook\"", "SynapseNotebook");
    scratch.write(
        "environments/local.toml",
        drafted.replace("[activities]", "[activities]\n'P/B' = { output = { n = 1 } }"),
    );
    assert_eq!(record(&scratch.run(), "B")["output"]["n"], 1);
    scratch.write("environments/local.toml", "[activity-types]\nSynapseNotbook = 'skip'");
    scratch.refuse(&["run", "P"], &["No activity has that type", "SynapseNotebook"]);
}

#[test]
fn a_folder_in_a_file_s_place_and_a_type_that_a_template_leaves_open_are_named() {
    let scratch = Scratch::new();
    scratch.write("lake/data/day/a.csv", "n\n1\n");
    scratch.pipeline([lookup("L", scratch.csv("day"))]);
    scratch.fail(&["It is a folder"]);

    let resource = |kind: &str, name: &str, properties| json!({"type": format!("Microsoft.DataFactory/factories/{kind}"), "name": name, "properties": properties});
    let dataset = json!({"type": "[parameters('kind')]", "linkedServiceName": reference("LinkedService", "Lake")});
    let pipeline = json!({"activities": [lookup("L", (reference("Dataset", "D"), json!({})))]});
    let resources = [resource("datasets", "f/D", dataset), resource("pipelines", "f/P", pipeline)];
    scratch.write("t.json", json!({"parameters": {"kind": {"type": "string"}}, "resources": resources}).to_string());
    let report = scratch.json(&["-f", "t.json", "check"], 0);
    assert_eq!(report["pipelines"][0]["missing"], json!(["a value for the type of dataset 'D'"]));
}
