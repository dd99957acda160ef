//! Tasks: what they are, where they are kept, how they relate, and what they are called in git.

mod clickup;
#[cfg(test)]
mod fuzz;
mod labels;
mod markdown;
pub mod naming;
mod provider;
pub mod relations;
mod task;

pub use clickup::Clickup;
pub use labels::{IN_PROGRESS, credits, is_bookkeeping, label_colour};
pub use markdown::Markdown;
pub use markdown::landed::{FINISHES, LEAVES_OPEN};
pub use provider::{Edit, Filter, NewTask, Provider, Pulse};
pub use relations::Items;
pub use task::{Closing, Proposal, Task, TaskId, TaskState};
