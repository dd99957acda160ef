//! `merge`: lands exactly the gated commit as a squash, then closes the task and tidies up.

mod holds;
mod message;
mod squash;
mod step;
mod tidy;
mod tracking;

pub use holds::RefuseDraft;
pub use step::{Landing, Merge};
