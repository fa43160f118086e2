//! What runs here but Azure would refuse.

use crate::{Code, Diagnostic, Dynamic, Kind, Pipeline, Settings, Span};

const FORBIDDEN_IN_NAMES: [char; 11] = ['.', '+', '?', '/', '<', '>', '*', '%', '&', ':', '\\'];

pub fn check(pipeline: &Pipeline, found: &mut Vec<Diagnostic>) {
    let mut at_most = |span: &Span, count: usize, limit: usize, what: &str| {
        if count > limit {
            let message = format!("Azure allows {limit} {what}, and this has {count}.");
            found.push(Code::AzureLimit.at(span, message).help("It runs here, but Azure would refuse it."));
        }
    };
    let span = &pipeline.definition.span;
    at_most(span, pipeline.activities.len(), 120, "activities in a pipeline");
    at_most(span, pipeline.parameters.len(), 50, "parameters in a pipeline");
    at_most(span, pipeline.name().chars().count(), 140, "characters in a pipeline's name");
    at_most(span, pipeline.definition.to_value().size() / 1024, 200, "KB in a pipeline's definition");
    for activity in &pipeline.activities {
        at_most(&activity.span, activity.name.chars().count(), 55, "characters in an activity's name");
        let days = |settings: &Dynamic| {
            let timeout = Settings::new(settings.outline()).timespan("timeout").ok().flatten().unwrap_or_default();
            (timeout.as_secs() as usize).div_ceil(86_400)
        };
        at_most(&activity.span, days(&activity.policy.attempts), 7, "days in an activity's timeout");
        match &activity.kind {
            Kind::Until { timeout, .. } => at_most(&activity.span, days(timeout), 90, "days in an Until's timeout"),
            Kind::Switch { cases, .. } => at_most(&activity.span, cases.len(), 25, "cases in a Switch"),
            Kind::ForEach { settings, .. } => {
                let batch = Settings::new(settings.outline()).count("batchCount").ok().flatten().unwrap_or(0);
                at_most(&activity.span, batch as usize, 50, "parallel iterations");
            }
            _ => {}
        }
    }
    let names = pipeline.activities.iter().map(|activity| (&*activity.name, &activity.span));
    for (name, span) in names.chain([(pipeline.name(), span)]) {
        if let Some(character) = name.chars().find(|character| FORBIDDEN_IN_NAMES.contains(character)) {
            let message = format!("Azure does not allow '{character}' in a name.");
            found.push(Code::AzureLimit.at(span, message).help("Rename it before you deploy."));
        }
    }
    for activity in &pipeline.activities {
        let Some(container) = pipeline.containers(activity).next() else { continue };
        let is_branch = |kind: &Kind| matches!(kind, Kind::If { .. } | Kind::Switch { .. });
        if activity.kind.is_loop()
            || (is_branch(&activity.kind) && is_branch(&container.kind))
            || activity.type_name.eq_ignore_ascii_case("Validation")
        {
            let message = format!("Azure does not allow {} inside {}.", activity.type_name, container.type_name);
            let help = "It runs here. For Azure, move it to a child pipeline.";
            found.push(Code::AzureLimit.at(&activity.span, message).help(help));
        }
    }
}
