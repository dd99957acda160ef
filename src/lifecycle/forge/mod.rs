//! What a run reads from pull requests and tasks, and what it writes there.

pub mod draft;
pub mod marks;
pub mod pull_text;
pub mod pulls;
pub mod threads;
