//! A pipeline's `concurrency`, across all workers.

use pipeshed_factory::Pipeline;
use pipeshed_runtime::admission::{MAX_QUEUED, throttled};
use pipeshed_runtime::{History, Result};

use crate::turn::Turn;

const UNFINISHED: &str = "FROM runs WHERE owner IS NOT NULL AND environment = ?1 AND lower(pipeline) = lower(?2)";

/// Why the pipeline takes no further run, if it does not.
pub fn refusal(history: &History, environment: &str, pipeline: &Pipeline) -> Result<Option<String>> {
    let Some(concurrency) = pipeline.concurrency else { return Ok(None) };
    let count = history.sql.int(&format!("SELECT count(*) {UNFINISHED}"), &[&environment, &pipeline.name()])?;
    Ok((count as usize >= concurrency as usize + MAX_QUEUED).then(throttled))
}

impl Turn<'_> {
    /// Until this turn is committed, no other run of the pipeline starts or ends. None without a `concurrency`.
    fn lock_queue(&self) -> Result<Option<i64>> {
        let pipeline = &self.flight.pipeline;
        let lock = |count: u32| {
            self.history
                .sql
                .lock(&format!("pipeshed {}/{}", self.environment, pipeline.name().to_lowercase()))
                .map(|()| count.into())
        };
        pipeline.concurrency.map(lock).transpose()
    }

    /// Runs start in the order in which they were accepted.
    pub fn may_start(&mut self) -> Result<bool> {
        let Some(concurrency) = self.lock_queue()? else { return Ok(true) };
        let (sql, flight) = (&self.history.sql, &*self.flight);
        let ahead = format!(
            "SELECT count(*) {UNFINISHED} AND (status <> 'Queued' OR number < (SELECT number FROM runs WHERE run_id = ?3))"
        );
        let free = concurrency - sql.int(&ahead, &[&self.environment, &flight.pipeline.name(), &flight.id()])?;
        if free > 0 && flight.origin.skips_waits && flight.turns > 0 {
            // It takes the place that has been free longest, whose last run had a clock of its own.
            let ended = "SELECT updated FROM runs WHERE root = ?1 AND pipeline = ?2 AND owner IS NULL ORDER BY updated DESC LIMIT 1 OFFSET ?3";
            let freed = sql.one(ended, &[&flight.origin.root, &flight.pipeline.name(), &(free - 1)])?;
            freed.and_then(|row| row.text(0).parse().ok()).into_iter().for_each(|at| flight.clock.skip_to(at));
        }
        Ok(free > 0)
    }

    pub fn wake_the_queue(&mut self) -> Result<()> {
        let Some(concurrency) = self.lock_queue()? else { return Ok(()) };
        let first = format!("SELECT run_id {UNFINISHED} AND status = 'Queued' ORDER BY number LIMIT ?3");
        let rows = self.history.sql.all(&first, &[&self.environment, &self.flight.pipeline.name(), &concurrency])?;
        self.flight.ledger.to_wake.extend(rows.iter().map(|row| row.id(0)));
        Ok(())
    }
}
