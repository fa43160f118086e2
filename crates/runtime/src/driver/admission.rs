//! Whether a run may start: a pipeline's `concurrency`, and the limits on pipelines that call themselves.

use std::collections::VecDeque;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use pipeshed_factory::Pipeline;
use uuid::Uuid;

use super::Ticket;

/// Azure's limit, which changes results.
pub const MAX_QUEUED: usize = 100;
const MAX_DEPTH: usize = 200;
/// Runs under way that have their own pipeline among their ancestors.
const MAX_RECURSIVE_RUNS: usize = 10_000;

pub fn throttled() -> String {
    format!(
        "Pipeline execution throttled. If the concurrency value is set for a pipeline, a maximum of \
         {MAX_QUEUED} runs will be queued for execution."
    )
}

pub fn deadlocked(pipeline: &Pipeline) -> String {
    format!("The 'concurrency' of '{}' is used up by runs that wait for this one.", pipeline.name())
}

/// A run's pipeline, and those of its ancestors.
pub struct Lineage {
    pipeline: Arc<str>,
    parent: Option<Arc<Lineage>>,
    depth: usize,
    pub is_recursive: bool,
}

impl Lineage {
    pub fn of(pipeline: &Pipeline, parent: Option<&Arc<Lineage>>) -> Arc<Lineage> {
        let pipeline = pipeline.definition.name.clone();
        let is_recursive =
            std::iter::successors(parent, |each| each.parent.as_ref()).any(|each| each.pipeline == pipeline);
        Arc::new(Lineage {
            pipeline,
            parent: parent.cloned(),
            depth: parent.map_or(0, |parent| parent.depth + 1),
            is_recursive,
        })
    }
}

#[derive(Default)]
pub struct Recursion {
    pub live: usize,
    /// Once a limit is hit, all further recursion is refused. A loop that goes on after a failure would
    /// otherwise try every branch of a tree that is 200 deep.
    pub refusal: Option<String>,
}

impl Recursion {
    pub fn enter(&mut self, lineage: &Lineage) -> Result<(), String> {
        let name = &lineage.pipeline;
        if lineage.depth > MAX_DEPTH {
            self.refusal = Some(format!(
                "Child pipelines nest deeper than the limit of {MAX_DEPTH}. Does '{name}' call itself without end?"
            ));
        } else if self.live >= MAX_RECURSIVE_RUNS {
            self.refusal =
                Some(format!("'{name}' calls itself past the limit of {MAX_RECURSIVE_RUNS} such runs at once."));
        }
        match &self.refusal {
            Some(refusal) if lineage.is_recursive || lineage.depth > MAX_DEPTH => Err(refusal.clone()),
            _ => {
                self.count(lineage);
                Ok(())
            }
        }
    }

    pub fn count(&mut self, lineage: &Lineage) {
        self.live += usize::from(lineage.is_recursive);
    }

    pub fn leave(&mut self, lineage: &Lineage) {
        self.live -= usize::from(lineage.is_recursive);
        self.refusal.take_if(|_| self.live == 0 && lineage.depth == 0);
    }
}

/// One of a pipeline's places. It is a lock on a file, so it holds across processes and ends with its process.
pub(super) struct Slot {
    _lock: File,
}

#[derive(Default)]
struct Gate {
    queue: VecDeque<Ticket>,
    /// The slots that this process holds.
    held: u32,
}

pub(super) struct Gates {
    folder: PathBuf,
    gates: IndexMap<Arc<str>, Gate>,
    /// A slot may have come free.
    has_news: bool,
}

impl Gates {
    pub fn new(state_folder: &Path) -> Gates {
        Gates { folder: state_folder.join("slots"), gates: IndexMap::new(), has_news: false }
    }

    pub fn is_empty(&self) -> bool {
        self.gates.values().all(|gate| gate.queue.is_empty())
    }

    /// A run waits for other processes alone, and those do not share this one's clock.
    pub fn is_held_elsewhere(&self) -> bool {
        self.gates.values().any(|gate| gate.held == 0 && !gate.queue.is_empty())
    }

    pub fn has_news(&self) -> bool {
        self.has_news && !self.is_empty()
    }

    pub fn look_again(&mut self) {
        self.has_news = true;
    }

    pub fn check_room(&self, pipeline: &Pipeline) -> Result<(), String> {
        match self.gates.get(pipeline.name()) {
            Some(gate) if gate.queue.len() >= MAX_QUEUED => Err(throttled()),
            _ => Ok(()),
        }
    }

    /// Gives the ticket back with a slot, or queues it and gives its pipeline.
    pub(super) fn enter(&mut self, ticket: Ticket) -> io::Result<Result<(Ticket, Slot), Arc<Pipeline>>> {
        let pipeline = ticket.pipeline.clone();
        let gate = self.gates.entry(pipeline.definition.name.clone()).or_default();
        gate.queue.push_back(ticket);
        let admitted = if gate.queue.len() == 1 { gate.admit(&self.folder)? } else { None };
        Ok(admitted.ok_or(pipeline))
    }

    /// The next queued run that can start now.
    pub(super) fn admit(&mut self) -> io::Result<Option<(Ticket, Slot)>> {
        let gates = self.gates.values_mut().filter(|_| self.has_news);
        let admitted = gates.map(|gate| gate.admit(&self.folder)).find_map(Result::transpose).transpose()?;
        self.has_news = admitted.is_some();
        Ok(admitted)
    }

    pub fn release(&mut self, pipeline: &Pipeline, slot: Slot) {
        drop(slot);
        self.gates[pipeline.name()].held -= 1;
        self.has_news = true;
    }

    pub(super) fn take(&mut self, run_id: Uuid) -> Option<Ticket> {
        let remove =
            |gate: &mut Gate| gate.queue.remove(gate.queue.iter().position(|ticket| ticket.request.run_id == run_id)?);
        self.gates.values_mut().find_map(remove)
    }

    pub(super) fn take_all(&mut self) -> Vec<Ticket> {
        self.gates.values_mut().flat_map(|gate| gate.queue.drain(..)).collect()
    }

    /// For when nothing runs here and no timer is set: a queued run that no other process can let in either.
    pub(super) fn take_deadlocked(&mut self) -> Option<Ticket> {
        let waits_for_others =
            |gate: &Gate| gate.queue.front().is_some_and(|first| first.pipeline.concurrency > Some(gate.held));
        if self.gates.values().any(waits_for_others) {
            return None;
        }
        let deepest = self
            .gates
            .values()
            .flat_map(|gate| &gate.queue)
            .max_by_key(|ticket| (ticket.lineage.is_recursive, ticket.lineage.depth));
        self.take(deepest?.request.run_id)
    }
}

impl Gate {
    fn admit(&mut self, folder: &Path) -> io::Result<Option<(Ticket, Slot)>> {
        let Some(first) = self.queue.front().filter(|first| first.pipeline.concurrency > Some(self.held)) else {
            return Ok(None);
        };
        let name = blake3::hash(first.pipeline.name().to_lowercase().as_bytes()).to_hex();
        fs::create_dir_all(folder)?;
        for index in 0..first.pipeline.concurrency.unwrap_or(0) {
            let file = File::create(folder.join(format!("{}-{index}", &name[..16])))?;
            match file.try_lock() {
                Ok(()) => {
                    self.held += 1;
                    return Ok(self.queue.pop_front().map(|ticket| (ticket, Slot { _lock: file })));
                }
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }
}
