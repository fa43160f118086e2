//! From files to a [`Factory`]. One broken file never hides the rest.

mod arm;
mod git;
mod recorded;
mod revised;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use pipeshed_expr::{Map, Value, View, same_name, suggest};
use rayon::prelude::*;

use crate::json::Node;
use crate::{
    Catalog, Code, Definition, Diagnostic, Factory, ParameterType, Pipeline, Replaced, Resource, ResourceKind,
    SourceFile,
};

const MAX_FILE_BYTES: u64 = 64 << 20;
/// With fewer definitions than this, starting threads costs more than it saves.
const WORTH_THREADS: usize = 64;

/// What the environment adds to the files.
#[derive(Default)]
pub struct LoadOptions {
    pub environment_file: PathBuf,
    pub factory_name: Option<String>,
    /// A folder with no resources is a factory that has none yet.
    pub allows_empty: bool,
    pub arm_parameters: Map,
    pub global_parameters: Map,
    pub supplied_services: Vec<String>,
    /// By the names of pipeline and activity.
    pub replaced_activities: Vec<(String, String, Replaced)>,
    pub replaced_types: Vec<(String, Replaced)>,
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("{0}")]
    NoFactory(String),
    #[error("{}", .0.message)]
    Broken(Diagnostic),
}

/// What a layout's loader found.
#[derive(Default)]
struct Found {
    is_template: bool,
    name: Option<String>,
    global_parameters: Map,
    global_types: Vec<(Arc<str>, ParameterType)>,
    definitions: Vec<Definition>,
    diagnostics: Vec<Diagnostic>,
}

impl Found {
    fn add_global_parameters(&mut self, declarations: Option<&Node>) {
        for (name, declaration) in declarations.map_or(&[][..], Node::entries) {
            // One whose value is a gap is left out, so that reading it is an error and not null.
            let value = declaration.get("value");
            let kind = declaration.text("type").and_then(ParameterType::named).unwrap_or(ParameterType::String);
            self.global_types.push((name.clone(), kind));
            if !value.is_some_and(Node::is_gap) {
                self.global_parameters.insert(name.clone(), kind.adopt(value.map(Node::to_value).unwrap_or_default()));
            }
        }
    }
}

/// The folder that holds a factory's environments, seed data and state.
pub fn factory_folder(path: &Path) -> PathBuf {
    if path.is_file() { path.parent().unwrap_or(Path::new("")) } else { path }.to_owned()
}

impl Factory {
    /// Loads a Git-layout folder, an ARM template, or a folder that holds one.
    pub fn load(path: &Path, options: &LoadOptions) -> Result<Factory, LoadError> {
        let found = if path.is_file() {
            Found { is_template: true, ..arm::load(path, options)? }
        } else if !path.is_dir() {
            return Err(LoadError::NoFactory(format!("There is no file or folder '{}'.", path.display())));
        } else if let Some(found) = git::load(path, options) {
            found
        } else if let Some(template) = arm::template_in(path) {
            Found { is_template: true, ..arm::load(&template, options)? }
        } else if options.allows_empty {
            Found::default()
        } else {
            return Err(LoadError::NoFactory(git::nothing_found(path)));
        };
        let folder_name =
            || Some(std::path::absolute(factory_folder(path).join(".")).ok()?.file_name()?.to_str()?.to_owned());
        let name = options.factory_name.clone().or(found.name.clone()).or_else(folder_name);
        Ok(assemble(name.as_deref().unwrap_or("factory"), found, options))
    }

    /// A factory of definitions held in memory: each is a kind and the JSON of one Git-layout file.
    pub fn from_json(files: &[(ResourceKind, &str)], options: &LoadOptions) -> Factory {
        let definitions = files.iter().enumerate().map(|(index, (kind, text))| {
            let file = SourceFile::new(format!("{index}.json").into(), (*text).to_owned());
            git::definition(*kind, Node::parse(&file))
        });
        let found = Found { definitions: definitions.collect(), ..Found::default() };
        assemble(options.factory_name.as_deref().unwrap_or("factory"), found, options)
    }
}

