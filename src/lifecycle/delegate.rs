//! Asking an agent one question, outside any task's chain: a plan review, dependencies, a batch.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use wade_graph::CancellationToken;

use super::attended::Mode;
use super::run::Limits;
use super::{Agent, Options};
use crate::agents::attended::{self, Attended};
use crate::agents::{Failure, Finding, Hooks, Product, Request, Role, Verdict, headless};
use crate::config::{Command, Effort, Profile, ProfileFlags};
use crate::error::{Context, Error, Result};
use crate::files::TextFile;
use crate::git::Settings;
use crate::process::Exit;
use crate::project::Project;
use crate::sandbox::Confinement;
use crate::state::logs;
use crate::{files, text};

pub struct Delegate<'a> {
    pub project: &'a Project,
    pub command: Command,
    pub flags: &'a ProfileFlags,
    /// What the agent may read.
    pub directory: &'a Path,
    pub cancel: &'a CancellationToken,
    /// Hears of the launch, and of anything odd about it.
    pub tell: &'a dyn Fn(&str),
}

/// What came of a question.
#[derive(Clone, Debug)]
pub enum Said {
    /// The question itself, for the caller to answer.
    Prompt(String),
    Result(String),
}

/// The configured limit, or one that grows with the prompt and the effort.
pub fn time_limit(profile: &Profile, bytes: usize) -> Duration {
    let factor = match profile.effort {
        Some(Effort::High) => 1.5,
        Some(Effort::Xhigh | Effort::Max) => 1.75,
        _ => 1.0,
    };
    let seconds = ((600.0 + (0.0075 * bytes as f64).round()) * factor).round().min(1500.0);
    profile.timeout.unwrap_or(Duration::from_secs_f64(seconds))
}

impl Mode {
    /// The mode of `command`. With no terminal to show a tool in, it runs headless.
    pub fn of(project: &Project, command: Command, named: Option<Self>, default: Self) -> Self {
        match named.or(Self::configured(command.settings(&project.config).1)).unwrap_or(default) {
            Self::Interactive if named.is_none() && !std::io::stdin().is_terminal() => {
                Self::Headless
            }
            mode => mode,
        }
    }
}

