//! The second driver of `flow` and `activities`. Temporal keeps the timers and the queues, and finds work a new
//! worker when one is lost. All values stay in the shared history, so Temporal sees only ids and names.
//!
//! | Term | Meaning |
//! |---|---|
//! | flight | A run that has not ended, with what its driver must remember of it |
//! | turn | Hands a flight what has happened, steps it, and commits what follows. It is a local activity of the run's workflow |
//! | task | One execution of an activity that touches the world. It is a Temporal activity |
//! | holder | The worker that has taken a task |
//! | site | A state folder, and so the workers that share its stand-ins |

mod activities;
mod admission;
mod children;
mod cluster;
mod flight;
mod follower;
mod holder;
mod remote;
mod route;
mod standstill;
mod tasks;
mod turn;
mod worker;
mod workflow;

pub use cluster::Cluster;
pub use remote::Remote;
pub use worker::{WorkerOptions, work};
