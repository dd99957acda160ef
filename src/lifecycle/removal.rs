//! Removing a task's worktree, once it is known that nothing would be lost.

use std::fs;

use wade_graph::CancellationToken;

use super::workplace::Workplace;
use crate::error::Result;
use crate::git::{Checkout, Sha};
use crate::project::Project;
use crate::{files, text};

/// What the files of a worktree hold that exists nowhere else, in words.
pub async fn loose_work(place: &Workplace<'_>) -> Result<Vec<String>> {
    let (project, status) = (place.project, place.status().await?);
    let mut copied = Vec::new();
    for path in project
        .config
        .hooks
        .copy_to_worktree
        .iter()
        .filter(|path| place.checkout.root.join(path).is_file())
    {
        let here = files::read(&place.checkout.root.join(path))?;
        if here != files::read(&project.repo.main.root.join(path)).unwrap_or_default()
            && !place.is_as_placed(path)?
            && place.owns(path)
        {
            copied.push(path.clone());
        }
    }
    let kinds = [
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

/// Removes the worktree, ignored files and all, and wade's notes on it.
pub async fn remove_worktree(
    project: &Project,
    checkout: &Checkout,
    cancel: &CancellationToken,
) -> Result<()> {
    let _lock = project.state.lock_repository(cancel).await?;
    project
        .repo
        .git()
        .command(["worktree", "remove", "--force", "--"])
        .args([&checkout.root])
        .run()
        .await?;
    fs::remove_dir_all(project.state.checkout_file(checkout, "")).ok();
    Ok(())
}

/// Deletes a local branch, unless it has moved on from `tip`.
pub async fn delete_branch(project: &Project, branch: &str, tip: Sha) -> Result<()> {
    project
        .repo
        .git()
        .command(["update-ref", "-d", &format!("refs/heads/{branch}"), &tip.to_string()])
        .run()
        .await
}
