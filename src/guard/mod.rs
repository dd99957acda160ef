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
mod site;
mod territory;
mod wildcard;
pub mod write_guard;

use std::path::PathBuf;

pub use rules::ALWAYS_DENIED;

pub use crate::agents::dialect::{Dialect, Reply};
pub use crate::agents::hooks::{Event, Phase};

/// The session that a hook serves, as its command line describes it.
#[derive(Clone, Debug, clap::Args)]
pub struct Session {
    /// The AI tool that calls, which decides the format of the reply
    #[arg(long)]
    pub tool: String,
    /// The session's worktree
    #[arg(long, value_name = "WORKTREE")]
    pub root: PathBuf,
    /// What the session is for
    #[arg(long, value_enum, default_value_t)]
    pub phase: Phase,
    /// Nobody can answer a question
    #[arg(long)]
    pub unattended: bool,
    /// Leave out the repository's `sandbox.writable`, `permissions.hook` and linter
    #[arg(long)]
    pub safe: bool,
    /// Another path that may be written
    #[arg(long, value_name = "PATH")]
    pub writable: Vec<PathBuf>,
}
