//! `wade implement`: a task's worktree, and a person's agent in it.

use std::path::Path;

use clap::Args;

use super::attend::{self, Desk, tell, warn};
use super::{ask, follow_up, implement_batch, plan};
use crate::agents::attended::{Attended, enclosing_session};
use crate::agents::{Resume, Role};
use crate::attended::launch::TaskSession;
use crate::attended::planning::Planner;
use crate::attended::terminal;
use crate::config::{Command, ProfileFlags};
use crate::error::{Error, Result};
use crate::lifecycle::{self, Agent, Options, Seen, Target, TaskReport};
use crate::output::{self, format::literal};
use crate::plans::PlanFile;
use crate::services;
use crate::skills::prompt::{self, Subject};
use crate::skills::{Session, SkillFlags, resolve};
use crate::tasks::TaskId;

#[derive(Args)]
pub struct Implement {
    /// A task, or a plan file to make one from
    target: String,
    /// The branch to start from and merge into
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Tasks to go on with, each stacked on the one before
    #[arg(long, hide = true, value_delimiter = ',')]
    chain: Vec<TaskId>,
    #[command(flatten)]
    launch: LaunchFlags,
}

#[derive(Args, Clone, Default)]
pub struct LaunchFlags {
    /// Only make the worktree ready, and print its path
    #[arg(long)]
    pub cd: bool,
    /// Work in a new terminal window
    #[arg(long)]
    pub detach: bool,
    /// Continue the tool's last conversation on this task
    #[arg(long)]
    pub resume: bool,
    #[command(flatten)]
    pub profile: ProfileFlags,
    #[command(flatten)]
    pub skills: SkillFlags,
}

impl LaunchFlags {
    /// The flags as arguments for another wade.
    pub fn arguments(&self) -> Vec<String> {
        let options = Options { profile: self.profile.clone(), ..Options::default() };
        let skills =
            [("--skill", &self.skills.skill), ("--review-skill", &self.skills.review_skill)];
        let skills = skills
            .into_iter()
            .flat_map(|(flag, refs)| refs.iter().map(move |name| format!("{flag}={name}")));
        let switches =
            [("--refresh-skills", self.skills.refresh_skills), ("--resume", self.resume)]
                .into_iter()
                .filter(|(_, set)| *set)
                .map(|(flag, _)| flag.to_owned());
        shlex::split(&options.repeated_flags())
            .unwrap_or_default()
            .into_iter()
            .chain(skills)
            .chain(switches)
            .collect()
    }

    pub fn options(&self, on_comments: bool) -> Options {
        let attended = lifecycle::attended::Attended {
            on_comments,
            skills: self.skills.clone(),
            ..Default::default()
        };
        Options { profile: self.profile.sandbox_only(), attended, ..Options::default() }
    }

    /// Runs wade with `words` and these flags in a new window if asked to, and says whether it did.
    pub fn hands_off(&self, desk: &Desk<'_>, words: &[&str]) -> Result<bool> {
        if !self.detach {
            return Ok(false);
        }
        let Some(opener) = terminal::opener(&desk.project.config) else {
            warn("no terminal can be opened here, so the session starts in this one");
            return Ok(false);
        };
        let arguments: Vec<_> =
            words.iter().map(|&word| word.to_owned()).chain(self.arguments()).collect();
        terminal::open(
            &opener,
            &format!("wade {}", words.join(" ")),
            &desk.project.repo.main.root,
            &arguments,
        )
        .map(|()| true)
    }
}

