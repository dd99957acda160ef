//! Committing what an agent left in the worktree, and nothing that must stay out.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::signing;
use crate::engine::Act;
use crate::error::{Context, Error, Result};
use crate::git::Status;
use crate::steps::values::Head;
use crate::{files, text};

/// A hook that reformats files refuses the first commit and accepts the second.
const TRIES: usize = 3;

/// Commits every change but wade's own files. If a hook refuses, the result is what it said.
pub async fn all(act: &mut Act, head: &mut Head, message: &str) -> Result<Option<String>> {
    let workspace = head.workspace().clone();
    let (git, confinement) = (workspace.git()?, workspace.confinement()?);
    let since = head.commit;
    let mut objection = None;
    let mut refused_tree = None;
    for _ in 0..=TRIES {
        let status = return_to_branch(act, head).await?;
        head.follow_branch()?;
        let mut own = BTreeSet::from_iter(head.committed_own_files()?);
        own.extend(status.changed.iter().filter(|path| workspace.owns(path)).cloned());
        if status.is_clean() && own.is_empty() && !workspace.checkout.is_merging() {
            workspace.set_clean(true);
            workspace.set_rewritten(false);
            signing::follow_signed(act, head, since).await?;
            return Ok(None);
        }
        refuse_nested_repositories(&status)?;
        if objection.is_some() && Some(workspace.tree(&status).await?) == refused_tree {
            return Ok(objection);
        }
        git.stage(status.paths().filter(|path| !workspace.owns(path))).await?;
        if !own.is_empty() {
            git.untrack(&Vec::from_iter(own)).await?;
        }
        objection = git.commit(message, true).await?;
        let Some(said) = &objection else { continue };
        act.log.line(said);
        if confinement.suspected_in(said).is_some()
            || (confinement.boundary.is_some() && said.contains("git stash"))
        {
            objection = git.commit(message, false).await?;
            act.update(|record| record.skipped_hook = true)?;
            act.warn(
                "the project's commit hook needs to write outside the sandbox, so wade committed \
                 without it",
            );
        }
        refused_tree = Some(git.query(["write-tree"]).id().await?);
    }
    objection.map(Some).ok_or_else(|| {
        Error::failed("the project's commit hook changes files every time that it runs")
    })
}

/// git would record these as links to commits that nobody else has.
fn refuse_nested_repositories(status: &Status) -> Result<()> {
    let nested =
        status.untracked.iter().filter(|path| path.as_os_str().as_encoded_bytes().ends_with(b"/"));
    let paths: Vec<_> = nested.chain(&status.dirty_submodules).collect();
    if paths.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!("the work is partly in another repository: {}", text::paths(paths)))
        .hint("commit and push it there, or remove it from the worktree"))
}

/// The status, once any work that an agent did on another branch or a detached HEAD is taken up.
async fn return_to_branch(act: &Act, head: &Head) -> Result<Status> {
    let (workspace, branch) = (head.workspace(), &head.branch);
    let status = workspace.status().await?;
    if status.branch.as_ref() == Some(branch) {
        return Ok(status);
    }
    let tip = act.repo().branch(branch)?.unwrap_or(head.commit);
    if !status.head.map_or(Ok(false), |now| act.repo().contains(now, tip))? {
        head.snapshot("off its branch").await?;
        let left = Error::failed(format!("the agent left the branch `{branch}`"));
        return Err(left.next(head.switch_command()));
    }
    workspace.git()?.command(["checkout", "--quiet", "-B", branch]).run().await?;
    workspace.status().await
}

/// Moves away the checks' files that an agent has changed. They will not be committed, so no check
/// may pass because of them.
pub fn set_aside_edited_generated_files(act: &Act, head: &Head) -> Result<()> {
    for path in head.workspace().generated_files()?.edited() {
        if act.repo().entry(head.commit, &path)?.is_none() {
            set_aside(act, head, &path)?;
        }
    }
    Ok(())
}

/// Where files go that must leave the worktree and may still be wanted.
pub fn aside(act: &Act, head: &Head) -> PathBuf {
    act.project().state.task_file(head.id(), "set-aside")
}

pub fn set_aside(act: &Act, head: &Head, path: &Path) -> Result<()> {
    let (from, to) = (head.workspace().root().join(path), aside(act, head).join(path));
    files::make_parent(&to)?;
    fs::copy(&from, &to)
        .and_then(|_| fs::remove_file(&from))
        .could_not(format_args!("set `{}` aside", path.display()))
}
