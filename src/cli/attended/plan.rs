//! `wade plan`: a planning session, and the tasks that come of it.

use std::path::{Path, PathBuf};

use super::delegate::DelegateFlags;
use super::deps;
use super::launch::LaunchFlags;
use super::next::{Action, Next};
use super::profile::Proposal;
use crate::attended::plan_session::{self, PlanSession};
use crate::attended::planning::Planner;
use crate::cli::app::{App, tell};
use crate::cli::ask;
use crate::cli::output::format::literal;
use crate::cli::output::{self, warn};
use crate::config::{Command, Permission, Profile, ProfileFlags};
use crate::error::{Error, Result};
use crate::files::name;
use crate::knowledge::votes;
use crate::plans::{self, PlanFile};
use crate::sandbox::parent::Parent;
use crate::skills::{SessionKind, resolve};
use crate::steps::agent::Agent;
use crate::tasks::{Closing, Task, TaskId};
use crate::text;

/// The tasks that a session planned, and who planned them.
pub struct Planned {
    pub ids: Vec<TaskId>,
    by: Profile,
}

/// Runs the planning tool, and makes tasks of what it wrote.
pub async fn session(app: &App<'_>, id: Option<&TaskId>, flags: &LaunchFlags) -> Result<Planned> {
    let project = app.project;
    let mut planner = Planner::new(project, app.cancel).await?;
    let task = match id {
        Some(id) => Some(planner.services.provider.read_one(id).await?),
        None => None,
    };
    let bindings = resolve::session(project, None, SessionKind::Plan, &flags.skills)?;
    for path in plan_session::plans_elsewhere(project) {
        warn(&format!("another session, running or killed, has this plan: {}", path.display()));
    }
    let proposal = Proposal {
        command: Command::Plan,
        typed: "wade plan",
        flags: flags.profile.clone(),
        complexity: None,
        default_effort: false,
    };
    let agent = proposal.settle(project)?;
    if let Err(error) = votes::recover(&project.repo, &project.config.knowledge).await {
        warn(&error.message);
    }

    let session = PlanSession::open(project, &bindings, task.as_ref(), app.cancel).await?;
    let mut used = Vec::new();
    let ids = async {
        planner.author = Some(session.run(&agent, app.cancel, &warn).await?);
        if app.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
        let (valid, is_whole) = choose(&session.directory(), &agent.profile)?;
        persist(&planner, &valid, is_whole, task.as_ref(), &mut used).await
    };
    let ids = ids.await;
    for path in session.keep_all_but(&used)? {
        warn(&format!("no task was made of this file, which is kept: {}", path.display()));
    }
    session.close().await.unwrap_or_else(|error| warn(&error.message));
    Ok(Planned { ids: ids?, by: agent.profile })
}

/// The valid plans, and whether they are all that there are.
fn choose(directory: &Path, planner: &Profile) -> Result<(Vec<(PathBuf, PlanFile)>, bool)> {
    let mut plans = plans::read_all(directory);
    for (path, plan) in &plans {
        for problem in plan.errors.iter().chain(&plan.warnings) {
            warn(&format!("{}: {problem}", name(path)));
        }
    }
    let is_whole = plans.iter().all(|(_, plan)| plan.is_valid());
    plans.retain(|(_, plan)| plan.is_valid());
    if plans.is_empty() {
        let error = Error::failed("the session left no valid plan");
        let advice = "mend a kept file, then give it to `wade implement`";
        return Err(if is_whole { error } else { error.hint(advice) });
    }
    let question = format!("Go on with the {}?", text::count(plans.len(), "valid plan"));
    if !is_whole && planner.permission != Permission::Yolo && !ask::confirm(&question, true)? {
        return Err(Error::failed("no task was made"));
    }
    Ok((plans, is_whole))
}

/// Makes tasks of `plans`, and notes in `used` the files whose text a task now holds.
async fn persist(
    planner: &Planner<'_>,
    plans: &[(PathBuf, PlanFile)],
    is_whole: bool,
    replanned: Option<&Task>,
    used: &mut Vec<PathBuf>,
) -> Result<Vec<TaskId>> {
    let replanned = replanned.filter(|_| is_whole);
    let mut ids = Vec::new();
    for (path, plan) in plans {
        let (verb, result) = match replanned {
            Some(task) if plans.len() == 1 => ("Planned", attach(planner, task, plan).await),
            _ => ("Created", planner.create(plan).await),
        };
        match result {
            Ok(task) => {
                output::data(literal(&format!("{verb} task #{}: {}", task.id, task.title)));
                used.push(path.clone());
                ids.push(task.id);
            }
            Err(error) => output::note(output::error(&name(path), &error)),
        }
    }
    if ids.is_empty() {
        return Err(Error::failed("no task was made"));
    }
    if let Some(old) = replanned.filter(|_| ids.len() == plans.len() && ids.len() > 1) {
        planner.mark_superseded(old, &ids).await?;
        if ask::confirm(&format!("Close task {} as not planned?", old.id), true)? {
            planner.services.provider.close(old, Closing::NotPlanned).await?;
        }
    }
    Ok(ids)
}

async fn attach(planner: &Planner<'_>, task: &Task, plan: &PlanFile) -> Result<Task> {
    let (task, pull) = planner.attach(task, plan).await?;
    // Moving a branch is for `wade implement`, which can see whether it holds work.
    if let (Some(base), Some(pull)) = (&plan.base_branch, pull)
        && *base != pull.base
    {
        warn(&format!("the plan's base is `{base}`, and the pull request's is `{}`", pull.base));
        tell(&format!("To move it: wade implement {} --base {base}", task.id));
    }
    Ok(task)
}

/// Offers to implement one task, or works out the order of several.
pub async fn go_on(app: &App<'_>, planned: Planned, flags: &LaunchFlags) -> Result<Next> {
    let Planned { ids, by } = planned;
    if let [id] = &ids[..] {
        if !(ask::is_possible() && ask::confirm(&format!("Implement task {id} now?"), true)?) {
            tell(&format!("Next: wade {id}"));
            return Ok(None);
        }
        let flags = LaunchFlags::with(flags.profile.sandbox_only());
        let agent =
            Agent::for_command(app.project, Command::Implement, &flags.profile, true, None)?;
        if let Some(conflict) = Parent::detect().conflict(&agent.profile, &format!("wade {id}")) {
            return Err(conflict);
        }
        return Ok(Some((Action::Implement(id.clone()), flags)));
    }
    let words = text::join(&ids, " ");
    let profile =
        ProfileFlags { ai: Some(by.tool), model: by.model, ..flags.profile.sandbox_only() };
    let flags = DelegateFlags { profile, ..Default::default() };
    if let Err(error) = deps::analyse(app, &ids, &flags).await {
        warn(&format!("their dependencies are not known: {}", error.message));
        tell(&format!("To try again: wade task deps {words}"));
    }
    tell(&format!("Next: wade implement-batch {words}, or unattended: wade run implement {words}"));
    Ok(None)
}
