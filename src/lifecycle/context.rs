//! What a task's node works with.

use std::path::PathBuf;
use std::time::Instant;

use futures_util::FutureExt;
use wade_cache::{Manifest, Receipt};
use wade_graph::{Priority, Slot, Ticket};

use super::checkout::workplace::Workplace;
use super::node::Node;
use super::report::summary::Saved;
use super::run::Run;
use super::task_run::{Forecast, TaskRun};
use super::{Event, NodeKind, Target};
use crate::config::{Command, Config, Profile};
use crate::error::{Error, Result};
use crate::git::{CommitId, FileChange, Git, Repo, Status, TreeId};
use crate::process::Log;
use crate::project::Project;
use crate::sandbox::{Boundary, Confinement};
use crate::state::logs;
use crate::tasks::TaskId;
use crate::text;

pub struct Cx<'a> {
    pub run: &'a Run<'a>,
    pub project: &'a Project,
    pub repo: &'a Repo,
    pub config: &'a Config,
    pub task: &'a mut TaskRun,
    pub node: &'a Node,
    pub priority: Priority,
    pub log: Log,
    /// What decides the node's result, once that is known.
    pub manifest: Option<Manifest>,
    /// For a check, the tree that it is about.
    pub tree: Option<TreeId>,
    /// Why the node runs, or is skipped.
    pub why: Option<String>,
    /// Why it failed in a way that a fix round may mend.
    pub setback: Option<String>,
    pub saved: Saved,
    /// When it began to act, after any wait for a slot.
    pub began: Option<Instant>,
    /// Held to the node's end, so that the run hears of a failure before the next agent starts.
    slot: Option<Slot>,
}

impl<'a> Cx<'a> {
    pub fn new(
        run: &'a Run<'a>,
        task: &'a mut TaskRun,
        node: &'a Node,
        priority: Priority,
    ) -> Self {
        let project = run.project;
        Self {
            log: logs::open(project.state.task_file(&task.task.id, "logs"), &node.label()),
            run,
            project,
            repo: &project.repo,
            config: &project.config,
            task,
            node,
            priority,
            manifest: None,
            tree: None,
            why: None,
            setback: None,
            saved: Saved::default(),
            began: None,
            slot: None,
        }
    }

    pub fn id(&self) -> &TaskId {
        &self.task.task.id
    }

    pub fn warn(&self, warning: impl AsRef<str>) {
        self.run.voice.warn(format!("task {}: {}", self.id(), warning.as_ref()));
    }

    /// Whether `--redo` names this node. It never reaches into fix rounds.
    pub fn redo(&self) -> bool {
        self.node.round.is_none() && self.run.options.redoes(self.node.kind)
    }

    /// Whether the gate needs the branch to contain its base. A stack and a merge always do.
    pub fn must_be_in_sync(&self) -> bool {
        self.config.done.require_sync
            || matches!(self.run.target, Target::Merge | Target::Enter | Target::Sync)
            || !self.task.parents.is_empty()
    }

    /// Notes why the node has work to do. In a dry run that is all, and this returns true.
    pub fn only_plans(&mut self, why: impl Into<String>) -> bool {
        self.why = Some(why.into());
        if self.run.options.dry_run && !matches!(self.task.forecast, Forecast::HeadMoves(_)) {
            self.task.forecast = match self.node.kind {
                NodeKind::Launch | NodeKind::Sync | NodeKind::Fix => {
                    Forecast::HeadMoves(self.node.label())
                }
                _ => Forecast::Unproved,
            };
        }
        self.run.options.dry_run
    }

    /// Why a node with `manifest` has no receipt, going by the last time that it ran here.
    pub fn miss(&self, manifest: &Manifest) -> String {
        if let Some(why) = self.project.refused_receipt(manifest).filter(|_| !self.redo()) {
            self.warn(why.clone());
            return why;
        }
        let last = self.task.history.nodes.get(&self.node.step());
        match last.map(|last| (last.failed, manifest.diff(&last.manifest))) {
            _ if self.redo() => format!("`--redo {}` asks for it", self.node.kind.name()),
            None => "it has not run before".into(),
            Some((_, changes)) if !changes.is_empty() => {
                format!("{} changed", text::list(changes.iter().map(|it| &it.field)))
            }
            Some((true, _)) => "it did not pass last time".into(),
            Some((false, _)) => "its receipt is gone".into(),
        }
    }

