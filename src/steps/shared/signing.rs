//! Confined programs cannot read the user's key, so they commit unsigned and wade signs after them.

use crate::engine::Look;
use crate::error::Result;
use crate::git::{CommitId, Finish};
use crate::steps::values::Head;
use crate::tasks::naming;

/// Signs what the branch has gained after `since`, or after the agent on record began, and follows it.
pub async fn follow_signed(look: &Look, head: &mut Head, since: CommitId) -> Result<()> {
    let began = look.record().attempt.as_ref().map(|attempt| attempt.from);
    sign_since(head, began.unwrap_or(since)).await?;
    head.follow_branch()
}

/// Signs if the user's git does. Where the forge would act on the messages, they lose that power.
pub async fn sign_since(head: &Head, since: CommitId) -> Result<()> {
    let (run, forge) = (&head.batch.run, &head.batch.services.forge);
    let signs = head.batch.branches.settings.signs_commits();
    let disarms = forge.as_ref().is_some_and(|forge| forge.heeds_commit_messages());
    if !signs && !disarms {
        return Ok(());
    }
    let finish =
        Finish { signs, reword: if disarms { naming::closing_nothing } else { str::to_owned } };
    let repo = &run.project.repo;
    let git = repo.git().cancelled_by(&run.cancel);
    repo.finish_new(&git, &head.branch, &[since, head.base.commit], finish).await
}
