//! A scope's life: its activities start or are skipped as their dependencies end, and the leaf rule closes it.

use pipeshed_factory::{ActivityId, BodyId, Ending};

use super::{Step, Turn};
use crate::{AttemptId, Culprit, Fact, Failure, RunResult, ScopeId, Status};

impl Turn<'_> {
    pub(super) fn open_scope(&mut self, body: BodyId, owner: Option<AttemptId>, iteration: Option<u64>) {
        let scope = ScopeId(self.state.scopes_opened);
        self.record(Fact::ScopeOpened { scope, body, owner, iteration });
        let activities = &self.pipeline.body(body).activities;
        let first = activities.iter().filter(|id| self.pipeline.activity(**id).depends_on.is_empty());
        self.agenda.extend(first.map(|activity| Step::Consider(scope, *activity)));
        if activities.is_empty() {
            self.agenda.push_back(Step::Close(scope));
        }
    }

    pub(super) fn consider(&mut self, scope_id: ScopeId, id: ActivityId) {
        let Some(scope) = self.state.scopes.get(&scope_id) else { return };
        let activity = self.pipeline.activity(id);
        let has_begun = scope.results.contains_key(&id) || scope.running.contains_key(&id);
        // From the back, because upstream activities mostly end in order: a wide join then costs one look each time.
        let is_ready = activity.depends_on.iter().rev().all(|dependency| scope.results.contains_key(&dependency.on));
        if has_begun || !is_ready || self.state.cancel.is_some() {
            return;
        }
        let ending = |upstream: ActivityId| scope.results[&upstream].ending;
        let Some(unmet) = self.pipeline.unmet_dependency(id, ending) else { return self.launch(scope_id, activity) };
        self.record(Fact::Skipped {
            scope: scope_id,
            activity: id,
            name: activity.name.clone(),
            upstream: self.pipeline.activity(unmet.on).name.clone(),
            was: ending(unmet.on),
            wanted: unmet.conditions.to_string(),
        });
        self.after_finish(scope_id, id);
    }

    pub(super) fn after_finish(&mut self, scope: ScopeId, id: ActivityId) {
        self.agenda.extend(self.pipeline.activity(id).dependents.iter().map(|next| Step::Consider(scope, *next)));
        if self.state.scopes[&scope].unfinished == 0 || self.state.cancel.is_some() {
            self.agenda.push_back(Step::Close(scope));
        }
    }

    pub(super) fn close(&mut self, id: ScopeId) {
        let Some(scope) = self.state.scopes.get(&id) else { return };
        let is_cancelled = self.state.cancel.is_some();
        if !(scope.unfinished == 0 || (is_cancelled && scope.running.is_empty())) {
            return;
        }
        let deciders = if is_cancelled {
            Default::default()
        } else {
            self.pipeline.deciders(scope.body, |id| scope.results[&id].ending)
        };
        let failed = deciders.iter().filter(|id| scope.results[id].ending == Ending::Failed);
        let first_failed =
            failed.filter_map(|id| Some((id, scope.results[id].run.as_ref()?))).min_by_key(|(_, run)| run.sequence);
        let culprit = first_failed.map(|(id, run)| Culprit {
            name: self.pipeline.activity(*id).name.clone(),
            error: run
                .error
                .clone()
                .unwrap_or_else(|| Failure::new("ActionFailed", "It is inactive and marked as Failed.")),
        });
        if let Some(owner) = scope.owner {
            self.record(Fact::ScopeClosed { scope: id, culprit });
            return self.agenda.push_back(Step::Advance(owner));
        }
        self.finish(RunResult {
            status: match &culprit {
                _ if is_cancelled => Status::Cancelled,
                Some(_) => Status::Failed,
                None => Status::Succeeded,
            },
            error: culprit
                .map(|Culprit { name, error }| error.prefixed(&format!("Operation on target {name} failed: "))),
            return_value: self.state.return_value.clone(),
            decided_by: deciders.iter().map(|id| self.pipeline.activity(*id).name.clone()).collect(),
        });
    }
}
