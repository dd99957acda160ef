//! `review` in a session, where a person may also accept a self-review, a skip or the cap.

use serde::Deserialize;
use serde_json::json;
use wade_cache::{Digest, Manifest, Receipt};

use super::{gate, review};
use crate::agents::Role;
use crate::config::{Command, Mode};
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::lifecycle::context::Cx;
use crate::lifecycle::crew::methods;
use crate::lifecycle::request::attended::Reviewed;
use crate::lifecycle::{NodeStatus, Said};
use crate::policy::Waiver;
use crate::state::Trouble;

/// The digest of the change under review, and the manifest of what is known about it.
fn subject(cx: &Cx<'_>) -> Result<(Digest, Manifest)> {
    let change = FileChange::digest(&cx.change()?);
    let skills = methods::chosen(cx, Role::Review)?.map(|skills| skills.digest());
    Ok((change, Reviewed::manifest(cx.config, cx.task.task.digest(), change, skills)))
}

fn known(cx: &Cx<'_>, manifest: &Manifest) -> Result<Option<Reviewed>> {
    Ok(cx.project.receipt(manifest)?.and_then(|receipt| Reviewed::deserialize(receipt.output).ok()))
}

fn count_pass(cx: &mut Cx<'_>, change: Digest) {
    let passes = &mut cx.task.record.review_passes;
    if !passes.contains(&change) {
        passes.push(change);
    }
}

/// `wade review implementation`. The review is of content, so it holds once that is committed.
pub async fn ask(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    cx.task.said = Said::if_switched_off(cx.project, Command::ReviewImplementation);
    if cx.task.said.is_some() {
        return Ok(NodeStatus::Skipped);
    }
    let (place, head, status) = (cx.workplace()?, cx.task.head(), cx.status_at_head().await?);
    let only_staged = cx.run.options.attended.review.staged;
    let tree = if only_staged {
        place.git.command(["write-tree"]).id().await?
    } else {
        place.tree(&status).await?
    };
    if tree != cx.repo.tree_of(head)? {
        let message = "Uncommitted changes under review";
        cx.task.head = Some(cx.repo.git().commit_tree(tree, &[head], message, false).await?);
    } else if only_staged && !status.is_clean() {
        let advice = "stage the changes, or leave out `--staged`";
        return Err(Error::failed("nothing is staged").hint(advice));
    }
    let asked = ask_about_head(cx).await;
    cx.task.head = Some(head);
    let (status, said) = asked?;
    cx.task.said = Some(said);
    Ok(status)
}

async fn ask_about_head(cx: &mut Cx<'_>) -> Result<(NodeStatus, Said)> {
    if cx.change()?.is_empty() {
        return Ok((NodeStatus::Skipped, Said::no_change()));
    }
    let request = &cx.run.options.attended.review;
    let (change, manifest) = subject(cx)?;
    let before = known(cx, &manifest)?;
    if request.acknowledges {
        let words = match before {
            None => {
                return Err(Error::failed("no review prompt has been printed for this change")
                    .next("wade review implementation --mode prompt"));
            }
            Some(Reviewed::Approved { .. }) => "A reviewer has approved this change already.",
            Some(Reviewed::Prompted | Reviewed::Acknowledged) => {
                note(cx, &manifest, Reviewed::Acknowledged)?;
                count_pass(cx, change);
                "The self-review is recorded. The pull request will say that it was one."
            }
        };
        return Ok((NodeStatus::Ran, Said::Result(words.into())));
    }
    if Mode::of(cx.project, Command::ReviewImplementation, request.mode, Mode::Prompt)
        == Mode::Prompt
    {
        let prompt = review::prompt_for_caller(cx).await?;
        if before.is_none() {
            note(cx, &manifest, Reviewed::Prompted)?;
        }
        return Ok((NodeStatus::Ran, Said::Prompt(prompt)));
    }
    let status = independent(cx, change, &manifest).await?;
    match cx.task.proof.troubles.pop() {
        Some(Trouble { headline, evidence }) => {
            Err(Error::failed(headline).detail(evidence).next("wade review implementation"))
        }
        None => Ok((status, Said::Result("The reviewer approved the change.".into()))),
    }
}

fn note(cx: &Cx<'_>, manifest: &Manifest, reviewed: Reviewed) -> Result<()> {
    cx.project.keep(&Receipt::new(manifest.clone(), json!(reviewed)))
}

/// The review node of an unattended run, with its result noted for `done`.
async fn independent(cx: &mut Cx<'_>, change: Digest, manifest: &Manifest) -> Result<NodeStatus> {
    let status = review::judge(cx).await?;
    if let (Some(tool), Some((_, receipt))) =
        (cx.task.proof.reviewer.clone(), cx.task.proof.passed.last())
    {
        let approved = Reviewed::Approved {
            tool,
            receipt: *receipt,
            by_other_reviewer: cx.task.proof.waiver.is_some(),
        };
        note(cx, manifest, approved)?;
        cx.task.record.review_passes.clear();
    } else {
        count_pass(cx, change);
    }
    Ok(status)
}

/// The review as `done` judges it.
pub async fn require(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let request = &cx.run.options.attended;
    if !cx.config.reviews() {
        return Ok(NodeStatus::Skipped);
    }
    let (change, manifest) = subject(cx)?;
    let (known, rejection) = (known(cx, &manifest)?, cx.task.journal.rejection_of(change));
    match &known {
        _ if rejection.is_some() => {}
        Some(Reviewed::Approved { tool, receipt, by_other_reviewer }) => {
            cx.task.proof.passed.push((cx.node.step(), *receipt));
            cx.task.proof.reviewer = Some(tool.clone());
            cx.task.proof.waiver = by_other_reviewer.then_some(Waiver::OtherReviewer);
            cx.task.record.review_passes.clear();
            return Ok(NodeStatus::Cached);
        }
        // An unattended run's approval counts here too.
        _ if review::is_approved(cx)? => return review::judge(cx).await,
        _ => {}
    }
    let passes = cx.task.record.review_passes.len() as u32;
    let waiver = match known {
        _ if request.done.skip_review => Some(Waiver::Skipped),
        Some(Reviewed::Acknowledged) => Some(Waiver::SelfReview),
        _ => (!request.on_comments && passes >= cx.config.done.max_review_passes.get())
            .then_some(Waiver::Capped(passes)),
    };
    let is_headless = Mode::configured(&cx.config.ai.review_implementation) == Some(Mode::Headless);
    match (waiver, rejection) {
        (Some(waiver), _) => {
            cx.warn(format!("{waiver}, and the pull request will say so"));
            cx.task.proof.waiver = Some(waiver);
            Ok(NodeStatus::Skipped)
        }
        (None, Some(rejection)) => review::rejected(cx, &rejection),
        (None, None) if is_headless && cx.task.proof.troubles.is_empty() => {
            independent(cx, change, &manifest).await
        }
        // It is not worth paying for until the rest is settled.
        (None, None) if is_headless => Ok(NodeStatus::Skipped),
        (None, None) => gate::refuse(
            cx,
            Trouble {
                headline: "this change has not been reviewed".into(),
                evidence: "Run `wade review implementation`.".into(),
            },
        ),
    }
}
