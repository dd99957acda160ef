//! Runs tasks: refuses a bad request before anything starts, then schedules and records each node.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Instant;

use indexmap::IndexSet;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::Mutex;
use wade_cache::Receipt;
use wade_graph::{CancellationToken, Dag, Job, OnFailure, Scheduler, State};

use super::context::Cx;
use super::crew::Agent;
use super::node::{Node, NodeKind};
use super::run::{Limits, Pools, Run, Voice};
use super::task_run::TaskRun;
use super::world::World;
use super::{Event, NodeReport, NodeStatus, Observer, Options, Summary, Target, nodes, plan};
use crate::config::{Command, Profile};
use crate::error::{Error, Kind, Result};
use crate::project::Project;
use crate::sandbox::Boundary;
use crate::sandbox::environment::INSIDE_AGENT;
use crate::state::{Ending, NodeHistory, Record};
use crate::tasks::{Markdown, Task, TaskId, TaskState, naming};
use crate::text;

const MAX_TASKS: usize = 2000;

pub async fn run_tasks(
    project: &Project,
    target: Target,
    ids: &[TaskId],
    options: &Options,
    interrupt: &CancellationToken,
    observer: Observer<'_>,
) -> Result<Summary> {
    let (started, cancel) = (Instant::now(), interrupt.child_token());
    let ids: Vec<TaskId> = ids.iter().cloned().collect::<IndexSet<_>>().into_iter().collect();
    check_request(&ids, options)?;
    let provider = Markdown::new(&project.config, &project.repo.main.root);
    let tasks = provider.read(&ids)?;
    let crew = check_crew(project, target, options, &tasks)?;

    let records =
        ids.iter().map(|id| Record::load(&project.state, id)).collect::<Result<Vec<_>>>()?;
    let known =
        records.iter().flatten().flat_map(|record| record.base.iter().chain([&record.branch]));
    let branches: BTreeSet<String> = known.chain(&options.base).cloned().collect();
    let world = World::observe(project, &ids, branches, &cancel).await?;
    let tasks = tasks
        .into_iter()
        .zip(records)
        .map(|(task, record)| start(project, &world, options, task, record));
    let tasks = tasks.collect::<Result<Vec<_>>>()?;

    let run = Run {
        project,
        target,
        options,
        hooks_dir: world.settings.hooks_dir(&project.repo).into(),
        world,
        provider,
        cancel,
        pools: Pools::new(options.jobs.unwrap_or(project.config.run.jobs)),
        pusher: Default::default(),
        limits: Limits::new(project, options),
        voice: Voice::new(observer),
        spent_usd: Default::default(),
        unusable_tools: Default::default(),
        identity: Default::default(),
    };
    let rows = tasks.iter().map(|it| (it.task.id.to_string(), it.task.title.clone())).collect();
    run.voice.say(Event::Began { headline: headline(&run, &crew, tasks.len()), rows });
    project
        .warnings
        .iter()
        .chain(crew.iter().flat_map(|agent| &agent.warnings))
        .for_each(|warning| run.voice.warn(warning));

    let dag = plan::graph(&project.config, target, tasks.len());
    let (reports, tasks) = schedule(&run, &dag, tasks, interrupt).await;
    Ok(Summary::new(
        &dag,
        reports,
        tasks.iter().map(|task| task.report(&run)).collect(),
        started.elapsed(),
    ))
}

fn check_request(ids: &[TaskId], options: &Options) -> Result<()> {
    if std::env::var_os(INSIDE_AGENT).is_some() && !options.dry_run {
        return Err(Error::usage("an agent that wade started cannot start more agents")
            .hint("wade checks, reviews and pushes your work when you stop"));
    }
    if ids.len() > MAX_TASKS {
        return Err(Error::usage(format!(
            "a run takes {MAX_TASKS} tasks at most, and this one has {}",
            ids.len()
        )));
    }
    if let Some(base) =
        options.base.as_ref().filter(|base| !git2::Branch::name_is_valid(base).unwrap_or(false))
    {
        return Err(Error::usage(format!("`{base}` is not a branch name")));
    }
    // Each task holds a lock file open, and each child three pipes.
    let (limit, needed) = (getrlimit(Resource::Nofile), 128 + 5 * ids.len() as u64);
    if limit.current.is_some_and(|current| current < needed) {
        setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(limit.maximum.map_or(needed, |most| most.min(needed))),
                ..limit
            },
        )
        .ok();
    }
    Ok(())
}

