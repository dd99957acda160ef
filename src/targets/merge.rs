//! `wade run merge`: one task at a time, each checked against the base as it then is.

use wade_graph::Outcome;

use super::lane::Lane;
use super::proof;
use crate::engine::{Halt, Output};
use crate::steps::fetch::Refetch;
use crate::steps::fix::Resume;
use crate::steps::gate::Remedy;
use crate::steps::merge::{Landing, Merge, RefuseDraft};
use crate::steps::pr::Pr;
use crate::steps::review::Review;
use crate::steps::setup::Setup;
use crate::steps::sync::Sync;
use crate::steps::values::Located;
use crate::steps::worktree::{Finished, Parents, Progress, Stacking, Start, Worktree};

/// How often a task is tried whose base moves under it.
const TRIES: u32 = 3;

pub fn wire(lanes: &[Lane], order: &[usize], review: &Review) {
    let mut landings = vec![None; lanes.len()];
    // A turn and not a dependency, since a task that fails must not hold up those after it.
    let mut turn: Option<Output<Vec<Option<String>>>> = None;
    for &at in order {
        let (lane, plan) = (&lanes[at], &lanes[at].plan);
        let located = lane.open();
        let earlier = turn.unwrap_or_else(|| plan.value(Vec::new()));
        let parents = (lane.parents(lane.after_parents(&landings)), earlier.clone());
        let parents =
            plan.map(parents, |(parents, moving_roots)| Ok(Parents { moving_roots, ..parents }));
        let (start, merged) = attempt(lane, located, parents, review, 1);
        lane.end(merged.clone());

        let head = plan.map(merged.clone(), |finished| Ok(finished.head));
        landings[at] = Some(lane.upstream(&start, head, [Progress::Landed; 2]));
        let ends = (earlier, (Outcome(start), Outcome(merged)));
        turn = Some(plan.turn(ends, |(mut moving_roots, ends)| {
            if let (Ok(Start::At(head)), Err(Halt::Undecided(_))) = ends
                && !moving_roots.contains(&head.base.root)
            {
                moving_roots.push(head.base.root);
            }
            moving_roots
        }));
    }
}

/// One try, and another if its failure may pass.
fn attempt(
    lane: &Lane,
    located: Output<Located>,
    parents: Output<Parents>,
    review: &Review,
    number: u32,
) -> (Output<Start>, Output<Finished>) {
    let plan = &lane.plan;
    let worktree = Worktree { stacking: Stacking::OnLanded, must_sync: true, ..lane.worktree() };
    let start = plan.step(worktree, (located.clone(), parents.clone()));
    let is_named = lane.is_named;
    let head = plan.if_needed().step(RefuseDraft { is_named }, lane.head(&start));
    let head = plan.step(Setup::ForAgent, head);
    let head = plan.round(0).step(Resume, head);
    let evidence = proof::prove(plan, plan.step(Sync::Always, head), review.clone(), 0);
    let pushed = proof::push(lane, proof::gate(plan, evidence, Remedy::MoreRounds));
    let pushed = lane.cleared(proof::pull_request(lane, pushed, Pr::AsItIs));
    let landing = plan.map((start.clone(), Outcome(pushed)), |(start, pushed)| match start {
        Start::Finished(finished) => Ok(Landing::Done(finished)),
        Start::At(_) => pushed.map(Landing::Due),
    });
    let merged = plan.step(Merge, landing);
    if number == TRIES {
        return (start, merged);
    }
    let (lane, review) = (Lane { plan: plan.retry(), ..lane.clone() }, review.clone());
    let merged =
        plan.grow((located.clone(), Outcome(merged.clone())), move |_, (_, result)| match result {
            Err(Halt::Failed(error)) if error.may_pass() => {
                lane.plan.waits_for(&format!("another try, since {}", error.message));
                let located = lane.plan.round(0).step(Refetch(lane.batch.clone()), located);
                attempt(&lane, located, parents, &review, number + 1).1
            }
            _ => merged,
        });
    (start, merged)
}
