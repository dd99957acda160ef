//! A run that takes some tasks to a target with nobody at hand.

use std::rc::Rc;

use super::prepare::{self, Prepared, Request};
use super::selection::Selection;
use super::startup::{Target, headline, usable_agents, warnings};
use super::{address, conflicts, implement, merge, review, ship};
use crate::engine::{Run, Summary};
use crate::error::{Error, Result};
use crate::sandbox::environment::is_inside_agent;
use crate::state::TaskStatus;
use crate::steps::review::Review;
use crate::tasks::Task;

pub async fn run_tasks(run: &Rc<Run>, target: Target, selection: &Selection) -> Result<Summary> {
    let options = &run.options;
    if is_inside_agent() && !options.dry_run {
        return Err(Error::usage("an agent that wade started cannot start more agents")
            .hint("wade checks, reviews and pushes your work when you stop"));
    }
    if options.safe
        && matches!(target, Target::Address { .. } | Target::Merge { .. } | Target::Ship)
    {
        let name = target.name();
        return Err(Error::usage(format!(
            "`--safe` pushes and posts nothing, so it cannot {name}"
        )));
    }
    if target == Target::Ship {
        return ship::ship(run, selection).await;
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
        Target::Implement => implement::wire(lanes, order, &selection.label),
        Target::Ship => unreachable!("it has graphs of its own"),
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
