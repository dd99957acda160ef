//! `gate:session`: what `done` asks of a session besides the checks. Every unmet point is listed.

use wade_cache::Receipt;

use super::launch;
use crate::agents::Reply;
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::journal::Work;
use crate::knowledge::merging;
use crate::lifecycle::NodeStatus;
use crate::lifecycle::context::Cx;
use crate::lifecycle::forge::pull_text;
use crate::lifecycle::request::attended::docs_manifest;
use crate::manifest_kind::ManifestKind;
use crate::state::Trouble;
use crate::tasks::{Task, naming};
use crate::text;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (request, required, head) = (&cx.run.options.attended, &cx.config.done, cx.task.head());
    let (commands, session) = (request.phase().commands(), request.session());
    cx.manifest =
        Some(ManifestKind::Session.manifest().with("commit", head).with("session", session.name()));
    let mut unmet = Vec::new();
    let mut lacks = |headline: &str, advice: &str| {
        unmet.push(Trouble { headline: headline.into(), evidence: advice.into() });
    };

    let status = cx.status_at_head().await?;
    let is_settled = status.is_clean() && !cx.task.checkout().is_merging();
    if !status.is_clean() {
        lacks(
            &format!("there are uncommitted changes: {}", text::paths(status.paths())),
            "Commit or remove them. The checks run once nothing is uncommitted.",
        );
    } else if !is_settled {
        lacks("a merge is in progress", "Commit it, or give it up with `git merge --abort`.");
    }
    let tracked = cx.committed_own_files()?;
    if !tracked.is_empty() {
        lacks(
            &format!("session files are committed: {}", text::paths(&tracked)),
            "Untrack them with `git rm --cached`, and commit.",
        );
    }
    let Task { id, title, .. } = &cx.task.task;
    if required.require_conventional_title && !naming::is_conventional(title) {
        lacks(
            &format!("the task's title `{title}` is not conventional"),
            "Rename the task to something like `feat: add search`.",
        );
    }
    if required.require_pr_summary && pull_text::summary_file(cx).is_none() {
        lacks(
            "`PR-SUMMARY.md` is missing or says nothing",
            "Write what changed and why, at the root of the worktree.",
        );
    }
    let has_docs = cx.project.receipt(&docs_manifest(id, session, head))?.is_some();
    if !has_docs {
        lacks(
            "no docs decision is recorded for this commit",
            &format!("Run `{commands} docs --updated`, or `{commands} docs --not-needed REASON`."),
        );
    }
    if let Err(error) = merging::check(&cx.task.checkout().root, &cx.config.knowledge) {
        lacks(&error.message, &error.hint.unwrap_or_default());
    }
    if request.on_comments && required.require_resolved_threads {
        let open = open_threads(cx).await?;
        if open > 0 {
            lacks(
                &format!("{} unresolved", text::count(open, "review thread")),
                &format!("See `{commands} fetch {id}`, then `{commands} resolve THREAD_ID`."),
            );
        }
    }

    cx.task.had_docs = has_docs;
    cx.task.seen_clean = is_settled;
    cx.task.record.leaves_task_open = request.done.no_close;
    cx.task.proof.is_unsettled = !is_settled;
    cx.task.proof.troubles = unmet;
    Ok(if cx.task.proof.troubles.is_empty() { NodeStatus::Ran } else { NodeStatus::Failed })
}

async fn open_threads(cx: &Cx<'_>) -> Result<usize> {
    let pull = cx.task.require_open_pull()?;
    let threads = cx.run.services.require_forge()?.threads(pull.number).await?;
    Ok(threads.iter().filter(|thread| !thread.is_resolved).count())
}

/// Carries the docs decision over the merge that `done` itself made, so that it can be repeated.
pub fn carry_docs(cx: &Cx<'_>) -> Result<()> {
    let manifest = docs_manifest(cx.id(), cx.run.options.attended.session(), cx.task.head());
    if cx.task.had_docs && cx.project.receipt(&manifest)?.is_none() {
        cx.project.keep(&Receipt::new(manifest, "carried over a merge"))
    } else {
        Ok(())
    }
}

/// Records the session as a finished launch, so that no unattended run implements the task again.
pub fn record_launch(cx: &mut Cx<'_>) -> Result<()> {
    let (base, head) = (cx.task.base().commit, cx.task.head());
    (cx.task.record.attempt, cx.task.record.merge) = (None, None);
    if cx
        .task
        .journal
        .launch(cx.repo, base, head)?
        .is_some_and(|last| launch::asked_again(cx, &last.manifest).is_none())
    {
        return Ok(());
    }
    let session = cx.task.record.session.as_ref();
    let manifest = ManifestKind::Launch
        .manifest()
        .with("task", cx.task.task.digest())
        .with_all(session.map(|it| ("tool", &it.tool)));
    let work = Work {
        from: cx.repo.merge_base(base, head)?,
        to: head,
        change: FileChange::digest(&cx.repo.change_since(base, head)?),
        reply: Reply::default(),
        description: pull_text::summary_file(cx),
    };
    cx.task.journal.append(cx.project, &cx.task.task.id, work.into_receipt(manifest))
}

/// The error that lists everything that is unmet.
pub fn unmet(cx: &Cx<'_>) -> Error {
    let troubles = &cx.task.proof.troubles;
    let point = |(at, trouble): (usize, &Trouble)| {
        let evidence =
            text::last_lines(text::end_of(&trouble.evidence, 6000), 40).replace('\n', "\n   ");
        format!("{}. {}\n   {evidence}", at + 1, trouble.headline).trim_end().to_owned()
    };
    Error::failed(format!(
        "the gate is shut, with {} to settle",
        text::count(troubles.len(), "point")
    ))
    .detail(troubles.iter().enumerate().map(point).collect::<Vec<_>>().join("\n"))
}
