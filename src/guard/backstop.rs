//! The pre-push hook of a task's worktree: the task's work leaves only with a gate receipt.

use crate::error::{Error, Result};
use crate::git::{CommitId, Repo};
use crate::project::Project;
use crate::state::Record;

/// Judges the lines that git gives a pre-push hook: `<local ref> <sha> <remote ref> <sha>`.
///
/// It goes by commits and not by names, so no way of spelling the push gets around it.
pub fn judge(project: &Project, updates: &str) -> Result<()> {
    let repo = &project.repo;
    let (id, record) = project.state.task_at(&repo.here)?.ok_or_else(|| {
        Error::failed(
            "wade has lost its record of this worktree, so it cannot tell what has passed the gate",
        )
        .next("wade run review TASK")
    })?;
    for update in updates.lines() {
        // From the right, since the local side is as it was typed and may hold spaces.
        let [_, remote_ref, pushed, _] = update.rsplitn(4, ' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let commit =
            if pushed.parse::<CommitId>()?.is_zero() { None } else { repo.commit(pushed)? };
        let Some(commit) = commit else { continue };
        if needs_gate(repo, &record, commit, remote_ref)? && !project.has_passed(commit)? {
            return Err(Error::failed(format!(
                "commit {} of task {id} has not passed the gate, so it is not pushed",
                commit.short()
            ))
            .hint("the gate needs the checks and the review to pass on exactly this commit")
            .next(format!("wade run review {id}")));
        }
    }
    Ok(())
}

/// Everything does but a commit that the base has, or another branch that holds none of the task's.
fn needs_gate(repo: &Repo, record: &Record, commit: CommitId, remote_ref: &str) -> Result<bool> {
    let (Some(base), Some(tip)) = (record.base_commit, repo.branch(&record.branch)?) else {
        return Ok(true);
    };
    if repo.contains(base, commit)? {
        return Ok(false);
    }
    let here = repo.head_here()?;
    let holds_task_s_work =
        repo.merge_base(commit, tip).is_ok_and(|fork| !repo.contains(base, fork).unwrap_or(false));
    let mut is_other_branch = false;
    for name in repo.names_under("refs/heads/")? {
        is_other_branch |= repo.branch(&name)? == Some(commit);
    }
    Ok(holds_task_s_work
        || !is_other_branch
        || here == Some(commit)
        || remote_ref == format!("refs/heads/{}", record.branch))
}
