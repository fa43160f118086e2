//! From a pipeline's JSON to its model: declarations, activities and the graph between them.

use std::collections::HashMap;
use std::sync::Arc;

use pipeshed_expr::{Used, Value, same_name, suggest};

use super::graph::dependency_order;
use super::{
    Activity, ActivityId, Body, BodyId, Dependency, Ending, Endings, Kind, Pipeline, Policy, Replaced, Variable,
};
use crate::json::Node;
use crate::reader::Reader;
use crate::{Code, Definition, Dynamic, ParameterType, Parameters, Settings, VariableType};

const MAX_ACTIVITIES: usize = 10_000;

pub(super) fn is_body(key: &str) -> bool {
    ["activities", "ifTrueActivities", "ifFalseActivities", "defaultActivities"]
        .iter()
        .any(|body| body.eq_ignore_ascii_case(key))
}

pub(super) struct PipelineReader<'a> {
    pub reader: Reader,
    /// The names of this pipeline's activities that the environment replaces.
    replaced: Vec<(&'a str, Replaced)>,
    replaced_types: &'a [(String, Replaced)],
    unread_names: Vec<Arc<str>>,
    activities: Vec<Activity>,
    bodies: Vec<Body>,
    ids_by_name: HashMap<String, ActivityId>,
}

impl Pipeline {
    pub(crate) fn read(mut definition: Definition, options: &crate::LoadOptions) -> Pipeline {
        let own = options.replaced_activities.iter().filter(|(pipeline, ..)| same_name(pipeline, &definition.name));
        let mut this = PipelineReader {
            reader: Reader::default(),
            replaced: own.map(|(_, activity, how)| (activity.as_str(), *how)).collect(),
            replaced_types: &options.replaced_types,
            unread_names: Vec::new(),
            activities: Vec::new(),
            bodies: Vec::new(),
            ids_by_name: HashMap::new(),
        };
        let properties = &definition.properties;
        let parameters = Parameters::read(properties, &mut this.reader);
        let variables = read_variables(properties, &mut this.reader);
        let concurrency = properties.get("concurrency").filter(|node| !this.reader.is_gap(node)).and_then(|node| {
            let limit = Settings::new(pipeshed_expr::object! { "concurrency" => node.to_value() }).count("concurrency");
            let limit = limit.map_err(|message| this.reader.invalid(&node.span, message)).ok()??;
            u32::try_from(limit).ok().filter(|limit| *limit > 0)
        });
        this.body(properties, "activities", None);
        definition.diagnostics.extend(this.reader.diagnostics);
        let PipelineReader { activities, bodies, ids_by_name, unread_names, .. } = this;
        Pipeline { definition, parameters, variables, concurrency, activities, bodies, ids_by_name, unread_names }
    }
}