fn assemble(name: &str, mut found: Found, options: &LoadOptions) -> Factory {
    let mut global_parameters = found.global_parameters;
    for (name, value) in &options.global_parameters {
        global_parameters.retain(|declared, _| !same_name(declared, name));
        // A variable of the process can only give text.
        let declared = found.global_types.iter().find(|(declared, _)| same_name(declared, name));
        let span = || SourceFile::new(options.environment_file.clone(), String::new()).span(0..0);
        match declared {
            // 1.10 would become "1.1".
            Some((_, ParameterType::String)) if matches!(value.view(), View::Float(_)) => {
                let message = format!("The global parameter '{name}' is text. Put its value in quotes.");
                found.diagnostics.push(Code::NeedsValue.at(&span(), message));
                continue;
            }
            None if !found.global_types.is_empty() => {
                let help = suggest(name, found.global_types.iter().map(|(declared, _)| &**declared));
                let message = format!("[global-parameters] has '{name}', which the factory does not declare.");
                found.diagnostics.push(Code::UnknownArgument.at(&span(), message).help(help));
            }
            _ => {}
        }
        global_parameters
            .insert(name.clone(), declared.map_or_else(|| value.clone(), |(_, kind)| kind.adopt(value.clone())));
    }
    let mut by_kind = IndexMap::<ResourceKind, IndexMap<String, Definition>>::new();
    for definition in found.definitions {
        let same_kind = by_kind.entry(definition.kind).or_default();
        if let Some(first) = same_kind.get_mut(&definition.name.to_lowercase()) {
            // Of two that a template's conditions choose between, only one is deployed.
            if first.diagnostics.iter().any(|each| each.code == Code::NeedsValue) {
                continue;
            }
            let message = format!("Two {}s are named '{}'.", definition.kind.noun(), definition.name);
            let help = format!("Rename or remove one. The other is at {}.", first.span);
            first.diagnostics.push(Code::DuplicateName.at(&definition.span, message).help(help));
        } else {
            same_kind.insert(definition.name.to_lowercase(), definition);
        }
    }
    let mut take = |kind| Vec::from_iter(by_kind.swap_remove(&kind).unwrap_or_default());
    Factory {
        name: name.into(),
        is_template: found.is_template,
        global_parameters: Value::from(global_parameters),
        pipelines: catalog(take(ResourceKind::Pipeline), |each| Pipeline::read(each, options)),
        datasets: catalog(take(ResourceKind::Dataset), Resource::read),
        linked_services: catalog(take(ResourceKind::LinkedService), Resource::read),
        data_flows: catalog(take(ResourceKind::DataFlow), Resource::read),
        triggers: catalog(take(ResourceKind::Trigger), Resource::read),
        supplied_services: options.supplied_services.clone(),
        diagnostics: found.diagnostics,
    }
}

fn catalog<T: Send + Sync>(
    definitions: Vec<(String, Definition)>,
    read: impl Fn(Definition) -> T + Sync,
) -> Catalog<T> {
    Catalog(map_all(definitions, |(key, definition)| (key, Arc::new(read(definition)))).into_iter().collect())
}

fn map_all<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    if items.len() < WORTH_THREADS {
        items.into_iter().map(work).collect()
    } else {
        items.into_par_iter().map(work).collect()
    }
}

fn read_json(path: &Path) -> Result<Node, Diagnostic> {
    let shown = path.strip_prefix(".").unwrap_or(path).to_owned();
    let text = match path.metadata() {
        Ok(metadata) if metadata.len() > MAX_FILE_BYTES => {
            Err(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20))
        }
        _ => crate::read_text(path).map_err(|error| error.to_string()),
    };
    match text {
        Ok(text) => Node::parse(&SourceFile::new(shown, text)),
        Err(cause) => {
            let span = SourceFile::new(shown, String::new()).span(0..0);
            Err(Code::InvalidJson.at(&span, format!("The file cannot be read: {cause}.")))
        }
    }
}

/// What is in a folder, in a fixed order, without hidden entries and the `~` copies that editors and tools leave.
fn entries(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = walkdir::WalkDir::new(folder).min_depth(1).max_depth(depth).follow_links(true).sort_by_file_name();
    let visible = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with(['.', '~']) && name != "node_modules"
    };
    walk.into_iter().filter_entry(visible).flatten().map(walkdir::DirEntry::into_path)
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) && !path.is_dir()
}

fn lower_file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
