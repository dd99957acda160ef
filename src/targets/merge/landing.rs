//! The steps by which one task lands, once it is at the front of the train.

use std::rc::Rc;

use wade_graph::Outcome;

use crate::engine::{Halt, Output, Plan};
use crate::error::{Cause, Error};
use crate::steps::check::{Candidate, Definition, Stake};
use crate::steps::fetch::Refetch;
use crate::steps::fix::Resume;
use crate::steps::gate::{GateWithBase, Remedy};
use crate::steps::merge::{Landing, Merge, RefuseDraft, Route, Shortcut, Train};
use crate::steps::pr::Pr;
use crate::steps::push::Pushed;
use crate::steps::review::Review;
use crate::steps::setup::Setup;
use crate::steps::sync::Sync;
use crate::steps::values::{Head, Located};
use crate::steps::worktree::{Finished, Parents, Stacking, Start, Worktree};
use crate::targets::lane::Lane;
use crate::targets::proof;
use crate::{policy, text};

/// How often a task is tried whose base moves under it.
const TRIES: u32 = 3;

#[derive(Clone)]
pub struct Car {
    pub lane: Lane,
    pub train: Rc<Train>,
    pub at: usize,
    pub parents: Output<Parents>,
    pub review: Review,
}

#[derive(Clone)]
pub struct Attempt {
    pub start: Output<Start>,
    pub merged: Output<Finished>,
}

impl Attempt {
    /// One that will be wired later.
    pub fn of(plan: &Plan, later: Output<Self>) -> Self {
        let start = plan.grow(later.clone(), |_, attempt| attempt.start);
        Self { start, merged: plan.grow(later, |_, attempt| attempt.merged) }
    }
}

impl Car {
    fn again(&self) -> Self {
        Self { lane: Lane { plan: self.lane.plan.retry(), ..self.lane.clone() }, ..self.clone() }
    }

    /// The reviewer under the config as it is now, which an earlier task may have changed.
    fn review(&self) -> Review {
        Review { is_on: self.lane.plan.run.project.config.reviews(), ..self.review.clone() }
    }

    fn start(&self, located: Output<Located>) -> Output<Start> {
        let (plan, train) = (&self.lane.plan, self.train.clone());
        let parents = plan.map((self.parents.clone(), located.clone()), move |(parents, _)| {
            Ok(Parents { moving_roots: train.moving_roots.borrow().clone(), ..parents })
        });
        let worktree =
            Worktree { stacking: Stacking::OnLanded, must_sync: true, ..self.lane.worktree() };
        plan.step(worktree, (located, parents))
    }

    fn head(&self, start: &Output<Start>) -> Output<Head> {
        let (plan, is_named) = (&self.lane.plan, self.lane.is_named);
        let head = plan.if_needed().step(RefuseDraft { is_named }, self.lane.head(start));
        plan.round(0).step(Resume, plan.step(Setup::ForAgent, head))
    }

    /// Merges the base into the branch, with fixers if need be, and pushes that.
    fn synced(&self, head: Output<Head>) -> Output<Pushed> {
        let (lane, plan) = (&self.lane, &self.lane.plan);
        let evidence = proof::prove(plan, plan.step(Sync::Always, head), self.review(), 0);
        let pushed = proof::push(lane, proof::gate(plan, evidence, Remedy::MoreRounds));
        proof::pull_request(lane, pushed, Pr::AsItIs)
    }

    /// The branch as it is, if all is well with its merge with the base. Otherwise [`Car::synced`].
    fn ready(&self, head: Output<Head>) -> Output<Pushed> {
        let (car, plan) = (self.clone(), &self.lane.plan);
        if plan.run.options.dry_run || !plan.run.options.redo.is_empty() {
            return self.synced(head);
        }
        let route = plan.if_needed().step(Shortcut(self.train.clone()), head);
        plan.grow(Outcome(route.clone()), move |plan, result| {
            let Ok(Route { head, combined: Some(commit) }) = result else {
                return car.synced(plan.map(route, |route| Ok(route.head)));
            };
            let combined = plan.value(Head { commit, ..head.clone() });
            let checked = proof::check_head_for(plan, combined, Stake::Evidence);
            plan.grow(proof::review(plan, car.review(), checked), move |plan, evidence| {
                if !evidence.troubles().is_empty() {
                    return car.synced(plan.value(head));
                }
                let gated = plan.step(GateWithBase, plan.value((head, evidence)));
                proof::push(&car.lane, gated)
            })
        })
    }
}