impl Implement {
    pub fn run(self) -> Result<()> {
        attend::run(async |desk| {
            let id = match (Path::new(&self.target).is_file(), self.target.parse::<TaskId>()) {
                (false, Ok(id)) => id,
                (false, Err(why)) => {
                    return Err(Error::failed(format!(
                        "`{}` is no plan file, and {why}",
                        self.target
                    )));
                }
                (true, _) => from_plan(desk, Path::new(&self.target), false).await?,
            };
            let (mut base, mut rest) = (self.base, self.chain.into_iter());
            let mut next = Some(id);
            while let Some(id) = next.take() {
                base = start(desk, &id, base, &self.launch).await?.and_then(|report| report.branch);
                // A tool that exits has not thereby finished, so the chain goes by the gate.
                let has_passed = lifecycle::standing::has_passed(desk.project, &id)?;
                if let Some(following) = rest.next() {
                    let command = format!(
                        "wade implement {following} --base {}",
                        base.as_deref().unwrap_or_default()
                    );
                    next = (has_passed
                        && ask::confirm(&format!("Go on with task {following}?"), true)?)
                    .then_some(following);
                    next.is_none().then(|| tell(&format!("To go on: {command}")));
                }
            }
            Ok(())
        })
    }
}

/// Makes a task of a plan. One that `has_branch` already gets no draft, and holds the whole plan.
pub async fn from_plan(desk: &Desk<'_>, path: &Path, has_branch: bool) -> Result<TaskId> {
    let plan = PlanFile::read(path);
    if !plan.is_valid() {
        return Err(Error::failed(format!("`{}` is not a valid plan", path.display()))
            .detail(plan.errors.join("\n")));
    }
    let task = if has_branch {
        let new =
            crate::tasks::NewTask::new(&desk.project.config, &plan.title, plan.body, Vec::new())?;
        services::provider(desk.project, desk.cancel).await?.create(&new).await?
    } else {
        Planner::new(desk.project, desk.cancel).await?.create(&plan).await?
    };
    tell(&format!("Created task #{}: {}", task.id, task.title));
    Ok(task.id)
}

/// Makes the worktree ready and, unless only its path is wanted, works in it.
pub async fn start(
    desk: &Desk<'_>,
    id: &TaskId,
    base: Option<String>,
    flags: &LaunchFlags,
) -> Result<Option<TaskReport>> {
    let only_path = flags.cd || enclosing_session().is_some();
    if !flags.cd {
        attend::refuse_inside_agent()?;
    }
    let task = services::provider(desk.project, desk.cancel).await?.read_one(id).await?;
    if task.is_tracking() {
        if flags.cd
            || !ask::confirm(
                &format!("Task {id} is a tracking issue. Start its tasks as a batch?"),
                true,
            )?
        {
            return Err(Error::failed(format!(
                "task {id} is a tracking issue, and has no worktree of its own"
            ))
            .next(format!("wade implement-batch {id}")));
        }
        return Box::pin(implement_batch::start(desk, vec![id.clone()], flags))
            .await
            .map(|()| None);
    }
    if !only_path {
        // Before anything is made, so that a wrong tool costs nothing.
        Agent::for_command(desk.project, Command::Implement, &flags.profile, true, None)
            .and_then(|agent| if ask::is_possible() { Ok(()) } else { agent.check_installed() })?;
    }

    let mut options = Options { base, ..flags.options(false) };
    let (mut report, mut seen) = match desk.reach(Target::Enter, id, &options).await {
        Err(error)
            if error.transient
                && error.kind == crate::error::Kind::Blocked
                && !flags.profile.yolo
                && ask::confirm(&format!("Task {id}: {}. Go on?", error.message), false)? =>
        {
            options.attended.may_retarget = true;
            desk.reach(Target::Enter, id, &options).await?
        }
        entered => entered?,
    };
    let Some(checkout) = seen.checkout.clone().filter(|_| !seen.has_landed) else {
        tell(&format!("Task {id} is finished: {}.", report.result));
        return if flags.cd {
            Err(Error::failed(format!("task {id} needs no worktree")))
        } else {
            Ok(None)
        };
    };
    if only_path {
        output::bytes(&[checkout.root.as_os_str().as_encoded_bytes(), b"\n"].concat());
        return Ok(Some(report));
    }
    if !is_planned(&seen) && !flags.resume {
        warn(&format!("task {id} has no plan"));
        if ask::pick("How do you want to go on?", &["Implement it as it is", "Plan it first"])? == 1
        {
            Box::pin(plan::start(desk, Some(id), flags, false)).await?;
            (report, seen) = desk.reach(Target::Enter, id, &options).await?;
        }
    }
    if flags.hands_off(desk, &["implement", id.as_str()])? {
        return Ok(Some(report));
    }
    let subject = Subject::Implementation { task: &seen.task, planned: is_planned(&seen) };
    work(desk, (&report, &seen), Session::Implementation, &subject, flags, |_| {}).await?;
    follow_up::offer(desk, id, flags).await?;
    Ok(Some(report))
}

