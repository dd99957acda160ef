//! What surrounds the graph of some tasks: reading the world, refusing a request that cannot work,
//! and sharing the results.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use futures_util::future::{join_all, try_join_all};
use futures_util::join;
use indexmap::IndexSet;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::lane::Lane;
use super::locate::{Role, check_task, locate};
use super::selection::{Dependencies, Selection};
use crate::branches::Branches;
use crate::config::Config;
use crate::engine::{Event, Plan, Reported, Run, Summary, TaskReport};
use crate::error::{Error, Result};
use crate::services::Services;
use crate::state::{Record, RunMarker};
use crate::steps::fetch::Fetch;
use crate::steps::values::{Batch, Located};
use crate::steps::worktree::Upstream;
use crate::tasks::{Task, TaskId};
use crate::text;

pub struct Request<'a> {
    pub target: &'static str,
    pub selection: &'a Selection,
    /// Whether a task waits for its parents in the run, or takes them as they stand.
    pub follows_parents: bool,
    pub needs_forge: bool,
    pub is_attended: bool,
    pub may_be_offline: bool,
    /// Whether the tracker and the forge are asked. If not, a task is known by its id alone.
    pub needs_task: bool,
    /// The task's branch, where the command was typed on one that wade may not know.
    pub typed_on: Option<&'a str>,
    /// The connections of a run that has several graphs, so that they keep one pace.
    pub services: Option<Rc<Services>>,
    /// For a later graph of such a run: its tasks, in place of those of the selection.
    pub again: Option<&'a [TaskId]>,
    pub on_end: Option<Rc<dyn Fn(TaskReport)>>,
}

impl<'a> Request<'a> {
    pub fn new(target: &'static str, selection: &'a Selection) -> Self {
        Self {
            target,
            selection,
            follows_parents: false,
            needs_forge: false,
            is_attended: false,
            may_be_offline: false,
            needs_task: true,
            typed_on: None,
            services: None,
            again: None,
            on_end: None,
        }
    }
}

pub struct Prepared {
    plan: Plan,
    batch: Rc<Batch>,
    /// In the order given.
    pub lanes: Vec<Lane>,
    /// The lanes' positions, parents first.
    pub order: Vec<usize>,
    marker: Cell<Option<RunMarker>>,
}

