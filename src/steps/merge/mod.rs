//! `merge`: lands exactly the gated commit as a squash, then closes the task and tidies up.

mod holds;
mod message;
mod shortcut;
mod squash;
mod step;
mod tidy;
mod tracking;
mod train;

pub use holds::RefuseDraft;
pub use shortcut::{Route, Shortcut};
pub use step::{Landing, Merge};
pub use tidy::{Close, RemoveWorktree};
pub use train::{Outlook, Train};
