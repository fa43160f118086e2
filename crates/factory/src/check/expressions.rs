//! An expression calls functions that exist, and reads only what is there to be read.

use pipeshed_expr::{ProblemKind, Template, Use, Used, same_name, suggest};

use crate::diagnostic::sentence;
use crate::{
    Activity, Code, Diagnostic, Dynamic, Factory, Kind, Parameters, Pipeline, Replaced, Resource, ResourceKind, Span,
    VariableType,
};

const SYSTEM_VARIABLES: [&str; 12] = [
    "parameters",
    "globalParameters",
    "DataFactory",
    "Pipeline",
    "RunId",
    "GroupId",
    "TriggerType",
    "TriggerId",
    "TriggerName",
    "TriggerTime",
    "TriggeredByPipelineName",
    "TriggeredByPipelineRunId",
];

/// Calls `check_use` on everything that the expressions in `dynamic` read.
fn visit(dynamic: &Dynamic, found: &mut Vec<Diagnostic>, check_use: impl Fn(&Use) -> Option<(Code, String, String)>) {
    dynamic.for_each_expression(&mut |template: &Template, span: &Span| {
        let place = |part: &std::ops::Range<usize>| span.within_string(template.source(), part);
        for problem in &template.problems() {
            let code = match problem.kind {
                ProblemKind::UnknownFunction => Code::UnknownFunction,
                ProblemKind::WrongArgumentCount => Code::WrongArgumentCount,
                ProblemKind::UndocumentedArgumentCount => Code::AzureLimit,
            };
            found.push(Diagnostic {
                help: problem.help.as_deref().map(sentence),
                ..code.at(&place(&problem.span), sentence(&problem.message))
            });
        }
        for used in &template.uses() {
            found.extend(check_use(used).map(|(code, message, help)| code.at(&place(&used.span), message).help(help)));
        }
    });
}

fn undeclared(name: &str, owner: &str, declared: &Parameters) -> Option<(Code, String, String)> {
    let message = || format!("The {owner} has no parameter '{name}'.");
    declared.find(name).is_none().then(|| (Code::UndeclaredParameter, message(), suggest(name, declared.names())))
}

pub fn check_resource(resource: &Resource, found: &mut Vec<Diagnostic>) {
    let kind = resource.definition.kind;
    visit(&resource.settings, found, |used| match (&used.what, kind) {
        _ if used.optional => None,
        (Used::DatasetParameter(name), ResourceKind::Dataset)
        | (Used::LinkedServiceParameter(name), ResourceKind::LinkedService) => {
            undeclared(name, kind.noun(), &resource.parameters)
        }
        _ => None,
    });
}

pub fn check_pipeline(factory: &Factory, pipeline: &Pipeline, found: &mut Vec<Diagnostic>) {
    let mut check = |dynamic: &Dynamic, site: Site<'_>| visit(dynamic, found, |used| site.check(used));
    let top = Site { factory, pipeline, activity: None, has_item: false, sees_own_body: false };
    pipeline.variables.iter().for_each(|variable| check(&variable.default, top));
    for activity in &pipeline.activities {
        let in_loop = pipeline.containers(activity).any(|container| matches!(container.kind, Kind::ForEach { .. }));
        let site = Site { activity: Some(activity), has_item: in_loop, ..top };
        let own: &[&Dynamic] = match &activity.kind {
            Kind::ForEach { items, settings, .. } => &[items, settings],
            Kind::Until { condition, timeout, .. } => {
                check(condition, Site { sees_own_body: true, ..site });
                &[timeout]
            }
            Kind::Filter { items, condition } => {
                check(condition, Site { has_item: true, ..site });
                &[items]
            }
            Kind::Fail { message, code } => &[message, code],
            Kind::Task(task) if task.replacement == Some(Replaced::IgnoringInput) => &[],
            Kind::Task(task) => &[&task.settings],
            Kind::If { condition: value, .. }
            | Kind::Switch { on: value, .. }
            | Kind::Wait { seconds: value }
            | Kind::SetVariable { value, .. }
            | Kind::AppendVariable { value, .. }
            | Kind::SetReturnValue { value }
            | Kind::ExecutePipeline { parameters: value, .. } => &[value],
            Kind::Inactive(_) => &[],
        };
        own.iter().chain(&[&activity.policy.attempts, &activity.user_properties]).for_each(|each| check(each, site));
    }
    found.extend(pipeline.activities.iter().filter_map(|activity| check_assignment(pipeline, activity)));
}

