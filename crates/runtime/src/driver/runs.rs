//! How runs come into the driver and leave it: started, rerun, resumed, cancelled and finished.

use std::collections::HashMap;
use std::sync::Arc;

use pipeshed_activities::Secrets;
use pipeshed_factory::{Factory, Pipeline};
use pipeshed_flow::{Event, Fact, Failure, Output, Request, Run, RunResult, State};
use uuid::Uuid;

use super::admission::{self, Lineage, Slot};
use super::{AttemptKey, Engine};
use crate::history::Definitions;
use crate::{Error, Result};

/// What a run shares with all that descend from it.
pub struct Family {
    factory: Arc<Factory>,
    definitions: Definitions,
}

/// A run that has been accepted.
pub struct Ticket {
    pub request: Request,
    pub pipeline: Arc<Pipeline>,
    pub lineage: Arc<Lineage>,
    pub secrets: Secrets,
    root: Uuid,
    family: Arc<Family>,
    /// The ExecutePipeline that waits for it.
    parent: Option<AttemptKey>,
    /// Where it was when its process ended.
    state: Option<Box<State>>,
}

pub struct Live {
    pub run: Run,
    pub ticket: Ticket,
    pub is_ready: bool,
    slot: Option<Slot>,
}

/// The outer result is the driver's, which cannot go on after an error. The inner one is the asker's.
type Answer = Result<Result<()>>;

impl Family {
    fn pipeline(&self, name: &str) -> Result<Arc<Pipeline>> {
        self.factory.pipelines.get(name).cloned().ok_or_else(|| Error::Other(format!("There is no pipeline '{name}'.")))
    }
}

