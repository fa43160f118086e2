//! What `check` finds: every problem, what runs here and what is missing.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};
use pipeshed_activities::support::dataset_family;
use pipeshed_connect::{Family, Place};
use pipeshed_expr::{Value, object};
use pipeshed_factory::{Code, Diagnostic, Pipeline, Resource};

use crate::Project;
use crate::preview::{self, Standalone};

pub struct Report<'a> {
    pub diagnostics: Vec<Diagnostic>,
    pub pipelines: Vec<Readiness<'a>>,
    /// What each linked service is in this environment.
    pub services: IndexMap<String, IndexSet<String>>,
    /// What keeps live ones from signing in.
    pub logins: IndexMap<String, String>,
}

pub struct Readiness<'a> {
    pub pipeline: &'a Pipeline,
    /// What it and its children need and Pipeshed lacks.
    pub missing: BTreeSet<String>,
    pub has_obstacles: bool,
}

impl Project {
    /// The factory's, and then those of its triggers' settings.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let readable = self.factory.triggers.iter().filter(|trigger| !trigger.definition.is_unreadable);
        let problem = |trigger: &Resource| {
            pipeshed_triggers::problem_of(trigger, &self.connections.environment)
                .map(|(_, message)| Code::InvalidTrigger.at(&trigger.definition.span, message))
        };
        self.factory.check().into_iter().chain(readable.filter_map(|trigger| problem(trigger))).collect()
    }
}

impl Report<'_> {
    pub fn of(project: &Project) -> Report<'_> {
        let (diagnostics, services) = (project.diagnostics(), service_places(project));
        let logins =
            services.keys().filter_map(|name| Some((name.clone(), project.missing_login(name)?.message))).collect();
        Report { pipelines: readiness(project, &diagnostics), diagnostics, services, logins }
    }

    pub fn to_value(&self, describe: impl Fn(&Diagnostic) -> Value) -> Value {
        let texts = |texts: &mut dyn Iterator<Item = &String>| Value::array(texts.map(|text| text.as_str().into()));
        object! {
            "pipelines" => Value::array(self.pipelines.iter().map(|each| object! {
                "name" => each.pipeline.name(),
                "runnable" => each.missing.is_empty(),
                "missing" => texts(&mut each.missing.iter()),
                "hasProblems" => each.has_obstacles,
            })),
            "diagnostics" => Value::array(self.diagnostics.iter().map(describe)),
            "linkedServices" => Value::array(self.services.iter().map(|(name, places)| object! {
                "name" => name.as_str(),
                "resolvesTo" => texts(&mut places.iter()),
                "problem" => self.logins.get(name).map(String::as_str),
            })),
        }
    }
}

pub fn diagnostic_to_value(diagnostic: &Diagnostic) -> Value {
    object! {
        "severity" => diagnostic.code.severity().name(),
        "code" => diagnostic.code.name(),
        "file" => diagnostic.span.file.path.display().to_string(),
        "line" => diagnostic.span.line(),
        "column" => diagnostic.span.column(),
        "message" => diagnostic.with_help(),
    }
}

fn readiness<'a>(project: &'a Project, found: &[Diagnostic]) -> Vec<Readiness<'a>> {
    let factory = &project.factory;
    let own_gaps: HashMap<&str, Vec<String>> = factory
        .pipelines
        .iter()
        .map(|each| (each.name(), project.gaps(each).into_iter().map(|gap| gap.what).collect()))
        .collect();
    let obstacles = Vec::from_iter(found.iter().filter(|each| each.code.stops_a_run()));
    let ready = |pipeline| {
        let needs = factory.needs(pipeline);
        let definitions = needs
            .pipelines
            .iter()
            .map(|each| &each.definition)
            .chain(needs.resources.iter().map(|each| &each.definition));
        let mut missing =
            BTreeSet::from_iter(needs.pipelines.iter().flat_map(|each| own_gaps[each.name()].iter().cloned()));
        missing.extend(
            project.unusable_services(&needs).map(|(name, _)| format!("a stand-in for linked service '{name}'")),
        );
        // What cannot be read cannot be said to be implemented.
        missing.extend(
            definitions
                .clone()
                .filter(|each| each.is_unreadable)
                .map(|each| format!("a readable {} '{}'", each.kind.noun(), each.name)),
        );
        let untyped = needs.resources.iter().filter(|each| each.linked_service().is_some() && each.lacks_type());
        missing.extend(untyped.map(|each| format!("a value for the type of dataset '{}'", each.definition.name)));
        let has_obstacles =
            definitions.into_iter().any(|definition| obstacles.iter().any(|obstacle| definition.is_place_of(obstacle)));
        Readiness { pipeline, missing, has_obstacles }
    };
    factory.pipelines.iter().map(ready).collect()
}

fn service_places(project: &Project) -> IndexMap<String, IndexSet<String>> {
    let (factory, connections) = (&project.factory, &project.connections);
    let describe = |place: &Place| match place {
        Place::Live { .. } | Place::Endpoint { is_live: true } => "the live service".to_owned(),
        Place::Endpoint { .. } => "what [endpoints] says of its URLs".to_owned(),
        Place::Tables { file, seed: None } => format!("the table stand-in {}", file.display()),
        Place::Tables { seed: Some(seed), .. } => format!("a table stand-in, seeded from {}", seed.display()),
        Place::Folder { root, seed: None } => format!("the folder {}", root.display()),
        Place::Folder { seed: Some(seed), .. } => format!("a folder, seeded from {}", seed.display()),
        Place::Database { file, recipe: None, .. } => format!("the SQL stand-in {}", file.display()),
        Place::Database { recipe: Some(recipe), .. } => {
            format!("a SQL stand-in, built from {}", connections.state.describe(recipe))
        }
    };
    let mut places = IndexMap::from_iter(
        factory.linked_services.iter().map(|each| (each.definition.name.to_string(), IndexSet::new())),
    );
    for used in factory.pipelines.iter().flat_map(|pipeline| preview::dataset_uses(project, pipeline)) {
        if factory.linked_services.get(&used.service).is_some() || connections.environment.lists(&used.service) {
            places.entry(used.service).or_default().extend(used.place.as_ref().map(describe));
        }
    }
    let families: HashMap<String, Family> = factory
        .datasets
        .iter()
        .filter_map(|each| Some((each.linked_service()?.name.to_lowercase(), dataset_family(&each.type_name)?)))
        .collect();
    let context = Standalone::of(factory, object! {});
    for (name, known) in places.iter_mut().filter(|(_, known)| known.is_empty()) {
        let type_name = factory.linked_services.get(name).map_or("", |service| &service.type_name);
        let listed_as = families.get(&name.to_lowercase()).filter(|_| connections.environment.lists(name));
        known.insert(match listed_as.copied().or(Family::of(type_name)) {
            None => format!("nothing: Pipeshed does not support {type_name}"),
            Some(Family::KeyVault) if connections.environment.is_live(name) => "the live service".to_owned(),
            Some(Family::KeyVault) => "local secrets, which stand-ins do not need".to_owned(),
            Some(family) => project.check_service(name, family).err().map(|error| error.message).unwrap_or_else(|| {
                let service = factory.resolve_linked_service(name, &Value::NULL, &context).ok();
                let place = service.and_then(|service| preview::place(project, &service, family));
                place.as_ref().map_or("a stand-in that its parameters choose in each run".to_owned(), describe)
            }),
        });
    }
    places
}
