//! `wade run review`: the checks, the review and the gate, on a branch with all that was pushed to it.

use super::lane::Lane;
use super::proof;
use crate::engine::Output;
use crate::steps::gate::Remedy;
use crate::steps::review::Review;
use crate::steps::setup::Setup;
use crate::steps::sync::Sync;
use crate::steps::values::Evidence;
use crate::steps::worktree::Worktree;

pub fn wire(lane: &Lane) -> Output<Evidence> {
    let (plan, run) = (&lane.plan, &lane.plan.run);
    let worktree = Worktree { needs_pull: false, ..lane.worktree() };
    let start = plan.step(worktree, (lane.open(), lane.parents(Vec::new())));
    let head = plan.if_needed().step(Sync::OnlyWhatWasPushed, lane.head(&start));
    let head = plan.step(Setup::ForAgent, head);
    // With no implementer in the run, the profile flags are the reviewer's.
    let review = Review { flags: run.options.profile.clone(), ..Review::usual(run) };
    let evidence = proof::review(plan, review, proof::check_head(plan, head));
    lane.end(proof::gate(plan, evidence.clone(), Remedy::Implementing));
    evidence
}
