//! `wade graph`: a dry run, drawn.

use clap::{Args, ValueEnum};

use crate::cli::output;
use crate::cli::run::Work;
use crate::error::{Error, Result};
use crate::lifecycle::{Options, Selection, Target};
use crate::project::Project;

#[derive(Args)]
#[command(mut_arg("dry_run", |flag| flag.hide(true)))]
pub struct Graph {
    /// What `wade run` would be asked for
    target: GraphTarget,
    /// The tasks or, for `check`, the names of checks
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Also every open task with this label
    #[arg(long, value_name = "LABEL")]
    label: Vec<String>,
    /// How to print it
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum GraphTarget {
    Implement,
    Review,
    Address,
    Merge,
    Check,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Mermaid,
    Dot,
    Json,
}

impl Graph {
    pub fn run(self) -> Result<()> {
        let tasks = |target: Target| {
            if self.ids.is_empty() && self.label.is_empty() {
                return Err(Error::usage("name at least one task")
                    .next(format!("wade graph {} 42", target.name())));
            }
            let ids = self
                .ids
                .iter()
                .map(|id| id.parse().map_err(|why| Error::usage(format!("`{id}`: {why}"))));
            Ok(Work::Tasks(
                target,
                Selection { ids: ids.collect::<Result<_>>()?, label: self.label.clone() },
            ))
        };
        let work = match self.target {
            GraphTarget::Implement => tasks(Target::Implement)?,
            GraphTarget::Review => tasks(Target::Review)?,
            GraphTarget::Address => tasks(Target::Address)?,
            GraphTarget::Merge => tasks(Target::Merge)?,
            GraphTarget::Check => Work::Checks(self.ids),
        };
        let summary = work.run(&Project::open()?, &Options { dry_run: true, ..self.options })?;
        match self.format {
            Format::Text => output::data(output::graph::text(&summary)),
            Format::Mermaid => output::data(output::graph::mermaid(&summary)),
            Format::Dot => output::data(output::graph::dot(&summary)),
            Format::Json => output::json(&summary),
        }
        Ok(())
    }
}
