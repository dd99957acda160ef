//! Removing a worktree without losing what is in it.

use wade_graph::CancellationToken;

use super::Worktree;
use crate::error::{Error, Result};
use crate::git::worktrees;
use crate::lifecycle::{Limits, Options, World, removal};
use crate::project::Project;
use crate::text;

impl Worktree {
    /// Removes the worktree and its branch. Unless told to `discard`, it refuses if anything would be lost.
    pub async fn remove(
        &self,
        project: &Project,
        world: &World,
        discard: bool,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let (repo, options, id) = (
            &project.repo,
            Options::default(),
            self.task.as_ref().expect("only a task's worktree is removed"),
        );
        let lock = project.state.lock_task(id).await?.filter(|_| !project.state.has_session(id));
        let _lock = lock.ok_or_else(|| Error::blocked(format!("task {id} is being worked on")))?;
        let (limits, tip) = (Limits::new(project, &options), self.tip(project)?);
        let place = worktrees::open(repo, &self.root)
            .map(|checkout| self.workplace(project, world, &limits, checkout))
            .transpose()?;
        let status = match &place {
            Some(place) => Some(place.status().await?),
            None => None,
        };
        let mut lost =
            if let Some(place) = &place { removal::loose_work(place).await? } else { Vec::new() };
        let (head, pushed) = (
            status.as_ref().and_then(|status| status.head).or(tip),
            self.branch.as_ref().map_or(Ok(None), |branch| world.remote_tip(repo, branch))?,
        );
        if let Some((head, base)) = head.zip(self.base(project, world))
            && !repo.change_since(base, head)?.is_empty()
            && !repo.has_landed(base, head)?
        {
            let alone = repo.commits_between(pushed.unwrap_or(base), head)?.len();
            lost.extend(
                (alone > 0).then(|| format!("{} on no remote", text::count(alone, "commit"))),
            );
        }
        if !lost.is_empty() && !discard {
            return Err(Error::failed(format!(
                "removing the worktree of task {id} would lose {}",
                lost.join(", and ")
            ))
            .hint("save that first, or give it up with `--discard-dirty`"));
        }
        if let Some(head) = head.filter(|_| !lost.is_empty()) {
            let tree = if let Some((place, status)) = place.as_ref().zip(status.as_ref()) {
                place.tree(status).await?
            } else {
                repo.tree_of(head)?
            };
            repo.git()
                .snapshot(
                    repo,
                    &format!("refs/wade/wip/{id}"),
                    tree,
                    Some(head),
                    "before its worktree was removed",
                )
                .await?;
        }
        match &place {
            Some(place) => removal::remove_worktree(project, &place.checkout, cancel).await?,
            None if self.root.exists() => {
                return Err(Error::failed(format!(
                    "`{}` is no longer a worktree of this repository",
                    self.root.display()
                )));
            }
            None => worktrees::forget(repo, &self.root)?,
        }
        match self.branch.as_ref().zip(tip) {
            Some((branch, tip)) => removal::delete_branch(project, branch, tip).await,
            None => Ok(()),
        }
    }
}
