//! `wade plan`: a planning session, and the tasks that come of it.

use std::path::{Path, PathBuf};

use clap::Args;

use super::attend::{self, Desk, tell, warn};
use super::implement::{self, LaunchFlags};
use super::{ask, deps};
use crate::agents::Role;
use crate::agents::attended::Attended;
use crate::attended::launch::Session;
use crate::attended::planning::{self, Planner};
use crate::attended::throwaway::Throwaway;
use crate::config::{Command, Permission, ProfileFlags};
use crate::error::{Context, Error, Result};
use crate::knowledge::votes;
use crate::lifecycle::Agent;
use crate::output::{self, format::literal};
use crate::plans::{self, PlanFile};
use crate::skills::prompt::{self, Subject};
use crate::skills::{self, SkillFlags, bundle, carriers, resolve};
use crate::state::Spend;
use crate::tasks::{Closing, Task, TaskId};
use crate::{files, text};

#[derive(Args)]
pub struct Plan {
    /// A task to plan, or to plan again
    #[arg(short, long, value_name = "ID")]
    issue: Option<TaskId>,
    #[command(flatten)]
    profile: ProfileFlags,
    #[command(flatten)]
    skills: SkillFlags,
}

impl Plan {
    pub fn run(self) -> Result<()> {
        attend::refuse_inside_agent()?;
        let flags =
            LaunchFlags { profile: self.profile, skills: self.skills, ..LaunchFlags::default() };
        attend::run(async |desk| start(desk, self.issue.as_ref(), &flags, true).await)
    }
}

pub async fn start(
    desk: &Desk<'_>,
    id: Option<&TaskId>,
    flags: &LaunchFlags,
    offers_more: bool,
) -> Result<()> {
    let (project, mut planner) = (desk.project, Planner::new(desk.project, desk.cancel).await?);
    let task = match id {
        Some(id) => Some(planner.services.provider.read_one(id).await?),
        None => None,
    };
    let bindings = resolve::session(project, None, skills::Session::Plan, &flags.skills)?;
    let agent = desk.agent(Command::Plan, &flags.profile, None, "wade plan")?;
    votes::recover(&project.repo, &project.config.knowledge)
        .inspect_err(|error| warn(&error.message))
        .ok();

    // With no commit there is no worktree to be had, and the plans go to a directory of their own.
    let head = crate::git::Git::new(&project.repo.here.root)
        .query(["rev-parse", "--verify", "--quiet", "HEAD"])
        .sha()
        .await
        .ok();
    let (tree, mut own) = (
        if let Some(head) = head {
            Some(Throwaway::make(project, "plan", head, desk.cancel).await?)
        } else {
            None
        },
        Vec::new(),
    );
    let root = match &tree {
        Some(tree) => tree.checkout.root.clone(),
        None => tempfile::TempDir::with_prefix("wade-plan-")
            .could_not("create a temp directory")?
            .keep(),
    };
    let directory = root.join(plans::DIRECTORY);
    files::make_dir(&directory)?;
    bundle::freeze(project, &root, &bindings, id.map(TaskId::as_str))?;
    for carrier in head.map_or(Ok(Vec::new()), |head| carriers::for_commit(&project.repo, head))? {
        files::ensure(&root.join(&carrier.path), carrier.content.as_bytes())?;
        own.push(carrier.path);
    }
    let opening = prompt::launch(
        &Subject::Plan { directory: &directory, task: task.as_ref() },
        &bindings.work,
    );
    let variables = id
        .map(|id| ("WADE_TASK", id.to_string()))
        .into_iter()
        .chain(tree.is_none().then(|| ("WADE_PLAN_DIR", directory.display().to_string())));
    if let Some(task) = &task {
        files::ensure(
            &root.join(".wade/plan-issue.md"),
            format!("# Issue #{}: {}\n\n{}\n", task.id, task.title, task.text()).as_bytes(),
        )?;
    }
    let session = Session {
        project,
        agent: &agent,
        role: Role::Plan,
        directory: &root,
        prompt: &opening,
        resume: None,
        variables: variables.collect(),
        grants: Vec::new(),
    };

    let mut safe = Vec::new();
    let planned = async {
        // However the tool ended, the plans that it wrote count.
        if let Attended::Ended { session, usage, .. } = session.run(desk.cancel, &warn).await? {
            planner.spent = Some((
                Spend { node: "plan".into(), tool: agent.profile.tool.clone(), usage },
                session,
            ));
        }
        planner.credits = [format!("planned-by:{}", agent.profile.tool)]
            .into_iter()
            .chain(agent.profile.model.iter().map(|model| format!("planned-model:{model}")))
            .collect();
        persist(&mut planner, &agent, &directory, task.as_ref(), &mut safe).await
    };
    let planned = planned.await;
    for path in planning::keep_unused(project, &directory, &safe)? {
        warn(&format!("no task was made of this file, which is kept: {}", path.display()));
    }
    if let Some(tree) = tree {
        tree.finish(project, &own).await.unwrap_or_else(|error| warn(&error.message));
    }
    go_on(desk, &planned?, &agent, offers_more).await
}

