//! Making an agent's new commits again: signed, since it cannot read the key, or in other words.

use git2::Sort;

use super::history::Commit;
use super::{CommitId, Git, Repo};
use crate::error::Result;

/// What a commit has to be before it is published.
#[derive(Clone, Copy)]
pub struct Finish {
    pub signs: bool,
    pub reword: fn(&str) -> String,
}

impl Repo {
    /// Finishes the new commits of `branch`. Their trees and authors stay.
    ///
    /// New are those on its own line that no remote has, and that are not in the history of `kept`.
    pub async fn finish_new(
        &self,
        git: &Git,
        branch: &str,
        kept: &[CommitId],
        finish: Finish,
    ) -> Result<()> {
        let Some(tip) = self.branch(branch)? else { return Ok(()) };
        let mut last = None;
        for mut commit in self.new_commits(tip, kept)? {
            let message = (finish.reword)(&commit.message);
            let is_finished = message == commit.message
                && (!finish.signs || self.inner.extract_signature(&commit.id.0, None).is_ok());
            match last {
                None if is_finished => continue,
                None => {}
                Some(parent) => commit.parents[0] = parent,
            }
            commit.message = message;
            let tree = self.tree_of(commit.id)?;
            last = Some(git.commit_like(&commit, tree, &commit.parents, finish.signs).await?);
        }
        match last {
            Some(last) => git.move_branch(branch, tip, last).await,
            None => Ok(()),
        }
    }

    /// Oldest first.
    fn new_commits(&self, tip: CommitId, kept: &[CommitId]) -> Result<Vec<Commit>> {
        let mut walk = self.inner.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.simplify_first_parent()?;
        walk.push(tip.0)?;
        walk.hide_glob("refs/remotes/*")?;
        kept.iter().try_for_each(|commit| walk.hide(commit.0))?;
        walk.map(|id| self.read_commit(CommitId(id?))).collect()
    }
}
