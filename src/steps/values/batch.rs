//! What the tasks of one run have in common, and one task's place in it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use wade_graph::Pool;

use crate::batcher::Batcher;
use crate::branches::Branches;
use crate::claims::Claims;
use crate::engine::{PullReport, Reported, Run, TaskReport};
use crate::error::Result;
use crate::forge::Pull;
use crate::git::Push;
use crate::markdown::blocks;
use crate::services::Services;
use crate::tasks::Task;
use crate::workspace::{Checkouts, Limits};

const PUSHES_AT_ONCE: usize = 100;

pub struct Batch {
    pub run: Rc<Run>,
    pub branches: Branches,
    pub services: Rc<Services>,
    pub claims: Claims,
    /// Held while a tracking issue is edited.
    pub ticking: tokio::sync::Mutex<()>,
    pub limits: Rc<Limits>,
    pub checkouts: Rc<Checkouts>,
    /// Lets one fixer at a time try a failure that the base has too.
    pub mending: Pool,
    /// Where the project's own git hooks are. A setup script may move them.
    pub hooks_dir: RefCell<PathBuf>,
    pub pushes: Batcher<Push, ()>,
    /// The branches that this run has given a worktree, which its agents are expected to move.
    pub task_branches: RefCell<HashSet<String>>,
    /// Whether git can commit and push, asked once before the first agent is paid.
    pub preflight: tokio::sync::OnceCell<Result<()>>,
}

impl Batch {
    pub fn new(run: &Rc<Run>, branches: Branches, services: impl Into<Rc<Services>>) -> Rc<Self> {
        let limits = Limits::of_run(&run.project, &run.options);
        Rc::new(Self {
            run: run.clone(),
            checkouts: Checkouts::new(&limits, &branches.settings),
            mending: Pool::lock(),
            hooks_dir: branches.settings.hooks_dir(&run.project.repo).into(),
            claims: Claims::new(&run.project, &branches),
            ticking: Default::default(),
            branches,
            services: services.into(),
            limits,
            pushes: Batcher::new(PUSHES_AT_ONCE),
            task_branches: RefCell::default(),
            preflight: Default::default(),
        })
    }
}

/// A task with its place in git and on the forge.
#[derive(Clone)]
pub struct Located {
    pub task: Rc<Task>,
    pub branch: String,
    /// The branch's open pull request or, with none, its latest.
    pub pull: Option<Rc<Pull>>,
}

impl Located {
    pub fn new(mut task: Task, branch: String, pull: Option<Pull>) -> Self {
        let plan = pull.as_ref().and_then(|pull| blocks::get(&pull.body, "plan"));
        task.plan = plan.map(str::to_owned);
        Self { task: task.into(), branch, pull: pull.map(Rc::new) }
    }

    pub fn open_pull(&self) -> Option<&Pull> {
        self.pull.as_deref().filter(|pull| pull.is_open())
    }
}

impl Reported for Located {
    fn report(&self, report: &mut TaskReport) {
        self.pull.iter().for_each(|pull| pull.report(report));
    }
}

impl Reported for Pull {
    fn report(&self, report: &mut TaskReport) {
        report.pr = Some(PullReport { number: self.number, url: self.url.clone() });
    }
}
