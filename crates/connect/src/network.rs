//! Where blocking connectors meet asynchronous clients, and how they try again.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio_util::task::AbortOnDropHandle;

use crate::{Control, Error, Result};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For one request, which carries one block of a file at most.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);
pub const RETRIES: u32 = 7;
pub const FIRST_BACKOFF: Duration = Duration::from_millis(if cfg!(test) { 2 } else { 200 });
/// Between tries, for what takes a service about a minute.
pub const LONG_PAUSE: Duration = FIRST_BACKOFF.saturating_mul(75);
pub const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

/// Made when it is first needed, so that a local run starts no threads for it.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let built = tokio::runtime::Builder::new_multi_thread().thread_name("network").enable_all().build();
    built.expect("the system lets a process start threads")
});

/// Blocks until the work is done or the activity is stopped.
pub fn wait<T>(control: &Control, work: impl Future<Output = Result<T>>) -> Result<T> {
    RUNTIME.block_on(control.stop.run_until_cancelled(work)).unwrap_or_else(|| Err(Error::cancelled()))
}

/// Work in the background, which ends when this is dropped.
pub struct Task<T>(AbortOnDropHandle<Result<T>>);

impl<T: Send + 'static> Task<T> {
    pub fn spawn(work: impl Future<Output = Result<T>> + Send + 'static) -> Task<T> {
        Task(AbortOnDropHandle::new(RUNTIME.spawn(work)))
    }

    pub fn detach(self) {
        drop(self.0.detach());
    }

    pub async fn result(self) -> Result<T> {
        self.0.await.unwrap_or_else(|cause| Err(Error::new("InternalError", format!("Pipeshed crashed: {cause}"))))
    }
}

/// It follows no redirect, which would carry a credential elsewhere, and unpacks nothing that a server labels.
pub fn http_client_builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .no_gzip()
        .no_deflate()
}

pub fn http_client() -> Result<reqwest::Client> {
    http_client_builder()
        .timeout(REQUEST_TIMEOUT)
        .build()
        .map_err(|error| Error::new("InternalError", with_causes(&error)))
}

/// The message of an error, and of those that led to it.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
}

#[derive(Debug)]
pub enum Fault {
    Lasting(Error),
    /// With how long the server asked to be left alone.
    Passing(Error, Option<Duration>),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault::Lasting(error)
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Fault {
        // A URL may hold a signature.
        let message = with_causes(&error.without_url());
        let is_lasting = message.contains("invalid peer certificate");
        let error = Error::new("ConnectionFailed", format!("The request failed: {message}."));
        if is_lasting { Fault::Lasting(error) } else { Fault::Passing(error, None) }
    }
}

pub fn backoff(retries: u32) -> Duration {
    (FIRST_BACKOFF * (1 << retries)).mul_f64(0.5 + fastrand::f64() / 2.0)
}

/// Repeats an attempt while its faults may pass, with pauses that double. It must be safe to repeat.
pub async fn retry<T, F: Future<Output = Result<T, Fault>>>(mut attempt: impl FnMut() -> F) -> Result<T> {
    let mut retries = 0;
    loop {
        let asked = match attempt().await {
            Ok(value) => return Ok(value),
            Err(Fault::Lasting(error)) => return Err(error),
            Err(Fault::Passing(error, _)) if retries == RETRIES => {
                return Err(Error::new(error.code, format!("{error} It was tried {} times.", RETRIES + 1)));
            }
            Err(Fault::Passing(_, asked)) => asked.unwrap_or_default(),
        };
        tokio::time::sleep(backoff(retries).max(asked).min(LONGEST_BACKOFF)).await;
        retries += 1;
    }
}