/// `check` sees the tasks as soon as they are read, so that a refusal need not wait for the fetch.
pub async fn prepare(
    run: &Rc<Run>,
    request: &Request<'_>,
    check: impl FnOnce(&[Task]) -> Result<()>,
) -> Result<Prepared> {
    let (project, options) = (&run.project, &run.options);
    if let Some(base) = &options.base
        && !git2::Branch::name_is_valid(base).unwrap_or(false)
    {
        return Err(Error::usage(format!("`{base}` is not a branch name")));
    }
    let marker = if options.dry_run {
        project.state.clear_up(&project.repo, &run.cancel).await.map(|()| None)?
    } else {
        Some(project.mark_run(&run.cancel).await)
    };
    if !options.safe {
        // As last fetched. If that is broken, the fetch may bring a mended one.
        project.adopt_policy().ok();
    }
    let settings = project.repo.settings().await.map_err(Error::into_usage)?;
    let services = match &request.services {
        Some(services) => services.clone(),
        None if request.needs_task => {
            Services::connect(project, &settings, &run.cancel).await?.into()
        }
        None => Services::none(project).into(),
    };
    if request.needs_forge {
        services.require_forge()?;
    }
    let stored_base = |id| Record::load(&project.state, id).ok()??.base;
    let bases = request
        .again
        .unwrap_or(&request.selection.ids)
        .iter()
        .filter_map(stored_base)
        .chain(options.base.clone());
    let stop_fetching = run.cancel.child_token();
    let choose = async {
        let (tasks, warnings) = if let Some(ids) = request.again {
            let tasks = services.provider.read(ids).await?;
            tasks.iter().try_for_each(Task::check_usable)?;
            let warnings = tasks.iter().flat_map(Task::warnings).collect();
            (tasks, warnings)
        } else if request.needs_task {
            request.selection.tasks_and_warnings(&*services.provider).await?
        } else {
            (request.selection.ids.iter().cloned().map(Task::new).collect(), Vec::new())
        };
        if request.follows_parents || request.target == "enter" {
            warnings.iter().for_each(|warning| run.warn(warning));
        }
        check(&tasks)?;
        project.keyring()?;
        Ok::<_, Error>((Dependencies::of(&tasks)?, tasks))
    };
    let (chosen, branches) = join!(
        async { choose.await.inspect_err(|_| stop_fetching.cancel()) },
        Branches::observe(project, settings, bases.collect(), &stop_fetching)
    );
    let ((dependencies, tasks), mut branches) = (chosen?, branches?);
    follow_main(run, &branches)?;
    allow_open_files(run, tasks.len())?;

    let outside = Vec::from_iter(IndexSet::<_>::from_iter(dependencies.outside.concat()));
    let locate = |task, role| locate(run, &services, &branches, task, role);
    let role = Role::Own { typed_on: request.typed_on };
    let own = join_all(tasks.into_iter().map(|task| locate(task, role)));
    let found = async {
        if outside.is_empty() { Ok(Vec::new()) } else { services.provider.find(&outside).await }
    };
    let (own, found) = join!(own, found);
    let own = own.into_iter().collect::<Result<Vec<_>>>()?;
    let locate_other = async |found: Result<Task>| match found {
        Ok(task) => locate(task, Role::Parent).await.map(Some),
        Err(_) => Ok(None),
    };
    let others = try_join_all(found?.into_iter().map(locate_other)).await?;
    let mut bases = BTreeSet::new();
    for (located, record) in own.iter().chain(others.iter().flatten()) {
        bases.extend(record.base.clone());
        bases.extend(located.pull.as_ref().map(|pull| pull.base.clone()));
    }
    branches.fetch_missing(project, bases, &run.cancel).await;
    own.iter().try_for_each(|(located, record)| check_task(run, &branches, located, record))?;

    let observe =
        |(located, record): &(_, _)| Upstream::observe(project, &branches, located, record);
    let mut upstream: HashMap<TaskId, Upstream> = HashMap::new();
    for (id, other) in outside.into_iter().zip(&others) {
        let found = other.as_ref().map_or(Ok(Upstream::missing(id.clone())), observe)?;
        upstream.insert(id.clone(), Upstream { id, ..found });
    }
    let mut parents = Vec::new();
    for (mut followed, outside) in dependencies.parents.into_iter().zip(&dependencies.outside) {
        let mut observed = Vec::new();
        if !request.follows_parents {
            observed = followed.drain(..).map(|at| observe(&own[at])).collect::<Result<_>>()?;
        }
        observed.extend(outside.iter().map(|id| upstream[id].clone()));
        parents.push((followed, observed));
    }

    let is_first = request.again.is_none();
    let plan = if is_first { Plan::new(run) } else { Plan::new(run).retry() };
    let batch = Batch::new(run, branches, services);
    let fetch = plan.step(Fetch { batch: batch.clone(), may_fail: request.may_be_offline }, ());
    let lane = |((located, record), (followed, observed)): ((Located, Record), _)| {
        let mut report = TaskReport::new(&located.task.id, &located.task.title);
        report.base = Some(record.base.as_ref().unwrap_or(&batch.branches.main_branch).clone());
        located.report(&mut report);
        let (plan, batch, fetch) = (plan.lane(report, record), batch.clone(), fetch.clone());
        let Request { is_attended, target, .. } = *request;
        let is_named = request.selection.ids.contains(&located.task.id);
        let (takes_over, on_end) = (options.take_over && is_first, request.on_end.clone());
        Lane {
            plan,
            batch,
            located,
            followed,
            observed,
            fetch,
            is_attended,
            is_named,
            target,
            takes_over,
            on_end,
        }
    };
    let lanes = own.into_iter().zip(parents).map(lane).collect();
    Ok(Prepared { plan, batch, lanes, order: dependencies.order, marker: marker.into() })
}

