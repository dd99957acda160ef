//! `wade git-hook`: what the hooks of a task's worktree call before the project's own.

use clap::{Args, ValueEnum};

use crate::error::{Context, Result};
use crate::lifecycle::backstop;
use crate::project::Project;

#[derive(Args)]
pub struct GitHook {
    hook: Hook,
    /// git's arguments for the hook.
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<std::ffi::OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Hook {
    PrePush,
}

impl GitHook {
    pub fn run(self) -> Result<()> {
        let project = Project::open()?;
        match self.hook {
            Hook::PrePush => backstop::judge(
                &project,
                &std::io::read_to_string(std::io::stdin()).could_not("read the refs to push")?,
            ),
        }
    }
}
