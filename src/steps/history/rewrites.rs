//! Telling a branch that was rewritten from one that grew, and what has to be carried over.

use std::collections::HashSet;

use crate::engine::Look;
use crate::error::{Error, Result};
use crate::forge::PullState;
use crate::git::{Commit, CommitId};
use crate::steps::values::Head;
use crate::text;

/// How to make the branch again so that it holds nothing that someone took out.
pub struct Rebuild {
    /// What happened, in words.
    pub why: String,
    pub onto: CommitId,
    /// Oldest first.
    pub commits: Vec<Commit>,
    /// The remote's tip, if the result takes its place.
    pub replaces: Option<CommitId>,
    /// The command with which a person would do it.
    pub by_hand: String,
}

/// What the remote branch has to do with the local one.
#[derive(Clone, Copy)]
enum Remote {
    /// It has nothing that the branch needs.
    Superseded,
    Grown(CommitId),
    /// With the newest of its former commits that the branch still holds.
    Rewritten(CommitId, CommitId),
    /// With the newest of its commits that the local branch once had, before it was rewritten.
    RewrittenHere(CommitId, CommitId),
}

pub fn needed(look: &Look, head: &Head) -> Result<Option<Rebuild>> {
    let (repo, base, local) = (look.repo(), head.base.commit, head.commit);
    let remote = remote(look, head)?;
    let withdrawn: Vec<_> = head.base.withdrawn.iter().map(|it| it.commit).collect();
    let beyond = |tip, more: &[CommitId]| {
        let replaced = Vec::from_iter(if tip == local { None } else { look.record().replaces });
        repo.commits_beyond(&[tip], &[&[base], &withdrawn[..], &replaced, more].concat())
    };
    let holds_withdrawn = |tip| withdrawn.iter().any(|&it| repo.contains(tip, it).unwrap_or(true));

    // The branch as it should be is `first`, and then these commits.
    let (first, rest, why, upstream) = match remote {
        Remote::Rewritten(tip, old) => {
            (tip, beyond(local, &[tip, old])?, "the remote branch was rewritten", old)
        }
        Remote::RewrittenHere(tip, old) => {
            (local, beyond(tip, &[local, old])?, "the branch was rewritten here", old)
        }
        Remote::Grown(tip) if holds_withdrawn(local) || holds_withdrawn(tip) => {
            (local, beyond(tip, &[local])?, "", base)
        }
        Remote::Superseded if holds_withdrawn(local) => (local, Vec::new(), "", base),
        Remote::Grown(_) | Remote::Superseded => return Ok(None),
    };
    let git = format!("git -C {}", text::shell_word(&look.record().worktree));
    if let Some(gone) = head.base.withdrawn.last()
        && (why.is_empty() || holds_withdrawn(first))
    {
        let why = if gone.is_parent && gone.branch != head.base.name {
            format!("the task no longer stands on `{}` as it was", gone.branch)
        } else {
            format!("`{}` was rewritten", gone.branch)
        };
        let by_hand = format!("{git} rebase --onto {base} {}", gone.commit);
        let commits = [beyond(first, &[])?, rest].concat();
        return Ok(Some(Rebuild { why, onto: base, commits, replaces: head.pushed()?, by_hand }));
    }
    let (replaces, by_hand) = match remote {
        Remote::RewrittenHere(tip, _) => {
            (Some(tip), format!("{git} cherry-pick {upstream}..{tip}"))
        }
        _ => (None, format!("{git} rebase --onto {first} {upstream}")),
    };
    Ok(Some(Rebuild { why: why.into(), onto: first, commits: rest, replaces, by_hand }))
}

fn remote(look: &Look, head: &Head) -> Result<Remote> {
    let (repo, record, local) = (look.repo(), look.record(), head.commit);
    // A pull request keeps the last tip of a branch that was deleted when it merged.
    let merged = head.pull.as_ref().filter(|pull| pull.state == PullState::Merged);
    let merged = merged.map(|pull| pull.head).filter(|&tip| repo.has_commit(tip));
    let pushed = head.pushed()?;
    let Some(tip) = pushed.or(merged).filter(|&tip| tip != local) else {
        return Ok(Remote::Superseded);
    };
    if record.replaces == Some(tip) {
        return Ok(Remote::Superseded);
    }
    if record.pushed != Some(tip)
        && let Some(old) = taken_off(look, head, tip)?
    {
        return Ok(Remote::Rewritten(tip, old));
    }
    if pushed.is_none() || repo.contains(local, tip)? {
        return Ok(Remote::Superseded);
    }
    let lacking = repo.commits_beyond(&[tip], &[local, head.base.commit])?;
    let mut once_here: HashSet<_> =
        repo.earlier_tips(&format!("refs/heads/{}", head.branch)).into_iter().collect();
    once_here.extend(record.pushed.into_iter().chain(record.replaces));
    let Some(old) = lacking.iter().rfind(|commit| once_here.contains(&commit.id)) else {
        refuse_two_rewrites(look, head, tip)?;
        return Ok(Remote::Grown(tip));
    };
    refuse_to_drop_others_work(look, head, old.id)?;
    if record.pushed == Some(tip)
        && record.theirs.map_or(Ok(true), |it| repo.contains(local, it))?
    {
        return Ok(Remote::Superseded);
    }
    Ok(Remote::RewrittenHere(tip, old.id))
}

