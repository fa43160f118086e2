//! What Pipeshed implements, declared once. `check`, the refusal to start a run and the docs all read it.
//!
//! A setting that is not listed here, and is set, counts as missing: it might change the result.

mod declared;
mod forms;
mod markdown;

use std::sync::Arc;

use pipeshed_connect::{Error, Family, Result};
use pipeshed_expr::{Value, View};
use pipeshed_factory::{Activity, Factory, Kind, Pipeline, Resolved, Resource, ResourceKind};
use pipeshed_flow::Job;

use self::declared::{ACTIVITIES, ANYWHERE, DATASETS, Run, Supported};
pub use self::forms::for_forms;
pub use self::markdown::to_markdown;

fn find<'a, T>(table: &'a [(Supported, T)], type_name: &str) -> Option<&'a (Supported, T)> {
    table.iter().find(|(known, _)| known.type_name.eq_ignore_ascii_case(type_name))
}

pub fn dataset_family(type_name: &str) -> Option<Family> {
    find(DATASETS, type_name).map(|(_, family)| *family)
}

/// Something that an activity needs and Pipeshed lacks.
pub struct Gap<'a> {
    pub what: String,
    pub pipeline: &'a Pipeline,
    pub activity: &'a Activity,
}

/// The gaps of one pipeline, without those of its children.
pub fn gaps<'a>(factory: &Factory, pipeline: &'a Pipeline, is_listed: &dyn Fn(&str) -> bool) -> Vec<Gap<'a>> {
    let mut found = Vec::new();
    for activity in &pipeline.activities {
        let Kind::Task(task) = &activity.kind else { continue };
        if task.replacement.is_some() {
            continue;
        }
        let settings = task.settings.outline();
        let mut missing = activity_gaps(&activity.type_name, &settings.get("typeProperties").unwrap_or_default());
        // A Web activity only passes its datasets on.
        let is_supported =
            find(ACTIVITIES, &activity.type_name).is_some() && !activity.type_name.eq_ignore_ascii_case("WebActivity");
        let datasets =
            task.references.iter().filter(|reference| reference.kind == ResourceKind::Dataset && is_supported);
        for dataset in datasets.filter_map(|reference| factory.datasets.get(&reference.name)) {
            missing.extend(resource_gaps(factory, dataset, is_listed));
        }
        // The settings of a connector that is missing altogether say nothing more.
        if missing.iter().any(|what| what.ends_with(" dataset")) {
            missing.retain(|what| !what.contains(" setting "));
        }
        found.extend(missing.into_iter().map(|what| Gap { what, pipeline, activity }));
    }
    found
}

fn resource_gaps(factory: &Factory, dataset: &Arc<Resource>, is_listed: &dyn Fn(&str) -> bool) -> Vec<String> {
    if dataset.definition.is_unreadable || dataset.lacks_type() {
        return Vec::new();
    }
    let properties = dataset.settings.outline().get("typeProperties").unwrap_or_default();
    // An environment may put a folder or a stand-in in the place of any linked service.
    let service = dataset.linked_service().filter(|reference| !is_listed(&reference.name));
    let service = service.and_then(|reference| factory.linked_services.get(&reference.name));
    let unknown = service.filter(|service| !service.type_name.is_empty() && Family::of(&service.type_name).is_none());
    dataset_gaps(&dataset.type_name, &properties)
        .into_iter()
        .chain(unknown.map(|service| format!("{} linked service", service.type_name)))
        .collect()
}

/// What runs a job. The same test is made again on its real values, which an expression may have hidden.
pub(crate) fn implementation(job: &Job) -> Result<Run> {
    let slots = ["typeProperties.dataset", "inputs.0", "outputs.0"];
    let datasets = slots.into_iter().filter_map(|slot| Resolved::in_slot(&job.references, slot));
    let of_datasets = datasets.flat_map(|dataset| dataset_gaps(dataset.type_name(), dataset.type_properties().value()));
    let gap = activity_gaps(&job.type_name, &job.input).into_iter().chain(of_datasets).next();
    match find(ACTIVITIES, &job.type_name) {
        Some((_, run)) if gap.is_none() => Ok(*run),
        _ => Err(Error::unsupported(format!("the {}", gap.unwrap_or_default()))),
    }
}

fn activity_gaps(type_name: &str, settings: &Value) -> Vec<String> {
    find(ACTIVITIES, type_name)
        .map_or_else(|| vec![format!("{type_name} activity")], |(known, _)| known.unknown_settings(settings))
}

fn dataset_gaps(type_name: &str, settings: &Value) -> Vec<String> {
    find(DATASETS, type_name)
        .map_or_else(|| vec![format!("{type_name} dataset")], |(known, _)| known.unknown_settings(settings))
}

impl Supported {
    fn unknown_settings(&self, settings: &Value) -> Vec<String> {
        let mut unknown = Vec::new();
        self.visit("", settings, &mut unknown);
        unknown.dedup();
        unknown.into_iter().map(|path| format!("{} setting {path}", self.type_name)).collect()
    }

    fn visit(&self, path: &str, value: &Value, unknown: &mut Vec<String>) {
        let (name, mut has_children, mut has_choices) =
            (path.rsplit('.').next().unwrap_or_default(), path.is_empty(), false);
        for known in self.settings.iter().copied().flatten() {
            let Some(rest) =
                known.get(..path.len()).filter(|start| start.eq_ignore_ascii_case(path)).map(|_| &known[path.len()..])
            else {
                continue;
            };
            match (rest.strip_prefix('='), value.as_str()) {
                _ if rest.is_empty() => return,
                (Some(choice), Some(text)) if text.eq_ignore_ascii_case(choice) || text.contains('@') => return,
                (choice, _) => {
                    (has_children, has_choices) =
                        (has_children || rest.starts_with('.'), has_choices || choice.is_some())
                }
            }
        }
        match value.view() {
            _ if !is_set(value)
                || (!has_choices && !has_children && ANYWHERE.iter().any(|known| known.eq_ignore_ascii_case(name))) => {
            }
            View::Array(items) if has_children => items.iter().for_each(|item| self.visit(path, item, unknown)),
            View::Object(entries) if has_children => {
                for (key, child) in entries {
                    self.visit(format!("{path}.{key}").trim_start_matches('.'), child, unknown);
                }
            }
            // An expression for a whole section is looked at again once it has a value.
            _ if has_children => {}
            _ if has_choices => unknown.push(format!("{path}={value:?}").replace('"', "")),
            _ => unknown.push(path.to_owned()),
        }
    }
}

/// The designer writes out many settings that are off.
fn is_set(value: &Value) -> bool {
    match value.view() {
        View::Null | View::Bool(false) => false,
        View::String(text) => !["", "none", "false"].iter().any(|off| off.eq_ignore_ascii_case(text)),
        View::Array(items) => !items.is_empty(),
        View::Object(entries) => entries.values().any(is_set),
        _ => true,
    }
}
