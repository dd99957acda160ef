//! Tasks in one Markdown file, in wade-cli's format.

mod document;
#[cfg(test)]
mod fuzz;
pub mod landed;
mod near_misses;

use std::cell::{RefCell, RefMut};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use wade_cache::Digest;

use self::document::{Document, NOT_PLANNED, Section};
use self::landed::History;
use super::{
    Closing, Edit, Filter, IN_PROGRESS, NewTask, Provider, Pulse, Task, TaskId, TaskState,
};
use crate::comment::Comment;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files::{self, TextFile};
use crate::git::{Checkout, Git, Repo};

pub struct Markdown {
    path: PathBuf,
    /// The checkout in which closing a task is committed, if it is.
    commits_in: Option<Checkout>,
    root: PathBuf,
    /// The main branch, if the config names it.
    main_branch: Option<String>,
    /// The file as it was last read or written.
    parsed: RefCell<Document>,
    /// `None` if the file is outside the repository.
    history: Option<RefCell<History>>,
    /// The tasks that this clone has closed before. If one is open, a person has reopened it.
    closed_here: Box<dyn Fn(&TaskId) -> bool>,
}

impl Markdown {
    pub fn new(
        config: &Config,
        main: &Checkout,
        closed_here: impl Fn(&TaskId) -> bool + 'static,
    ) -> Self {
        let settings = &config.provider.settings;
        let name = settings.path.as_deref().unwrap_or(Path::new("ISSUES.md"));
        let path = files::resolve(&main.root, name);
        Self {
            commits_in: settings.auto_commits().then(|| main.clone()),
            root: main.root.clone(),
            main_branch: config.project.main_branch.clone(),
            parsed: Document::parse(&path, TextFile::default()).into(),
            history: path.strip_prefix(&main.root).ok().map(|path| History::of(path).into()),
            closed_here: Box::new(closed_here),
            path,
        }
    }

    /// Empty if the file cannot be read.
    pub fn ids(&self) -> Vec<TaskId> {
        let Ok(document) = self.load() else { return Vec::new() };
        document.sections().iter().map(|section| section.id.clone()).collect()
    }

    /// Shows as closed those of `tasks` that another clone has merged.
    fn close_landed(&self, mut tasks: Vec<&mut Task>) -> Result<()> {
        tasks.retain(|task| task.state != TaskState::Closed);
        let Some(history) = &self.history else { return Ok(()) };
        if tasks.is_empty() {
            return Ok(());
        }
        let repo = Repo::discover(&self.root)?;
        let Some(main) = repo.main_as_last_seen(self.main_branch.as_deref())? else {
            return Ok(());
        };
        let mut history = history.borrow_mut();
        history.follow(&repo, main)?;
        for task in tasks {
            if let Some(squash) = history.squash_of(task)
                && !(self.closed_here)(&task.id)
                && history.still_holds(&repo, squash, task)?
            {
                task.state = TaskState::Closed;
                task.is_closed_by_history = true;
                task.labels.retain(|label| label != IN_PROGRESS);
            }
        }
        Ok(())
    }

