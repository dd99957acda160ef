//! `wade status`.

use clap::{Args, ValueEnum};

use crate::attended::standing::{self, Standing};
use crate::cli::output::format::{self, literal};
use crate::cli::output::{self, Table};
use crate::error::Result;
use crate::project::Project;
use crate::runtime;
use crate::tasks::TaskId;

#[derive(Args)]
pub struct Status {
    /// The tasks [default: all that have run here]
    #[arg(value_name = "ID")]
    ids: Vec<TaskId>,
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
        let tasks =
            runtime::block_on(async |cancel| standing::of(&project, self.ids, cancel).await)?;
        if self.json || self.format == Format::Json {
            output::json(&serde_json::json!({"version": 1, "tasks": tasks}));
        } else if self.format == Format::Markdown {
            output::data(output::markdown::standings(&tasks).trim_end());
        } else if tasks.is_empty() {
            output::note("No task has run here yet. Start one with `wade run implement ID`.");
        } else {
            print(&tasks);
        }
        Ok(())
    }
}

fn print(tasks: &[Standing]) {
    let mut table = Table::new(&["TASK", "STATUS", "COST", "BRANCH"]);
    for task in tasks {
        let status = task
            .node
            .as_ref()
            .map_or(task.status.clone(), |node| format!("{} {}", task.status, literal(node)));
        let cost = if task.spent.is_empty() { "-".into() } else { format::cost(task.cost) };
        table.row([
            task.id.to_string(),
            status,
            cost,
            literal(task.branch.as_deref().unwrap_or("-")),
        ]);
    }
    output::data(table.render(output::width()));
    for task in tasks {
        if let (Some(reason), Some(next)) = (&task.reason, &task.next) {
            output::data(format!("\n{}: {}\n  next: {}", task.id, literal(reason), literal(next)));
        }
    }
}
