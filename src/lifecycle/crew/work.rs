//! An agent that changes the branch, from its start to its entry in the journal.
//!
//! Each stage is written to the task's record first. So whenever wade dies, the next run knows
//! whose the loose files are, and never pays again for an agent that had finished.

use serde_json::{Value, json};
use wade_cache::Manifest;

use super::agent::{self, Ended};
use super::casting::Agent;
use crate::agents::Role;
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::journal::Work;
use crate::lifecycle::checkout::{commit, repair};
use crate::lifecycle::context::Cx;
use crate::lifecycle::forge::pull_text;
use crate::lifecycle::{NodeStatus, nodes};
use crate::manifest_kind::ManifestKind;
use crate::state::{Attempt, Trouble};
use crate::tasks::naming;
use crate::text;

/// Has the agent work, commits what it leaves, and journals the result under `manifest`.
pub async fn perform(
    cx: &mut Cx<'_>,
    role: Role,
    agent: &Agent,
    manifest: Manifest,
    troubles: Vec<Trouble>,
    values: Value,
) -> Result<Work> {
    let earlier =
        cx.task.record.attempt.take().filter(|attempt| attempt.manifest.kind() == manifest.kind());
    let from = earlier.as_ref().map_or(cx.task.head(), |attempt| attempt.from);
    let conversation =
        earlier.filter(|it| it.manifest == manifest && !cx.redo()).and_then(|it| it.conversation);
    cx.task.record.attempt =
        Some(Attempt { manifest, from, troubles, reply: None, duration_ms: 0, conversation });
    let ended = turn(cx, role, agent, values).await?;
    let duration_ms = cx.began.map_or(0, |began| began.elapsed().as_millis() as u64);
    if let Some(attempt) = &mut cx.task.record.attempt {
        (attempt.reply, attempt.duration_ms) = (Some(ended.reply.clone()), duration_ms);
    }
    cx.save()?;
    conclude(cx, agent).await?.ok_or_else(|| ended.failure(cx, role, "changed nothing".into()))
}

/// One turn of the agent, with the worktree saved before it and, if it goes wrong, after.
async fn turn(cx: &mut Cx<'_>, role: Role, agent: &Agent, values: Value) -> Result<Ended> {
    if !cx.task.seen_clean {
        cx.snapshot(&format!("before {}", cx.node.label())).await?;
    }
    (cx.task.record.untrusted, cx.task.seen_clean) = (true, false);
    cx.save()?;
    let prompt = agent::prompt(cx, role, agent.profile.sandbox, values)?;
    let ended = agent::launch(cx, role, agent, prompt, None)
        .await
        .and_then(|ended| ended.succeeded(cx, role, agent).map(|()| ended));
    // A tool ends a command that takes too long, and may catch git in the middle.
    repair::clear_locks(cx).await.ok();
    if ended.is_err()
        && let Err(error) = cx.snapshot(&format!("after {} stopped", cx.node.label())).await
    {
        cx.warn(format!("the worktree keeps the agent's work, but no snapshot was made: {error}"));
    }
    ended
}

/// Concludes the work of an agent that finished in a run that then died. `None` if there is none.
pub async fn recover(cx: &mut Cx<'_>) -> Result<Option<NodeStatus>> {
    let Some(attempt) = cx.task.record.attempt.as_ref().filter(|attempt| attempt.reply.is_some())
    else {
        return Ok(None);
    };
    cx.manifest = Some(attempt.manifest.clone());
    if cx.only_plans("an agent finished, and only its commit is left") {
        return Ok(Some(NodeStatus::Planned));
    }
    cx.begin("committing an agent's finished work")?;
    conclude(cx, &Agent::implementer(cx.project, cx.run.options, &cx.task.task)?).await?;
    Ok(Some(NodeStatus::Ran))
}

/// Commits and journals the work of an agent that has finished. `None` is a launch with no change.
async fn conclude(cx: &mut Cx<'_>, agent: &Agent) -> Result<Option<Work>> {
    let attempt = cx.task.record.attempt.clone().expect("there is an attempt to conclude");
    let is_launch = ManifestKind::Launch.is_kind_of(&attempt.manifest);
    nodes::hooks::install(cx).await?;
    if let Err(error) = nodes::sync::check_resolved(cx) {
        cx.task.record.attempt = None;
        return Err(error);
    }
    let message = match &cx.task.record.merge {
        Some(merge) => nodes::sync::merge_message(cx, &merge.name),
        None if is_launch => naming::subject(&cx.task.task),
        None if ManifestKind::Address.is_kind_of(&attempt.manifest) => {
            "fix: address review comments".into()
        }
        None => "fix: address checks and review".into(),
    };
    commit_or_mend(cx, agent, &message).await?;
    commit::set_aside_edited_generated_files(cx)?;

    let to = cx.task.head();
    let changes = cx.change()?;
    let work = Work {
        from: attempt.from,
        to,
        change: FileChange::digest(&changes),
        reply: attempt.reply.unwrap_or_default(),
        description: pull_text::summary_file(cx),
    };
    let counts = !(is_launch && changes.is_empty());
    if counts {
        let mut receipt = work.clone().into_receipt(attempt.manifest);
        receipt.duration_ms = attempt.duration_ms;
        cx.task.journal.append(cx.project, &cx.task.task.id, receipt)?;
    }
    cx.task.record.attempt = None;
    cx.save()?;
    Ok(counts.then_some(work))
}

/// Commits everything. If the project's commit hook objects, the agent gets one turn to satisfy it.
pub async fn commit_or_mend(cx: &mut Cx<'_>, agent: &Agent, message: &str) -> Result<()> {
    let mut objection = commit::commit_all(cx, message).await?;
    if let Some(said) = objection.take_if(|_| cx.config.run.fix_rounds > 0) {
        let trouble = Trouble {
            headline: "The project's commit hook refused the work".into(),
            evidence: text::end_of(&said, 16 << 10).into(),
        };
        agent::admit(cx, Role::Fix, agent).await?;
        turn(cx, Role::Fix, agent, json!({"troubles": [trouble]})).await?;
        objection = commit::commit_all(cx, message).await?;
    }
    let Some(said) = objection else { return Ok(()) };
    cx.snapshot("refused by the commit hook").await?;
    Err(Error::failed("the project's commit hook refused the work")
        .detail(text::last_lines(&said, 12))
        .hint(format!("it is uncommitted in `{}`", cx.task.record.worktree.display())))
}
