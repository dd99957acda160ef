//! A watch's look at the world: one fetch, and the least that the services can be asked.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use futures_util::try_join;
use wade_cache::Digest;

use super::board::{Board, Entry, Phase};
use crate::branches::Branches;
use crate::engine::Run;
use crate::error::Result;
use crate::forge::Pull;
use crate::git::CommitId;
use crate::services::Services;
use crate::targets::selection::{self, Selection};
use crate::tasks::{Pulse, Task, TaskId, TaskState};

/// What a poll has to ask about one task.
pub struct Subject {
    task: Rc<Task>,
    is_named: bool,
    is_resting: bool,
    /// For a task at rest: its branch, its base and its pull request.
    branches: Option<(String, String)>,
    number: Option<u64>,
}

impl Subject {
    pub fn of(entry: &Entry) -> Option<Self> {
        let is_resting = matches!(entry.phase, Phase::Resting(_));
        let report = if is_resting { entry.report.as_ref() } else { None };
        (entry.phase != Phase::Gone).then(|| Self {
            task: entry.task.clone(),
            is_named: entry.is_named,
            is_resting,
            branches: report.and_then(|it| it.branch.clone().zip(it.base.clone())),
            number: report.and_then(|it| Some(it.pr.as_ref()?.number)),
        })
    }
}

/// What a poll has found.
pub enum Change {
    New(Box<Task>),
    Moved(TaskId),
    Closed(TaskId),
    Unlabelled(TaskId),
}

/// How a task at rest was last seen. What happens during a pass, even by wade's own hand, differs
/// from this afterwards, so no event can slip between a pass and a poll.
#[derive(Default)]
struct Seen {
    pulse: Option<Digest>,
    base: Option<CommitId>,
    pull: Option<Pull>,
}

pub struct Poller<'a> {
    run: &'a Run,
    services: &'a Services,
    selection: &'a Selection,
    branches: Branches,
    seen: HashMap<TaskId, Seen>,
    /// The labelled tasks that are none for an agent, such as tracking issues.
    passed_over: HashMap<TaskId, Digest>,
}

impl<'a> Poller<'a> {
    pub async fn new(
        run: &'a Run,
        services: &'a Services,
        selection: &'a Selection,
    ) -> Result<Self> {
        let branches = Branches::as_last_fetched(&run.project).await?;
        Ok(Self {
            run,
            services,
            selection,
            branches,
            seen: HashMap::new(),
            passed_over: HashMap::new(),
        })
    }

    /// A poll that fails has noted nothing, so the next finds the same changes.
    pub async fn poll(&mut self, subjects: &[Subject]) -> Result<Vec<Change>> {
        let provider = &*self.services.provider;
        self.learn_pulls(subjects).await?;
        let named: Vec<_> = subjects.iter().filter(|it| it.is_named).map(|it| &*it.task).collect();
        let (pulses, of_pulls, ()) = try_join!(
            provider.pulses(&named, &self.selection.label),
            self.pull_pulses(subjects),
            self.fetch(subjects),
        )?;
        let mut pulses: HashMap<_, _> = pulses.into_iter().map(|it| (it.id.clone(), it)).collect();

        let mut changes = Vec::new();
        let (mut present, mut missing) = (Vec::new(), Vec::new());
        for subject in subjects {
            match pulses.remove(&subject.task.id) {
                Some(pulse) if pulse.is_open => present.push((subject, pulse.value)),
                Some(pulse) => changes.push(Change::Closed(pulse.id)),
                None => missing.push(&*subject.task),
            }
        }
        if !missing.is_empty() {
            let found = provider.pulses(&missing, &[]).await?;
            changes.extend(missing.iter().map(|task| {
                match found.iter().any(|it| it.id == task.id && it.is_open) {
                    true => Change::Unlabelled(task.id.clone()),
                    false => Change::Closed(task.id.clone()),
                }
            }));
        }
        changes.extend(self.newcomers(subjects, pulses).await?);
        changes.extend(self.compare(&present, &of_pulls).await?);
        self.seen.retain(|id, _| subjects.iter().any(|subject| subject.task.id == *id));
        Ok(changes)
    }

    async fn learn_pulls(&mut self, subjects: &[Subject]) -> Result<()> {
        let Some(forge) = &self.services.forge else { return Ok(()) };
        let is_known = |id, number| {
            self.seen.get(id).and_then(|it| it.pull.as_ref()).is_some_and(|it| it.number == number)
        };
        let wanted = subjects.iter().filter_map(|it| Some((&it.task.id, it.number?)));
        let read = wanted.filter(|&(id, number)| !is_known(id, number));
        let read = read.map(async |(id, number)| Result::<_>::Ok((id, forge.pull(number).await?)));
        for (id, pull) in futures_util::future::try_join_all(read).await? {
            self.seen.entry(id.clone()).or_default().pull =
                Some(Pull { body: String::new(), ..pull });
        }
        Ok(())
    }

