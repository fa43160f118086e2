//! A Temporal server from `.ci/services`, a shared history of one test's own, and workers.

use std::cell::{Cell, RefCell};
use std::process::{Command, Stdio};

use crate::scratch::*;

#[derive(Clone, Copy)]
pub enum Kept {
    InFolder,
    InPostgres,
}

thread_local! {
    static WANTED: Cell<Option<Kept>> = const { Cell::new(None) };
}

/// Each scratch factory that the test makes runs on Temporal.
pub fn on_temporal<T>(history: Kept, test: impl FnOnce() -> T) -> T {
    WANTED.set(Some(history));
    (test(), WANTED.set(None)).0
}

pub struct Cluster {
    pub address: String,
    pub variables: Vec<(&'static str, String)>,
    /// Unless the test starts its own, it has one worker, which is replaced when the environment changes.
    pub has_own_workers: bool,
    worker: RefCell<Option<(Option<Vec<u8>>, Running)>>,
}

pub fn psql(url: &str, sql: &str) -> String {
    let finished = finish(Command::new("psql").args(["--no-psqlrc", "-At", "--set=ON_ERROR_STOP=1", url, "-c", sql]));
    assert_eq!(finished.status, 0, "{finished:?}");
    finished.out.trim().to_owned()
}

/// Gives its URL.
pub fn new_database() -> String {
    let server = format!("postgres://pipeshed:{}@127.0.0.1:{}", given("POSTGRES_PASSWORD"), given("POSTGRES_PORT"));
    let name = format!("pipeshed_{:08x}", fastrand::u32(..));
    psql(&format!("{server}/pipeshed"), &format!("CREATE DATABASE {name}"));
    format!("{server}/{name}")
}

impl Cluster {
    pub fn wanted() -> Option<Cluster> {
        let variables = match WANTED.get()? {
            Kept::InFolder => vec![("PIPESHED_HISTORY", String::new())],
            Kept::InPostgres => vec![("PIPESHED_HISTORY", new_database()), ("PIPESHED_HISTORY_KEY", "k".repeat(32))],
        };
        Some(Cluster { address: given("TEMPORAL"), variables, has_own_workers: false, worker: RefCell::default() })
    }

    pub fn history_url(&self) -> &str {
        &self.variables[0].1
    }

    pub fn join(&self, scratch: &Scratch, words: &[&str], command: &mut Command) {
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("TEMPORAL_")) {
            command.env_remove(name);
        }
        if ["run", "runs", "serve", "worker"].contains(&words[0]) {
            command.args(["--temporal", &self.address]).envs(self.variables.clone());
        }
        if ["run", "serve"].contains(&words[0]) && !self.has_own_workers {
            let (environment, mut worker) =
                (std::fs::read(scratch.path("environments/local.toml")).ok(), self.worker.borrow_mut());
            worker.take_if(|(known, _)| *known != environment);
            worker.get_or_insert_with(|| (environment, scratch.worker(&[])));
        }
    }

    /// What Temporal's own tool prints.
    pub fn ask(&self, words: &[&str]) -> String {
        let finished = finish(Command::new("temporal").args(words).args([
            "--disable-config-file",
            "--disable-config-env",
            "--address",
            &self.address,
        ]));
        assert_eq!(finished.status, 0, "{finished:?}");
        finished.out
    }
}

impl Scratch {
    /// Returns once it polls.
    pub fn worker(&self, flags: &[&str]) -> Running {
        let log = format!(".worker-{}.log", fastrand::u32(..));
        let mut command = self.command(&[&["worker"], flags].concat());
        let mut worker = Running(
            command.stdout(Stdio::null()).stderr(std::fs::File::create(self.path(&log)).unwrap()).spawn().unwrap(),
        );
        eventually(|| {
            assert!(worker.0.try_wait().unwrap().is_none(), "{}", self.read(&log));
            self.read(&log).contains("Worker started").then_some(())
        });
        worker
    }
}
