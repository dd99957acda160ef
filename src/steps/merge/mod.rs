//! `merge`: lands exactly the gated commit as a squash, then closes the task and tidies up.

mod squash;
mod step;
mod tidy;

pub use step::{Landing, Merge};
