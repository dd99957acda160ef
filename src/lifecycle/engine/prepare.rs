//! Everything before the graph starts: reading the world, and refusing a request that cannot work.

use std::collections::{BTreeSet, HashMap};

use futures_util::future::join_all;
use futures_util::join;
use indexmap::IndexSet;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use wade_graph::CancellationToken;

use crate::config::{Command, Profile};
use crate::error::{Error, Result};
use crate::forge::Pull;
use crate::lifecycle::crew::casting::Agent;
use crate::lifecycle::nodes::adopt;
use crate::lifecycle::request::selection::Dependencies;
use crate::lifecycle::stack::Upstream;
use crate::lifecycle::task_run::TaskRun;
use crate::lifecycle::world::World;
use crate::lifecycle::{Options, Selection, Target};
use crate::markdown::blocks;
use crate::plans::PlanFile;
use crate::project::Project;
use crate::sandbox::Boundary;
use crate::sandbox::environment::is_inside_agent;
use crate::services::Services;
use crate::state::Record;
use crate::tasks::{Closing, Task, TaskId, TaskState};

pub struct Prepared {
    pub services: Services,
    pub world: World,
    pub tasks: Vec<TaskRun>,
    pub dependencies: Dependencies,
    /// Where the parents stand that the run does not take further.
    pub upstream: HashMap<TaskId, Upstream>,
    /// The distinct agents of the run.
    pub crew: Vec<Agent>,
}

pub async fn prepare(
    project: &Project,
    target: Target,
    selection: &Selection,
    options: &Options,
    cancel: &CancellationToken,
) -> Result<Prepared> {
    check_request(target, options)?;
    let settings = project.repo.settings().await.map_err(Error::into_usage)?;
    let services = Services::connect(project, &settings, cancel).await?;
    if target == Target::Address {
        services.require_forge()?;
    }

    let bases = selection
        .ids
        .iter()
        .filter_map(|id| Record::load(&project.state, id).ok()??.base)
        .chain(options.base.clone());
    let stop_fetching = cancel.child_token();
    let choose = async {
        let chosen = async {
            let tasks = selection.tasks(&*services.provider).await?;
            Ok::<_, Error>((
                check_crew(project, target, options, &tasks)?,
                Dependencies::of(&tasks)?,
                tasks,
            ))
        };
        chosen.await.inspect_err(|_| stop_fetching.cancel())
    };
    let (chosen, world) =
        join!(choose, World::observe(project, settings, bases.collect(), &stop_fetching));
    let ((crew, dependencies, tasks), mut world) = (chosen?, world?);
    allow_open_files(tasks.len());

    let outside: Vec<TaskId> = dependencies
        .outside
        .iter()
        .flatten()
        .cloned()
        .collect::<IndexSet<_>>()
        .into_iter()
        .collect();
    let with_comments = options.triggers_bots(&project.config);
    let own = join_all(tasks.into_iter().map(|task| {
        locate(project, &services, &world, task, options.attended.branch.as_deref(), with_comments)
    }));
    let others = async {
        if outside.is_empty() { Ok(Vec::new()) } else { services.provider.find(&outside).await }
    };
    let (own, others) = join!(own, others);
    let own = own.into_iter().collect::<Result<Vec<_>>>()?;
    let others = join_all(others?.into_iter().map(async |found| match found {
        Ok(task) => locate(project, &services, &world, task, None, false).await.map(Some),
        Err(_) => Ok(None),
    }));
    let others = others.await.into_iter().collect::<Result<Vec<_>>>()?;

    let all = own.iter().chain(others.iter().flatten());
    let bases: BTreeSet<_> = all
        .flat_map(|it| it.record.base.iter().chain(it.pull.iter().map(|pull| &pull.base)))
        .cloned()
        .collect();
    world.fetch_missing(project, bases, cancel).await;

    let mut upstream = HashMap::new();
    let observe =
        |it: &Located| Upstream::observe(project, &world, &it.task, &it.record, it.pull.as_ref());
    for (id, other) in outside.into_iter().zip(&others) {
        upstream.insert(id, other.as_ref().map_or(Ok(Upstream::missing()), observe)?);
    }
    for &parent in dependencies.parents.iter().flatten().filter(|_| !target.follows_parents()) {
        upstream.insert(own[parent].task.id.clone(), observe(&own[parent])?);
    }

    let parents = |at: usize| {
        dependencies.parents[at]
            .iter()
            .map(|&parent| own[parent].task.id.clone())
            .chain(dependencies.outside[at].clone())
            .collect()
    };
    let parents: Vec<Vec<TaskId>> = (0..own.len()).map(parents).collect();
    own.iter().try_for_each(|located| check_task(project, &world, options, located))?;
    let tasks = own
        .into_iter()
        .zip(parents)
        .map(|(it, parents)| TaskRun::new(it.task, it.record, it.pull, parents))
        .collect();
    Ok(Prepared { services, world, tasks, dependencies, upstream, crew })
}

