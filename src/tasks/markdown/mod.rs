//! Tasks in one Markdown file, in wade-cli's format.

mod document;
#[cfg(test)]
mod fuzz;
pub mod landed;
mod near_misses;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use wade_cache::Digest;

use self::document::{Document, NOT_PLANNED, Section};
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
    /// The main checkout, and the main branch if the config names it.
    project: (PathBuf, Option<String>),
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
        Self {
            path: files::resolve(
                &main.root,
                settings.path.as_deref().unwrap_or(Path::new("ISSUES.md")),
            ),
            commits_in: settings.auto_commits().then(|| main.clone()),
            project: (main.root.clone(), config.project.main_branch.clone()),
            closed_here: Box::new(closed_here),
        }
    }

    /// Empty if the file cannot be read.
    pub fn ids(&self) -> Vec<TaskId> {
        let text = self.load().map(|file| file.text).unwrap_or_default();
        Document::parse(&self.path, &text).tasks().map(|task| task.id).collect()
    }

    /// Shows as closed those of `tasks` that another clone has merged.
    fn close_landed<'a>(&self, tasks: impl Iterator<Item = &'a mut Task>) -> Result<()> {
        let (root, main) = &self.project;
        let Ok(path) = self.path.strip_prefix(root) else { return Ok(()) };
        let repo = Repo::discover(root)?;
        let Some(main) = repo.main_as_last_seen(main.as_deref())? else { return Ok(()) };
        let is_open =
            |task: &&mut Task| task.state != TaskState::Closed && !(self.closed_here)(&task.id);
        landed::close(&repo, main, path, tasks.filter(is_open).collect())
    }

    fn load(&self) -> Result<TextFile> {
        TextFile::read(&self.path)?.ok_or_else(|| {
            Error::usage(format!("there is no task file at `{}`", self.path.display()))
                .hint("create it, with a heading such as `## #1 feat: add search` above each task")
                .next("wade task create --title 'feat: add search'")
        })
    }

    /// Changes one task, as it stands in the file now.
    async fn edit(&self, id: &TaskId, change: impl FnOnce(&Section, &mut String)) -> Result<()> {
        let _lock = files::wait_for_lock(files::EDIT_LOCK, &self.path).await?;
        let mut file = self.load()?;
        let changed = document::edit(&self.path, &file.text, id, change)?;
        let before = std::mem::replace(&mut file.text, changed);
        if file.text == before { Ok(()) } else { file.write(&self.path) }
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
        let closed = committed.and_then(|mut file| {
            let section = Document::parse(path, &file.text).find(id).ok()?.clone();
            close(&section, &mut file.text, closing);
            Some(file)
        });
        // A task that was never committed has no closing apart from the rest of the file.
        let file = closed.map_or_else(|| self.load(), Ok)?;
        checkout.commit_only(path, &file.bytes(), &format!("chore: close #{id}")).await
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
    fields.extend((closing == Closing::NotPlanned).then(|| ("reason", NOT_PLANNED.into())));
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
        let file = self.load()?;
        let document = Document::parse(&self.path, &file.text);
        let mut found: Vec<_> =
            ids.iter().map(|id| Ok(document.task(document.find(id)?))).collect();
        self.close_landed(found.iter_mut().flatten())?;
        Ok(found)
    }

    async fn list(&self, filter: &Filter) -> Result<Vec<Task>> {
        let file = TextFile::read(&self.path)?.unwrap_or_default();
        let document = Document::parse(&self.path, &file.text);
        document.check_end()?;
        let is_hand_made = |task: &Task| {
            filter.or_unlabelled && task.labels.iter().all(|label| super::is_bookkeeping(label))
        };
        let matches = |task: &Task| {
            let has_label =
                task.labels.iter().any(|label| label.eq_ignore_ascii_case(&filter.label));
            (has_label || is_hand_made(task))
                && if task.state == TaskState::Closed { filter.closed } else { filter.open }
        };
        let mut tasks: Vec<_> = document.tasks().collect();
        self.close_landed(tasks.iter_mut())?;
        tasks.retain(matches);
        Ok(tasks)
    }

    /// By the file alone: a squash in the history is nobody's word that the work should stop.
    async fn is_closed(&self, task: &Task) -> Result<bool> {
        let file = self.load()?;
        let document = Document::parse(&self.path, &file.text);
        Ok(document.task(document.find(&task.id)?).state == TaskState::Closed)
    }

    fn warnings(&self) -> Vec<String> {
        // A file that cannot be read is the error of whatever reads a task.
        let Ok(file) = self.load() else { return Vec::new() };
        near_misses::warnings(&Document::parse(&self.path, &file.text), &file.text)
    }

    async fn create(&self, new: &NewTask) -> Result<Task> {
        check_labels(&new.labels)?;
        let _lock = files::wait_for_lock(files::EDIT_LOCK, &self.path).await?;
        let mut file = TextFile::read(&self.path)?.unwrap_or_default();
        if file.text.trim().is_empty() {
            file.text = "# Wade Issues\n".into();
        }
        let document = Document::parse(&self.path, &file.text);
        let mut ids = std::iter::repeat_with(|| fastrand::u32(10_000_000..100_000_000).to_string());
        let id = ids
            .find(|id| !document.has(id))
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
        let document = Document::parse(&self.path, &file.text);
        document.check_end().and_then(|()| document.find(&task.id))?;
        file.write(&self.path).map(|()| task)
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
        Ok(document::comments(&self.read_one(&task.id).await?.comments))
    }

    async fn pulses(&self, tasks: &[&Task], labels: &[String]) -> Result<Vec<Pulse>> {
        let has_label = |task: &Task| {
            task.labels.iter().any(|it| labels.iter().any(|label| label.eq_ignore_ascii_case(it)))
        };
        let file = self.load()?;
        let pulse = |task: Task| {
            let is_open = task.state != TaskState::Closed;
            let is_wanted =
                (is_open && has_label(&task)) || tasks.iter().any(|it| it.id == task.id);
            let value = Digest::of_parts([&task.title, &task.body, &task.comments]);
            is_wanted.then_some(Pulse { id: task.id, is_open, value })
        };
        Ok(Document::parse(&self.path, &file.text).tasks().filter_map(pulse).collect())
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
            section.set_fields(
                text,
                &[
                    ("state", "in_progress".into()),
                    labels(section, text, &[IN_PROGRESS.into()], &[]),
                ],
            );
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
