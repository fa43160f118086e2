//! A factory together with its environment and its state folder: what every interface asks before a run.

pub mod preview;
mod readiness;
mod report;
mod sql;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use pipeshed_activities::support::{self, Gap, dataset_family};
use pipeshed_connect::{Address, Connections, Environment, Family, StateFolder};
use pipeshed_expr::{Map, Value, object, same_name, suggest};
use pipeshed_factory::{Diagnostic, Factory, LoadError, Needs, Parameters, Pipeline, Resolved, ResourceKind};

pub use self::report::{Readiness, Report, diagnostic_to_value};
pub use self::sql::LastResult;

const UNSET: &str = "unset0parameter";

#[derive(Clone)]
pub struct Project {
    pub factory: Arc<Factory>,
    pub connections: Arc<Connections>,
}

/// Why nothing was started.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub message: String,
    pub problems: Vec<Diagnostic>,
}

impl From<String> for Refusal {
    fn from(message: String) -> Refusal {
        Refusal { message, problems: Vec::new() }
    }
}

impl From<pipeshed_connect::Error> for Refusal {
    fn from(error: pipeshed_connect::Error) -> Refusal {
        error.to_string().into()
    }
}

impl From<LoadError> for Refusal {
    fn from(error: LoadError) -> Refusal {
        match error {
            LoadError::NoFactory(message) => message.into(),
            LoadError::Broken(problem) => {
                Refusal { message: "The factory cannot be read.".into(), problems: vec![problem] }
            }
        }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)?;
        self.problems.iter().try_for_each(|problem| write!(formatter, "\n{}: {}", problem.span, problem.with_help()))
    }
}

impl Project {
    /// Writes nothing.
    pub fn load(path: &Path, environment: Environment, state: StateFolder) -> Result<Project, Refusal> {
        Project::new(
            Factory::load(path, &environment.load_options())?.into(),
            Connections::new(environment, state).into(),
        )
    }

    pub fn new(factory: Arc<Factory>, connections: Arc<Connections>) -> Result<Project, Refusal> {
        let project = Project { factory, connections };
        let (options, file) =
            (project.connections.environment.load_options(), project.connections.environment.path.display());
        // A slip in one of these names would run the very activity that was meant to be replaced.
        for (pipeline, activity, _) in &options.replaced_activities {
            project
                .find_activity(pipeline, activity)
                .map_err(|message| format!("{file}: [activities] names '{pipeline}/{activity}'. {message}"))?;
        }
        let types = || project.factory.pipelines.iter().flat_map(|each| &each.activities).map(|each| &*each.type_name);
        if let Some((name, _)) =
            options.replaced_types.iter().find(|(name, _)| !types().any(|known| same_name(known, name)))
        {
            let help = suggest(name, BTreeSet::from_iter(types()));
            return Err(format!("{file}: [activity-types] names '{name}'. No activity has that type. {help}").into());
        }
        if let Some(name) =
            project.connections.environment.triggers.keys().find(|name| project.factory.triggers.get(name).is_none())
        {
            let help = suggest(name, project.factory.names(ResourceKind::Trigger));
            return Err(format!("{file}: [triggers] names '{name}'. There is no such trigger. {help}").into());
        }
        project.connections.http.set_vaults(preview::vaults(&project.factory));
        Ok(project)
    }

    pub fn find_activity(&self, pipeline: &str, activity: &str) -> Result<(), String> {
        let found = self.find_pipeline(pipeline)?;
        match found.find_activity(activity).is_some()
            || found.has_unread_activity(activity)
            || found.definition.is_unreadable
        {
            true => Ok(()),
            false
                if let Some(other) =
                    self.factory.pipelines.iter().find(|other| other.find_activity(activity).is_some()) =>
            {
                Err(format!("That pipeline has no such activity. Did you mean '{}/{activity}'?", other.name()))
            }
            false => Err(format!(
                "That pipeline has no such activity. {}",
                suggest(activity, found.activities.iter().map(|each| &*each.name))
            )),
        }
    }

