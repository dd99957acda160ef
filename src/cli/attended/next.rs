//! What a person has chosen to do next.

use super::launch::LaunchFlags;
use crate::tasks::TaskId;

pub enum Action {
    /// Whatever the state of the task calls for.
    Route(TaskId),
    Implement(TaskId),
    Batch(Vec<TaskId>),
    Plan(Option<TaskId>),
    Address(TaskId),
    AwaitReviews(TaskId),
}

/// `None` ends the dialogue.
pub type Next = Option<(Action, LaunchFlags)>;
