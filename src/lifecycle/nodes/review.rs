//! `review`: an independent agent's verdict on the change. Only a valid verdict leaves a receipt.

use std::path::Path;

use serde_json::{Value, json};
use wade_cache::Manifest;

use super::gate;
use crate::agents::{self, Decision, Finding, Reply, Role, Verdict};
use crate::config::{Command, Mode};
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::journal::Work;
use crate::lifecycle::context::Cx;
use crate::lifecycle::crew::allowance::Allowance;
use crate::lifecycle::crew::casting::Agent;
use crate::lifecycle::crew::delegate::{self, Delegate};
use crate::lifecycle::crew::{agent, methods};
use crate::lifecycle::{NodeStatus, Target};
use crate::manifest_kind::ManifestKind;
use crate::policy::{self, Waiver};
use crate::process::Exit;
use crate::state::Trouble;
use crate::text;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    if !cx.config.reviews() || !cx.task.proof.troubles.is_empty() {
        cx.why = Some(
            if cx.config.reviews() { "a check did not pass" } else { "reviews are switched off" }
                .into(),
        );
        return Ok(NodeStatus::Skipped);
    }
    if let Some((change, waiver)) = cx.task.record.waived.filter(|_| cx.run.options.attended.merges)
        && change == FileChange::digest(&gate::change(cx)?)
    {
        cx.task.proof.waiver = Some(waiver);
        return Ok(NodeStatus::Skipped);
    }
    judge(cx).await
}

fn reviewer(cx: &Cx<'_>) -> Result<Agent> {
    match is_interactive(cx) {
        true => Agent::for_command(
            cx.project,
            Command::ReviewImplementation,
            &cx.run.options.profile,
            true,
            None,
        ),
        false => Agent::reviewer(
            cx.project,
            cx.run.target,
            cx.run.options,
            cx.task.journal.implementer(),
        ),
    }
}

fn is_interactive(cx: &Cx<'_>) -> bool {
    let mode = || {
        Mode::of(
            cx.project,
            Command::ReviewImplementation,
            cx.run.options.attended.review.mode,
            Mode::Prompt,
        )
    };
    cx.run.target == Target::SessionReview && mode() == Mode::Interactive
}

/// Whether the usual reviewer has approved the head's change.
pub fn is_approved(cx: &Cx<'_>) -> Result<bool> {
    let (Ok(reviewer), Ok(changes)) = (reviewer(cx), gate::change(cx)) else { return Ok(false) };
    Ok(cx.project.receipt(&manifest(cx, &changes, &reviewer)?)?.is_some())
}

/// The verdict on the head's change, from its receipt or from the reviewer.
pub async fn judge(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (changes, reviewer) = (gate::change(cx)?, reviewer(cx)?);
    let manifest = manifest(cx, &changes, &reviewer)?;
    cx.manifest = Some(manifest.clone());

    if cx.run.target.only_reviews()
        && policy::names_another_reviewer(cx.config, &cx.run.options.profile)
    {
        cx.task.proof.waiver = Some(Waiver::OtherReviewer);
    }

    // Before any approval, and whatever `--redo` says: asking again must not roll the dice.
    if let Some(rejection) = cx.task.journal.rejection(&manifest).and_then(Work::of) {
        return rejected(cx, &rejection);
    }
    if let Some(receipt) = cx.project.receipt(&manifest)?.filter(|_| !cx.redo()) {
        cx.saved.add(&receipt);
        approved(cx, &manifest);
        return Ok(NodeStatus::Cached);
    }
    if cx.only_plans(cx.miss(&manifest)) {
        return Ok(NodeStatus::Planned);
    }

    let (work, verdict) = review(cx, &reviewer, &changes).await?;
    let receipt = cx.timed(work.clone().into_receipt(manifest.clone()));
    if verdict.verdict == Decision::Changes {
        cx.task.journal.append(cx.project, &cx.task.task.id, receipt)?;
        cx.project.forget(&manifest)?;
        return rejected(cx, &work);
    }
    cx.project.keep(&receipt)?;
    approved(cx, &manifest);
    Ok(NodeStatus::Ran)
}

/// Earlier findings are in the prompt but not in the key, so one change has one verdict.
fn manifest(cx: &Cx<'_>, changes: &[FileChange], reviewer: &Agent) -> Result<Manifest> {
    let file = |change: &[FileChange]| {
        let path = &change[0].path;
        (
            path.to_str().map_or_else(|| format!("file:{path:?}"), |path| format!("file:{path}")),
            FileChange::digest(change),
        )
    };
    Ok(ManifestKind::Review
        .manifest()
        .with_all(methods::chosen(cx, Role::Review)?.map(|skills| ("skills", skills.digest())))
        .with_all(changes.chunks(1).map(file))
        .with("task", cx.task.task.digest())
        .with("prompt", agents::prompt::review_digest())
        .with_all(reviewer.as_judge()))
}

