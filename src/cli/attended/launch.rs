//! A person's agent on a task: the flags that ask for one, and its session from first prompt to end.

use clap::Args;

use super::desk::{Desk, tell};
use super::profile::Proposal;
use crate::agents::Role;
use crate::agents::attended::{Visit, enclosing_session};
use crate::attended::task_session::{self, TaskSession};
use crate::attended::terminal;
use crate::cli::ask;
use crate::cli::output::format::{literal, literal_lines};
use crate::cli::output::{self, warn};
use crate::config::ProfileFlags;
use crate::error::{Error, Result};
use crate::lifecycle::request::attended::Attended;
use crate::lifecycle::{Options, Seen, TaskReport};
use crate::skills::prompt::{self, Subject};
use crate::skills::{SessionKind, SkillFlags, resolve};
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

    /// What the graph is asked for before a session of this kind.
    pub fn options(&self, session: SessionKind) -> Options {
        let attended = Attended {
            on_comments: session == SessionKind::ReviewPrComments,
            skills: self.skills.clone(),
            ..Default::default()
        };
        Options { profile: self.profile.sandbox_only(), attended, ..Options::default() }
    }

    /// Whether the worktree's path is wanted in place of a launch, as it is inside an AI tool.
    pub fn wants_only_path(&self) -> bool {
        self.cd || enclosing_session().is_some()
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
        let title = format!("wade {}", words.join(" "));
        terminal::open(&opener, &title, &desk.project.repo.main.root, &self.after(words))?;
        tell(&format!("`{title}` has its own window."));
        Ok(true)
    }
}

/// Runs the session on `subject`, and says whether it is over. An editor's may not be.
pub async fn work(
    desk: &Desk<'_>,
    report: &TaskReport,
    seen: &Seen,
    subject: &Subject<'_>,
    flags: &LaunchFlags,
) -> Result<bool> {
    let (project, task) = (desk.project, &seen.task);
    let checkout = seen.checkout.as_ref().expect("the worktree is ready");
    let (session, role, typed) = match subject {
        Subject::Comments { .. } => {
            (SessionKind::ReviewPrComments, Role::Address, "review pr-comments")
        }
        _ => (SessionKind::Implementation, Role::Implement, "implement"),
    };
    let again = format!("wade {typed} {}", task.id);

    let mut profile = flags.profile.clone();
    let last = if flags.resume { task_session::last_conversation(project, seen)? } else { None };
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
    if let Some(why) = &seen.behind {
        opening +=
            &format!("Warning: this branch is behind its base, since {why}. Sync first.\n\n");
    }
    if resume.is_none() {
        let frozen = resolve::session(project, Some(&checkout.root), session, &Default::default())?;
        opening += &prompt::launch(subject, &frozen.work);
    }
    if ask::is_possible() {
        let title = text::start_of(&literal(&task.title), 50);
        console::Term::stderr().set_title(format!("wade {typed} #{} — {title}", task.id));
    }

    let base = report.base.as_deref().unwrap_or_default();
    let session = TaskSession { project, agent: &agent, seen, checkout, base, role };
    match session.run(&opening, resume, desk.cancel, &warn).await? {
        Visit::Opened => {
            tell(&format!("{tool} is open. Give its agent this prompt:"));
            output::data(literal_lines(&opening));
            ask::confirm("Has the session finished?", false)
        }
        Visit::Ended { .. } if desk.cancel.is_cancelled() => Err(Error::interrupted()),
        Visit::Ended { exit, .. } if !exit.success() => {
            Err(Error::failed(format!("{tool} {exit}")).next(format!("{again} --resume")))
        }
        Visit::Ended { .. } => Ok(true),
    }
}
