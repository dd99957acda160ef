//! A run that takes some tasks to a target with nobody at hand.

use std::rc::Rc;

use super::prepare::{self, Prepared, Request};
use super::selection::Selection;
use super::{address, conflicts, implement, merge, review};
use crate::config::{Command, Profile};
use crate::engine::{Run, Summary};
use crate::error::{Error, Result};
use crate::sandbox::environment::is_inside_agent;
use crate::sandbox::{Boundary, Support};
use crate::state::TaskStatus;
use crate::steps::agent::Agent;
use crate::steps::review::Review;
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
}

impl Target {
    pub fn name(self) -> &'static str {
        match self {
            Self::Implement => "implement",
            Self::Review => "review",
            Self::Address { .. } => "address",
            Self::Merge { .. } => "merge",
        }
    }
}

pub async fn run_tasks(run: &Rc<Run>, target: Target, selection: &Selection) -> Result<Summary> {
    let options = &run.options;
    if is_inside_agent() && !options.dry_run {
        return Err(Error::usage("an agent that wade started cannot start more agents")
            .hint("wade checks, reviews and pushes your work when you stop"));
    }
    if options.safe && matches!(target, Target::Address { .. } | Target::Merge { .. }) {
        let name = target.name();
        return Err(Error::usage(format!(
            "`--safe` pushes and posts nothing, so it cannot {name}"
        )));
    }
    let request = Request {
        follows_parents: matches!(target, Target::Implement | Target::Merge { .. }),
        needs_forge: matches!(target, Target::Address { .. }),
        ..Request::new(target.name(), selection)
    };
    let mut agents = Vec::new();
    let check_agents = |tasks: &[Task]| usable_agents(run, target, tasks).map(|it| agents = it);
    let prepared = prepare::prepare(run, &request, check_agents).await?;
    let Prepared { lanes, order, .. } = &prepared;
    let results = match target {
        Target::Implement => implement::wire(lanes, order),
        Target::Review => prepared.wire_each(review::wire),
        Target::Address { waits_for_bots } => {
            prepared.wire_each(|lane| address::wire(lane, waits_for_bots && !options.dry_run))
        }
        Target::Merge { .. } => {
            merge::wire(lanes, order, &Review { honours_waiver: true, ..Review::usual(run) });
            Vec::new()
        }
    };
    let headline = headline(run, target, &agents, lanes.len());
    let mut summary =
        prepared.execute(headline, warnings(run, selection, &prepared, &agents)).await?;

    if !options.dry_run && !run.is_interrupted() {
        let done =
            results.iter().zip(&summary.tasks).filter(|(_, it)| it.status == TaskStatus::Done);
        let heads: Vec<_> =
            done.filter_map(|(evidence, _)| Some(evidence.result().ok()?.head)).collect();
        match conflicts::predict(&run.project, &heads).await {
            Ok(conflicts) => summary.conflicts = conflicts,
            Err(error) => run.warn(format!("conflicts could not be predicted: {error}")),
        }
    }
    Ok(summary)
}

/// The distinct agents of the run, each known to be able to start.
fn usable_agents(run: &Run, target: Target, tasks: &[Task]) -> Result<Vec<Agent>> {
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

fn headline(run: &Run, target: Target, agents: &[Agent], tasks: usize) -> String {
    let (config, tasks) = (&run.project.config, text::count(tasks, "task"));
    let mut line = match (target, agents.first()) {
        _ if run.options.dry_run => format!("Planning {tasks}"),
        (Target::Implement, Some(agent)) => {
            format!("Implementing {tasks} with {}", agent.profile.tool)
        }
        (Target::Implement, None) => format!("Implementing {tasks}"),
        (Target::Review, _) => format!("Reviewing {tasks}"),
        (Target::Address { .. }, _) => format!("Addressing the reviews of {tasks}"),
        (Target::Merge { .. }, _) => format!("Merging {tasks}"),
    };
    line += &prepare::what_is_off(config);
    line
}

fn warnings(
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
