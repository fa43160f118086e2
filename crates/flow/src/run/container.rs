//! ForEach, Until, If and Switch: when they open a scope, and how they end.

use jiff::{SignedDuration, Timestamp};
use pipeshed_expr::object;
use pipeshed_factory::{BodyId, Dynamic, Kind};

use super::{Turn, launch};
use crate::context::Place;
use crate::state::{Attempt, Phase};
use crate::{AttemptId, Culprit, Fact, Failure, Finding, Outcome, Plan};

/// More than Azure gets through in an Until's default week. Here it takes seconds, and would fill the disk.
const MAX_UNTIL_ITERATIONS: u64 = 1_000_000;
/// After this many iterations, one that changed nothing is followed by a pause.
const UNPACED_ITERATIONS: u64 = 100;

impl Turn<'_> {
    pub(super) fn advance(&mut self, id: AttemptId) {
        let Some(Attempt { started, inner, phase, .. }) = self.state.attempts.get(&id) else { return };
        if let Some(recursive) = self.state.cancel {
            return self.cancel(id, recursive);
        }
        let (opened, open) = (inner.opened, inner.open);
        match (&started.plan, &self.pipeline.activity(started.activity).kind) {
            (&Plan::ForEach { at_once }, Kind::ForEach { body, .. }) => {
                let count = started.input.peek("items").and_then(|items| items.as_array()).map_or(0, <[_]>::len) as u64;
                if opened == count && open == 0 {
                    return self.end_container(id);
                }
                for index in opened..count.min(opened.saturating_add(at_once - open)) {
                    self.open_scope(*body, Some(id), Some(index));
                }
            }
            _ if open > 0 || *phase != Phase::Active => {}
            (&Plan::Branch { body }, _) if opened == 0 => self.open_scope(body, Some(id), None),
            (Plan::Branch { .. }, _) => self.end_container(id),
            (Plan::Until { .. }, Kind::Until { body, .. }) if opened == 0 => self.open_scope(*body, Some(id), Some(0)),
            (&Plan::Until { deadline }, Kind::Until { condition, body, .. }) => {
                self.repeat(id, condition, *body, deadline)
            }
            _ => {}
        }
    }

    fn repeat(&mut self, id: AttemptId, condition: &Dynamic, body: BodyId, deadline: Timestamp) {
        let Attempt { started, inner, .. } = &self.state.attempts[&id];
        let place = Place { inner: Some(&inner.results), ..self.place(started.scope) };
        let now = self.moment.now;
        match launch::test(condition, &place, "the Until") {
            Err(failure) => self.end(id, Outcome::failed(failure)),
            Ok((_, true)) => self.end_container(id),
            Ok(_) if now >= deadline => {
                let message = format!("The Until reached its timeout after {} iterations.", inner.opened);
                let finding = "It timed out, and so failed. On Azure it may count as succeeded.";
                let findings = vec![Finding::new("until-timed-out", finding)];
                self.end(id, Outcome { findings, ..Outcome::timed_out(&message) });
            }
            Ok(_) if inner.opened >= MAX_UNTIL_ITERATIONS => {
                let message = format!("The Until has not ended after the limit of {MAX_UNTIL_ITERATIONS} iterations.");
                self.end(id, Outcome::failed(Failure::new("ActionFailed", message)));
            }
            Ok(_)
                if inner.opened >= UNPACED_ITERATIONS
                    && inner.changes_at_open == self.state.changes
                    && !inner.has_paused =>
            {
                // It waits for the clock or for another branch. A hundredth of its age keeps it prompt and cheap.
                let pause = (now.duration_since(started.at) / 100)
                    .clamp(SignedDuration::from_millis(1), SignedDuration::from_mins(1));
                self.record(Fact::Slept { attempt: id, until: self.moment.after(pause).min(deadline), state: None });
                self.dispatch(id);
            }
            Ok(_) => self.open_scope(body, Some(id), Some(inner.opened)),
        }
    }

    fn end_container(&mut self, id: AttemptId) {
        let mut outcome = Outcome::succeeded(object! {});
        if let Some(Culprit { name, error }) = &self.state.attempts[&id].inner.culprit {
            let prefix =
                format!("Activity failed because an inner activity failed; Inner activity name: {name}, Error: ");
            let failure = Failure { code: "ActionFailed".into(), ..error.prefixed(&prefix) };
            outcome = Outcome { output: outcome.output, ..Outcome::failed(failure) };
        }
        self.end(id, outcome);
    }
}
