//! An environment says what each linked service really is, and what runs in place of an activity.

pub(crate) mod database_url;
pub mod endpoint;
mod file;
mod fingerprint;
mod sandbox;
mod syntax;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use pipeshed_expr::{Culture, Map, Value, same_name};
use pipeshed_factory::{LoadOptions, Replaced, Resolved};

pub use self::file::to_json;
pub use self::fingerprint::Fingerprint;
pub use self::sandbox::{Mock, Mocks, Sandbox};
pub use self::syntax::parse_toml;
use crate::identity::AzureIdentity;
use crate::{Error, Result};

/// The default one reaches nothing outside the machine.
#[derive(Default)]
pub struct Environment {
    /// Where the file is, or would be.
    pub path: PathBuf,
    text: String,
    fingerprint: OnceLock<Fingerprint>,
    pub culture: Option<Culture>,
    /// How long finished runs are kept.
    pub history_days: Option<u32>,
    /// By the names of triggers.
    pub triggers: indexmap::IndexMap<String, TriggerChanges>,
    pub(crate) azure_identity: Option<AzureIdentity>,
    default_is_live: bool,
    /// Their URLs are live, unless an endpoint says otherwise.
    pub allowed_hosts: Vec<String>,
    /// For a test: it takes no secret from the process, and calls not even loopback unless an endpoint says so.
    pub is_sealed_off: bool,
    pub(crate) endpoints: Vec<(url::Url, Result<endpoint::Endpoint>)>,
    pub(crate) secrets: toml::Table,
    pub(crate) callbacks: CallbackSettings,
    factory_name: Option<String>,
    /// An entry that names an unset variable is an error only for those who use it.
    linked_services: Vec<(String, Result<Target>)>,
    activities: Vec<(String, Result<Replacement>)>,
    activity_types: Vec<(String, Result<Replacement>)>,
    global_parameters: Map,
    arm_parameters: Map,
}

/// What an environment changes of a trigger.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TriggerChanges {
    state: Option<TriggerState>,
    #[serde(alias = "start")]
    pub start_time: Option<toml::Value>,
    pub parameters: toml::Table,
    /// Through which a storage trigger lists its files.
    pub linked_service: Option<String>,
    pub poll_seconds: Option<u32>,
    /// Event Grid posts a storage trigger's events, so nothing is listed.
    pub posted: bool,
}

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
enum TriggerState {
    #[serde(alias = "started")]
    Started,
    #[serde(alias = "stopped")]
    Stopped,
}

impl TriggerChanges {
    pub fn is_started(&self) -> Option<bool> {
        self.state.map(|state| state == TriggerState::Started)
    }
}

/// Where a WebHook's callback comes in.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CallbackSettings {
    pub listen: Option<std::net::SocketAddr>,
    /// How the caller reaches that.
    pub url: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    /// A stand-in, built from these scripts or else from `local/`.
    Local {
        scripts: Option<Vec<String>>,
    },
    Folder(PathBuf),
    Sqlite(PathBuf),
    /// The real service, with these of its properties replaced.
    Live(Map),
}

#[derive(Clone)]
pub enum Replacement {
    Mock(Arc<Mocks>),
    Skip,
    Output(Value),
    Command(Vec<String>),
}

