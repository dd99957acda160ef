//! Confined programs cannot read the user's key, so they commit unsigned and wade signs after them.

use crate::engine::Look;
use crate::error::Result;
use crate::git::CommitId;
use crate::steps::values::Head;

/// Signs what the branch has gained after `since`, or after the agent on record began, and follows it.
pub async fn follow_signed(look: &Look, head: &mut Head, since: CommitId) -> Result<()> {
    let began = look.record().attempt.as_ref().map(|attempt| attempt.from);
    sign_since(head, began.unwrap_or(since)).await?;
    head.follow_branch()
}

/// Does nothing unless the user's git signs commits.
pub async fn sign_since(head: &Head, since: CommitId) -> Result<()> {
    if !head.batch.branches.settings.is_on("commit.gpgsign") {
        return Ok(());
    }
    let run = &head.batch.run;
    let repo = &run.project.repo;
    let git = repo.git().cancelled_by(&run.cancel);
    repo.sign_new(&git, &head.branch, &[since, head.base.commit]).await
}
