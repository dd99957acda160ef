//! Removing a task's worktree, once it is known that nothing would be lost.

use std::fs;
use std::path::{Path, PathBuf};

use wade_graph::CancellationToken;

use super::checkout::Workspace;
use super::script;
use crate::error::{Context, Error, Result};
use crate::git::CommitId;
use crate::git::{Checkout, Status, submodules, worktrees};
use crate::project::Project;
use crate::state::{Record, logs};
use crate::tasks::TaskId;
use crate::{files, text, wait};

/// What the files of a worktree hold that exists nowhere else, in words.
pub async fn loose_work(workspace: &Workspace, status: &Status) -> Result<Vec<String>> {
    let project = &workspace.project;
    let mut copied = Vec::new();
    for path in project
        .config
        .hooks
        .copy_to_worktree
        .iter()
        .filter(|path| workspace.checkout.root.join(path).is_file())
    {
        let here = files::read(&workspace.checkout.root.join(path))?;
        if here != files::read(&project.repo.main.root.join(path)).unwrap_or_default()
            && !workspace.is_as_placed(path)?
            && workspace.owns(path)
        {
            copied.push(path.clone());
        }
    }
    let unpushed =
        submodules::with_unpushed_commits(&workspace.git()?, &workspace.checkout).await?;
    let kinds = [
        ("unpushed commits in", &unpushed),
        ("edits to", &status.changed),
        ("the untracked", &status.untracked),
        ("a changed copy of", &copied),
    ];
    Ok(kinds
        .into_iter()
        .filter(|(_, paths)| !paths.is_empty())
        .map(|(kind, paths)| format!("{kind} {}", text::paths(paths)))
        .collect())
}

/// Undoes the setup of a task's worktree that is about to go, and says what went wrong.
pub async fn tear_down(
    workspace: &Workspace,
    id: &TaskId,
    tip: CommitId,
) -> Result<Option<String>> {
    let project = &workspace.project;
    if Record::load(&project.state, id)?.is_none_or(|record| record.setup.is_none()) {
        return Ok(None);
    }
    let mut log = logs::open(project.state.task_file(id, "logs"), "teardown");
    Ok(script::tear_down(workspace, project.repo.tree_of(tip)?, &mut log).await)
}

/// Removes the worktree, ignored files and all, and wade's notes on it.
pub async fn remove_worktree(
    project: &Project,
    checkout: &Checkout,
    cancel: &CancellationToken,
) -> Result<()> {
    let root = &checkout.root;
    if worktrees::is_locked(checkout) {
        return Err(Error::failed(format!("the worktree `{}` is locked", root.display()))
            .next(format!("git worktree unlock {}", text::shell_word(root))));
    }
    if worktrees::open(&project.repo, root).as_ref() != Some(checkout) {
        return Err(Error::failed(format!("`{}` is not a linked worktree", root.display())));
    }
    // In one step, so that a kill cannot leave half a worktree to be taken for edits.
    delete(doomed(root)).await?;
    fs::rename(root, doomed(root)).could_not(format_args!("remove `{}`", root.display()))?;
    fs::remove_dir_all(project.state.checkout_file(checkout, "")).ok();
    let lock = project.state.lock_repository(cancel).await?;
    files::remove_tree(&checkout.git_dir)?;
    drop(lock);
    delete(doomed(root)).await
}

/// Drops git's record of a worktree that is no longer at `root`, and what is left of its files.
pub async fn finish_removal(
    project: &Project,
    root: &Path,
    cancel: &CancellationToken,
) -> Result<()> {
    let lock = project.state.lock_repository(cancel).await?;
    worktrees::forget(&project.repo, root)?;
    drop(lock);
    delete(doomed(root)).await
}

/// Deletes a directory that may not exist, on another thread, since it can take seconds.
async fn delete(directory: PathBuf) -> Result<()> {
    if !directory.exists() {
        return Ok(());
    }
    wait::blocking(move || files::remove_tree(&directory)).await
}

/// Where the files of a worktree are while they are being deleted.
fn doomed(root: &Path) -> PathBuf {
    root.with_added_extension("wade-removing")
}
