//! `gate:fold`: takes what was refused out of the unpushed history, and leaves the tree as it is.

use std::collections::HashSet;
use std::path::PathBuf;

use super::findings;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::git::{Commit, CommitId, Replayed};
use crate::manifest_kind::ManifestKind;
use crate::steps::shared::credit;
use crate::steps::values::{Evidence, Head};
use crate::{journal, secrets, text};

pub struct Fold;

/// The unpushed commits from the first that holds something refused, oldest first.
pub struct Folding {
    /// The last commit that stays as it is.
    onto: CommitId,
    commits: Vec<Commit>,
    /// People's commits among them that have nothing to do with it, and stay commits of their own.
    unrelated: Vec<Commit>,
}

impl Step for Fold {
    type In = Evidence;
    type Out = Evidence;
    type Work = Folding;

    fn label(&self) -> Label {
        NodeKind::Gate.named("fold")
    }

    async fn inspect(&self, look: &Look, evidence: &Evidence) -> Result<Need<Self>> {
        let head = &evidence.head;
        let folding = if evidence.troubles().is_empty() { needed(look, head).await? } else { None };
        let Some(folding) = folding else { return Ok(Done::skipped(evidence.clone()).into()) };
        let manifest = ManifestKind::Fold.manifest().with("commit", head.commit);
        Ok(Todo::new(manifest, folding).because("earlier commits hold what was taken out").into())
    }

    async fn act(&self, act: &mut Act, input: &Evidence, folding: Folding) -> Result<Done<Self>> {
        let Folding { mut onto, mut commits, unrelated } = folding;
        let (mut evidence, head) = (input.clone(), &input.head);
        let (repo, git) = (act.repo(), act.git());
        let signs = head.batch.branches.settings.signs_commits();
        let replaces: Vec<_> = commits.iter().map(|commit| commit.id).collect();
        // What the folded merges brought in stays an ancestor.
        let mut merged: Vec<_> = commits.iter().flat_map(|commit| commit.parents.clone()).collect();
        if let Replayed::At(tip) = git.replay(repo, &unrelated, onto, signs).await? {
            onto = tip;
            commits.retain(|commit| unrelated.iter().all(|it| it.id != commit.id));
        }
        merged.retain(|commit| !replaces.contains(commit));
        for &other in merged.iter().rev() {
            onto = join(act, head, onto, other, signs).await?;
        }
        let mut commit = onto;
        if repo.tree_of(onto)? != head.tree()? {
            let mut like = commits.iter().find(|it| !it.is_merge()).unwrap_or(&commits[0]).clone();
            let others = credit::co_authors(&commits, &like.email);
            like.message = secrets::mask(&credit::with_trailers(&like.message, &others));
            commit = git.commit_like(&like, head.tree()?, &[onto], signs).await?;
        }

        let why = "before it was folded";
        git.snapshot(repo, head.id().as_str(), head.tree()?, Some(head.commit), why).await?;
        // First, so that a kill cannot leave work that no entry accounts for.
        act.append(journal::Fold { commit, replaces }.into_receipt())?;
        git.move_branch(&head.branch, head.commit, commit).await?;
        evidence.head.commit = commit;
        Ok(Done::ran(evidence))
    }

    async fn finish(&self, act: &mut Act, _: &Evidence, evidence: &mut Evidence) -> Result<()> {
        let commit = evidence.head.commit;
        if evidence.troubles().is_empty() || act.record().refused.contains(&commit) {
            return Ok(());
        }
        act.update(|record| record.refused.push(commit))
    }
}

/// A commit that has both. It holds none of the task's work, which a rebase would drop with it.
async fn join(
    act: &Act,
    head: &Head,
    ours: CommitId,
    theirs: CommitId,
    signs: bool,
) -> Result<CommitId> {
    let (repo, git) = (act.repo(), act.git());
    if repo.contains(ours, theirs)? {
        return Ok(ours);
    }
    if repo.contains(theirs, ours)? {
        return Ok(theirs);
    }
    let (merged, conflicts) = git.merge_tree(ours, theirs).await?;
    let tree = if conflicts.is_empty() { merged } else { repo.tree_of(theirs)? };
    let message = format!("Merge commit '{theirs}' into {}", head.branch);
    git.commit_tree(tree, &[ours, theirs], &message, signs).await
}

