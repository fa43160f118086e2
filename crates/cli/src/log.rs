//! The log of a process that stays, on standard error.

use std::io::IsTerminal;

use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::exit::Stop;

/// Only Pipeshed's own lines: a library's could hold a secret.
pub fn start(wants_json: bool) -> Result<(), Stop> {
    let is_json = wants_json || !std::io::stderr().is_terminal();
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = if is_json { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
    let own = Targets::new().with_target("pipeshed", tracing::Level::INFO);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines.with_filter(own)))
        .map_err(Stop::refused)
}
