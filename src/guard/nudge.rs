//! The one reminder that an agent gets when it stops with its work unfinished.

use std::fs::File;
use std::path::Path;

use serde_json::Value;

use super::{HookCaller, Phase, Reply};
use crate::error::Result;
use crate::git::CommitId;
use crate::project::Project;
use crate::{files, plans, text};

/// Outside a repository there is no project.
pub fn on_stop(session: &HookCaller, payload: &Value, project: Option<&Project>) -> Result<Reply> {
    // The second and third are Cursor's.
    if payload["stop_hook_active"] == true
        || payload["loop_count"].as_u64() > Some(0)
        || payload["status"] == "aborted"
    {
        return Ok(Reply::Nothing);
    }
    let reason = match (session.phase, project) {
        (Phase::Plan, _) => missing_plan(&session.root),
        // Unattended, the run that started the agent takes its work through the gate.
        (phase, Some(project)) if !session.unattended => match work_at_head(project)? {
            Some(head) if !project.has_passed(head).unwrap_or(false) => Some(format!(
                "This branch has commits that have not passed the gate. If the work is finished, \
                 run `{} done`. If you are waiting for the user, say so and stop.",
                phase.commands()
            )),
            _ => None,
        },
        _ => None,
    };
    let Some(reason) = reason else { return Ok(Reply::Nothing) };

    // A confined hook can write the worktree's own git directory, and not wade's state.
    let directory = project.map_or(session.root.join(".wade"), |it| it.repo.here.git_dir.clone());
    files::make_dir(&directory)?;
    Ok(match File::create_new(directory.join("stop-nudged")) {
        Ok(_) => Reply::Nudge(format!("[wade] {reason}")),
        Err(_) => Reply::Nothing,
    })
}

/// HEAD, if the task has a commit of its own that is more than an empty scaffold.
fn work_at_head(project: &Project) -> Result<Option<CommitId>> {
    let repo = &project.repo;
    let base = project.state.task_at(&repo.here)?.and_then(|(_, record)| record.base_commit);
    let (Some(base), Some(head)) = (base, repo.head_here()?) else { return Ok(None) };
    let changed = repo.tree_of(head)? != repo.tree_of(repo.merge_base(base, head)?)?;
    Ok(changed.then_some(head))
}

fn missing_plan(root: &Path) -> Option<String> {
    let found = plans::read_all(&root.join(plans::DIRECTORY));
    if found.iter().any(|(_, plan)| plan.is_valid()) {
        return None;
    }
    let mistakes = found
        .iter()
        .map(|(path, plan)| format!(" `{}`: {}.", files::name(path), plan.errors.join("; ")));
    Some(format!(
        "There is no valid plan yet.{} Write one to `{}/PLAN.md`, with a title such as \
         `# feat: add login` and a `## Complexity` section. If you are waiting for the user, say \
         so and stop.",
        text::start_of(&mistakes.collect::<String>(), 1000),
        plans::DIRECTORY,
    ))
}