/// The distinct agents of the run, each known to be able to start.
fn check_crew(
    project: &Project,
    target: Target,
    options: &Options,
    tasks: &[Task],
) -> Result<Vec<Agent>> {
    let mut crew: Vec<Agent> = Vec::new();
    for task in tasks {
        task.check_usable()?;
        if target == Target::Implement {
            let agent = Agent::implementer(project, options, task)?;
            crew.extend(crew.iter().all(|other| other.profile != agent.profile).then_some(agent));
        }
    }
    if project.config.reviews() {
        crew.push(Agent::reviewer(project, target, options, None)?);
    }
    if !options.dry_run {
        crew.iter().try_for_each(Agent::check_installed)?;
    }
    if Profile::confined(&project.config, Command::Implement, &options.profile)
        || crew.iter().any(|agent| agent.profile.sandbox)
    {
        Boundary::probe()?;
    }
    project.keyring()?;
    Ok(crew)
}

/// Settles a task's branch, worktree and base, which it keeps from then on.
fn start(
    project: &Project,
    world: &World,
    options: &Options,
    task: Task,
    record: Option<Record>,
) -> Result<TaskRun> {
    let prefix = &project.config.project.branch_prefix;
    let mut record = record.unwrap_or_else(|| {
        let fresh = naming::branch(prefix, &task);
        let branch = world.branch_of(prefix, &task.id, &fresh).unwrap_or(&fresh).to_owned();
        Record {
            worktree: project.worktrees_dir().join(branch.replace('/', "-")),
            branch,
            ..Record::default()
        }
    });
    if let Some(base) = &options.base {
        record.base = Some(base.clone()).filter(|base| *base != world.main_branch);
    }
    let name = record.base.as_ref().unwrap_or(&world.main_branch);
    if *name == record.branch {
        return Err(Error::usage(format!(
            "`{name}` is the branch of task {}, so it cannot be its base",
            task.id
        )));
    }
    if task.state == TaskState::Closed && record.base_commit.is_none() {
        return Err(
            Error::usage(format!("task {} is closed", task.id)).hint("reopen it, or leave it out")
        );
    }
    let base = world.fetched.is_ok().then(|| world.base(&project.repo, name)).transpose()?;
    Ok(TaskRun::new(task, record, base))
}

fn headline(run: &Run<'_>, crew: &[Agent], tasks: usize) -> String {
    let (config, tasks) = (&run.project.config, text::count(tasks, "task"));
    let mut line = match (run.target, crew.first()) {
        _ if run.options.dry_run => format!("Planning {tasks}"),
        (Target::Implement, Some(agent)) => {
            format!("Implementing {tasks} with {}", agent.profile.tool)
        }
        _ => format!("Reviewing {tasks}"),
    };
    if config.checks.is_empty() {
        line += "; no checks are configured, so no tests run";
    }
    if !config.reviews() {
        line += "; reviews are switched off";
    }
    line
}

async fn schedule(
    run: &Run<'_>,
    dag: &Dag<Node>,
    tasks: Vec<TaskRun>,
    interrupt: &CancellationToken,
) -> (Vec<NodeReport>, Vec<TaskRun>) {
    let skipped =
        |id| NodeReport::skipped(&dag[id], dag[id].task.map(|at: usize| &tasks[at].task.id));
    let reports = RefCell::new(dag.ids().map(skipped).collect::<Vec<_>>());
    let tasks: Vec<_> = tasks.into_iter().map(Mutex::new).collect();
    let on_failure = if run.options.fail_fast { OnFailure::Cancel } else { OnFailure::KeepGoing };
    let scheduler = Scheduler::new(dag).cancelled_by(run.cancel.clone()).on_failure(on_failure);
    let (shared, all) = (&reports, &tasks);
    let states = scheduler.run(|job: Job<'_, Node, ()>| {
        // Here, where nodes come in order of priority, and not once the worktree happens to be ready.
        let ticket = (job.node.kind == NodeKind::Worktree && run.target == Target::Implement)
            .then(|| run.pools.agents.ticket(job.priority));
        async move {
            let mut report = shared.borrow()[job.id.index()].clone();
            let result = match job.node.task {
                None => nodes::fetch(run, &mut report),
                Some(at) => {
                    let mut task = all[at].lock().await;
                    task.ticket = ticket.or(task.ticket.take());
                    let result =
                        execute(Cx::new(run, &mut task, job.node, job.priority), &mut report).await;
                    let is_last = dag.dependents(job.id).next().is_none();
                    if is_last
                        || result.as_ref().is_err_and(|error| error.kind != Kind::Interrupted)
                    {
                        end(run, &mut task, result.clone().err());
                    }
                    result
                }
            };
            shared.borrow_mut()[job.id.index()] = report;
            result
        }
    });
    let states = states.await;

    let mut tasks: Vec<_> = tasks.into_iter().map(Mutex::into_inner).collect();
    let fetch_error =
        if let Some(State::Failed(error)) = states.into_iter().next() { Some(error) } else { None };
    let stopped = match tasks.iter().find(|task| task.error.is_some()) {
        Some(first) if !interrupt.is_cancelled() => {
            Error::blocked(format!("`--fail-fast` stopped it after task {}", first.task.id))
        }
        _ => Error::interrupted(),
    };
    for task in tasks.iter_mut().filter(|task| !task.ended) {
        end(run, task, Some(fetch_error.clone().unwrap_or_else(|| stopped.clone())));
    }
    (reports.into_inner(), tasks)
}

