//! What an agent is told whenever its session starts, resumes or is compacted.

use std::fs;

use super::{HookCaller, Phase, Reply};
use crate::error::Result;
use crate::project::Project;
use crate::state::{History, Record};
use crate::tasks::TaskId;
use crate::{plans, text};

/// With the other lines, this keeps the whole under 800 characters.
const TITLE_LIMIT: usize = 300;

pub fn on_start(session: &HookCaller, project: Option<&Project>) -> Result<Reply> {
    let mut lines = Vec::new();
    if let Some(project) = project
        && let Some((id, record)) = project.state.task_at(&project.repo.here)?
    {
        lines.extend(behind_base(session, project, &record).ok().flatten());
        let task = format!("Issue #{id} — {}", title(project, &id));
        lines.push(text::start_of(task.trim_end_matches([' ', '—']), TITLE_LIMIT));
    }
    lines.push(match session.phase {
        Phase::Plan => format!(
            "This session only plans. Write each plan to `{}/PLAN*.md`, and change nothing else.",
            plans::DIRECTORY
        ),
        _ if session.unattended => {
            "Work in this worktree only, and commit. wade then checks, reviews and pushes.".into()
        }
        phase => format!(
            "Work in this worktree only. When all is committed, run `{} done`, which checks and pushes.",
            phase.commands()
        ),
    });
    Ok(Reply::Context(format!("[wade] {}", lines.join("\n"))))
}

fn behind_base(session: &HookCaller, project: &Project, record: &Record) -> Result<Option<String>> {
    let repo = &project.repo;
    let (Some(base), Some(head)) = (record.base_commit, repo.head_here()?) else {
        return Ok(None);
    };
    let behind = repo.commits_between(head, base)?.len();
    let advice = if session.unattended || session.phase == Phase::Plan {
        String::new()
    } else {
        format!(" Run `{} sync` first.", session.phase.commands())
    };
    let count = text::count(behind, "commit");
    Ok((behind > 0).then(|| format!("Warning: this branch is {count} behind its base.{advice}")))
}

fn title(project: &Project, id: &TaskId) -> String {
    let remembered = History::load(&project.state, id).ok().map(|history| history.title);
    let planned = || {
        let plan = fs::read_to_string(project.repo.here.root.join("PLAN.md")).ok()?;
        Some(plan.lines().next()?.strip_prefix(&format!("# Issue #{id}: "))?.to_owned())
    };
    remembered.filter(|title| !title.is_empty()).or_else(planned).unwrap_or_default()
}
