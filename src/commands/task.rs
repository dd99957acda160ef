//! `wade task`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use serde_json::{Value, json};

use super::runtime;
use crate::error::{Context, Error, Result};
use crate::files::TextFile;
use crate::output::{self, Table, format::literal};
use crate::plans::PlanFile;
use crate::project::Project;
use crate::services;
use crate::tasks::{self, Closing, Edit, Filter, NewTask, Provider, TaskId, TaskState};

#[derive(Subcommand)]
pub enum Task {
    /// Create a task
    Create(Create),
    /// List the tasks that have the issue label
    List(List),
    /// Show a task
    Read {
        id: TaskId,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Replace a task's text, or comment on it
    #[command(group(ArgGroup::new("change").required(true).multiple(true)))]
    Update {
        id: TaskId,
        /// A plan file whose title and body replace the task's
        #[arg(long, value_name = "FILE", group = "change")]
        plan_file: Option<PathBuf>,
        /// A comment to add
        #[arg(long, group = "change", allow_hyphen_values = true)]
        comment: Option<String>,
    },
    /// Close a task
    Close {
        id: TaskId,
        /// A comment to add first
        #[arg(long, allow_hyphen_values = true)]
        comment: Option<String>,
    },
}

#[derive(Args)]
pub struct Create {
    /// A conventional title, such as `feat: add search`
    #[arg(short, long)]
    title: Option<String>,
    /// The text of the task
    #[arg(short, long, allow_hyphen_values = true)]
    body: Option<String>,
    /// A file with the text, or `-` for stdin. It wins over `--body`
    #[arg(long, value_name = "FILE")]
    body_file: Option<PathBuf>,
    /// A further label
    #[arg(short, long)]
    label: Vec<String>,
}

#[derive(Args)]
pub struct List {
    /// `open` leaves out tasks that are in progress
    #[arg(short, long, default_value = "open", ignore_case = true)]
    state: State,
    /// Show what each task depends on and blocks
    #[arg(long)]
    deps: bool,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum State {
    Open,
    Closed,
    All,
}

impl Task {
    pub fn run(self) -> Result<()> {
        let project = Project::open().map_err(Error::into_failure)?;
        let work = async |cancel: &_| {
            self.on(&project, &*services::provider(&project, cancel).await?).await
        };
        runtime::block_on(work).map_err(Error::into_failure)
    }

    async fn on(self, project: &Project, provider: &dyn Provider) -> Result<()> {
        match self {
            Self::Create(create) => create.on(project, provider).await?,
            Self::List(list) => list.on(project, provider).await?,
            Self::Read { id, json } => show(&provider.read_one(&id).await?, json),
            Self::Update { id, plan_file, comment } => {
                let task = provider.read_one(&id).await?;
                if let Some(path) = plan_file {
                    let plan = PlanFile::read(&path);
                    NewTask::check_title(&plan.title)
                        .map_err(|error| error.detail(plan.errors.join("\n")))?;
                    provider
                        .update(&task, &Edit { title: Some(plan.title), body: Some(plan.body) })
                        .await?;
                }
                if let Some(comment) = comment {
                    provider.comment(&task, &comment).await?;
                }
                output::data(format!("Updated task {}.", task.id));
            }
            Self::Close { id, comment } => {
                let task = provider.read_one(&id).await?;
                if let Some(comment) = comment {
                    provider.comment(&task, &comment).await?;
                }
                provider.close(&task, Closing::Completed).await?;
                output::data(format!("Closed task {}.", task.id));
            }
        }
        Ok(())
    }
}

impl Create {
    async fn on(self, project: &Project, provider: &dyn Provider) -> Result<()> {
        let title = self.title.ok_or_else(|| {
            Error::failed("a task needs a title")
                .next("wade task create --title 'feat: add search'")
        })?;
        let body =
            self.body_file.as_deref().map_or(Ok(self.body.unwrap_or_default()), read_body)?;
        let task =
            provider.create(&NewTask::new(&project.config, &title, body, self.label)?).await?;
        output::data(literal(&format!("Created task #{}: {}", task.id, task.title)));
        task.url.iter().for_each(output::data);
        Ok(())
    }
}

fn read_body(path: &Path) -> Result<String> {
    if path == Path::new("-") {
        return std::io::read_to_string(std::io::stdin()).could_not("read stdin");
    }
    Ok(TextFile::read(path)?
        .ok_or_else(|| Error::failed(format!("there is no file `{}`", path.display())))?
        .text)
}

impl List {
    async fn on(self, project: &Project, provider: &dyn Provider) -> Result<()> {
        let label = project.config.project.issue_label.clone();
        let filter = Filter {
            label,
            open: self.state != State::Closed,
            closed: self.state != State::Open,
            or_unlabelled: true,
        };
        let all = provider.list(&filter).await?;
        let links = if self.deps { tasks::relations::links(&all) } else { Default::default() };
        let shown =
            all.iter().filter(|task| self.state != State::Open || !task.is_marked_in_progress());
        if self.json {
            let entry = |task: &tasks::Task| {
                let mut entry = summary(task);
                links.get(&task.id).into_iter().for_each(|links| entry["deps"] = json!(links));
                entry
            };
            output::json(&shown.map(entry).collect::<Vec<_>>());
            return Ok(());
        }
        let mut table = Table::new(&[
            "TASK",
            "STATE",
            "PLAN",
            if self.deps { "DEPENDS ON" } else { "" },
            "TITLE",
        ]);
        for task in shown {
            let planned = task.labels.iter().any(|label| label.starts_with("planned-by:"));
            let parents = links.get(&task.id).map(|links| {
                links.depends_on.iter().map(TaskId::as_str).collect::<Vec<_>>().join(" ")
            });
            table.row([
                task.id.to_string(),
                state(task).into(),
                if planned { "PLANNED" } else { "NO PLAN" }.into(),
                parents.unwrap_or_default(),
                literal(&task.title),
            ]);
        }
        output::data(table.render(output::width()));
        Ok(())
    }
}

fn state(task: &tasks::Task) -> &'static str {
    match task.state {
        TaskState::Open => "open",
        TaskState::InProgress => "in_progress",
        TaskState::Closed => "closed",
    }
}

fn summary(task: &tasks::Task) -> Value {
    json!({"number": task.id, "title": task.title, "state": state(task), "labels": task.labels, "url": task.url})
}

fn show(task: &tasks::Task, as_json: bool) {
    let body = format!("{}\n\n{}", task.body, task.comments);
    let body = if task.comments.is_empty() { &task.body } else { body.trim_start() };
    if as_json {
        let mut entry = summary(task);
        entry["body"] = json!(body);
        return output::json(&entry);
    }
    let facts = [state(task)]
        .into_iter()
        .chain(task.labels.iter().map(String::as_str))
        .chain(task.url.as_deref());
    output::data(format!(
        "#{} {}\n{}\n\n{}",
        task.id,
        literal(&task.title),
        literal(&facts.collect::<Vec<_>>().join(", ")),
        output::format::literal_lines(body)
    ));
}
