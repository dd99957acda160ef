//! `wade task`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use serde_json::{Value, json};

use super::ask;
use super::attended::launch::LaunchFlags;
use super::attended::next::Action;
use super::attended::{deps, dialogue};
use crate::cli::app::{self, App};
use crate::cli::output::format::literal;
use crate::cli::output::{self, Table};
use crate::error::{Context, Error, Result};
use crate::plans::PlanFile;
use crate::project::Project;
use crate::state::TaskStatus;
use crate::tasks::{self, Closing, Edit, Filter, NewTask, Provider, TaskId};
use crate::{services, text};

#[derive(Subcommand)]
pub enum Task {
    /// Create a task
    Create(Create),
    /// List the tasks that have the issue label
    List(List),
    /// Show a task
    Read {
        /// The task
        id: TaskId,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Replace a task's text, or comment on it
    #[command(group(ArgGroup::new("change").required(true).multiple(true)))]
    Update {
        /// The task
        id: TaskId,
        /// A plan file whose title and body replace the task's
        #[arg(long, value_name = "FILE", group = "change")]
        plan_file: Option<PathBuf>,
        /// A comment to add
        #[arg(long, group = "change", allow_hyphen_values = true)]
        comment: Option<String>,
    },
    /// Work out which tasks depend on which, and record it
    Deps(deps::Deps),
    /// Close a task
    Close {
        /// The task
        id: TaskId,
        /// A comment to add first
        #[arg(long, allow_hyphen_values = true)]
        comment: Option<String>,
    },
}

#[derive(Args, Default)]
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
    /// A further label; may be repeated
    #[arg(short, long)]
    label: Vec<String>,
}

#[derive(Args, Default)]
pub struct List {
    /// `open` leaves out tasks that are in progress, unless their last run stopped short
    #[arg(short, long, default_value = "open", ignore_case = true)]
    state: State,
    /// Show what each task depends on and blocks
    #[arg(long)]
    deps: bool,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum State {
    #[default]
    Open,
    Closed,
    All,
}

impl Task {
    pub fn only_reads(&self) -> bool {
        matches!(self, Self::List(_) | Self::Read { .. })
    }

    pub async fn run(self, app: &App<'_>) -> Result<()> {
        let project = app.project;
        let provider = &*services::provider(app.project, app.cancel).await?;
        match self {
            Self::Create(create) => create.on(project, provider).await?,
            Self::List(list) => list.on(app, provider).await?,
            Self::Deps(deps) => deps.run(app).await?,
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
        let is_asked = self.title.is_none();
        let title = match self.title {
            Some(title) => title,
            None => ask_title()?,
        };
        let body = match (&self.body_file, self.body) {
            (Some(path), _) => read_body(path)?,
            (None, None) if is_asked => ask::text("Description", "")?,
            (None, body) => body.unwrap_or_default(),
        };
        let task =
            provider.create(&NewTask::new(&project.config, &title, body, self.label)?).await?;
        output::data(literal(&format!("Created task #{}: {}", task.id, task.title)));
        task.url.iter().for_each(output::data);
        output::note(format!(
            "Next: `wade {0}` to work on it, or `wade run implement {0}`.",
            task.id
        ));
        Ok(())
    }
}

fn ask_title() -> Result<String> {
    if !ask::is_possible() {
        return Err(Error::failed("a task needs a title")
            .next("wade task create --title 'feat: add search'"));
    }
    let mut title = String::new();
    loop {
        title = ask::text("Title", &title)?;
        match NewTask::check_title(&title) {
            Ok(()) => return Ok(title),
            Err(error) => output::note(output::error("error", &error)),
        }
    }
}

fn read_body(path: &Path) -> Result<String> {
    if path == Path::new("-") {
        return std::io::read_to_string(std::io::stdin()).could_not("read stdin");
    }
    app::read_file(path)
}

impl List {
    async fn on(self, app: &App<'_>, provider: &dyn Provider) -> Result<()> {
        let label = app.project.config.project.issue_label.clone();
        let filter = Filter {
            label,
            open: self.state != State::Closed,
            closed: self.state != State::Open,
            or_unlabelled: true,
        };
        let all = provider.list(&filter).await?;
        let unread = all.iter().flat_map(tasks::Task::warnings);
        provider.warnings().into_iter().chain(unread).for_each(|warning| output::warn(&warning));
        let links = if self.deps { tasks::relations::links(&all) } else { Default::default() };
        let has_stopped = |id: &TaskId| {
            let history = app.project.history(id).unwrap_or_default();
            let has_ended_badly =
                history.ending.is_some_and(|last| last.status != TaskStatus::Done);
            (has_ended_badly || history.working.is_some()) && !app.project.state.is_running(id)
        };
        let shown = all.iter().filter(|task| {
            self.state != State::Open || !task.is_marked_in_progress() || has_stopped(&task.id)
        });
        if self.json {
            let entry = |task: &tasks::Task| {
                let mut entry = summary(task);
                if let Some(links) = links.get(&task.id) {
                    entry["deps"] = json!(links);
                }
                entry
            };
            output::json(&shown.map(entry).collect::<Vec<_>>());
            return Ok(());
        }
        if shown.clone().next().is_none() {
            let label = &filter.label;
            output::note(format!(
                "There is no task to list. The list goes by the label `{label}`."
            ));
            return Ok(());
        }
        let mut table = Table::new(&[
            "TASK",
            "STATE",
            "PLAN",
            if self.deps { "DEPENDS ON" } else { "" },
            "TITLE",
        ]);
        for task in shown.clone() {
            let planned = task.is_marked_planned();
            let parents = links.get(&task.id).map(|links| text::join(&links.depends_on, " "));
            table.row([
                task.id.to_string(),
                task.state.name().into(),
                if planned { "PLANNED" } else { "NO PLAN" }.into(),
                parents.unwrap_or_default(),
                literal(&task.title),
            ]);
        }
        output::data(table.render(output::width()));
        let open: Vec<_> = shown.filter(|task| task.state != tasks::TaskState::Closed).collect();
        if ask::is_possible() && console::Term::stdout().is_term() && !open.is_empty() {
            let names = open.iter().map(|task| format!("#{} {}", task.id, task.title));
            let choices: Vec<_> = ["Exit".into()].into_iter().chain(names).collect();
            if let Some(at) = ask::pick("Start a task?", &choices)?.checked_sub(1) {
                let action = Action::Route(open[at].id.clone());
                dialogue::follow(app, Some((action, LaunchFlags::default()))).await?;
            }
        }
        Ok(())
    }
}

fn summary(task: &tasks::Task) -> Value {
    json!({
        "number": task.id,
        "title": task.title,
        "state": task.state.name(),
        "labels": task.labels,
        "url": task.url,
    })
}

fn show(task: &tasks::Task, as_json: bool) {
    let body = format!("{}\n\n{}", task.body, task.comments);
    let body = if task.comments.is_empty() { &task.body } else { body.trim_start() };
    if as_json {
        let mut entry = summary(task);
        entry["body"] = json!(body);
        return output::json(&entry);
    }
    let facts = [task.state.name()]
        .into_iter()
        .chain(task.labels.iter().map(String::as_str))
        .chain(task.url.as_deref());
    output::data(format!(
        "#{} {}\n{}\n\n{}",
        task.id,
        literal(&task.title),
        literal(&text::join(facts, ", ")),
        output::format::literal_lines(body)
    ));
}
