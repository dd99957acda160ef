//! `wade run implement`: from a task to its pull request.

use super::lane::Lane;
use super::proof;
use crate::engine::Output;
use crate::steps::fix::Resume;
use crate::steps::gate::Remedy;
use crate::steps::launch::Launch;
use crate::steps::pr::Pr;
use crate::steps::review::Review;
use crate::steps::setup::Setup;
use crate::steps::sync::Sync;
use crate::steps::values::Evidence;
use crate::steps::worktree::{Progress, Stacking, Worktree};

/// A child starts once its parent has passed the gate. Its pull request waits for the parent's
/// push, since that branch is its base.
pub fn wire(lanes: &[Lane], order: &[usize], labels: &[String]) -> Vec<Output<Evidence>> {
    let mut gates = vec![None; lanes.len()];
    let mut pushes = vec![None; lanes.len()];
    let mut results = vec![None; lanes.len()];
    for &at in order {
        let (lane, plan) = (&lanes[at], &lanes[at].plan);
        let located = lane.open_to_start(if lane.is_named { &[] } else { labels });
        let inputs = (located, lane.parents(lane.after_parents(&gates)));
        let (start, evidence, gated) = plan.paced(inputs, |inputs| {
            let place = plan.reserve(inputs.clone());
            let worktree =
                Worktree { may_start: true, stacking: Stacking::OnGated, ..lane.worktree() };
            let start = plan.step(worktree, inputs);
            let head = plan.step(Setup::ForAgent, lane.head(&start));
            let head = plan.round(0).step(Resume, plan.step(Launch, (head, place)));
            let head = plan.step(Sync::Always, lane.hinted(head));
            let evidence = proof::prove(plan, head, Review::usual(&plan.run), 0);
            let gated = proof::gate(plan, evidence.clone(), Remedy::MoreRounds);
            ((start, evidence, gated.clone()), gated)
        });

        let head = plan.map(gated.clone(), |gated| Ok(gated.head().clone()));
        gates[at] = Some(lane.upstream(&start, head, [Progress::Gated, Progress::Moving]));
        results[at] = Some(evidence);
        if plan.run.options.safe {
            lane.end(gated);
            continue;
        }
        let mut pushed = proof::push(lane, gated);
        pushes[at] = Some(lane.for_children(pushed.clone()));
        if lane.batch.services.forge.is_some() {
            pushed = plan.map((pushed, lane.after_parents(&pushes)), |(pushed, _)| Ok(pushed));
        }
        lane.end(proof::trigger(lane, proof::pull_request(lane, pushed, Pr::Ready)));
    }
    results.into_iter().flatten().collect()
}
