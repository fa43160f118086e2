//! Child runs. Each has a workflow of its own, and wakes its parent when it has ended.

use pipeshed_factory::Pipeline;
use pipeshed_flow::{AttemptId, Event, Failure, Request};
use pipeshed_runtime::Result;
use pipeshed_runtime::admission::{Lineage, Recursion, deadlocked};
use uuid::Uuid;

use crate::admission;
use crate::flight::{self, Origin, find_pipeline};
use crate::turn::Turn;

impl Turn<'_> {
    pub fn start_child(&mut self, attempt: AttemptId, mut request: Request) -> Result<()> {
        // A recalled run asks again for the children that it has.
        if !self.history.has(request.run_id)? {
            let waits = self.flight.run.as_ref().is_some_and(|run| run.state().waits_for_child(attempt));
            let ancestors =
                [&self.flight.origin.ancestors[..], &[(self.flight.pipeline.definition.name.clone(), waits)]].concat();
            self.history.place_child_rerun(&mut request)?;
            let origin = Origin { request, ancestors, secrets: self.flight.secrets(), ..self.flight.origin.clone() };
            if let Some(message) =
                self.refusal(&origin, &*find_pipeline(&self.flight.factory, &origin.request.pipeline)?)?
            {
                self.events.push_back(Event::ChildRefused(attempt, Failure::new("BadRequest", message)));
                return Ok(());
            }
            let flight = &mut *self.flight;
            flight.ledger.to_wake.push(origin.request.run_id);
            flight.write_facts(self.history)?;
            flight::accept(
                self.history,
                &mut flight.writer,
                (&flight.factory, flight.definitions.clone()),
                origin,
                &flight.clock,
            )?;
        }
        self.events.push_back(Event::ChildAccepted(attempt));
        Ok(())
    }

    fn refusal(&self, child: &Origin, pipeline: &Pipeline) -> Result<Option<String>> {
        let waiting = child.ancestors.iter().rev().take_while(|(_, waits)| *waits);
        let places_held = waiting.filter(|(name, _)| **name == *pipeline.name()).count();
        if pipeline.concurrency.is_some_and(|concurrency| places_held >= concurrency as usize) {
            return Ok(Some(deadlocked(pipeline)));
        }
        let (sql, mut above) = (&self.history.sql, None);
        for (name, _) in &child.ancestors {
            above = Some(Lineage::of(&*find_pipeline(&self.flight.factory, name)?, above.as_ref()));
        }
        let (lineage, mut recursion) = (Lineage::of(pipeline, above.as_ref()), Recursion::default());
        if lineage.is_recursive {
            recursion.live = sql.int("SELECT count(*) FROM flights WHERE recurs_in = ?1", &[&child.root])? as usize;
            recursion.refusal =
                sql.one("SELECT message FROM halts WHERE root = ?1", &[&child.root])?.map(|row| row.text(0).to_owned());
        }
        match recursion.enter(&lineage) {
            Ok(()) => admission::refusal(self.history, self.environment, pipeline),
            Err(message) => sql
                .execute("INSERT INTO halts VALUES (?1, ?2) ON CONFLICT DO NOTHING", &[&child.root, &message])
                .map(|()| Some(message)),
        }
    }

    pub fn hear_of_children(&mut self) -> Result<()> {
        let awaited = Vec::from_iter(self.flight.run.iter().flat_map(|run| run.state().children()));
        if awaited.is_empty() {
            return Ok(());
        }
        let (sql, ids) = (&self.history.sql, serde_json::to_string(&Vec::from_iter(awaited.iter().map(|(_, id)| id)))?);
        let ended = format!(
            "SELECT run_id, updated, pipeline, (SELECT count(*) FROM deadlocked WHERE parent = ?2 AND deadlocked.run_id = runs.run_id)
             FROM runs WHERE run_id IN {} AND owner IS NULL ORDER BY updated",
            sql.items_of(1)
        );
        for row in sql.all(&ended, &[&ids, &self.flight.id()])? {
            if let Some(at) = row.text(1).parse().ok().filter(|_| self.flight.origin.skips_waits) {
                self.flight.clock.skip_to(at);
            }
            let attempt = awaited.iter().find(|(_, child)| *child == row.id(0)).map(|(attempt, _)| *attempt);
            if row.int(3) > 0 {
                let failure =
                    Failure::new("BadRequest", deadlocked(&*find_pipeline(&self.flight.factory, row.text(2))?));
                self.events.extend(attempt.map(|attempt| Event::ChildRefused(attempt, failure)));
                continue;
            }
            self.events.extend(
                attempt
                    .zip(self.history.result(row.id(0))?)
                    .map(|(attempt, result)| Event::ChildEnded(attempt, result)),
            );
        }
        Ok(())
    }

    pub fn cancel_child(&mut self, child: Uuid) -> Result<()> {
        self.flight.ledger.to_wake.push(child);
        self.history.ask_to_cancel(child, true)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.flight.ledger.to_wake.extend(self.flight.origin.waiting_parent());
        self.flight.has_ended = true;
        self.flight.write_facts(self.history).and_then(|()| self.wake_the_queue())
    }
}