/// One try, and another if its failure may pass.
pub fn attempt(car: &Car, located: Output<Located>, number: u32) -> Attempt {
    let (plan, start) = (&car.lane.plan, car.start(located.clone()));
    let pushed = car.lane.cleared(main_s_checks(plan, car.ready(car.head(&start))));
    let landing = plan.map((start.clone(), Outcome(pushed)), |(start, pushed)| match start {
        Start::Finished(finished) => Ok(Landing::Done(finished)),
        Start::At(_) => pushed.map(Landing::Due),
    });
    let merged = plan.step(Merge, landing);
    let car = car.again();
    let merged = plan.grow(Outcome(merged.clone()), move |_, result| {
        let number = match result {
            Err(Halt::Failed(error))
                if error.is(Cause::Behind) && !car.train.wants_syncs.replace(true) =>
            {
                number
            }
            Err(Halt::Failed(error)) if error.may_pass() && number < TRIES => {
                car.lane.plan.waits_for(&format!("another try, since {}", error.message));
                number + 1
            }
            _ => return merged,
        };
        let located = car.lane.plan.round(0).step(Refetch(car.lane.batch.clone()), located);
        // The fetch may bring another config, which decides what is wired.
        car.lane
            .plan
            .clone()
            .grow(located, move |plan, located| attempt(&car, plan.value(located), number).merged)
    });
    Attempt { start, merged }
}

/// Takes a task that fails out of the train for its fix rounds, and then lets it `ride` again.
pub fn mend(
    car: &Car,
    located: Output<Located>,
    ride: fn(Car, Output<Located>) -> Output<Attempt>,
) -> Output<Attempt> {
    let (plan, start, own) = (&car.lane.plan, car.start(located.clone()), car.clone());
    // Only now, so that it meets the base that it would have met alone.
    let aside = plan.map(start.clone(), move |start| {
        own.train.step_aside(own.at);
        Ok(start)
    });
    let (pushed, car) = (car.synced(car.head(&aside)), car.again());
    plan.grow((start.clone(), Outcome(pushed)), move |plan, (_, result)| match result {
        Err(Halt::Failed(error)) if !error.may_pass() => {
            plan.value(Attempt { start, merged: plan.map((), |()| Err(error.into())) })
        }
        _ => {
            let located = plan.round(0).step(Refetch(car.lane.batch.clone()), located);
            let (train, at) = (car.train.clone(), car.at);
            ride(
                car,
                plan.map(located, move |located| {
                    train.rejoin(at);
                    Ok(located)
                }),
            )
        }
    })
}

/// While a person is trying another config, what lands must pass the main branch's checks too.
fn main_s_checks(plan: &Plan, pushed: Output<Pushed>) -> Output<Pushed> {
    let (tried, main) = (plan.run.project.config.get(), plan.run.project.main_policy());
    let main = match main {
        Ok(main) if std::ptr::eq(main, tried) => return pushed,
        Ok(main) => main,
        Err(error) => return plan.map(pushed, |_| Err(error.into())),
    };
    let differing = policy::parts(main).diff(&policy::parts(tried));
    let differs =
        |name: &str| differing.iter().any(|it| it.field.strip_prefix("checks.") == Some(name));
    let all = Definition::with_needs(main, |_| true);
    let checks = if all.iter().any(|check| differs(check.name)) { all } else { Vec::new() };
    let candidate = plan.map(pushed.clone(), |pushed| {
        Ok(Candidate::of(pushed.gated.head())?.at(pushed.gated.landing()))
    });
    let checked = proof::clean_checks(plan, &checks, candidate, "main:", Stake::Evidence);
    plan.map((pushed, checked), |(pushed, checked)| {
        match checked.iter().find_map(|it| it.verdict.trouble()) {
            None => Ok(pushed),
            Some(trouble) => {
                Err(Error::failed(format!("as the main branch has it, {}", trouble.headline))
                    .detail(text::ending(&trouble.evidence))
                    .hint("push your own config first, or take back your edits to it")
                    .into())
            }
        }
    })
}
