//! The claims of one run: taken when a task first costs or publishes something, renewed while its
//! work goes on, and given back when that ends.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::{Mutex, Notify};
use tokio::time::Instant;
use wade_graph::CancellationToken;

use super::lease::{Lease, TERM};
use super::refs::{self, Swap};
use crate::batcher::Batcher;
use crate::branches::Branches;
use crate::error::{Error, Result};
use crate::git::{CommitId, Remote, Settings};
use crate::project::Project;
use crate::tasks::TaskId;

const AT_ONCE: usize = 100;
/// How often a write starts over because the ref is not where it was thought to be.
const TRIES: u32 = 4;
/// How long the claim of a task that has ended may stay while the run goes on.
const LONGEST_REST: Duration = Duration::from_secs(10);

pub struct Claims {
    project: Rc<Project>,
    remote: Option<Remote>,
    settings: Rc<Settings>,
    tasks: RefCell<HashMap<TaskId, Rc<Entry>>>,
    swaps: Batcher<Swap, bool>,
    looks: Batcher<String, Option<CommitId>>,
    fetches: Batcher<(), ()>,
    /// A task has ended, or the run has.
    news: Notify,
    is_refused: Cell<bool>,
}

struct Entry {
    state: Mutex<State>,
    takes_over: bool,
    has_ended: Cell<bool>,
}

#[derive(Clone, Copy)]
enum State {
    Free,
    Held(CommitId),
    Lost,
}

fn lost() -> Error {
    Error::blocked("another clone has taken the task over")
        .hint("the work that was done here stays in its worktree")
}

impl Claims {
    pub fn new(project: &Rc<Project>, branches: &Branches) -> Self {
        Self {
            project: project.clone(),
            remote: branches.remote.clone(),
            settings: branches.settings.clone(),
            tasks: RefCell::default(),
            swaps: Batcher::new(AT_ONCE),
            looks: Batcher::new(AT_ONCE),
            fetches: Batcher::new(usize::MAX),
            news: Notify::new(),
            is_refused: Cell::new(false),
        }
    }

    /// Says that work on `id` needs a claim. For any other task, the methods below do nothing.
    pub fn require(&self, id: &TaskId, takes_over: bool) {
        let entry = Entry { state: State::Free.into(), takes_over, has_ended: false.into() };
        self.tasks.borrow_mut().entry(id.clone()).or_insert(entry.into());
    }

    fn entry(&self, id: &TaskId) -> Option<(Rc<Entry>, &Remote)> {
        Some((self.tasks.borrow().get(id)?.clone(), self.remote.as_ref()?))
    }

    /// Whether the remote would not have them.
    pub fn is_refused(&self) -> bool {
        self.is_refused.get()
    }

    /// Claims the task, unless this run has.
    pub async fn take(&self, id: &TaskId) -> Result<()> {
        let Some((entry, remote)) = self.entry(id) else { return Ok(()) };
        let mut state = entry.state.lock().await;
        if matches!(*state, State::Free) && !self.is_refused() {
            *state = self.write(remote, id, None, entry.takes_over).await?;
        }
        if matches!(*state, State::Lost) { Err(lost()) } else { Ok(()) }
    }

    /// Whether [`Claims::take`] would have to ask the remote.
    pub fn is_free(&self, id: &TaskId) -> bool {
        let is_free =
            |entry: Rc<Entry>| entry.state.try_lock().is_ok_and(|it| matches!(*it, State::Free));
        self.entry(id).is_some_and(|(entry, _)| is_free(entry))
    }

    /// Like [`Claims::take`], and makes sure that nobody has taken the task over since.
    pub async fn confirm(&self, id: &TaskId) -> Result<()> {
        if let Some((entry, remote)) = self.entry(id) {
            let mut state = entry.state.lock().await;
            if let State::Held(own) = *state
                && self.look(remote, refs::name(id)).await? != Some(own)
            {
                *state = self.write(remote, id, Some(own), false).await?;
            }
        }
        self.take(id).await
    }

    /// Whether a claimed task's `branch` has moved on the remote from where it was `seen`. Another
    /// clone may have claimed the task, done it and let it go while this run waited for a slot.
    pub async fn has_moved(
        &self,
        id: &TaskId,
        branch: &str,
        seen: Option<CommitId>,
    ) -> Result<bool> {
        let Some((_, remote)) = self.entry(id) else { return Ok(false) };
        let now = self.look(remote, format!("refs/heads/{branch}")).await?;
        Ok(now.is_some() && now != seen)
    }

