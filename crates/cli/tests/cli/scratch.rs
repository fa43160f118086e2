//! A factory in a temporary folder, with a lake (container `data`) and a database.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::cluster::Cluster;

pub struct Scratch {
    /// With one, what can go through Temporal does.
    pub cluster: Option<Cluster>,
    folder: tempfile::TempDir,
    datasets: Cell<u32>,
}

#[derive(Debug)]
pub struct Finished {
    pub status: i32,
    pub out: String,
    pub err: String,
}

/// A dataset reference, with the settings of its source or sink.
pub type Side = (Value, Value);

pub const IN_PLACE: &str = "[linked-services]\nLake = \"file:lake\"\nDb = \"sqlite:db.sqlite\"\n";

impl Scratch {
    pub fn empty() -> Scratch {
        Scratch { cluster: Cluster::wanted(), folder: tempfile::tempdir().unwrap(), datasets: Cell::new(0) }
    }

    /// With no environment, so that the linked services are stand-ins.
    pub fn seeded() -> Scratch {
        let scratch = Scratch::empty();
        scratch.resource(
            "linkedService",
            "Lake",
            json!({"type": "AzureBlobFS", "typeProperties": {"url": "https://pond.dfs.core.invalid"}}),
        );
        scratch.resource("linkedService", "Db", json!({"type": "AzureSqlDatabase", "typeProperties": {"connectionString": "Server=tcp:sql.invalid,1433;Database=Shop"}}));
        scratch
    }

