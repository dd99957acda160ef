//! `wade cd`.

use std::path::Path;

use clap::Args;

use super::attended::desk::Desk;
use super::attended::implement::{self, LaunchFlags};
use crate::attended::worktrees::{self, Worktree};
use crate::cli::output;
use crate::error::Result;
use crate::skills::bundle;

#[derive(Args)]
pub struct Cd {
    /// A task, or part of a worktree's name
    target: String,
}

impl Cd {
    pub async fn run(self, desk: &Desk<'_>) -> Result<()> {
        let all = worktrees::all(desk.project).await?;
        let found = worktrees::find(&all, &self.target)?;
        // One that an unattended run made has no guards or workflow for a tool started by hand yet.
        let is_ready = |it: &&Worktree| {
            it.root.join(bundle::DIRECTORY).exists()
                || it.task.as_ref().is_some_and(|id| desk.project.state.is_running(id))
        };
        if let Some(ready) = found.filter(is_ready) {
            print_path(&ready.root);
            return Ok(());
        }
        let id = found.and_then(|it| it.task.clone()).or(self.target.parse().ok());
        let id = id.ok_or_else(|| worktrees::no_match(&self.target))?;
        let flags = LaunchFlags { cd: true, ..LaunchFlags::default() };
        let Err(error) = implement::start(desk, &id, None, &flags).await else { return Ok(()) };
        // A worktree that exists can be entered whatever has become of its task.
        let Some(existing) = found.filter(|it| it.root.is_dir()) else { return Err(error) };
        output::warn(&error.message);
        print_path(&existing.root);
        Ok(())
    }
}

/// Prints a directory for the shell function to enter, byte for byte.
pub fn print_path(directory: &Path) {
    output::bytes(&[directory.as_os_str().as_encoded_bytes(), b"\n"].concat());
}
