//! ADF's REST API, version 2018-06-01, without the HTTP: the server and a pipeline's own requests both come here.
//! Every call blocks.

mod call;
mod definitions;
mod engine;
mod factory;
mod files;
mod queries;
mod resources;
mod routes;
mod runs;
mod stored;

pub use call::{Answer, Call, Fault, Result};
pub use definitions::{Definitions, Loaded};
pub use engine::{Engine, Reader, shown, without_credentials};
