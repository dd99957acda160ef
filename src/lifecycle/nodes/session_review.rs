//! `review` in a session, where a person may also accept a self-review, a skip or the cap.

use serde::Deserialize;
use serde_json::json;
use wade_cache::{Digest, Manifest, Receipt};

use super::{gate, review};
use crate::agents::Role;
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::lifecycle::attended::{Mode, Reviewed};
use crate::lifecycle::context::Cx;
use crate::lifecycle::policy::Waiver;
use crate::lifecycle::{NodeStatus, Said, methods};
use crate::state::Trouble;

/// The digest of the change under review, and the manifest of what is known about it.
fn subject(cx: &Cx<'_>) -> Result<(Digest, Manifest)> {
    let change = FileChange::digest(&cx.repo.change_since(cx.task.base().commit, cx.task.head())?);
    Ok((
        change,
        Reviewed::manifest(
            cx.task.task.digest(),
            change,
            methods::chosen(cx, Role::Review)?.map(|skills| skills.digest()),
        ),
    ))
}

fn known(cx: &Cx<'_>, manifest: &Manifest) -> Result<Option<Reviewed>> {
    Ok(cx.project.receipt(manifest)?.and_then(|receipt| Reviewed::deserialize(receipt.output).ok()))
}

fn count_pass(cx: &mut Cx<'_>, change: Digest) {
    let passes = &mut cx.task.record.review_passes;
    passes.extend((!passes.contains(&change)).then_some(change));
}

/// `wade review implementation`. The review is of content, so it holds once that is committed.
pub async fn ask(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let request = &cx.run.options.attended.review;
    if cx.config.ai.review_implementation.enabled == Some(false) {
        cx.task.said = Some(Said::Result(
            "Reviews are switched off by `ai.review_implementation.enabled`.".into(),
        ));
        return Ok(NodeStatus::Skipped);
    }
    let (place, head, status) = (cx.workplace()?, cx.task.head(), cx.status_at_head().await?);
    let tree = if request.staged {
        place.git.command(["write-tree"]).sha().await?
    } else {
        place.tree(&status).await?
    };
    if tree != cx.repo.tree_of(head)? {
        cx.task.head = Some(
            cx.repo
                .git()
                .commit_tree(tree, &[head], "Uncommitted changes under review", false)
                .await?,
        );
    } else if request.staged && !status.is_clean() {
        return Err(
            Error::failed("nothing is staged").hint("stage the changes, or leave out `--staged`")
        );
    }
    let status = ask_about_head(cx).await;
    cx.task.head = Some(head);
    status
}

async fn ask_about_head(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let request = &cx.run.options.attended.review;
    if cx.repo.change_since(cx.task.base().commit, cx.task.head())?.is_empty() {
        cx.task.said = Some(Said::Result("There is no change to review.".into()));
        return Ok(NodeStatus::Skipped);
    }
    let (change, manifest) = subject(cx)?;
    let (project, before) = (cx.project, known(cx, &manifest)?);
    let note = |reviewed: Reviewed| project.keep(&Receipt::new(manifest.clone(), json!(reviewed)));
    match request
        .mode
        .or(Mode::configured(&cx.config.ai.review_implementation))
        .unwrap_or(Mode::Prompt)
    {
        _ if request.acknowledges => {
            match before {
                None => {
                    return Err(Error::failed("no review prompt has been printed for this change")
                        .next("wade review implementation --mode prompt"));
                }
                Some(Reviewed::Prompted) => note(Reviewed::Acknowledged)?,
                Some(_) => {}
            }
            count_pass(cx, change);
            cx.task.said = Some(Said::Result(
                "The self-review is recorded. The pull request will say that it was one.".into(),
            ));
        }
        Mode::Prompt => {
            cx.task.said = Some(Said::Prompt(review::prompt_for_caller(cx).await?));
            before.map_or_else(|| note(Reviewed::Prompted), |_| Ok(()))?;
        }
        Mode::Interactive | Mode::Headless => {
            let status = independent(cx, change, &manifest).await?;
            if let Some(trouble) = cx.task.proof.troubles.pop() {
                return Err(Error::failed(trouble.headline)
                    .detail(trouble.evidence)
                    .next("wade review implementation"));
            }
            cx.task.said = Some(Said::Result("The reviewer approved the change.".into()));
            return Ok(status);
        }
    }
    Ok(NodeStatus::Ran)
}

/// The review node of an unattended run, with its result noted for `done`.
async fn independent(cx: &mut Cx<'_>, change: Digest, manifest: &Manifest) -> Result<NodeStatus> {
    let status = review::judge(cx).await?;
    count_pass(cx, change);
    if let (Some(tool), Some((_, receipt))) =
        (cx.task.proof.reviewer.clone(), cx.task.proof.passed.last())
    {
        let approved = Reviewed::Approved {
            tool,
            receipt: *receipt,
            by_other_reviewer: cx.task.proof.waiver.is_some(),
        };
        cx.project.keep(&Receipt::new(manifest.clone(), json!(approved)))?;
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
            (cx.task.proof.reviewer, cx.task.proof.waiver) =
                (Some(tool.clone()), by_other_reviewer.then_some(Waiver::OtherReviewer));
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
