//! A window for each task of a batch, and the review of the whole.

use super::delegate::{self, DelegateFlags};
use super::launch::LaunchFlags;
use crate::cli::app::{App, tell};
use crate::cli::output::{self, Progress};
use crate::config::Command;
use crate::engine::Options;
use crate::error::Result;
use crate::skills::{Delegation, resolve};
use crate::steps::agent::delegate::Answer;
use crate::steps::batch::review::BatchReview;
use crate::targets::batch::{self, Windows};
use crate::tasks::TaskId;
use crate::text;

pub async fn start(app: &App<'_>, ids: &[TaskId], flags: &LaunchFlags) -> Result<()> {
    let arguments = |id: &TaskId| flags.after(&["implement", id.as_str()]);
    let windows = async |run: &_| batch::windows(run, ids, arguments).await;
    match app.perform(Options::default(), Progress::Quiet, windows).await? {
        Windows::Open => {}
        Windows::Unopened(ids) => {
            tell("The open windows carry on.");
            if !ids.is_empty() {
                tell(&format!(
                    "Once they have passed: wade implement-batch {}",
                    text::join(ids, " ")
                ));
            }
        }
        Windows::AllPassed(tracker) => {
            tell("Every task has passed the gate.");
            if let Some(tracker) = tracker {
                review(app, &tracker, DelegateFlags::default()).await?;
            }
        }
    }
    Ok(())
}

/// Reviews how the tasks of a tracking issue fit together, and returns the exit code.
pub async fn review(app: &App<'_>, id: &TaskId, flags: DelegateFlags) -> Result<u8> {
    if let Some(answer) = Answer::if_switched_off(app.project, Command::ReviewBatch) {
        return Ok(delegate::show(&answer));
    }
    let (_, mode) = flags.mode(app, Delegation::BatchReview)?;
    let methods = resolve::delegation(app.project, None, Delegation::BatchReview, &flags.skill)?;
    let step = BatchReview { mode, flags: flags.profile, methods };
    let review = async |run: &_| batch::review(run, id, step).await;
    let (answer, published) = app.perform(Options::default(), Progress::Quiet, review).await?;
    let code = delegate::show(&answer);
    published?.iter().for_each(|pull| output::data(&pull.url));
    Ok(code)
}
