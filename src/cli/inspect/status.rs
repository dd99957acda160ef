//! `wade status`.

use clap::{Args, ValueEnum};

use crate::attended::overview;
use crate::attended::standing::{PullStanding, Standing};
use crate::cli::output::format::{self, literal};
use crate::cli::output::{self, Table};
use crate::error::Result;
use crate::project::Project;
use crate::tasks::TaskId;
use crate::{runtime, text};

#[derive(Args)]
pub struct Status {
    /// The tasks [default: all that have run here, and those that teammates have started]
    #[arg(value_name = "ID")]
    ids: Vec<TaskId>,
    /// Ask neither the remote nor the forge
    #[arg(long)]
    offline: bool,
    /// Print one JSON object
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// How to print it
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    /// A table and a Mermaid timeline
    Markdown,
    Json,
}

impl Status {
    pub fn run(self) -> Result<()> {
        let project = Project::open()?;
        let mut tasks = if self.offline {
            overview::offline(&project, &self.ids)?
        } else {
            runtime::block_on(async |cancel| {
                overview::online(&project, &self.ids, cancel, &output::warn).await
            })?
        };
        if self.ids.is_empty() {
            tasks.sort_by_key(Standing::urgency);
        }
        if self.json || self.format == Format::Json {
            output::json(&serde_json::json!({"version": 1, "tasks": tasks}));
        } else if self.format == Format::Markdown {
            output::data(output::markdown::standings(&tasks).trim_end());
        } else if tasks.is_empty() {
            output::note("No task has run here yet. Start one with `wade ship ID`.");
        } else {
            print(&tasks);
        }
        Ok(())
    }
}

fn print(tasks: &[Standing]) {
    // A column with nothing in it takes no room.
    let has_pulls = tasks.iter().any(|task| task.pr.is_some());
    let [pull, ci, reviews, size] =
        if has_pulls { ["PR", "CI", "REVIEWS", "SIZE"] } else { [""; 4] };
    let mut table = Table::new(&["TASK", "STATUS", pull, ci, reviews, size, "COST", "TITLE"]);
    for task in tasks {
        let status = match (&task.node, task.waits_for) {
            (Some(node), _) => format!("{} {}", task.status, literal(node)),
            (None, Some(awaited)) => format!("{} for {awaited}", task.status),
            (None, None) => task.status.to_string(),
        };
        let cost = if task.spent.is_empty() { "-".into() } else { format::cost(task.cost) };
        let of_pull = task.pr.as_ref().map(pull_cells).unwrap_or_default();
        table.row(
            [task.id.to_string(), status]
                .into_iter()
                .chain(of_pull)
                .chain([cost, literal(&task.title)]),
        );
    }
    output::data(table.render(output::width()));
    for task in tasks {
        let Some(reason) = &task.reason else { continue };
        let reason = format::literal_lines(reason).replace('\n', "\n    ");
        let lines = [("see", &task.pull_url), ("next", &task.next)].into_iter();
        let lines =
            lines.filter_map(|(name, it)| Some(format!("\n  {name}: {}", literal(it.as_ref()?))));
        output::prose(format!("\n{}: {reason}{}", task.id, lines.collect::<String>()));
    }
}

fn pull_cells(pull: &PullStanding) -> [String; 4] {
    let number = format!("#{}", pull.number);
    if !pull.is_open {
        return [number, String::new(), String::new(), String::new()];
    }
    let counts = [
        (pull.approvals, "approval"),
        (pull.changes_requested, "objection"),
        (pull.open_threads, "thread"),
    ];
    let said = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| text::count(count, noun));
    let reviews = Some(text::join(said, ", ")).filter(|it| !it.is_empty());
    let size = pull.size.map(|size| format!("+{} -{}", size.added, size.removed));
    [number, pull.ci.into(), reviews.unwrap_or("none".into()), size.unwrap_or_default()]
}
