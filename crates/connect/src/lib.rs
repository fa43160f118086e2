//! Turns a linked service and an environment into a connection. Each family of services is behind one trait.

mod address;
mod certificate;
mod connections;
mod connector;
mod control;
pub mod database;
mod environment;
pub mod http;
mod identity;
mod live;
mod local;
mod network;
pub mod process;
mod storage_account;
pub mod store;
pub mod table;
mod vault;

pub use address::{Address, Family, SERVICE_TYPES};
pub use connections::{Connections, Place};
pub use connector::Connector;
pub use control::{Clock, Control, Journal};
pub use environment::{
    Environment, Fingerprint, Mock, Mocks, Replacement, Sandbox, TriggerChanges, parse_toml, to_json as from_toml,
};
pub use live::SEALED;
pub use local::{Recipe, StateFolder};
pub use network::with_causes;
pub use pipeshed_formats::{Error, Result};

/// Whether an activity's error is Pipeshed's own refusal, which Azure would not have given.
pub fn is_refusal(message: &str) -> bool {
    ["(ErrorCode=NotSupported)", http::NOT_REACHED, database::ON_REFUSAL].iter().any(|words| message.contains(words))
}
