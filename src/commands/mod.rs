//! The command line. Each command parses its arguments, calls the logic and prints the result.

mod ask;
mod cache;
mod check_config;
mod completion;
mod deinit;
mod doctor;
mod explain;
mod git_hook;
mod graph;
mod hook;
mod init;
mod knowledge;
mod logs;
mod review;
mod run;
mod runtime;
mod session;
mod shell_init;
mod skills;
mod status;
mod task;
mod threads;
mod update;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Error, Result};
use crate::process::reaper;
use crate::project::Project;
use crate::tasks::TaskId;

/// Takes tasks to reviewed pull requests through git worktrees and AI coding agents
#[derive(Parser)]
#[command(name = "wade", version, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a target. Running it again resumes it, and repeats nothing that is proved
    #[command(subcommand)]
    Run(run::Run),
    /// Show where each task stands
    Status(status::Status),
    /// Show what a task's nodes printed
    Logs(logs::Logs),
    /// Say why a task's nodes ran
    Explain(explain::Explain),
    /// Show the graph of a target, with what is cached
    Graph(graph::Graph),
    /// Create, list, read, update and close tasks
    #[command(subcommand, alias = "tasks")]
    Task(task::Task),
    /// Ask for reviews
    #[command(subcommand)]
    Review(review::Review),
    /// Commands for an agent that deals with a pull request's comments
    #[command(subcommand, alias = "address-reviews-session")]
    ReviewPrCommentsSession(threads::Threads),
    /// Exit 0 only if trusted receipts show that a commit passed the gate
    Verify(verify::Verify),
    /// Manage receipts and the signing key
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Check git, the sandbox, the AI tools, the forge and the config
    Doctor(doctor::Doctor),
    /// Answer an AI tool's hook
    #[command(hide = true)]
    Hook(hook::Hook),
    /// Read and extend what the project has learnt
    Knowledge(knowledge::Knowledge),
    /// List and check the skills that agents are given
    Skills(skills::Skills),
    /// Describe or refresh the skills of the current worktree
    Session(session::Session),
    /// Write a wade.toml for this project
    Init(init::Init),
    /// Upgrade wade and migrate the config
    Update(update::Update),
    /// Remove wade's config and files from this project
    Deinit(deinit::Deinit),
    /// Check the config strictly
    CheckConfig(check_config::CheckConfig),
    /// Print the shell function that lets `wade cd` change directory
    ShellInit(shell_init::ShellInit),
    /// Print a completion script for a shell
    Completion(completion::Completion),
    #[command(hide = true)]
    GitHook(git_hook::GitHook),
    #[command(hide = true, name = reaper::SUBCOMMAND)]
    Reaper { run: String },
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Run(command) => return command.run(),
            Command::Status(command) => command.run()?,
            Command::Logs(command) => command.run()?,
            Command::Explain(command) => command.run()?,
            Command::Graph(command) => command.run()?,
            Command::Task(command) => command.run()?,
            Command::Review(command) => return command.run(),
            Command::ReviewPrCommentsSession(command) => command.run()?,
            Command::Verify(command) => return command.run(),
            Command::Cache(command) => command.run()?,
            Command::Doctor(command) => return command.run(),
            Command::Hook(command) => return command.run(),
            Command::Knowledge(command) => return command.run(),
            Command::Skills(command) => return command.run(),
            Command::Session(command) => return command.run(),
            Command::Init(command) => return command.run(),
            Command::Update(command) => return command.run(),
            Command::Deinit(command) => return command.run(),
            Command::CheckConfig(command) => return command.run(),
            Command::ShellInit(command) => return command.run(),
            Command::Completion(command) => return command.run(),
            Command::GitHook(command) => command.run()?,
            Command::Reaper { run } => reaper::serve(&run),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Refuses a task of which this clone knows nothing.
fn require_state(project: &Project, id: &TaskId) -> Result<()> {
    if project.state.task_file(id, "").exists() {
        return Ok(());
    }
    Err(Error::usage(format!("task {id} has not run in this repository"))
        .next(format!("wade run implement {id}")))
}

/// Whether `wanted`, such as `check`, `check:test`, `test` or `42/fix@1`, names the node `label`.
fn names_node(wanted: &str, id: &TaskId, label: &str) -> bool {
    let wanted = wanted.strip_prefix(&format!("{id}/")).unwrap_or(wanted);
    let step = label.rsplit_once('@').map_or(label, |(step, _)| step);
    wanted == label
        || wanted == step
        || step.split_once(':').is_some_and(|(kind, name)| wanted == kind || wanted == name)
}
