//! The wiring that takes each task from wherever it stands to a wait, a failure or its landing.

use std::rc::Rc;

use wade_graph::Outcome;

use crate::engine::{Halt, Output, TaskReport};
use crate::state::Record;
use crate::steps::address::Address;
use crate::steps::fix::Resume;
use crate::steps::gate::Remedy;
use crate::steps::launch::Launch;
use crate::steps::pr::Pr;
use crate::steps::reply::Reply;
use crate::steps::review::Review;
use crate::steps::setup::Setup;
use crate::steps::ship::{Clear, Survey};
use crate::steps::sync::Sync;
use crate::steps::values::Located;
use crate::steps::worktree::{Parents, Progress, Stacking, Upstream, Worktree};
use crate::targets::lane::Lane;
use crate::targets::proof;

/// Where work left the task for its children, and whether it is ready.
type Worked = (Option<Result<Upstream, Halt>>, Result<(), Halt>);

/// `labels` are those that put a task up for shipping. A task that is ready goes to `on_ready`.
pub fn wire(lanes: &[Lane], order: &[usize], labels: &[String], on_ready: &Rc<dyn Fn(TaskReport)>) {
    let mut upstreams = vec![None; lanes.len()];
    let mut readiness = vec![None; lanes.len()];
    for &at in order {
        let (lane, plan) = (&lanes[at], &lanes[at].plan);
        let surveyed = plan.step(Survey(lane.batch.clone()), lane.open_to_start(labels));
        let parents = lane.parents(lane.after_parents(&upstreams));
        let own = lane.clone();
        let worked = plan.grow(surveyed.clone(), move |plan, surveyed| {
            if surveyed.needs_work {
                plan.paced((plan.value(surveyed.located), parents), |inputs| {
                    let worked = work(&own, inputs);
                    (worked.clone(), worked)
                })
            } else {
                plan.value((None, Ok(())))
            }
        });
        upstreams[at] = Some(upstream(lane, &worked));

        // What a parent waits for, its child waits for too.
        let ready = plan.map(
            (Outcome(worked), Outcome(lane.after_parents(&readiness))),
            |(worked, parents)| worked?.1.and(parents.map(drop)),
        );
        readiness[at] = Some(lane.for_children(ready.clone()));
        let words =
            plan.map(Outcome(surveyed), |surveyed| Ok(surveyed.ok().and_then(|it| it.words)));
        let (own, on_ready) = (lane.clone(), on_ready.clone());
        plan.map(Outcome(ready.clone()), move |result| {
            match result {
                Ok(()) => on_ready(own.hand_over()),
                Err(_) => own.end_after(ready, words),
            }
            Ok(())
        });
    }
}

/// The steps of `implement` and of `address` in one chain. Those that are not needed do nothing.
fn work(lane: &Lane, inputs: Output<(Located, Parents)>) -> Output<Worked> {
    let plan = &lane.plan;
    let place = plan.reserve(inputs.clone());
    let worktree = Worktree { may_start: true, stacking: Stacking::OnGated, ..lane.worktree() };
    let start = plan.step(worktree, inputs);
    let head = plan.step(Launch, (plan.step(Setup::ForAgent, lane.head(&start)), place));
    let head = plan.round(0).step(Resume, head);
    let head = plan.round(0).step(Sync::BeforeAgent, head);
    let addressed = plan.step(Address { needs_pull: false, waits_for_bots: false }, head);
    let head = plan.step(Sync::Always, lane.hinted(plan.map(addressed.clone(), |it| Ok(it.head))));
    let evidence = proof::prove(plan, head, Review::usual(&plan.run), 0);
    let pushed = proof::push(lane, proof::gate(plan, evidence, Remedy::MoreRounds));
    let pushed = plan.step(Reply, (proof::pull_request(lane, pushed, Pr::Ready), addressed));

    let head = plan.map(pushed.clone(), |pushed| Ok(pushed.gated.head().clone()));
    let upstream = lane.upstream(&start, head, [Progress::Gated, Progress::Moving]);
    let cleared = plan.step(Clear, proof::trigger(lane, pushed));
    plan.map((Outcome(upstream), Outcome(cleared)), |(upstream, cleared)| match cleared {
        Ok(_) | Err(Halt::Finished) => Ok((Some(upstream), Ok(()))),
        Err(halt) => Ok((Some(upstream), Err(halt))),
    })
}

/// Where the task stands for its children. They can build on one that only waits to land.
fn upstream(lane: &Lane, worked: &Output<Worked>) -> Output<Upstream> {
    let (batch, located) = (lane.batch.clone(), lane.located.clone());
    let stopped = lane.for_children(worked.clone());
    lane.plan.map((Outcome(worked.clone()), Outcome(stopped)), move |(worked, stopped)| {
        if let Ok((Some(upstream), _)) = worked {
            return upstream;
        }
        let project = &batch.run.project;
        let record = Record::load(&project.state, &located.task.id)?.unwrap_or_default();
        let seen = Upstream::observe(project, &batch.branches, &located, &record)?;
        if seen.obstacle().is_some() { stopped.and(Ok(seen)) } else { Ok(seen) }
    })
}
