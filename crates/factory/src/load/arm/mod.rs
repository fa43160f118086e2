//! ARM templates: exports, their parameter files, linked and nested templates, and gallery templates.

mod functions;
mod scope;
mod syntax;

use std::path::{Path, PathBuf};

use pipeshed_expr::{Map, Value};

use self::scope::Scope;
use super::{Found, LoadError, LoadOptions, entries, git, is_json, lower_file_name, read_json};
use crate::json::{Json, Node};
use crate::{Code, Definition, Diagnostic, ResourceKind};

/// Bounds templates that link to themselves, and `copy` loops. ARM itself allows 800 resources a template.
const MAX_RESOURCES: usize = 50_000;
const MAX_DEPLOYMENT_DEPTH: usize = 8;

/// The template in a folder: an export by its usual name, else the only one there is.
pub(super) fn template_in(folder: &Path) -> Option<PathBuf> {
    let files = Vec::from_iter(entries(folder, 1).filter(|path| is_json(path)));
    let usual =
        ["armtemplateforfactory.json", "templateforworkspace.json", "arm_template.json", "armtemplate_master.json"];
    let named = usual.iter().find_map(|name| files.iter().find(|path| lower_file_name(path) == *name));
    named.cloned().or_else(|| {
        let mut templates =
            files.iter().filter(|path| read_json(path).is_ok_and(|node| node.get("resources").is_some()));
        templates.next().filter(|_| templates.next().is_none()).cloned()
    })
}

pub(super) fn load(path: &Path, options: &LoadOptions) -> Result<Found, LoadError> {
    let template = read_json(path).map_err(LoadError::Broken)?;
    let mut loader = Loader { folder: crate::factory_folder(path), found: Found::default(), resources_seen: 0 };
    if template.get("resources").is_none() {
        if template.get("properties").is_some_and(|properties| properties.get("activities").is_some()) {
            loader.found.definitions.push(git::definition(ResourceKind::Pipeline, Ok(template)));
            return Ok(loader.found);
        }
        let message = format!("'{}' is no ARM template: it has no 'resources'.", path.display());
        return Err(LoadError::NoFactory(message));
    }
    let mut arguments = match parameter_file(path) {
        Some(file) => file_arguments(&read_json(&file).map_err(LoadError::Broken)?),
        None => Map::new(),
    };
    arguments.extend(options.arm_parameters.iter().map(|(name, value)| (name.to_lowercase().into(), value.clone())));
    let scope = Scope::new(&template, arguments);
    loader.resources(&template, &scope, false, 0).map_err(LoadError::Broken)?;
    Ok(loader.found)
}

/// `ARMTemplateParametersForFactory.json` beside `ARMTemplateForFactory.json`, `x.parameters.json` beside `x.json`,
/// and so on: the file whose name is the template's with "parameters" put in.
fn parameter_file(template: &Path) -> Option<PathBuf> {
    let letters = |path: &Path| lower_file_name(path).replace(['_', '.', '-', ' '], "");
    let wanted = letters(template);
    entries(&crate::factory_folder(template).join("."), 1).find(|path| {
        let name = letters(path);
        name.contains("parameters") && name.replacen("parameters", "", 1) == wanted
    })
}

fn file_arguments(file: &Node) -> Map {
    let entries = file.get("parameters").map_or(&[][..], Node::entries);
    let given = |node: &Node| node.get("value").filter(|value| !matches!(value.json, Json::Gap(_))).map(Node::to_value);
    entries.iter().filter_map(|(name, node)| Some((name.to_lowercase().into(), given(node)?))).collect()
}

struct Loader {
    folder: PathBuf,
    found: Found,
    resources_seen: usize,
}

impl Loader {
    fn resources(&mut self, owner: &Node, scope: &Scope<'_>, in_factory: bool, depth: usize) -> Result<(), Diagnostic> {
        let Some(resources) = owner.get("resources") else { return Ok(()) };
        // Templates that Bicep builds key their resources by a symbolic name.
        for resource in resources.items().iter().chain(resources.entries().iter().map(|(_, node)| node)) {
            let count = resource.get("copy").and_then(|copy| scope.resolve(copy.get("count")?).scalar()?.as_int());
            for index in 0..count.unwrap_or(1) {
                self.resources_seen += 1;
                if self.resources_seen > MAX_RESOURCES || depth > MAX_DEPLOYMENT_DEPTH {
                    let message = format!(
                        "The template has more than {MAX_RESOURCES} resources, or deployments nest deeper than {MAX_DEPLOYMENT_DEPTH}."
                    );
                    return Err(Code::InvalidDefinition.at(&resource.span, message));
                }
                if count.is_some() {
                    scope.copy_index.set(index);
                }
                let condition = resource.get("condition").and_then(|node| scope.resolve(node).scalar()?.as_bool());
                if condition != Some(false) {
                    self.resource(resource, scope, in_factory, depth)?;
                }
            }
        }
        Ok(())
    }

