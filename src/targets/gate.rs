//! `wade run gate`: the checks, the review and the gate for the commit at hand, which is no task's.

use std::rc::Rc;

use super::{check, prepare, proof};
use crate::branches::Branches;
use crate::engine::{Event, Plan, Run, Summary, TaskReport};
use crate::error::{Error, Result};
use crate::manifest_kind::ManifestKind;
use crate::sandbox::environment::is_inside_agent;
use crate::services::Services;
use crate::state::{GATE_LANE, Record};
use crate::steps::gate::{Gate, Remedy};
use crate::steps::review::Review;
use crate::steps::values::{Base, Batch, Head};
use crate::tasks::{Task, TaskId};
use crate::text;

/// It stays the same whatever the commits say, so that rewording them cannot shed a rejection.
const BRIEF: &str =
    "A person made this change, and it has no task. Its commit messages say what it is for.";

pub async fn run_gate(run: &Rc<Run>) -> Result<Summary> {
    let (project, options) = (&run.project, &run.options);
    if is_inside_agent() && !options.dry_run {
        return Err(Error::usage("an agent that wade started cannot start a reviewer"));
    }
    if let Some((id, _)) = project.state.task_at(&project.repo.here)? {
        return Err(Error::usage(format!(
            "this is the worktree of task {id}, which has a gate of its own"
        ))
        .next(format!("wade run review {id}")));
    }
    let branches = Branches::fetched(project, options.base.as_deref(), &run.cancel).await?;
    prepare::follow_main(run, &branches)?;
    let head = head(run, Batch::new(run, branches, Services::none(project))).await?;

    let (id, title) = (head.id().clone(), head.task.title.clone());
    let worktree = project.repo.here.root.clone();
    let record = Record { branch: head.branch.clone(), worktree, ..Record::default() };
    let plan = Plan::new(run).lane(TaskReport::new(&id, &title), record);
    let opened = plan.open(ManifestKind::Task.manifest(), ());
    let checked = proof::check_head(&plan, plan.map(opened, |()| Ok(head)));
    let review = Review { flags: options.profile.clone(), ..Review::usual(run) };
    let gated = plan.step(Gate(Remedy::Person), proof::review(&plan, review, checked));
    plan.end(gated, "gate", format!("wade run gate{}", options.repeated_flags()));
    plan.check_redo()?;

    let headline = format!("Gating HEAD{}", prepare::what_is_off(&project.config));
    check::execute(&plan, Event::Began { headline, rows: vec![(id.to_string(), title)] }).await
}

async fn head(run: &Rc<Run>, batch: Rc<Batch>) -> Result<Head> {
    let (project, repo) = (&run.project, &run.project.repo);
    let commit = repo.head_here()?.ok_or_else(|| Error::usage("there is no commit to gate"))?;
    let name = run.options.base.clone().unwrap_or_else(|| batch.branches.main_branch.clone());
    let base = batch.branches.base(repo, &name)?;
    if repo.change_since(base, commit)?.is_empty() {
        return Err(Error::usage(format!("HEAD does not differ from `{name}`"))
            .hint("commit your change on a branch of its own"));
    }
    if project.config.done.require_sync && !repo.contains(commit, base)? {
        let remote = batch.branches.remote.as_ref();
        let theirs = remote.map_or(name.clone(), |remote| format!("{}/{name}", remote.name));
        return Err(Error::failed(format!(
            "HEAD is behind `{name}`, and the gate asks for both together"
        ))
        .next(format!("git merge {}", text::shell_word(theirs))));
    }
    let id: TaskId = GATE_LANE.parse().expect("it is a plain word");
    let branch = repo.branch_here().unwrap_or_else(|| "HEAD".into());
    let task = Task { title: "A change with no task".into(), body: BRIEF.into(), ..Task::new(id) };
    let mut workspace = check::here(run, &batch.limits, true).await?;
    workspace.variables = vec![("WADE_TASK", GATE_LANE.into()), ("WADE_BASE", name.clone())];
    let base = Base::plain(name, base);
    Ok(Head {
        batch,
        task: task.into(),
        branch,
        pull: None,
        workspace: Some(workspace),
        base,
        commit,
    })
}
