//! Whether a family of runs has come to a stand: only then is a wait skipped, or a deadlock broken.

use indexmap::IndexSet;
use pipeshed_runtime::Result;
use uuid::Uuid;

use crate::flight::find_pipeline;
use crate::turn::Turn;

/// Timers that are this close are skipped side by side.
const SKIP_SLACK_MILLISECONDS: i64 = 1000;
const FAMILY: &str = "FROM flights own JOIN runs USING (run_id) WHERE root = ?1 AND owner IS NOT NULL";
/// It has something to do before the time `?2`, or a child has ended and it has not heard of that yet.
const IS_BUSY: &str = "idle_until < ?2 OR children >
    (SELECT count(*) FROM flights child JOIN runs its USING (run_id) WHERE child.parent = own.run_id AND its.owner IS NOT NULL)";
/// Those that have a place in the `concurrency` of the outer run's pipeline.
const HOLDERS: &str = "FROM runs holder WHERE holder.owner IS NOT NULL AND holder.status <> 'Queued'
    AND holder.environment = runs.environment AND lower(holder.pipeline) = lower(runs.pipeline)";

impl Turn<'_> {
    /// `until` is in milliseconds.
    pub fn may_skip_to(&self, until: i64) -> Result<bool> {
        self.flight.publish(self.history)?;
        // Other families do not share this one's clock.
        let waits_for_others = format!("status = 'Queued' AND NOT EXISTS (SELECT 1 {HOLDERS} AND holder.root = ?1)");
        let earlier = format!("SELECT 1 {FAMILY} AND ({IS_BUSY} OR ({waits_for_others})) LIMIT 1");
        Ok(self.history.sql.one(&earlier, &[&self.flight.origin.root, &(until - SKIP_SLACK_MILLISECONDS)])?.is_none())
    }

    /// Whether this queued run must give way: its family, and all families that hold what it waits for, wait only
    /// for one another. Each sees the same victim.
    pub fn must_give_way(&self) -> Result<bool> {
        let (sql, mut roots) = (&self.history.sql, IndexSet::from([self.flight.origin.root]));
        let (mut victim, mut seen) = (None::<(i64, i64, Uuid)>, 0);
        while let Some(root) = roots.get_index(seen).copied() {
            if sql.one(&format!("SELECT 1 {FAMILY} AND ({IS_BUSY}) LIMIT 1"), &[&root, &i64::MAX])?.is_some() {
                return Ok(false);
            }
            let queued = format!(
                "SELECT run_id, number, CAST(CASE WHEN recurs_in IS NULL THEN 0 ELSE 1 END AS BIGINT), pipeline, parent
                 {FAMILY} AND status = 'Queued'"
            );
            for row in sql.all(&queued, &[&root])? {
                let holders =
                    format!("SELECT holder.root {} AND runs.run_id = ?1", HOLDERS.replace("FROM", "FROM runs,"));
                let holders = sql.all(&holders, &[&row.id(0)])?;
                let places = find_pipeline(&self.flight.factory, row.text(3)).ok().and_then(|found| found.concurrency);
                if holders.len() < places.unwrap_or(1) as usize {
                    return Ok(false);
                }
                roots.extend(holders.iter().map(|holder| holder.id(0)));
                victim = victim.max(row.optional(4).map(|_| (row.int(2), row.int(1), row.id(0))));
            }
            seen += 1;
        }
        Ok(victim.is_some_and(|(.., run_id)| run_id == self.flight.id()))
    }
}
