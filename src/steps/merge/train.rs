//! The line in which tasks land, and what each would land as if all ahead of it do.
//!
//! The train only predicts. A task lands by the same steps as if it were alone, and finds the
//! receipts of its checks waiting if the prediction was right.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use futures_util::future::join_all;
use tokio::sync::Notify;
use wade_graph::CancellationToken;

use crate::error::{Error, Result};
use crate::git::{CommitId, TreeId};
use crate::knowledge;
use crate::state::Record;
use crate::steps::values::{Batch, Located};
use crate::tasks::TaskState;

pub struct Train {
    batch: Rc<Batch>,
    cars: Vec<Car>,
    /// The cars' positions, parents first.
    order: Vec<usize>,
    line: RefCell<VecDeque<usize>>,
    /// How many are checked ahead. More would only be lost to a failure.
    reach: usize,
    /// Why nothing more may land.
    halt: RefCell<Option<Error>>,
    /// The forge has asked for a branch that contains its base, and so will for the others.
    pub wants_syncs: Cell<bool>,
    /// In a dry run: the roots that earlier merges would move.
    pub moving_roots: RefCell<Vec<Option<String>>>,
}

struct Car {
    located: Located,
    parents: Vec<usize>,
    state: Cell<State>,
    seat: RefCell<Option<Seat>>,
    /// It has left the line for trouble once, and stays at the front for any more.
    has_left: Cell<bool>,
    changed: Notify,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    InLine,
    /// It is being mended, while the others go on.
    Aside,
    /// It gets back in line after a parent that has left it.
    Following,
    Gone,
}

/// What a car would land as.
#[derive(Clone)]
pub struct Seat {
    pub base: String,
    /// The base as the cars ahead would leave it.
    onto: CommitId,
    pub outlook: Outlook,
    /// Cancelled once the base can no longer come to that.
    pub token: CancellationToken,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    Merges(CommitId),
    Conflicts,
    /// It is not expected to land, or there is nothing to check ahead.
    Unknown,
}

impl Train {
    /// `cars` are tasks with the positions of their parents.
    pub fn new(batch: &Rc<Batch>, cars: Vec<(Located, Vec<usize>)>, order: &[usize]) -> Rc<Self> {
        let car = |(located, parents)| Car {
            located,
            parents,
            state: State::InLine.into(),
            seat: None.into(),
            has_left: false.into(),
            changed: Notify::new(),
        };
        Rc::new(Self {
            reach: 2 * batch.run.options.check_jobs(&batch.run.project.config).get(),
            batch: batch.clone(),
            cars: cars.into_iter().map(car).collect(),
            order: order.to_vec(),
            line: VecDeque::from(order.to_vec()).into(),
            halt: None.into(),
            wants_syncs: false.into(),
            moving_roots: RefCell::default(),
        })
    }

    /// Whether results are checked before their turn.
    pub fn looks_ahead(&self) -> bool {
        let options = &self.batch.run.options;
        self.cars.len() > 1 && !options.dry_run && options.redo.is_empty()
    }

    /// Its place in the line, if that is within reach.
    fn place(&self, at: usize) -> Option<usize> {
        self.line.borrow().iter().take(self.reach).position(|&car| car == at)
    }

    /// The task at the front, if that is another.
    pub fn ahead_of(&self, at: usize) -> Option<&Located> {
        let front = *self.line.borrow().front()?;
        (front != at).then(|| &self.cars[front].located)
    }

    async fn changed(&self, at: usize) -> Result<()> {
        let changed = self.batch.run.cancel.run_until_cancelled(self.cars[at].changed.notified());
        changed.await.ok_or_else(Error::interrupted)
    }

    fn wake(&self) {
        self.line
            .borrow()
            .iter()
            .take(self.reach)
            .for_each(|&at| self.cars[at].changed.notify_one());
    }

