//! `wade review-pr-comments-session fetch` and `resolve`.

use clap::Subcommand;

use super::runtime;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::services::Services;
use crate::tasks::TaskId;
use crate::{lifecycle, output};

#[derive(Subcommand)]
pub enum Threads {
    /// Print the unresolved threads of a task's pull request, as Markdown
    Fetch { id: TaskId },
    /// Resolve a thread
    Resolve { thread_id: String },
}

impl Threads {
    pub fn run(self) -> Result<()> {
        let project = Project::open().map_err(Error::into_failure)?;
        let work = async |cancel: &_| {
            match self {
                Self::Fetch { id } => {
                    let (github, pull) = lifecycle::open_pull_of(&project, &id, cancel).await?;
                    output::data(output::feedback::markdown(&github.feedback(pull.number).await?));
                }
                Self::Resolve { thread_id } => {
                    let services = Services::open(&project, cancel).await?;
                    services.github()?.check_thread(&thread_id).await?;
                    services.github()?.resolve(&thread_id).await?;
                    output::data(format!("Resolved {thread_id}."));
                }
            }
            Ok(())
        };
        runtime::block_on(work).map_err(Error::into_failure)
    }
}