    /// One that a person names, outside any run.
    pub fn linked_service(&self, name: &str, given: &Value) -> Result<Resolved, Refusal> {
        let (defined, is_listed) = (self.factory.linked_services.get(name), self.connections.environment.lists(name));
        if defined.is_none() && !is_listed {
            return Err(format!(
                "There is no linked service '{name}'. {}",
                suggest(name, self.factory.names(ResourceKind::LinkedService))
            )
            .into());
        }
        if let Some(broken) = defined.filter(|service| service.definition.is_unreadable) {
            let problems =
                self.factory.check().into_iter().filter(|each| broken.definition.is_place_of(each)).collect();
            return Err(Refusal { message: format!("The linked service '{name}' cannot be read."), problems });
        }
        let arguments = arguments(given, defined.map_or(&Parameters::default(), |service| &service.parameters), name)?;
        let context = preview::Standalone::of(&self.factory, object! {});
        let resolve = |arguments: &Value| {
            self.factory.resolve_linked_service(name, arguments, &context).map_err(|error| error.message)
        };
        let mut service = resolve(&arguments)?;
        // A stand-in needs only the parameters that choose it.
        if let Some(family) = Family::of(service.type_name())
            .filter(|_| service.unset_parameter().is_some() && !self.connections.environment.is_live(name))
        {
            let bound = service.parameters();
            let filled = resolve(&Value::object(
                bound
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(key, value)| (key.clone(), if value.is_null() { UNSET.into() } else { value.clone() })),
            ));
            let is_chosen = |filled: &Resolved| {
                !self.connections.environment.is_local(name)
                    || !Address::of(filled, family).folders.concat().contains(UNSET)
            };
            service = filled.ok().filter(is_chosen).unwrap_or(service);
        }
        if Family::of(service.type_name()).is_none() && !is_listed {
            return Err(format!("Pipeshed does not support the {} linked service.", service.type_name()).into());
        }
        Ok(service)
    }

    pub fn find_pipeline(&self, name: &str) -> Result<&Arc<Pipeline>, String> {
        let help = || suggest(name, self.factory.names(ResourceKind::Pipeline));
        self.factory.pipelines.get(name).ok_or_else(|| format!("There is no pipeline '{name}'. {}", help()))
    }

    /// Why the environment rules out each linked service that `needs` has a dataset on, if it does.
    pub fn unusable_services<'a>(
        &'a self,
        needs: &'a Needs<'_>,
    ) -> impl Iterator<Item = (&'a str, pipeshed_connect::Error)> {
        needs.resources.iter().filter_map(|dataset| {
            let (service, family) = (dataset.linked_service()?, dataset_family(&dataset.type_name)?);
            Some((&*service.name, self.check_service(&service.name, family).err()?))
        })
    }

    pub fn check_service(&self, name: &str, family: Family) -> pipeshed_connect::Result<()> {
        self.connections.check(
            name,
            self.factory.linked_services.get(name).map_or("", |service| &service.type_name),
            family,
        )
    }

    /// Whether the linked services that hold a run's data may be used in one run.
    pub fn check_together(&self, needs: &Needs<'_>) -> pipeshed_connect::Result<()> {
        let names = needs.resources.iter().filter_map(|resource| match resource.linked_service() {
            Some(service) => Some(&*service.name),
            None => Family::of(&resource.type_name)
                .filter(|family| *family != Family::KeyVault)
                .map(|_| &*resource.definition.name),
        });
        // An HTTP service has no stand-in that nobody asked for.
        let is_http = |name: &str| {
            self.factory
                .linked_services
                .get(name)
                .is_some_and(|service| Family::of(&service.type_name) == Some(Family::Http))
        };
        self.connections.check_together(&Vec::from_iter(
            names.filter(|name| !is_http(name) || self.connections.environment.lists(name)),
        ))
    }

    /// What one pipeline needs and Pipeshed lacks, without what its children need.
    pub fn gaps<'a>(&self, pipeline: &'a Pipeline) -> Vec<Gap<'a>> {
        support::gaps(&self.factory, pipeline, &|name| self.connections.environment.lists(name))
    }
}

/// Text is read as its parameter's declared type.
pub fn arguments(given: &Value, declared: &Parameters, owner: &str) -> Result<Value, String> {
    let mut arguments = Map::new();
    for (name, value) in given.as_object().into_iter().flatten() {
        let unknown = || format!("'{owner}' has no parameter '{name}'. {}", suggest(name, declared.names()));
        let parameter = declared.find(name).ok_or_else(unknown)?;
        let wrong =
            |text| format!("The parameter '{}' is of type {:?}, and '{text}' is not.", parameter.name, parameter.kind);
        let read =
            value.as_str().map_or(Ok(value.clone()), |text| parameter.kind.parse(text).ok_or_else(|| wrong(text)))?;
        arguments.insert(parameter.name.clone(), read);
    }
    Ok(arguments.into())
}
