//! The Git layout of Data Factory and Synapse: a folder for each kind of resource, a file for each resource.

use std::path::{Path, PathBuf};

use pipeshed_expr::same_name;

use super::{Found, LoadOptions, arm, entries, is_json, lower_file_name, map_all, read_json};
use crate::json::Node;
use crate::{Code, Definition, Diagnostic, ResourceKind, Span};

/// None if the folder holds no resources.
pub(super) fn load(root: &Path, options: &LoadOptions) -> Option<Found> {
    let mut files = Vec::new();
    let mut factory_files = Vec::new();
    let mut loose_files = Vec::new();
    for entry in entries(root, 1) {
        let name = lower_file_name(&entry);
        let inside = || entries(&entry, usize::MAX).filter(|path| is_json(path));
        match ResourceKind::named(&name) {
            Some(kind) => files.extend(inside().map(|path| (kind, path))),
            None if name == "factory" => factory_files.extend(entries(&entry, 1).filter(|path| is_json(path))),
            None if is_json(&entry) => loose_files.push(entry),
            None => {}
        }
    }
    let mut found =
        Found { definitions: map_all(files, |(kind, path)| definition(kind, read_json(&path))), ..Found::default() };
    // Beside the folders lie settings, templates and data too, so only what is plainly a pipeline counts.
    let loose = loose_files.iter().filter(|path| path.metadata().is_ok_and(|file| file.len() < 1 << 20));
    let is_pipeline = |parsed: &Result<Node, Diagnostic>| match parsed {
        Ok(node) => node.get("properties").is_some_and(|found| found.get("activities").is_some()),
        Err(problem) => {
            problem.span.file.text.contains("\"activities\"") && !problem.span.file.text.contains("\"resources\"")
        }
    };
    let pipelines = loose.map(|path| read_json(path)).filter(is_pipeline);
    found.definitions.extend(pipelines.map(|parsed| definition(ResourceKind::Pipeline, parsed)));
    read_factory_file(&factory_files, options, &mut found);
    (!found.definitions.is_empty() || !factory_files.is_empty()).then_some(found)
}

pub(super) fn definition(kind: ResourceKind, parsed: Result<Node, Diagnostic>) -> Definition {
    let mut node = match parsed {
        Ok(node) => node,
        Err(problem) => {
            // Its name comes first, so that much is usually whole.
            let words = Vec::from_iter(problem.span.file.text.splitn(5, '"'));
            let name = match words[..] {
                [_, "name", colon, name, _] if colon.trim() == ":" => name.to_owned(),
                _ => file_stem(&problem.span),
            };
            return Definition::unreadable(kind, &name, problem);
        }
    };
    let name = node.text("name").map_or_else(|| file_stem(&node.span), str::to_owned);
    let span = node.get("name").unwrap_or(&node).span.clone();
    match node.take("properties") {
        Some(properties) => Definition::new(kind, &name, &span, properties),
        // Some tools save the properties without the wrapper.
        None if node.get("activities").or(node.get("typeProperties")).is_some() => {
            Definition::new(kind, &name, &span, node)
        }
        None => {
            let problem = Code::InvalidDefinition.at(&node.span, "'properties' is missing.");
            let help = format!("A {} is {{\"name\": ..., \"properties\": {{...}}}}.", kind.noun());
            Definition::unreadable(kind, &name, problem.help(help))
        }
    }
}

fn file_stem(span: &Span) -> String {
    span.file.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// A repository that several factories have used has a file for each.
fn read_factory_file(paths: &[PathBuf], options: &LoadOptions, found: &mut Found) {
    let mut factories = Vec::new();
    for path in paths {
        match read_json(path) {
            Ok(node) => factories.push((node.text("name").map_or_else(|| file_stem(&node.span), str::to_owned), node)),
            Err(problem) => found.diagnostics.push(problem),
        }
    }
    let wanted = options.factory_name.as_deref();
    let chosen = factories.iter().find(|(name, _)| wanted.is_some_and(|wanted| same_name(name, wanted)));
    let Some((name, node)) = chosen.or(factories.first()) else { return };
    let globals = |node: &Node| node.get("properties")?.get("globalParameters").cloned();
    let values = |node: &Node| globals(node).map(|globals| globals.to_value());
    found.name = Some(name.clone());
    if chosen.is_some() || factories.iter().all(|(_, other)| values(other) == values(node)) {
        found.add_global_parameters(globals(node).as_ref());
    } else {
        // Guessing could run a pipeline with another stage's settings.
        let message = "There are several factory files with different global parameters, so none of them is used.";
        let help = format!("Choose one in the environment: factory-name = \"{name}\"");
        found.diagnostics.push(Code::UnclearDefault.at(&node.span, message).help(help));
    }
}

pub(super) fn nothing_found(root: &Path) -> String {
    let is_factory = |folder: &PathBuf| {
        let has_pipelines = entries(folder, 1)
            .any(|entry| ResourceKind::named(&lower_file_name(&entry)) == Some(ResourceKind::Pipeline));
        has_pipelines || arm::template_in(folder).is_some()
    };
    let nearby = entries(root, 3).take(2000).filter(|path| path.is_dir()).filter(is_factory).take(5);
    let flags = Vec::from_iter(nearby.map(|path| format!("-f {}", path.display())));
    let advice = if flags.is_empty() {
        "Name one with -f, or try `pipeshed demo`.".to_owned()
    } else {
        format!("Try {}", flags.join(" or "))
    };
    format!("'{}' is no factory: it has no pipeline/ folder and no ARM template. {advice}", root.display())
}
