//! Reads what the workers journal, and tells an observer as the embedded driver would.

use std::collections::HashMap;

use pipeshed_connect::Control;
use pipeshed_runtime::{History, Observer, Result};
use uuid::Uuid;

use crate::route::Route;
use crate::tasks::Pending;

/// What no worker has taken for so long may have none.
const USUAL_WAIT_MILLISECONDS: i64 = 2000;

pub struct Follower {
    /// A condition on `runs`, and its parameter.
    scope: (&'static str, String),
    /// The highest number of a run that has been seen, by which one is found that starts and ends between two looks.
    newest: i64,
    /// Each with its turns, and its position in the journal.
    runs: HashMap<Uuid, (i64, i64)>,
    /// The tasks that have a holder.
    progress: HashMap<Uuid, Control>,
}

#[derive(Default)]
pub struct Sight {
    pub has_news: bool,
    /// With something that waits there.
    pub unserved: HashMap<Route, String>,
    /// Their pipelines.
    newly_queued: Vec<String>,
}

impl Follower {
    pub fn of_family(history: &History, root: Uuid, observer: &mut dyn Observer) -> Result<Follower> {
        Follower::new(history, ("root = ?1", root.to_string()), observer)
    }

    pub fn of_environment(history: &History, name: &str, observer: &mut dyn Observer) -> Result<Follower> {
        Follower::new(history, ("environment = ?1", name.to_owned()), observer)
    }

    /// What has happened so far is recalled, and not told as news.
    fn new(history: &History, scope: (&'static str, String), observer: &mut dyn Observer) -> Result<Follower> {
        let newest = history.sql.int("SELECT max(number) FROM runs", &[])?;
        let mut follower = Follower { scope, newest, runs: HashMap::new(), progress: HashMap::new() };
        for (run_id, turns) in follower.unfinished(history, &mut Sight::default())? {
            follower
                .runs
                .insert(run_id, (turns, history.facts_after(run_id, 0, |fact| observer.recalled(run_id, &fact))?));
        }
        Ok(follower)
    }

    pub fn under_way(&self) -> impl Iterator<Item = Uuid> {
        self.runs.keys().copied()
    }

    /// With their turns, oldest first.
    fn unfinished(&self, history: &History, sight: &mut Sight) -> Result<Vec<(Uuid, i64)>> {
        let query = format!(
            "SELECT run_id, turns, {} - touched, pipeline, status FROM runs JOIN flights USING (run_id) WHERE owner IS NOT NULL AND {} ORDER BY number",
            history.sql.now(),
            self.scope.0
        );
        let rows = history.sql.all(&query, &[&self.scope.1])?;
        let untouched = rows.iter().find(|row| row.int(1) == 0 && row.int(2) > USUAL_WAIT_MILLISECONDS);
        sight.unserved.extend(untouched.map(|row| (Route::Anywhere, row.text(3).to_owned())));
        let is_new = |run_id| self.runs.get(&run_id).is_none_or(|(turns, _)| *turns < 1);
        let queued = rows.iter().filter(|row| row.text(4) == "Queued" && row.int(1) > 0 && is_new(row.id(0)));
        sight.newly_queued.extend(queued.map(|row| row.text(3).to_owned()));
        Ok(rows.iter().map(|row| (row.id(0), row.int(1))).collect())
    }

    pub fn look(&mut self, history: &History, observer: &mut dyn Observer) -> Result<Sight> {
        let (mut sight, new) =
            (Sight::default(), format!("SELECT run_id, number FROM runs WHERE {} AND number > ?2", self.scope.0));
        for row in history.sql.all(&new, &[&self.scope.1, &self.newest])? {
            self.runs.entry(row.id(0)).or_insert((-1, 0));
            self.newest = self.newest.max(row.int(1));
        }
        let unfinished = indexmap::IndexMap::<Uuid, i64>::from_iter(self.unfinished(history, &mut sight)?);
        sight.newly_queued.iter().for_each(|pipeline| observer.run_queued(pipeline));
        let ended = Vec::from_iter(self.under_way().filter(|run_id| !unfinished.contains_key(run_id)));
        for (run_id, turns) in ended.iter().map(|run_id| (*run_id, i64::MAX)).chain(unfinished) {
            let (seen, position) = self.runs.entry(run_id).or_insert((-1, 0));
            if *seen != turns && history.has(run_id)? {
                *position = history.facts_after(run_id, *position, |fact| observer.fact(run_id, &fact))?;
                (*seen, sight.has_news) = (turns, true);
            }
        }
        ended.iter().for_each(|run_id| _ = self.runs.remove(run_id));
        self.look_at_tasks(history, observer, &mut sight)?;
        if sight.has_news {
            observer.committed();
        }
        Ok(sight)
    }

    fn look_at_tasks(&mut self, history: &History, observer: &mut dyn Observer, sight: &mut Sight) -> Result<()> {
        let query = format!(
            "SELECT activity_run_id, pending, holder, rows_read FROM tasks JOIN runs USING (run_id)
             WHERE {} AND owner IS NOT NULL AND (holder > 0 OR made < {} - {USUAL_WAIT_MILLISECONDS})",
            self.scope.0,
            history.sql.now()
        );
        let mut before = std::mem::take(&mut self.progress);
        for row in history.sql.all(&query, &[&self.scope.1])? {
            let Pending { activity, route, .. } = serde_json::from_str(row.text(1))?;
            if row.int(2) == 0 {
                sight.unserved.insert(route, activity.to_string());
                continue;
            }
            let control = before.remove(&row.id(0)).unwrap_or_else(|| {
                let control = Control::default();
                observer.task_started(row.id(0), &activity, &control);
                control
            });
            control.add_rows((row.int(3) as u64).saturating_sub(control.rows()));
            self.progress.insert(row.id(0), control);
        }
        Ok(())
    }
}
