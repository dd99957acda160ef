//! People's branches beside a task's. The sandbox grants a directory of refs, not a single one.

use std::collections::HashSet;
use std::path::Path;

use crate::engine::Act;
use crate::error::Result;
use crate::git::{CommitId, worktrees};
use crate::state::Record;
use crate::steps::values::Head;
use crate::text;

/// Where they stood before an agent's turn.
pub struct Neighbours(Vec<(String, CommitId)>);

impl Neighbours {
    pub fn of(head: &Head) -> Result<Self> {
        let repo = &head.batch.run.project.repo;
        let directory = Path::new(&head.branch).parent().unwrap_or(Path::new("")).join("");
        let mut tips = Vec::new();
        for rest in repo.names_under(&format!("refs/heads/{}", directory.display()))? {
            let name = format!("{}{rest}", directory.display());
            if name != head.branch && !head.batch.task_branches.borrow().contains(&name) {
                tips.extend(repo.branch(&name)?.map(|tip| (name, tip)));
            }
        }
        Ok(Self(tips))
    }

    /// Puts back each that the agent has moved, and reports any other that has lost commits.
    pub async fn protect(self, act: &Act, head: &Head) {
        if let Err(error) = self.compare(act, head).await {
            act.warn(format!("the other branches could not be compared: {}", error.message));
        }
    }

    async fn compare(mut self, act: &Act, head: &Head) -> Result<()> {
        let (repo, state) = (act.repo(), &act.project().state);
        self.0.retain(|(name, old)| repo.branch(name).ok() != Some(Some(*old)));
        if self.0.is_empty() {
            return Ok(());
        }
        let records =
            state.task_ids().into_iter().filter_map(|id| Record::load(state, &id).ok()?);
        let of_tasks: HashSet<_> = records.map(|record| record.branch).collect();
        self.0.retain(|(name, _)| !of_tasks.contains(name));
        if self.0.is_empty() {
            return Ok(());
        }
        let (git, listed) = (repo.git(), worktrees::list(&repo.git()).await?);
        let own_tip = repo.branch(&head.branch)?.unwrap_or(head.commit);
        for (name, old) in self.0 {
            let new = repo.branch(&name)?;
            let is_in_use = listed.iter().any(|it| it.branch.as_ref() == Some(&name));
            let has_lost_commits = !new.map_or(Ok(false), |new| repo.contains(new, old))?;
            match new {
                Some(new)
                    if !is_in_use
                        && repo.contains(own_tip, new)?
                        && (has_lost_commits || !repo.contains(head.base.commit, new)?) =>
                {
                    git.move_branch(&name, new, old).await?;
                    act.warn(format!("the agent moved your branch `{name}`, and wade put it back"));
                }
                _ if has_lost_commits => {
                    let why = format!("where `{name}` stood");
                    git.snapshot(repo, head.id().as_str(), repo.tree_of(old)?, Some(old), &why)
                        .await?;
                    let back = format!("git branch -f {} {}", text::shell_word(&name), old.short());
                    act.run.warn(format!(
                        "your branch `{name}` lost commits while an agent worked; unless you did \
                         that, run `{back}`"
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
