//! `gate`: the signed statement that exactly this commit passed everything that the policy asks.

use std::collections::BTreeMap;

use serde_json::json;
use wade_cache::Receipt;

use super::done;
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::lifecycle::context::Cx;
use crate::lifecycle::stack::{self, Progress};
use crate::lifecycle::task_run::Forecast;
use crate::lifecycle::{NodeStatus, Target};
use crate::policy::Gate;
use crate::state::Trouble;
use crate::{policy, text};

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (head, base) = (cx.task.head(), cx.task.base().clone());
    let manifest = policy::gate_manifest(cx.config, head);
    cx.manifest = Some(manifest.clone());
    if cx.run.target == Target::Done {
        done::carry_docs(cx)?;
        if !cx.task.proof.troubles.is_empty() {
            return Err(done::unmet(cx));
        }
    }
    if !cx.task.proof.troubles.is_empty() {
        let used = cx.task.journal.fixes(cx.repo, base.commit, head)?.len();
        let after = if used == 0 {
            "no fix round ran".into()
        } else {
            format!("{} did not settle it", text::count(used, "fix round"))
        };
        return Err(unfixed(cx, &cx.task.proof.troubles, &after));
    }
    // Children start only if this node succeeds.
    stack::publish(cx, Progress::Gated);
    let passed: BTreeMap<_, _> = cx.task.proof.passed.iter().cloned().collect();
    let is_waived = cx.task.proof.waiver.is_some() && cx.task.proof.reviewer.is_none();
    let required = cx.config.checks.len() + usize::from(cx.config.reviews() && !is_waived);
    if passed.len() < required
        && cx.task.forecast == Forecast::Unproved
        && cx.only_plans("it follows the checks and the review")
    {
        return Ok(NodeStatus::Planned);
    }
    if passed.len() < required {
        return Err(Error::failed("a check or the review has no receipt"));
    }
    cx.task.result = "reviewed";
    if !cx.task.seen_clean && cx.task.checkout.is_some() {
        let status = cx.status().await?;
        if !status.is_clean() {
            cx.warn(format!(
                "uncommitted changes in the worktree are not part of the result: {}",
                text::paths(status.paths())
            ));
        }
    }
    if cx.must_be_in_sync() && !cx.repo.contains(head, base.commit)? {
        if cx.run.target != Target::Review {
            return Err(Error::failed(format!("the branch no longer contains `{}`", base.name)));
        }
        // `wade run review` takes the branch as it stands.
        cx.why = Some(format!("the branch is behind `{}`", base.name));
        cx.warn(format!(
            "the branch is behind `{}`, so the gate stays shut until `wade run implement` syncs it",
            base.name
        ));
        return Ok(NodeStatus::Skipped);
    }

    let rests_on =
        json!(Gate { task: cx.id().clone(), receipts: passed, waiver: cx.task.proof.waiver });
    let status = if cx.project.receipt(&manifest)?.is_some_and(|gate| gate.output == rests_on)
        && !cx.redo()
    {
        NodeStatus::Cached
    } else if cx.only_plans(cx.miss(&manifest)) {
        return Ok(NodeStatus::Planned);
    } else {
        cx.begin("")?;
        change(cx)?;
        refuse_copied_files(cx)?;
        cx.project.keep(&Receipt::new(
            policy::index_manifest(head),
            json!(policy::parts(cx.config).fields()),
        ))?;
        cx.project.keep(&Receipt::new(manifest, rests_on))?;
        NodeStatus::Ran
    };
    if cx.run.target == Target::Done {
        let change = FileChange::digest(&change(cx)?);
        cx.task.record.waived =
            cx.task.proof.waiver.filter(|_| is_waived).map(|waiver| (change, waiver));
        done::record_launch(cx)?;
    }
    if !cx.run.options.dry_run && !cx.task.journal.fixes(cx.repo, base.commit, head)?.is_empty() {
        cx.task.journal.reset_rounds(cx.project, &cx.task.task.id, "gate")?;
    }
    Ok(status)
}

/// Notes that the head did not pass, and withdraws any gate that it had.
pub fn refuse(cx: &mut Cx<'_>, trouble: Trouble) -> Result<NodeStatus> {
    if !cx.run.options.dry_run {
        cx.project.forget(&policy::gate_manifest(cx.config, cx.task.head()))?;
    }
    if cx.began.is_some() {
        cx.log.line(format!("wade: {}", trouble.headline));
    }
    cx.setback = Some(trouble.headline.clone());
    cx.task.proof.troubles.push(trouble);
    Ok(NodeStatus::Failed)
}

/// The error for troubles that no fix round will mend.
pub fn unfixed(cx: &Cx<'_>, troubles: &[Trouble], after: &str) -> Error {
    let headlines = text::join(troubles.iter().map(|trouble| &trouble.headline), "; ");
    let evidence: Vec<_> = troubles.iter().map(|trouble| text::ending(&trouble.evidence)).collect();
    let (worktree, flags) = (cx.task.record.worktree.display(), cx.run.options.repeated_flags());
    let error = match cx.run.target {
        Target::Review => Error::failed(headlines).next(format!("wade run implement {}", cx.id())),
        _ if cx.config.run.fix_rounds == 0 => Error::failed(headlines)
            .hint(format!("commit a fix in `{worktree}`, or raise `run.fix_rounds`")),
        _ => Error::failed(format!("{headlines}, and {after}"))
            .hint(format!(
                "commit a fix in `{worktree}` and run again, or give the agent more rounds"
            ))
            .next(format!("wade run implement {}{flags} --redo fix", cx.id())),
    };
    error.detail(evidence.join("\n"))
}

/// What the branch changes, which must be something.
pub fn change(cx: &Cx<'_>) -> Result<Vec<FileChange>> {
    let base = cx.task.base();
    let changes = cx.change()?;
    if changes.is_empty() {
        let again = format!("wade run implement {} --redo launch", cx.id());
        return Err(
            Error::failed(format!("the branch does not differ from `{}`", base.name)).next(again)
        );
    }
    Ok(changes)
}

/// Copied files hold secrets, and a push sends every commit, so none of them may have one.
pub fn refuse_copied_files(cx: &Cx<'_>) -> Result<()> {
    let Some((commit, path)) = cx.project.copied_file_in(cx.task.base().commit, cx.task.head())?
    else {
        return Ok(());
    };
    Err(Error::failed(format!(
        "commit {} adds `{}`, a copied file that must never be pushed",
        commit.short(),
        path.display()
    ))
    .hint(format!(
        "take it out of the branch's history in `{}`",
        cx.task.record.worktree.display()
    )))
}
