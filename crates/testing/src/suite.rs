//! Finds tests, and runs them side by side.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use pipeshed_connect::{Clock, Connections, Control, Environment, Sandbox, StateFolder};
use pipeshed_expr::MASK;
use pipeshed_factory::{Factory, factory_folder};
use pipeshed_project::{Project, Refusal};
use serde::Serialize;

use crate::coverage::{Reached, Unreached};
use crate::expectations;
use crate::format::Test;
use crate::setup::World;
use crate::trial::Trial;

const MOST_FACTORIES: usize = 32;

pub struct Suite {
    path: PathBuf,
    environment: String,
    /// Without any test's mocks.
    pub(crate) project: Project,
    /// By what a test changes of the definitions.
    factories: Mutex<HashMap<String, Arc<Factory>>>,
    scratch: tempfile::TempDir,
    trials: AtomicUsize,
}

#[derive(Serialize)]
pub struct Verdict {
    pub name: String,
    pub file: PathBuf,
    pub pipeline: Option<String>,
    pub description: Option<String>,
    pub seconds: f64,
    /// Empty if it passed.
    pub failures: Vec<String>,
}

#[derive(Serialize)]
pub struct Results {
    pub passed: usize,
    pub failed: usize,
    pub seconds: f64,
    pub tests: Vec<Verdict>,
    pub unreached: Vec<Unreached>,
}

impl Suite {
    /// `path` and `environment` are what `project` was loaded from.
    pub fn new(project: Project, path: &Path, environment: &str) -> std::io::Result<Suite> {
        let (scratch, (factories, trials)) =
            (tempfile::Builder::new().prefix("pipeshed-test-").tempdir()?, Default::default());
        Ok(Suite { path: path.to_owned(), environment: environment.to_owned(), project, factories, scratch, trials })
    }

    pub fn usual_folder(&self) -> PathBuf {
        self.project.connections.state.factory_folder.join("tests")
    }

