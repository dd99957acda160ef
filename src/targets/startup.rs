//! What an unattended run makes sure of, and says, before its graph starts.

use super::prepare::{self, Prepared};
use super::selection::Selection;
use crate::config::{Command, Profile};
use crate::engine::Run;
use crate::error::Result;
use crate::sandbox::{Boundary, Support};
use crate::steps::agent::Agent;
use crate::tasks::Task;
use crate::{agents, text};

/// How far a run takes each task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Implement,
    Review,
    Address {
        waits_for_bots: bool,
    },
    /// What `done` let through stays through.
    Merge {
        from_menu: bool,
    },
    Ship,
}

impl Target {
    pub fn name(self) -> &'static str {
        match self {
            Self::Implement => "implement",
            Self::Review => "review",
            Self::Address { .. } => "address",
            Self::Merge { .. } => "merge",
            Self::Ship => "ship",
        }
    }
}

/// The distinct agents of the run, each known to be able to start.
pub fn usable_agents(run: &Run, target: Target, tasks: &[Task]) -> Result<Vec<Agent>> {
    let (config, flags) = (&run.project.config, &run.options.profile);
    let mut agents: Vec<Agent> = Vec::new();
    // With a person at hand, an agent that is missing matters only if one turns out to be needed.
    if target == (Target::Merge { from_menu: true }) {
        return Ok(agents);
    }
    let mut reviewer = flags.clone();
    if target != Target::Review {
        reviewer = flags.sandbox_only();
        for task in tasks {
            let agent = Agent::implementer(run, task)?;
            if agents.iter().all(|other| other.profile != agent.profile) {
                agents.push(agent);
            }
        }
    }
    if config.reviews() {
        agents.push(Agent::reviewer(run, &reviewer, None)?);
    }
    if !run.options.dry_run {
        agents.iter().try_for_each(Agent::check_installed)?;
    }
    if Profile::confined(config, Command::Implement, flags)
        || agents.iter().any(|it| it.profile.sandbox)
    {
        Boundary::probe()?;
    }
    Ok(agents)
}

pub fn headline(run: &Run, target: Target, agents: &[Agent], tasks: usize) -> String {
    let (config, tasks) = (&run.project.config, text::count(tasks, "task"));
    let mut line = match (target, agents.first()) {
        _ if run.options.dry_run => format!("Planning {tasks}"),
        (Target::Implement, Some(agent)) => {
            format!("Implementing {tasks} with {}", agent.profile.tool)
        }
        (Target::Implement, None) => format!("Implementing {tasks}"),
        (Target::Review, _) => format!("Reviewing {tasks}"),
        (Target::Address { .. }, _) => format!("Addressing the reviews of {tasks}"),
        (Target::Ship, _) => format!("Shipping {tasks}"),
        (Target::Merge { .. }, _) => format!("Merging {tasks}"),
    };
    line += &prepare::what_is_off(config);
    line
}

pub fn warnings(
    run: &Run,
    selection: &Selection,
    prepared: &Prepared,
    agents: &[Agent],
) -> Vec<String> {
    let mut warnings: Vec<_> = agents.iter().flat_map(|agent| agent.warnings.clone()).collect();
    warnings
        .extend(agents.iter().filter_map(|it| agents::gap(&it.profile.tool, &run.project.config)));
    if agents.iter().any(|agent| agent.profile.sandbox) {
        warnings.extend(Boundary::probe().ok().and_then(Support::shortfall));
    }
    for label in &selection.label {
        let mut labels = prepared.lanes.iter().flat_map(|lane| &lane.located.task.labels);
        if !labels.any(|it| it.to_lowercase() == label.to_lowercase()) {
            warnings.push(format!("no open task has the label `{label}`"));
        }
    }
    if run.budget.left_usd().is_some() {
        for agent in agents.iter().filter(|agent| !agent.reports_dollars()) {
            let tool = &agent.profile.tool;
            warnings
                .push(format!("{tool} reports no cost in dollars, so the budget cannot count it"));
        }
    }
    warnings
}