    /// The file as it is now, which must exist.
    fn load(&self) -> Result<RefMut<'_, Document>> {
        let file = TextFile::read(&self.path)?.ok_or_else(|| {
            Error::usage(format!("there is no task file at `{}`", self.path.display()))
                .hint("create it, with a heading such as `## #1 feat: add search` above each task")
                .next("wade task create --title 'feat: add search'")
        })?;
        Ok(self.parse(file))
    }

    /// A run asks several times for each task, so only someone else's edit is parsed.
    fn parse(&self, file: TextFile) -> RefMut<'_, Document> {
        let mut parsed = self.parsed.borrow_mut();
        if *parsed.file() != file {
            *parsed = Document::parse(&self.path, file);
        }
        parsed
    }

    /// The tasks that fit `filter`, of those whose title `is_wanted`.
    fn matching(&self, filter: &Filter, is_wanted: fn(&str) -> bool) -> Result<Vec<Task>> {
        let document = self.parse(TextFile::read(&self.path)?.unwrap_or_default());
        document.check_end()?;
        let is_hand_made = |task: &Task| {
            filter.or_unlabelled && task.labels.iter().all(|label| super::is_bookkeeping(label))
        };
        let sections = document.sections().iter().filter(|section| is_wanted(&section.title));
        let mut tasks: Vec<_> = sections.map(|section| document.task(section)).collect();
        self.close_landed(tasks.iter_mut().collect())?;
        tasks.retain(|task| {
            filter.wants(task.state) && (task.has_label(&filter.label) || is_hand_made(task))
        });
        Ok(tasks)
    }

    /// The task by the file alone.
    fn written(&self, id: &TaskId) -> Result<Task> {
        let document = self.load()?;
        Ok(document.task(document.find(id)?))
    }

    /// Changes one task, as it stands in the file now.
    async fn edit(&self, id: &TaskId, change: impl FnOnce(&Section, &mut String)) -> Result<()> {
        let _lock = files::wait_for_lock(files::EDIT_LOCK, &self.path).await?;
        let mut document = self.load()?;
        if document.edit(id, change)? {
            document.file().write(&self.path)?;
        }
        Ok(())
    }

    /// Commits the closing of a task, and none of the file's other edits.
    async fn commit_close(&self, checkout: &Checkout, id: &TaskId, closing: Closing) -> Result<()> {
        let Ok(path) = self.path.strip_prefix(&checkout.root) else { return Ok(()) };
        // Two closings that start at the same commit would undo each other. This lock is held while
        // git's hooks run, so it is not the one that edits wait for.
        let _lock = files::wait_for_lock("commitlock", &self.path).await?;
        let committed = Git::new(&checkout.root)
            .committed(path)
            .await?
            .map(|bytes| TextFile::decode(&bytes, path))
            .transpose()?;
        let closed = committed.and_then(|file| {
            let mut document = Document::parse(path, file);
            document.edit(id, |section, text| close(section, text, closing)).ok()?;
            Some(document.file().bytes())
        });
        let bytes = match closed {
            Some(bytes) => bytes,
            // A task that was never committed has no closing apart from the rest of the file.
            None => self.load()?.file().bytes(),
        };
        checkout.commit_only(path, &bytes, &format!("chore: close #{id}")).await
    }
}

fn labels(
    section: &Section,
    text: &str,
    add: &[String],
    remove: &[String],
) -> (&'static str, String) {
    let mut labels = section.task(text).labels;
    labels.retain(|label| !remove.contains(label));
    labels.extend(add.iter().filter(|label| !labels.contains(label)).cloned().collect::<Vec<_>>());
    ("labels", labels.join(", "))
}

fn close(section: &Section, text: &mut String, closing: Closing) {
    let mut fields =
        vec![("state", "closed".into()), labels(section, text, &[], &[IN_PROGRESS.into()])];
    if closing == Closing::NotPlanned {
        fields.push(("reason", NOT_PLANNED.into()));
    } else if section.task(text).closing == Closing::NotPlanned {
        // Whoever reopened it has left the old reason.
        fields.push(("reason", "completed".into()));
    }
    section.set_fields(text, &fields);
}

/// Labels share one line of a comment, with commas between them.
fn check_labels(labels: &[String]) -> Result<()> {
    match labels.iter().find(|label| label.contains([',', '\n', '\r']) || label.contains("-->")) {
        Some(label) => {
            Err(Error::failed(format!("the label `{label}` cannot be stored in a Markdown task")))
        }
        None => Ok(()),
    }
}

#[async_trait(?Send)]
impl Provider for Markdown {
    async fn find(&self, ids: &[TaskId]) -> Result<Vec<Result<Task>>> {
        let document = self.load()?;
        let mut found: Vec<_> =
            ids.iter().map(|id| Ok(document.task(document.find(id)?))).collect();
        self.close_landed(found.iter_mut().flatten().collect())?;
        Ok(found)
    }

