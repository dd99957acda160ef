//! What `done` asks of a session besides the checks, and what it records once the gate is passed.

use wade_cache::{Manifest, Receipt};

use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Reported, Step};
use crate::error::Result;
use crate::git::{CommitId, FileChange};
use crate::knowledge::merging;
use crate::manifest_kind::ManifestKind;
use crate::skills::SessionKind;
use crate::state::Trouble;
use crate::steps::agent::work;
use crate::steps::gate::Gated;
use crate::steps::launch;
use crate::steps::shared::pull_text;
use crate::steps::values::{Evidence, Head, Verdict};
use crate::tasks::{Task, TaskId, naming};
use crate::text;

/// The decision that a commit's docs are up to date, or need no change.
pub fn docs_manifest(id: &TaskId, session: SessionKind, commit: CommitId) -> Manifest {
    let manifest = ManifestKind::Docs.manifest().with("task", id);
    manifest.with("session", session.name()).with("commit", commit)
}

/// `gate:session`. Every unmet point is listed.
pub struct Checklist {
    pub session: SessionKind,
    pub leaves_task_open: bool,
}

#[derive(Clone)]
pub struct Listed {
    pub evidence: Evidence,
    /// The worktree has no unfinished edits or merge.
    pub is_settled: bool,
}

impl Reported for Listed {}

impl Step for Checklist {
    type In = Head;
    type Out = Listed;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Gate.named("session")
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let (required, workspace) = (&look.config().done, head.workspace());
        let (Task { id, title, .. }, commands) = (&*head.task, self.session.phase().commands());
        let mut unmet = Vec::new();
        let mut lacks = |headline: &str, advice: &str| {
            let trouble = Trouble { headline: headline.into(), evidence: advice.into() };
            unmet.push((look.label.step(), Verdict::Failed(trouble)));
        };
        let status = head.status().await?;
        let is_settled = status.is_clean() && !workspace.checkout.is_merging();
        workspace.set_clean(is_settled);
        if !status.is_clean() {
            lacks(
                &format!("there are uncommitted changes: {}", text::paths(status.paths())),
                "Commit or remove them. The checks run once nothing is uncommitted.",
            );
        } else if !is_settled {
            lacks("a merge is in progress", "Commit it, or give it up with `git merge --abort`.");
        }
        let committed = head.committed_own_files()?;
        if !committed.is_empty() {
            lacks(
                &format!("session files are committed: {}", text::paths(&committed)),
                "Untrack them with `git rm --cached`, and commit.",
            );
        }
        if required.require_conventional_title && !naming::is_conventional(title) {
            lacks(
                &format!("the task's title `{title}` is not conventional"),
                "Rename the task to something like `feat: add search`.",
            );
        }
        if required.require_pr_summary && pull_text::summary_file(head).is_none() {
            lacks(
                "`PR-SUMMARY.md` is missing or says nothing",
                "Write what changed and why, at the root of the worktree.",
            );
        }
        if look.project().receipt(&docs_manifest(id, self.session, head.commit))?.is_none() {
            lacks(
                "no docs decision is recorded for this commit",
                &format!(
                    "Run `{commands} docs --updated`, or `{commands} docs --not-needed REASON`."
                ),
            );
        }
        if let Err(error) = merging::check(workspace.root(), &look.config().knowledge) {
            lacks(&error.message, &error.hint.unwrap_or_default());
        }
        if self.session == SessionKind::ReviewPrComments && required.require_resolved_threads {
            let forge = head.batch.services.require_forge()?;
            let threads = forge.threads(head.require_open_pull()?.number).await?;
            let open = threads.iter().filter(|thread| !thread.is_resolved).count();
            if open > 0 {
                lacks(
                    &format!("{} unresolved", text::count(open, "review thread")),
                    &format!("See `{commands} fetch {id}`, then `{commands} resolve THREAD_ID`."),
                );
            }
        }
        let is_met = unmet.is_empty();
        let listed = Listed { evidence: Evidence::new(head.clone(), unmet), is_settled };
        let done = if is_met { Done::ran(listed) } else { Done::failed(listed, "") };
        let manifest = ManifestKind::Session.manifest().with("commit", head.commit);
        Ok(done.keyed(manifest.with("session", self.session.name())).into())
    }

    async fn finish(&self, act: &mut Act, _: &Head, _: &mut Listed) -> Result<()> {
        act.update(|record| record.leaves_task_open = self.leaves_task_open)
    }
}

/// Carries the docs decision over the merge that `done` itself made, so that it can be repeated.
pub struct CarryDocs(pub SessionKind);

impl Step for CarryDocs {
    /// The commit before the merge, and the head after it.
    type In = (CommitId, Head);
    type Out = Head;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Gate.named("docs")
    }

    async fn inspect(&self, _: &Look, (_, head): &Self::In) -> Result<Need<Self>> {
        Ok(Done::cached(head.clone()).into())
    }

    async fn finish(&self, act: &mut Act, (before, _): &Self::In, head: &mut Head) -> Result<()> {
        let [old, new] = [*before, head.commit].map(|it| docs_manifest(head.id(), self.0, it));
        if act.project().receipt(&old)?.is_some() && act.project().receipt(&new)?.is_none() {
            act.project().keep(&Receipt::new(new, "carried over a merge"))?;
        }
        Ok(())
    }
}

/// Records a gated session as a finished launch, so that no unattended run implements the task again.
pub struct RecordSession;

impl Step for RecordSession {
    type In = Gated;
    type Out = Gated;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Launch.named("session")
    }

    async fn inspect(&self, _: &Look, gated: &Gated) -> Result<Need<Self>> {
        Ok(Done::cached(gated.clone()).into())
    }

    async fn finish(&self, act: &mut Act, gated: &Gated, _: &mut Gated) -> Result<()> {
        let head = gated.head();
        let change = FileChange::digest(&head.require_change()?);
        act.update(|record| {
            record.waived = gated.evidence().unreviewed().map(|waiver| (change, waiver));
            record.attempt = None;
            record.merge = None;
        })?;
        let journal = act.journal();
        let last = journal.launch(act.repo(), head.base.commit, head.commit)?;
        if last.is_some_and(|last| launch::outdated(act, &head.task, &last.manifest).is_none()) {
            return Ok(());
        }
        let tool = act.record().session.as_ref().map(|session| ("tool", session.tool.clone()));
        let manifest = ManifestKind::Launch.manifest().with("task", head.task.digest());
        act.append(work::of(head)?.into_receipt(manifest.with_all(tool)))
    }
}
