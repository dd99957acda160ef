//! What a branch has to merge, merging it, and telling whether its conflicts are resolved.

use std::path::PathBuf;

use super::{signing, unfinished};
use crate::engine::{Act, Look};
use crate::error::{Error, Result};
use crate::git::{CommitId, Remote, worktrees};
use crate::state::{Footing, Merge};
use crate::steps::values::Head;
use crate::{files, knowledge, text};

/// A commit that the branch lacks.
#[derive(Clone)]
pub struct Incoming {
    pub commit: CommitId,
    /// What it is, in words.
    pub name: String,
    pub is_base: bool,
}

/// What a sync has to merge, in order: what others pushed to the branch, then the base.
pub fn incoming(look: &Look, head: &Head) -> Result<Vec<Incoming>> {
    let name = "the remote branch".to_owned();
    let theirs = |commit| Incoming { commit, name: name.clone(), is_base: false };
    let mut all: Vec<_> = by_others(look, head)?.into_iter().map(theirs).collect();
    if head.base.is_required {
        let name = format!("`{}`", head.base.name);
        all.push(Incoming { commit: head.base.commit, name, is_base: true });
    }
    let mut lacking: Vec<Incoming> = Vec::new();
    for candidate in all {
        let mut is_had = look.repo().contains(head.commit, candidate.commit)?;
        for earlier in &lacking {
            is_had |= look.repo().contains(earlier.commit, candidate.commit)?;
        }
        if !is_had {
            lacking.push(candidate);
        }
    }
    Ok(lacking)
}

/// The commits of other people and machines that the branch has to contain.
pub fn by_others(look: &Look, head: &Head) -> Result<Vec<CommitId>> {
    Ok(pushed_by_others(look, head)?.into_iter().chain(shared_work(look, head)?).collect())
}

/// Another machine's unpushed work, unless it stands on commits that were taken off the remote branch.
fn shared_work(look: &Look, head: &Head) -> Result<Option<CommitId>> {
    let (repo, journal) = (look.repo(), look.journal());
    let (Some(work), Some(remote)) = (journal.shared_work, head.pushed()?) else {
        return Ok(journal.shared_work);
    };
    for Footing { branch, commit, .. } in journal.footings() {
        if branch == head.branch
            && repo.contains(work, commit)?
            && !repo.contains(remote, commit)?
        {
            return Ok(None);
        }
    }
    Ok(Some(work))
}

/// The tip of the remote branch, unless it holds only what wade pushed and a person has since
/// amended or rebased here. That one is replaced by the push instead of merged back.
pub fn pushed_by_others(look: &Look, head: &Head) -> Result<Option<CommitId>> {
    let (Some(remote), record) = (head.pushed()?, look.record()) else { return Ok(None) };
    if record.replaces == Some(remote) {
        return Ok(None);
    }
    let keeps_their_work =
        record.theirs.map_or(Ok(true), |theirs| look.repo().contains(head.commit, theirs))?;
    Ok((record.pushed != Some(remote) || !keeps_their_work).then_some(remote))
}

impl Incoming {
    /// The merge to make. Someone else's commits make the worktree untrusted from here on.
    pub async fn prepare(&self, act: &Act, head: &Head) -> Result<Merge> {
        let mut commit = self.commit;
        if !self.is_base {
            head.workspace().distrust();
            act.update(|record| {
                record.theirs = Some(commit);
                record.untrusted = true;
            })?;
        } else if !head.base.squashed.is_empty() {
            // A commit with the base's tree that also descends from the squashed parent. Merging it
            // takes the parent's last tip as the merge base, so the squash causes no false conflict.
            let parents = [&[commit], &head.base.squashed[..]].concat();
            let signs = head.batch.branches.settings.signs_commits();
            let message = format!("Merge commit '{}' into {}", parents[1], head.base.name);
            let tree = act.repo().tree_of(commit)?;
            commit = act.git().commit_tree(tree, &parents, &message, signs).await?;
        }
        Ok(Merge { commit, name: self.name.clone(), conflicts: Vec::new() })
    }
}

/// Merges, and says whether that is committed. A merge that stops short is left open.
pub async fn merge(act: &Act, head: &mut Head, merge: &Merge) -> Result<bool> {
    knowledge::merging::use_union(act.repo(), &act.config().knowledge)?;
    let (git, checkout) = (head.workspace().git()?, head.workspace().checkout.clone());
    git.merge(&checkout, merge.commit, &message(head, merge)).await?;
    if checkout.is_merging() {
        head.workspace().set_clean(false);
        return Ok(false);
    }
    signing::follow_signed(act, head, head.commit).await?;
    worktrees::update_submodules(&git, &checkout).await.map(|()| true)
}

/// As git words it, since some hooks allow no other subject for a merge.
pub fn message(head: &Head, merge: &Merge) -> String {
    let (branch, remote) = (&head.branch, &head.batch.branches.remote);
    match (merge.name.strip_prefix('`').and_then(|name| name.strip_suffix('`')), remote) {
        (Some(base), _) => format!("Merge branch '{base}' into {branch}"),
        (None, Some(Remote { name, .. })) => {
            format!("Merge remote-tracking branch '{name}/{branch}' into {branch}")
        }
        (None, None) => format!("Merge commit '{}' into {branch}", merge.commit),
    }
}

/// Puts the open conflicts of the task's merge on record, and lists them if there are any.
pub async fn note_conflicts(act: &Act, head: &Head) -> Result<Option<String>> {
    let Some(mut merge) = act.record().merge.clone() else { return Ok(None) };
    let (workspace, mut open) = (head.workspace(), marked(head, &merge)?);
    if workspace.checkout.is_merging() {
        let mut conflicted = workspace.status().await?.conflicted_paths();
        conflicted.retain(|path| !open.contains(path));
        open.extend(conflicted);
    }
    if open.is_empty() {
        return Ok(None);
    }
    let listed = text::join(open.iter().map(|path| path.display()), "\n");
    merge.conflicts = open;
    act.update(|record| record.merge = Some(merge)).map(|()| Some(listed))
}

/// Fails while a file that had a conflict still has its markers or, having none, is undecided.
pub async fn check_resolved(head: &Head, merge: &Merge) -> Result<()> {
    let mut paths = marked(head, merge)?;
    paths.extend(unfinished::untouched(head.workspace(), &head.workspace().status().await?).await?);
    if paths.is_empty() {
        return Ok(());
    }
    let (paths, worktree) = (text::paths(&paths), head.workspace().root().display());
    Err(Error::failed(format!("the merge of {} still has conflicts in {paths}", merge.name))
        .hint(format!("resolve them in `{worktree}`, or let an agent try again")))
}

/// The files that had a conflict and still have its markers.
pub fn marked(head: &Head, merge: &Merge) -> Result<Vec<PathBuf>> {
    // The labels of this merge, so that a file which documents markers is not taken for a conflict.
    let closing = format!(">>>>>>> {}", merge.commit);
    let mut marked = Vec::new();
    for path in &merge.conflicts {
        let file = head.workspace().root().join(path);
        if !file.is_file() {
            continue;
        }
        let content = files::read(&file)?.unwrap_or_default();
        let has = |marker: &str| {
            content.split(|&byte| byte == b'\n').any(|line| line.starts_with(marker.as_bytes()))
        };
        if has(&closing) || (has("<<<<<<< HEAD") && !has(">>>>>>> ")) {
            marked.push(path.clone());
        }
    }
    Ok(marked)
}