/// The newest commit of the local branch that the remote one once had, and has no longer.
fn taken_off(look: &Look, head: &Head, tip: CommitId) -> Result<Option<CommitId>> {
    let (repo, record) = (look.repo(), look.record());
    let only_here = repo.commits_beyond(&[head.commit], &[tip, head.base.commit])?;
    if only_here.is_empty() {
        return Ok(None);
    }
    let journal = look.journal();
    let journalled = journal.footings().into_iter().filter(|it| it.branch == head.branch);
    let stated = record.pushed.into_iter().chain(journalled.map(|it| it.commit));
    let mut former: HashSet<_> =
        stated.filter_map(|it| repo.merge_base(it, head.commit).ok()).collect();
    // Another machine may have pushed this one's work, folded.
    let pushed_folds =
        journal.folds().filter(|fold| repo.contains(tip, fold.commit).unwrap_or(false));
    former.extend(pushed_folds.flat_map(|fold| fold.replaces));
    if let Some(remote) = &head.batch.branches.remote {
        former.extend(repo.earlier_tips(&format!("{}{}", remote.refs(), head.branch)));
    }
    Ok(only_here.iter().map(|commit| commit.id).rfind(|commit| former.contains(commit)))
}

/// Stops where both branches have left what wade pushed, each in its own way.
fn refuse_two_rewrites(look: &Look, head: &Head, tip: CommitId) -> Result<()> {
    let repo = look.repo();
    let Some(pushed) = look.record().pushed.filter(|&it| repo.has_commit(it)) else {
        return Ok(());
    };
    let shared = repo.merge_base(head.commit, tip)?;
    let shares_only_the_past =
        repo.contains(pushed, shared)? || repo.contains(head.base.commit, shared)?;
    if repo.contains(tip, pushed)? || repo.contains(tip, head.commit)? || !shares_only_the_past {
        return Ok(());
    }
    Err(choose(look, "the branch was rewritten both here and on the remote".into(), tip))
}

/// wade replaces its own commits on the remote. Anyone else's must live on in the rewritten branch.
fn refuse_to_drop_others_work(look: &Look, head: &Head, old: CommitId) -> Result<()> {
    let repo = look.repo();
    // A commit that both histories have stands for no other, however like it that is.
    let kept = repo.commits_beyond(&[head.commit], &[head.base.commit, old])?;
    for commit in repo.commits_beyond(&[old], &[head.commit, head.base.commit])? {
        let is_kept = || {
            kept.iter().any(|it| it.is_like(&commit))
                || commit
                    .parents
                    .first()
                    .is_some_and(|&it| repo.gains_nothing(head.commit, it, commit.id))
        };
        if !commit.is_merge() && !was_pushed_from_here(look, &commit)? && !is_kept() {
            let (id, subject) = (commit.id.short(), text::start_of(commit.subject(), 60));
            let why = format!(
                "the branch was rewritten here without {id} (`{subject}`), which someone else pushed"
            );
            return Err(choose(look, why, head.pushed()?.unwrap_or(old)));
        }
    }
    Ok(())
}

fn was_pushed_from_here(look: &Look, commit: &Commit) -> Result<bool> {
    let (repo, record) = (look.repo(), look.record());
    let holds = |tip: Option<CommitId>| tip.map_or(Ok(false), |tip| repo.contains(tip, commit.id));
    if holds(record.replaces)? || (holds(record.pushed)? && !holds(record.theirs)?) {
        return Ok(true);
    }
    for work in look.journal().written() {
        if repo.has_commit(work.to) && holds(Some(work.to))? && !holds(Some(work.from))? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn choose(look: &Look, why: String, remote: CommitId) -> Error {
    let git = format!("git -C {}", text::shell_word(&look.record().worktree));
    Error::blocked(why).hint(format!(
        "keep the remote's with `{git} reset --keep {}`, or this one with `{git} push --no-verify \
         --force-with-lease`",
        remote.short()
    ))
}
