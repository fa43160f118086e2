//! ARM templates: exports, their parameter files, linked and nested templates, and gallery templates.

mod functions;
mod scope;
mod syntax;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pipeshed_expr::{Value, same_name, suggest};

use self::scope::Scope;
use super::{Found, LoadError, LoadOptions, entries, git, is_json, lower_file_name, read_json};
use crate::json::Node;
use crate::reader::Reader;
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
    let declared =
        Vec::from_iter(template.get("parameters").map_or(&[][..], Node::entries).iter().map(|(name, _)| &**name));
    let mut arguments = match parameter_file(path).map(|file| read_json(&file).and_then(with_values)) {
        Some(Ok(file)) => {
            let given = file.get("parameters").map_or(&[][..], Node::entries);
            for (name, node) in given.iter().filter(|(name, _)| !declared.iter().any(|known| same_name(known, name))) {
                let unknown =
                    Code::UnknownArgument.at(&node.span, format!("The template declares no parameter '{name}'."));
                loader.found.diagnostics.push(unknown.help(suggest(name, declared.iter().copied())));
            }
            read_arguments(file.get("parameters"))
        }
        Some(Err(problem)) => {
            loader.found.diagnostics.push(problem);
            declared.iter().map(|name| (name.to_lowercase(), None)).collect()
        }
        None => Arguments::new(),
    };
    for (name, value) in &options.arm_parameters {
        if !declared.iter().any(|declared| same_name(declared, name)) {
            let message =
                format!("The environment's [arm-parameters] has '{name}', which the template does not declare.");
            let span = &template.get("parameters").unwrap_or(&template).span;
            loader
                .found
                .diagnostics
                .push(Code::UnknownArgument.at(span, message).help(suggest(name, declared.iter().copied())));
        }
        arguments.insert(name.to_lowercase(), Some(value.clone()));
    }
    let scope = Scope::new(&template, arguments);
    loader.resources(&template, &scope, false, 0).map_err(LoadError::Broken)?;
    Ok(loader.found)
}

/// `ARMTemplateParametersForFactory.json` beside `ARMTemplateForFactory.json`, `x.parameters.json` beside `x.json`,
/// and so on: the file whose name is the template's with "parameters" put in.
fn parameter_file(template: &Path) -> Option<PathBuf> {
    let letters = |path: &Path| lower_file_name(path).replace(['_', '.', '-', ' '], "");
    let files = Vec::from_iter(entries(&crate::factory_folder(template).join("."), 1));
    let named = |wanted: String| {
        let is_it = |name: String| name.contains("parameters") && name.replacen("parameters", "", 1) == wanted;
        files.iter().find(|path| is_it(letters(path))).cloned()
    };
    // A browser numbers a second download.
    named(letters(template)).or_else(|| named(letters(template).replace("json", "(1)json")))
}

/// In any other form, the template's defaults would be taken without a word.
fn with_values(file: Node) -> Result<Node, Diagnostic> {
    let is_wrong = |node: &&Node| {
        node.scalar().is_some_and(|value| !value.is_null())
            || !node.items().is_empty()
            || (node.get("defaultValue").is_some() && node.get("value").is_none())
    };
    let wrong = match file.get("parameters") {
        Some(given) => given.entries().iter().map(|(_, node)| node).find(is_wrong),
        None => file
            .entries()
            .iter()
            .find(|(key, _)| !["$schema", "contentVersion"].contains(&&**key))
            .map(|(_, node)| node),
    };
    let form = r#"A parameters file is {"parameters": {"name": {"value": ...}}}."#;
    wrong.map(|node| Code::InvalidDefinition.at(&node.span, form)).map_or(Ok(file), Err)
}

/// By lower-case name. None is a value that is given but not known here, such as one in Key Vault:
/// the template's default would be the wrong one.
type Arguments = HashMap<String, Option<Value>>;

fn read_arguments(parameters: Option<&Node>) -> Arguments {
    let argument = |(name, node): &(Arc<str>, Node)| match node.get("value") {
        Some(value) => Some((name.to_lowercase(), (!value.is_gap()).then(|| value.to_value()))),
        None => node.get("reference").map(|_| (name.to_lowercase(), None)),
    };
    parameters.map_or(&[][..], Node::entries).iter().filter_map(argument).collect()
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
            let copies = resource.get("copy").and_then(|copy| Some(scope.resolve(copy.get("count")?)));
            let count = copies.as_ref().and_then(|count| count.scalar()?.as_int());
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
                let condition = resource.get("condition").map(|node| scope.resolve(node));
                if condition.as_ref().and_then(|node| node.scalar()?.as_bool()) == Some(false) {
                    continue;
                }
                let (first, mut unknown) = (self.found.definitions.len(), Reader::default());
                self.resource(resource, scope, in_factory, depth)?;
                // Whether it exists at all is not known, so it is listed but does not run.
                copies.iter().chain(&condition).for_each(|node| _ = unknown.is_gap(node));
                self.found.definitions[first..]
                    .iter_mut()
                    .for_each(|each| each.diagnostics.extend(unknown.diagnostics.clone()));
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
        let arguments = read_arguments(properties.get("parameters").map(|passed| outer.resolve(passed)).as_ref());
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
