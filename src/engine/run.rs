//! What all the nodes of one run share: the project, the pools, the budget and the observer.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::sync::{Arc, Weak};
use std::time::Instant;

use tokio::sync::{Mutex, OwnedMutexGuard};
use wade_cache::Digest;
use wade_graph::{CancellationToken, Pool, Priority, Slot, Ticket};

use super::budget::Budget;
use super::daily::DailyBudget;
use super::event::{Event, Observer};
use super::options::Options;
use crate::error::{Error, Kind};
use crate::project::Project;
use crate::tasks::TaskId;

pub struct Run {
    pub project: Rc<Project>,
    pub options: Options,
    pub budget: Budget,
    /// Cancelled by Ctrl-C or `--fail-fast`.
    pub cancel: CancellationToken,
    interrupt: CancellationToken,
    pub(super) started: Instant,
    pools: Pools,
    /// For each key whose receipt a node is making, the turn to do so.
    turns: RefCell<HashMap<Digest, Weak<Mutex<()>>>>,
    observer: Observer,
    warned: RefCell<HashSet<String>>,
    /// The task whose failure made `--fail-fast` stop the run.
    stopped_by: RefCell<Option<TaskId>>,
}

/// Reviews and checks have pools of their own, so that no agent's slot waits for them.
struct Pools {
    agents: Pool,
    reviews: Pool,
    checks: Pool,
    setups: Pool,
    disk: Pool,
    under_way: Pool,
}

/// What a step must hold while it acts.
#[derive(Clone)]
pub enum Claim {
    /// An agent's slot, for a task that has not started.
    FirstAgent(Reservation),
    /// An agent's slot, for work that is nearly done and so goes first.
    Agent,
    Reviewer,
    Check,
    Setup,
    /// Writing a checkout, which gains nothing from more than the machine can do at once.
    Disk,
    /// A part of a pool that some steps share among themselves.
    Of(wade_graph::Claim),
}

/// A place in the queue for agents, taken before the worktree is made so that tasks keep their order.
#[derive(Clone, Default)]
pub struct Reservation(Rc<Cell<Option<Ticket>>>);

impl Run {
    pub fn new(
        project: &Rc<Project>,
        options: Options,
        interrupt: &CancellationToken,
        observer: Observer,
    ) -> Rc<Self> {
        let (jobs, check_jobs) =
            (options.jobs(&project.config), options.check_jobs(&project.config));
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let limit_usd = project.config.ship.daily_budget_usd;
        let daily =
            options.is_shipping.then(|| DailyBudget { project: project.clone(), limit_usd });
        Rc::new(Self {
            project: project.clone(),
            budget: Budget::new(options.budget_usd.or(project.config.run.budget_usd), daily),
            options,
            cancel: interrupt.child_token(),
            interrupt: interrupt.clone(),
            started: Instant::now(),
            pools: Pools {
                agents: Pool::new(jobs),
                reviews: Pool::new(jobs),
                checks: Pool::new(check_jobs),
                setups: Pool::new(jobs),
                under_way: Pool::new(
                    jobs.saturating_add(jobs.get()).saturating_add(check_jobs.get()),
                ),
                disk: Pool::new(cores.saturating_add(cores.get())),
            },
            turns: RefCell::default(),
            observer,
            warned: RefCell::default(),
            stopped_by: RefCell::default(),
        })
    }

    /// Whether a person, and not `--fail-fast`, has stopped the run.
    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_cancelled()
    }

    pub fn say(&self, event: Event<'_>) {
        (self.observer)(event);
    }

    /// Gives each warning only once.
    pub fn warn(&self, warning: impl AsRef<str>) {
        if self.warned.borrow_mut().insert(warning.as_ref().to_owned()) {
            self.say(Event::Warning(warning.as_ref()));
        }
    }

    /// Waits for any other node that is making the receipt for `key`, so that it is paid for once.
    pub(super) async fn turn_for(&self, key: Digest) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.turns.borrow_mut();
            if turns.len() == turns.capacity() {
                turns.retain(|_, turn| turn.strong_count() > 0);
            }
            let turn = turns.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(key, Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }

    pub(super) async fn admit(&self, priority: Priority) -> Slot {
        self.pools.under_way.one().ticket(priority).slot().await
    }

    pub(super) fn reserve(&self, priority: Priority) -> Reservation {
        Reservation(Rc::new(Some(self.pools.agents.one().ticket(priority)).into()))
    }

    pub(super) async fn take(&self, claims: &[Claim], mut priority: Priority) -> Vec<Slot> {
        let (mut slots, mut wanted) = (Vec::new(), Vec::new());
        for claim in claims {
            match claim {
                Claim::FirstAgent(Reservation(ticket)) => match ticket.take() {
                    Some(ticket) => slots.push(ticket.slot().await),
                    None => wanted.push(self.pools.agents.one()),
                },
                Claim::Agent => {
                    priority = Priority::FIRST;
                    wanted.push(self.pools.agents.one());
                }
                Claim::Reviewer => wanted.push(self.pools.reviews.one()),
                Claim::Check => wanted.push(self.pools.checks.one()),
                Claim::Setup => wanted.push(self.pools.setups.one()),
                Claim::Disk => wanted.push(self.pools.disk.one()),
                Claim::Of(claim) => wanted.push(claim.clone()),
            }
        }
        slots.extend(wade_graph::take(wanted, priority).await);
        slots
    }

    /// Stops the run at a failure, if `--fail-fast` asks for that.
    pub(super) fn note_failure(&self, task: Option<&TaskId>) {
        if self.options.fail_fast && !self.cancel.is_cancelled() {
            self.stopped_by.replace(task.cloned());
            self.cancel.cancel();
        }
    }

    /// `error` as the end of a task: one that `--fail-fast` interrupted is blocked.
    pub(super) fn ending(&self, error: Error) -> Error {
        match &*self.stopped_by.borrow() {
            Some(first) if error.kind == Kind::Interrupted && !self.is_interrupted() => {
                Error::blocked(format!("`--fail-fast` stopped it after task {first}"))
            }
            _ => error,
        }
    }
}