    async fn list(&self, filter: &Filter) -> Result<Vec<Task>> {
        self.matching(filter, |_| true)
    }

    async fn list_tracking(&self, filter: &Filter) -> Result<Vec<Task>> {
        self.matching(filter, super::relations::may_track)
    }

    /// By the file alone: a squash in the history is nobody's word that the work should stop.
    async fn is_closed(&self, task: &Task) -> Result<bool> {
        Ok(self.written(&task.id)?.state == TaskState::Closed)
    }

    fn warnings(&self) -> Vec<String> {
        // A file that cannot be read is the error of whatever reads a task.
        self.load().map(|document| near_misses::warnings(&document)).unwrap_or_default()
    }

    async fn create(&self, new: &NewTask) -> Result<Task> {
        check_labels(&new.labels)?;
        let _lock = files::wait_for_lock(files::EDIT_LOCK, &self.path).await?;
        let mut file = TextFile::read(&self.path)?.unwrap_or_default();
        if file.text.trim().is_empty() {
            file.text = "# Wade Issues\n".into();
        }
        let mut ids = std::iter::repeat_with(|| fastrand::u32(10_000_000..100_000_000).to_string());
        let id = ids
            .find(|id| !file.text.contains(id))
            .and_then(|id| id.parse().ok())
            .expect("digits are an id");
        let task = Task {
            title: new.title.clone(),
            body: new.body.clone(),
            labels: new.labels.clone(),
            ..Task::new(id)
        };
        document::append(&mut file.text, &task);
        // An open code block at the end of the file would swallow it.
        let document = self.parse(file);
        document.check_end()?;
        document.find(&task.id)?;
        document.file().write(&self.path)?;
        Ok(task)
    }

    async fn update(&self, task: &Task, edit: &Edit) -> Result<()> {
        // The body first, since changing the title moves it.
        self.edit(&task.id, |section, text| {
            edit.body.iter().for_each(|body| section.set_body(text, body));
            edit.title.iter().for_each(|title| section.set_title(text, title));
        })
        .await
    }

    async fn comments(&self, task: &Task) -> Result<Vec<Comment>> {
        Ok(document::comments(&self.written(&task.id)?.comments))
    }

    async fn pulses(&self, tasks: &[&Task], labels: &[String]) -> Result<Vec<Pulse>> {
        let named: HashSet<_> = tasks.iter().map(|task| &task.id).collect();
        let pulse = |task: Task| {
            let is_open = task.state != TaskState::Closed;
            let is_wanted = named.contains(&task.id)
                || (is_open && labels.iter().any(|label| task.has_label(label)));
            let value = Digest::of_parts([&task.title, &task.body, &task.comments]);
            is_wanted.then_some(Pulse { id: task.id, is_open, value })
        };
        Ok(self.load()?.tasks().filter_map(pulse).collect())
    }

    async fn comment(&self, task: &Task, comment: &str) -> Result<()> {
        let time = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC").to_string();
        self.edit(&task.id, |section, text| section.add_comment(text, &time, comment)).await
    }

    async fn relabel(&self, task: &Task, add: &[String], remove: &[String]) -> Result<()> {
        check_labels(add)?;
        self.edit(&task.id, |section, text| {
            section.set_fields(text, &[labels(section, text, add, remove)])
        })
        .await
    }

    async fn start(&self, task: &Task, _later_labels: &[String]) -> Result<()> {
        self.edit(&task.id, |section, text| {
            // Someone may have closed it while it waited for its turn.
            if section.task(text).state != TaskState::Closed {
                let labels = labels(section, text, &[IN_PROGRESS.into()], &[]);
                section.set_fields(text, &[("state", "in_progress".into()), labels]);
            }
        })
        .await
    }

    async fn close(&self, task: &Task, closing: Closing) -> Result<()> {
        self.edit(&task.id, |section, text| close(section, text, closing)).await?;
        match &self.commits_in {
            Some(checkout) => self.commit_close(checkout, &task.id, closing).await,
            None => Ok(()),
        }
    }
}
