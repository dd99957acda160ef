//! Tasks: what they are, where they are kept, how they relate, and what they are called in git.

mod clickup;
#[cfg(test)]
mod fuzz;
mod jira;
mod labels;
mod linear;
mod markdown;
pub mod naming;
mod provider;
pub mod relations;
mod rich_text;
mod task;

pub use clickup::Clickup;
pub use jira::Jira;
pub use labels::{IN_PROGRESS, credits, has_label, is_bookkeeping, label_colour};
pub use linear::Linear;
pub use markdown::Markdown;
pub use markdown::landed::{FINISHES, LEAVES_OPEN};
pub use provider::{Edit, Filter, NewTask, Provider, Pulse};
pub use relations::Items;
pub use task::{Closing, Proposal, Task, TaskId, TaskState};