    fn resource(
        &mut self,
        resource: &Node,
        scope: &Scope<'_>,
        in_factory: bool,
        depth: usize,
    ) -> Result<(), Diagnostic> {
        let full_type = resource.text("type").unwrap_or_default().to_ascii_lowercase();
        if full_type == "microsoft.resources/deployments" {
            return self.deployment(resource, scope, depth + 1);
        }
        let owners = ["microsoft.datafactory/factories", "microsoft.synapse/workspaces"];
        let child_type = match owners.iter().find_map(|owner| full_type.strip_prefix(owner)) {
            Some(rest) => rest.trim_start_matches('/'),
            // Fabric's templates have bare types at the top level.
            None if in_factory || !full_type.contains('/') => &full_type,
            None => return Ok(()),
        };
        let Some(name_node) = resource.get("name").map(|name| scope.resolve(name)) else { return Ok(()) };
        let Some(full_name) = name_node.as_name() else {
            let message = "This resource is left out, because its name cannot be worked out.";
            self.found.diagnostics.push(Code::NeedsValue.at(&name_node.span, message));
            return Ok(());
        };
        let (factory, name) = full_name.rsplit_once('/').unwrap_or(("", full_name));
        let factory = if child_type.is_empty() { name } else { factory };
        if !factory.is_empty() && name_node.scalar().is_some() {
            self.found.name.get_or_insert_with(|| factory.to_owned());
        }
        let properties = resource.get("properties").map(|properties| scope.resolve(properties));
        match (child_type, ResourceKind::named(child_type), properties) {
            ("", _, properties) => {
                self.found.add_global_parameters(properties.as_ref().and_then(|found| found.get("globalParameters")));
                self.resources(resource, scope, true, depth)?;
            }
            ("globalparameters", _, properties) => self.found.add_global_parameters(properties.as_ref()),
            (_, Some(kind), Some(properties)) => {
                self.found.definitions.push(Definition::new(kind, name, &name_node.span, properties));
            }
            (_, Some(kind), None) => {
                let problem = Code::InvalidDefinition.at(&resource.span, "'properties' is missing.");
                self.found.definitions.push(Definition::unreadable(kind, name, problem));
            }
            _ => {}
        }
        Ok(())
    }

    fn deployment(&mut self, resource: &Node, outer: &Scope<'_>, depth: usize) -> Result<(), Diagnostic> {
        let Some(properties) = resource.get("properties") else { return Ok(()) };
        let passed = properties.get("parameters").map(|parameters| ("parameters".into(), outer.resolve(parameters)));
        let arguments =
            file_arguments(&Node { span: properties.span.clone(), json: Json::Object(Vec::from_iter(passed)) });
        if let Some(template) = properties.get("template") {
            let options = properties.get("expressionEvaluationOptions");
            return match options.and_then(|options| options.text("scope")) {
                Some(scope) if scope.eq_ignore_ascii_case("inner") => {
                    self.resources(template, &Scope::new(template, arguments), false, depth)
                }
                _ => self.resources(template, outer, false, depth),
            };
        }
        let link = properties.get("templateLink").and_then(|link| link.get("uri").or(link.get("relativePath")));
        let Some(link) = link.map(|link| outer.resolve(link)) else { return Ok(()) };
        // Nothing is downloaded: the address only names a file beside the template.
        let address = link.as_name().unwrap_or_default();
        let file = address.split_inclusive(".json").next().and_then(|address| address.rsplit(['/', '\\']).next());
        let file = file.unwrap_or_default();
        let candidates = [self.folder.join(file), self.folder.join("linkedTemplates").join(file)];
        match candidates.iter().find(|path| path.is_file()).map(|path| read_json(path)) {
            Some(Ok(template)) => return self.resources(&template, &Scope::new(&template, arguments), false, depth),
            Some(Err(problem)) => self.found.diagnostics.push(problem),
            None => {
                let problem = Code::NeedsValue.at(&link.span, format!("The linked template '{file}' is not here."));
                self.found.diagnostics.push(problem.help("Put it in the same folder as this template."));
            }
        }
        Ok(())
    }
}

/// Why an expression has no value.
#[derive(Clone)]
enum Unknown {
    Parameter(String),
    Other(String),
}

type Outcome = Result<Value, Unknown>;
