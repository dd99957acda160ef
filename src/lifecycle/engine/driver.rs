//! One pass over the graph of some tasks.

use std::cell::RefCell;
use std::time::Instant;

use tokio::sync::Mutex;
use wade_graph::{CancellationToken, Dag, Job, NodeId, OnFailure, Priority, Scheduler, State};

use super::ledger::{end, execute};
use super::plan;
use super::prepare::{Prepared, prepare};
use crate::error::{Error, Kind, Result};
use crate::lifecycle::context::Cx;
use crate::lifecycle::crew::casting::Agent;
use crate::lifecycle::node::{Node, NodeKind};
use crate::lifecycle::report::conflicts;
use crate::lifecycle::run::Run;
use crate::lifecycle::task_run::TaskRun;
use crate::lifecycle::{Event, NodeReport, Observer, Options, Selection, Summary, Target, nodes};
use crate::project::Project;
use crate::state::TaskStatus;
use crate::tasks::TaskId;
use crate::text;

pub async fn pass(
    project: &Project,
    target: Target,
    selection: &Selection,
    options: &Options,
    interrupt: &CancellationToken,
    observer: Observer<'_>,
) -> Result<Summary> {
    let (started, cancel) = (Instant::now(), interrupt.child_token());
    let Prepared { services, world, mut tasks, dependencies, upstream, crew } =
        prepare(project, target, selection, options, &cancel).await?;
    let run = Run::new(project, target, options, services, world, cancel, observer);
    run.upstream.replace(upstream);
    let rows = tasks.iter().map(|it| (it.task.id.to_string(), it.task.title.clone())).collect();
    run.voice.say(Event::Began { headline: headline(&run, &crew, tasks.len()), rows });
    project
        .warnings
        .iter()
        .chain(crew.iter().flat_map(|agent| &agent.warnings))
        .for_each(|warning| run.voice.warn(warning));

    for label in &selection.label {
        let mut labels = tasks.iter().flat_map(|it| &it.task.labels);
        if !labels.any(|it| it.to_lowercase() == label.to_lowercase()) {
            run.voice.warn(format!("no open task has the label `{label}`"));
        }
    }

    if options.budget(&project.config).is_some() {
        for agent in crew.iter().filter(|agent| !agent.reports_dollars()) {
            run.voice.warn(format!(
                "{} reports no cost in dollars, so the budget cannot count it",
                agent.profile.tool
            ));
        }
    }

    if !tasks.is_empty()
        && let Err(error) = project.pull_shared(true, &run.cancel).await
    {
        run.voice.warn(error.message);
    }

    for &at in dependencies.order.iter().filter(|_| target == Target::Merge) {
        // A turn and not an edge, since a task that fails must not hold up those after it.
        tasks[at].ticket = Some(run.pools.landing.ticket(Priority::FIRST));
    }
    let dag = plan::graph(&run, &dependencies);
    let (reports, tasks) = Tasks::new(&run, &dag, tasks).schedule(interrupt).await;
    let reports_of_tasks: Vec<_> = tasks.iter().map(|task| task.report(&run)).collect();

    if !options.dry_run
        && !options.safe
        && let Err(error) =
            project.push_shared(tasks.iter().map(|task| task.task.id.clone()).collect()).await
    {
        run.voice.warn(error.message);
    }

    let finished = tasks
        .iter()
        .zip(&reports_of_tasks)
        .filter(|(task, report)| report.status == TaskStatus::Done && task.landed.is_none());
    let finished: Vec<_> = finished
        .map(|(task, _)| task)
        .filter(|_| !interrupt.is_cancelled() && !options.dry_run)
        .collect();
    let conflicts = conflicts::predict(project, &finished).await;
    let conflicts = conflicts
        .inspect_err(|error| run.voice.warn(format!("conflicts could not be predicted: {error}")))
        .unwrap_or_default();
    Ok(Summary { conflicts, ..Summary::new(&dag, reports, reports_of_tasks, started.elapsed()) })
}

fn headline(run: &Run<'_>, crew: &[Agent], tasks: usize) -> String {
    let (config, tasks) = (&run.project.config, text::count(tasks, "task"));
    let mut line = match (run.target, crew.first()) {
        _ if run.options.dry_run => format!("Planning {tasks}"),
        (Target::Implement, Some(agent)) => {
            format!("Implementing {tasks} with {}", agent.profile.tool)
        }
        (Target::Implement, None) => format!("Implementing {tasks}"),
        (Target::Review, _) => format!("Reviewing {tasks}"),
        (Target::Address, _) => format!("Addressing the reviews of {tasks}"),
        (Target::Merge, _) => format!("Merging {tasks}"),
        (Target::Done, _) => format!("Finishing {tasks}"),
        (Target::Enter | Target::Sync | Target::SessionReview, _) => return String::new(),
    };
    if config.checks.is_empty() {
        line += "; no checks are configured, so no tests run";
    }
    if !config.reviews() {
        line += "; reviews are switched off";
    }
    line
}