fn is_planned(seen: &Seen) -> bool {
    let task = &seen.task;
    task.plan.as_ref().is_some_and(|plan| plan.trim() != task.body.trim())
        || task.complexity().is_some()
        || task.labels.iter().any(|label| label.starts_with("planned-by:"))
}

/// The person's agent, from its first prompt to its end. `adjust` has the last word on its profile.
pub async fn work(
    desk: &Desk<'_>,
    (report, seen): (&TaskReport, &Seen),
    session: Session,
    subject: &Subject<'_>,
    flags: &LaunchFlags,
    adjust: impl FnOnce(&mut Agent),
) -> Result<()> {
    let (project, task, checkout) =
        (desk.project, &seen.task, seen.checkout.as_ref().expect("the worktree is ready"));
    let (mut profile, mut resume): (_, Option<Resume>) = (flags.profile.clone(), None);
    if flags.resume {
        let last = crate::attended::launch::last_conversation(project, seen)?
            .filter(|(tool, _)| profile.ai.as_ref().is_none_or(|named| named == tool));
        last.is_none().then(|| warn("there is no conversation to continue, so a new one starts"));
        (profile.ai, resume) = last
            .map_or((profile.ai, None), |(tool, conversation)| (Some(tool), Some(conversation)));
    }
    let (typed, role) = if session == Session::Implementation {
        ("implement", Role::Implement)
    } else {
        ("review pr-comments", Role::Address)
    };
    let mut agent = desk.agent(
        session.command(),
        &profile,
        task.complexity(),
        &format!("wade {typed} {}", task.id),
    )?;
    adjust(&mut agent);
    let bindings =
        resolve::session(project, Some(&checkout.root), session, &SkillFlags::default())?;
    let warning = seen.behind.as_ref().map(|why| {
        format!("Warning: this branch is behind its base, since {why}. Sync it first.\n\n")
    });
    let opening = if resume.is_some() {
        warning.unwrap_or_default()
    } else {
        warning.unwrap_or_default() + &prompt::launch(subject, &bindings.work)
    };

    if ask::is_possible() {
        console::Term::stderr().set_title(format!(
            "wade {typed} #{} — {}",
            task.id,
            crate::text::start_of(&literal(&task.title), 50)
        ));
    }
    let session = TaskSession {
        project,
        agent: &agent,
        seen,
        checkout,
        base: report.base.as_deref().unwrap_or_default(),
        role,
    };
    match session.run(&opening, resume, desk.cancel, &warn).await? {
        Attended::Opened => {
            output::data(format!(
                "{} is open. Give its agent this prompt:\n\n{}",
                agent.profile.tool,
                output::format::literal_lines(&opening)
            ));
            ask::confirm("Has the session finished?", true)?;
        }
        Attended::Ended { .. } if desk.cancel.is_cancelled() => return Err(Error::interrupted()),
        Attended::Ended { exit, .. } if !exit.success() => {
            return Err(Error::failed(format!("{} {exit}", agent.profile.tool))
                .next(format!("wade {typed} {} --resume", task.id)));
        }
        Attended::Ended { .. } => {}
    }
    Ok(())
}