    /// A test's name is its path from `place`, without `.toml`.
    pub fn run(&self, place: &Path, filter: Option<&str>) -> Result<Results, String> {
        let (started, mut files) = (Instant::now(), Vec::new());
        let walk = walkdir::WalkDir::new(place).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk
            .filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '~']))
        {
            let entry = entry.map_err(|error| format!("There are no tests to read: {error}."))?;
            let relative = entry
                .path()
                .strip_prefix(place)
                .ok()
                .filter(|_| entry.depth() > 0)
                .unwrap_or(entry.file_name().as_ref());
            let name = relative.with_extension("").to_string_lossy().replace('\\', "/");
            let is_test = entry.file_type().is_file()
                && (entry.depth() == 0
                    // Windows hides the extension that Notepad adds.
                    || [".toml", ".toml.txt"].iter().any(|ending| relative.to_string_lossy().to_lowercase().ends_with(ending)));
            if is_test && filter.is_none_or(|part| name.to_lowercase().contains(&part.to_lowercase())) {
                files.push((name, entry.into_path()));
            }
        }
        if files.is_empty() {
            return Err(format!(
                "{} has no test{}.",
                place.display(),
                filter.map(|part| format!(" with '{part}' in its name")).unwrap_or_default()
            ));
        }

        let (queue, done) = (Mutex::new(files.into_iter()), Mutex::new((Vec::new(), Reached::default())));
        let work = || {
            for (name, file) in std::iter::from_fn(|| queue.lock().next()) {
                let ((verdict, reached), mut done) = (self.run_one(name, file), done.lock());
                done.0.push(verdict);
                done.1.add(reached);
            }
        };
        // Twice the cores, since a test also waits for disks and commands.
        let threads = 2 * std::thread::available_parallelism().map_or(1, usize::from);
        std::thread::scope(|scope| {
            (0..threads)
                .try_for_each(|_| std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).map(drop))
        })
        .map_err(|error| error.to_string())?;
        let (mut tests, reached) = done.into_inner();
        tests.sort_by(|left, right| left.file.cmp(&right.file));
        let passed = tests.iter().filter(|test| test.failures.is_empty()).count();
        Ok(Results {
            passed,
            failed: tests.len() - passed,
            seconds: started.elapsed().as_secs_f64(),
            tests,
            unreached: reached.rest(&self.project.factory),
        })
    }

    fn run_one(&self, name: String, file: PathBuf) -> (Verdict, Reached) {
        let (started, mut reached) = (Instant::now(), Reached::default());
        let test =
            pipeshed_factory::read_text(&file).map_err(|error| format!("{error}.")).and_then(|text| Test::parse(&text));
        let judge = |world: &World<'_>, trial: &Trial| {
            reached = Reached::of(&world.project.factory, trial);
            let secrets = world.project.connections.secrets();
            let hide = |text: String| {
                secrets.iter().filter(|secret| secret.len() > 3).fold(text, |text, secret| text.replace(secret, MASK))
            };
            Ok(expectations::failures(world, trial)?.into_iter().map(hide).collect())
        };
        let failures = match &test {
            Ok(test) => {
                self.try_out(test, &file.with_file_name(""), judge).unwrap_or_else(|refusal| vec![refusal.to_string()])
            }
            Err(problem) => vec![format!("{}: {problem}", file.display())],
        };
        let (pipeline, description) = test.map(|test| (Some(test.pipeline), test.description)).unwrap_or_default();
        (Verdict { name, file, pipeline, description, seconds: started.elapsed().as_secs_f64(), failures }, reached)
    }

    /// The stand-ins are there for as long as `look` takes.
    pub(crate) fn try_out<T>(
        &self,
        test: &Test,
        folder: &Path,
        look: impl FnOnce(&World<'_>, &Trial) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let scratch = self.scratch.path().join(self.trials.fetch_add(1, Ordering::Relaxed).to_string());
        let mut control = Control::default();
        control.clock = Clock::stopped_at(test.start_time()?);
        let world = World { test, folder, project: self.sandbox(test, &scratch)?, control };
        let seen = Trial::of(&world).and_then(|trial| look(&world, &trial));
        drop(world);
        // What is left goes with the suite's folder.
        drop(std::fs::remove_dir_all(scratch));
        seen
    }

    fn sandbox(&self, test: &Test, scratch: &Path) -> Result<Project, Refusal> {
        let (factory_folder, given, mocks) = (&factory_folder(&self.path), &test.given, test.mocks()?);
        for (pipeline, activity) in given.activities.keys().map(|key| test.split(key)) {
            self.project
                .find_activity(pipeline, activity)
                .map_err(|message| format!("The test mocks '{pipeline}/{activity}'. {message}"))?;
        }
        let factory = &self.project.factory;
        for name in given.global_parameters.keys().filter(|name| factory.global_parameters.peek(name).is_none()) {
            let wanted = name.to_lowercase();
            if !factory.pipelines.iter().any(|each| each.definition.span.file.text.to_lowercase().contains(&wanted)) {
                let known = factory.global_parameters.as_object().into_iter().flatten().map(|(name, _)| &**name);
                let help = pipeshed_expr::suggest(name, known);
                return Err(format!("The test gives the global parameter '{name}', which nothing uses. {help}").into());
            }
        }
        let changes =
            format!("{:?} {:?}", BTreeSet::from_iter(mocks.iter().map(|(key, _)| key)), given.global_parameters);
        let sandbox = Sandbox {
            factory_folder,
            scratch,
            endpoints: &given.endpoints,
            secrets: &given.secrets,
            global_parameters: &given.global_parameters,
            mocks,
        };
        let environment = Environment::load(factory_folder, &self.environment)?.into_sandbox(sandbox)?;
        let known = self.factories.lock().get(&changes).cloned();
        let factory = known.map_or_else(|| Factory::load(&self.path, &environment.load_options()).map(Arc::new), Ok)?;
        let mut factories = self.factories.lock();
        if factories.len() > MOST_FACTORIES {
            factories.clear();
        }
        factories.insert(changes, factory.clone());
        drop(factories);
        let mut connections = Connections::new(environment, StateFolder::new(factory_folder, Some(scratch)));
        connections.http.log = Some(Mutex::default());
        Project::new(factory, connections.into())
    }
}