    /// Waits for a slot, and keeps it to the node's end.
    pub async fn enter(&mut self, ticket: Ticket) -> Result<()> {
        if self.slot.is_some() {
            return Ok(());
        }
        let mut slot = std::pin::pin!(ticket.slot());
        self.slot = slot.as_mut().now_or_never();
        if self.slot.is_none() {
            self.run.voice.say(Event::Queued { row: self.id().as_str(), node: &self.node.label() });
            self.slot = self.run.cancel.run_until_cancelled(slot).await;
        }
        if self.run.cancel.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Says that the node starts to act.
    pub fn begin(&mut self, detail: &str) -> Result<()> {
        self.began.get_or_insert_with(Instant::now);
        self.run.voice.say(Event::Working {
            row: self.id().as_str(),
            node: &self.node.label(),
            detail,
        });
        self.task.history.working = Some(self.node.label());
        self.save()
    }

    /// Writes the task's record and history, if this run holds the task and they have changed.
    pub fn save(&mut self) -> Result<()> {
        self.task.save(self.project)
    }

    /// A receipt for work that began with [`Cx::begin`].
    pub fn timed(&self, receipt: Receipt) -> Receipt {
        receipt.took(self.began.map(|began| began.elapsed()).unwrap_or_default())
    }

    /// The limits for a child that may change the worktree and commit on its branch.
    pub fn confinement(&self, confined: bool) -> Result<Confinement> {
        let (run, branch) = (self.run, Some(self.task.record.branch.as_str()));
        run.limits.in_checkout(&run.world.settings, confined, self.task.checkout(), branch)
    }

    pub fn variables(&self) -> Vec<(&'static str, String)> {
        self.task.record.variables(self.id(), Some(&self.task.base().name))
    }

    /// The worktree as a place to run git and checks. git is confined once an agent has been there.
    pub fn workplace(&self) -> Result<Workplace<'a>> {
        let chosen =
            Profile::chosen_sandbox(self.config, Command::Implement, &self.run.options.profile);
        // A person's own work is theirs to run as it is.
        let by_default = || {
            !self.run.target.is_attended()
                || (self.task.record.untrusted && Boundary::probe().is_ok())
        };
        let confinement = self.confinement(chosen.unwrap_or_else(by_default))?;
        let mut place = Workplace::new(
            self.project,
            self.task.checkout().clone(),
            confinement,
            self.task.record.untrusted,
            &self.run.cancel,
        );
        place.own_files.clone_from(&self.task.own_files);
        place.variables = self.variables();
        Ok(place)
    }

    pub async fn status(&self) -> Result<Status> {
        let _slot = self.run.pools.disk.ticket(self.priority).slot().await;
        self.workplace()?.status().await
    }

    /// The status of a worktree that must still show the head that this run works on.
    pub async fn status_at_head(&self) -> Result<Status> {
        let (status, record) = (self.status().await?, &self.task.record);
        if status.branch.as_ref() != Some(&record.branch) {
            let worktree = text::shell_word(&record.worktree);
            return Err(Error::failed(format!(
                "the worktree is no longer on its branch `{}`",
                record.branch
            ))
            .next(format!("git -C {worktree} switch {}", text::shell_word(&record.branch))));
        }
        if status.head != self.task.head {
            return Err(Error::failed("someone else committed to the branch during the run"));
        }
        Ok(status)
    }

    /// Refuses a worktree with edits that are not an agent's. They are not wade's to commit or to
    /// drop, and a check that ran beside them would prove nothing about the commit.
    pub async fn require_clean(&mut self) -> Result<Status> {
        let status = self.status_at_head().await?;
        self.task.seen_clean = status.is_clean() && !self.task.checkout().is_merging();
        if self.task.seen_clean {
            return Ok(status);
        }
        let what = if status.is_clean() {
            "an unfinished merge".into()
        } else {
            format!("uncommitted changes: {}", text::paths(status.paths()))
        };
        Err(Error::failed(format!("the worktree has {what}"))
            .hint(format!("commit or remove them in `{}`", self.task.record.worktree.display())))
    }

    /// What the head changes against the base.
    pub fn change(&self) -> Result<Vec<FileChange>> {
        self.repo.change_since(self.task.base().commit, self.task.head())
    }

    /// The session files and copied files that the branch has committed.
    pub fn committed_own_files(&self) -> Result<Vec<PathBuf>> {
        let mut paths = self.repo.written_since(self.task.base().commit, self.task.head())?;
        paths.retain(|path| self.task.owns(path));
        Ok(paths)
    }

    /// git in the main checkout, whose hooks and config are the user's own.
    pub fn git(&self) -> Git {
        self.repo.git().cancelled_by(&self.run.cancel)
    }

    /// Saves the worktree's state, whatever it is, under `refs/wade/wip/<task>`.
    pub async fn snapshot(&self, why: &str) -> Result<()> {
        let place = self.workplace()?;
        let status = place.status().await?;
        let tree = place.tree(&status).await?;
        self.repo.git().snapshot(self.repo, self.id().as_str(), tree, status.head, why).await
    }

    /// Takes the branch's tip as the head, after a step of wade's own has moved it.
    pub fn follow_branch(&mut self) -> Result<CommitId> {
        let branch = &self.task.record.branch;
        let tip = self
            .repo
            .branch(branch)?
            .ok_or_else(|| Error::failed(format!("the branch `{branch}` has been deleted")))?;
        Ok(*self.task.head.insert(tip))
    }
}