    /// Says that the run is done with the task.
    pub fn end(&self, id: &TaskId) {
        if let Some((entry, _)) = self.entry(id) {
            entry.has_ended.set(true);
            self.news.notify_one();
        }
    }

    /// Keeps the claims alive while `work` runs, and gives each back, after Ctrl-C too.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let over = CancellationToken::new();
        let work = async {
            let result = work.await;
            self.tasks.borrow().values().for_each(|entry| entry.has_ended.set(true));
            over.cancel();
            self.news.notify_one();
            result
        };
        let upkeep = async {
            let mut renewal = Instant::now() + TERM / 5;
            loop {
                let is_due = tokio::time::timeout_at(renewal, self.news.notified()).await.is_err();
                if is_due {
                    renewal = Instant::now() + TERM / 5;
                }
                let is_last = over.is_cancelled();
                let mut tasks = self.tasks.borrow().clone();
                tasks.retain(|_, entry| is_due || entry.has_ended.get());
                let began = Instant::now();
                join_all(tasks.iter().map(|(id, entry)| self.keep_up(id, entry))).await;
                if is_last {
                    break;
                }
                // Nothing waits for a release, so a busy run sends many in one push.
                let rest = (began.elapsed() * 20).min(LONGEST_REST);
                over.run_until_cancelled(tokio::time::sleep(rest)).await;
            }
        };
        futures_util::join!(work, upkeep).0
    }

    /// A failure costs nothing yet: a renewal has more tries, and a claim that stays runs out.
    async fn keep_up(&self, id: &TaskId, entry: &Entry) {
        let (mut state, has_ended) = (entry.state.lock().await, entry.has_ended.get());
        if has_ended {
            self.tasks.borrow_mut().remove(id);
        }
        let (State::Held(own), Some(remote)) = (*state, &self.remote) else { return };
        if has_ended {
            self.swap(remote, Swap { id: id.clone(), old: Some(own), new: None }).await.ok();
        } else if let Ok(renewed) = self.write(remote, id, Some(own), false).await {
            *state = renewed;
        }
    }

    /// Puts a new lease in the place of `own` or, with none, of any that is no obstacle.
    async fn write(
        &self,
        remote: &Remote,
        id: &TaskId,
        own: Option<CommitId>,
        takes_over: bool,
    ) -> Result<State> {
        let (repo, mut old, mut refusals) = (&self.project.repo, own, 0);
        for _ in 0..TRIES {
            let new = Lease::new(&self.project, &self.settings)?.write(repo)?;
            if self.swap(remote, Swap { id: id.clone(), old, new: Some(new) }).await? {
                return Ok(State::Held(new));
            }
            let found = self.read(remote, id).await?;
            if found == old {
                // Once, another clone may have come and gone in between.
                refusals += 1;
                if refusals == 2 {
                    self.is_refused.set(true);
                    return Ok(own.map_or(State::Free, State::Held));
                }
                continue;
            }
            match found.and_then(|commit| Lease::read(repo, commit)) {
                Some(lease) if lease.is_of(&self.project) => {}
                _ if own.is_some() => return Ok(State::Lost),
                Some(lease) if lease.is_live() && !takes_over => {
                    return Err(Error::blocked(format!("{} has claimed it", lease.holder()))
                        .hint("a claim ends with its run, or five minutes after its machine died")
                        .next(format!("wade run implement {id} --take-over")));
                }
                _ => {}
            }
            old = found;
        }
        Err(Error::blocked("other clones are claiming it at this moment"))
    }

    async fn swap(&self, remote: &Remote, swap: Swap) -> Result<bool> {
        let git = self.project.repo.git();
        let send = async |swaps: &[Swap]| each(refs::swap(&git, remote, swaps).await, swaps.len());
        self.swaps.submit(swap, send).await
    }

    async fn look(&self, remote: &Remote, name: String) -> Result<Option<CommitId>> {
        let git = self.project.repo.git();
        let send =
            async |names: &[String]| each(refs::look(&git, remote, names).await, names.len());
        self.looks.submit(name, send).await
    }

    /// The commit of the task's claim, fetched so that it can be read.
    async fn read(&self, remote: &Remote, id: &TaskId) -> Result<Option<CommitId>> {
        let send = async |all: &[()]| {
            vec![refs::fetch(&self.project, remote, &CancellationToken::new()).await; all.len()]
        };
        self.fetches.submit((), send).await?;
        refs::last_seen(&self.project.repo, id)
    }
}

fn each<T: Clone>(results: Result<Vec<T>>, count: usize) -> Vec<Result<T>> {
    results.map_or_else(|error| vec![Err(error); count], |all| all.into_iter().map(Ok).collect())
}
