//! `wade git-hook`: what the hooks of a task's worktree call before the project's own.

use clap::{Args, ValueEnum};

use crate::error::{Context, Error, Result};
use crate::guard::{backstop, git_hooks};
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
    PreCommit,
    CommitMsg,
    PrePush,
}

impl GitHook {
    pub fn run(self) -> Result<()> {
        let project = Project::open()?;
        let name = self.hook.to_possible_value().expect("no hook is skipped");
        // The worktree keeps its hooks until its next run, and the config may have changed since.
        if !git_hooks::enabled(&project.config).contains(&name.get_name()) {
            return Ok(());
        }
        match self.hook {
            Hook::PreCommit => git_hooks::pre_commit(&project.config, &project.repo.here),
            Hook::CommitMsg => {
                let missing = || Error::usage("`commit-msg` needs the file that holds the message");
                let file = self.arguments.first().ok_or_else(missing)?;
                git_hooks::commit_msg(file.as_ref(), &project.repo.here)
            }
            Hook::PrePush => backstop::judge(
                &project,
                &std::io::read_to_string(std::io::stdin()).could_not("read the refs to push")?,
            ),
        }
    }
}
