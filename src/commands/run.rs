//! `wade run`.

use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::runtime;
use crate::error::Result;
use crate::lifecycle::{self, Options, Summary, Target};
use crate::output::{self, Progress};
use crate::project::Project;
use crate::tasks::TaskId;

#[derive(Subcommand)]
pub enum Run {
    /// Take each task, unattended, to a checked, reviewed and pushed branch
    Implement(Tasks),
    /// Check and review each task's branch as it stands, and push nothing
    Review(Tasks),
    /// Run the checks on the current checkout, uncommitted changes included
    Check {
        /// The checks to run, with those that they need [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        flags: Flags,
    },
}

#[derive(Args)]
pub struct Tasks {
    /// The tasks, such as `42` or `'#42'`
    #[arg(value_name = "ID", required = true)]
    ids: Vec<TaskId>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args)]
pub struct Flags {
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
}

/// What to run.
pub enum Work {
    Tasks(Target, Vec<TaskId>),
    Checks(Vec<String>),
}

impl Work {
    pub fn run(&self, options: &Options) -> Result<Summary> {
        let (project, progress) = (Project::open()?, Progress::new(options.dry_run));
        let observer = |event: lifecycle::Event<'_>| progress.observe(event);
        runtime::block_on(async |interrupt| match self {
            Self::Tasks(target, ids) => {
                progress
                    .show(lifecycle::run_tasks(
                        &project, *target, ids, options, interrupt, &observer,
                    ))
                    .await
            }
            Self::Checks(names) => {
                progress
                    .show(lifecycle::run_checks(&project, names, options, interrupt, &observer))
                    .await
            }
        })
    }
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let (work, flags) = match self {
            Self::Implement(tasks) => (Work::Tasks(Target::Implement, tasks.ids), tasks.flags),
            Self::Review(tasks) => (Work::Tasks(Target::Review, tasks.ids), tasks.flags),
            Self::Check { names, flags } => (Work::Checks(names), flags),
        };
        let summary = work.run(&flags.options)?;
        match (flags.json, flags.options.dry_run) {
            (true, _) => output::json(&summary),
            (false, true) => output::data(output::graph::text(&summary)),
            (false, false) => output::summary::print(&summary),
        }
        output::summary::print_failures(&summary);
        Ok(summary.exit_code().into())
    }
}
