//! `wade run`.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use serde_json::json;

use super::app::{self, App};
use super::output::{self, Progress};
use super::run_flags::{CheckFlags, Steering, TaskFlags, TaskNames};
use crate::engine::{Options, Summary};
use crate::error::{Error, Kind, Result};
use crate::targets::{self, Selection, Target};
use crate::{services, text};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Run {
    /// Take each task as far as it can go now: implement it, mend CI, answer feedback, and merge it
    Ship {
        /// Go on until the tasks have landed or failed or, with a label, until stopped
        #[arg(long, conflicts_with_all = ["dry_run", "redo", "matrix"])]
        watch: bool,
        #[command(flatten)]
        steering: Steering,
        #[command(flatten)]
        tasks: Tasks,
    },
    /// Take each task, unattended, to a checked, reviewed and pushed branch, and its pull request
    Implement {
        #[command(flatten)]
        steering: Steering,
        #[command(flatten)]
        tasks: Tasks,
    },
    /// Check and review each task's branch as it stands, and push nothing
    Review(Tasks),
    /// Have the agent deal with each pull request's comments and failed CI, then gate, push and answer
    Address {
        /// Wait for the review bots first
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        steering: Steering,
        #[command(flatten)]
        tasks: Tasks,
    },
    /// Squash each task into its base, checked against the base as it then is
    Merge {
        /// Land despite open threads, and failed CI that the forge does not require
        #[arg(long = "override")]
        overrides: bool,
        #[command(flatten)]
        tasks: Tasks,
    },
    /// Check and review HEAD, on any branch, so that `wade verify` accepts it
    Gate {
        /// Print the result as one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        flags: TaskFlags,
    },
    /// Run the checks on the current checkout, uncommitted changes included
    Check {
        /// The checks to run, with those that they need [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// Check HEAD alone, in a clean checkout, so that a pass counts everywhere
        #[arg(long)]
        clean: bool,
        /// Print the result as one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        flags: CheckFlags,
    },
}

#[derive(Args)]
pub struct Tasks {
    #[command(flatten)]
    names: TaskNames,
    /// Run nothing, and print a GitHub Actions matrix with one job for each group of dependent tasks
    #[arg(long)]
    matrix: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: TaskFlags,
}

/// What to run.
pub enum Work {
    Tasks(Target, Selection),
    Checks { names: Vec<String>, is_clean: bool },
    Gate,
}

impl Work {
    pub async fn perform(&self, app: &App<'_>, mut options: Options) -> Result<Summary> {
        options.is_shipping = matches!(self, Self::Tasks(Target::Ship, _));
        let progress = if options.dry_run { Progress::Quiet } else { Progress::full() };
        app.perform(options, progress, async |run| match self {
            Self::Tasks(target, selection) => targets::run_tasks(run, *target, selection).await,
            Self::Checks { names, is_clean } => {
                targets::check::run_checks(run, names, *is_clean).await
            }
            Self::Gate => targets::gate::run_gate(run).await,
        })
        .await
    }

    fn report(&self, options: Options, as_json: bool) -> Result<ExitCode> {
        let is_dry = options.dry_run;
        app::open(async |app| {
            let summary = match self.perform(app, options).await {
                // Scripts get their one object for every exit but a refusal.
                Err(error) if as_json && error.kind != Kind::Usage => match self {
                    Self::Tasks(_, selection) => Summary::stopped(&selection.ids, error),
                    _ => Summary::stopped(&[], error),
                },
                summary => summary?,
            };
            if as_json {
                output::json(&summary);
            } else if is_dry {
                output::data(output::graph::text(&summary));
            } else {
                output::summary::print(&summary);
            }
            output::summary::print_failures(&summary);
            output::actions::report(&summary, &app.project.state);
            Ok(summary.exit_code().into())
        })
    }
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let overrides = matches!(self, Self::Merge { overrides: true, .. });
        let watch = matches!(self, Self::Ship { watch: true, .. });
        let Steering { hint, take_over } = match &self {
            Self::Ship { steering, .. }
            | Self::Implement { steering, .. }
            | Self::Address { steering, .. } => steering.clone(),
            _ => Steering::default(),
        };
        let (target, Tasks { names, matrix, json, flags }) = match self {
            Self::Ship { tasks, .. } => (Target::Ship, tasks),
            Self::Implement { tasks, .. } => (Target::Implement, tasks),
            Self::Review(tasks) => (Target::Review, tasks),
            Self::Address { wait, tasks, .. } => (Target::Address { waits_for_bots: wait }, tasks),
            Self::Merge { tasks, .. } => (Target::Merge { from_menu: false }, tasks),
            Self::Gate { json, flags } => {
                let options = flags.options()?;
                if options.trigger_bots.is_some() {
                    return Err(Error::usage("`gate` has no pull request on which to ask a bot"));
                }
                return Work::Gate.report(options, json);
            }
            Self::Check { names, clean, json, flags } => {
                return Work::Checks { names, is_clean: clean }.report(flags.options()?, json);
            }
        };
        let selection = Selection { ids: names.ids, label: names.label };
        if matrix {
            return app::open(async |app| print_matrix(app, &selection).await);
        }
        Work::Tasks(target, selection)
            .report(Options { overrides, hint, take_over, watch, ..flags.options()? }, json)
    }
}

async fn print_matrix(app: &App<'_>, selection: &Selection) -> Result<ExitCode> {
    let tasks = selection.tasks(&*services::provider(app.project, app.cancel).await?).await?;
    let jobs = targets::matrix::jobs(&tasks)?.into_iter();
    let jobs = jobs.map(|job| json!({"tasks": text::join(job, " ")}));
    let matrix = json!({"include": Vec::from_iter(jobs)}).to_string();
    output::actions::set_output("matrix", &matrix);
    output::actions::set_output("tasks", &text::join(tasks.iter().map(|task| &task.id), " "));
    output::data(matrix);
    Ok(ExitCode::SUCCESS)
}