/// The tasks of a run while its graph is running.
struct Tasks<'a> {
    run: &'a Run<'a>,
    dag: &'a Dag<Node>,
    /// Never contended, since a task's nodes run one after another.
    tasks: Vec<Mutex<TaskRun>>,
    reports: RefCell<Vec<NodeReport>>,
    /// The task of the first node that failed.
    first_failure: RefCell<Option<TaskId>>,
}

impl<'a> Tasks<'a> {
    fn new(run: &'a Run<'a>, dag: &'a Dag<Node>, tasks: Vec<TaskRun>) -> Self {
        let skipped =
            |id| NodeReport::skipped(&dag[id], dag[id].task.map(|at: usize| &tasks[at].task.id));
        let reports = RefCell::new(dag.ids().map(skipped).collect());
        Self {
            run,
            dag,
            reports,
            tasks: tasks.into_iter().map(Mutex::new).collect(),
            first_failure: RefCell::default(),
        }
    }

    async fn schedule(self, interrupt: &CancellationToken) -> (Vec<NodeReport>, Vec<TaskRun>) {
        let run = self.run;
        let on_failure =
            if run.options.fail_fast { OnFailure::Cancel } else { OnFailure::KeepGoing };
        let scheduler =
            Scheduler::new(self.dag).cancelled_by(run.cancel.clone()).on_failure(on_failure);
        let states = scheduler.run(|job: Job<'_, Node, ()>| {
            // Here, where nodes come in order of priority, and not once the worktree happens to be ready.
            let takes_place =
                job.node.kind == NodeKind::Worktree && run.target == Target::Implement;
            self.node(
                job.id,
                job.priority,
                takes_place.then(|| run.pools.agents.ticket(job.priority)),
            )
        });
        let states = states.await;

        let stopped = match self.first_failure.take() {
            Some(first) if !interrupt.is_cancelled() => {
                Error::blocked(format!("`--fail-fast` stopped it after task {first}"))
            }
            _ => Error::interrupted(),
        };
        let fetch_error = if let Some(State::Failed(error)) = states.into_iter().next() {
            Some(error)
        } else {
            None
        };
        let mut tasks: Vec<_> = self.tasks.into_iter().map(Mutex::into_inner).collect();
        for task in tasks.iter_mut().filter(|task| !task.ended) {
            end(run, task, Some(fetch_error.clone().unwrap_or_else(|| stopped.clone())));
        }
        (self.reports.into_inner(), tasks)
    }

    async fn node(
        &self,
        id: NodeId,
        priority: Priority,
        ticket: Option<wade_graph::Ticket>,
    ) -> Result<()> {
        let (run, node) = (self.run, &self.dag[id]);
        let mut report = self.reports.borrow()[id.index()].clone();
        let Some(at) = node.task else {
            let result = nodes::fetch(run, &mut report);
            self.reports.borrow_mut()[id.index()] = report;
            return result;
        };
        let mut task = self.tasks[at].lock().await;
        if let Some(error) = task.error.clone() {
            return Err(error);
        }
        task.ticket = ticket.or(task.ticket.take());
        let result = Box::pin(execute(Cx::new(run, &mut task, node, priority), &mut report)).await;
        self.reports.borrow_mut()[id.index()] = report;
        match &result {
            Ok(()) if self.dag.dependents(id).all(|next| self.dag[next].task != node.task) => {
                end(run, &mut task, None)
            }
            Err(error) if error.kind != Kind::Interrupted => {
                self.first_failure.borrow_mut().get_or_insert_with(|| task.task.id.clone());
                end(run, &mut task, Some(error.clone()));
                let cause = (task.task.id.clone(), error.kind);
                drop(task);
                if !run.options.fail_fast {
                    Box::pin(self.block_children(id, cause)).await;
                }
            }
            _ => {}
        }
        result
    }

    /// Ends the other tasks that can no longer finish, now that the node `failed` has.
    async fn block_children(&self, failed: NodeId, (id, kind): (TaskId, Kind)) {
        let (mut seen, mut pending) = (std::collections::HashSet::new(), vec![failed]);
        let mut blocked = Vec::new();
        while let Some(node) = pending.pop() {
            for next in self.dag.dependents(node).filter(|&next| seen.insert(next)) {
                pending.push(next);
                blocked.extend(
                    self.dag[next].task.filter(|_| self.dag[next].task != self.dag[node].task),
                );
            }
        }
        for at in blocked {
            // A child that is at work ends once it lets go, with its work journalled.
            let mut child = self.tasks[at].lock().await;
            if !child.ended {
                let error = match kind {
                    Kind::Paused => {
                        Error::paused(format!("it depends on task {id}, which is paused"))
                    }
                    Kind::Blocked => {
                        Error::blocked(format!("it depends on task {id}, which is blocked"))
                    }
                    _ => Error::blocked(format!("it depends on task {id}, which failed")),
                };
                let next = format!(
                    "wade run {} {id} {}{}",
                    self.run.target.name(),
                    child.task.id,
                    self.run.options.repeated_flags()
                );
                end(self.run, &mut child, Some(error.next(next)));
            }
        }
    }
}