fn check_request(target: Target, options: &Options) -> Result<()> {
    if is_inside_agent() && !options.dry_run && !target.is_attended() {
        return Err(Error::usage("an agent that wade started cannot start more agents")
            .hint("wade checks, reviews and pushes your work when you stop"));
    }
    if options.safe && matches!(target, Target::Address | Target::Merge) {
        return Err(Error::usage(format!(
            "`--safe` pushes and posts nothing, so it cannot {}",
            target.name()
        )));
    }
    match options.base.as_ref().filter(|base| !git2::Branch::name_is_valid(base).unwrap_or(false)) {
        Some(base) => Err(Error::usage(format!("`{base}` is not a branch name"))),
        None => Ok(()),
    }
}

/// Each task holds a lock file open, and each child three pipes.
fn allow_open_files(tasks: usize) {
    let (limit, needed) = (getrlimit(Resource::Nofile), 128 + 5 * tasks as u64);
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
}

/// The distinct agents of the run, each known to be able to start.
fn check_crew(
    project: &Project,
    target: Target,
    options: &Options,
    tasks: &[Task],
) -> Result<Vec<Agent>> {
    let mut crew: Vec<Agent> = Vec::new();
    // With a person at hand, an agent that is missing matters only if one turns out to be needed.
    if target.is_attended() || options.attended.merges {
        return project.keyring().map(|_| crew);
    }
    for task in tasks.iter().filter(|_| target != Target::Review) {
        let agent = Agent::implementer(project, options, task)?;
        crew.extend(crew.iter().all(|other| other.profile != agent.profile).then_some(agent));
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

/// A task with its place in git and on the forge.
struct Located {
    task: Task,
    record: Record,
    pull: Option<Pull>,
    has_branch: bool,
}

/// Finds a task's branch by its id, whatever its title was then, and that branch's pull request.
async fn locate(
    project: &Project,
    services: &Services,
    world: &World,
    mut task: Task,
    typed_on: Option<&str>,
    with_comments: bool,
) -> Result<Located> {
    let prefix = &project.config.project.branch_prefix;
    let stored = Record::load(&project.state, &task.id)?;
    if let Some((stored, branch)) =
        stored.as_ref().zip(typed_on).filter(|(stored, branch)| stored.branch != *branch)
    {
        return Err(Error::failed(format!(
            "task {} is on the branch `{}`, and this is `{branch}`",
            task.id, stored.branch
        ))
        .next(format!("wade cd {}", task.id)));
    }
    let known = stored.is_some();
    let record = stored.unwrap_or_else(|| {
        let branch = typed_on.map_or_else(|| world.branch_for(prefix, &task), str::to_owned);
        let worktree = project.worktrees_dir().join(branch.replace('/', "-"));
        // Without a forge, the task itself holds a plan's base.
        let planned = PlanFile::parse(&format!("# {}\n\n{}", task.title, task.body)).base_branch;
        let base =
            adopt::base_in(if typed_on.is_some() { &project.repo.here.root } else { &worktree })
                .or(planned);
        Record { base, ..Record::new(&project.state, &task.id, branch, worktree) }
    });
    let has_branch = project
        .repo
        .branch(&record.branch)?
        .or(world.remote_tip(&project.repo, &record.branch)?)
        .is_some();
    let pull = match &services.forge {
        Some(forge) if (has_branch || known) && with_comments => {
            forge.pull_with_comments(&record.branch).await?
        }
        Some(forge) if has_branch || known => forge.pull_of(&record.branch).await?,
        _ => None,
    };
    task.plan = pull.as_ref().and_then(|pull| blocks::get(&pull.body, "plan")).map(str::to_owned);
    Ok(Located { task, record, pull, has_branch })
}

fn check_task(
    project: &Project,
    world: &World,
    options: &Options,
    located: &Located,
) -> Result<()> {
    let Located { task, record, pull, has_branch } = located;
    if task.state == TaskState::Closed
        && task.closing != Closing::Landed
        && !has_branch
        && pull.is_none()
        && record.pushed.is_none()
    {
        return Err(Error::usage(format!(
            "task {} is closed, and none of its work has landed",
            task.id
        ))
        .hint("reopen it, or leave it out"));
    }
    let name = options.base.as_ref().unwrap_or(&world.main_branch);
    if *name == record.branch {
        return Err(Error::usage(format!(
            "`{name}` is the branch of task {}, so it cannot be its base",
            task.id
        )));
    }
    if world.fetched.is_ok() && (options.base.is_some() || record.base.is_none()) {
        world.base(&project.repo, name)?;
    }
    Ok(())
}