    /// Waits until every car ahead has its seat, and works out this one's.
    pub async fn seat(&self, at: usize) -> Result<Seat> {
        loop {
            let Some(ahead) = self.seats_ahead(at) else {
                self.changed(at).await?;
                continue;
            };
            let record =
                Record::load(&self.batch.run.project.state, &self.cars[at].located.task.id);
            let record = record.ok().flatten().unwrap_or_default();
            let (options, branches) = (&self.batch.run.options, &self.batch.branches);
            let base =
                options.base.as_ref().or(record.base.as_ref()).unwrap_or(&branches.main_branch);
            let onto = match ahead.iter().rfind(|seat| seat.base == *base) {
                Some(Seat { outlook: Outlook::Merges(commit), .. }) => *commit,
                Some(seat) => seat.onto,
                // For a base that is gone, the task's own steps have the words.
                None => self.tip_of(base).or_else(|_| self.tip_of(&branches.main_branch))?,
            };
            // A prediction that cannot be made costs only time.
            let outlook = self.outlook(at, &record, onto).await.unwrap_or(Outlook::Unknown);
            if ahead.iter().any(|seat| seat.token.is_cancelled()) || self.place(at).is_none() {
                if self.batch.run.cancel.is_cancelled() {
                    return Err(Error::interrupted());
                }
                continue;
            }
            let token = self.batch.run.cancel.child_token();
            let seat = Seat { base: base.clone(), onto, outlook, token };
            self.cars[at].seat.replace(Some(seat.clone()));
            self.wake();
            return Ok(seat);
        }
    }

    fn seats_ahead(&self, at: usize) -> Option<Vec<Seat>> {
        let (place, line) = (self.place(at)?, self.line.borrow());
        let seat = |&car: &usize| {
            let car = &self.cars[car];
            // Nobody knows what a resolver will make of the base.
            let is_known = |seat: &Seat| seat.outlook != Outlook::Conflicts || !car.has_left.get();
            car.seat.borrow().clone().filter(is_known)
        };
        line.range(..place).map(seat).collect()
    }

    fn tip_of(&self, base: &str) -> Result<CommitId> {
        self.batch.branches.base(&self.batch.run.project.repo, base)
    }

    async fn outlook(&self, at: usize, record: &Record, onto: CommitId) -> Result<Outlook> {
        let (Batch { run, branches, services, .. }, car) = (&*self.batch, &self.cars[at]);
        let (repo, Located { task, branch, pull }) = (&run.project.repo, &car.located);
        let is_held_up = |&parent: &usize| {
            let seat = self.cars[parent].seat.borrow();
            seat.as_ref().is_some_and(|seat| !matches!(seat.outlook, Outlook::Merges(_)))
        };
        let is_ready = services.forge.is_none()
            || pull.as_ref().is_some_and(|it| it.is_open() && !it.is_draft);
        let tip = repo.branch(branch)?.or(branches.remote_tip(repo, branch)?);
        let Some(tip) = tip else { return Ok(Outlook::Unknown) };
        let may_land = is_ready && task.state != TaskState::Closed && record.attempt.is_none();
        if !may_land || !self.looks_ahead() || car.parents.iter().any(is_held_up) {
            return Ok(Outlook::Unknown);
        }
        let mut squashed = Vec::new();
        if let Some(parent) = &record.stacked {
            squashed.extend(repo.squashed_part(parent.commit, onto, tip)?);
        }
        knowledge::merging::use_union(repo, &run.project.config.knowledge)?;
        let combined =
            repo.combine(&repo.git().cancelled_by(&run.cancel), tip, onto, &squashed).await?;
        Ok(combined.map_or(Outlook::Conflicts, Outlook::Merges))
    }

    /// Waits until the car is at the front. `false` if it needs another seat first.
    pub async fn turn(&self, at: usize, seat: &Seat) -> Result<bool> {
        while !seat.token.is_cancelled() {
            if self.place(at) == Some(0) {
                self.halt.borrow().clone().map_or(Ok(()), Err)?;
                self.claim_ahead(at).await;
                return Ok(true);
            }
            self.changed(at).await?;
        }
        if self.batch.run.cancel.is_cancelled() { Err(Error::interrupted()) } else { Ok(false) }
    }

