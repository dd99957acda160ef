//! The guards that AI tools and git call through their hooks.

pub mod backstop;
pub mod briefing;
mod call;
mod child;
pub mod git_hooks;
pub mod lint;
pub mod nudge;
mod patch;
mod paths;
mod rules;
mod shell;
mod worktree;
pub mod write_guard;
mod write_scope;

use std::path::PathBuf;

pub use rules::ALWAYS_DENIED;

pub use crate::agents::dialect::{Dialect, Reply};
pub use crate::agents::hooks::{Event, Phase};

/// The agent that calls a hook, as the hook's command line describes it.
#[derive(Clone, Debug)]
pub struct HookCaller {
    /// The AI tool that calls, which decides the format of the reply
    pub tool: String,
    /// The session's worktree
    pub root: PathBuf,
    /// What the session is for
    pub phase: Phase,
    /// Nobody can answer a question
    pub unattended: bool,
    /// Leave out the repository's `sandbox.writable`, `permissions.hook` and linter
    pub safe: bool,
    /// Another path that may be written
    pub writable: Vec<PathBuf>,
}