/// Makes tasks of the valid plans, and notes in `safe` the files whose text a task now holds.
async fn persist(
    planner: &mut Planner<'_>,
    agent: &Agent,
    directory: &Path,
    replanned: Option<&Task>,
    safe: &mut Vec<PathBuf>,
) -> Result<Vec<Task>> {
    let (valid, invalid): (Vec<_>, Vec<_>) =
        plans::read_all(directory).into_iter().partition(|(_, plan)| plan.is_valid());
    for (path, plan) in valid.iter().chain(&invalid) {
        let name = path.file_name().unwrap_or_default().display();
        plan.errors
            .iter()
            .chain(&plan.warnings)
            .for_each(|problem| warn(&format!("{name}: {problem}")));
    }
    if valid.is_empty() {
        return Err(Error::failed("the session left no valid plan")
            .hint("mend a kept file, then give it to `wade implement`"));
    }
    let question = format!("Go on with the {}?", text::count(valid.len(), "valid plan"));
    if !invalid.is_empty()
        && agent.profile.permission != Permission::Yolo
        && !ask::confirm(&question, true)?
    {
        return Err(Error::failed("no task was made"));
    }
    let mut made = Vec::new();
    for (path, plan) in &valid {
        let attached = replanned.filter(|_| valid.len() == 1 && invalid.is_empty());
        match if let Some(task) = attached {
            attach(planner, task, plan).await
        } else {
            planner.create(plan).await
        } {
            Ok(task) => {
                output::data(literal(&format!(
                    "{} task #{}: {}",
                    if attached.is_some() { "Planned" } else { "Created" },
                    task.id,
                    task.title
                )));
                safe.push(path.clone());
                made.push(task);
            }
            Err(error) => output::note(output::error(
                &path.file_name().unwrap_or_default().to_string_lossy(),
                &error,
            )),
        }
    }
    let is_whole = made.len() == valid.len() && invalid.is_empty();
    if let Some(old) = replanned.filter(|_| is_whole && made.len() > 1) {
        planner.mark_superseded(old, &made).await?;
        if ask::confirm(&format!("Close task {} as not planned?", old.id), true)? {
            planner.services.provider.close(old, Closing::NotPlanned).await?;
        }
    }
    if made.is_empty() { Err(Error::failed("no task was made")) } else { Ok(made) }
}

async fn attach(planner: &mut Planner<'_>, task: &Task, plan: &PlanFile) -> Result<Task> {
    // Moving a branch is for `wade implement`, which can see whether it holds work.
    if let Some((base, pull)) = plan
        .base_branch
        .as_ref()
        .zip(planner.pull_of(task).await?)
        .filter(|(base, pull)| **base != pull.base)
    {
        warn(&format!(
            "the plan's base is `{base}` and the pull request's is `{}`; `wade implement {} --base {base}` moves it",
            pull.base, task.id
        ));
    }
    planner.attach(task, plan).await
}

async fn go_on(desk: &Desk<'_>, tasks: &[Task], agent: &Agent, offers_more: bool) -> Result<()> {
    let ids: Vec<_> = tasks.iter().map(|task| task.id.clone()).collect();
    let words = ids.iter().map(TaskId::as_str).collect::<Vec<_>>().join(" ");
    if let [id] = &ids[..] {
        if offers_more
            && ask::is_possible()
            && ask::confirm(&format!("Implement task {id} now?"), true)?
        {
            return Box::pin(implement::start(desk, id, None, &LaunchFlags::default()))
                .await
                .map(drop);
        }
        offers_more.then(|| tell(&format!("Next: wade {id}")));
        return Ok(());
    }
    let profile = ProfileFlags {
        ai: Some(agent.profile.tool.clone()),
        model: agent.profile.model.clone(),
        ..ProfileFlags::default()
    };
    if let Err(error) =
        deps::analyse(desk, &ids, &super::review::DelegateFlags { profile, ..Default::default() })
            .await
    {
        warn(&format!(
            "their dependencies are not known: {}; try `wade task deps {words}`",
            error.message
        ));
    }
    tell(&format!("Next: wade implement-batch {words}, or unattended: wade run implement {words}"));
    Ok(())
}