impl PipelineReader<'_> {
    pub fn body(&mut self, owner: &Node, key: &str, container: Option<ActivityId>) -> BodyId {
        let body = BodyId(self.bodies.len());
        self.bodies.push(Body { activities: Vec::new(), container });
        let mut nodes = self.reader.list(owner, key);
        // With a slip in this name, the work would be left out and the run would succeed.
        let others =
            owner.entries().iter().map(|(name, _)| &**name).filter(|name| !is_body(name) && owner.get(key).is_none());
        if let Some(slip) = pipeshed_expr::closest(key, others) {
            let diagnostic =
                Code::InvalidDefinition.at(&owner.get(slip).unwrap_or(owner).span, format!("'{slip}' is not read."));
            self.reader.report(diagnostic.help(format!("Did you mean '{key}'?")));
        }
        if self.activities.len() + nodes.len() > MAX_ACTIVITIES {
            self.reader.invalid(&owner.span, format!("A pipeline may have at most {MAX_ACTIVITIES} activities."));
            nodes = &[];
        }
        let ids = Vec::from_iter(nodes.iter().map(|node| self.activity(node, body)));
        let positions: HashMap<String, usize> = ids
            .iter()
            .enumerate()
            .map(|(position, id)| (self.activities[id.0].name.to_lowercase(), position))
            .collect();
        let needs = Vec::from_iter(nodes.iter().zip(&ids).map(|(node, id)| self.link(node, *id, &ids, &positions)));
        self.bodies[body.0].activities = match dependency_order(&needs) {
            Ok(order) => order.into_iter().map(|position| ids[position]).collect(),
            Err(cycle) => {
                let activity = |position: &usize| &self.activities[ids[*position].0];
                let names =
                    Vec::from_iter(cycle.iter().chain(&cycle[..1]).map(|each| format!("'{}'", activity(each).name)));
                let message = format!("These activities wait for each other: {}.", names.join(" after "));
                let diagnostic = Code::DependencyCycle.at(&activity(&cycle[0]).span, message);
                self.reader.report(diagnostic.help("Remove one of these dependencies. To repeat work, use an Until."));
                ids
            }
        };
        body
    }

    fn activity(&mut self, node: &Node, body: BodyId) -> ActivityId {
        let id = ActivityId(self.activities.len());
        let name = self.reader.name(node, "name");
        let span = node.get("name").unwrap_or(node).span.clone();
        if let Some(first) = self.ids_by_name.get(&name.to_lowercase()) {
            let help = format!("Rename one. The other is on line {}.", self.activities[first.0].span.line());
            self.reader.report(Code::DuplicateName.at(&span, format!("Two activities are named '{name}'.")).help(help));
        }
        self.ids_by_name.entry(name.to_lowercase()).or_insert(id);
        let type_name = self.reader.name(node, "type");
        self.activities.push(Activity {
            id,
            name: name.clone(),
            type_name: type_name.clone(),
            description: node.text("description").filter(|text| !text.is_empty()).map(Arc::from),
            span,
            body,
            depends_on: Vec::new(),
            dependents: Vec::new(),
            policy: Policy::default(),
            user_properties: Dynamic::default(),
            kind: Kind::Inactive(Ending::Succeeded),
        });
        if node.text("state").is_some_and(|state| state.eq_ignore_ascii_case("Inactive")) {
            self.activities[id.0].kind = Kind::Inactive(self.inactive_mark(node));
            self.note_unread(node);
            return id;
        }
        let by_name = self.replaced.iter().find(|(replaced, _)| same_name(replaced, &name)).map(|(_, how)| *how);
        let by_type =
            self.replaced_types.iter().find(|(replaced, _)| same_name(replaced, &type_name)).map(|(_, how)| *how);
        let kind = match by_name.or(by_type) {
            Some(how) => {
                self.note_unread(node);
                self.replaced_task(node, how)
            }
            None => self.kind(node, &type_name, id),
        };
        let policy = node.get("policy").map(|policy| self.policy(policy)).unwrap_or_default();
        let user_properties = (self.reader.list(node, "userProperties").iter())
            .map(|property| (self.reader.name(property, "name"), self.reader.optional_dynamic(property, "value")))
            .collect();
        let activity = &mut self.activities[id.0];
        (activity.kind, activity.policy, activity.user_properties) = (kind, policy, Dynamic::object(user_properties));
        id
    }

    fn note_unread(&mut self, container: &Node) {
        container.walk(&mut |node| {
            let inner = node.entries().iter().filter(|(key, _)| is_body(key)).flat_map(|(_, body)| body.items());
            self.unread_names.extend(inner.filter_map(|activity| activity.text("name")).map(Arc::from));
        });
    }

    fn inactive_mark(&mut self, node: &Node) -> Ending {
        let Some(mark) = node.get("onInactiveMarkAs") else { return Ending::Succeeded };
        let marks = [Ending::Succeeded, Ending::Failed, Ending::Skipped];
        let found =
            marks.into_iter().find(|each| mark.as_str().is_some_and(|text| same_name(text, &format!("{each:?}"))));
        found.unwrap_or_else(|| {
            self.reader.invalid(&mark.span, "'onInactiveMarkAs' must be Succeeded, Failed or Skipped.");
            Ending::Succeeded
        })
    }

    fn policy(&mut self, node: &Node) -> Policy {
        let attempts = self.settings(node, &["timeout", "retry", "retryIntervalInSeconds"]);
        Policy {
            attempts,
            secure_input: self.reader.flag(node, "secureInput").unwrap_or(false),
            secure_output: self.reader.flag(node, "secureOutput").unwrap_or(false),
        }
    }

    /// An object of just these properties. Those that are written out are checked here and not at run time.
    pub fn settings(&mut self, node: &Node, keys: &[&str]) -> Dynamic {
        let mut entries = Vec::new();
        for (key, found) in keys.iter().filter_map(|key| Some((*key, node.get(key)?))) {
            let setting = self.reader.dynamic(found);
            if let Some(value) = setting.literal() {
                let settings = Settings::new(Value::object([(key, value.clone())]));
                let problem = match key {
                    "timeout" => settings.timespan(key).err(),
                    "isSequential" => settings.flag(key).err(),
                    _ => settings.count(key).err(),
                };
                problem.into_iter().for_each(|message| self.reader.invalid(&found.span, message));
            }
            entries.push((Arc::from(key), setting));
        }
        Dynamic::object(entries)
    }

    /// Connects an activity to the siblings that it depends on, and gives their positions.
    fn link(
        &mut self,
        node: &Node,
        id: ActivityId,
        ids: &[ActivityId],
        positions: &HashMap<String, usize>,
    ) -> Vec<usize> {
        let mut needs = Vec::new();
        for entry in self.reader.list(node, "dependsOn") {
            let Some(target) = self.reader.required(entry, "activity") else { continue };
            let name = target.as_str().unwrap_or_default();
            let Some(&position) = positions.get(&name.to_lowercase()) else {
                let help = suggest(name, ids.iter().filter(|each| **each != id).map(|id| &*self.activities[id.0].name));
                let message = format!("No activity named '{name}' is at the same level as this one.");
                self.reader.report(Code::UnknownDependency.at(&target.span, message).help(help));
                continue;
            };
            let conditions = self.conditions(entry);
            self.activities[id.0].depends_on.push(Dependency { on: ids[position], conditions });
            self.activities[ids[position].0].dependents.push(id);
            needs.push(position);
        }
        needs
    }

    fn conditions(&mut self, entry: &Node) -> Endings {
        let mut conditions = Endings::default();
        for condition in self.reader.list(entry, "dependencyConditions") {
            match condition.as_str().and_then(Endings::of_condition) {
                Some(endings) => conditions = conditions | endings,
                None => self.reader.invalid(&condition.span, "A condition is Succeeded, Failed, Completed or Skipped."),
            }
        }
        if conditions.is_empty() { Endings::of(Ending::Succeeded) } else { conditions }
    }
}

