//! `wade run`.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use serde_json::json;
use wade_graph::CancellationToken;

use crate::cli::output::{self, Progress};
use crate::error::{Kind, Result};
use crate::lifecycle::{self, Options, Selection, Summary, Target};
use crate::project::Project;
use crate::{runtime, services, text};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Run {
    /// Take each task, unattended, to a checked, reviewed and pushed branch, and its pull request
    Implement(Tasks),
    /// Check and review each task's branch as it stands, and push nothing
    Review(Tasks),
    /// Have the agent deal with each pull request's open threads, then gate, push and answer them
    Address {
        /// Wait for the review bots first
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        tasks: Tasks,
    },
    /// Squash each task into its base, checked against the base as it then is
    Merge(Tasks),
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
    #[command(flatten)]
    selection: Selection,
    /// Run nothing, and print a GitHub Actions matrix with one job for each group of dependent tasks
    #[arg(long)]
    matrix: bool,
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
    Tasks(Target, Selection),
    Checks(Vec<String>),
}

impl Work {
    pub fn run(&self, project: &Project, options: &Options) -> Result<Summary> {
        runtime::block_on(async |interrupt| self.perform(project, options, interrupt).await)
    }

    pub async fn perform(
        &self,
        project: &Project,
        options: &Options,
        interrupt: &CancellationToken,
    ) -> Result<Summary> {
        let mut options = options.clone();
        if options.safe {
            options.profile.sandbox = Some(true);
        }
        let options = &options;
        let progress = Progress::new(options.dry_run);
        let observer = |event: lifecycle::Event<'_>| progress.observe(event);
        match self {
            Self::Tasks(target, ids) => {
                progress
                    .show(lifecycle::run_tasks(
                        project, *target, ids, options, interrupt, &observer,
                    ))
                    .await
            }
            Self::Checks(names) => {
                progress
                    .show(lifecycle::run_checks(project, names, options, interrupt, &observer))
                    .await
            }
        }
    }
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let project = Project::open()?;
        let (work, flags) = match self {
            Self::Implement(tasks)
            | Self::Review(tasks)
            | Self::Merge(tasks)
            | Self::Address { tasks, .. }
                if tasks.matrix =>
            {
                return matrix(&project, &tasks.selection).map(|()| ExitCode::SUCCESS);
            }
            Self::Implement(tasks) => {
                (Work::Tasks(Target::Implement, tasks.selection), tasks.flags)
            }
            Self::Review(tasks) => (Work::Tasks(Target::Review, tasks.selection), tasks.flags),
            Self::Merge(tasks) => (Work::Tasks(Target::Merge, tasks.selection), tasks.flags),
            Self::Address { wait, mut tasks } => {
                tasks.flags.options.wait = wait;
                (Work::Tasks(Target::Address, tasks.selection), tasks.flags)
            }
            Self::Check { names, flags } => (Work::Checks(names), flags),
        };
        let summary = match (work.run(&project, &flags.options), &work) {
            // Scripts get their one object for every exit but a refusal.
            (Err(error), Work::Tasks(_, selection)) if flags.json && error.kind != Kind::Usage => {
                Summary::stopped(&selection.ids, error)
            }
            (Err(error), Work::Checks(_)) if flags.json && error.kind != Kind::Usage => {
                Summary::stopped(&[], error)
            }
            (summary, _) => summary?,
        };
        match (flags.json, flags.options.dry_run) {
            (true, _) => output::json(&summary),
            (false, true) => output::data(output::graph::text(&summary)),
            (false, false) => output::summary::print(&summary),
        }
        output::summary::print_failures(&summary);
        output::actions::report(&summary, &project.state);
        Ok(summary.exit_code().into())
    }
}

fn matrix(project: &Project, selection: &Selection) -> Result<()> {
    let tasks = runtime::block_on(async |cancel| {
        selection.tasks(&*services::provider(project, cancel).await?).await
    })?;
    let jobs = lifecycle::request::matrix::jobs(&tasks)?
        .into_iter()
        .map(|job| json!({"tasks": text::join(job, " ")}));
    let matrix = json!({"include": Vec::from_iter(jobs)}).to_string();
    output::actions::set_output("matrix", &matrix);
    output::actions::set_output("tasks", &text::join(tasks.iter().map(|task| &task.id), " "));
    output::data(matrix);
    Ok(())
}
