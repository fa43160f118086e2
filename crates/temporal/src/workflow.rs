//! A run's workflow. It takes turns, and between them waits for the tasks and the timer that the last one asked for.
//!
//! It knows nothing of ADF, so its history replays alike whatever a release changes in `flow`. A change to the order of
//! its own commands needs one of Temporal's patches.

use std::collections::BTreeMap;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use temporalio_client::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, ContinueAsNewOptions, LocalActivityOptions, SyncWorkflowContext,
    TimerOptions, WaitConditionOptions, WorkflowCancellationToken, WorkflowContext, WorkflowResult,
};
use uuid::Uuid;

use crate::activities::Activities;
use crate::tasks::LOST_AFTER;

/// Far below Temporal's limit of 51,200, so that another worker replays it quickly.
const MOST_EVENTS: u32 = 2000;
/// Half of what Temporal allows a workflow. The others wait in the history.
const MOST_TASKS: usize = 1000;
/// `flow` times tasks out. Temporal only insists on a limit.
const LONGEST_TASK: Duration = Duration::from_secs(10 * 365 * 86_400);
const LONGEST_TURN: Duration = Duration::from_secs(600);
/// Temporal holds back new tasks and signals while turns follow one another, until the workflow waits for something.
const MOST_TURNS_IN_A_ROW: u32 = 10;
const LAST_CHANCE: Duration = Duration::from_secs(60);

/// A turn may be taken twice, if its worker is lost before Temporal hears of it. So the question says how far the
/// workflow is, and the answer is all that is wanted from there on.
#[derive(Default, Serialize, Deserialize)]
pub struct Question {
    pub run_id: Uuid,
    /// The highest number of a task that it has scheduled.
    pub scheduled: u64,
    pub room: usize,
    pub ended: Vec<u64>,
    /// Through Temporal's own tools.
    pub is_cancelled: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub has_ended: bool,
    pub has_more: bool,
    pub tasks: Vec<Wanted>,
    pub aborted: Vec<u64>,
    /// When the next turn is due, and how far off that is, both in milliseconds.
    pub alarm: Option<(i64, u64)>,
}

#[derive(Serialize, Deserialize)]
pub struct Wanted {
    pub number: u64,
    pub id: Uuid,
    pub queue: String,
    pub activity: String,
    /// It was aborted while its holder was silent, and is not waited for if no worker takes it.
    pub is_last_chance: bool,
}

/// With a token of its own, since a run that is cancelled still waits for its tasks.
struct Awaited<'a>(WorkflowCancellationToken, Pin<Box<dyn Future<Output = ()> + 'a>>);

/// For a lost worker or history. A failure of the activity itself is a result, and `flow` decides what follows.
fn until_it_is_done() -> RetryPolicy {
    RetryPolicy::builder()
        .initial_interval(Duration::from_millis(200))
        .maximum_interval(Duration::from_secs(10))
        .build()
}

#[workflow]
#[derive(Default)]
pub struct PipelineRun {
    is_woken: bool,
}

#[workflow_methods]
impl PipelineRun {
    #[run]
    pub async fn run(context: &mut WorkflowContext<Self>, run_id: Uuid) -> WorkflowResult<()> {
        drive(context, run_id).await
    }

    #[signal]
    pub fn wake(&mut self, _context: &mut SyncWorkflowContext<Self>) {
        self.is_woken = true;
    }
}

async fn drive(context: &WorkflowContext<PipelineRun>, run_id: Uuid) -> WorkflowResult<()> {
    let (mut tasks, mut alarm) = (BTreeMap::<u64, Awaited<'_>>::new(), None::<(i64, Awaited<'_>)>);
    let (mut scheduled, mut ended, cancellation) = (0, Vec::new(), context.cancellation_token());
    let mut turns_in_a_row = 0;
    loop {
        context.state_mut(|state| state.is_woken = false);
        let (room, is_cancelled) = (MOST_TASKS - tasks.len(), cancellation.is_cancelled());
        let question = Question { run_id, scheduled, room, ended: std::mem::take(&mut ended), is_cancelled };
        let options = LocalActivityOptions::builder()
            .start_to_close_timeout(LONGEST_TURN)
            .retry_policy(until_it_is_done())
            .cancellation_token(WorkflowCancellationToken::new());
        let answer = context.execute_local_activity(Activities::turn, question, options.build()).await?;
        if answer.has_ended {
            return Ok(());
        }
        // Tasks under way go on, and the next workflow asks for them again.
        let is_long = context.history_length() > MOST_EVENTS || context.continue_as_new_suggested();
        if is_long && is_cancelled == cancellation.is_cancelled() {
            context.continue_as_new(run_id, ContinueAsNewOptions::default())?;
        }
        for wanted in answer.tasks {
            scheduled = wanted.number;
            tasks.insert(wanted.number, schedule(context, wanted));
        }
        answer.aborted.iter().filter_map(|number| tasks.get(number)).for_each(|task| task.0.cancel());
        let goes_on = answer.has_more && tasks.is_empty() && turns_in_a_row < MOST_TURNS_IN_A_ROW;
        turns_in_a_row = if goes_on { turns_in_a_row + 1 } else { 0 };
        let wanted_alarm = if answer.has_more && !goes_on { Some((0, 1)) } else { answer.alarm };
        // One that rings too early only costs a turn.
        if let Some((at, wait)) = wanted_alarm.filter(|(at, _)| alarm.as_ref().is_none_or(|(set, _)| at < set)) {
            alarm.replace((at, timer(context, wait))).iter().for_each(|(_, later)| later.0.cancel());
        }
        let never = WaitConditionOptions::builder().cancellation_token(WorkflowCancellationToken::new()).build();
        let (mut woken, mut cancelled) =
            (pin!(context.wait_condition_with_options(|state| state.is_woken, never)), pin!(context.cancelled()));
        let news = std::future::poll_fn(|task| {
            ended.extend(tasks.extract_if(.., |_, each| each.1.poll_unpin(task).is_ready()).map(|(number, _)| number));
            let has_rung = alarm.take_if(|(_, timer)| timer.1.poll_unpin(task).is_ready()).is_some();
            let is_told = woken.poll_unpin(task).is_ready() || (!is_cancelled && cancelled.poll_unpin(task).is_ready());
            if goes_on || has_rung || is_told || !ended.is_empty() { Poll::Ready(()) } else { Poll::Pending }
        });
        news.await;
    }
}

/// However it ends, the next turn looks in the history for what became of it.
fn schedule(context: &WorkflowContext<PipelineRun>, wanted: Wanted) -> Awaited<'_> {
    let token = WorkflowCancellationToken::new();
    let options = ActivityOptions::with_start_to_close_timeout(LONGEST_TASK)
        .task_queue(wanted.queue)
        .summary(wanted.activity)
        .heartbeat_timeout(LOST_AFTER)
        .maybe_schedule_to_start_timeout(wanted.is_last_chance.then_some(LAST_CHANCE))
        .retry_policy(until_it_is_done())
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .cancellation_token(token.clone())
        // Or the workflow's own worker would be offered every task first.
        .do_not_eagerly_execute(true);
    Awaited(token, Box::pin(context.execute_activity(Activities::task, wanted.id, options.build()).map(drop)))
}

fn timer(context: &WorkflowContext<PipelineRun>, milliseconds: u64) -> Awaited<'_> {
    let token = WorkflowCancellationToken::new();
    let options = TimerOptions::builder(Duration::from_millis(milliseconds)).cancellation_token(token.clone());
    Awaited(token, Box::pin(context.timer(options.build()).map(drop)))
}
