//! The wiring that targets share: from a head through the checks, the review and the gate, to a
//! pull request.

use indexmap::IndexMap;
use wade_graph::Outcome;

use super::lane::Lane;
use crate::engine::{Halt, Output, Plan, Step};
use crate::error::Kind;
use crate::forge::bots;
use crate::policy;
use crate::steps::check::{Candidate, Checked, CleanCheck, Definition, Stake};
use crate::steps::fix::Fix;
use crate::steps::gate::{Gate, Gated, Remedy};
use crate::steps::history::{Fold, Scan};
use crate::steps::pr::Pr;
use crate::steps::push::{Push, Pushed};
use crate::steps::reformat::CommitRewrite;
use crate::steps::review::trials::{self, Trial};
use crate::steps::review::{IsOpen, Review};
use crate::steps::setup::Setup;
use crate::steps::trigger::{Request, Trigger};
use crate::steps::values::{Evidence, Head, Verdict};

/// A node for each of `definitions`, which come after those that they need.
pub fn checks<Subject: Clone + 'static, S: Step<In = (Subject, Vec<Checked>), Out = Checked>>(
    plan: &Plan,
    definitions: &[Definition],
    subject: Output<Subject>,
    step: impl Fn(Definition) -> S,
) -> Vec<Output<Checked>> {
    let mut added: IndexMap<&str, Output<Checked>> = IndexMap::new();
    for &definition in definitions {
        let needs = definition.check().needs.iter().map(|need| added[need.as_str()].clone());
        let node = plan.step(step(definition), (subject.clone(), Vec::from_iter(needs)));
        added.insert(definition.name, node);
    }
    added.into_values().collect()
}

pub fn clean_checks(
    plan: &Plan,
    definitions: &[Definition],
    candidate: Output<Candidate>,
    prefix: &'static str,
    stake: Stake,
) -> Vec<Output<Checked>> {
    checks(plan, definitions, candidate, |definition| CleanCheck { definition, prefix, stake })
}

/// Every check of the config on `head`, each in a clean checkout.
pub fn check_head(plan: &Plan, head: Output<Head>) -> Output<Evidence> {
    plan.if_needed().step(Scan, check_head_for(plan, head, Stake::Gate))
}

pub fn check_head_for(plan: &Plan, head: Output<Head>, stake: Stake) -> Output<Evidence> {
    let config = plan.run.project.config.get();
    let definitions = Definition::with_needs(config, |_| true);
    let candidate = plan.map(head.clone(), |head| Ok(Candidate::of(&head)?));
    let checked = clean_checks(plan, &definitions, candidate, "", stake);
    plan.map((head, checked), move |(head, checked)| {
        let mut evidence = Evidence::new(head, Vec::new());
        evidence.policy = Some(policy::parts(config).key());
        for (Definition { name, .. }, checked) in definitions.into_iter().zip(checked) {
            evidence.verdicts.push((format!("check:{name}"), checked.verdict));
            if checked.is_flaky {
                evidence.flaky.push(name.to_owned());
            }
        }
        Ok(evidence)
    })
}

/// Like [`check_head`], where what a check rewrites is committed and checked again, once for each.
fn check_and_commit(plan: &Plan, head: Output<Head>, mut done: Vec<String>) -> Output<Evidence> {
    let checked = check_head(plan, head);
    let or_halt = Outcome(checked.clone());
    plan.grow(or_halt, move |plan, result| {
        let Ok(evidence) = result else { return checked };
        let rewrite = evidence.verdicts.iter().find_map(|(step, verdict)| match verdict {
            Verdict::Rewrote(_, tree) if !done.contains(step) => Some((step.clone(), *tree)),
            _ => None,
        });
        let Some((step, tree)) = rewrite else { return checked };
        let check = step.trim_start_matches("check:").to_owned();
        done.push(step);
        let head = plan.step(CommitRewrite { check, tree }, plan.value(evidence.head));
        check_and_commit(&plan.retry(), head, done)
    })
}

/// The usual reviewer and the further ones, side by side.
pub fn review(plan: &Plan, usual: Review, checked: Output<Evidence>) -> Output<Evidence> {
    let further = usual.further(&plan.run);
    let checked = with_trials(plan, [vec![usual.clone()], further.clone()].concat(), checked);
    beside(plan, plan.step(usual, checked.clone()), further, checked)
}

