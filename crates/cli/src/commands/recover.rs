//! `runs resume`, `runs rerun` and `runs cancel`.

use std::time::Duration;

use pipeshed_connect::Connections;
use pipeshed_expr::suggest;
use pipeshed_flow::RerunFrom;

use super::run::{conclude, drive, start};
use super::runs::{find, print_run};
use crate::arguments::{Common, Manner};
use crate::exit::{Outcome, Stop};

use crate::render;

pub fn resume(common: &Common, id: &str, manner: Manner) -> Outcome {
    let ((history, run_id), project) = (find(common, id)?, common.project()?);
    let record = history.record(run_id)?;
    if record.run_end.is_some() {
        render::log("The run had already ended.\n");
    } else {
        project.check_not_reset(&record.pipeline_name, history.start_of_work(run_id)?)?;
    }
    let _in_use = project.connections.state.keep_in_use()?;
    drive(common, &project, &history, (run_id, &record.pipeline_name), manner, |handle| handle.resume(run_id))?;
    conclude(common, &project, &history, run_id, manner)
}

pub fn rerun(common: &Common, id: &str, from_failure: bool, from_activity: Option<String>, manner: Manner) -> Outcome {
    let ((history, run_id), project) = (find(common, id)?, common.project()?);
    history.check_environment(run_id, &project.connections.environment.name())?;
    let pipeline = project.find_pipeline(&history.record(run_id)?.pipeline_name).map_err(Stop::Refused)?;
    let from = match from_activity {
        Some(name) if pipeline.find_activity(&name).is_none() => {
            let help = suggest(&name, pipeline.activities.iter().map(|each| &*each.name));
            return Err(Stop::Refused(format!("'{}' has no activity '{name}'. {help}", pipeline.name())));
        }
        Some(name) => RerunFrom::Activity(name),
        None if from_failure => RerunFrom::Failure,
        None => RerunFrom::Start,
    };
    if from != RerunFrom::Start {
        project.check_not_reset(pipeline.name(), history.start_of_work(history.latest_of(run_id)?.run_id)?)?;
    }
    start(common, &project, history.rerun(run_id, from)?, false, manner)
}

/// Returns once the run has ended.
pub fn cancel(common: &Common, id: &str) -> Outcome {
    let (history, run_id) = find(common, id)?;
    let (record, root) = (history.record(run_id)?, history.root_of(run_id)?);
    if record.run_end.is_some() {
        return Err(Stop::Refused(format!("The run has already ended: {}.", record.status)));
    }
    history.ask_to_cancel(run_id, true)?;
    if common.temporal.is_some() {
        let connections = Connections::new(common.environment()?, common.state_folder());
        common.cluster(&connections)?.iter().try_for_each(|cluster| cluster.nudge(&history, run_id))?;
        render::log("Waiting for a worker to end it. The cancellation stands if you stop waiting.\n");
    }
    while history.record(run_id)?.run_end.is_none() {
        if !history.interrupted()?.contains(&root) {
            std::thread::sleep(Duration::from_millis(20));
        } else if root == run_id {
            drive(
                common,
                &common.project()?,
                &history,
                (run_id, &record.pipeline_name),
                Manner::default(),
                |handle| handle.resume(run_id),
            )?;
        } else {
            render::log(&format!("Its process has ended. It is cancelled when the run {root} is resumed.\n"));
            break;
        }
    }
    print_run(common, &history, run_id).map(|_| true)
}