/// Runs one node, and records what became of it.
async fn execute(mut cx: Cx<'_>, report: &mut NodeReport) -> Result<()> {
    let result = nodes::run(&mut cx).await;
    let took = cx.began.map(|began| began.elapsed()).unwrap_or_default();
    cx.task.busy += took;
    report.status = match &result {
        Ok(status) => *status,
        Err(error) if error.kind == Kind::Failed || cx.began.is_some() => NodeStatus::Failed,
        Err(_) => NodeStatus::Skipped,
    };
    report.key = cx.manifest.as_ref().map(|manifest| manifest.key());
    report.reason = result
        .as_ref()
        .err()
        .map(|error| error.message.clone())
        .or(cx.setback.take())
        .or(cx.why.clone());
    (report.duration_ms, report.saved) = (took.as_millis() as u64, cx.saved);
    if let Err(error) = &result
        && cx.task.lock.is_some()
    {
        cx.log.line(format!("wade: {error}"));
    }

    if let Some(manifest) = cx.manifest.take() {
        if report.status == NodeStatus::Ran && cx.node.kind.is_effect() {
            cx.project.keep(&cx.timed(Receipt::new(manifest.clone(), ())))?;
        }
        let (step, nodes) = (cx.node.step(), &mut cx.task.history.nodes);
        if cx.began.is_some() {
            let changes =
                nodes.get(&step).map(|last| manifest.diff(&last.manifest)).unwrap_or_default();
            let (why, failed) =
                (cx.why.take().unwrap_or_default(), report.status == NodeStatus::Failed);
            nodes.insert(
                step,
                NodeHistory { manifest, why, changes, tree: cx.tree, failed, reused: false },
            );
        } else if let Some(last) = nodes.get_mut(&step).filter(|_| cx.node.round.is_none()) {
            last.reused = report.status == NodeStatus::Cached;
        }
    }
    cx.run.voice.say(Event::NodeEnded { row: cx.id().as_str(), report });
    result.map(drop)
}

/// Records how a task ended, and lets go of it.
fn end(run: &Run<'_>, task: &mut TaskRun, error: Option<Error>) {
    (task.error, task.ended, task.ticket) = (error, true, None);
    let report = task.report(run);
    let reason = task.error.as_ref().map(|error| error.message.clone());
    task.history.working = None;
    task.history.ending = Some(Ending {
        target: run.target.name().into(),
        status: report.status,
        reason,
        next: report.next.clone(),
        head: report.head,
    });
    save(run.project, task).unwrap_or_else(|error| run.voice.warn(error.message));
    task.lock = None;
    run.voice.say(Event::TaskEnded(&report));
}

/// Writes the task's record and history, if this run holds the task and they have changed.
pub(super) fn save(project: &Project, task: &mut TaskRun) -> Result<()> {
    if task.lock.is_none() {
        return Ok(());
    }
    // Until there is a worktree the record is only a proposal.
    if task.record.base_commit.is_some() && task.stored.0.as_ref() != Some(&task.record) {
        task.record.save(&project.state, &task.task.id)?;
        task.stored.0 = Some(task.record.clone());
    }
    if task.stored.1 != task.history {
        task.history.save(&project.state, &task.task.id)?;
        task.stored.1 = task.history.clone();
    }
    Ok(())
}
