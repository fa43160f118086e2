//! How other threads talk to a driver.

use std::sync::Arc;

use pipeshed_expr::Value;
use pipeshed_factory::Factory;
use pipeshed_flow::Request;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::AttemptKey;
use crate::{Error, History, Result};

/// It is answered once what it has caused is on disk.
pub(super) type Reply = oneshot::Sender<Result<()>>;

pub enum Order {
    Start(Arc<Factory>, Box<Request>),
    Resume(Uuid),
    Cancel { run_id: Uuid, recursive: bool },
    Receipt(AttemptKey, Value),
    Look(Box<dyn FnOnce(&History) + Send>),
    Drain(std::time::Duration),
}

#[derive(Clone)]
pub struct Handle(mpsc::UnboundedSender<(Order, Reply)>);

pub struct Inbox {
    pub(super) orders: mpsc::UnboundedReceiver<(Order, Reply)>,
    pub(super) own: Handle,
}

impl Inbox {
    pub async fn next(&mut self) -> (Order, Reply) {
        self.orders.recv().await.expect("it holds a handle of its own")
    }
}

/// Orders may be given before the driver runs.
pub fn channel() -> (Handle, Inbox) {
    let (sender, orders) = mpsc::unbounded_channel();
    (Handle(sender.clone()), Inbox { orders, own: Handle(sender) })
}

impl Handle {
    /// The order is given at once, whether or not its answer is awaited.
    pub(super) fn give(&self, order: Order) -> impl Future<Output = Result<()>> + Send + use<> {
        let (reply, answer) = oneshot::channel();
        // A driver that is gone drops the reply.
        drop(self.0.send((order, reply)));
        async { answer.await.map_err(|_| Error::Stopping)? }
    }

    /// A run that there is already is left as it is, so that asking again after a crash starts none twice.
    pub fn start(&self, factory: Arc<Factory>, request: Request) -> impl Future<Output = Result<()>> + Send + use<> {
        self.give(Order::Start(factory, request.into()))
    }

    /// With its parents and children, under the definitions that they started with.
    pub fn resume(&self, run_id: Uuid) -> impl Future<Output = Result<()>> + Send + use<> {
        self.give(Order::Resume(run_id))
    }

    /// Whichever process has it.
    pub fn cancel(&self, run_id: Uuid, recursive: bool) -> impl Future<Output = Result<()>> + Send + use<> {
        self.give(Order::Cancel { run_id, recursive })
    }

    /// Starts nothing more, and ends once the tasks have. What is stopped after `grace` goes on when its run is resumed.
    pub fn drain(&self, grace: std::time::Duration) {
        drop(self.give(Order::Drain(grace)));
    }

    /// Reads the driver's own history, with all that has happened so far. Its runs wait meanwhile.
    pub async fn look<T: Send + 'static>(&self, read: impl FnOnce(&History) -> T + Send + 'static) -> Result<T> {
        let (sender, found) = oneshot::channel();
        drop(self.give(Order::Look(Box::new(|history| drop(sender.send(read(history)))))));
        found.await.map_err(|_| Error::Stopping)
    }
}
