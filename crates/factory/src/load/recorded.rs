//! The definitions that a run starts with, so that editing the factory cannot change it.

use std::sync::Arc;

use pipeshed_expr::{Value, object};

use super::{Found, LoadOptions, assemble};
use crate::json::{Json, Node};
use crate::{Definition, Factory, Kind, Pipeline, Replaced, ResourceKind, Settings, SourceFile, Span};

/// A template's parameter may stand for a name.
fn with_names(node: &Node) -> Node {
    let entry = |(key, own): &(Arc<str>, Node)| match own
        .as_name()
        .filter(|_| own.is_gap() && key.eq_ignore_ascii_case("referenceName"))
    {
        Some(name) => (key.clone(), Node::from_value(&name.into(), &own.span)),
        None => (key.clone(), with_names(own)),
    };
    let json = match &node.json {
        Json::Array(items) => Json::Array(items.iter().map(with_names).collect()),
        Json::Object(entries) => Json::Object(entries.iter().map(entry).collect()),
        other => other.clone(),
    };
    Node { span: node.span.clone(), json }
}

/// In the order of the text.
fn for_each_span(node: &mut Node, visit: &mut impl FnMut(&mut Span)) {
    visit(&mut node.span);
    match &mut node.json {
        Json::Array(items) => items.iter_mut().for_each(|item| for_each_span(item, visit)),
        Json::Object(entries) => entries.iter_mut().for_each(|(_, item)| for_each_span(item, visit)),
        Json::Scalar(_) | Json::Gap(_) => {}
    }
}

/// The definition's own stretch of its file, so that an error at run time can name its line.
fn source_of(mut properties: Node) -> Value {
    let (Span { file, range: whole }, mut offsets) = (properties.span.clone(), Vec::new());
    for_each_span(&mut properties, &mut |Span { file: own, range }| {
        // A template's parameter may have been given elsewhere.
        let is_within = Arc::ptr_eq(own, &file) && whole.start <= range.start && range.end <= whole.end;
        offsets.extend(
            [range.start, range.end].map(|offset| Value::from(if is_within { offset - whole.start } else { 0 })),
        );
    });
    let (path, span) = (file.path.display().to_string(), &properties.span);
    object! { "file" => path, "line" => span.line(), "column" => span.column(), "text" => &file.text[whole], "offsets" => offsets }
}

/// It does nothing without a source that fits.
fn restore_spans(properties: &mut Node, source: &Settings) -> Option<()> {
    let [lines, columns] = ["line", "column"].map(|key| source.count(key).ok().flatten().unwrap_or(1) as usize - 1);
    let (offsets, mut count) = (source.get("offsets")?, 0);
    for_each_span(properties, &mut |_| count += 1);
    let mut offsets = offsets.as_array().filter(|all| all.len() == 2 * count)?.iter();
    let file =
        SourceFile::new(source.text("file")?.into(), "\n".repeat(lines) + &" ".repeat(columns) + &source.text("text")?);
    let mut next = || lines + columns + offsets.next().and_then(Value::as_int).unwrap_or(0) as usize;
    for_each_span(properties, &mut |span| *span = file.span(next()..next()));
    Some(())
}

impl Factory {
    /// All that running the pipeline can reach. A change to its form needs a migration of run history.
    pub fn record(&self, pipeline: &Arc<Pipeline>) -> Value {
        let needs = self.needs(pipeline);
        let definitions = needs
            .pipelines
            .iter()
            .map(|pipeline| &pipeline.definition)
            .chain(needs.resources.iter().map(|resource| &resource.definition));
        let describe = |each: &Definition| {
            let (kind, properties) = (each.kind.noun(), with_names(&each.properties));
            object! { "kind" => kind, "name" => each.name.clone(), "properties" => properties.to_value(), "source" => source_of(properties) }
        };
        let mut replaced = Vec::new();
        for (pipeline, activity) in needs
            .pipelines
            .iter()
            .flat_map(|pipeline| pipeline.activities.iter().map(move |activity| (pipeline, activity)))
        {
            if let Kind::Task(task) = &activity.kind
                && let Some(how) = task.replacement
            {
                replaced.push(object! { "pipeline" => pipeline.name(), "activity" => activity.name.clone(), "usesInput" => how == Replaced::UsingInput });
            }
        }
        object! {
            "factory" => self.name.clone(),
            "globalParameters" => self.global_parameters.clone(),
            "resources" => Value::array(definitions.map(describe)),
            "replaced" => replaced,
        }
    }

    pub fn from_record(record: &Value) -> Factory {
        let (record, text) = (Settings::new(record.clone()), |each: &Settings, key| each.text(key).unwrap_or_default());
        let definition = |each: &Settings| {
            let (kind, name) = (ResourceKind::named(&text(each, "kind").replace(' ', ""))?, text(each, "name"));
            let span = SourceFile::new(format!("the recorded {} {name}", kind.noun()).into(), String::new()).span(0..0);
            let mut properties = Node::from_value(&each.get("properties")?, &span);
            restore_spans(&mut properties, &each.section("source"));
            Some(Definition::new(kind, &name, &span, properties))
        };
        let how =
            |each: &Settings| if each.is("usesInput", "true") { Replaced::UsingInput } else { Replaced::IgnoringInput };
        let options = LoadOptions {
            global_parameters: record.section("globalParameters").value().as_object().cloned().unwrap_or_default(),
            replaced_activities: record
                .sections("replaced")
                .iter()
                .map(|each| (text(each, "pipeline"), text(each, "activity"), how(each)))
                .collect(),
            ..LoadOptions::default()
        };
        let found = Found {
            definitions: record.sections("resources").iter().filter_map(definition).collect(),
            ..Found::default()
        };
        assemble(&text(&record, "factory"), found, &options)
    }
}
