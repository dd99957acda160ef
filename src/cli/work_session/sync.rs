//! A session's `sync` and `catchup`, with wade-cli's events and exit codes.

use clap::Args;
use serde_json::json;

use crate::attended::readiness::{Phase, Readiness};
use crate::cli::attended::desk::{self, Desk};
use crate::cli::output;
use crate::cli::output::format::literal;
use crate::error::{Cause, Error, Result};
use crate::lifecycle::request::attended::{Attended, SyncRequest};
use crate::lifecycle::{Options, Target};
use crate::text;

const CONFLICT: u8 = 2;
const NOT_READY: u8 = 4;

type Event = serde_json::Value;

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
    /// With `aborts`, a merge that conflicts is undone.
    pub fn run(self, phase: Phase, aborts: bool) -> Result<u8> {
        let readiness = Readiness::local(phase);
        if let Some(error) = readiness.error() {
            let (status, _, reason) = readiness.status.describe();
            let reason = reason.map_or(status.to_lowercase(), str::to_owned);
            let phase = phase.name();
            let event =
                json!({"event": "error", "reason": reason, "status": status, "phase": phase});
            return Ok(self.refuse(event, &error));
        }
        if super::is_unattended() {
            return Ok(if self.json { 0 } else { super::defer() });
        }
        desk::run(async |desk| self.merge(desk, phase, aborts).await)
    }

    async fn merge(&self, desk: &Desk<'_>, phase: Phase, aborts: bool) -> Result<u8> {
        let because = |reason: &str| json!({"event": "error", "reason": reason});
        let (id, branch) = match super::task_here(desk.project) {
            Ok(found) => found,
            Err(error) if desk.project.repo.branch_here().is_none() => {
                return Ok(self.refuse(because("detached_head"), &error));
            }
            Err(error) => return Ok(self.refuse(because("no_task"), &error)),
        };
        if self.main_branch.as_ref() == Some(&branch) {
            let error = Error::failed(format!("`{branch}` cannot be merged into itself"));
            return Ok(self.refuse(because("on_main_branch"), &error));
        }
        let sync = SyncRequest { aborts, no_stash: self.no_stash };
        let mut options = Options {
            base: self.main_branch.clone(),
            dry_run: self.dry_run,
            attended: Attended { sync, ..super::attended(phase, Some(branch)) },
            ..Options::default()
        };
        options.profile.sandbox = self.sandbox.then_some(true);
        let (report, seen) = match desk.graph(Target::Sync, &id, &options).await {
            Err(error) if error.is(Cause::NoBase) => {
                return Ok(self.refuse(because("no_main_branch"), &error));
            }
            synced => synced?,
        };
        seen.events.iter().for_each(|event| self.print(event));
        let Some(error) = report.error else { return Ok(0) };
        output::note(output::error("error", &error));
        Ok(failure_code(&seen.events))
    }

    fn refuse(&self, event: Event, error: &Error) -> u8 {
        self.print(&event);
        output::note(output::error("error", error));
        NOT_READY
    }

    fn print(&self, event: &Event) {
        if self.json {
            output::data(event.to_string());
        } else if let Some(words) = in_words(event) {
            output::data(literal(&words));
        }
    }
}

fn failure_code(events: &[Event]) -> u8 {
    let has = |name: &str| events.iter().any(|event| event["event"] == name);
    if events.iter().any(|event| event["reason"] == "dirty_worktree") {
        NOT_READY
    } else if has("conflict") && !has("error") && !has("stash_left_behind") {
        CONFLICT
    } else {
        1
    }
}

fn in_words(event: &Event) -> Option<String> {
    let commits = |field: &str| text::count(event[field].as_u64().unwrap_or(0) as usize, "commit");
    Some(match event["event"].as_str()? {
        "up_to_date" => "The branch is up to date.".into(),
        "dry_run" => format!("The branch is {} behind.", commits("behind")),
        "merged" => format!("Merged {}.", commits("commits_merged")),
        "stash_restored" => "Your uncommitted edits are back in place.".into(),
        "tracked_session_files_warning" => {
            format!("Untrack these session files: {}", event["tracked_files"])
        }
        _ => return None,
    })
}
