//! Asking an agent one question, outside any task's chain: a plan review, dependencies, a batch.

use std::io::IsTerminal;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use wade_graph::CancellationToken;

use super::allowance::Allowance;
use super::choice::Agent;
use crate::agents::attended::{self, Visit};
use crate::agents::{Failure, Finding, Hooks, Product, Request, Role, Verdict, headless};
use crate::config::{Command, Mode, ProfileFlags};
use crate::error::{Context, Error, Result};
use crate::files::TextFile;
use crate::process::Exit;
use crate::project::Project;
use crate::sandbox::Confinement;
use crate::skills::{Binding, Delegation, prompt};
use crate::state::logs;
use crate::tasks::Task;
use crate::workspace::Limits;
use crate::{files, text};

pub struct Delegate<'a> {
    pub project: &'a Rc<Project>,
    pub command: Command,
    pub flags: &'a ProfileFlags,
    /// What the agent may read.
    pub directory: &'a Path,
    pub cancel: &'a CancellationToken,
    /// Hears of the launch, and of anything odd about it.
    pub tell: &'a dyn Fn(&str),
}

pub struct Question<'a> {
    pub delegation: Delegation,
    pub methods: &'a Binding,
    /// The plan, the change or the tasks.
    pub input: &'a str,
}

/// What came of a question.
#[derive(Clone, Debug)]
pub enum Answer {
    /// The question itself, for the caller to answer.
    Prompt(String),
    Given(String),
}

impl Answer {
    pub fn text(&self) -> &str {
        let (Self::Prompt(text) | Self::Given(text)) = self;
        text
    }

    pub fn no_change() -> Self {
        Self::Given("There is no change to review.".into())
    }

    /// The answer of a review that the config has switched off.
    pub fn if_switched_off(project: &Project, command: Command) -> Option<Self> {
        let (name, settings) = command.settings(&project.config);
        let is_off = settings.enabled == Some(false);
        is_off.then(|| Self::Given(format!("This review is switched off by `ai.{name}.enabled`.")))
    }
}

/// Some tasks, as an agent is given them.
pub fn describe(tasks: &[Task]) -> String {
    let section = |task: &Task| format!("## Task {}: {}\n\n{}", task.id, task.title, task.text());
    text::join(tasks.iter().map(section), "\n\n")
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
    pub async fn ask(&self, mode: Mode, question: &Question<'_>) -> Result<Answer> {
        let Question { delegation, input, .. } = *question;
        let methods = &question.methods.methods(&self.project.repo.main.root);
        let prompt = |budget, answer_file: Option<&Path>| {
            prompt::delegation(&prompt::Request { delegation, methods, input, budget, answer_file })
        };
        let answer = match mode {
            Mode::Prompt => return Ok(Answer::Prompt(prompt(None, None))),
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
            Ok(Answer::Given(answer))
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

    async fn confinement(&self, limits: &Limits, agent: &Agent) -> Result<Confinement> {
        limits.unattended(&self.project.repo.settings().await?, agent.profile.sandbox)
    }

    async fn headless(&self, agent: &Agent, prompt: impl Fn(Duration) -> String) -> Result<String> {
        let profile = &agent.profile;
        let limits = Limits::new(self.project);
        let mut allowance = Allowance::new(profile, prompt(Duration::ZERO).len());
        (self.tell)(&format!(
            "Asking {profile}. It may take {} s.",
            allowance.at_worst().as_secs()
        ));
        let (name, _) = self.command.settings(&self.project.config);
        let directory = self.project.state.checkout_file(&self.project.repo.main, "logs");
        let mut log = logs::open(directory, name);
        let outcome = loop {
            let (limit, prompt) = (allowance.limit, prompt(allowance.limit));
            let mut request = self.request(agent, &prompt);
            request.confinement = Some(self.confinement(&limits, agent).await?);
            let outcome =
                headless::run(&*agent.tool, &request, limit, self.cancel, &mut log, &mut |_| {})
                    .await?;
            if let Some(error) = outcome.tampering {
                return Err(error);
            }
            if !(matches!(outcome.exit, Exit::TimedOut(_)) && allowance.extend()) {
                break outcome;
            }
        };

        let (tool, reply) = (&profile.tool, outcome.reply);
        let did = match (outcome.exit, reply.failure) {
            (Exit::Cancelled, _) => return Err(Error::interrupted()),
            (_, Some(Failure::Quota(why))) => {
                return Err(Error::paused(format!("{tool} is out of quota: {why}")));
            }
            (_, Some(Failure::Login(why) | Failure::Budget(why))) => format!("failed: {why}"),
            (_, Some(Failure::TooLong(why) | Failure::Other(why))) => format!("failed: {why}"),
            (Exit::Code(0), None) => {
                return Ok(match reply.answer.as_ref().and_then(Verdict::from_answer) {
                    Some(verdict) if verdict.findings.is_empty() => "No findings.".into(),
                    Some(verdict) => Finding::list(&verdict.findings),
                    None => reply.summary,
                });
            }
            (exit, None) => exit.to_string(),
        };
        let output = text::ending(&log.take_tail());
        Err(Error::failed(format!("{tool} {did}")).detail(output))
    }

    /// Runs the tool in this terminal, and returns what it wrote to the file that `prompt` names.
    pub async fn interactively(
        &self,
        agent: &Agent,
        prompt: impl Fn(&Path) -> String,
    ) -> Result<String> {
        let scratch = tempfile::tempdir().could_not("create a temp directory")?;
        let (question, answer) =
            (scratch.path().join("question.md"), scratch.path().join("answer.md"));
        // In a file, since an attended prompt is one argument and a diff is too long for that.
        files::ensure(&question, prompt(&answer).as_bytes())?;
        let opening = format!(
            "Read `{}` and do what it says. Write your answer to `{}`.",
            question.display(),
            answer.display()
        );

        let limits = Limits::new(self.project);
        let mut request = self.request(agent, &opening);
        if agent.profile.sandbox {
            request.confinement =
                Some(self.confinement(&limits, agent).await?.granting([scratch.path().to_owned()]));
        }
        request.hooks = Some(
            Hooks::reading(&self.project.config, self.directory)?
                .writable([scratch.path().to_owned()]),
        );
        request.variables.push(("WADE_ANSWER_FILE", answer.to_string_lossy().into_owned()));
        (self.tell)(&format!("Starting {}. Exit it once it has answered.", agent.profile));
        if let Visit::Ended { exit: Exit::Cancelled, .. } =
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
