//! What the attended commands share: asking the graph for one task, and settling on an agent.

use clap::ValueEnum;
use wade_graph::CancellationToken;

use super::ask;
use crate::agents;
use crate::agents::attended::enclosing_session;
use crate::config::{Command, Effort, Permission, ProfileFlags};
use crate::error::{Error, Result};
use crate::lifecycle::{self, Agent, Options, Seen, Target, TaskReport};
use crate::output::{self, Progress, format::literal};
use crate::project::Project;
use crate::sandbox::parent::Parent;
use crate::tasks::{Complexity, TaskId};

/// A command of wade-cli's, with its project. There, only a wrong command line is exit 2.
pub fn run<T>(work: impl AsyncFnOnce(&Desk<'_>) -> Result<T>) -> Result<T> {
    let project = Project::open().map_err(Error::into_failure)?;
    super::runtime::block_on(async |cancel| work(&Desk { project: &project, cancel }).await)
        .map_err(Error::into_failure)
}

pub struct Desk<'a> {
    pub project: &'a Project,
    pub cancel: &'a CancellationToken,
}

pub fn warn(warning: &str) {
    output::note(output::warning(warning));
}

pub fn tell(words: &str) {
    output::note(literal(words));
}

impl Desk<'_> {
    /// Runs `target` for one task. The report holds the error, if it did not get there.
    pub async fn graph(
        &self,
        target: Target,
        id: &TaskId,
        options: &Options,
    ) -> Result<(TaskReport, Seen)> {
        let progress = if target == Target::Done { Progress::new(false) } else { Progress::Brief };
        let observer = |event: lifecycle::Event<'_>| progress.observe(event);
        let summary = progress
            .show(lifecycle::run_tasks(
                self.project,
                target,
                &vec![id.clone()].into(),
                options,
                self.cancel,
                &observer,
            ))
            .await?;
        let report = summary
            .tasks
            .into_iter()
            .next()
            .and_then(|mut report| Some((*report.seen.take()?, report)));
        let (seen, report) = report.ok_or_else(|| {
            Error::failed(format!("task {id} is a tracking issue with no open task"))
        })?;
        Ok((report, seen))
    }

    /// Like [`Desk::graph`], where stopping short is the command's failure.
    pub async fn reach(
        &self,
        target: Target,
        id: &TaskId,
        options: &Options,
    ) -> Result<(TaskReport, Seen)> {
        match self.graph(target, id, options).await? {
            (TaskReport { error: Some(error), next, .. }, _) => Err(Error { next, ..error }),
            reached => Ok(reached),
        }
    }

    /// The agent for an attended `command`, shown, and changed if the person wants to.
    ///
    /// `typed` is the command line that would start it again.
    pub fn agent(
        &self,
        command: Command,
        flags: &ProfileFlags,
        complexity: Option<Complexity>,
        typed: &str,
    ) -> Result<Agent> {
        let is_settled = flags.ai.is_some()
            && flags.model.is_some()
            && flags.effort.is_some()
            && flags.permission().is_some();
        let mut flags = flags.clone();
        loop {
            let agent = Agent::for_command(self.project, command, &flags, true, complexity)?;
            agent.warnings.iter().for_each(|warning| warn(warning));
            let start = format!("Start {}", agent.profile);
            let choices = [
                start.as_str(),
                "Change the tool",
                "Change the model",
                "Change the effort",
                "Change the permission mode",
            ];
            match if is_settled { 0 } else { ask::pick("Ready to launch", &choices)? } {
                0 => {
                    agent.check_installed()?;
                    Parent::detect()
                        .conflict(&agent.profile, typed)
                        .inspect(|conflict| output::note(output::error("warning", conflict)));
                    tell(&format!("Starting {}.", agent.profile));
                    return Ok(agent);
                }
                1 => {
                    let installed = agents::built_in()
                        .into_iter()
                        .filter(|tool| which::which(tool.program()).is_ok())
                        .filter_map(|tool| tool.built_in_name());
                    let names: Vec<&str> = self
                        .project
                        .config
                        .tools
                        .keys()
                        .map(String::as_str)
                        .chain(installed)
                        .collect();
                    flags.ai = Some(names[ask::pick("Tool", &names)?].to_owned());
                }
                2 => {
                    flags.model = Some(ask::text(
                        "Model (empty for the tool's own)",
                        agent.profile.model.as_deref().unwrap_or_default(),
                    )?)
                }
                3 => flags.effort = Some(pick_value::<Effort>("Effort")?),
                _ => flags.permission_mode = Some(pick_value::<Permission>("Permission mode")?),
            }
        }
    }
}

fn pick_value<T: ValueEnum + ToString>(question: &str) -> Result<T> {
    let names: Vec<_> = T::value_variants().iter().map(ToString::to_string).collect();
    Ok(T::value_variants()[ask::pick(question, &names)?].clone())
}

/// Refuses a command that starts agents when it is typed inside one that wade started.
pub fn refuse_inside_agent() -> Result<()> {
    match enclosing_session()
        .filter(|_| std::env::var_os(crate::sandbox::environment::INSIDE_AGENT).is_some())
    {
        Some(_) => Err(Error::refused("an agent that wade started cannot start more agents")),
        None => Ok(()),
    }
}
