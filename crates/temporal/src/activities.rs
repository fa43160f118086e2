//! What Temporal calls on a worker.

use std::sync::Arc;

use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use uuid::Uuid;

use crate::worker::Worker;
use crate::workflow::{Answer, Question};

pub struct Activities(pub Arc<Worker>);

#[activities]
impl Activities {
    #[activity]
    pub async fn turn(self: Arc<Self>, _context: ActivityContext, question: Question) -> Result<Answer, ActivityError> {
        let run = question.run_id;
        Ok(self
            .0
            .turn(question)
            .await
            .inspect_err(|error| tracing::warn!(%run, %error, "A run cannot be stepped yet"))?)
    }

    #[activity]
    pub async fn task(self: Arc<Self>, context: ActivityContext, id: Uuid) -> Result<(), ActivityError> {
        Ok(self.0.hold(&context, id).await.inspect_err(|error| tracing::warn!(%error, "An activity is handed back"))?)
    }
}
