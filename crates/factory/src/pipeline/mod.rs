//! The model of a pipeline: a flat list of activities, grouped into the bodies of their containers.

mod graph;
mod read;
mod read_kind;

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use graph::{Dependency, Ending, Endings};

use crate::{Definition, Dynamic, Parameters, Reference, Span, VariableType};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ActivityId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BodyId(pub usize);

impl BodyId {
    /// The pipeline's own top level.
    pub const ROOT: BodyId = BodyId(0);
}

pub struct Pipeline {
    pub definition: Definition,
    pub parameters: Parameters,
    /// Each comes after those that its default reads.
    pub variables: Vec<Variable>,
    pub concurrency: Option<u32>,
    pub activities: Vec<Activity>,
    pub bodies: Vec<Body>,
    ids_by_name: HashMap<String, ActivityId>,
    /// Of the activities inside inactive and replaced containers.
    unread_names: Vec<Arc<str>>,
}

pub struct Variable {
    pub name: Arc<str>,
    pub kind: VariableType,
    pub default: Dynamic,
    pub span: Span,
}

/// A list of sibling activities: the pipeline's top level, a loop's body or a branch.
#[derive(Default)]
pub struct Body {
    /// Each comes after those that it depends on.
    pub activities: Vec<ActivityId>,
    pub container: Option<ActivityId>,
}

pub struct Activity {
    pub id: ActivityId,
    pub name: Arc<str>,
    pub type_name: Arc<str>,
    pub description: Option<Arc<str>>,
    /// Where its name is written.
    pub span: Span,
    pub body: BodyId,
    pub depends_on: Vec<Dependency>,
    pub dependents: Vec<ActivityId>,
    pub policy: Policy,
    pub user_properties: Dynamic,
    pub kind: Kind,
}

#[derive(Default)]
pub struct Policy {
    /// `timeout`, `retry` and `retryIntervalInSeconds`, each of which may be an expression.
    pub attempts: Dynamic,
    pub secure_input: bool,
    pub secure_output: bool,
}

pub enum Kind {
    /// `settings` holds `isSequential` and `batchCount`.
    ForEach {
        items: Dynamic,
        settings: Dynamic,
        body: BodyId,
    },
    If {
        condition: Dynamic,
        if_true: BodyId,
        if_false: BodyId,
    },
    Switch {
        on: Dynamic,
        cases: Vec<Case>,
        default: BodyId,
    },
    Until {
        condition: Dynamic,
        timeout: Dynamic,
        body: BodyId,
    },
    Wait {
        seconds: Dynamic,
    },
    SetVariable {
        variable: Arc<str>,
        value: Dynamic,
    },
    AppendVariable {
        variable: Arc<str>,
        value: Dynamic,
    },
    SetReturnValue {
        value: Dynamic,
    },
    Filter {
        items: Dynamic,
        condition: Dynamic,
    },
    Fail {
        message: Dynamic,
        code: Dynamic,
    },
    ExecutePipeline {
        pipeline: Reference,
        parameters: Dynamic,
        wait: bool,
    },
    Task(Task),
    Inactive(Ending),
}

pub struct Case {
    pub value: Arc<str>,
    pub body: BodyId,
}

/// An activity that touches the world. Control flow evaluates its settings and knows no more of it.
pub struct Task {
    /// An object of `typeProperties`, `inputs`, `outputs` and `linkedServiceName`.
    pub settings: Dynamic,
    pub references: Vec<Reference>,
    /// The environment runs something else in its place, so its references are not followed.
    pub replacement: Option<Replaced>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Replaced {
    IgnoringInput,
    UsingInput,
}

impl Pipeline {
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    pub fn activity(&self, id: ActivityId) -> &Activity {
        &self.activities[id.0]
    }

    pub fn body(&self, id: BodyId) -> &Body {
        &self.bodies[id.0]
    }

    pub fn find_activity(&self, name: &str) -> Option<&Activity> {
        self.ids_by_name.get(&name.to_lowercase()).map(|id| self.activity(*id))
    }

    /// Such an activity never runs, but others may still ask about it.
    pub fn has_unread_activity(&self, name: &str) -> bool {
        self.unread_names.iter().any(|each| pipeshed_expr::same_name(each, name))
    }

    pub fn find_variable(&self, name: &str) -> Option<&Variable> {
        let exact = self.variables.iter().find(|variable| &*variable.name == name);
        exact.or_else(|| self.variables.iter().find(|variable| pipeshed_expr::same_name(&variable.name, name)))
    }

    /// The containers around an activity, innermost first.
    pub fn containers<'a>(&'a self, activity: &'a Activity) -> impl Iterator<Item = &'a Activity> {
        let container = |activity: &Activity| self.body(activity.body).container.map(|id| self.activity(id));
        std::iter::successors(container(activity), move |activity| container(activity))
    }

    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.activities.iter().flat_map(|activity| match &activity.kind {
            Kind::Task(task) => &task.references[..],
            Kind::ExecutePipeline { pipeline, .. } => std::slice::from_ref(pipeline),
            _ => &[],
        })
    }
}

impl Kind {
    pub fn is_loop(&self) -> bool {
        matches!(self, Kind::ForEach { .. } | Kind::Until { .. })
    }

    /// A container's bodies, each with the label of its branch.
    pub fn bodies(&self) -> Vec<(Option<String>, BodyId)> {
        match self {
            Kind::ForEach { body, .. } | Kind::Until { body, .. } => vec![(None, *body)],
            Kind::If { if_true, if_false, .. } => {
                vec![(Some("if true".into()), *if_true), (Some("if false".into()), *if_false)]
            }
            Kind::Switch { cases, default, .. } => (cases.iter())
                .map(|case| (Some(format!("case '{}'", case.value)), case.body))
                .chain([(Some("default".into()), *default)])
                .collect(),
            _ => vec![],
        }
    }
}
