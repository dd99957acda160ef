//! `wade review-pr-comments-session fetch` and `resolve`.

use clap::Subcommand;

use crate::attended::pulls::open_pull_of;
use crate::attended::readiness::{Phase, Readiness};
use crate::cli::app::{self, App};
use crate::cli::output;
use crate::error::Result;
use crate::services::Services;
use crate::tasks::TaskId;

#[derive(Subcommand)]
pub enum Threads {
    /// Print the unresolved threads of a task's pull request, as Markdown
    Fetch {
        /// The task, not its pull request
        id: TaskId,
    },
    /// Resolve a thread
    Resolve {
        /// The thread's id, as `fetch` prints it
        thread_id: String,
    },
}

impl Threads {
    pub fn run(self) -> Result<()> {
        if let Some(error) = Readiness::local(Phase::Comments).error() {
            return Err(error);
        }
        app::read(async |&App { project, cancel }| {
            match self {
                Self::Fetch { id } => {
                    let (forge, pull) = open_pull_of(project, &id, cancel).await?;
                    output::data(output::feedback::markdown(&forge.feedback(pull.number).await?));
                }
                Self::Resolve { thread_id } => {
                    let services = Services::open(project, cancel).await?;
                    services.require_forge()?.check_thread(&thread_id).await?;
                    services.require_forge()?.resolve(&thread_id).await?;
                    output::data(format!("Resolved {thread_id}."));
                }
            }
            Ok(())
        })
    }
}
