//! Whether enough people have approved the very change that would land.

use super::rules;
use crate::engine::Look;
use crate::error::{Awaited, Error, Result};
use crate::forge::{Feedback, Review, ReviewState, Standing};
use crate::git::CommitId;

use crate::tasks::TaskId;
use crate::text;

/// Fails, as a wait, unless `tip` has the approvals that it needs.
pub async fn check(
    look: &Look,
    id: &TaskId,
    [base, tip]: [CommitId; 2],
    forge: Option<&(Standing, Feedback)>,
) -> Result<()> {
    let verdicts = forge.map(|(_, feedback)| feedback.verdicts()).unwrap_or_default();
    let by = |state| verdicts.iter().filter(move |it| it.state == state && it.text.is_by_member);
    let objectors: Vec<_> = by(ReviewState::ChangesRequested).map(|it| it.text.login()).collect();
    if !objectors.is_empty() {
        let who = text::list(objectors);
        return Err(Error::waiting(
            Awaited::Approval,
            format!("{who} asked for changes, and has not approved since"),
        ));
    }
    if forge.is_some_and(|(standing, _)| standing.needs_approval) {
        return Err(Error::waiting(
            Awaited::Approval,
            "the base's rules ask for an approving review",
        ));
    }

    let rules = rules::changed(look, base, tip)?;
    let needed = look.config().ship.approvals.max(u32::from(!rules.is_empty())) as usize;
    let approvals: Vec<&Review> = by(ReviewState::Approved).copied().collect();
    let mut given = 0;
    for seen in approvals.iter().filter_map(|review| review.commit) {
        if given < needed && covers(look, seen, base, tip).await? {
            given += 1;
        }
    }
    if given >= needed {
        return Ok(());
    }
    let mut why = match (given, rules.is_empty()) {
        (0, false) => format!("it changes {}, which a person has to approve", text::paths(&rules)),
        (0, true) => format!("it needs {}", text::count(needed, "approval")),
        _ => format!("it has {given} of {needed} approvals"),
    };
    if approvals.len() > given {
        why += "; the change is no longer the one that was approved";
    }
    Err(Error::waiting(Awaited::Approval, why)
        .hint("where nobody else can approve it, merging it yourself is your approval")
        .next(format!("wade run merge {id}")))
}

/// Whether all that lies between `seen` and `tip` is merges of the base that git made by itself.
/// Each is made again here, so a commit that only looks like one does not pass.
async fn covers(look: &Look, seen: CommitId, base: CommitId, mut tip: CommitId) -> Result<bool> {
    let (repo, journal, mut bases) = (look.repo(), look.journal(), vec![base]);
    let of_agents: Vec<_> =
        journal.written().filter(|work| work.from != work.to).map(|work| work.to).collect();
    while tip != seen {
        let [ours, theirs] = repo.parents(tip)?[..] else { return Ok(false) };
        if of_agents.contains(&tip) {
            return Ok(false);
        }
        if !bases.iter().any(|&base| repo.contains(base, theirs).unwrap_or(false)) {
            // Past a squashed parent, a sync merges the base's tree under a commit that also has
            // that parent's history, and so all that was merged from the parent before.
            let Some(&first) = repo.parents(theirs)?.first() else { return Ok(false) };
            if !repo.contains(base, first)? || repo.tree_of(first)? != repo.tree_of(theirs)? {
                return Ok(false);
            }
            bases.push(theirs);
        }
        let (tree, conflicts) = look.git().merge_tree(ours, theirs).await?;
        if !conflicts.is_empty() || tree != repo.tree_of(tip)? {
            return Ok(false);
        }
        tip = ours;
    }
    Ok(true)
}