impl Delegate<'_> {
    /// `prompt` makes the question from the time allowed and the file to answer in.
    pub async fn ask(
        &self,
        mode: Mode,
        prompt: impl Fn(Option<Duration>, Option<&Path>) -> String,
    ) -> Result<Said> {
        let answer = match mode {
            Mode::Prompt => return Ok(Said::Prompt(prompt(None, None))),
            Mode::Interactive => {
                self.interactively(&self.agent(true)?, |file| prompt(None, Some(file))).await?
            }
            Mode::Headless => {
                self.headless(&self.agent(false)?, |limit| prompt(Some(limit), None)).await?
            }
        };
        if answer.trim().is_empty() {
            Err(Error::failed("the agent gave no answer"))
        } else {
            Ok(Said::Result(answer))
        }
    }

    pub fn agent(&self, attended: bool) -> Result<Agent> {
        let agent = Agent::for_command(self.project, self.command, self.flags, attended, None)?;
        agent.check_installed().map(|()| agent)
    }

    fn request<'r>(&'r self, agent: &'r Agent, prompt: &'r str) -> Request<'r> {
        let role = if self.command == Command::Deps { Role::Deps } else { Role::Review };
        agent.warnings.iter().for_each(|warning| (self.tell)(warning));
        Request {
            product: Product::Text,
            ..Request::new(
                role,
                &agent.profile,
                self.directory,
                &self.project.repo.main.root,
                prompt,
            )
        }
    }

    async fn confinement(&self, limits: &Limits<'_>, agent: &Agent) -> Result<Confinement> {
        limits.unattended(&Settings::read(&self.project.repo.git()).await?, agent.profile.sandbox)
    }

    async fn headless(&self, agent: &Agent, prompt: impl Fn(Duration) -> String) -> Result<String> {
        let (options, profile) = (Options::default(), &agent.profile);
        let (limits, mut limit) = (
            Limits::new(self.project, &options),
            time_limit(profile, prompt(Duration::ZERO).len()),
        );
        let mut may_retry = profile.timeout.is_none();
        (self.tell)(&format!(
            "Asking {profile}. It may take {} s.",
            limit.mul_f64(if may_retry { 2.5 } else { 1.0 }).as_secs()
        ));
        let mut log = logs::open(
            self.project.state.checkout_file(&self.project.repo.main, "logs"),
            self.command.settings(&self.project.config).0,
        );
        loop {
            let prompt = prompt(limit);
            let request = Request {
                confinement: Some(self.confinement(&limits, agent).await?),
                ..self.request(agent, &prompt)
            };
            let outcome =
                headless::run(&*agent.tool, &request, limit, self.cancel, &mut log, &mut |_| {})
                    .await?;
            let failed = |did: String, output: String| {
                Err(Error::failed(format!("{} {did}", profile.tool))
                    .detail(text::last_lines(text::end_of(&output, 4000), 20)))
            };
            return match (outcome.tampering, outcome.exit, outcome.reply.failure) {
                (Some(error), ..) => Err(error),
                (_, Exit::Cancelled, _) => Err(Error::interrupted()),
                (_, Exit::TimedOut(_), _) if may_retry => {
                    (limit, may_retry) = (limit.mul_f64(1.5), false);
                    continue;
                }
                (_, _, Some(Failure::Quota(why))) => {
                    Err(Error::paused(format!("{} is out of quota: {why}", profile.tool)))
                }
                (
                    _,
                    _,
                    Some(
                        Failure::Login(why)
                        | Failure::Budget(why)
                        | Failure::TooLong(why)
                        | Failure::Other(why),
                    ),
                ) => failed(format!("failed: {why}"), log.take_tail()),
                (_, Exit::Code(0), None) => {
                    Ok(match outcome.reply.answer.as_ref().and_then(Verdict::from_answer) {
                        Some(verdict) if verdict.findings.is_empty() => "No findings.".into(),
                        Some(verdict) => Finding::list(&verdict.findings),
                        None => outcome.reply.summary,
                    })
                }
                (_, exit, None) => failed(exit.to_string(), log.take_tail()),
            };
        }
    }

    /// Runs the tool in this terminal, and returns what it wrote to the file that `prompt` names.
    pub async fn interactively(
        &self,
        agent: &Agent,
        prompt: impl Fn(&Path) -> String,
    ) -> Result<String> {
        let (options, scratch) =
            (Options::default(), tempfile::tempdir().could_not("create a temp directory")?);
        let (question, answer) =
            (scratch.path().join("question.md"), scratch.path().join("answer.md"));
        // In a file, since an attended prompt is one argument and a diff is too long for that.
        files::ensure(&question, prompt(&answer).as_bytes())?;
        let opening = format!(
            "Read `{}` and do what it says. Write your answer to `{}`.",
            question.display(),
            answer.display()
        );
        let (limits, mut request) =
            (Limits::new(self.project, &options), self.request(agent, &opening));
        if agent.profile.sandbox {
            request.confinement =
                Some(self.confinement(&limits, agent).await?.granting([scratch.path().to_owned()]));
        }
        request.hooks = Some(
            Hooks::reading(&self.project.config, self.directory)?
                .writable([scratch.path().to_owned()]),
        );
        request.variables.push(("WADE_ANSWER_FILE", answer.to_string_lossy().into_owned()));
        (self.tell)(&format!("Starting {}.", agent.profile));
        if let Attended::Ended { exit: Exit::Cancelled, .. } =
            attended::run(&*agent.tool, &request, false, self.cancel, self.tell).await?
        {
            return Err(Error::interrupted());
        }
        let written =
            TextFile::read(&answer)?.map(|file| file.text).filter(|text| !text.trim().is_empty());
        written.ok_or_else(|| {
            Error::failed(format!(
                "{} wrote no answer, so nothing was reviewed",
                agent.profile.tool
            ))
        })
    }
}
