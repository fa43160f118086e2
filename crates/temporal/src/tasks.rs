//! The table of tasks. A turn adds one and collects its result, and in between one worker at a time holds it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use pipeshed_activities::Step;
use pipeshed_expr::Value;
use pipeshed_flow::{AttemptId, Failure, Job, Outcome, Status};
use pipeshed_runtime::{History, HoldsValues, Result};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::route::Route;

/// A holder is given up on once both Temporal and the history have heard nothing of it for so long. So neither
/// one's own outage interrupts a task.
pub const LOST_AFTER: Duration = Duration::from_secs(10);
const SITE_KEY: &str = "waitsAtSite";

/// What its run knows of a task.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    pub id: Uuid,
    /// It gets a new one whenever it needs another of Temporal's activities.
    pub number: u64,
    pub attempt: AttemptId,
    pub activity: Arc<str>,
    pub route: Route,
    pub is_aborted: bool,
    pub is_last_chance: bool,
}

/// What its holder needs.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub job: Job,
    pub secrets: Value,
    pub skipped: SignedDuration,
    /// Where its run was asked for.
    pub site: String,
    /// What the environment there says about the job.
    pub fingerprint: String,
}

impl HoldsValues for Assignment {
    fn for_each_value(&mut self, visit: &mut impl FnMut(&mut Value)) {
        let Job { input, references, state, receipt, .. } = &mut self.job;
        [input, references, &mut self.secrets].into_iter().chain(state).chain(receipt).for_each(visit);
    }
}

#[derive(Serialize, Deserialize)]
struct Report(Step);

impl HoldsValues for Report {
    fn for_each_value(&mut self, visit: &mut impl FnMut(&mut Value)) {
        match &mut self.0 {
            Step::Suspended { state, .. } => visit(state),
            Step::Ended(Outcome { output, error, summary, .. }) => {
                let failure = error.iter_mut().flat_map(|error| [&mut error.code, &mut error.message]);
                output.iter_mut().chain(summary).chain(failure).for_each(visit);
            }
        }
    }
}

impl Pending {
    pub fn new(number: u64, attempt: AttemptId, job: &Job, route: Route) -> Pending {
        Pending {
            id: Uuid::new_v4(),
            number,
            attempt,
            activity: job.activity.clone(),
            route,
            is_aborted: false,
            is_last_chance: false,
        }
    }
}

/// Notes in a WebHook's state where its callback will come.
pub fn with_site(step: Step, type_name: &str, site: &str) -> Step {
    match step {
        Step::Suspended { state, wake_at } if type_name.eq_ignore_ascii_case("WebHook") => {
            let mut entries = state.as_object().cloned().unwrap_or_default();
            entries.insert(SITE_KEY.into(), site.into());
            Step::Suspended { state: Value::from(entries).secret_if(state.is_secret()), wake_at }
        }
        step => step,
    }
}

pub fn site_to_return_to(job: &Job) -> Option<String> {
    Some(job.state.as_ref()?.peek(SITE_KEY)?.as_str()?.to_owned())
}

fn is_silent(history: &History) -> String {
    format!("last_seen < {} - {}", history.sql.now(), LOST_AFTER.as_millis())
}

pub fn add(history: &History, run_id: Uuid, task: &Pending, assignment: Assignment) -> Result<()> {
    let insert =
        format!("INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, {}, ?5, 0, 0, 0, 0, ?6, NULL, NULL)", history.sql.now());
    let (activity_run_id, pending) = (assignment.job.activity_run_id, serde_json::to_string(task)?);
    history.sql.execute(
        &insert,
        &[&task.id, &run_id, &activity_run_id, &task.route.runtime(), &pending, &history.seal(assignment)?],
    )
}

pub fn pending(history: &History, run_id: Uuid) -> Result<BTreeMap<u64, Pending>> {
    let rows = history.sql.all("SELECT pending FROM tasks WHERE run_id = ?1", &[&run_id])?;
    rows.iter().map(|row| Ok(serde_json::from_str(row.text(0)).map(|task: Pending| (task.number, task))?)).collect()
}

pub fn update(history: &History, task: &Pending) -> Result<()> {
    let update = "UPDATE tasks SET pending = ?1, is_aborted = ?2 WHERE id = ?3";
    history.sql.execute(update, &[&serde_json::to_string(task)?, &i64::from(task.is_aborted), &task.id])
}

