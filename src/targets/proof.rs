//! The wiring that targets share: from a head through the checks, the review and the gate, to a
//! pull request.

use std::collections::HashMap;

use super::lane::Lane;
use crate::engine::{Halt, Output, Plan};
use crate::forge::bots;
use crate::steps::check::{Check, Subject};
use crate::steps::fix::Fix;
use crate::steps::gate::{Gate, Gated, Remedy};
use crate::steps::history::{Fold, Scan};
use crate::steps::pr::Pr;
use crate::steps::push::{Push, Pushed};
use crate::steps::review::Review;
use crate::steps::setup::Setup;
use crate::steps::trigger::{Request, Trigger};
use crate::steps::values::{Evidence, Head, Verdict};

/// A node for each of `names`, which come after those that they need.
pub fn checks(
    plan: &Plan,
    names: &[&str],
    subject: Output<Subject>,
    is_attended: bool,
) -> Vec<Output<Verdict>> {
    let mut added: HashMap<&str, Output<Verdict>> = HashMap::new();
    for &name in names {
        let needs = plan.run.project.config.checks[name].needs.iter();
        let needs: Vec<_> = needs.map(|need| added[need.as_str()].clone()).collect();
        let check = Check { name: name.to_owned(), is_attended };
        added.insert(name, plan.step(check, (subject.clone(), needs)));
    }
    names.iter().map(|name| added[name].clone()).collect()
}

/// Every check of the config on `head`.
pub fn check_head(plan: &Plan, head: Output<Head>, is_attended: bool) -> Output<Evidence> {
    let names = plan.run.project.config.check_order().expect("the config has no cycle");
    let subject = plan.map(head.clone(), |head| Ok(Subject::Commit(head.into())));
    let verdicts = checks(plan, &names, subject, is_attended);
    let steps: Vec<_> = names.iter().map(|name| format!("check:{name}")).collect();
    let checked = plan.map((head, verdicts), |(head, verdicts)| {
        Ok(Evidence::new(head, steps.into_iter().zip(verdicts).collect()))
    });
    plan.if_needed().step(Scan, checked)
}

/// The checks and the review, and a fix round for each time that they find trouble.
pub fn prove(lane: &Plan, mut head: Output<Head>, review: Review, round: u32) -> Output<Evidence> {
    let config = &lane.run.project.config;
    if config.hooks.post_worktree_create.is_some() {
        head = lane.round(round).step(Setup::BeforeChecks, head);
    }
    let plan = if round == 0 { lane.clone() } else { lane.round(round) };
    let judged = plan.step(review.clone(), check_head(&plan, head, false));
    if round == config.run.fix_rounds {
        return judged;
    }
    lane.grow(judged.clone(), move |lane, evidence| {
        if evidence.troubles().is_empty() {
            return judged;
        }
        let fixed = lane.round(round + 1).step(Fix, judged.clone());
        lane.grow(fixed, move |lane, fixed| match fixed {
            Some(head) => prove(lane, lane.value(head), review, round + 1),
            None => judged,
        })
    })
}

/// A gate that merely stays shut ends the lane.
pub fn gate(plan: &Plan, evidence: Output<Evidence>, remedy: Remedy) -> Output<Gated> {
    let evidence = plan.if_needed().step(Fold, evidence);
    plan.map(plan.step(Gate(remedy), evidence), |gated| gated.ok_or(Halt::Finished))
}

pub fn push(lane: &Lane, gated: Output<Gated>) -> Output<Pushed> {
    lane.plan.step(Push(lane.batch.clone()), gated)
}

/// The pull request, where there is a forge.
pub fn pull_request(lane: &Lane, pushed: Output<Pushed>, pr: Pr) -> Output<Pushed> {
    if lane.batch.services.forge.is_some() { lane.plan.step(pr, pushed) } else { pushed }
}

/// Asks the review bots, if the run is to.
pub fn trigger(lane: &Lane, pushed: Output<Pushed>) -> Output<Pushed> {
    let (plan, config) = (&lane.plan, &lane.plan.run.project.config);
    let Some(forge) = lane.batch.services.forge.clone() else { return pushed };
    if !plan.run.options.triggers_bots(config) {
        return pushed;
    }
    let request = plan.map(pushed.clone(), |Pushed { gated, is_new, pull }| {
        Ok(Request { pull, commit: gated.head().commit, is_new })
    });
    let asked = plan.step(Trigger { forge, bots: bots::enabled(&config.bot_review) }, request);
    plan.map((pushed, asked), |(pushed, asked)| {
        asked.0.into_iter().try_for_each(|(_, result)| result)?;
        Ok(pushed)
    })
}
