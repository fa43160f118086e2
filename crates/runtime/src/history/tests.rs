use std::sync::Arc;

use pipeshed_expr::{MASK, Value, object};
use pipeshed_factory::{Factory, LoadOptions, ResourceKind};
use pipeshed_flow::{Fact, Request};
use uuid::Uuid;

use super::{History, Writer};

fn set(name: &str, value: Value, secure: bool) -> Fact {
    Fact::VariableSet { name: name.into(), value, secure, tells_time: false }
}

fn store(history: &History, facts: &[Fact]) -> Uuid {
    let factory =
        Factory::from_json(&[(ResourceKind::Pipeline, r#"{"name": "P", "properties": {}}"#)], &LoadOptions::default());
    let request = Request::new(Uuid::new_v4(), Arc::from("P"), object! {});
    let mut writer = Writer::new(history, "local".into()).unwrap();
    let definitions = writer.seal_definitions(&object! { "connectionString" => "Password=hunter2" });
    writer.accept(
        "F",
        factory.pipelines.get("P").unwrap(),
        &request,
        request.run_id,
        definitions,
        jiff::Timestamp::UNIX_EPOCH,
    );
    for fact in facts {
        writer.append(request.run_id, fact.clone());
        writer.commit(history).unwrap();
    }
    request.run_id
}

#[test]
fn facts_come_back_exactly_and_secrets_are_never_on_disk() {
    let folder = tempfile::tempdir().unwrap();
    let history = History::open(folder.path()).unwrap();
    let secret = Value::from("hunter2").secret_if(true);
    let deep = (1..pipeshed_expr::MAX_DEPTH).fold(Value::from(1.0), |inner, _| object! { "$sealed" => inner });
    let facts = [
        set("partly", object! { "user" => "ann", "password" => secret.clone() }, false),
        set("large", Value::array(vec![secret; 1000]).secret_if(true), false),
        set("secure", "hunter2".into(), true),
        set("exact", Value::decimal("1234567890123456789012345678.0123456789").unwrap(), false),
        set("lookalike", deep, false),
    ];
    let run_id = store(&history, &facts);
    assert_eq!(history.facts(run_id).unwrap(), facts);

    let shown = serde_json::to_string(&history.details(run_id).unwrap()).unwrap();
    assert!(
        shown.contains(&format!(r#""partly":{{"user":"ann","password":"{MASK}"}},"large":"{MASK}","secure":"{MASK}""#))
    );
    assert!(shown.contains(r#""exact":1234567890123456789012345678.0123456789"#));
    for file in std::fs::read_dir(folder.path()).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains("hunter2"));
    }
}

#[test]
fn history_is_shown_without_its_key_but_not_resumed() {
    let folder = tempfile::tempdir().unwrap();
    let history = History::open(folder.path()).unwrap();
    let run_id = store(&history, &[set("secure", "x".into(), true)]);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder.path().join("history.key").metadata().unwrap()) & 0o77, 0);
    std::fs::remove_file(folder.path().join("history.key")).unwrap();
    let history = History::open(folder.path()).unwrap();
    assert_eq!(history.details(run_id).unwrap().variables.len(), 1);
    assert!(history.facts(run_id).unwrap_err().to_string().contains("history.key"));
}

#[test]
fn a_large_value_is_stored_once() {
    let folder = tempfile::tempdir().unwrap();
    let history = History::open(folder.path()).unwrap();
    let rows = Value::array((0..20_000).map(Value::from));
    let facts =
        Vec::from_iter((0..200).map(|index| set("v", object! { "index" => index, "rows" => rows.clone() }, false)));
    let run_ids = [store(&history, &facts), store(&history, &facts)];
    let sizes = "SELECT (SELECT sum(length(facts)) FROM journal) + (SELECT sum(length(value)) FROM shared_values)";
    assert!(history.sql.int(sizes, &[]).unwrap() < 200_000);
    assert!(history.facts(run_ids[1]).unwrap() == facts);
}
