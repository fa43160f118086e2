//! Git layouts and ARM templates, as they are found in the wild.

use serde_json::{Value, json};

use crate::scratch::*;

fn says(value: &str) -> Value {
    json!({"activities": [set("A", value)], "variables": {"v": {"type": "String"}}})
}

fn arm_resource(kind: &str, name: &str, properties: Value) -> Value {
    let name = format!("[concat(parameters('factoryName'), '/{name}')]");
    json!({"name": name, "type": format!("Microsoft.DataFactory/factories/{kind}"), "apiVersion": "2018-06-01", "properties": properties})
}

#[test]
fn a_git_layout_loads_whatever_its_bytes_and_folders() {
    let scratch = Scratch::empty();
    let file = |name: &str| json!({"name": name, "properties": says(name)}).to_string();
    scratch.write(
        "Pipelines/deep/one.json",
        format!("\u{feff}// saved by hand\r\n{}", file("A b").replace("}}}}", "},}}}")),
    );
    scratch.write(
        "Pipelines/two.JSON",
        Vec::from_iter(format!("\u{feff}{}", file("Wide")).encode_utf16().flat_map(u16::to_be_bytes)),
    );
    scratch.write("Pipelines/Bare.json", says("Bare").to_string());
    scratch.write("Pipelines/~two.json", file("Wide"));
    scratch.write("loose.json", file("Loose"));
    scratch.write("publish_config.json", "{");
    for name in ["A b", "Wide", "Bare", "Loose"] {
        assert_eq!(scratch.json(&["run", name], 0)["variables"]["v"], name);
    }
    assert_eq!(scratch.json(&["check"], 0)["diagnostics"], json!([]));
}

#[test]
fn a_folder_that_is_no_factory_points_at_one_below_it() {
    let scratch = Scratch::empty();
    scratch.refuse(&["check"], &["no factory"]);
    scratch.resource("src/adf/pipeline", "P", says("x"));
    scratch.refuse(&["show"], &["-f ./src/adf"]);
}

#[test]
fn json_that_nests_without_end_is_an_error_and_no_crash() {
    let scratch = Scratch::new();
    scratch.write("pipeline/Deep.json", "[".repeat(1_000_000));
    let nested = |depth| {
        (0..depth).fold(wait("W", 0), |inner, level| {
            activity(&format!("L{level}"), "ForEach", json!({"items": [1], "activities": [inner]}))
        })
    };
    scratch.resource("pipeline", "Deeper", json!({"activities": [nested(70)]}));
    scratch.pipeline([nested(60)]);
    scratch.run();
    scratch.refuse(&["run", "Deep"], &["nesting"]);
    scratch.refuse(&["run", "Deeper"], &["limit of 200"]);
}

#[test]
fn an_export_takes_parameters_from_its_file_and_then_the_environment() {
    let scratch = Scratch::empty();
    let text = "[format('{0} {1} {2} ''@{{pipeline().DataFactory}}'' @{{pipeline().globalParameters.g}}', parameters('a'), parameters('B'), variables('c').x[0])]";
    let template = json!({
        "parameters": {"factoryName": {"type": "string"}, "a": {"type": "string", "defaultValue": "default"}, "b": {"type": "int"}, "Db_connectionString": {"type": "secureString"}},
        "variables": {"c": {"x": ["[toLower('VAR')]"]}, "unused": "[reference('x').y]", "loop": "[variables('loop')]"},
        "resources": [
            arm_resource("pipelines", "P", says(text)),
            arm_resource("pipelines", "Escaped", says("[[dbo].[Load]")),
            arm_resource("pipelines", "Unescaped", says("[dbo].[Load]")),
            arm_resource("pipelines", "Circular", says("[variables('loop')]")),
            with(arm_resource("pipelines", "Off", says("x")), "condition", json!("[equals(1, 2)]")),
            arm_resource("globalparameters", "default", json!({"g": {"type": "string", "value": "global"}})),
            arm_resource("linkedServices", "Db", json!({"type": "AzureSqlDatabase", "typeProperties": {"connectionString": "[parameters('Db_connectionString')]"}})),
            {"name": "[uniqueString('x')]", "type": "Microsoft.Storage/storageAccounts"},
        ],
    });
    scratch.write("ARMTemplateForFactory.json", template.to_string());
    scratch.refuse(&["run", "P"], &["parameter 'B' has no value", "[arm-parameters]"]);
    let values = json!({"factoryName": {"value": "prod"}, "a": {"value": "file"}, "b": {"value": 1}, "Db_connectionString": {"value": ""}});
    scratch.write("ARMTemplateParametersForFactory.json", json!({"parameters": values}).to_string());
    scratch.write("environments/local.toml", "[arm-parameters]\nb = 2");
    assert_eq!(
        scratch.json(&["run", "P", "-f", "ARMTemplateForFactory.json"], 0)["variables"]["v"],
        "file 2 var 'prod' global"
    );
    for name in ["Escaped", "Unescaped"] {
        assert_eq!(scratch.json(&["run", name], 0)["variables"]["v"], "[dbo].[Load]");
    }
    scratch.refuse(&["run", "Circular"], &["refers to itself"]);
    scratch.refuse(&["run", "Off"], &["no pipeline"]);
    assert_eq!(scratch.sql("SELECT 1 AS n"), json!([{"n": 1}]));
}

