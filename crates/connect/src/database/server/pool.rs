//! One server's idle connections.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::{Driver, Wire, cannot_connect};
use crate::network::{self, CONNECT_TIMEOUT, Fault};
use crate::{Control, Result};

/// A ForEach runs 20 at once, unless it says otherwise.
const MOST_IDLE: usize = 24;
/// A connection that has been idle for longer may have been closed by the server.
const TRUSTED_IDLE_TIME: Duration = Duration::from_secs(2);
/// A new connection costs both sides as much as several small loads. So while connections keep coming back within
/// `PATIENCE`, they are waited for, and only one is added every `GROWTH_INTERVAL`.
const PATIENCE: Duration = Duration::from_millis(40);
const GROWTH_INTERVAL: Duration = Duration::from_millis(100);

pub struct Pool {
    driver: Box<dyn Driver>,
    state: Mutex<State>,
    came_back: Notify,
}

#[derive(Default)]
struct State {
    idle: Vec<(Instant, Box<dyn Wire>)>,
    last_growth: Option<Instant>,
    last_return: Option<Instant>,
}

impl Pool {
    pub fn new(driver: Box<dyn Driver>) -> Pool {
        Pool { driver, state: Mutex::default(), came_back: Notify::new() }
    }

    /// `identity` is for messages.
    pub fn take(&self, identity: &str, control: &Control) -> Result<Box<dyn Wire>> {
        let attempt = || async {
            let silent = |_| Fault::Passing(cannot_connect("The server does not answer."), None);
            timeout(2 * CONNECT_TIMEOUT, self.driver.connect()).await.map_err(silent)?
        };
        network::wait(control, async {
            match self.reuse().await {
                Some(wire) => Ok(wire),
                None => network::retry(attempt).await.map_err(|error| error.at(identity)),
            }
        })
    }

    /// None when it is time for a new one.
    async fn reuse(&self) -> Option<Box<dyn Wire>> {
        loop {
            while let Some((since, mut wire)) = { self.state.lock().idle.pop() } {
                if since.elapsed() < TRUSTED_IDLE_TIME
                    || timeout(CONNECT_TIMEOUT, wire.reset()).await.is_ok_and(|reset| reset.is_ok())
                {
                    return Some(wire);
                }
            }
            if self.may_grow() {
                return None;
            }
            let is_late = timeout(PATIENCE, self.came_back.notified()).await.is_err();
            if is_late && self.state.lock().last_return.is_none_or(|at| at.elapsed() > PATIENCE) {
                return None;
            }
        }
    }

    fn may_grow(&self) -> bool {
        let last_growth = &mut self.state.lock().last_growth;
        let is_due = last_growth.is_none_or(|at| at.elapsed() > GROWTH_INTERVAL);
        if is_due {
            *last_growth = Some(Instant::now());
        }
        is_due
    }

    pub fn give_back(&self, wire: Box<dyn Wire>) {
        let (mut state, now) = (self.state.lock(), Instant::now());
        state.last_return = Some(now);
        if state.idle.len() < MOST_IDLE {
            state.idle.push((now, wire));
            self.came_back.notify_one();
        }
    }
}
