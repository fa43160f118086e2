//! Which workers may take a task.

use pipeshed_connect::{Environment, Family, Fingerprint};
use pipeshed_expr::{Value, same_name};
use pipeshed_factory::{Factory, Resolved, Settings};
use pipeshed_flow::Job;
use serde::{Deserialize, Serialize};

/// What ADF calls the runtime of everything that names no other.
pub const DEFAULT_RUNTIME: &str = "AutoResolveIntegrationRuntime";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Route {
    Anywhere,
    Runtime(String),
    /// For a WebHook, whose callback comes to the machine that asked for it.
    Site(String),
}

impl Route {
    pub fn named(runtime: &str) -> Route {
        if same_name(runtime, DEFAULT_RUNTIME) { Route::Anywhere } else { Route::Runtime(runtime.to_owned()) }
    }

    /// Of a Copy's two runtimes, the one that is more likely self-hosted: that of the side outside Azure, or else the sink's.
    pub fn of(job: &Job, factory: &Factory) -> Route {
        let named = |connect_via: Option<Value>| {
            let route = Route::named(&Settings::new(connect_via?).text("referenceName")?);
            (route != Route::Anywhere).then_some(route)
        };
        if ["WebActivity", "WebHook"].iter().any(|kind| same_name(kind, &job.type_name)) {
            return named(job.input.get("connectVia")).unwrap_or(Route::Anywhere);
        }
        let routed = services(job).filter_map(|(slot, service)| {
            let route = named(factory.linked_services.get(service.name())?.definition.property("connectVia"))?;
            let is_main = ["inputs.0", "outputs.0", "linkedServiceName", "typeProperties.dataset"].contains(&slot);
            Some(((is_main, !service.type_name().starts_with("Azure"), slot == "outputs.0"), route))
        });
        routed.max_by_key(|(rank, _)| *rank).map_or(Route::Anywhere, |(_, route)| route)
    }

    /// Empty unless it is one.
    pub fn runtime(&self) -> &str {
        if let Route::Runtime(name) = self { name } else { "" }
    }
}

/// Each with its slot.
pub fn services(job: &Job) -> impl Iterator<Item = (&str, Resolved)> {
    job.references.as_object().into_iter().flatten().filter_map(|(slot, _)| {
        let resolved = Resolved::in_slot(&job.references, slot)?;
        Some((&**slot, resolved.linked_service().unwrap_or(resolved)))
    })
}

/// Of the entries that decide what the job reaches, so that an edit to any other does not disturb it.
pub fn fingerprint(job: &Job, all: &Fingerprint) -> String {
    let services = Vec::from_iter(services(job).map(|(_, service)| service));
    let may_call_urls = job.type_name.to_lowercase().starts_with("web")
        || services.iter().any(|service| Family::of(service.type_name()) == Some(Family::Http));
    let mut parts = Vec::from_iter(services.iter().map(|service| all.linked_service(service.name())));
    parts.push(all.activity(&job.pipeline, &job.activity, &job.type_name));
    parts.extend(may_call_urls.then(|| all.endpoints()));
    parts.join(" ")
}

/// Why a linked service cannot be used by workers of several sites, if it cannot.
pub fn unshared(environment: &Environment, name: &str, type_name: &str) -> Option<String> {
    let holds_data =
        Family::of(type_name).is_none_or(|family| [Family::Files, Family::Sql, Family::Tables].contains(&family));
    (holds_data && environment.is_on_this_machine(name)).then(|| {
        format!(
            "'{name}' is a stand-in that exists on one machine only, and a worker that has another state folder would \
             read and write other data. In {}, under [linked-services], make it a server, or a file: path that is \
             absolute and the same share on every machine.",
            environment.path.display()
        )
    })
}
