//! The rules of the dependency graph. Runs and checks both use them.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::{ActivityId, BodyId, Pipeline};

/// How an activity ended, as its dependents see it: a timeout is a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Succeeded,
    Failed,
    Skipped,
}

/// A set of endings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Endings(u8);

impl Endings {
    pub const ANY: Endings = Endings(0b111);
    pub const COMPLETED: Endings = Endings(0b011);

    pub fn of(ending: Ending) -> Endings {
        Endings(1 << ending as u8)
    }

    pub(crate) fn of_condition(condition: &str) -> Option<Endings> {
        Some(match condition.to_ascii_lowercase().as_str() {
            "succeeded" => Endings::of(Ending::Succeeded),
            "failed" => Endings::of(Ending::Failed),
            "skipped" => Endings::of(Ending::Skipped),
            "completed" => Endings::COMPLETED,
            _ => return None,
        })
    }

    pub fn contains(self, ending: Ending) -> bool {
        !(self & Endings::of(ending)).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl std::ops::BitOr for Endings {
    type Output = Endings;

    fn bitor(self, other: Endings) -> Endings {
        Endings(self.0 | other.0)
    }
}

impl std::ops::BitAnd for Endings {
    type Output = Endings;

    fn bitand(self, other: Endings) -> Endings {
        Endings(self.0 & other.0)
    }
}

impl std::fmt::Display for Endings {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let present =
            [Ending::Succeeded, Ending::Failed, Ending::Skipped].into_iter().filter(|each| self.contains(*each));
        formatter.write_str(&Vec::from_iter(present.map(|ending| format!("{ending:?}"))).join(" or "))
    }
}

pub struct Dependency {
    pub on: ActivityId,
    pub conditions: Endings,
}

impl Pipeline {
    /// The first dependency that keeps an activity from running, once all of them have ended.
    pub fn unmet_dependency(&self, id: ActivityId, ending: impl Fn(ActivityId) -> Ending) -> Option<&Dependency> {
        self.activity(id).depends_on.iter().find(|dependency| !dependency.conditions.contains(ending(dependency.on)))
    }

    /// The leaf rule: the activities whose endings decide a body's result. They are those that nothing
    /// depends on, with each skipped one replaced by its upstream activities until none is skipped.
    pub fn deciders(&self, body: BodyId, ending: impl Fn(ActivityId) -> Ending) -> BTreeSet<ActivityId> {
        let members = self.body(body).activities.iter().copied();
        let mut pending = Vec::from_iter(members.filter(|id| self.activity(*id).dependents.is_empty()));
        let mut skipped = HashSet::new();
        let mut deciders = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if ending(id) != Ending::Skipped {
                deciders.insert(id);
            } else if skipped.insert(id) {
                pending.extend(self.activity(id).depends_on.iter().map(|dependency| dependency.on));
            }
        }
        deciders
    }

    /// Whether `later` depends on `earlier`, directly or not. They are siblings.
    pub(crate) fn follows(&self, later: ActivityId, earlier: ActivityId) -> bool {
        let mut seen = vec![false; self.activities.len()];
        let mut pending = vec![later];
        while let Some(id) = pending.pop() {
            for dependency in &self.activity(id).depends_on {
                if dependency.on == earlier {
                    return true;
                }
                if !std::mem::replace(&mut seen[dependency.on.0], true) {
                    pending.push(dependency.on);
                }
            }
        }
        false
    }
}

/// Orders `0..needs.len()` so that each comes after what it needs, and otherwise keeps their order.
/// The error is one cycle.
pub(super) fn dependency_order(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let mut order = Vec::with_capacity(needs.len());
    let (mut placed, mut on_trail) = (vec![false; needs.len()], vec![false; needs.len()]);
    for first in 0..needs.len() {
        let mut trail = vec![(first, 0)];
        while let Some((node, next)) = trail.pop() {
            if placed[node] {
                continue;
            }
            let Some(&needed) = needs[node].get(next) else {
                (placed[node], on_trail[node]) = (true, false);
                order.push(node);
                continue;
            };
            on_trail[node] = true;
            trail.push((node, next + 1));
            if on_trail[needed] {
                return Err(trail.iter().map(|(node, _)| *node).skip_while(|node| *node != needed).collect());
            }
            trail.push((needed, 0));
        }
    }
    Ok(order)
}
