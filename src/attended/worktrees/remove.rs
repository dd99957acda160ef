//! Removing a worktree without losing what is in it.

use std::rc::Rc;

use wade_graph::CancellationToken;

use super::Worktree;
use crate::branches::Branches;
use crate::error::{Error, Result};
use crate::git::{CommitId, worktrees};
use crate::project::Project;
use crate::text;
use crate::workspace::{Limits, removal, rescue};

impl Worktree {
    /// Removes the worktree and its branch. Unless told to `discard`, it refuses to lose anything.
    /// The result says where ignored files went.
    pub async fn remove(
        &self,
        project: &Rc<Project>,
        branches: &Branches,
        discard: bool,
        cancel: &CancellationToken,
    ) -> Result<Option<String>> {
        let repo = &project.repo;
        let id = self.task.as_ref().expect("only a task's worktree is removed");
        let lock = project.state.lock_task(id).await?.filter(|_| !project.state.has_session(id));
        let _lock = lock.ok_or_else(|| Error::blocked(format!("task {id} is being worked on")))?;

        let tip = self.tip(project)?;
        let checkout = worktrees::open(repo, &self.root);
        let workspace = checkout.map(|it| self.workspace(&Limits::new(project), branches, it));
        let (mut head, mut tree, mut lost) = (tip, None, Vec::new());
        if let Some(workspace) = &workspace {
            let status = workspace.status().await?;
            head = status.head.or(tip);
            lost = removal::loose_work(workspace, &status).await?;
            if discard && !lost.is_empty() {
                tree = Some(workspace.tree(&status).await?);
            }
        } else if self.root.exists() {
            let root = self.root.display();
            return Err(Error::failed(format!(
                "`{root}` is no longer a worktree of this repository"
            )));
        }
        let alone = head.map_or(Ok(0), |head| self.commits_alone(project, branches, head))?;
        if alone > 0 {
            lost.push(format!("{} on no remote", text::count(alone, "commit")));
        }

        if !lost.is_empty() && !discard {
            let lost = lost.join(", and ");
            return Err(Error::failed(format!(
                "removing the worktree of task {id} would lose {lost}"
            ))
            .hint("save that first, or give it up with `--discard-dirty`"));
        }
        if let Some(head) = head.filter(|_| !lost.is_empty()) {
            let tree = tree.map_or_else(|| repo.tree_of(head), Ok)?;
            let why = "before its worktree was removed";
            repo.git().snapshot(repo, id.as_str(), tree, Some(head), why).await?;
        }
        let mut note = None;
        if let Some(workspace) = &workspace {
            if !worktrees::is_locked(&workspace.checkout) {
                let failure = match head {
                    Some(head) => removal::tear_down(workspace, id, head).await?,
                    None => None,
                };
                let rescued = rescue::ignored_files(workspace, id).await?;
                note = failure
                    .into_iter()
                    .chain(rescued)
                    .reduce(|one, other| format!("{one}; {other}"));
            }
            removal::remove_worktree(project, &workspace.checkout, cancel).await?;
        } else {
            removal::finish_removal(project, &self.root, cancel).await?;
        }
        if let Some((branch, tip)) = self.branch.as_ref().zip(tip) {
            repo.git().delete_branch(branch, tip).await?;
        }
        Ok(note)
    }

    /// How many commits up to `head` hold work that has neither landed nor been pushed.
    fn commits_alone(
        &self,
        project: &Project,
        branches: &Branches,
        head: CommitId,
    ) -> Result<usize> {
        let repo = &project.repo;
        let base = self.base(project, branches);
        if let Some(base) = base
            && (repo.change_since(base, head)?.is_empty() || repo.has_landed(base, head)?)
        {
            return Ok(0);
        }
        // With its base gone and nothing pushed, only the main branch can show what is elsewhere.
        let elsewhere = self.pushed_tip(project, branches)?.or(base);
        let elsewhere = elsewhere.map_or_else(|| branches.base(repo, &branches.main_branch), Ok)?;
        Ok(repo.commits_between(elsewhere, head)?.len())
    }
}
