//! A driver with its history, definitions and triggers.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use pipeshed_connect::{Clock, Connections, http};
use pipeshed_expr::Value;
use pipeshed_factory::{Pipeline, masked};
use pipeshed_flow::{Request, Status};
use pipeshed_project::{Project, Refusal};
use pipeshed_runtime::{Handle, Histories, History, RunDetails, RunRecord};
use pipeshed_triggers::{NotStarted, Runs, Triggers};
use uuid::Uuid;

use crate::{Answer, Call, Definitions, Fault, Loaded, Result};

/// A run that is asked for right after an edit gets that edit.
pub const FRESH: Duration = Duration::from_millis(25);

pub enum Reader {
    /// Through the driver, whose history may be in memory.
    Driver,
    /// Beside it, so that no query holds up a run.
    Own(Arc<Histories>),
}

pub struct Engine {
    pub handle: Handle,
    pub definitions: Definitions,
    pub triggers: Triggers,
    pub connections: Arc<Connections>,
    pub clock: Clock,
    reader: Reader,
    /// The last large run whose activities were asked for, since its next page will be.
    pub(crate) last_read: Mutex<Option<Arc<RunDetails>>>,
}

impl Engine {
    /// For as long as the result lives, pipelines that call the management API about their factory reach it.
    pub fn new(definitions: Definitions, handle: Handle, reader: Reader, clock: Clock) -> Arc<Engine> {
        let connections = definitions.current(Duration::MAX).running.connections.clone();
        let engine = Arc::new(Engine {
            handle,
            definitions,
            triggers: Triggers::new(connections.clone()),
            connections,
            clock,
            reader,
            last_read: Mutex::default(),
        });
        engine.connections.http.engine.get_or_init(|| Arc::<Engine>::downgrade(&engine));
        engine
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn read<T: Send + 'static>(
        &self,
        look: impl FnOnce(&History) -> pipeshed_runtime::Result<T> + Send + 'static,
    ) -> Result<T> {
        match &self.reader {
            Reader::Own(histories) => Ok(histories.with(look)?),
            Reader::Driver => Ok(pollster::block_on(self.handle.look(look))??),
        }
    }

    pub fn details(&self, run_id: Uuid) -> Result<RunDetails> {
        self.read(move |history| history.details(run_id)).map(without_credentials)
    }

    /// The id of a run that there is.
    pub fn find_run(&self, id: &str) -> Result<Uuid> {
        let missing = || Fault::missing(format!("There is no run '{id}'."));
        let run_id = id.parse().map_err(|_| missing())?;
        self.read(move |history| history.has(run_id))?.then_some(run_id).ok_or_else(missing)
    }

    /// Returns once the run is on disk.
    pub fn start(&self, project: &Project, request: Request) -> Result<Answer> {
        let run_id = request.run_id.to_string();
        pollster::block_on(self.handle.start(project.factory.clone(), request))?;
        Answer::json(&pipeshed_expr::object! { "runId" => run_id })
    }

    /// As its triggers see it.
    pub fn runs<'a>(&'a self, loaded: &'a Loaded) -> impl Runs {
        TriggeredRuns(self, loaded)
    }
}

/// Beyond what history hides: those that are written in its definitions.
pub fn without_credentials(details: RunDetails) -> RunDetails {
    let mut details = RunDetails { record: shown(details.record), ..details };
    details.activity_runs.iter_mut().for_each(|attempt| attempt.input = masked(&attempt.input));
    details
}

pub fn shown(mut record: RunRecord) -> RunRecord {
    let parameters =
        masked(&Value::object(record.parameters.iter().map(|(name, text)| (name.clone(), text.as_str().into()))));
    record.parameters = parameters
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, text)| (name.clone(), text.to_text().into_owned()))
        .collect();
    record
}

impl Loaded {
    pub(crate) fn prepare(&self, name: &str) -> std::result::Result<&Arc<Pipeline>, Refusal> {
        let pipeline = self.running.find_pipeline(name)?;
        if !self.ready.lock().contains(pipeline.name()) {
            self.running.check_ready(pipeline)?;
            self.ready.lock().insert(pipeline.definition.name.clone());
        }
        if !self.running.factory.needs(pipeline).resources.is_empty() {
            self.running.connections.state.refresh()?;
            self.running.prepare_services(pipeline)?;
        }
        Ok(pipeline)
    }
}

impl http::Engine for Engine {
    fn is_named(&self, factory: &str) -> bool {
        pipeshed_expr::same_name(&self.definitions.current(Duration::MAX).running.factory.name, factory)
    }

    fn answer_pipeline(&self, request: &http::Request) -> (u16, Vec<u8>) {
        let [if_match, if_none_match] =
            ["if-match", "if-none-match"].map(|name| request.headers.get(name).and_then(|value| value.to_str().ok()));
        let call = Call {
            method: request.method.as_str(),
            url: &request.url,
            if_match,
            if_none_match,
            body: &request.body,
            may_change: true,
        };
        let answer = self.answer(&call).unwrap_or_else(Answer::from);
        (answer.status, answer.body)
    }
}

struct TriggeredRuns<'a>(&'a Engine, &'a Loaded);

impl Runs for TriggeredRuns<'_> {
    fn start(&self, requests: Vec<Request>) -> Vec<std::result::Result<(), NotStarted>> {
        let (TriggeredRuns(engine, loaded), mut prepared) = (self, std::collections::HashMap::new());
        let ask = |request: Request| {
            let is_ready = prepared
                .entry(request.pipeline.clone())
                .or_insert_with(|| loaded.prepare(&request.pipeline).map(drop))
                .clone();
            is_ready.map(|()| engine.handle.start(loaded.running.factory.clone(), request))
        };
        let asked = Vec::from_iter(requests.into_iter().map(ask));
        let answer = |asked: std::result::Result<_, Refusal>| match asked.map(pollster::block_on) {
            Ok(Ok(())) => Ok(()),
            Ok(Err(error @ pipeshed_runtime::Error::Other(_))) => Err(NotStarted::Refused(error.to_string())),
            Ok(Err(error)) => Err(NotStarted::Busy(error.to_string())),
            Err(refusal) => Err(NotStarted::Refused(refusal.to_string())),
        };
        asked.into_iter().map(answer).collect()
    }

    fn status(&self, run_id: Uuid) -> pipeshed_triggers::Result<Option<(Status, String)>> {
        let record = self.0.read(move |history| history.has(run_id)?.then(|| history.record(run_id)).transpose());
        Ok(record
            .map_err(|fault| pipeshed_triggers::Error::Refused(fault.message))?
            .map(|record| (record.status, record.message)))
    }
}
