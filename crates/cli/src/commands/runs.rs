//! `runs list`, `runs show` and `runs prune`.

use pipeshed_api::without_credentials;
use pipeshed_expr::{Value, object, same_name, suggest};
use pipeshed_flow::Finding;
use pipeshed_runtime::{History, RunDetails, RunRecord};
use uuid::Uuid;

use crate::arguments::Common;
use crate::exit::{Outcome, Stop};
use crate::render::style::{self, BOLD, DIM};
use crate::render::table::{self, Cell};
use crate::render::{self, duration, indented, one_line};

const SHOWN_BY_DEFAULT: u32 = 20;

fn history(common: &Common) -> Result<Option<History>, Stop> {
    if !common.factory.exists() {
        return Err(Stop::Refused(format!("There is no file or folder '{}'.", common.factory.display())));
    }
    if common.temporal.is_some() {
        return common.history().map(Some);
    }
    Ok(History::open_existing(&common.state_folder().path)?)
}

pub fn list(common: &Common, limit: Option<u32>) -> Outcome {
    let limit = limit.or((!common.json).then_some(SHOWN_BY_DEFAULT));
    let read = |history: History| history.list(limit).and_then(|records| Ok((records, history.interrupted()?)));
    let (records, interrupted) = history(common)?.map(read).transpose()?.unwrap_or_default();
    let row = |record: &RunRecord| {
        let caller =
            record.invoked_by.peek("pipelineName").and_then(Value::as_str).map(|parent| format!("child of {parent}"));
        let caller = caller.or(interrupted
            .contains(&record.run_id)
            .then(|| "interrupted: `pipeshed runs resume` carries it on".into()));
        vec![
            Cell::plain(&record.run_id.to_string()[..8]),
            Cell::plain(&record.pipeline_name),
            Cell::new(record.status, style::of_status(record.status)),
            Cell::plain(record.run_start.0.strftime("%Y-%m-%d %H:%M:%S")),
            Cell::number(
                record.run_end.map(|end| duration(end.0.duration_since(record.run_start.0))).unwrap_or_default(),
            ),
            Cell::new(caller.unwrap_or_else(|| one_line(&record.message, 60)), DIM),
        ]
    };
    match &records[..] {
        _ if common.json => render::print_json(&Vec::from_iter(records.iter().cloned().map(pipeshed_api::shown)))?,
        [] if common.temporal.is_some() => render::print("No runs are recorded in the shared history.\n")?,
        [] => render::print(&format!("No runs are recorded in {}.\n", common.state_folder().path.display()))?,
        _ => render::print(&table::render(
            "",
            &["Run", "Pipeline", "Status", "Started (UTC)", "Duration", ""],
            records.iter().map(row).collect(),
        ))?,
    }
    Ok(true)
}

pub fn days_ago(days: u32) -> jiff::Timestamp {
    jiff::Timestamp::now()
        .checked_sub(jiff::SignedDuration::from_hours(24 * i64::from(days)))
        .unwrap_or(jiff::Timestamp::MIN)
        .max(jiff::Timestamp::UNIX_EPOCH)
}

pub fn prune(common: &Common, keep_days: Option<u32>) -> Outcome {
    let days = keep_days.or(common.environment()?.history_days);
    let days = days
        .ok_or_else(|| Stop::refused("Say what to keep, with --keep-days or with history-days in the environment."))?;
    let removed = history(common)?.map(|history| history.prune(days_ago(days))).transpose()?.unwrap_or(0);
    if common.json {
        render::print_json(&object! { "removed" => removed })
    } else {
        render::print(&format!("Removed {}.\n", render::count(removed, "run")))
    }
    .map(|()| true)
}

/// By the start of its id.
pub fn find(common: &Common, id: &str) -> Result<(History, Uuid), Stop> {
    let missing = || Stop::Refused(format!("There is no run '{id}'. `pipeshed runs list` shows those there are."));
    let history = history(common)?.ok_or_else(missing)?;
    let run_id = match history.find(id)?[..] {
        [only] => only,
        [] => return Err(missing()),
        _ => return Err(Stop::Refused(format!("Several runs start with '{id}'. Give more of the id."))),
    };
    Ok((history, run_id))
}

pub fn show(common: &Common, id: &str, activity: Option<&str>) -> Outcome {
    let (history, run_id) = find(common, id)?;
    match activity {
        Some(name) => print_activity(common, &without_credentials(history.details(run_id)?), name)?,
        None => drop(print_run(common, &history, run_id)?),
    }
    Ok(true)
}

/// Gives the number of its findings, which include those of its children.
pub fn print_run(common: &Common, history: &History, run_id: Uuid) -> Result<usize, Stop> {
    let mut family = vec![history.details(run_id)?];
    let mut inherited = indexmap::IndexSet::new();
    let mut next = 0;
    while let Some(parent) = family.get(next) {
        for child in Vec::from_iter(parent.activity_runs.iter().filter_map(|run| run.child_run_id)) {
            // A child that was refused has no run.
            let Some(child) = history.has(child)?.then(|| history.details(child)).transpose()? else { continue };
            let name = &child.record.pipeline_name;
            inherited.extend(
                child.findings.iter().map(|finding| (finding.code.clone(), format!("{name}/{}", finding.message))),
            );
            family.push(child);
        }
        next += 1;
    }
    family[0].findings.extend(inherited.into_iter().map(|(code, message)| Finding { code, message }));
    if common.json {
        family = vec![without_credentials(family.swap_remove(0))];
        render::print_json(&family[0])
    } else {
        render::print(&render::run::render(&family))
    }?;
    let findings = family[0].findings.len();
    // The process is about to end, and freeing a long run's records one by one takes a while.
    std::mem::forget(family);
    Ok(findings)
}

fn print_activity(common: &Common, run: &RunDetails, name: &str) -> Result<(), Stop> {
    let attempts = Vec::from_iter(run.activity_runs.iter().filter(|each| same_name(&each.activity_name, name)));
    if attempts.is_empty() {
        let names: indexmap::IndexSet<_> = run.activity_runs.iter().map(|each| &*each.activity_name).collect();
        return Err(Stop::Refused(format!("No activity '{name}' ran in this run. {}", suggest(name, names))));
    }
    if common.json {
        return render::print_json(&attempts);
    }
    let mut text = String::new();
    for attempt in attempts {
        let (colour, title) =
            (style::of_status(attempt.status), render::run::label(&attempt.activity_name, &attempt.iteration_hash));
        text += &format!("{BOLD}{title}{BOLD:#}  {colour}{}{colour:#}\n", attempt.status);
        let error = Some(&attempt.error)
            .filter(|error| error.peek("message").is_some_and(|message| message.as_str() != Some("")));
        for (title, value) in [("Input", &attempt.input), ("Output", &attempt.output)]
            .into_iter()
            .chain(error.map(|error| ("Error", error)))
        {
            text += &format!(
                "  {DIM}{title}{DIM:#}\n{}",
                indented(&serde_json::to_string_pretty(value).map_err(Stop::failed)?, "    ")
            );
        }
        text.push('\n');
    }
    render::print(&text)
}
