//! `wade run address`: from a pull request's comments and failed checks to their answers.

use super::lane::Lane;
use super::proof;
use crate::engine::Output;
use crate::steps::address::Address;
use crate::steps::fix::Resume;
use crate::steps::gate::Remedy;
use crate::steps::pr::Pr;
use crate::steps::reply::Reply;
use crate::steps::review::Review;
use crate::steps::setup::Setup;
use crate::steps::sync::Sync;
use crate::steps::values::Evidence;

pub fn wire(lane: &Lane, waits_for_bots: bool) -> Output<Evidence> {
    let plan = &lane.plan;
    let start = plan.step(lane.worktree(), (lane.open(), lane.parents(Vec::new())));
    let head = plan.step(Setup::ForAgent, lane.head(&start));
    let head = plan.round(0).step(Resume, head);
    // The threads may be about commits that others pushed.
    let head = plan.round(0).step(Sync::BeforeAgent, head);
    let addressed = plan.step(Address { needs_pull: true, waits_for_bots }, head);
    let head = plan.step(Sync::Always, lane.hinted(plan.map(addressed.clone(), |it| Ok(it.head))));
    let evidence = proof::prove(plan, head, Review::usual(&plan.run), 0);
    let pushed = proof::push(lane, proof::gate(plan, evidence.clone(), Remedy::MoreRounds));
    let pushed =
        plan.step(Reply, (proof::pull_request(lane, pushed, Pr::AsItIs), addressed.clone()));
    lane.end(plan.map((proof::trigger(lane, pushed), addressed), |(pushed, addressed)| {
        Ok(addressed.check_mended(pushed.gated.head().commit)?)
    }));
    evidence
}