/// The values of the review prompt, and the size of the diff.
async fn values(cx: &Cx<'_>) -> Result<(Value, usize)> {
    gate::refuse_copied_files(cx)?;
    let fork = cx.repo.merge_base(cx.task.base().commit, cx.task.head())?;
    let diff = delegate::diff(&cx.repo.git(), fork, cx.task.head()).await?;
    let passed = cx.task.proof.passed.iter().filter_map(|(step, _)| step.strip_prefix("check:"));
    let values = json!({
        "diff": diff,
        "checks": text::list(passed),
        "earlier_findings": Finding::list(&cx.task.journal.findings()),
        "minutes": 0,
    });
    Ok((values, diff.len()))
}

/// The prompt for whoever asked for the review to answer themselves.
pub async fn prompt_for_caller(cx: &Cx<'_>) -> Result<String> {
    agent::prompt(cx, Role::Review, false, values(cx).await?.0)
}

async fn review(
    cx: &mut Cx<'_>,
    reviewer: &Agent,
    changes: &[FileChange],
) -> Result<(Work, Verdict)> {
    reviewer.check_installed()?;
    let (values, size) = values(cx).await?;
    let (mut reply, verdict) = if is_interactive(cx) {
        interactively(cx, reviewer, values).await?
    } else {
        headless(cx, reviewer, values, size).await?
    };
    reply.answer = Some(json!(verdict));
    let (from, to) = (cx.repo.merge_base(cx.task.base().commit, cx.task.head())?, cx.task.head());
    Ok((Work { from, to, change: FileChange::digest(changes), reply, description: None }, verdict))
}

async fn headless(
    cx: &mut Cx<'_>,
    reviewer: &Agent,
    mut values: Value,
    size: usize,
) -> Result<(Reply, Verdict)> {
    let mut allowance = Allowance::new(&reviewer.profile, size);
    let ended = loop {
        let limit = allowance.limit;
        agent::admit(cx, Role::Review, reviewer).await?;
        values["minutes"] = limit.as_secs().div_ceil(60).into();
        let prompt = agent::prompt(cx, Role::Review, reviewer.profile.sandbox, values.clone())?;
        let ended = agent::launch(cx, Role::Review, reviewer, prompt, Some(limit)).await?;
        if !(matches!(ended.exit, Exit::TimedOut(_)) && allowance.extend()) {
            break ended;
        }
        cx.warn(format!(
            "the reviewer {}, and gets one more try of {} s",
            ended.exit,
            allowance.limit.as_secs()
        ));
    };
    ended.succeeded(cx, Role::Review, reviewer)?;
    let verdict = ended.reply.answer.as_ref().and_then(Verdict::from_answer);
    let verdict =
        verdict.ok_or_else(|| ended.failure(cx, Role::Review, "gave no verdict".into()))?;
    Ok((ended.reply, verdict))
}

async fn interactively(
    cx: &mut Cx<'_>,
    reviewer: &Agent,
    values: Value,
) -> Result<(Reply, Verdict)> {
    cx.begin("")?;
    let prompt = agent::prompt(cx, Role::Review, false, values)?;
    let delegate = Delegate {
        project: cx.project,
        command: Command::ReviewImplementation,
        flags: &cx.run.options.profile,
        directory: &cx.task.checkout().root,
        cancel: &cx.run.cancel,
        tell: &|words| cx.run.voice.warn(words),
    };
    let in_file = |file: &Path| {
        format!("{prompt}\nWrite that object, and nothing else, to `{}`.\n", file.display())
    };
    let answer = serde_json::from_str(&delegate.interactively(reviewer, in_file).await?).ok();
    let verdict = answer
        .as_ref()
        .and_then(Verdict::from_answer)
        .ok_or_else(|| Error::failed("the reviewer gave no verdict"))?;
    Ok((Reply::default(), verdict))
}

pub fn rejected(cx: &mut Cx<'_>, review: &Work) -> Result<NodeStatus> {
    let verdict = review.reply.answer.as_ref().and_then(Verdict::from_answer);
    cx.task.proof.findings = verdict.map(|verdict| verdict.findings).unwrap_or_default();
    gate::refuse(
        cx,
        Trouble {
            headline: "the reviewer asked for changes".into(),
            evidence: Finding::list(&cx.task.proof.findings),
        },
    )
}

fn approved(cx: &mut Cx<'_>, review: &Manifest) {
    cx.task.proof.passed.push((cx.node.step(), review.key()));
    cx.task.proof.reviewer = review.get("tool").map(str::to_owned);
}
