//! Committing what an agent left in the worktree, and nothing that must stay out.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result};
use crate::git::Status;
use crate::lifecycle::context::Cx;
use crate::{files, text};

/// A hook that reformats files refuses the first commit and accepts the second.
const TRIES: usize = 3;

/// Commits every change but wade's own files. If a hook refuses, the result is what it said.
pub async fn commit_all(cx: &mut Cx<'_>, message: &str) -> Result<Option<String>> {
    let place = cx.workplace()?;
    let (mut objection, mut refused_tree) = (None, None);
    for _ in 0..=TRIES {
        let status = return_to_branch(cx, place.status().await?).await?;
        cx.follow_branch()?;
        let mut own = BTreeSet::from_iter(cx.committed_own_files()?);
        own.extend(status.changed.iter().filter(|path| cx.task.owns(path)).cloned());
        if status.is_clean() && own.is_empty() && !place.checkout.is_merging() {
            cx.task.seen_clean = true;
            return Ok(None);
        }
        refuse_nested_repositories(&status)?;
        if objection.is_some() {
            let tree = Some(place.tree(&status).await?);
            if tree == refused_tree {
                return Ok(objection);
            }
        }
        place.git.stage(status.paths().filter(|path| !cx.task.owns(path))).await?;
        if !own.is_empty() {
            place.git.untrack(&own.into_iter().collect::<Vec<_>>()).await?;
        }
        objection = place.git.commit(message, true).await?;
        let Some(said) = &objection else { continue };
        cx.log.line(said);
        if place.confinement.refused_path(said).is_some()
            || (place.confinement.boundary.is_some() && said.contains("git stash"))
        {
            objection = place.git.commit(message, false).await?;
            cx.task.record.skipped_hook = true;
            cx.warn(
                "the project's commit hook needs to write outside the sandbox, so wade committed \
                 without it",
            );
        }
        refused_tree = Some(place.git.query(["write-tree"]).id().await?);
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

/// Takes up work that an agent did on a branch of its own or a detached HEAD.
async fn return_to_branch(cx: &Cx<'_>, status: Status) -> Result<Status> {
    let branch = &cx.task.record.branch;
    if status.branch.as_ref() == Some(branch) {
        return Ok(status);
    }
    let tip = cx.repo.branch(branch)?.unwrap_or(cx.task.head());
    if !status.head.map_or(Ok(false), |head| cx.repo.contains(head, tip))? {
        cx.snapshot("off its branch").await?;
        let worktree = text::shell_word(&cx.task.record.worktree);
        return Err(Error::failed(format!("the agent left the branch `{branch}`"))
            .next(format!("git -C {worktree} switch {}", text::shell_word(branch))));
    }
    let place = cx.workplace()?;
    place.git.command(["checkout", "--quiet", "-B", branch]).run().await?;
    place.status().await
}

/// Moves away the checks' files that an agent has changed. They will not be committed, so no check
/// may pass because of them.
pub fn set_aside_edited_generated_files(cx: &Cx<'_>) -> Result<()> {
    for path in cx.workplace()?.generated_files()?.edited() {
        if cx.repo.entry(cx.task.head(), &path)?.is_none() {
            set_aside(cx, &path)?;
        }
    }
    Ok(())
}

/// Where files go that must leave the worktree and may still be wanted.
pub fn aside(cx: &Cx<'_>) -> PathBuf {
    cx.project.state.task_file(cx.id(), "set-aside")
}

pub fn set_aside(cx: &Cx<'_>, path: &Path) -> Result<()> {
    let (from, to) = (cx.task.checkout().root.join(path), aside(cx).join(path));
    files::make_parent(&to)?;
    fs::copy(&from, &to)
        .and_then(|_| fs::remove_file(&from))
        .could_not(format_args!("set `{}` aside", path.display()))
}
