//! Settling on the tool, model, effort and permission mode of a launch.

use clap::ValueEnum;

use crate::agents;
use crate::cli::app::tell;
use crate::cli::ask;
use crate::cli::output;
use crate::cli::output::warn;
use crate::config::{Command, Complexity, ProfileFlags};
use crate::error::Result;
use crate::project::Project;
use crate::sandbox::parent::Parent;
use crate::steps::agent::Agent;

pub struct Proposal<'a> {
    pub command: Command,
    /// The command line that would start it again.
    pub typed: &'a str,
    pub flags: ProfileFlags,
    pub complexity: Option<Complexity>,
    /// Leave the effort to the tool, whatever the config says.
    pub default_effort: bool,
}

impl Proposal<'_> {
    /// The agent, shown, and changed if the person wants to.
    pub fn settle(mut self, project: &Project) -> Result<Agent> {
        let is_asked = ask::is_possible() && !self.names_everything();
        let agent = loop {
            let mut agent =
                Agent::for_command(project, self.command, &self.flags, true, self.complexity)?;
            if self.default_effort {
                agent.profile.effort = self.flags.effort.and(agent.profile.effort);
            }
            agent.warnings.iter().for_each(|warning| warn(warning));
            if !is_asked || !self.offer_changes(project, &agent)? {
                break agent;
            }
        };
        agent.check_installed()?;
        if let Some(conflict) = Parent::detect().conflict(&agent.profile, self.typed) {
            output::note(output::error("warning", &conflict));
        }
        if !is_asked {
            tell(&format!("Starting {}.", agent.profile));
        }
        Ok(agent)
    }

    fn names_everything(&self) -> bool {
        let flags = &self.flags;
        let has_effort = flags.effort.is_some() || self.default_effort;
        flags.ai.is_some() && flags.model.is_some() && has_effort && flags.permission.is_some()
    }

    /// Says whether the person changed something.
    fn offer_changes(&mut self, project: &Project, agent: &Agent) -> Result<bool> {
        let start = format!("Start {}", agent.profile);
        let choices = [
            start.as_str(),
            "Change the tool",
            "Change the model",
            "Change the effort",
            "Change the permission mode",
        ];
        match ask::pick("Ready to launch:", &choices)? {
            0 => return Ok(false),
            1 => self.flags.ai = Some(pick_tool(project)?),
            2 => {
                let model = agent.profile.model.as_deref().unwrap_or_default();
                self.flags.model = Some(ask::text("Model (empty for the tool's own)", model)?);
            }
            3 => self.flags.effort = Some(pick_value("Effort")?),
            _ => self.flags.permission = Some(pick_value("Permission mode")?),
        }
        Ok(true)
    }
}

fn pick_tool(project: &Project) -> Result<String> {
    let installed =
        agents::built_in().into_iter().filter(|tool| which::which(tool.program()).is_ok());
    let mut names: Vec<&str> = project.config.tools.keys().map(String::as_str).collect();
    names.extend(installed.filter_map(|tool| tool.built_in_name()));
    Ok(names[ask::pick("Tool", &names)?].to_owned())
}

fn pick_value<T: ValueEnum + ToString>(question: &str) -> Result<T> {
    let names: Vec<_> = T::value_variants().iter().map(ToString::to_string).collect();
    Ok(T::value_variants()[ask::pick(question, &names)?].clone())
}