pub fn abort(history: &History, task: &mut Pending) -> Result<()> {
    task.is_aborted = true;
    update(history, task)
}

/// Removes it, if it has a result or was aborted and will get none.
pub fn collect(history: &History, task: &Pending) -> Result<Option<Step>> {
    let is_lost = if task.is_last_chance { is_silent(history) } else { "holder = 0".into() };
    let delete = format!(
        "DELETE FROM tasks WHERE id = ?1 AND (result IS NOT NULL OR (is_aborted = 1 AND {is_lost})) RETURNING result, holder"
    );
    let Some(row) = history.sql.one(&delete, &[&task.id])? else { return Ok(None) };
    let lost = "Its worker was lost, and no other took it up, so it is not known how much of its work was done.";
    Ok(Some(match (row.optional(0), row.int(1)) {
        (Some(sealed), _) => history.unseal::<Report>(sealed)?.0,
        (None, 0) => Step::Ended(Outcome::bare(Status::Cancelled)),
        (None, _) => Step::Ended(Outcome { is_in_doubt: true, ..Outcome::failed(Failure::new("Interrupted", lost)) }),
    }))
}

pub enum Claim {
    Done,
    /// With when its holder was last heard from, if that is long ago.
    Held(Option<i64>),
    Taken {
        hold: Hold,
        assignment: Box<Assignment>,
        is_aborted: bool,
    },
}

/// Takes it if it has no holder, or one that has not been heard from since `given_up`.
pub fn claim(history: &History, id: Uuid, given_up: i64) -> Result<Claim> {
    let take = format!(
        "UPDATE tasks SET holder = holder + 1, last_seen = {}, rows_read = 0 WHERE id = ?1 AND result IS NULL
         AND last_seen IN (0, ?2) RETURNING holder, assignment, receipt, is_aborted",
        history.sql.now()
    );
    let Some(row) = history.sql.one(&take, &[&id, &given_up])? else {
        let silent_since = format!("CASE WHEN {} THEN last_seen ELSE 0 END", is_silent(history));
        let open =
            history.sql.one(&format!("SELECT {silent_since} FROM tasks WHERE id = ?1 AND result IS NULL"), &[&id])?;
        return Ok(open.map_or(Claim::Done, |row| Claim::Held(Some(row.int(0)).filter(|since| *since > 0))));
    };
    let (hold, mut assignment) =
        (Hold { id, holder: row.int(0) }, Box::new(history.unseal::<Assignment>(row.text(1))?));
    assignment.job.was_interrupted = hold.holder > 1;
    assignment.job.receipt = row.optional(2).map(|sealed| history.unseal(sealed)).transpose()?;
    Ok(Claim::Taken { hold, assignment, is_aborted: row.int(3) != 0 })
}

/// Nothing that it writes counts once another worker has taken the task.
#[derive(Clone, Copy)]
pub struct Hold {
    id: Uuid,
    pub holder: i64,
}

#[derive(PartialEq)]
pub enum Standing {
    Wanted,
    Aborted,
    TakenOver,
}

impl Hold {
    fn set(self, history: &History, column: &str, value: &dyn pipeshed_runtime::Parameter) -> Result<Standing> {
        let update = format!(
            "UPDATE tasks SET {column} = ?1, last_seen = {} WHERE id = ?2 AND holder = ?3 RETURNING is_aborted",
            history.sql.now()
        );
        Ok(match history.sql.one(&update, &[value, &self.id, &self.holder])?.map(|row| row.int(0)) {
            Some(0) => Standing::Wanted,
            Some(_) => Standing::Aborted,
            None => Standing::TakenOver,
        })
    }

    pub fn beat(self, history: &History, rows: u64) -> Result<Standing> {
        self.set(history, "rows_read", &(rows as i64))
    }

    pub fn leave_receipt(self, history: &History, receipt: Value) -> Result<Standing> {
        self.set(history, "receipt", &history.seal(receipt)?)
    }

    pub fn report(self, history: &History, step: Step) -> Result<Standing> {
        self.set(history, "result", &history.seal(Report(step))?)
    }

    /// The next worker need not wait to be sure that this one is gone.
    pub fn let_go(self, history: &History) -> Result<()> {
        history.sql.execute("UPDATE tasks SET last_seen = 0 WHERE id = ?1 AND holder = ?2", &[&self.id, &self.holder])
    }
}
