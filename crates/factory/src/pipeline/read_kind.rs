//! The `typeProperties` of each kind of activity.

use std::sync::Arc;

use pipeshed_expr::Value;

use super::read::{PipelineReader, is_body};
use super::{ActivityId, Case, Kind, Replaced, Task};
use crate::json::{Json, Node};
use crate::reader::Reader;
use crate::{Code, Dynamic, ParameterType, Reference, ResourceKind};

const TASK_KEYS: [&str; 4] = ["typeProperties", "inputs", "outputs", "linkedServiceName"];

impl PipelineReader<'_> {
    pub fn kind(&mut self, activity: &Node, type_name: &str, id: ActivityId) -> Kind {
        let absent = Node { span: activity.span.clone(), json: Json::Object(Vec::new()) };
        let node = activity.get("typeProperties").unwrap_or(&absent);
        let inside = Some(id);
        match type_name.to_ascii_lowercase().as_str() {
            "foreach" => Kind::ForEach {
                items: self.reader.required_dynamic(node, "items"),
                settings: self.settings(node, &["isSequential", "batchCount"]),
                body: self.body(node, "activities", inside),
            },
            "ifcondition" => Kind::If {
                condition: self.reader.required_dynamic(node, "expression"),
                if_true: self.body(node, "ifTrueActivities", inside),
                if_false: self.body(node, "ifFalseActivities", inside),
            },
            "switch" => Kind::Switch {
                on: self
                    .reader
                    .required_dynamic(node, if node.get("expression").is_some() { "expression" } else { "on" }),
                cases: self.reader.list(node, "cases").iter().map(|case| self.case(case, id)).collect(),
                default: self.body(node, "defaultActivities", inside),
            },
            "until" => Kind::Until {
                condition: self.reader.required_dynamic(node, "expression"),
                timeout: self.settings(node, &["timeout"]),
                body: self.body(node, "activities", inside),
            },
            "wait" => Kind::Wait { seconds: self.reader.required_dynamic(node, "waitTimeInSeconds") },
            "setvariable" if self.reader.flag(node, "setSystemVariable") == Some(true) => {
                Kind::SetReturnValue { value: self.return_entries(node.get("value")) }
            }
            "setvariable" => Kind::SetVariable {
                variable: self.reader.name(node, "variableName"),
                value: self.reader.optional_dynamic(node, "value"),
            },
            "appendvariable" => Kind::AppendVariable {
                variable: self.reader.name(node, "variableName"),
                value: self.reader.optional_dynamic(node, "value"),
            },
            "filter" => Kind::Filter {
                items: self.reader.required_dynamic(node, "items"),
                condition: self.reader.required_dynamic(node, "condition"),
            },
            "fail" => Kind::Fail {
                message: self.reader.optional_dynamic(node, "message"),
                code: self.reader.optional_dynamic(node, "errorCode"),
            },
            "executepipeline" => {
                self.execute_pipeline(node).unwrap_or_else(|| self.replaced_task(activity, Replaced::IgnoringInput))
            }
            _ => self.task(activity),
        }
    }

    fn task(&mut self, activity: &Node) -> Kind {
        let present = TASK_KEYS.iter().filter_map(|key| Some((*key, activity.get(key)?)));
        let settings =
            Dynamic::object(present.map(|(key, node)| (Arc::from(key), self.reader.dynamic(node))).collect());
        Kind::Task(Task { settings, references: Reference::find_all(activity, &TASK_KEYS), replacement: None })
    }

    /// Its input is its own `typeProperties`, without what a container or a Filter evaluates later.
    pub fn replaced_task(&mut self, activity: &Node, how: Replaced) -> Kind {
        let is_later = |key: &str| {
            is_body(key)
                || key == "cases"
                || (key == "condition" && activity.has_type("Filter"))
                || (key == "expression" && activity.has_type("Until"))
        };
        let mut unheeded = Reader::default();
        let reader = if how == Replaced::UsingInput { &mut self.reader } else { &mut unheeded };
        let own =
            activity.get("typeProperties").map_or(&[][..], Node::entries).iter().filter(|(key, _)| !is_later(key));
        let input = Dynamic::object(own.map(|(key, node)| (key.clone(), reader.dynamic(node))).collect());
        Kind::Task(Task {
            settings: Dynamic::object(vec![("typeProperties".into(), input)]),
            references: Vec::new(),
            replacement: Some(how),
        })
    }

    fn case(&mut self, node: &Node, container: ActivityId) -> Case {
        let value =
            node.get("value").filter(|value| !self.reader.is_gap(value)).map(Node::to_value).unwrap_or_default();
        Case { value: value.to_text().into(), body: self.body(node, "activities", Some(container)) }
    }

    fn execute_pipeline(&mut self, node: &Node) -> Option<Kind> {
        let target = self.reader.required(node, "pipeline")?;
        let Some(mut pipeline) = Reference::read(target, &[]).filter(|found| found.kind == ResourceKind::Pipeline)
        else {
            self.reader
                .invalid(&target.span, "'pipeline' needs a plain 'referenceName' and the type PipelineReference.");
            return None;
        };
        let arguments = node.get("parameters").filter(|arguments| !arguments.has_type("Expression"));
        let arguments = arguments.map_or(&[][..], Node::entries);
        pipeline.arguments = arguments.iter().map(|(name, value)| (name.clone(), value.span.clone())).collect();
        let wait = self.reader.flag(node, "waitOnCompletion");
        if node.get("waitOnCompletion").is_none() {
            let message = "'waitOnCompletion' is not set, so this does not wait for the child pipeline.";
            let help = "Set it to true or false: Microsoft's pages and its API disagree on the default.";
            self.reader.report(Code::UnclearDefault.at(&pipeline.span, message).help(help));
        }
        let parameters = self.reader.optional_dynamic(node, "parameters");
        Some(Kind::ExecutePipeline { pipeline, parameters, wait: wait.unwrap_or(false) })
    }

    /// `[{"key": k, "value": {"type": T, "content": c}}]` is how the designer writes an object.
    fn return_entries(&mut self, list: Option<&Node>) -> Dynamic {
        let Some(list) = list else { return Dynamic::object(Vec::new()) };
        if !matches!(list.json, Json::Array(_)) {
            return self.reader.dynamic(list);
        }
        let entry = |entry: &Node| {
            (
                self.reader.name(entry, "key"),
                entry.get("value").map(|value| self.typed_content(value)).unwrap_or_default(),
            )
        };
        Dynamic::object(list.items().iter().map(entry).collect())
    }

    fn typed_content(&mut self, node: &Node) -> Dynamic {
        let is_wrapper = node.entries().iter().all(|(key, _)| matches!(&**key, "type" | "content"));
        let Some(type_name) = node.text("type").filter(|_| is_wrapper) else { return self.reader.dynamic(node) };
        let Some(content) = node.get("content") else { return Dynamic::Literal(Value::NULL) };
        match (ParameterType::named(type_name), &content.json) {
            (Some(ParameterType::Object), _) => self.return_entries(Some(content)),
            (_, Json::Array(items)) => Dynamic::array(items.iter().map(|item| self.typed_content(item)).collect()),
            _ if type_name.eq_ignore_ascii_case("Null") => Dynamic::default(),
            (kind, _) => match (self.reader.dynamic(content), kind) {
                (Dynamic::Literal(value), Some(kind)) => Dynamic::Literal(kind.adopt(value)),
                (dynamic, _) => dynamic,
            },
        }
    }
}
