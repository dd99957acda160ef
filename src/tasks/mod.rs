//! Tasks: what they are, where they are kept, and what they are called in git.

pub mod blocks;
mod markdown;
pub mod naming;
pub mod outline;
mod task;

pub use markdown::Markdown;
pub use task::{Complexity, IN_PROGRESS, Task, TaskId, TaskState};
