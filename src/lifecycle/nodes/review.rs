//! `review`: an independent agent's verdict on the change. Only a valid verdict leaves a receipt.

use std::time::Duration;

use serde_json::json;
use wade_cache::Manifest;

use super::gate;
use crate::agents::{self, Decision, Finding, Role, Verdict};
use crate::config::{Effort, Profile};
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::lifecycle::context::Cx;
use crate::lifecycle::crew::Agent;
use crate::lifecycle::policy::Waiver;
use crate::lifecycle::{NodeStatus, Target, agent};
use crate::process::Exit;
use crate::state::{Trouble, Work};
use crate::text;

/// The longest diff that is sent for review. A longer one is refused, never trimmed.
const MAX_DIFF: usize = 4 << 20;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    if !cx.config.reviews() || !cx.task.proof.troubles.is_empty() {
        cx.why = Some(
            if cx.config.reviews() { "a check did not pass" } else { "reviews are switched off" }
                .into(),
        );
        return Ok(NodeStatus::Skipped);
    }
    let changes = gate::change(cx)?;
    let reviewer =
        Agent::reviewer(cx.project, cx.run.target, cx.run.options, cx.task.journal.implementer())?;
    let manifest = manifest(cx, &changes, &reviewer);
    cx.manifest = Some(manifest.clone());

    let (own, flags) = (&cx.config.ai.review_implementation, &cx.run.options.profile);
    let overrides = |flag: &Option<String>, configured: &Option<String>| {
        flag.is_some() && configured.is_some() && flag != configured
    };
    if cx.run.target == Target::Review
        && (overrides(&flags.ai, &own.tool) || overrides(&flags.model, &own.model))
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
fn manifest(cx: &Cx<'_>, changes: &[FileChange], reviewer: &Agent) -> Manifest {
    let file = |change: &[FileChange]| {
        let path = &change[0].path;
        (
            path.to_str().map_or_else(|| format!("file:{path:?}"), |path| format!("file:{path}")),
            FileChange::digest(change),
        )
    };
    let judge = reviewer
        .profile
        .fields()
        .into_iter()
        .filter(|(field, _)| matches!(*field, "tool" | "model" | "effort"));
    Manifest::new("review")
        .with_all(changes.chunks(1).map(file))
        .with("task", cx.task.task.digest())
        .with("prompt", agents::prompt::review_digest())
        .with_all(judge)
        .with_all(reviewer.tool.definition().map(|definition| ("command", definition)))
}

async fn review(
    cx: &mut Cx<'_>,
    reviewer: &Agent,
    changes: &[FileChange],
) -> Result<(Work, Verdict)> {
    let head = cx.task.head();
    gate::refuse_copied_files(cx)?;
    let fork = cx.repo.merge_base(cx.task.base().commit, head)?;
    let diff = cx.repo.git().patch(fork, head, MAX_DIFF).await?.ok_or_else(|| {
        Error::failed(format!(
            "the change is over {} MiB, which is too much to review",
            MAX_DIFF >> 20
        ))
        .hint(
            "split the task, or mark generated files `-diff` in the main checkout's .gitattributes",
        )
    })?;
    let mut limit = time_limit(&reviewer.profile, diff.len());
    let mut values = json!({
        "diff": diff,
        "checks": text::list(cx.config.checks.keys()),
        "earlier_findings": Finding::list(&cx.task.journal.findings()),
    });
    let mut may_retry = reviewer.profile.timeout.is_none();
    let ended = loop {
        agent::admit(cx, Role::Review, reviewer).await?;
        values["minutes"] = limit.as_secs().div_ceil(60).into();
        let prompt = agent::prompt(cx, Role::Review, reviewer, values.clone())?;
        let ended = agent::launch(cx, Role::Review, reviewer, prompt, Some(limit)).await?;
        if !(may_retry && matches!(ended.exit, Exit::TimedOut(_))) {
            break ended;
        }
        (limit, may_retry) = (limit.mul_f64(1.5), false);
        cx.warn(format!(
            "the reviewer {}, and gets one more try of {} s",
            ended.exit,
            limit.as_secs()
        ));
    };
    ended.succeeded(cx, Role::Review, reviewer)?;
    let verdict = ended.reply.answer.as_ref().and_then(Verdict::from_answer);
    let verdict =
        verdict.ok_or_else(|| ended.failure(cx, Role::Review, "gave no verdict".into()))?;
    let mut reply = ended.reply;
    reply.answer = Some(json!(verdict));
    Ok((
        Work {
            from: fork,
            to: head,
            change: FileChange::digest(changes),
            reply,
            description: None,
        },
        verdict,
    ))
}

/// The configured limit, or one that grows with the change and the effort.
fn time_limit(profile: &Profile, bytes: usize) -> Duration {
    let factor = match profile.effort {
        Some(Effort::High) => 1.5,
        Some(Effort::Xhigh | Effort::Max) => 1.75,
        _ => 1.0,
    };
    let seconds = ((600.0 + (0.0075 * bytes as f64).round()) * factor).round().min(1500.0);
    profile.timeout.unwrap_or(Duration::from_secs_f64(seconds))
}

fn rejected(cx: &mut Cx<'_>, review: &Work) -> Result<NodeStatus> {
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
