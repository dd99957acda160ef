//! `wade run merge`: tasks land one at a time, while the results to come are checked side by side.

mod landing;

use wade_graph::Outcome;

use self::landing::{Attempt, Car};
use super::lane::Lane;
use super::proof;
use crate::engine::{Halt, Output};
use crate::error::{Cause, Error};
use crate::steps::check::{Candidate, Definition, Stake};
use crate::steps::merge::{Close, Outlook, RemoveWorktree, Train};
use crate::steps::review::Review;
use crate::steps::values::{Located, Verdict};
use crate::steps::worktree::{Progress, Start};

pub fn wire(lanes: &[Lane], order: &[usize], review: &Review) {
    let Some(first) = lanes.first() else { return };
    let cars = lanes.iter().map(|lane| (lane.located.clone(), lane.followed.clone()));
    let train = Train::new(&first.batch, cars.collect(), order);
    let mut landings = vec![None; lanes.len()];
    for &at in order {
        let (lane, plan) = (&lanes[at], &lanes[at].plan);
        let parents = lane.parents(lane.after_parents(&landings));
        let car =
            Car { lane: lane.clone(), train: train.clone(), at, parents, review: review.clone() };
        let attempt = if train.looks_ahead() {
            Attempt::of(plan, ride(car, lane.open()))
        } else {
            let train = train.clone();
            let at_the_front = plan.wait(lane.open(), async move |located| {
                while !train.turn(at, &train.seat(at).await?).await? {}
                Ok(located)
            });
            landing::attempt(&car, at_the_front, 1)
        };
        let ends = (Outcome(attempt.start.clone()), Outcome(attempt.merged.clone()));
        let train = train.clone();
        plan.map(ends, move |ends| {
            match ends {
                (Ok(Start::At(head)), Err(Halt::Undecided(_))) => {
                    let mut roots = train.moving_roots.borrow_mut();
                    if !roots.contains(&head.base.root) {
                        roots.push(head.base.root);
                    }
                }
                (_, Err(Halt::Failed(error))) if error.is(Cause::Unchecked) => {
                    train.halt(Error::blocked("an earlier task did not land as it was checked"));
                }
                _ => {}
            }
            train.leave(at);
            Ok(())
        });

        let closed = plan.if_needed().step(Close, attempt.merged);
        lane.end(plan.if_needed().step(RemoveWorktree, closed.clone()));
        let head = plan.map(closed, |finished| Ok(finished.head));
        landings[at] = Some(lane.upstream(&attempt.start, head, [Progress::Landed; 2]));
    }
}

/// Checks what the task would land as, again whenever that changes, until it is at the front.
fn ride(car: Car, located: Output<Located>) -> Output<Attempt> {
    let (plan, train, at) = (car.lane.plan.clone(), car.train.clone(), car.at);
    let seat = plan.wait(located.clone(), async move |_| train.seat(at).await);
    plan.grow(seat, move |plan, seat| {
        let mut fails = plan.value(false);
        if let Outlook::Merges(commit) = seat.outlook {
            let ahead = plan.speculating(&seat.token);
            let candidate = ahead.value(Candidate::in_batch(&car.lane.batch, commit, &seat.base));
            let checks = Definition::with_needs(plan.run.project.config.get(), |_| true);
            let checked = proof::clean_checks(&ahead, &checks, candidate, "", Stake::Evidence);
            fails = plan.map(Outcome(checked), |result| {
                Ok(result
                    .is_ok_and(|all| all.iter().any(|it| matches!(it.verdict, Verdict::Failed(_)))))
            });
        }
        let (train, own, waiting) = (car.train.clone(), seat.clone(), plan.clone());
        let turn = plan.wait(fails, async move |fails| {
            if let Some(front) = train.ahead_of(at)
                && !own.token.is_cancelled()
            {
                waiting.queues_for(&format!("merge train, behind task {}", front.task.id));
            }
            Ok((train.turn(at, &own).await?, fails))
        });
        plan.grow(turn, move |plan, (is_at_front, fails)| {
            let makes_way = is_at_front && car.train.may_make_way(at);
            if makes_way && seat.outlook == Outlook::Conflicts {
                // Resolved last, it is resolved once.
                car.train.step_aside(at);
                car.train.rejoin(at);
                ride(car, located)
            } else if makes_way && fails {
                landing::mend(&car, located, ride)
            } else if is_at_front {
                plan.value(landing::attempt(&car, located, 1))
            } else {
                ride(car, located)
            }
        })
    })
}