impl Environment {
    /// `choice` is a file, or the name of one in the factory's `environments` folder.
    pub fn load(factory_folder: &Path, choice: &str) -> Result<Environment> {
        let folder = factory_folder.join("environments");
        let is_file = choice.ends_with(".toml") || choice.contains(['/', '\\']);
        let path = if is_file { PathBuf::from(choice) } else { folder.join(format!("{choice}.toml")) };
        if let Some(other) = (!is_file && !path.exists()).then(|| misnamed(factory_folder, choice)).flatten() {
            return Err(invalid(format!(
                "{} is not read under that name. Rename it to {}.",
                other.display(),
                path.display()
            )));
        }
        match pipeshed_factory::read_text(&path) {
            Ok(text) => file::parse(&text, &path).map_err(|message| invalid(format!("{}: {message}", path.display()))),
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(invalid(format!("{}: {error}.", path.display())))
            }
            Err(_) if choice == "local" => Ok(Environment { path, ..Environment::default() }),
            Err(_) => {
                let files = std::fs::read_dir(&folder).into_iter().flatten().flatten();
                let names = Vec::from_iter(
                    files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned())),
                );
                let others = names.iter().map(String::as_str).filter(|name| *name != "local").chain(["local"]);
                Err(invalid(format!(
                    "There is no environment {}. {}",
                    path.display(),
                    pipeshed_expr::suggest(choice, others)
                )))
            }
        }
    }

    /// What a run records, so that it is not carried on in another.
    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Only Temporal asks for it.
    pub fn fingerprint(&self) -> &Fingerprint {
        self.fingerprint.get_or_init(|| Fingerprint::of(&parse_toml(&self.text).expect("it has been parsed before")))
    }

    pub fn load_options(&self) -> LoadOptions {
        let how = |replacement: &Result<Replacement>| match replacement {
            Ok(Replacement::Command(_) | Replacement::Mock(_)) => Replaced::UsingInput,
            _ => Replaced::IgnoringInput,
        };
        let by_name = |(key, replacement): &(String, Result<Replacement>)| {
            key.split_once('/').map(|(pipeline, activity)| (pipeline.to_owned(), activity.to_owned(), how(replacement)))
        };
        LoadOptions {
            environment_file: self.path.clone(),
            factory_name: self.factory_name.clone(),
            allows_empty: false,
            arm_parameters: self.arm_parameters.clone(),
            global_parameters: self.global_parameters.clone(),
            supplied_services: self.linked_services.iter().map(|(name, _)| name.clone()).collect(),
            replaced_activities: self.activities.iter().filter_map(by_name).collect(),
            replaced_types: self.activity_types.iter().map(|(name, entry)| (name.clone(), how(entry))).collect(),
        }
    }

    pub fn trigger(&self, name: &str) -> TriggerChanges {
        self.triggers
            .iter()
            .find(|(key, _)| same_name(key, name))
            .map(|(_, changes)| changes.clone())
            .unwrap_or_default()
    }

    pub fn replacement(&self, pipeline: &str, activity: &str, type_name: &str) -> Option<Result<Replacement>> {
        find(&self.activities, &format!("{pipeline}/{activity}")).or_else(|| find(&self.activity_types, type_name))
    }

    /// Whether the file says what the linked service is.
    pub fn lists(&self, linked_service: &str) -> bool {
        find(&self.linked_services, linked_service).is_some()
    }

    pub fn has_endpoint(&self, url: &url::Url) -> bool {
        self.endpoints.iter().any(|(prefix, _)| endpoint::after(prefix, url).is_some())
    }

    /// Whether its stand-in is among the working copies.
    pub fn is_local(&self, linked_service: &str) -> bool {
        matches!(self.target(linked_service), Ok(Target::Local { .. }))
    }

    /// Whether another machine that reads this environment would find other data under this name.
    pub fn is_on_this_machine(&self, linked_service: &str) -> bool {
        match self.target(linked_service) {
            Ok(Target::Folder(path)) => path.is_relative(),
            target => matches!(target, Ok(Target::Local { .. } | Target::Sqlite(_))),
        }
    }

    pub fn is_live(&self, linked_service: &str) -> bool {
        matches!(self.target(linked_service), Ok(Target::Live(_)))
    }

    /// With `@{linkedService().name}` in its overrides filled in.
    pub(crate) fn target_of(&self, service: &Resolved) -> Result<Target> {
        let Target::Live(overrides) = self.target(service.name())? else { return self.target(service.name()) };
        let fill = |(key, value): (Arc<str>, Value)| {
            let filled =
                value.as_str().map(|text| variables::fill_parameters(text, &service.parameters()).map(Value::from));
            let wrong = |problem| invalid(format!("{}: '{}', '{key}': {problem}", self.path.display(), service.name()));
            Ok((key.clone(), filled.transpose().map_err(wrong)?.unwrap_or(value)))
        };
        overrides.into_iter().map(fill).collect::<Result<_>>().map(Target::Live)
    }

    pub(crate) fn target(&self, linked_service: &str) -> Result<Target> {
        let default = if self.default_is_live { Target::Live(Map::new()) } else { Target::Local { scripts: None } };
        find(&self.linked_services, linked_service).unwrap_or(Ok(default))
    }
}

/// A file that was meant as this environment: in other capitals, or with an extension that Windows hides.
fn misnamed(factory_folder: &Path, choice: &str) -> Option<PathBuf> {
    let inside = |folder: &Path| std::fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
    let is_one_of = |entry: &std::fs::DirEntry, start: &str, ends: &[&str]| {
        ends.iter().any(|end| entry.file_name().eq_ignore_ascii_case(format!("{start}{end}")))
    };
    let folders = inside(factory_folder).filter(|entry| is_one_of(entry, "environment", &["s", ""]));
    let mut files = folders.flat_map(|folder| inside(&folder.path()));
    files
        .find(|file| is_one_of(file, choice, &[".toml", ".toml.txt", ".toml.toml"]))
        .map(|file| file.path().components().collect())
}

fn find<T: Clone>(entries: &[(String, T)], name: &str) -> Option<T> {
    entries.iter().find(|(key, _)| same_name(key, name)).map(|(_, value)| value.clone())
}

fn invalid(message: String) -> Error {
    Error::new("InvalidEnvironment", message)
}
