//! Errors, with SQL Server's numbers where it has the same error.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// None if the error is the stand-in's own.
    pub number: Option<u32>,
    pub message: String,
    /// In the script, counted from 1.
    pub line: Option<usize>,
}

impl Error {
    pub(crate) fn sql(number: u32, message: impl Into<String>) -> Error {
        Error { number: Some(number), ..Error::other(message) }
    }

    pub fn other(message: impl Into<String>) -> Error {
        Error { number: None, message: message.into(), line: None }
    }

    pub(crate) fn unsupported(what: impl std::fmt::Display) -> Error {
        Error::other(format!("The local SQL stand-in does not support {what}."))
    }

    pub(crate) fn interrupted() -> Error {
        Error::other("The statement was stopped.")
    }

    pub(crate) fn overflow(target: impl std::fmt::Display) -> Error {
        Error::sql(8115, format!("Arithmetic overflow: the value does not fit the type {target}."))
    }

    #[must_use]
    pub(crate) fn on_line(self, line: usize) -> Error {
        Error { line: self.line.or(Some(line)), ..self }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Error {
        match &error {
            rusqlite::Error::SqliteFailure(code, _) if code.code == rusqlite::ErrorCode::OperationInterrupted => {
                Error::interrupted()
            }
            rusqlite::Error::SqliteFailure(_, Some(message)) if message == "integer overflow" => {
                Error::overflow("bigint")
            }
            rusqlite::Error::SqliteFailure(code, Some(message))
                if code.extended_code.get() == rusqlite::ffi::SQLITE_CONSTRAINT_UNIQUE =>
            {
                let key =
                    message.split_once("index '").map_or(message.as_str(), |(_, name)| name.trim_end_matches('\''));
                let key = key.trim_start_matches("UNIQUE constraint failed: ");
                Error::sql(2627, format!("Violation of a PRIMARY KEY or UNIQUE constraint: duplicate key in {key}."))
            }
            rusqlite::Error::SqliteFailure(code, Some(message))
                if code.extended_code.get() == rusqlite::ffi::SQLITE_ERROR =>
            {
                Error::unsupported(format!("this statement ({message})"))
            }
            rusqlite::Error::SqlInputError { msg, .. } => Error::unsupported(format!("this statement ({msg})")),
            _ => Error::other(format!("The stand-in's database file failed: {error}.")),
        }
    }
}
