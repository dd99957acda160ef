//! Reading commits, and making them again on another base.

use std::path::PathBuf;

use git2::Sort;
use jiff::Timestamp;

use super::{CommitId, Git, Repo, TreeId};
use crate::error::Result;
use crate::text;

/// What a commit says of itself.
#[derive(Clone, Debug)]
pub struct Commit {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    pub message: String,
    pub author: String,
    pub email: String,
    /// When it was committed.
    pub time: Timestamp,
    /// As `GIT_AUTHOR_DATE` takes it.
    date: String,
}

impl Commit {
    pub fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }

    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// Whether one could be the other after an amend, a rebase or a new signature.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.email, &self.date, self.subject()) == (&other.email, &other.date, other.subject())
    }

    /// The values of its trailers with this name, such as `Co-authored-by`.
    pub fn trailers(&self, name: &str) -> impl Iterator<Item = &str> {
        let fields = self.message.lines().skip(1).filter_map(|line| line.split_once(':'));
        fields.filter(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
}

impl Repo {
    pub fn read_commit(&self, id: CommitId) -> Result<Commit> {
        let commit = self.inner.find_commit(id.0)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let author = commit.author();
        let minutes = author.when().offset_minutes().abs();
        let zone = format!("{}{:02}{:02}", author.when().sign(), minutes / 60, minutes % 60);
        Ok(Commit {
            id,
            parents: commit.parent_ids().map(CommitId).collect(),
            message: text(commit.message_bytes()),
            author: text(author.name_bytes()),
            email: text(author.email_bytes()),
            time: Timestamp::from_second(commit.time().seconds()).unwrap_or_default(),
            date: format!("@{} {zone}", author.when().seconds()),
        })
    }

    /// The commits that one of `tips` has and none of `others`, oldest first.
    pub fn commits_beyond(&self, tips: &[CommitId], others: &[CommitId]) -> Result<Vec<Commit>> {
        let mut walk = self.inner.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        tips.iter().try_for_each(|tip| walk.push(tip.0))?;
        others.iter().filter(|&&it| self.has_commit(it)).try_for_each(|it| walk.hide(it.0))?;
        walk.map(|id| self.read_commit(CommitId(id?))).collect()
    }

    /// `tip`, its first parent, and so on. It ends early in a shallow clone.
    pub fn first_parents(&self, tip: CommitId) -> impl Iterator<Item = Commit> {
        let parent = |commit: &Commit| self.read_commit(*commit.parents.first()?).ok();
        std::iter::successors(self.read_commit(tip).ok(), parent)
    }

    /// Where the ref `name` has stood, newest first, as far as its log tells.
    pub fn earlier_tips(&self, name: &str) -> Vec<CommitId> {
        let Ok(log) = self.inner.reflog(name) else { return Vec::new() };
        let tips = log.iter().flat_map(|entry| [entry.id_new(), entry.id_old()]).map(CommitId);
        tips.take(200).collect()
    }

    /// Whether the log of the branch `new` says that it was once called `old`.
    pub fn was_renamed(&self, old: &str, new: &str) -> bool {
        let Ok(log) = self.inner.reflog(&format!("refs/heads/{new}")) else { return false };
        let entry = format!("Branch: renamed refs/heads/{old} to ");
        log.iter().any(|it| it.message_bytes().is_some_and(|it| it.starts_with(entry.as_bytes())))
    }

    /// The tree of `onto` with the change of `commit`, or the paths where that does not fit.
    fn pick(&self, commit: CommitId, onto: CommitId) -> Result<Result<TreeId, Vec<PathBuf>>> {
        let (commit, onto) = (self.inner.find_commit(commit.0)?, self.inner.find_commit(onto.0)?);
        let mut index = self.inner.cherrypick_commit(&commit, &onto, 0, None)?;
        if !index.has_conflicts() {
            return Ok(Ok(TreeId(index.write_tree_to(&self.inner)?)));
        }
        let entries = index.conflicts()?.flatten().filter_map(|it| it.their.or(it.our));
        Ok(Err(entries.map(|it| String::from_utf8_lossy(&it.path).as_ref().into()).collect()))
    }
}

/// How commits fared on another base.
pub enum Replayed {
    At(CommitId),
    /// With the commit and the paths, in words.
    Conflict(String),
}

impl Git {
    /// A commit with the author and the message of `like`, that no ref points at yet.
    pub async fn commit_like(
        &self,
        like: &Commit,
        tree: TreeId,
        parents: &[CommitId],
        signs: bool,
    ) -> Result<CommitId> {
        self.committing(tree, parents, &like.message, signs)
            .env("GIT_AUTHOR_NAME", &like.author)
            .env("GIT_AUTHOR_EMAIL", &like.email)
            .env("GIT_AUTHOR_DATE", &like.date)
            .id()
            .await
    }

    /// Makes `commits` again on `onto`, without a checkout. Merges are left out, and so is a commit
    /// whose change is there already.
    pub async fn replay(
        &self,
        repo: &Repo,
        commits: &[Commit],
        mut onto: CommitId,
        signs: bool,
    ) -> Result<Replayed> {
        for commit in commits.iter().filter(|commit| !commit.is_merge()) {
            match repo.pick(commit.id, onto)? {
                Ok(tree) if tree == repo.tree_of(onto)? => {}
                Ok(tree) => onto = self.commit_like(commit, tree, &[onto], signs).await?,
                Err(paths) => {
                    let (commit, paths) = (commit.id.short(), text::paths(&paths));
                    return Ok(Replayed::Conflict(format!("commit {commit} conflicts in {paths}")));
                }
            }
        }
        Ok(Replayed::At(onto))
    }

    /// Whether any file of `commit` holds `text`, which is one line.
    pub async fn holds_text(&self, commit: CommitId, text: &[u8]) -> Result<bool> {
        let grep = ["grep", "--quiet", "--text", "--fixed-strings", "-f", "-"];
        Ok(self.query(grep).args([commit.to_string()]).stdin(text).output().await?.exit.success())
    }
}