impl Prepared {
    /// Wires the lanes, parents first, and returns what that gives in the order of the lanes.
    pub fn wire_each<T>(&self, wire: impl Fn(&Lane) -> T) -> Vec<T> {
        let mut wired: Vec<_> = self.order.iter().map(|&at| (at, wire(&self.lanes[at]))).collect();
        wired.sort_by_key(|(at, _)| *at);
        wired.into_iter().map(|(_, output)| output).collect()
    }

    /// Runs what has been wired, between a pull and a push of the shared receipts.
    pub async fn execute(&self, headline: String, warnings: Vec<String>) -> Result<Summary> {
        let (run, project) = (&self.plan.run, &self.plan.run.project);
        // `ship` adds its steps only when it has seen what a task needs.
        if !self.lanes.is_empty() && !run.options.is_shipping {
            self.plan.check_redo()?;
        }
        let row = |lane: &Lane| (lane.id().to_string(), lane.located.task.title.clone());
        run.say(Event::Began { headline, rows: self.lanes.iter().map(row).collect() });
        project.warnings.iter().chain(&warnings).for_each(|warning| run.warn(warning));
        if !self.lanes.is_empty()
            && let Err(error) = project.pull_shared(true, &run.cancel).await
        {
            run.warn(error.message);
        }
        let summary = self.batch.claims.during(self.plan.execute()).await;
        if self.batch.claims.is_refused() {
            run.warn(
                "the remote refuses wade's claims, so another clone may work on the same tasks",
            );
        }
        let ids = self.lanes.iter().map(|lane| lane.id().clone());
        if !run.options.dry_run
            && !run.options.safe
            && let Err(error) = project.push_shared(ids.collect()).await
        {
            run.warn(error.message);
        }
        let mut errors = summary.tasks.iter().filter_map(|task| task.error.as_ref());
        let went_well = summary.errors.is_empty() && errors.all(|error| error.awaited().is_some());
        if let (Some(marker), true) = (self.marker.take(), went_well) {
            marker.withdraw(&project.repo).await;
        }
        if summary.has_published() && !run.is_interrupted() {
            let git = project.repo.git().cancelled_by(&run.cancel);
            // git repeats the complaint at the user's next commit, and the tasks are done.
            git.keep_house(&self.batch.branches.settings).await.ok();
        }
        Ok(summary)
    }
}

/// Goes by the main branch as it has just been fetched, which may also have been mended.
pub fn follow_main(run: &Run, branches: &Branches) -> Result<()> {
    run.budget.stop(None);
    run.project.learn_main_branch(branches.main());
    if !run.options.dry_run {
        run.project.store_main_branch();
    }
    if run.options.safe { Ok(()) } else { run.project.adopt_policy() }
}

/// The end of a headline, which says what the config leaves out.
pub fn what_is_off(config: &Config) -> String {
    let mut words = String::new();
    if config.checks.is_empty() {
        words += "; no checks are configured, so no tests run";
    }
    if !config.reviews() {
        words += "; reviews are switched off";
    }
    words
}

/// Each task holds a lock file open, and each child its pipes and what confines it.
fn allow_open_files(run: &Run, tasks: usize) -> Result<()> {
    let (config, limit) = (&run.project.config, getrlimit(Resource::Nofile));
    let at_once = run.options.jobs(config).get().min(tasks)
        + run.options.check_jobs(config).get().min(4 * tasks);
    let needed = (48 + tasks + 16 * at_once) as u64;
    if let Some(most) = limit.maximum.filter(|&most| most < needed && !run.options.dry_run) {
        let tasks = text::count(tasks, "task");
        return Err(Error::usage(format!(
            "{tasks} need some {needed} open files, and the limit is {most}"
        ))
        .hint("raise `ulimit -Hn`, or run fewer tasks or a lower `-j`"));
    }
    let ample = 4 * needed + 256;
    if limit.current.is_some_and(|current| current < ample) {
        let current = Some(limit.maximum.map_or(ample, |most| most.min(ample)));
        setrlimit(Resource::Nofile, Rlimit { current, ..limit }).ok();
    }
    Ok(())
}
