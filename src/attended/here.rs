//! The task and the change of the checkout that a command was typed in.

use std::path::Path;
use std::rc::Rc;

use serde_json::json;
use wade_cache::Receipt;
use wade_graph::CancellationToken;

use super::{planning, worktrees};
use crate::branches::Branches;
use crate::error::{Error, Result};
use crate::git::CommitId;
use crate::project::Project;
use crate::services;
use crate::skills::SessionKind;
use crate::steps::review;
use crate::steps::session::checklist::docs_manifest;
use crate::targets::session::Subject;
use crate::tasks::{NewTask, Task, TaskId, naming};
use crate::workspace::Limits;

/// The branch of the current worktree, which is not the main checkout.
fn branch(project: &Project) -> Result<String> {
    match project.repo.branch_here() {
        Some(branch) if project.repo.here != project.repo.main => Ok(branch),
        _ => Err(Error::failed("this is no worktree with a branch checked out")),
    }
}

/// The task of the current worktree.
pub fn task(project: &Project) -> Result<Subject> {
    let branch = branch(project)?;
    let recorded = project.state.task_at(&project.repo.here)?.map(|(id, _)| id);
    match recorded.or(worktrees::number_in(&branch)) {
        Some(id) => Ok(Subject { id, branch: Some(branch) }),
        None => Err(Error::failed(format!("the branch `{branch}` names no task"))),
    }
}

/// The task of the current worktree, made from a plan if it has none, and then that new task. Work
/// that has its branch already needs no draft, so the task holds the whole plan.
pub async fn task_of_plan(
    project: &Project,
    path: &Path,
    cancel: &CancellationToken,
) -> Result<(Subject, Option<Task>)> {
    let branch = Some(branch(project)?);
    if let Some((id, _)) = project.state.task_at(&project.repo.here)? {
        return Ok((Subject { id, branch }, None));
    }
    let plan = planning::read_valid(path)?;
    let new = NewTask::new(&project.config, &plan.title, plan.body, Vec::new())?;
    let task = services::provider(project, cancel).await?.create(&new).await?;
    Ok((Subject { id: task.id.clone(), branch }, Some(task)))
}

/// The task of the worktree that `name` names.
pub async fn task_named(project: &Project, name: &str) -> Result<Subject> {
    subject(worktrees::find(&worktrees::all(project).await?, name)?)
}

/// The task of the worktree whose branch is named after a plan's title.
pub async fn task_titled(project: &Project, plan: &Path) -> Result<Subject> {
    let title = planning::read_valid(plan)?.title;
    let branch_of = |id: &TaskId| {
        let task = Task { title: title.clone(), ..Task::new(id.clone()) };
        naming::branch(&project.config.project.branch_prefix, &task)
    };
    let all = worktrees::all(project).await?;
    subject(all.iter().find(|it| it.task.is_some() && it.task.as_ref().map(branch_of) == it.branch))
}

fn subject(found: Option<&worktrees::Worktree>) -> Result<Subject> {
    let subject =
        found.and_then(|it| Some(Subject { id: it.task.clone()?, branch: it.branch.clone() }));
    subject.ok_or_else(|| Error::failed("no worktree matches").next("wade worktree list"))
}

/// The decision on the docs of the current commit, as a receipt, and that commit.
pub fn docs_decision(
    project: &Project,
    session: SessionKind,
    not_needed: Option<&str>,
) -> Result<(Receipt, CommitId)> {
    let id = task(project)?.id;
    let commit =
        project.repo.head_here()?.ok_or_else(|| Error::failed("the branch has no commit"))?;
    Ok((
        Receipt::new(docs_manifest(&id, session, commit), json!({"not_needed": not_needed})),
        commit,
    ))
}

/// What a checkout that is no task's changes against the main branch, without its untracked files.
pub async fn change(project: &Rc<Project>, only_staged: bool) -> Result<String> {
    let (repo, limits) = (&project.repo, Limits::new(project));
    let git = limits.git_in(&repo.here).await?;
    let mut status = git.status().await?;
    status.untracked.clear();
    let tree = if only_staged {
        git.command(["write-tree"]).id().await?
    } else {
        repo.here.working_tree(repo, &git, &status, &[]).await?
    };
    let head = status.head.ok_or_else(|| Error::failed("there is no commit yet"))?;
    let branches = Branches::as_last_fetched(project).await?;
    let fork = repo.merge_base(branches.base(repo, &branches.main_branch)?, head)?;
    review::diff::shown(&project.repo, fork, tree)
}