    /// Claims in one push all that are about to land. A claim that fails does so again in its turn.
    async fn claim_ahead(&self, front: usize) {
        let (claims, id) = (&self.batch.claims, |at: usize| &self.cars[at].located.task.id);
        let will_land = |&at: &usize| {
            matches!(*self.cars[at].seat.borrow(), Some(Seat { outlook: Outlook::Merges(_), .. }))
        };
        if will_land(&front) && claims.is_free(id(front)) {
            let coming: Vec<_> =
                self.line.borrow().iter().copied().take(self.reach).filter(will_land).collect();
            join_all(coming.into_iter().map(|at| claims.take(id(at)))).await;
        }
    }

    /// Whether the car may leave the front for its trouble: once, and only if that lets another land.
    pub fn may_make_way(&self, at: usize) -> bool {
        let is_other = |&car: &usize| car != at && !self.cars[car].has_left.get();
        !self.cars[at].has_left.get() && self.line.borrow().iter().any(is_other)
    }

    /// Takes the car and its descendants out of the line, until [`Train::rejoin`].
    pub fn step_aside(&self, at: usize) {
        self.cars[at].has_left.set(true);
        self.cars[at].state.set(State::Aside);
        for &car in &self.order {
            let Car { parents, state, .. } = &self.cars[car];
            let is_out = |&parent: &usize| {
                matches!(self.cars[parent].state.get(), State::Aside | State::Following)
            };
            if state.get() == State::InLine && parents.iter().any(is_out) {
                state.set(State::Following);
            }
        }
        let (kept, out): (_, VecDeque<_>) = self
            .line
            .take()
            .into_iter()
            .partition(|&car| self.cars[car].state.get() == State::InLine);
        self.line.replace(kept);
        out.into_iter().for_each(|car| self.unseat(car));
        self.reconsider();
    }

    /// Puts the car at the end of the line.
    pub fn rejoin(&self, at: usize) {
        self.cars[at].state.set(State::InLine);
        self.line.borrow_mut().push_back(at);
        self.admit_followers();
    }

    /// Says that the car has landed, or never will in this run.
    pub fn leave(&self, at: usize) {
        self.cars[at].seat.take();
        match self.cars[at].state.replace(State::Gone) {
            State::InLine => {
                let mut line = self.line.borrow_mut();
                line.iter().position(|&car| car == at).and_then(|place| line.remove(place));
            }
            _ => self.admit_followers(),
        }
        self.reconsider();
    }

    /// Lets nothing more land.
    pub fn halt(&self, why: Error) {
        self.halt.replace(Some(why));
    }

    fn admit_followers(&self) {
        for &at in &self.order {
            let Car { parents, state, .. } = &self.cars[at];
            let is_ahead = |&parent: &usize| {
                matches!(self.cars[parent].state.get(), State::InLine | State::Gone)
            };
            if state.get() == State::Following && parents.iter().all(is_ahead) {
                state.set(State::InLine);
                self.line.borrow_mut().push_back(at);
            }
        }
        self.wake();
    }

    fn unseat(&self, at: usize) {
        self.cars[at].seat.take().inspect(|seat| seat.token.cancel());
        self.cars[at].changed.notify_one();
    }

    /// Takes back the first seat that rests on a base which can no longer come about, and all behind it.
    fn reconsider(&self) {
        let tree = |commit| self.batch.run.project.repo.tree_of(commit).ok();
        let mut coming: Vec<(String, Option<TreeId>)> = Vec::new();
        let mut holds = true;
        for &at in self.line.borrow().iter().take(self.reach) {
            let seat = self.cars[at].seat.borrow().clone();
            holds &= seat.is_some_and(|Seat { base, onto, outlook, .. }| {
                let ahead = coming.iter().rfind(|(name, _)| *name == base).map(|(_, tree)| *tree);
                let is_right =
                    tree(onto) == ahead.unwrap_or_else(|| tree(self.tip_of(&base).ok()?));
                let after = if let Outlook::Merges(commit) = outlook { commit } else { onto };
                coming.push((base, tree(after)));
                is_right
            });
            if !holds {
                self.unseat(at);
            }
        }
        self.wake();
    }
}
