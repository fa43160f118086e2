//! Values that are written out and are of a type that their activity cannot take, or are missing.

use pipeshed_expr::{Value, object};

use crate::{Code, Diagnostic, Dynamic, Kind, Pipeline, Settings, Span, Task, VariableType};

fn missing_part(type_name: &str, settings: &Settings) -> Option<&'static str> {
    let needed: &[&str] = match &*type_name.to_lowercase() {
        "copy" => &["inputs", "outputs"],
        "lookup" | "getmetadata" | "delete" | "validation" => &["dataset"],
        "script" | "sqlserverstoredprocedure" | "azurefunctionactivity" => &["linkedServiceName"],
        "webactivity" | "webhook" => &["url"],
        _ => &[],
    };
    let has = |part: &str| {
        settings.text(part).or(settings.section("typeProperties").text(part)).is_some_and(|text| text != "[]")
    };
    needed.iter().copied().find(|part| !has(part))
}

pub fn check(pipeline: &Pipeline, found: &mut Vec<Diagnostic>) {
    for activity in &pipeline.activities {
        let Kind::Task(task @ Task { replacement: None, .. }) = &activity.kind else { continue };
        let all = Settings::new(task.settings.outline());
        if let Some(part) = missing_part(&activity.type_name, &all) {
            found.push(Code::WillFail.at(&activity.span, format!("This will fail: it has no '{part}'.")));
        }
        let settings = all.section("typeProperties");
        // From text to text, a file may be passed on unread.
        if settings.section("sink").section("formatSettings").is("quoteAllText", "false")
            && !settings.section("source").is("type", "DelimitedTextSource")
        {
            let problem =
                Code::WillFail.at(&activity.span, "This will fail, on Azure too: 'quoteAllText' cannot be false.");
            found.push(problem.help("For text without quotes, make the dataset's 'quoteChar' empty."));
        }
    }
    let mut expect = |span: &Span, written: &Dynamic, wanted: &str, fits: &dyn Fn(&Value) -> bool| {
        if let Some(value) = written.literal().filter(|value| !value.is_null() && !fits(value)) {
            let message = format!("This will fail: it needs {wanted}, and its value is of type {}.", value.type_name());
            let help = "If the value is meant as an expression, start it with '@'.";
            found.push(Code::WillFail.at(span, message).help(help));
        }
    };
    let mut expect_type = |span: &Span, written: &Dynamic, kind: Option<VariableType>| match kind {
        Some(kind) => expect(span, written, &format!("the type {kind:?}"), &|value| kind.holds(value)),
        None => expect(span, written, "a number of seconds", &|value| {
            Settings::new(object! { "n" => value.clone() }).count("n").is_ok()
        }),
    };
    pipeline.variables.iter().for_each(|each| expect_type(&each.span, &each.default, Some(each.kind)));
    for activity in &pipeline.activities {
        let (written, kind) = match &activity.kind {
            Kind::ForEach { items, .. } | Kind::Filter { items, .. } => (items, Some(VariableType::Array)),
            Kind::If { condition, .. } | Kind::Until { condition, .. } => (condition, Some(VariableType::Boolean)),
            Kind::SetVariable { variable, value } if let Some(variable) = pipeline.find_variable(variable) => {
                (value, Some(variable.kind))
            }
            Kind::Wait { seconds } => (seconds, None),
            _ => continue,
        };
        expect_type(&activity.span, written, kind);
    }
}
