//! Control flow that is valid but probably does not do what its author meant.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Activity, ActivityId, Code, Diagnostic, Ending, Endings, Factory, Kind, Pipeline, Settings};

pub fn check(factory: &Factory, pipeline: &Arc<Pipeline>, found: &mut Vec<Diagnostic>) {
    for activity in &pipeline.activities {
        found.extend(racing_variable(pipeline, activity));
        found.extend(never_runs(pipeline, activity));
        found.extend(hidden_failure(pipeline, activity));
        found.extend(recursion(factory, pipeline, activity));
    }
}

fn racing_variable(pipeline: &Pipeline, activity: &Activity) -> Option<Diagnostic> {
    let Kind::SetVariable { variable, .. } = &activity.kind else { return None };
    let parallel = pipeline.containers(activity).find(|container| {
        let Kind::ForEach { settings, .. } = &container.kind else { return false };
        let settings = Settings::new(settings.outline());
        settings.flag("isSequential") != Ok(Some(true)) && settings.count("batchCount") != Ok(Some(1))
    })?;
    let message =
        format!("All iterations of the parallel ForEach '{}' share the variable '{variable}'.", parallel.name);
    let help = "Make the loop sequential, use the expression directly, or move the work to a child pipeline.";
    Some(Code::ParallelSetVariable.at(&activity.span, message).help(help))
}

/// How an activity can end, whatever happens upstream.
fn possible_endings(activity: &Activity) -> Endings {
    let when_run = match activity.kind {
        Kind::Fail { .. } => Endings::of(Ending::Failed),
        _ => Endings::COMPLETED,
    };
    let can_be_skipped = matches!(activity.kind, Kind::Inactive(_))
        || activity.depends_on.iter().any(|dependency| dependency.conditions != Endings::ANY);
    if can_be_skipped { when_run | Endings::of(Ending::Skipped) } else { when_run }
}

/// Follows what must have happened for the activity to run, and looks for a contradiction.
fn never_runs(pipeline: &Pipeline, activity: &Activity) -> Option<Diagnostic> {
    // A lone dependency adds no contradiction further up: that one is reported where it arises.
    let is_join = activity.depends_on.len() > 1;
    let mut required = HashMap::<ActivityId, Endings>::new();
    let mut pending = vec![activity];
    while let Some(runs) = pending.pop() {
        for dependency in &runs.depends_on {
            let upstream = pipeline.activity(dependency.on);
            let before = required.get(&upstream.id).copied();
            let now = before.unwrap_or_else(|| possible_endings(upstream)) & dependency.conditions;
            if now.is_empty() {
                let (name, wanted) = (&upstream.name, dependency.conditions);
                let cause = match before {
                    Some(other) => format!("'{name}' would have to end both {other} and {wanted}"),
                    None => format!("'{name}' cannot end {wanted}"),
                };
                let help = "All dependencies must hold at once. To handle a failure anywhere in a chain, \
                            depend on its last activity with Failed and Skipped.";
                let message = format!("'{}' can never run: {cause}.", activity.name);
                return Some(Code::NeverRuns.at(&activity.span, message).help(help));
            }
            required.insert(upstream.id, now);
            if is_join && !now.contains(Ending::Skipped) && before != Some(now) {
                pending.push(upstream);
            }
        }
    }
    None
}

/// Plays the body through with this activity failing and all else succeeding.
fn hidden_failure(pipeline: &Pipeline, activity: &Activity) -> Option<Diagnostic> {
    let body = &pipeline.body(activity.body).activities;
    let is_handled = |id: &ActivityId| {
        pipeline.activity(*id).depends_on.iter().any(|each| each.conditions != Endings::of(Ending::Succeeded))
    };
    let does_work = matches!(activity.kind, Kind::Task(_) | Kind::ExecutePipeline { .. } | Kind::Fail { .. })
        || !activity.kind.bodies().is_empty();
    if !does_work || !body.iter().any(is_handled) {
        return None;
    }
    let mut endings = vec![Ending::Skipped; pipeline.activities.len()];
    for id in body {
        if pipeline.unmet_dependency(*id, |upstream| endings[upstream.0]).is_none() {
            endings[id.0] = match pipeline.activity(*id).kind {
                Kind::Inactive(mark) => mark,
                Kind::Fail { .. } => Ending::Failed,
                _ if *id == activity.id => Ending::Failed,
                _ => Ending::Succeeded,
            };
        }
    }
    let deciders = pipeline.deciders(activity.body, |id| endings[id.0]);
    if endings[activity.id.0] != Ending::Failed || deciders.iter().any(|id| endings[id.0] == Ending::Failed) {
        return None;
    }
    let whole = pipeline.containers(activity).next().map_or("the pipeline".into(), |each| format!("'{}'", each.name));
    let leaf = deciders.iter().find(|id| pipeline.follows(**id, activity.id))?;
    let (name, leaf) = (&activity.name, &pipeline.activity(*leaf).name);
    let message = format!("If '{name}' fails, {whole} still succeeds, because '{leaf}' then decides the result.");
    Some(
        Code::HiddenFailure
            .at(&activity.span, message)
            .help("If it should fail, end the handler with a Fail activity."),
    )
}

fn recursion(factory: &Factory, pipeline: &Arc<Pipeline>, activity: &Activity) -> Option<Diagnostic> {
    let Kind::ExecutePipeline { pipeline: reference, .. } = &activity.kind else { return None };
    let reached = factory.needs(factory.pipelines.get(&reference.name)?).pipelines;
    reached.iter().any(|each| Arc::ptr_eq(each, pipeline)).then(|| {
        let message =
            format!("This call leads back to '{}'. Azure refuses pipelines that call themselves.", pipeline.name());
        Code::RecursivePipeline.at(&reference.span, message).help("Repeat the work with an Until instead.")
    })
}