fn unknown_variable(pipeline: &Pipeline, name: &str) -> (Code, String, String) {
    let help = suggest(name, pipeline.variables.iter().map(|variable| &*variable.name));
    (Code::UndeclaredVariable, format!("The pipeline has no variable '{name}'."), help)
}

fn check_assignment(pipeline: &Pipeline, activity: &Activity) -> Option<Diagnostic> {
    let (Kind::SetVariable { variable: name, .. } | Kind::AppendVariable { variable: name, .. }) = &activity.kind
    else {
        return None;
    };
    match pipeline.find_variable(name) {
        None if !name.is_empty() => {
            let (code, message, help) = unknown_variable(pipeline, name);
            Some(code.at(&activity.span, message).help(help))
        }
        Some(variable)
            if matches!(activity.kind, Kind::AppendVariable { .. }) && variable.kind != VariableType::Array =>
        {
            let message = format!("AppendVariable needs an Array, but '{name}' is of type {:?}.", variable.kind);
            Some(Code::InvalidDefinition.at(&activity.span, message))
        }
        _ => None,
    }
}

/// Where in a pipeline an expression stands.
#[derive(Clone, Copy)]
struct Site<'a> {
    factory: &'a Factory,
    pipeline: &'a Pipeline,
    activity: Option<&'a Activity>,
    has_item: bool,
    /// An Until's condition is evaluated after its body.
    sees_own_body: bool,
}

impl Site<'_> {
    fn check(&self, used: &Use) -> Option<(Code, String, String)> {
        match &used.what {
            Used::Parameter(name) if !used.optional => undeclared(name, "pipeline", &self.pipeline.parameters),
            Used::GlobalParameter(name) if !used.optional && self.factory.global_parameters.peek(name).is_none() => {
                Some((
                    Code::UnknownGlobalParameter,
                    format!("The global parameter '{name}' is not defined here."),
                    format!("Give it a value in the environment, under [global-parameters]: \"{name}\" = \"...\""),
                ))
            }
            Used::Variable(name) if self.pipeline.find_variable(name).is_none() => {
                Some(unknown_variable(self.pipeline, name))
            }
            Used::Variable(name) => match &self.activity?.kind {
                Kind::SetVariable { variable, .. } if same_name(variable, name) => Some((
                    Code::VariableCycle,
                    format!("A SetVariable may not read '{name}', the variable that it sets."),
                    "Set a second variable first, then copy it back with another SetVariable.".into(),
                )),
                _ => None,
            },
            Used::SystemVariable(name)
                if !used.optional && !SYSTEM_VARIABLES.iter().any(|known| same_name(known, name)) =>
            {
                let message = format!("pipeline() has no property '{name}' here, and reading it will fail.");
                Some((Code::WillFail, message, suggest(name, SYSTEM_VARIABLES)))
            }
            Used::Item if !self.has_item => Some((
                Code::ItemOutsideLoop,
                "item() is used outside a ForEach.".into(),
                "It has a value only inside a ForEach and in a Filter's condition.".into(),
            )),
            Used::Activity(name) => self.check_activity(name),
            _ => None,
        }
    }

    fn check_activity(&self, name: &str) -> Option<(Code, String, String)> {
        let Some(target) = self.pipeline.find_activity(name) else {
            let is_named = self.pipeline.has_unread_activity(name);
            let help = suggest(name, self.pipeline.activities.iter().map(|activity| &*activity.name));
            return (!is_named).then(|| (Code::UnknownActivity, format!("There is no activity named '{name}'."), help));
        };
        let lineage = |activity| std::iter::once(activity).chain(self.pipeline.containers(activity));
        let has_ended = self.activity.is_some_and(|reader| {
            let in_own_body = self.sees_own_body && self.pipeline.containers(target).any(|each| each.id == reader.id);
            let mut pairs = lineage(reader).flat_map(|later| lineage(target).map(move |earlier| (later, earlier)));
            in_own_body
                || pairs
                    .any(|(later, earlier)| later.body == earlier.body && self.pipeline.follows(later.id, earlier.id))
        });
        (!has_ended).then(|| {
            let message = format!("'{}' may not have run yet: this does not depend on it.", target.name);
            (
                Code::NotAnAncestor,
                message,
                format!("Add a dependency on '{}', directly or through others.", target.name),
            )
        })
    }
}
