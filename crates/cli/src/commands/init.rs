//! `init` and `reset`: a factory's `local/` folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pipeshed_activities::{FileLocation, table_name};
use pipeshed_connect::database::{TableName, draft_table, parse_name, quote_name, script_files};
use pipeshed_connect::{Family, Place};
use pipeshed_expr::{Value, object};
use pipeshed_factory::{Kind, Settings, Task};

use crate::arguments::Common;
use crate::exit::{Outcome, Stop};
use crate::render;
use crate::render::style::BOLD;
use pipeshed_project::Project;
use pipeshed_project::preview::{self, DatasetUse};

pub fn reset(common: &Common) -> Outcome {
    common.project()?.connections.state.reset()?;
    render::log("The working copies of local/ are as new.\n");
    Ok(true)
}

#[derive(Default)]
struct Plan {
    folders: BTreeSet<PathBuf>,
    /// By the folder of a database's scripts: each table's name and draft.
    drafts: BTreeMap<PathBuf, BTreeMap<String, (TableName, String)>>,
    inputs: BTreeSet<String>,
    /// Files that a pipeline writes are no inputs.
    outputs: BTreeSet<String>,
    /// By folder, all in one text and in lower case.
    scripts: BTreeMap<PathBuf, Rc<str>>,
}

/// Nothing that exists is changed.
pub fn init(common: &Common) -> Outcome {
    let project = common.project()?;
    let mut plan = Plan::default();
    for used in project.factory.pipelines.iter().flat_map(|pipeline| preview::dataset_uses(&project, pipeline)) {
        plan.add(&project, &used)?;
    }
    for activity in project.factory.pipelines.iter().flat_map(|pipeline| &pipeline.activities) {
        if let Kind::Task(task @ Task { replacement: None, .. }) = &activity.kind {
            plan.add_calls(&project, task)?;
        }
    }
    let mut created = Vec::new();
    for folder in plan.folders.iter().filter(|folder| !folder.exists()) {
        fs::create_dir_all(folder).map_err(|error| Stop::Failed(format!("{}: {error}.", folder.display())))?;
        created.push(format!("{}/", folder.display()));
    }
    let mut files = vec![(project.connections.environment.path.clone(), environment_text(&project))];
    for (folder, tables) in plan.drafts {
        let schemas = BTreeMap::from_iter(
            tables.values().map(|(name, _)| (name.schema().to_lowercase(), quote_name(name.schema()))),
        );
        let schemas =
            schemas.iter().filter(|(key, _)| *key != "dbo").map(|(_, schema)| format!("CREATE SCHEMA {schema};\nGO\n"));
        files.extend(
            Some(String::from_iter(schemas))
                .filter(|text| !text.is_empty())
                .map(|text| (folder.join("00-schemas.sql"), text)),
        );
        files.extend(tables.into_iter().map(|(file, (_, text))| (folder.join(file), text)));
    }
    for (path, text) in files.iter().filter(|(path, _)| !path.exists()) {
        let written = fs::create_dir_all(path.parent().unwrap_or(Path::new(""))).and_then(|()| fs::write(path, text));
        written.map_err(|error| Stop::Failed(format!("{}: {error}.", path.display())))?;
        created.push(path.display().to_string());
    }

    let inputs = Vec::from_iter(plan.inputs.difference(&plan.outputs).cloned());
    if common.json {
        let list = |texts: Vec<String>| Value::array(texts.into_iter().map(Value::from));
        return render::print_json(&object! { "created" => list(created), "inputs" => list(inputs) }).map(|()| true);
    }
    let section = |title: &str, lines: &[String], or_else: &str| match lines {
        [] => format!("{or_else}\n"),
        _ => format!("{BOLD}{title}{BOLD:#}\n{}", render::indented(&lines.join("\n"), "  ")),
    };
    let (created, inputs) = (
        section("Created", &created, "Nothing needed creating."),
        section("To supply", &inputs, "No input is known to be missing."),
    );
    render::print(&format!("{created}\n{inputs}\nThen `pipeshed check` says which pipelines can run.\n")).map(|()| true)
}

