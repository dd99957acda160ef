//! `wade graph`: a dry run, drawn.

use clap::{Args, ValueEnum};

use crate::cli::app;
use crate::cli::output;
use crate::cli::run::Work;
use crate::cli::run_flags::TaskFlags;
use crate::engine::Options;
use crate::error::{Error, Result};
use crate::targets::{Selection, Target};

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
    flags: TaskFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum GraphTarget {
    Implement,
    Review,
    Address,
    Merge,
    Ship,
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
            GraphTarget::Address => tasks(Target::Address { waits_for_bots: false })?,
            GraphTarget::Merge => tasks(Target::Merge { from_menu: false })?,
            GraphTarget::Ship => tasks(Target::Ship)?,
            GraphTarget::Check if self.label.is_empty() && !self.flags.are_for_tasks() => {
                Work::Checks { names: self.ids, is_clean: false }
            }
            GraphTarget::Check => {
                return Err(Error::usage("`check` takes no flag that is about tasks or agents")
                    .next("wade run check --help"));
            }
        };
        let options = Options { dry_run: true, ..self.flags.options()? };
        let summary = app::open(async |app| work.perform(app, options).await)?;
        match self.format {
            Format::Text => output::data(output::graph::text(&summary)),
            Format::Mermaid => output::data(output::graph::mermaid(&summary)),
            Format::Dot => output::data(output::graph::dot(&summary)),
            Format::Json => output::json(&summary),
        }
        Ok(())
    }
}
