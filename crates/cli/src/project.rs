//! The project that the common options name.

use std::sync::Arc;

use pipeshed_connect::{Connections, Environment, StateFolder};
use pipeshed_expr::Value;
use pipeshed_factory::factory_folder;
use pipeshed_project::Project;
use pipeshed_runtime::{Histories, History};
use pipeshed_temporal::Cluster;

use crate::arguments::Common;
use crate::exit::Stop;

impl Common {
    pub fn state_folder(&self) -> StateFolder {
        StateFolder::new(&factory_folder(&self.factory), self.state.as_deref())
    }

    pub fn environment(&self) -> Result<Environment, Stop> {
        let mut environment = Environment::load(&self.state_folder().factory_folder, &self.env)?;
        environment.allowed_hosts.clone_from(&self.allow_host);
        Ok(environment)
    }

    /// None without `--temporal`.
    pub fn cluster(&self, connections: &Connections) -> Result<Option<Arc<Cluster>>, Stop> {
        Ok(self.temporal.as_ref().map(|address| Cluster::connect(address, connections)).transpose()?)
    }

    /// It is made if there is none.
    pub fn history(&self) -> Result<History, Stop> {
        let state = self.state_folder();
        state.create()?;
        Ok(if self.temporal.is_some() { Histories::shared(&state.path) } else { Histories::own(&state.path) }.open()?)
    }

    /// Writes nothing.
    pub fn project(&self) -> Result<Project, Stop> {
        Ok(Project::load(&self.factory, self.environment()?, self.state_folder())?)
    }
}

/// The `-p` values, as an object.
pub fn given(assignments: &[(String, String)]) -> Value {
    Value::object(assignments.iter().map(|(name, text)| (&**name, text.as_str().into())))
}
