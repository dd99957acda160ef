//! Commits under a branch that its base has lost, or that belong to a task it no longer follows.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::upstream::{Progress, Upstream};
use crate::engine::Look;
use crate::error::Result;
use crate::forge::Pull;
use crate::git::CommitId;
use crate::state::Footing;
use crate::steps::values::Head;

/// All that this clone, other machines and the pull request know of what the branch was built on.
pub fn footings(look: &Look, main_branch: &str, pull: Option<&Pull>) -> IndexSet<Footing> {
    let record = look.record();
    let mut all = look.journal().footings();
    all.extend(pull.and_then(|pull| Footing::in_text(&pull.body)));
    all.extend(record.withdrawn.iter().cloned());
    if let Some(parent) = &record.stacked {
        all.insert(Footing {
            branch: parent.branch.clone(),
            commit: parent.commit,
            is_parent: true,
        });
    }
    if let Some(commit) = record.base_commit
        && record.stacked.as_ref().is_none_or(|parent| parent.commit != commit)
    {
        let branch = record.base.as_deref().unwrap_or(main_branch).to_owned();
        all.insert(Footing { branch, commit, is_parent: false });
    }
    all
}

/// Those that the branch at `tip` or the remote one holds, each as its newest commit.
pub fn find(look: &Look, head: &Head, tip: CommitId, parents: &[Upstream]) -> Result<Vec<Footing>> {
    let (repo, base, branches) = (look.repo(), &head.base, &head.batch.branches);
    let tips = IndexSet::<_>::from_iter([tip].into_iter().chain(head.pushed()?));
    let mut beyond = IndexSet::new();
    for &tip in &tips {
        beyond.extend(repo.commits_between(base.commit, tip)?);
    }
    if beyond.is_empty() || base.would_move {
        return Ok(Vec::new());
    }
    let mut known = footings(look, &branches.main_branch, head.pull.as_deref());
    if let Some(remote) = &branches.remote {
        // A branch that is all the base's former tip was moved off the base on purpose.
        let former =
            HashSet::<_>::from_iter(repo.earlier_tips(&format!("{}{}", remote.refs(), base.name)));
        let held =
            beyond.iter().find(|commit| former.contains(commit)).filter(|it| !tips.contains(*it));
        known.extend(held.map(|&commit| Footing {
            branch: base.name.clone(),
            commit,
            is_parent: false,
        }));
    }

    let mut withdrawn = IndexSet::new();
    for footing in known.iter().filter(|it| it.is_parent || it.branch == base.name) {
        for commit in tips.iter().filter_map(|&tip| repo.merge_base(footing.commit, tip).ok()) {
            if beyond.contains(&commit) && is_gone(look, head, footing, commit, parents)? {
                withdrawn.insert(Footing { commit, ..footing.clone() });
            }
        }
    }
    Ok(withdrawn.into_iter().collect())
}

/// Whether `commit`, which the base lacks, has no business on the branch.
fn is_gone(
    look: &Look,
    head: &Head,
    footing: &Footing,
    commit: CommitId,
    parents: &[Upstream],
) -> Result<bool> {
    let repo = look.repo();
    // The task's own work stays its own, even if the base has had it for a moment.
    if look.journal().written().any(|work| work.to == commit && work.from != commit) {
        return Ok(false);
    }
    if footing.branch == head.base.name {
        return Ok(true);
    }
    match parents.iter().find(|parent| parent.branch.as_ref() == Some(&footing.branch)) {
        Some(Upstream { tip: Some(tip), progress, .. }) if repo.has_commit(*tip) => {
            Ok(*progress == Progress::Landed && !repo.contains(*tip, commit)?)
        }
        Some(_) => Ok(false),
        // A parent of the parent, or one that is no longer named.
        None => Ok(!repo.has_landed(head.base.commit, commit)?),
    }
}
