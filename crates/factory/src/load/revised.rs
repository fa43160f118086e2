//! A factory with some definitions changed: a draft put in, or broken edits left out.

use std::collections::HashSet;
use std::sync::Arc;

use super::{LoadOptions, git};
use crate::json::Node;
use crate::{Catalog, Definition, Factory, Pipeline, Resource, ResourceKind, Severity, SourceFile};

impl Factory {
    fn catalog_mut(&mut self, kind: ResourceKind) -> Option<&mut Catalog<Resource>> {
        match kind {
            ResourceKind::Dataset => Some(&mut self.datasets),
            ResourceKind::LinkedService => Some(&mut self.linked_services),
            ResourceKind::DataFlow => Some(&mut self.data_flows),
            ResourceKind::Trigger => Some(&mut self.triggers),
            ResourceKind::Pipeline => None,
        }
    }

    pub fn with_definition(
        &self,
        kind: ResourceKind,
        name: &str,
        properties: &pipeshed_expr::Value,
        options: &LoadOptions,
    ) -> Factory {
        let text = pipeshed_expr::object! { "name" => name, "properties" => properties.clone() }.to_text().into_owned();
        let definition =
            git::definition(kind, Node::parse(&SourceFile::new(format!("the draft of {name}").into(), text)));
        let mut revised = self.clone();
        match revised.catalog_mut(kind) {
            Some(catalog) => drop(catalog.0.insert(name.to_lowercase(), Resource::read(definition).into())),
            None => drop(revised.pipelines.0.insert(name.to_lowercase(), Pipeline::read(definition, options).into())),
        }
        revised
    }

    fn has_errors(&self, definition: &Definition, is_broken: &dyn Fn(&Resource) -> bool) -> bool {
        let (mut found, resource) = (Vec::new(), self.resource(definition.kind, &definition.name));
        match resource {
            Some(resource) => self.check_resource(resource, &mut found),
            None => self
                .pipelines
                .get(&definition.name)
                .into_iter()
                .for_each(|pipeline| self.check_pipeline(pipeline, &mut found)),
        }
        found.iter().any(|each| each.code.severity() == Severity::Error) || resource.is_some_and(is_broken)
    }

    /// This factory, with `earlier`'s version of each definition that was sound there and has errors here, but for
    /// `taken`. What those need and this one lacks is kept too. Also gives all that were kept.
    pub fn without_broken_edits<'a>(
        &self,
        earlier: &'a Factory,
        taken: Option<(ResourceKind, &str)>,
        is_broken: &dyn Fn(&Resource) -> bool,
    ) -> (Factory, Vec<&'a Definition>) {
        let (mut revised, mut kept, mut seen) = (self.clone(), Vec::new(), HashSet::new());
        if self.diagnostics.iter().any(|each| each.code.severity() == Severity::Error) {
            (revised.name, revised.global_parameters) = (earlier.name.clone(), earlier.global_parameters.clone());
        }
        let is_taken = |own: &Definition| {
            taken.is_some_and(|(kind, name)| kind == own.kind && pipeshed_expr::same_name(name, &own.name))
        };
        let before = |own: &Definition| {
            let in_same_file =
                || earlier.definitions().find(|old| own.is_unreadable && old.span.file.path == own.span.file.path);
            earlier
                .definition_of(own.kind, &own.name)
                .or_else(in_same_file)
                .filter(|old| !earlier.has_errors(old, is_broken))
        };
        let mut pending = Vec::from_iter(
            self.definitions().filter(|own| !is_taken(own) && revised.has_errors(own, is_broken)).filter_map(before),
        );
        while let Some(old) = pending.pop() {
            let key = old.name.to_lowercase();
            if !seen.insert((old.kind, key.clone())) {
                continue;
            }
            match (revised.catalog_mut(old.kind), earlier.catalog(old.kind)) {
                (Some(new), Some(old)) => drop(new.0.insert(key.clone(), Arc::clone(&old.0[&key]))),
                _ => drop(revised.pipelines.0.insert(key.clone(), Arc::clone(&earlier.pipelines.0[&key]))),
            }
            let gone = earlier
                .references_of(old.kind, &old.name)
                .into_iter()
                .filter(|reference| self.definition(reference).is_none());
            pending.extend(gone.filter_map(|reference| earlier.definition(reference)));
            kept.push(old);
        }
        (revised, kept)
    }
}