impl Engine<'_> {
    pub(super) fn start_family(&mut self, factory: Arc<Factory>, request: Request) -> Answer {
        let Some(pipeline) = factory.pipelines.get(&request.pipeline).cloned() else {
            return Ok(Err(Error::Other(format!("There is no pipeline '{}'.", request.pipeline))));
        };
        if self.writer.has(self.driver.history, request.run_id)? {
            return Ok(Ok(()));
        }
        if let Err(message) = self.gates.check_room(&pipeline) {
            return Ok(Err(Error::Throttled(message)));
        }
        let known = self.families.remove(pipeline.name()).filter(|known| Arc::ptr_eq(&known.factory, &factory));
        let family = known.unwrap_or_else(|| {
            Arc::new(Family { definitions: self.writer.seal_definitions(&factory.record(&pipeline)), factory })
        });
        self.families.insert(pipeline.definition.name.clone(), family.clone());
        let (root, lineage, secrets) = (request.run_id, Lineage::of(&pipeline, None), Secrets::default());
        self.accept(Ticket { request, pipeline, lineage, secrets, root, family, parent: None, state: None }).map(Ok)
    }

    pub(super) fn start_child(&mut self, parent: AttemptKey, mut request: Request) -> Result<()> {
        let (run_id, attempt) = parent;
        if let Some(result) = self.adopted.remove(&request.run_id) {
            self.events.push_back((run_id, Event::ChildAccepted(attempt)));
            self.events.extend(result.map(|result| (run_id, Event::ChildEnded(attempt, result))));
            return Ok(());
        }
        let Ticket { root, family, secrets, lineage, .. } = &self.runs[&run_id].ticket;
        let (root, family, secrets, pipeline) =
            (*root, family.clone(), secrets.clone(), family.pipeline(&request.pipeline)?);
        let lineage = Lineage::of(&pipeline, Some(lineage));
        if let Err(message) = self.gates.check_room(&pipeline).and_then(|()| self.recursion.enter(&lineage)) {
            self.events.push_back((run_id, Event::ChildRefused(attempt, Failure::new("BadRequest", message))));
            return Ok(());
        }
        self.driver.history.place_child_rerun(&mut request)?;
        self.events.push_back((run_id, Event::ChildAccepted(attempt)));
        self.accept(Ticket { request, pipeline, lineage, secrets, root, family, parent: Some(parent), state: None })
    }

    fn accept(&mut self, ticket: Ticket) -> Result<()> {
        let Ticket { request, pipeline, family, .. } = &ticket;
        let (definitions, now) = (family.definitions.clone(), self.driver.clock.now());
        self.writer.accept(&family.factory.name, pipeline, request, ticket.root, definitions, now);
        self.admit(ticket)
    }

    fn admit(&mut self, ticket: Ticket) -> Result<()> {
        if ticket.pipeline.concurrency.is_none() {
            return self.start(ticket, None);
        }
        match self.gates.enter(ticket)? {
            Ok((ticket, slot)) => self.start(ticket, Some(slot)),
            Err(pipeline) => {
                self.driver.observer.run_queued(pipeline.name());
                Ok(())
            }
        }
    }

    pub(super) fn start(&mut self, mut ticket: Ticket, slot: Option<Slot>) -> Result<()> {
        let (id, tick, mut output) = (ticket.request.run_id, self.tick(), Output::default());
        let (factory, pipeline) = (ticket.family.factory.clone(), ticket.pipeline.clone());
        let reuse = self.driver.history.reuse(&ticket.request, &pipeline)?;
        let run = match ticket.state.take() {
            Some(state) => Run::resume(factory, pipeline, *state, reuse, tick, &mut output),
            None => Run::start(factory, pipeline, &ticket.request, reuse, tick, &mut output),
        };
        ticket.secrets.remember(run.state().system());
        self.runs.insert(id, Live { run, ticket, is_ready: false, slot });
        self.absorb(id, output)
    }

    pub(super) fn resume_family(&mut self, run_id: Uuid) -> Answer {
        match self.recall(run_id) {
            Ok(tickets) => tickets
                .into_iter()
                .try_for_each(|ticket| self.admit(ticket))
                .and_then(|()| self.heed_cancellations())
                .map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }

    /// Claims a family's runs, and rebuilds each from its facts.
    fn recall(&mut self, run_id: Uuid) -> Result<Vec<Ticket>> {
        let (history, own) = (self.driver.history, self.driver.executor.connections.environment.name());
        history.check_environment(run_id, &own)?;
        let (root, record) = (history.root_of(run_id)?, history.definitions(run_id)?);
        let definitions = self.writer.seal_definitions(&record);
        let known = self.recalled.entry(definitions.digest().to_owned()).or_default();
        let family = known
            .upgrade()
            .unwrap_or_else(|| Arc::new(Family { factory: Factory::from_record(&record).into(), definitions }));
        *known = Arc::downgrade(&family);
        let (mut tickets, mut parents, secrets) = (Vec::new(), HashMap::new(), Secrets::default());
        for run_id in history.claim(root, &self.writer.owner)? {
            let pipeline = family.pipeline(&history.record(run_id)?.pipeline_name)?;
            let (mut state, mut request) =
                (State::default(), Request::new(run_id, pipeline.definition.name.clone(), Default::default()));
            for fact in history.facts(run_id)? {
                state.apply(&pipeline, &fact);
                self.driver.observer.recalled(run_id, &fact);
                if let Fact::Requested(own) = fact {
                    request = *own;
                }
            }
            let (parent, above) = parents.remove(&run_id).unzip();
            let lineage = Lineage::of(&pipeline, above.as_ref());
            self.recursion.count(&lineage);
            for (attempt, child) in state.children() {
                if history.has(child)? {
                    parents.insert(child, ((run_id, attempt), lineage.clone()));
                    self.adopted.insert(child, history.result(child)?);
                }
            }
            self.writer.reopen(history, run_id, root, family.definitions.clone())?;
            let (state, family, secrets) = (state.has_started().then(|| state.into()), family.clone(), secrets.clone());
            tickets.push(Ticket { request, pipeline, lineage, secrets, root, family, parent, state });
        }
        Ok(tickets)
    }

    /// Says whether the run is this driver's.
    pub(super) fn cancel(&mut self, run_id: Uuid, recursive: bool) -> Result<bool> {
        if !self.runs.contains_key(&run_id) {
            let Some(queued) = self.gates.take(run_id) else { return Ok(false) };
            self.start(queued, None)?;
        }
        // Events come before steps, so a run that was queued ends without starting an activity.
        self.events.push_back((run_id, Event::Cancel { recursive }));
        Ok(true)
    }

    pub(super) fn cancel_all(&mut self) -> Result<()> {
        self.gates.take_all().into_iter().try_for_each(|ticket| self.start(ticket, None))?;
        self.events.extend(self.runs.keys().map(|id| (*id, Event::Cancel { recursive: true })));
        Ok(())
    }

    pub(super) fn break_deadlock(&mut self, ticket: Ticket) -> Result<()> {
        let failure = Failure::new("BadRequest", admission::deadlocked(&ticket.pipeline));
        self.events.extend(ticket.parent.map(|(run, attempt)| (run, Event::ChildRefused(attempt, failure))));
        self.events.push_back((ticket.request.run_id, Event::Cancel { recursive: true }));
        self.start(ticket, None)
    }

    pub(super) fn finish(&mut self, id: Uuid, result: RunResult) {
        let Live { ticket, slot, .. } = self.runs.remove(&id).expect("the run is live");
        self.recursion.leave(&ticket.lineage);
        slot.into_iter().for_each(|slot| self.gates.release(&ticket.pipeline, slot));
        match (self.adopted.get_mut(&id), ticket.parent.filter(|(parent, _)| self.runs.contains_key(parent))) {
            (Some(kept), _) => *kept = Some(result),
            (None, Some((parent, attempt))) => self.events.push_back((parent, Event::ChildEnded(attempt, result))),
            (None, None) => self.writer.forget_shared(),
        }
    }
}