    pub fn new() -> Scratch {
        let scratch = Scratch::seeded();
        scratch.write("environments/local.toml", IN_PLACE);
        scratch
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Every file below a folder, hidden ones too.
    pub fn files(&self, relative: &str) -> Vec<String> {
        let mut names = Vec::new();
        for entry in fs::read_dir(self.path(relative)).into_iter().flatten().flatten() {
            let name = entry.file_name().into_string().unwrap();
            match entry.path().is_dir() {
                true => names
                    .extend(self.files(&format!("{relative}/{name}")).iter().map(|inner| format!("{name}/{inner}"))),
                false => names.push(name),
            }
        }
        names.sort();
        names
    }

    /// Adds to the environment.
    pub fn configure(&self, text: &str) {
        self.write("environments/local.toml", format!("{IN_PLACE}{text}"));
    }

    pub fn service(&self, name: &str, kind: &str, properties: Value) {
        self.resource("linkedService", name, json!({"type": kind, "typeProperties": properties}));
    }

    /// Neither the run's record nor any file in the state folder has the text.
    #[track_caller]
    pub fn assert_hides(&self, run: &Value, secret: &str) {
        let files =
            self.files(".pipeshed").into_iter().map(|file| fs::read(self.path(".pipeshed").join(file)).unwrap());
        assert!(
            !files.chain([run.to_string().into_bytes()]).any(|bytes| String::from_utf8_lossy(&bytes).contains(secret)),
            "{run:#}"
        );
    }

    pub fn resource(&self, kind: &str, name: &str, properties: Value) {
        self.write(&format!("{kind}/{name}.json"), format!("{:#}", json!({"name": name, "properties": properties})));
    }

    /// The pipeline `P`.
    pub fn pipeline(&self, activities: impl Into<Vec<Value>>) {
        self.resource(
            "pipeline",
            "P",
            json!({"activities": activities.into(), "variables": {"v": {"type": "String"}}}),
        );
    }

    pub fn dataset(&self, kind: &str, service: &str, properties: Value) -> Value {
        self.datasets.update(|count| count + 1);
        let name = format!("D{}", self.datasets.get());
        self.resource("dataset", &name, json!({"type": kind, "linkedServiceName": reference("LinkedService", service), "typeProperties": properties}));
        reference("Dataset", &name)
    }

    /// A file in the lake, or a folder if the name ends in a slash.
    pub fn file(&self, kind: &str, name: &str, settings: Value) -> Side {
        self.file_with(kind, name, json!({}), settings)
    }

    pub fn file_with(&self, kind: &str, name: &str, mut properties: Value, settings: Value) -> Side {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        properties["location"] = json!({"fileSystem": "data", "folderPath": folder, "fileName": file});
        if kind == "DelimitedText" {
            properties["firstRowAsHeader"] = true.into();
        }
        (self.dataset(kind, "Lake", properties), settings)
    }

    pub fn csv(&self, name: &str) -> Side {
        self.file("DelimitedText", name, json!({}))
    }

    pub fn table(&self, name: &str, settings: Value) -> Side {
        (self.dataset("AzureSqlTable", "Db", json!({"schema": "dbo", "table": name})), settings)
    }

    pub fn query(&self, text: &str) -> Side {
        self.table("unused", json!({"sqlReaderQuery": text}))
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pipeshed"));
        command.args(words).current_dir(self.folder.path()).env_remove("CLICOLOR_FORCE");
        self.cluster.iter().for_each(|cluster| cluster.join(self, words, &mut command));
        command
    }

    /// It is killed when the result is dropped.
    pub fn spawn(&self, words: &[&str]) -> Running {
        Running(self.command(words).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    pub fn call(&self, words: &[&str]) -> Finished {
        finish(&mut self.command(words))
    }

    #[track_caller]
    pub fn json(&self, words: &[&str], status: i32) -> Value {
        let finished = self.call(&[words, &["--json"]].concat());
        let run = serde_json::from_str::<Value>(&finished.out).unwrap_or_default();
        assert_eq!(finished.status, status, "{}\n{finished:#?}", run["message"]);
        serde_json::from_str(&finished.out).unwrap()
    }

    #[track_caller]
    pub fn run(&self) -> Value {
        self.json(&["run", "P"], 0)
    }

    /// Runs `P`, which must fail with these words in its message.
    #[track_caller]
    pub fn fail(&self, words: &[&str]) -> Value {
        let run = self.json(&["run", "P"], 1);
        assert_mentions(run["message"].as_str().unwrap(), words);
        run
    }

    /// The command must exit with 2, and say these words.
    #[track_caller]
    pub fn refuse(&self, command: &[&str], words: &[&str]) {
        let finished = self.call(command);
        assert_eq!((finished.status, finished.out.as_str()), (2, ""), "{finished:#?}");
        assert_mentions(&finished.err, words);
    }

    #[track_caller]
    pub fn sql(&self, text: &str) -> Value {
        self.json(&["sql", "Db", "-c", text], 0)
    }
}

pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Asks until there is an answer.
#[track_caller]
pub fn eventually<T>(mut ask: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        match ask() {
            Some(answer) => return answer,
            None => assert!(start.elapsed() < Duration::from_secs(180), "it did not happen within three minutes"),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// What `.ci/services` says of its servers.
pub fn given(name: &str) -> String {
    std::env::var(format!("PIPESHED_TEST_{name}")).unwrap_or_else(|_| panic!("this test needs PIPESHED_TEST_{name}"))
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "this should mention {words:?}:\n{text}");
}

pub fn reference(kind: &str, name: &str) -> Value {
    json!({"referenceName": name, "type": format!("{kind}Reference")})
}

pub fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

/// Adds to an activity's `typeProperties`.
pub fn with_settings(mut activity: Value, settings: Value) -> Value {
    activity["typeProperties"].as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    activity
}

pub fn activity(name: &str, kind: &str, properties: Value) -> Value {
    json!({"name": name, "type": kind, "dependsOn": [], "typeProperties": properties})
}

pub fn after(upstream: &str, condition: &str, mut activity: Value) -> Value {
    activity["dependsOn"]
        .as_array_mut()
        .unwrap()
        .push(json!({"activity": upstream, "dependencyConditions": [condition]}));
    activity
}

pub fn set(name: &str, value: &str) -> Value {
    activity(name, "SetVariable", json!({"variableName": "v", "value": value}))
}

pub fn wait(name: &str, seconds: u32) -> Value {
    activity(name, "Wait", json!({"waitTimeInSeconds": seconds}))
}

pub fn for_each(items: Value, body: impl Into<Vec<Value>>) -> Value {
    activity("Loop", "ForEach", json!({"items": items, "batchCount": 50, "activities": body.into()}))
}

pub fn call(name: &str, pipeline: &str, waits: bool, parameters: Value) -> Value {
    activity(
        name,
        "ExecutePipeline",
        json!({"pipeline": reference("Pipeline", pipeline), "waitOnCompletion": waits, "parameters": parameters}),
    )
}

pub fn copy(name: &str, source: Side, sink: Side) -> Value {
    let copy = activity(name, "Copy", json!({"source": source.1, "sink": sink.1}));
    with(with(copy, "inputs", json!([source.0])), "outputs", json!([sink.0]))
}

pub fn web(name: &str, method: &str, url: &str) -> Value {
    activity(name, "WebActivity", json!({"method": method, "url": url}))
}

pub fn in_vault(name: &str) -> Value {
    json!({"type": "AzureKeyVaultSecret", "store": reference("LinkedService", "Vault"), "secretName": name})
}

pub fn lookup(name: &str, source: Side) -> Value {
    activity(name, "Lookup", json!({"dataset": source.0, "source": source.1, "firstRowOnly": false}))
}

/// The last run of an activity.
pub fn record<'a>(run: &'a Value, name: &str) -> &'a Value {
    run["activityRuns"].as_array().unwrap().iter().rfind(|each| each["activityName"] == name).unwrap()
}

/// One key of each object in an array.
pub fn each(array: &Value, key: &str) -> Value {
    array.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}
