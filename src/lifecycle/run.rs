//! What all the tasks of one run share.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use wade_graph::{CancellationToken, Pool};

use super::report::event::Voice;
use super::stack::Upstream;
use super::world::World;
use super::{Limits, Observer, Options, Target};
use crate::batcher::Batcher;
use crate::error::{Error, Result};
use crate::git::Push;
use crate::project::Project;
use crate::services::Services;
use crate::tasks::TaskId;

const PUSHES_AT_ONCE: usize = 100;

pub struct Run<'a> {
    pub project: &'a Project,
    pub target: Target,
    pub options: &'a Options,
    pub world: World,
    pub services: Services,
    /// Where the project's own git hooks are. A setup script may move them.
    pub hooks_dir: RefCell<PathBuf>,
    /// Where each task stands that others depend on.
    pub upstream: RefCell<HashMap<TaskId, Upstream>>,
    pub cancel: CancellationToken,
    pub pools: Pools,
    pub pushes: Batcher<Push, ()>,
    pub limits: Limits<'a>,
    pub voice: Voice<'a>,
    pub spent_usd: Cell<f64>,
    /// Tools that are out of quota or logged out, and the error for each further task.
    pub unusable_tools: RefCell<HashMap<String, Error>>,
    /// Whether git can commit and push, asked once before the first agent is paid.
    pub preflight: tokio::sync::OnceCell<Result<()>>,
}

impl<'a> Run<'a> {
    pub fn new(
        project: &'a Project,
        target: Target,
        options: &'a Options,
        services: Services,
        world: World,
        cancel: CancellationToken,
        observer: Observer<'a>,
    ) -> Self {
        Self {
            project,
            target,
            options,
            hooks_dir: world.settings.hooks_dir(&project.repo).into(),
            world,
            services,
            upstream: RefCell::default(),
            cancel,
            pools: Pools::new(options.jobs.unwrap_or(project.config.run.jobs)),
            pushes: Batcher::new(PUSHES_AT_ONCE),
            limits: Limits::of_run(project, options),
            voice: Voice::new(observer),
            spent_usd: Cell::default(),
            unusable_tools: RefCell::default(),
            preflight: Default::default(),
        }
    }
}

/// Reviews and checks have pools of their own, so that no agent's slot waits for them.
pub struct Pools {
    pub agents: Pool,
    pub reviews: Pool,
    pub checks: Pool,
    pub setups: Pool,
    /// Tasks merge one at a time.
    pub landing: Pool,
    /// Checkouts and status scans, which gain nothing from more than the machine can do at once.
    pub disk: Pool,
}

impl Pools {
    pub fn new(jobs: NonZeroUsize) -> Self {
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let disk = Pool::new(cores.saturating_add(cores.get()));
        Self {
            agents: Pool::new(jobs),
            reviews: Pool::new(jobs),
            checks: Pool::new(jobs),
            setups: Pool::new(jobs),
            landing: Pool::new(NonZeroUsize::MIN),
            disk,
        }
    }
}