    async fn pull_pulses(&self, subjects: &[Subject]) -> Result<HashMap<u64, Digest>> {
        let resting = subjects.iter().filter(|subject| subject.number.is_some());
        let pulls: Vec<_> =
            resting.filter_map(|it| self.seen.get(&it.task.id)?.pull.as_ref()).collect();
        match &self.services.forge {
            Some(forge) if !pulls.is_empty() => {
                Ok(pulls.iter().map(|pull| pull.number).zip(forge.pulses(&pulls).await?).collect())
            }
            _ => Ok(HashMap::new()),
        }
    }

    async fn fetch(&self, subjects: &[Subject]) -> Result<()> {
        let (project, cancel) = (&self.run.project, &self.run.cancel);
        let mut starts: BTreeSet<_> =
            subjects.iter().filter_map(|it| Some(it.branches.clone()?.1)).collect();
        if starts.is_empty() {
            return Ok(());
        }
        starts.insert(format!("{}/", project.config.project.branch_prefix));
        self.branches.fetch(project, &starts, cancel).await
    }

    async fn newcomers(
        &mut self,
        subjects: &[Subject],
        mut pulses: HashMap<TaskId, Pulse>,
    ) -> Result<Vec<Change>> {
        self.passed_over.retain(|id, value| pulses.get(id).is_some_and(|it| it.value == *value));
        pulses.retain(|id, pulse| pulse.is_open && !self.passed_over.contains_key(id));
        let mut ids: Vec<_> = pulses.keys().cloned().collect();
        ids.sort_by_key(|id| (id.as_str().len(), id.clone()));
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut new: Vec<_> =
            self.services.provider.find(&ids).await?.into_iter().flatten().collect();
        new.retain(|task| !task.is_tracking());
        let all: Vec<_> =
            subjects.iter().map(|it| Task::clone(&it.task)).chain(new.clone()).collect();
        let epics = selection::epics(&all);
        new.retain(|task| !epics.contains(&task.id));
        pulses.retain(|id, _| new.iter().all(|task| task.id != *id));
        self.passed_over.extend(pulses.into_iter().map(|(id, pulse)| (id, pulse.value)));
        Ok(new.into_iter().map(|task| Change::New(task.into())).collect())
    }

    /// The tasks at rest that have changed. A base that moves matters only where it conflicts.
    async fn compare(
        &mut self,
        present: &[(&Subject, Digest)],
        of_pulls: &HashMap<u64, Digest>,
    ) -> Result<Vec<Change>> {
        let repo = &self.run.project.repo;
        let (mut now, mut pairs) = (Vec::new(), Vec::new());
        for (subject, of_task) in present {
            let (mut tips, mut base) = ([None; 2], None);
            if let Some((branch, name)) = &subject.branches {
                tips = [self.branches.remote_tip(repo, branch)?, repo.branch(branch)?];
                base = self.branches.remote_tip(repo, name)?.or(repo.branch(name)?);
            } else if !subject.is_resting {
                continue;
            }
            let of_pull = subject.number.and_then(|number| of_pulls.get(&number));
            let pulse = Some(Digest::of(format!("{of_task} {of_pull:?} {tips:?}")));
            let seen = self.seen.entry(subject.task.id.clone()).or_default();
            if seen.pulse == pulse && seen.base != base {
                pairs.extend(tips[0].zip(base).map(|pair| (now.len(), pair)));
            }
            now.push((&subject.task.id, pulse, base, seen.pulse != pulse));
        }
        let (positions, pairs): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        for (at, paths) in positions.into_iter().zip(repo.git().conflicts_of(repo, &pairs).await?) {
            now[at].3 = !paths.is_empty();
        }
        let mut changes = Vec::new();
        for (id, pulse, base, has_moved) in now {
            let seen = self.seen.entry(id.clone()).or_default();
            (seen.pulse, seen.base) = (pulse, base);
            changes.extend(has_moved.then(|| Change::Moved(id.clone())));
        }
        Ok(changes)
    }
}

impl Change {
    pub fn apply(self, board: &mut Board) {
        match self {
            Self::New(task) => board.note(Rc::from(task)).wake(),
            Self::Moved(id) => {
                // A pass that began during the poll may have looked before the change.
                let entry = &mut board.entries[&id];
                entry.is_stale = !matches!(entry.phase, Phase::Resting(_) | Phase::Due);
                entry.wake();
            }
            Self::Closed(id) => {
                let entry = &mut board.entries[&id];
                entry.stop();
                // A person may have merged it, which leaves some tidying.
                if entry.has_landed && matches!(entry.phase, Phase::Resting(_)) {
                    entry.phase = Phase::Gone;
                } else if entry.phase != Phase::Gone {
                    Rc::make_mut(&mut entry.task).state = TaskState::Closed;
                    entry.wake();
                }
            }
            Self::Unlabelled(id) => {
                let entry = &mut board.entries[&id];
                entry.stop();
                if matches!(entry.phase, Phase::Resting(_) | Phase::Due | Phase::Ready) {
                    entry.phase = Phase::Gone;
                }
            }
        }
    }
}
