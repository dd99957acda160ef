//! What all the tasks of one run share.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use wade_graph::{CancellationToken, Pool};

use super::stack::Upstream;
use super::world::World;
use super::{Event, Observer, Options, Target};
use crate::batcher::Batcher;
use crate::error::{Error, Result};
use crate::files;
use crate::git::{Push, Settings};
use crate::project::{self, Project};
use crate::sandbox::{Confinement, Grants, environment};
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
            limits: Limits::new(project, options),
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

/// Reports events, and each warning only once.
pub struct Voice<'a> {
    observer: Observer<'a>,
    warned: RefCell<HashSet<String>>,
}

impl<'a> Voice<'a> {
    pub fn new(observer: Observer<'a>) -> Self {
        Self { observer, warned: RefCell::default() }
    }

    pub fn say(&self, event: Event<'_>) {
        (self.observer)(event);
    }

    pub fn warn(&self, warning: impl AsRef<str>) {
        if self.warned.borrow_mut().insert(warning.as_ref().to_owned()) {
            self.say(Event::Warning(warning.as_ref()));
        }
    }
}

/// The confinement that every child of a run starts from.
pub struct Limits<'a> {
    project: &'a Project,
    options: &'a Options,
    grants: OnceCell<Grants>,
}

impl<'a> Limits<'a> {
    pub fn new(project: &'a Project, options: &'a Options) -> Self {
        Self { project, options, grants: OnceCell::new() }
    }

    /// No secrets, and no boundary.
    pub fn without_secrets(&self) -> Confinement {
        Confinement {
            secrets: environment::secrets(&self.project.config),
            ..Confinement::default()
        }
    }

    /// No secrets, no pushing and, if `confined`, a boundary that holds no worktree yet.
    pub fn unattended(&self, settings: &Settings, confined: bool) -> Result<Confinement> {
        let mut confinement =
            Confinement { git_config: settings.without_push(), ..self.without_secrets() };
        if confined {
            let grants = self.grants(settings)?;
            confinement.boundary = Some(grants.boundary.clone());
            confinement.temp = grants.private_temp().map(PathBuf::from);
            // Housekeeping would fail on the files that it cannot write.
            confinement.git_config.extend(
                [("gc.auto", "0"), ("maintenance.auto", "false")]
                    .map(|(key, value)| (key.into(), value.into())),
            );
        }
        Ok(confinement)
    }

    fn grants(&self, settings: &Settings) -> Result<&Grants> {
        if let Some(grants) = self.grants.get() {
            return Ok(grants);
        }
        let (project, main) = (self.project, &self.project.repo.main.root);
        let protected = [
            main.clone(),
            project.repo.common.clone(),
            project.worktrees_dir(),
            project::signing_key_path(),
        ];
        let configured = project
            .config
            .sandbox
            .writable
            .iter()
            .filter(|_| !self.options.safe)
            .map(|path| files::resolve(main, path));
        let from_flags = self.options.writable()?;
        let signs_with_gpg =
            settings.is_on("commit.gpgsign") && settings.get("gpg.format") != Some("ssh");
        let keys = signs_with_gpg.then(|| files::directory("GNUPGHOME", "~/.gnupg"));
        let grants =
            Grants::new(&protected, &configured.chain(from_flags).chain(keys).collect::<Vec<_>>())?;
        Ok(self.grants.get_or_init(|| grants))
    }
}