fn read_variables(properties: &Node, reader: &mut Reader) -> Vec<Variable> {
    let declarations = reader.entries(properties, "variables");
    let read = |(name, node): &(Arc<str>, Node)| {
        let declared = ParameterType::named(node.text("type").unwrap_or("String"));
        let kind = declared.and_then(VariableType::of).unwrap_or_else(|| {
            reader.invalid(&node.span, "A variable's type is String, Boolean, Integer or Array.");
            VariableType::String
        });
        let default = match (reader.optional_dynamic(node, "defaultValue"), declared) {
            (Dynamic::Literal(value), _) if value.as_str() == Some("") => Dynamic::default(),
            (Dynamic::Literal(value), Some(declared)) => Dynamic::Literal(declared.adopt(value)),
            (default, _) => default,
        };
        Variable { name: name.clone(), kind, default, span: node.span.clone() }
    };
    let variables = Vec::from_iter(declarations.iter().map(read));
    let needs = Vec::from_iter(variables.iter().map(|variable| {
        let mut needs = Vec::new();
        variable.default.for_each_expression(&mut |template, _| {
            needs.extend(template.uses().iter().filter_map(|used| match &used.what {
                Used::Variable(name) => variables.iter().position(|other| same_name(&other.name, name)),
                _ => None,
            }));
        });
        needs
    }));
    match dependency_order(&needs) {
        Ok(order) => {
            let mut slots = Vec::from_iter(variables.into_iter().map(Some));
            order.into_iter().filter_map(|position| slots[position].take()).collect()
        }
        Err(cycle) => {
            let first = &variables[cycle[0]];
            let message = format!("The default of variable '{}' depends on itself.", first.name);
            reader.report(Code::VariableCycle.at(&first.span, message).help("Give one of these a plain default."));
            variables
        }
    }
}
