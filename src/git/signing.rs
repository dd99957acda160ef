//! Signing commits that were made where the key cannot be read.

use std::os::unix::ffi::OsStrExt;
use std::{ffi::OsStr, iter};

use git2::{Oid, Sort};

use super::{CommitId, Git, Repo};
use crate::error::Result;

impl Repo {
    /// Makes the new commits of `branch` again with the user's signature, and nothing else changed.
    ///
    /// New are those on its own line that no remote has, and that are not in the history of `kept`.
    pub async fn sign_new(&self, git: &Git, branch: &str, kept: &[CommitId]) -> Result<()> {
        let Some(tip) = self.branch(branch)? else { return Ok(()) };
        let mut signed = None;
        for commit in self.unsigned(tip, kept)? {
            signed = Some(self.sign(git, commit, signed).await?);
        }
        match signed {
            Some(signed) => git.move_branch(branch, tip, signed).await,
            None => Ok(()),
        }
    }

    /// The oldest new commit with no signature, and all that follow it.
    fn unsigned(&self, tip: CommitId, kept: &[CommitId]) -> Result<Vec<Oid>> {
        let mut walk = self.inner.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.simplify_first_parent()?;
        walk.push(tip.0)?;
        walk.hide_glob("refs/remotes/*")?;
        kept.iter().try_for_each(|commit| walk.hide(commit.0))?;
        let new = walk.collect::<Result<Vec<_>, _>>()?;
        let is_signed = |id: &Oid| self.inner.extract_signature(id, None).is_ok();
        Ok(new.into_iter().skip_while(is_signed).collect())
    }

    /// `parent` takes the place of the commit's first.
    async fn sign(&self, git: &Git, commit: Oid, parent: Option<CommitId>) -> Result<CommitId> {
        let commit = self.inner.find_commit(commit)?;
        let mut parents: Vec<_> = commit.parent_ids().map(CommitId).collect();
        if let (Some(first), Some(parent)) = (parents.first_mut(), parent) {
            *first = parent;
        }
        let parents = parents.iter().flat_map(|parent| ["-p".into(), parent.to_string()]);
        let author = commit.author();
        let (time, offset) = (author.when(), author.when().offset_minutes().abs());
        let date =
            format!("@{} {}{:02}{:02}", time.seconds(), time.sign(), offset / 60, offset % 60);
        git.command(["commit-tree", "-S"])
            .args(parents.chain(iter::once(commit.tree_id().to_string())))
            .env("GIT_AUTHOR_NAME", OsStr::from_bytes(author.name_bytes()))
            .env("GIT_AUTHOR_EMAIL", OsStr::from_bytes(author.email_bytes()))
            .env("GIT_AUTHOR_DATE", date)
            .stdin(commit.message_raw_bytes())
            .id()
            .await
    }
}
