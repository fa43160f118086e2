//! What ties a running activity to its run: the time, a way to stop it, and its progress.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use pipeshed_expr::Value;
use tokio_util::sync::CancellationToken;

use crate::{Error, Result, network};

/// The system's time or a fixed one, plus whatever waits were skipped.
#[derive(Clone, Default)]
pub struct Clock(Arc<Mutex<SignedDuration>>, Option<Timestamp>);

impl Clock {
    pub fn stopped_at(instant: Timestamp) -> Clock {
        Clock(Arc::default(), Some(instant))
    }

    pub fn ahead_by(skipped: SignedDuration) -> Clock {
        Clock(Mutex::new(skipped).into(), None)
    }

    pub fn skipped(&self) -> SignedDuration {
        *self.0.lock()
    }

    pub fn now(&self) -> Timestamp {
        self.1.unwrap_or_else(Timestamp::now).checked_add(*self.0.lock()).unwrap_or(Timestamp::MAX)
    }

    pub fn skip_to(&self, instant: Timestamp) {
        let ahead = instant.duration_since(self.now()).max(SignedDuration::ZERO);
        *self.0.lock() += ahead;
    }
}

/// Where a running activity is recorded.
pub trait Journal: Send + Sync {
    /// Returns once it is on disk.
    fn leave_receipt(&self, receipt: Value) -> Result<()>;

    /// How often the activity was begun by workers that were then given up on, and may still be alive.
    fn earlier_holders(&self) -> u32 {
        0
    }

    /// Fails if this is such a worker.
    fn check_still_held(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Default)]
pub struct Control {
    pub clock: Clock,
    pub stop: CancellationToken,
    journal: Option<Arc<dyn Journal>>,
    rows: Arc<AtomicU64>,
    waiting_for: Arc<Mutex<Option<String>>>,
}

impl Control {
    pub fn new(clock: Clock, journal: impl Journal + 'static) -> Control {
        Control { clock, journal: Some(Arc::new(journal)), ..Control::default() }
    }

    /// Returns once it is on disk. If the process then ends, the activity gets it back.
    pub fn leave_receipt(&self, receipt: Value) -> Result<()> {
        self.journal.as_ref().map_or(Ok(()), |journal| journal.leave_receipt(receipt))
    }

    pub fn earlier_holders(&self) -> u32 {
        self.journal.as_ref().map_or(0, |journal| journal.earlier_holders())
    }

    /// Just before a change is made to last without a receipt.
    pub fn check_before_commit(&self) -> Result<()> {
        self.check().and_then(|()| self.journal.as_ref().map_or(Ok(()), |journal| journal.check_still_held()))
    }

    /// It stops with this one, and can be stopped alone.
    pub(crate) fn child(&self) -> Control {
        Control { stop: self.stop.child_token(), ..self.clone() }
    }

    /// Waits before the work is done anew.
    pub fn start_over(&self, retries: u32) -> Result<()> {
        self.rows.store(0, Ordering::Relaxed);
        self.pause(network::backoff(retries))
    }

    /// In real time, for a server's sake.
    pub fn pause(&self, length: std::time::Duration) -> Result<()> {
        network::wait(self, async {
            tokio::time::sleep(length).await;
            Ok(())
        })
    }

    pub fn check(&self) -> Result<()> {
        if self.stop.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    pub fn rows(&self) -> u64 {
        self.rows.load(Ordering::Relaxed)
    }

    pub fn add_rows(&self, count: u64) {
        self.rows.fetch_add(count, Ordering::Relaxed);
    }

    pub fn waiting_for(&self) -> Option<String> {
        self.waiting_for.lock().clone()
    }

    /// Shows `what` for as long as `wait` takes.
    pub fn wait_for<T>(&self, what: String, wait: impl FnOnce() -> T) -> T {
        *self.waiting_for.lock() = Some(what);
        let result = wait();
        *self.waiting_for.lock() = None;
        result
    }
}
