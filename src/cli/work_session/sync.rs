//! A session's `sync` and `catchup`, with wade-cli's events and exit codes.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use crate::attended::here;
use crate::attended::readiness::{Phase, Readiness};
use crate::cli::app::{self, App};
use crate::cli::deferral;
use crate::cli::output::format::literal;
use crate::cli::output::{self, Progress};
use crate::engine::Options;
use crate::error::{Cause, Error, Result};
use crate::steps::session::catch_up::{CatchUp, CaughtUp, SyncEvent};
use crate::targets::session::{self, Reached};
use crate::text;

const CONFLICT: u8 = 2;
const NOT_READY: u8 = 4;

#[derive(PartialEq)]
pub enum OnConflict {
    Leave,
    Undo,
}

#[derive(Args)]
pub struct Sync {
    /// Print one JSON event to a line
    #[arg(long)]
    json: bool,
    /// Say how far behind the branch is, and merge nothing
    #[arg(long)]
    dry_run: bool,
    /// The branch to merge, which becomes the task's base
    #[arg(long, value_name = "BRANCH")]
    main_branch: Option<String>,
    /// Refuse uncommitted changes instead of stashing them
    #[arg(long)]
    no_stash: bool,
    /// Confine git's hooks. The relay adds this for a confined agent.
    #[arg(long, hide = true)]
    sandbox: bool,
}

impl Sync {
    pub fn run(self, phase: Phase, on_conflict: OnConflict) -> Result<u8> {
        let readiness = Readiness::local(phase);
        if let Some(error) = readiness.error() {
            let (status, _, reason) = readiness.status.describe();
            let reason = reason.map_or(status.to_lowercase(), str::to_owned);
            let event = json!({"event": "error", "reason": reason, "status": status, "phase": phase.name()});
            return Ok(self.refuse(event, &error));
        }
        if deferral::is_unattended() {
            return Ok(if self.json { 0 } else { deferral::defer() });
        }
        let session = phase.session();
        let aborts = on_conflict == OnConflict::Undo;
        let catch_up = CatchUp { session, aborts, stashes: !self.no_stash, is_thorough: true };
        app::run(async |app| self.merge(app, catch_up).await)
    }

    async fn merge(&self, app: &App<'_>, catch_up: CatchUp) -> Result<u8> {
        let subject = match here::task(app.project) {
            Ok(subject) => subject,
            Err(error) if app.project.repo.branch_here().is_none() => {
                return Ok(self.refuse(because("detached_head"), &error));
            }
            Err(error) => return Ok(self.refuse(because("no_task"), &error)),
        };
        if let Some(branch) = &self.main_branch
            && self.main_branch == subject.branch
        {
            let error = Error::failed(format!("`{branch}` cannot be merged into itself"));
            return Ok(self.refuse(because("on_main_branch"), &error));
        }
        let base = self.main_branch.clone();
        let mut options = Options { base, dry_run: self.dry_run, ..Options::default() };
        options.profile.sandbox = self.sandbox.then_some(true);
        let sync = async |run: &_| session::sync(run, &subject, catch_up).await;
        let synced = match app.perform(options, Progress::Brief, sync).await {
            Ok(Reached::At(synced)) => synced,
            Ok(Reached::Finished(_)) => return Ok(0),
            Err(error) if error.is(Cause::NoBase) => {
                return Ok(self.refuse(because("no_main_branch"), &error));
            }
            Err(error) => return Err(error),
        };
        for event in &synced.events {
            if self.json {
                as_json(event, &synced).iter().for_each(|event| output::data(event.to_string()));
            } else if let Some(words) = in_words(event) {
                output::data(literal(&words));
            }
        }
        let Some(error) = &synced.error else { return Ok(0) };
        output::note(output::error("error", error));
        Ok(match synced.events.last() {
            Some(SyncEvent::MergeInProgress | SyncEvent::Uncommitted(_)) => NOT_READY,
            Some(SyncEvent::NotAborted | SyncEvent::StashLeft { .. }) => 1,
            _ if synced.events.iter().any(|it| matches!(it, SyncEvent::Conflict { .. })) => {
                CONFLICT
            }
            _ => 1,
        })
    }

    fn refuse(&self, event: Value, error: &Error) -> u8 {
        if self.json {
            output::data(event.to_string());
        }
        output::note(output::error("error", error));
        NOT_READY
    }
}

fn because(reason: &str) -> Value {
    json!({"event": "error", "reason": reason})
}

fn as_json(event: &SyncEvent, synced: &CaughtUp) -> Vec<Value> {
    let (branch, base) = (&synced.head.branch, &synced.head.base.name);
    let lines = |paths: &[PathBuf]| text::join(paths.iter().map(|path| path.display()), "\n");
    let dirty = |details| json!({"event": "error", "reason": "dirty_worktree", "details": details});
    let named = |event| json!({"event": event, "branch": branch, "main": base});
    vec![match event {
        SyncEvent::UpToDate => return vec![named("up_to_date"), named("done")],
        SyncEvent::Merged(commits) => {
            return vec![json!({"event": "merged", "commits_merged": commits}), named("done")];
        }
        SyncEvent::MergeInProgress => dirty("a merge is in progress".to_owned()),
        SyncEvent::Uncommitted(paths) => dirty(lines(paths)),
        SyncEvent::OwnFilesCommitted(paths) => {
            json!({"event": "tracked_session_files_warning", "tracked_files": paths})
        }
        SyncEvent::Ready => {
            json!({"event": "preflight_ok", "current_branch": branch, "main_branch": base})
        }
        SyncEvent::Behind(commits) => {
            json!({"event": "dry_run", "action": "merge_main_into_feature", "behind": commits})
        }
        SyncEvent::WouldOverwrite(paths) => {
            json!({"event": "untracked_conflict", "paths": lines(paths)})
        }
        SyncEvent::Stashed { commit, name } => {
            json!({"event": "autostashed", "stash_ref": commit, "stash_name": name})
        }
        SyncEvent::NotStashed => because("stash_failed"),
        SyncEvent::Conflict { source, paths } => {
            json!({"event": "conflict", "source": source, "target": branch, "files": lines(paths)})
        }
        SyncEvent::ConflictDiff(diff) => json!({"event": "conflict_diff", "diff": diff}),
        SyncEvent::NotAborted => because("abort_merge_failed"),
        SyncEvent::StashRestored(commit) => json!({"event": "stash_restored", "stash_ref": commit}),
        SyncEvent::StashLeft { commit, hint } => {
            json!({"event": "stash_left_behind", "stash_ref": commit, "recovery_hint": hint})
        }
    }]
}

fn in_words(event: &SyncEvent) -> Option<String> {
    Some(match event {
        SyncEvent::UpToDate => "The branch is up to date.".into(),
        SyncEvent::Behind(commits) => {
            format!("The branch is {} behind.", text::count(*commits, "commit"))
        }
        SyncEvent::Merged(commits) => format!("Merged {}.", text::count(*commits, "commit")),
        SyncEvent::StashRestored(_) => "Your uncommitted edits are back in place.".into(),
        SyncEvent::OwnFilesCommitted(paths) => {
            format!("Untrack these session files: {}", json!(paths))
        }
        _ => return None,
    })
}