/// `judged`, with what the `further` reviewers make of `checked`.
pub fn beside(
    plan: &Plan,
    judged: Output<Evidence>,
    further: Vec<Review>,
    checked: Output<Evidence>,
) -> Output<Evidence> {
    if further.is_empty() {
        return judged;
    }
    let steps: Vec<_> = further.iter().map(Review::step).collect();
    let others: Vec<_> = further.into_iter().map(|it| plan.step(it, checked.clone())).collect();
    plan.map((judged, others), move |(mut evidence, others)| {
        steps.iter().zip(others).for_each(|(step, other)| evidence.join(step, other));
        Ok(evidence)
    })
}

/// Adds what the change's tests do on other trees, if one of `reviewers` will be asked.
pub fn with_trials(
    plan: &Plan,
    reviewers: Vec<Review>,
    checked: Output<Evidence>,
) -> Output<Evidence> {
    let config = plan.run.project.config.get();
    if config.checks.values().all(|check| check.tests.is_empty()) {
        return checked;
    }
    let is_open = plan.if_needed().step(IsOpen(reviewers), checked.clone());
    plan.retry().grow((checked, is_open), move |plan, (evidence, is_open)| {
        let (head, all) = (evidence.head.clone(), Definition::with_needs(config, |_| true));
        let trials =
            if is_open { trials::of(&plan.run.project.repo, &head, &all) } else { Ok(Vec::new()) };
        let trials = match trials {
            Ok(trials) => trials,
            Err(error) => return plan.map((), |()| Err(error.into())),
        };
        let try_it = |trial: Trial| {
            let (checks, head) =
                (Definition::with_needs(config, |it| it == trial.check.name), head.clone());
            let candidate = plan.map((), move |()| Ok(Candidate::of(&head)?.at(trial.commit)));
            let last = clean_checks(plan, &checks, candidate, trial.prefix(), Stake::Trial).pop();
            // A trial that cannot run shows nothing, and shuts no gate.
            plan.map(Outcome(last.expect("it has its own check")), move |result| {
                Ok(result.ok().and_then(|checked| trial.finding(&checked.verdict)))
            })
        };
        plan.map(Vec::from_iter(trials.into_iter().map(try_it)), move |findings| {
            Ok(Evidence { about_tests: findings.into_iter().flatten().collect(), ..evidence })
        })
    })
}

/// The checks and the review, and a fix round for each time that they find trouble.
pub fn prove(lane: &Plan, head: Output<Head>, reviewer: Review, round: u32) -> Output<Evidence> {
    let plan = if round == 0 { lane.clone() } else { lane.round(round) };
    let judged = review(&plan, reviewer.clone(), check_and_commit(&plan, head, Vec::new()));
    if round == lane.run.project.config.run.fix_rounds {
        return judged;
    }
    lane.grow(judged.clone(), move |lane, evidence| {
        if evidence.troubles().is_empty() {
            return judged;
        }
        let next = lane.round(round + 1);
        let is_base_red = is_base_red(&next, &evidence);
        let ready = next.step(Setup::BeforeFixer, next.value(evidence.head));
        lane.grow((is_base_red, ready), move |lane, (is_base_red, _)| {
            let fixed = lane
                .round(round + 1)
                .step(Fix { is_base_red }, lane.value(judged.result().expect("it has ended well")));
            lane.grow(fixed, move |lane, fixed| match fixed {
                Some(head) => prove(lane, lane.value(head), reviewer, round + 1),
                None => judged,
            })
        })
    })
}

/// Whether the task has no trouble but checks that its base fails too.
fn is_base_red(plan: &Plan, evidence: &Evidence) -> Output<bool> {
    let (head, failed) = (evidence.head.clone(), evidence.failed_checks());
    let troubled = evidence.verdicts.iter().filter(|(_, verdict)| verdict.trouble().is_some());
    if failed.len() < troubled.count() {
        return plan.value(false);
    }
    let definitions =
        Definition::with_needs(plan.run.project.config.get(), |it| failed.contains(&it));
    let base = plan.map((), move |()| Ok(Candidate::of(&head)?.at(head.base.commit)));
    let checked = clean_checks(plan, &definitions, base, "base:", Stake::Evidence)
        .into_iter()
        .zip(&definitions);
    let same = checked.filter(|(_, it)| failed.contains(&it.name)).map(|(checked, _)| checked);
    plan.map(Outcome(Vec::from_iter(same)), |result| match result {
        Ok(all) => Ok(all.iter().all(|it| matches!(it.verdict, Verdict::Failed(_)))),
        Err(Halt::Failed(error)) if error.kind == Kind::Failed => Ok(false),
        Err(halt) => Err(halt),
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
