//! What is made sure of before a run starts.

use std::sync::Arc;

use pipeshed_activities::support::Gap;
use pipeshed_connect::{Control, Family, Place};
use pipeshed_expr::Value;
use pipeshed_factory::{Code, Kind, Pipeline, Resource};

use crate::preview::Standalone;
use crate::{Project, Refusal};

impl Project {
    /// Refuses a pipeline that could not get to its end. It writes nothing.
    pub fn check_ready(&self, pipeline: &Arc<Pipeline>) -> Result<(), Refusal> {
        let (needs, environment) = (self.factory.needs(pipeline), &self.connections.environment);
        let mut problems = self.factory.obstacles(pipeline);
        for Gap { what, pipeline, activity } in needs.pipelines.iter().flat_map(|pipeline| self.gaps(pipeline)) {
            let key = format!("{}/{}", pipeline.name(), activity.name);
            let help = match environment.is_sealed_off {
                true => format!("Mock it in the test, under [given.activities]: \"{key}\" = {{ output = {{}} }}"),
                false => format!(
                    "To run without it, add to {} under [activities]: \"{key}\" = \"skip\"\nIt can also be given an output or a command, and [activity-types] does the same for each {}.",
                    environment.path.display(),
                    activity.type_name
                ),
            };
            problems.push(
                Code::NotSupported.at(&activity.span, format!("Pipeshed does not support the {what}.")).help(help),
            );
        }
        if !problems.is_empty() {
            let message = format!(
                "'{}' was not started: it has {} problem{}.",
                pipeline.name(),
                problems.len(),
                if problems.len() == 1 { "" } else { "s" }
            );
            return Err(Refusal { message, problems });
        }
        self.unusable_services(&needs).next().map_or(Ok(()), |(_, error)| Err(error))?;
        self.check_together(&needs)?;
        for pipeline in &needs.pipelines {
            let replaced = pipeline
                .activities
                .iter()
                .filter(|activity| matches!(&activity.kind, Kind::Task(task) if task.replacement.is_some()));
            replaced
                .filter_map(|activity| environment.replacement(pipeline.name(), &activity.name, &activity.type_name))
                .try_for_each(|entry| entry.map(drop))?;
        }
        Ok(())
    }

    /// Builds the stand-ins that are known before the run, and reads the live services' settings, so that a broken
    /// script or a missing key is no failure to retry.
    pub fn prepare_services(&self, pipeline: &Arc<Pipeline>) -> Result<(), Refusal> {
        let (needs, context) = (self.factory.needs(pipeline), Standalone::of(&self.factory, Value::NULL));
        let (connections, control) = (&self.connections, Control::default());
        for defined in &needs.resources {
            let (Some(family), name) = (Family::of(&defined.type_name), &defined.definition.name) else { continue };
            if !defined.parameters.is_empty() {
                // What Azure has sealed, no argument can open.
                self.missing_login(name).filter(|error| error.code == pipeshed_connect::SEALED).map_or(Ok(()), Err)?;
            } else if let Ok(service) = self.factory.resolve_linked_service(name, &Value::NULL, &context) {
                match connections.place(&service, family) {
                    Ok(Place::Database { recipe: Some(_), .. }) => drop(connections.database(&service, &control)?),
                    _ => connections.check_login(&service, family)?,
                }
            }
        }
        Ok(())
    }

    /// Refuses to go on from work that began at `start`, if a reset has since thrown away what that wrote.
    pub fn check_not_reset(&self, pipeline: &str, start: jiff::Timestamp) -> Result<(), Refusal> {
        let needs =
            self.factory.pipelines.get(pipeline).map(|pipeline| self.factory.needs(pipeline)).unwrap_or_default();
        let has_working_copy = |service: &&Resource| {
            Family::of(&service.type_name)
                .is_some_and(|family| [Family::Files, Family::Sql, Family::Tables].contains(&family))
                && self.connections.environment.is_local(&service.definition.name)
        };
        match self.connections.state.last_reset().is_some_and(|reset| reset > start) && needs.resources.iter().any(has_working_copy) {
        true => Err("The working copies were reset after that run began, so what it wrote is gone. Cancel it if it has not ended, and rerun the whole of it.".to_owned().into()),
        false => Ok(()),
    }
    }

    /// What keeps a live linked service from signing in. Nothing is reached.
    pub(crate) fn missing_login(&self, name: &str) -> Option<pipeshed_connect::Error> {
        // Any value does for a parameter that only a run gives.
        let parameters =
            self.factory.linked_services.get(name).into_iter().flat_map(|service| service.parameters.iter());
        let arguments =
            Value::object(parameters.map(|each| (each.name.clone(), each.default.clone().unwrap_or("1".into()))));
        let service =
            self.factory.resolve_linked_service(name, &arguments, &Standalone::of(&self.factory, Value::NULL)).ok()?;
        // The environment may have made it another kind than the factory has.
        let families =
            Family::of(service.type_name()).map_or(vec![Family::Sql, Family::Files, Family::Tables], |own| vec![own]);
        families.into_iter().find_map(|family| self.connections.check_login(&service, family).err())
    }
}
