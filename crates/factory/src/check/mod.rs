//! Checks across a definition and between definitions. Those that stop a run are made before every run;
//! advice is only given when asked for.

mod expressions;
mod limits;
mod literals;
mod logic;
mod references;
mod secrets;

use std::sync::Arc;

use crate::json::Node;
use crate::{Code, Definition, Diagnostic, Factory, Pipeline, Resource};

impl Factory {
    /// Every problem in the factory, in order of file and place.
    pub fn check(&self) -> Vec<Diagnostic> {
        let mut found = self.diagnostics.clone();
        for pipeline in self.pipelines.iter() {
            self.check_pipeline(pipeline, &mut found);
            logic::check(self, pipeline, &mut found);
            limits::check(pipeline, &mut found);
            literals::check(pipeline, &mut found);
            secrets::check(&pipeline.definition, &mut found);
        }
        let catalogs = [&self.datasets, &self.linked_services, &self.data_flows, &self.triggers];
        for resource in catalogs.into_iter().flat_map(|catalog| catalog.iter()) {
            self.check_resource(resource, &mut found);
            secrets::check(&resource.definition, &mut found);
        }
        in_order(found)
    }

    /// The problems that keep a pipeline from running: its own, and those of everything that it uses.
    pub fn obstacles(&self, pipeline: &Arc<Pipeline>) -> Vec<Diagnostic> {
        let needs = self.needs(pipeline);
        let mut found = Vec::new();
        needs.pipelines.iter().for_each(|pipeline| self.check_pipeline(pipeline, &mut found));
        needs.resources.iter().for_each(|resource| self.check_resource(resource, &mut found));
        // A broken factory or parameters file would otherwise show only as a missing value, perhaps halfway through the run.
        let has = |code| found.iter().any(|diagnostic| diagnostic.code == code);
        let (lacks_global, lacks_value) = (has(Code::UnknownGlobalParameter), has(Code::NeedsValue));
        found.retain(|diagnostic| diagnostic.code.stops_a_run());
        let explains = |cause: &&Diagnostic| {
            (lacks_global && (cause.code.stops_a_run() || cause.code == Code::UnclearDefault))
                || (lacks_value && cause.code.severity() == crate::Severity::Error)
        };
        found.extend(self.diagnostics.iter().filter(explains).cloned());
        in_order(found)
    }

    pub(crate) fn check_pipeline(&self, pipeline: &Pipeline, found: &mut Vec<Diagnostic>) {
        found.extend(pipeline.definition.diagnostics.iter().cloned());
        pipeline.references().for_each(|reference| references::check(self, reference, found));
        found.extend(pipeline.definition.knowable(|found| expressions::check_pipeline(self, pipeline, found)));
    }

    pub(crate) fn check_resource(&self, resource: &Resource, found: &mut Vec<Diagnostic>) {
        found.extend(resource.definition.diagnostics.iter().cloned());
        resource.references.iter().for_each(|reference| references::check(self, reference, found));
        found.extend(resource.definition.knowable(|found| expressions::check_resource(resource, found)));
    }
}

impl Definition {
    /// Where a template leaves the declarations to be supplied, nothing can be called undeclared.
    fn knowable(&self, check: impl FnOnce(&mut Vec<Diagnostic>)) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        check(&mut found);
        found.retain(|each| match each.code {
            Code::UndeclaredParameter => !self.has_gap("parameters"),
            Code::UndeclaredVariable => !self.has_gap("variables"),
            _ => true,
        });
        found
    }

    fn has_gap(&self, key: &str) -> bool {
        self.properties.get(key).is_some_and(Node::is_gap)
    }
}

fn in_order(mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    found.sort_by_cached_key(|each| (each.span.file.path.clone(), each.span.range.start, each.code));
    found
}