#[test]
fn linked_and_nested_templates_are_merged() {
    let scratch = Scratch::empty();
    let deployment =
        |properties: Value| json!({"name": "d", "type": "Microsoft.Resources/deployments", "properties": properties});
    let link = |file: &str| json!({"uri": format!("[concat(parameters('containerUri'), '/{file}', parameters('containerSasToken'))]")});
    let child = json!({"name": "[concat('Copy', copyIndex(1))]", "type": "pipelines", "copy": {"count": 2}, "properties": says("nested")});
    let factory = json!({"name": "f", "type": "Microsoft.DataFactory/factories", "resources": [child]});
    let resources = [
        deployment(
            json!({"templateLink": link("ArmTemplate_0.json"), "parameters": {"word": {"value": "[concat('pass', 'ed')]"}}}),
        ),
        deployment(json!({"templateLink": link("ArmTemplate_1.json")})),
        deployment(json!({"template": {"resources": [factory]}})),
    ];
    scratch.write("ArmTemplate_master.json", json!({"resources": resources}).to_string());
    scratch.write(
        "ArmTemplate_0.json",
        json!({"resources": [arm_resource("pipelines", "P", says("[parameters('word')]"))]}).to_string(),
    );
    scratch.write("ArmTemplate_1.json", "{ torn");
    assert_eq!(scratch.run()["variables"]["v"], "passed");
    let report = scratch.json(&["check"], 1);
    assert_eq!(
        (each(&report["pipelines"], "name"), each(&report["diagnostics"], "code")),
        (json!(["P", "Copy1", "Copy2"]), json!(["invalid-json"]))
    );
}

#[test]
fn a_gallery_template_runs_once_the_environment_supplies_its_linked_service() {
    let scratch = Scratch::empty();
    let dataset =
        json!({"type": "AzureSqlTable", "linkedServiceName": reference("LinkedService", "[parameters('Source')]")});
    let activities = [lookup("L", (reference("Dataset", "D"), json!({"sqlReaderQuery": "SELECT 1 AS n"})))];
    let resources =
        [arm_resource("pipelines", "P", json!({"activities": activities})), arm_resource("datasets", "D", dataset)];
    scratch.write(
        "Gallery.json",
        json!({"parameters": {"factoryName": {}, "Source": {}}, "resources": resources}).to_string(),
    );
    assert_eq!(each(&scratch.json(&["check"], 0)["diagnostics"], "code"), json!(["needs-value"]));
    scratch.refuse(&["run", "P"], &["\"Source\" = \"local\""]);
    scratch.write("environments/local.toml", "[linked-services]\nSource = \"local\"");
    assert_eq!(record(&scratch.run(), "L")["output"]["count"], 1);
}

#[test]
fn a_template_value_that_is_not_known_is_never_guessed() {
    let scratch = Scratch::empty();
    let alternative = |condition: &str| {
        with(
            arm_resource("pipelines", "Either", says(if condition.contains("not") { "off" } else { "on" })),
            "condition",
            condition.into(),
        )
    };
    let resources = [
        arm_resource("pipelines", "P", says("[parameters('stage')]")),
        alternative("[parameters('on')]"),
        alternative("[not(parameters('on'))]"),
    ];
    let parameters = json!({"stage": {"type": "string", "defaultValue": "dev"}, "on": {"type": "bool"}});
    scratch.write("t.json", json!({"parameters": parameters, "resources": resources}).to_string());
    for file in [json!({"parameters": {"stage": {"reference": {"secretName": "stage"}}}}).to_string(), "{ torn".into()]
    {
        scratch.write("t.parameters.json", file);
        scratch.refuse(&["run", "P"], &["'stage' has no value"]);
    }
    scratch.refuse(&["run", "Either"], &["'on' has no value", "t.parameters.json", "2 problems"]);
    scratch.write("environments/local.toml", "[arm-parameters]\non = \"false\"");
    assert_eq!(scratch.json(&["run", "Either"], 0)["variables"]["v"], "off");
}

#[test]
fn a_template_that_multiplies_itself_stops_at_a_limit() {
    let scratch = Scratch::empty();
    let mut variables = json!({"wide0": vec![1; 10], "deep0": "x"});
    for level in 1..40 {
        variables[format!("wide{level}")] = json!(vec![format!("[variables('wide{}')]", level - 1); 10]);
        variables[format!("deep{level}")] =
            format!("[{}variables('deep{}'){}]", "string(".repeat(60), level - 1, ")".repeat(60)).into();
    }
    let resources =
        ["wide6", "deep39"].map(|name| arm_resource("pipelines", name, says(&format!("[variables('{name}')]"))));
    scratch.write("t.json", json!({"variables": variables, "resources": resources}).to_string());
    scratch.refuse(&["run", "wide6"], &["limit of 8 MiB"]);
    scratch.refuse(&["run", "deep39"], &["limit of 200"]);
}