impl Plan {
    fn add(&mut self, project: &Project, used: &DatasetUse) -> Result<(), Stop> {
        let (environment, service) = (&project.connections.environment, &used.service);
        // A new environment declares it.
        if project.factory.linked_services.get(service).is_none()
            && !environment.lists(service)
            && environment.path.exists()
        {
            self.inputs.insert(format!("the linked service '{service}', in {}", environment.path.display()));
        }
        match &used.place {
            None => {
                _ = self.inputs.insert(format!("data for the linked service '{service}': a run says where it looks"))
            }
            Some(Place::Live { .. } | Place::Endpoint { is_live: true }) => {}
            Some(Place::Endpoint { .. }) => {
                _ = self.inputs.insert(format!(
                    "what the URLs of '{service}' are, under [endpoints] in {}",
                    environment.path.display()
                ))
            }
            Some(Place::Tables { seed, .. }) => self.folders.extend(seed.clone()),
            Some(Place::Folder { root, seed }) => self.add_files(seed.as_ref().unwrap_or(root), seed.is_some(), used),
            Some(Place::Database { recipe, .. }) => {
                if let Some(folder) = recipe.as_ref().and_then(|recipe| project.connections.state.script_folder(recipe))
                {
                    self.folders.insert(folder.clone());
                    let scripts = self.scripts_in(&folder)?;
                    match table_name(&used.dataset) {
                        _ if scripts.is_empty() => self.add_table(project, folder, used, true),
                        // Drafts beside the user's own scripts might clash with them.
                        Ok(table) if !table.name.contains('@') && !scripts.contains(&table.name.to_lowercase()) => {
                            self.add_table(project, folder, used, false)
                        }
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }

    fn scripts_in(&mut self, folder: &Path) -> Result<Rc<str>, Stop> {
        if !self.scripts.contains_key(folder) {
            let texts =
                script_files(folder)?.into_iter().map(|file| pipeshed_factory::read_text(&file).unwrap_or_default());
            self.scripts
                .insert(folder.to_owned(), texts.map(|text| text.to_lowercase() + "\n").collect::<String>().into());
        }
        Ok(self.scripts[folder].clone())
    }

    /// What activities name beside their datasets: procedures and URLs.
    fn add_calls(&mut self, project: &Project, task: &Task) -> Result<(), Stop> {
        let (connections, all) = (&project.connections, Settings::new(task.settings.outline()));
        let (settings, is_known) = (all.section("typeProperties"), |text: &String| !text.contains('@'));
        let host = settings.text("url").filter(is_known).and_then(|url| url::Url::parse(&url).ok());
        if let Some(url) = host
            .filter(|url| !connections.environment.has_endpoint(url) && url.host_str() != Some("management.azure.com"))
        {
            let (origin, file) = (url.origin().ascii_serialization(), connections.environment.path.display());
            self.inputs.insert(format!("what {origin} is, under [endpoints] in {file}"));
        }
        if let Some(procedure) = settings.text("storedProcedureName").filter(is_known)
            && let Some(service) = all.section("linkedServiceName").text("referenceName")
            && let Ok(service) = project.linked_service(&service, &object! {})
            && let Ok(Place::Database { recipe: Some(recipe), .. }) = connections.place(&service, Family::Sql)
            && let Some(folder) = connections.state.script_folder(&recipe)
        {
            if !self.scripts_in(&folder)?.contains(&parse_name(&procedure).name.to_lowercase()) {
                self.inputs.insert(format!("{}/*.sql: the procedure {procedure}", folder.display()));
            }
            self.folders.insert(folder);
        }
        Ok(())
    }

    fn add_files(&mut self, root: &Path, is_seed: bool, used: &DatasetUse) {
        let Ok(location) = FileLocation::of(&used.dataset) else { return };
        let store = Settings::new(used.settings.clone())
            .section(if used.is_sink { "sink" } else { "source" })
            .section("storeSettings");
        let folder = store
            .text("wildcardFolderPath")
            .and_then(|pattern| location.container.join(&pattern).ok())
            .unwrap_or(location.folder);
        let known = folder.parts().iter().take_while(|part| !part.contains(['@', '*', '?']));
        if is_seed && !used.is_sink {
            self.folders.insert(known.fold(root.to_owned(), |path, part| path.join(part)));
        }
        let path = root
            .join(folder.to_string())
            .join(store.text("wildcardFileName").or(location.file_name).unwrap_or("*".into()));
        let is_pattern = path.to_string_lossy().contains(['@', '*', '?']);
        let has_files = || {
            path.parent()
                .and_then(|folder| fs::read_dir(folder).ok())
                .is_some_and(|mut entries| entries.next().is_some())
        };
        if used.is_sink {
            self.outputs.insert(path.display().to_string());
        } else if !(path.exists() || (is_pattern && has_files())) {
            self.inputs.insert(path.display().to_string());
        }
    }

    fn add_table(&mut self, project: &Project, folder: PathBuf, used: &DatasetUse, may_draft: bool) {
        let settings = Settings::new(used.settings.clone());
        if used.is_sink && settings.section("sink").is("tableOption", "autoCreate") {
            return;
        }
        let query = settings.section("source").text("sqlReaderQuery").filter(|_| !used.is_sink);
        let name = table_name(&used.dataset).ok().filter(|name| !name.to_string().contains('@'));
        let schema =
            project.factory.datasets.get(used.dataset.name()).and_then(|dataset| dataset.definition.property("schema"));
        let columns = Settings::new(object! { "columns" => schema }).sections("columns");
        let input = match (name, query) {
            (Some(name), _) if may_draft && !columns.is_empty() => {
                let file = format!("{name}.sql")
                    .to_lowercase()
                    .replace(|each: char| !each.is_alphanumeric() && !"._- ".contains(each), "_");
                let draft = (name.clone(), draft_table(&name, &columns));
                self.drafts.entry(folder.clone()).or_default().entry(format!("10-{file}")).or_insert(draft);
                (!used.is_sink).then(|| format!("rows for {name}"))
            }
            (_, Some(query)) => Some(format!("the tables of `{}`", render::one_line(query.trim(), 70))),
            (Some(name), None) => Some(format!("the table {name}")),
            (None, None) => Some(format!("the tables that dataset '{}' names in a run", used.dataset.name())),
        };
        self.inputs.extend(input.map(|input| format!("{}/*.sql: {input}", folder.display())));
    }
}

fn environment_text(project: &Project) -> String {
    let services =
        project.factory.datasets.iter().filter_map(|dataset| dataset.linked_service()).map(|service| &*service.name);
    let line = |name: &str| match project.factory.linked_services.get(name) {
        Some(_) => format!("# {:?} = \"local\"\n", Value::from(name)),
        None => format!("{:?} = \"local\"  # The factory does not define it.\n", Value::from(name)),
    };
    let services = BTreeMap::from_iter(services.map(|name| (name.to_lowercase(), line(name))));
    let gaps = project.factory.pipelines.iter().flat_map(|pipeline| project.gaps(pipeline));
    let (by_type, by_name): (Vec<_>, Vec<_>) =
        gaps.partition(|gap| gap.what == format!("{} activity", gap.activity.type_name));
    let skip = |key: String| format!("# {:?} = \"skip\"\n", Value::from(key));
    let names =
        BTreeSet::from_iter(by_name.iter().map(|gap| skip(format!("{}/{}", gap.pipeline.name(), gap.activity.name))));
    let types = BTreeSet::from_iter(by_type.iter().map(|gap| skip(gap.activity.type_name.to_string())));
    format!(
        "# What this factory's linked services are on this machine. Relative paths start at the factory's folder.\n\
         default = \"local\"\n\
         # culture = \"en-US\"  # For dates and numbers in text, where the factory names none.\n\n\
         # \"local\" is a stand-in seeded from local/. \"file:FOLDER\" and \"sqlite:FILE\" are used in place.\n\
         [linked-services]\n{}\n\
         # For what Pipeshed lacks: \"skip\", {{ output = {{ ... }} }} or {{ command = [\"program\", \"argument\"] }}.\n\
         [activities]\n\
         # \"Pipeline/Activity\" = \"skip\"\n{}\n\
         # The same, for every activity of a type.\n\
         [activity-types]\n{}\n\
         # What a URL is: \"live\", another URL, \"file:FOLDER\" or a fixed reply.\n\
         [endpoints]\n\n\
         [global-parameters]\n",
        String::from_iter(services.into_values()),
        String::from_iter(names),
        String::from_iter(types),
    )
}
