//! `wade cd`.

use clap::Args;

use super::attended::implement;
use super::attended::launch::LaunchFlags;
use crate::attended::worktrees::{self, Worktree};
use crate::cli::app::App;
use crate::cli::output;
use crate::error::Result;
use crate::skills::bundle;

#[derive(Args)]
pub struct Cd {
    /// A task, or part of a worktree's name
    target: String,
}

impl Cd {
    pub async fn run(self, app: &App<'_>) -> Result<()> {
        let all = worktrees::all(app.project).await?;
        let found = worktrees::find(&all, &self.target)?;
        // One that an unattended run made has no guards or workflow for a tool started by hand yet.
        let is_ready = |it: &&Worktree| {
            it.root.join(bundle::DIRECTORY).exists()
                || it.task.as_ref().is_some_and(|id| app.project.state.is_running(id))
        };
        if let Some(ready) = found.filter(is_ready) {
            output::path(&ready.root);
            return Ok(());
        }
        let id = found.and_then(|it| it.task.clone()).or(self.target.parse().ok());
        let id = id.ok_or_else(|| worktrees::no_match(&self.target))?;
        let flags = LaunchFlags { cd: true, ..LaunchFlags::default() };
        let Err(error) = implement::start(app, &id, None, &flags).await else { return Ok(()) };
        // A worktree that exists can be entered whatever has become of its task.
        let Some(existing) = found.filter(|it| it.root.is_dir()) else { return Err(error) };
        output::warn(&error.message);
        output::path(&existing.root);
        Ok(())
    }
}