async fn needed(look: &Look, head: &Head) -> Result<Option<Folding>> {
    let (repo, unpublished) = (look.repo(), head.unpublished()?);
    if unpublished.is_empty() {
        return Ok(None);
    }
    let origins = Origins::of(look, head)?;
    let (mut tainted, mut paths) = (Vec::new(), HashSet::<PathBuf>::new());
    for commit in &unpublished {
        let is_agent_s = is_among(commit, &origins.by_agents);
        let was_refused = is_among(commit, &origins.sent_to_a_fixer)
            || (is_agent_s && is_among(commit, &origins.refused));
        let in_message = secrets::find(commit.message.as_bytes()).into_iter();
        let mut found: Vec<_> =
            in_message.map(|it| format!("its message has {}", it.what)).collect();
        let mut is_tainted = !found.is_empty();
        for addition in repo.additions(commit)? {
            if repo.entry(head.commit, &addition.path)? == Some(addition.entry) {
                continue;
            }
            let findings = findings::of(look, head, &addition).await?;
            if !findings.is_empty()
                || (was_refused && repo.was_taken_out(&addition, head.commit)?)
            {
                is_tainted = true;
                paths.insert(addition.path);
            }
            found.extend(findings);
        }
        if let Some(finding) = found.first()
            && !is_agent_s
            && !was_refused
        {
            let worktree = text::shell_word(&look.record().worktree);
            let id = commit.id.short();
            return Err(Error::failed(format!("commit {id} cannot be published: {finding}"))
                .hint("wade does not rewrite a person's commits; take it out of the history")
                .next(format!("git -C {worktree} rebase --interactive {id}~")));
        }
        tainted.extend(is_tainted.then_some(commit.id));
    }
    if tainted.is_empty() {
        return Ok(None);
    }

    let is_clean =
        |tip: &Commit| tainted.iter().all(|&it| !repo.contains(tip.id, it).unwrap_or(true));
    let onto = repo.first_parents(head.commit).find(is_clean).map_or(head.base.commit, |it| it.id);
    let (mut commits, mut unrelated) = (Vec::new(), Vec::new());
    for commit in unpublished {
        if repo.contains(onto, commit.id)? {
            continue;
        }
        let is_person_s = !commit.is_merge() && !is_among(&commit, &origins.by_agents);
        if is_person_s && !tainted.contains(&commit.id) {
            let changes =
                repo.changes(commit.parents.first().copied().unwrap_or(onto), commit.id)?;
            if changes.iter().all(|change| !paths.contains(&change.path)) {
                unrelated.push(commit.clone());
            }
        }
        commits.push(commit);
    }
    Ok(Some(Folding { onto, commits, unrelated }))
}

/// What the journal and the record know of the branch's commits, in the forms that they had then.
struct Origins {
    by_agents: Vec<Commit>,
    refused: Vec<Commit>,
    sent_to_a_fixer: Vec<Commit>,
}

impl Origins {
    fn of(look: &Look, head: &Head) -> Result<Self> {
        let (repo, journal, base) = (look.repo(), look.journal(), head.base.commit);
        let up_to = |mut tips: Vec<CommitId>| {
            tips.retain(|&tip| repo.has_commit(tip));
            repo.commits_beyond(&tips, &[base])
        };
        let mut by_agents = Vec::new();
        for work in journal.written().filter(|work| repo.has_commit(work.to)) {
            by_agents.extend(repo.commits_beyond(&[work.to], &[work.from, base])?);
        }
        by_agents.extend(journal.folds().filter_map(|fold| repo.read_commit(fold.commit).ok()));
        let rejected = journal.work(ManifestKind::Review).map(|work| work.to);
        Ok(Self {
            by_agents,
            refused: up_to(rejected.chain(look.record().refused.clone()).collect())?,
            sent_to_a_fixer: up_to(journal.work(ManifestKind::Fix).map(|it| it.from).collect())?,
        })
    }
}

fn is_among(commit: &Commit, others: &[Commit]) -> bool {
    others.iter().any(|other| other.is_like(commit))
}
