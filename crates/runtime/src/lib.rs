//! The embedded driver, and the history that its runs leave.

mod driver;
mod history;

pub use driver::{Dice, Driver, Handle, Inbox, Observer, Order, Timers, admission, channel};
pub use history::{
    ActivityRun, Definitions, Histories, History, HoldsValues, Parameter, RunDetails, RunQuery, RunRecord,
    SkippedActivity, Sql, Writer,
};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The run history failed: {0}. What was recorded before is intact.")]
    Database(String),
    #[error("The run history is damaged: {0}.")]
    Damaged(#[from] serde_json::Error),
    #[error("The state folder failed: {0}.")]
    Io(#[from] std::io::Error),
    #[error("Temporal failed: {0}.")]
    Temporal(String),
    #[error("Pipeshed is stopping.")]
    Stopping,
    /// The pipeline's queue is full.
    #[error("{0}")]
    Throttled(String),
    #[error("{0}")]
    Other(String),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Error {
        Error::Database(error.to_string())
    }
}
