//! A person's agent on a task: the flags that ask for one, and its session from first prompt to end.

use clap::Args;

use super::profile::Proposal;
use crate::agents::Role;
use crate::agents::attended::{Visit, enclosing_session};
use crate::cli::app::{App, tell};
use crate::cli::ask;
use crate::cli::output::format::{literal, literal_lines};
use crate::cli::output::{self, Progress, warn};
use crate::config::{Permission, ProfileFlags};
use crate::engine::Options;
use crate::error::{Cause, Error, Result};
use crate::skills::prompt::{self, Subject};
use crate::skills::{SessionKind, SkillFlags, resolve};
use crate::steps::session::attend::{self, Attend};
use crate::steps::shared::terminal;
use crate::targets::session::{self, EnterRequest, Entered, Reached};
use crate::tasks::TaskId;
use crate::text;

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
    /// What `--effort none` stands for: the tool's own effort, whatever the config says.
    #[arg(long, hide = true)]
    pub default_effort: bool,
    #[command(flatten)]
    pub skills: SkillFlags,
    #[command(flatten)]
    pub profile: ProfileFlags,
}

impl LaunchFlags {
    pub fn with(profile: ProfileFlags) -> Self {
        Self { profile, ..Self::default() }
    }

    /// `words` and these flags, as the arguments of another wade.
    pub fn after(&self, words: &[&str]) -> Vec<String> {
        let skills = &self.skills;
        let switches = [
            ("--refresh-skills", skills.refresh_skills),
            ("--resume", self.resume),
            ("--default-effort", self.default_effort),
        ];
        let mut arguments: Vec<_> = words.iter().map(|&word| word.to_owned()).collect();
        arguments.extend(self.profile.arguments());
        arguments.extend(skills.skill.iter().map(|name| format!("--skill={name}")));
        arguments.extend(skills.review_skill.iter().map(|name| format!("--review-skill={name}")));
        arguments.extend(switches.iter().filter(|(_, set)| *set).map(|(flag, _)| flag.to_string()));
        arguments
    }

    /// Whether the worktree's path is wanted in place of a launch, as it is inside an AI tool.
    pub fn wants_only_path(&self) -> bool {
        self.cd || enclosing_session().is_some()
    }

    /// Runs wade with `words` and these flags in a new window if asked to, and says whether it did.
    pub async fn hands_off(&self, app: &App<'_>, words: &[&str]) -> Result<bool> {
        if !self.detach {
            return Ok(false);
        }
        let Some(opener) = terminal::opener(&app.project.config) else {
            warn("no terminal can be opened here, so the session starts in this one");
            return Ok(false);
        };
        let title = format!("wade {}", words.join(" "));
        terminal::open(&opener, &title, &app.project.repo.main.root, &self.after(words)).await?;
        tell(&format!("`{title}` has its own window."));
        Ok(true)
    }
}

/// Makes a task's worktree ready. `None`, and says so, if the task is finished.
pub async fn enter(
    app: &App<'_>,
    id: &TaskId,
    session: SessionKind,
    base: Option<String>,
    flags: &LaunchFlags,
) -> Result<Option<Entered>> {
    let subject = session::Subject { id: id.clone(), branch: None };
    let options = Options { base, profile: flags.profile.sandbox_only(), ..Options::default() };
    let mut may_move_work = false;
    loop {
        let request = EnterRequest { session, skills: flags.skills.clone(), may_move_work };
        let enter = async |run: &_| session::enter(run, &subject, request).await;
        match app.perform(options.clone(), Progress::Brief, enter).await {
            Ok(Reached::At(entered)) => return Ok(Some(entered)),
            Ok(Reached::Finished(how)) => {
                tell(&format!("Task {id} is finished: {how}."));
                return Ok(None);
            }
            // The graph stops before it moves work to another base, and goes on if the person agrees.
            Err(error)
                if error.is(Cause::Unconfirmed)
                    && flags.profile.permission != Some(Permission::Yolo)
                    && ask::confirm(&format!("Task {id}: {}. Go on?", error.message), false)? =>
            {
                may_move_work = true;
            }
            Err(error) => return Err(error),
        }
    }
}

/// Runs the session on `subject`, and says whether it is over. An editor's may not be.
pub async fn work(
    app: &App<'_>,
    Entered { head, behind }: &Entered,
    subject: &Subject<'_>,
    flags: &LaunchFlags,
) -> Result<bool> {
    let (project, task) = (app.project, &head.task);
    let (session, role, typed) = match subject {
        Subject::Comments { .. } => {
            (SessionKind::ReviewPrComments, Role::Address, "review pr-comments")
        }
        _ => (SessionKind::Implementation, Role::Implement, "implement"),
    };
    let again = format!("wade {typed} {}", task.id);

    let mut profile = flags.profile.clone();
    let mut last = None;
    if flags.resume {
        last = attend::last_conversation(project, &task.id, head.pull.as_deref())?;
    }
    if let Some((tool, _)) = &last {
        profile.ai.get_or_insert_with(|| tool.clone());
    }
    let proposal = Proposal {
        command: session.command(),
        typed: &again,
        flags: profile,
        complexity: task.complexity(),
        default_effort: flags.default_effort,
    };
    let agent = proposal.settle(project)?;
    let tool = &agent.profile.tool;
    let resume = last.filter(|(used, _)| used == tool).map(|(_, conversation)| conversation);
    if flags.resume && resume.is_none() {
        warn(&format!("{tool} has no conversation to continue, so a new one starts"));
    }

    let mut opening = String::new();
    if let Some(why) = behind {
        opening +=
            &format!("Warning: this branch is behind its base, since {why}. Sync first.\n\n");
    }
    if resume.is_none() {
        let frozen =
            resolve::session(project, Some(head.workspace().root()), session, &Default::default())?;
        opening += &prompt::launch(subject, &frozen.work);
    }
    if ask::is_possible() {
        let title = text::start_of(&literal(&task.title), 50);
        console::Term::stderr().set_title(format!("wade {typed} #{} — {title}", task.id));
    }

    let step = Attend { agent: agent.clone(), role, prompt: opening.clone(), resume };
    let attend = async |run: &_| session::attend(run, head, step).await;
    match app.perform(Options::default(), Progress::Quiet, attend).await? {
        Visit::Opened => {
            tell(&format!("{tool} is open. Give its agent this prompt:"));
            output::data(literal_lines(&opening));
            ask::confirm("Has the session finished?", false)
        }
        Visit::Ended { .. } if app.cancel.is_cancelled() => Err(Error::interrupted()),
        Visit::Ended { exit, .. } if !exit.success() => {
            Err(Error::failed(format!("{tool} {exit}")).next(format!("{again} --resume")))
        }
        Visit::Ended { .. } => Ok(true),
    }
}
