//! The command line. Each command parses its arguments, calls the logic and prints the result.

mod app;
mod arguments;
mod ask;
mod attended;
mod cache;
mod cd;
mod deferral;
mod flags;
mod git_hook;
mod help;
mod hook;
mod inspect;
mod knowledge;
#[cfg(test)]
mod manual;
mod menu;
mod output;
mod run;
mod run_flags;
mod session;
mod setup;
mod skills;
mod task;
mod task_names;
mod verify;
mod work_session;
mod worktree;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::attended::{commands, review};
use self::inspect::{explain, graph, logs, status};
use self::setup::{check_config, completion, deinit, doctor, init, shell_init, update};
use crate::error::Result;
use crate::process::{self, reaper};
use crate::project::Project;

/// Has AI coding agents take your tasks to reviewed, merged pull requests
#[derive(Parser)]
#[command(name = "wade", version)]
#[command(
    after_help = "`wade COMMAND --help` has its flags and an example.\n`wade 42` does the next thing for task 42, with you at hand."
)]
pub struct Cli {
    /// Show each program that wade starts
    #[arg(short, long)]
    verbose: bool,
    /// Print the completion script for your shell
    #[arg(long)]
    show_completion: bool,
    /// Install the completion script for your shell
    #[arg(long)]
    install_completion: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Ship, implement, review, merge or check. A rerun resumes
    #[command(subcommand)]
    Run(run::Run),
    /// Show where each task stands
    Status(status::Status),
    /// Show what a task's agents and checks printed
    Logs(logs::Logs),
    /// Say why each step of a task ran
    Explain(explain::Explain),
    /// Show the steps of a run, and which are done already
    Graph(graph::Graph),
    /// Plan with an AI tool, and turn the plans into tasks
    #[command(alias = "p")]
    Plan(commands::Plan),
    /// Work on a task with an AI tool, in the task's worktree
    #[command(alias = "i")]
    Implement(commands::Implement),
    /// Start several tasks, each in a terminal of its own
    ImplementBatch(commands::ImplementBatch),
    /// Do the next thing for a task: implement it, go on with it, or merge it
    #[command(hide = true)]
    SmartStart(commands::Start),
    /// Go to a task's worktree, making it if need be
    Cd(cd::Cd),
    /// List and remove task worktrees
    Worktree {
        #[command(subcommand)]
        command: Option<worktree::Worktree>,
    },
    /// Create, list, read, update and close tasks
    #[command(alias = "tasks")]
    Task {
        #[command(subcommand)]
        command: Option<task::Task>,
    },
    /// Review a plan, a change or a batch, or answer reviews
    #[command(subcommand)]
    Review(review::Review),
    /// Commands for an agent that implements a task
    #[command(subcommand)]
    ImplementationSession(work_session::Implementation),
    /// Commands for an agent that plans
    #[command(subcommand)]
    PlanSession(work_session::Planning),
    /// Commands for an agent that looks for dependencies
    #[command(subcommand)]
    DepsSession(work_session::Deps),
    /// Commands for an agent that deals with a pull request's comments
    #[command(subcommand, alias = "address-reviews-session")]
    ReviewPrCommentsSession(work_session::Comments),
    /// Exit 0 only if a commit has passed its checks and review
    Verify(verify::Verify),
    /// Share or clear the record of what has passed
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Check git, the remote, the AI tools and the config
    Doctor(doctor::Doctor),
    /// Answer an AI tool's hook
    #[command(hide = true)]
    Hook(hook::Hook),
    /// Read and extend what the project has learnt
    Knowledge(knowledge::Knowledge),
    /// List and check the skills that agents are given
    Skills(skills::Skills),
    /// Describe or refresh the skills of the current worktree
    Session(session::SessionCommand),
    /// Write a wade.toml for this project
    Init(init::Init),
    /// Upgrade wade and migrate the config
    Update(update::Update),
    /// Remove wade's config and files from this project
    Deinit(deinit::Deinit),
    /// Check the config strictly
    CheckConfig(check_config::CheckConfig),
    /// Print the function that lets `wade cd` change directory
    ShellInit(shell_init::ShellInit),
    /// Print a completion script for a shell
    Completion(completion::Completion),
    #[command(hide = true)]
    GitHook(git_hook::GitHook),
    #[command(hide = true, name = reaper::SUBCOMMAND)]
    Reaper { run: String },
}

/// Runs this process's command line.
///
/// # Safety
///
/// It changes the environment, so no other thread may exist yet.
pub unsafe fn main() -> ExitCode {
    // SAFETY: the caller has started no thread.
    unsafe { crate::sandbox::environment::leave_git_hook() };
    run(std::env::args_os().skip(1).collect()).unwrap_or_else(|error| {
        output::note(output::error("error", &error));
        ExitCode::from(error.kind.exit_code())
    })
}

/// Runs the command line `arguments`, which lack the program's name.
fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    // This runs on every tool call, so it skips the building of the whole command line.
    if let Some((_, arguments)) = arguments.split_first().filter(|(first, _)| *first == "hook") {
        return hook::Hook { arguments: arguments.to_vec() }.run();
    }
    let arguments = arguments::with_group(arguments);
    if let Some(code) = crate::steps::agent::relay::forward(&arguments) {
        return Ok(code.into());
    }
    let cli = parse(arguments::spell_out(arguments)?);
    if cli.verbose {
        process::TRACE.get_or_init(|| trace);
    }
    match cli.command {
        _ if cli.show_completion => completion::show(None, Cli::command()),
        _ if cli.install_completion => completion::install(None)?,
        Some(command) => return command.run(),
        None if ask::is_possible() && Project::open().is_ok() && app::run(menu::main)? => {}
        None => drop(help::added(Cli::command()).print_help()),
    }
    Ok(ExitCode::SUCCESS)
}

fn parse(arguments: Vec<OsString>) -> Cli {
    let wade = Cli::command();
    let wade = if help::is_wanted(&arguments) { help::added(wade) } else { with_ungrouped(wade) };
    let matches = wade.get_matches_from([OsString::from("wade")].into_iter().chain(arguments));
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// These have their group by now, and are here only to be suggested for a slip such as `shp`.
fn with_ungrouped(wade: clap::Command) -> clap::Command {
    let names = arguments::UNGROUPED.iter().flat_map(|(_, names)| *names);
    wade.subcommands(names.map(|name| clap::Command::new(name).hide(true)))
}

fn trace(command: &std::process::Command) {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words: Vec<_> =
        words.map(|word| crate::text::start_of(&word.to_string_lossy(), 100)).collect();
    output::note(output::format::literal(&format!("+ {}", words.join(" "))));
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Command::Run(command) => return command.run(),
            Command::Status(command) => command.run()?,
            Command::Logs(command) => command.run()?,
            Command::Explain(command) => command.run()?,
            Command::Graph(command) => command.run()?,
            Command::Plan(command) => command.run()?,
            Command::Implement(command) => command.run()?,
            Command::ImplementBatch(command) => command.run()?,
            Command::SmartStart(command) => command.run()?,
            Command::Cd(command) => app::run(async |app| command.run(app).await)?,
            Command::Worktree { command: Some(list @ worktree::Worktree::List(_)) } => {
                app::read(async |app| list.run(app).await)?
            }
            Command::Task { command: Some(command) } if command.only_reads() => {
                app::read(async |app| command.run(app).await)?
            }
            Command::Worktree { command } => {
                app::run(async |app| command.map_or_else(menu::worktree, Ok)?.run(app).await)?
            }
            Command::Task { command } => app::run(async |app| match command {
                Some(command) => command.run(app).await,
                None => menu::task(app).await?.run(app).await,
            })?,
            Command::ImplementationSession(command) => return command.run(),
            Command::PlanSession(command) => return command.run(),
            Command::DepsSession(command) => return command.run(),
            Command::Review(command) => return command.run(),
            Command::ReviewPrCommentsSession(command) => return command.run(),
            Command::Verify(command) => command.run()?,
            Command::Cache(command) => command.run()?,
            Command::Doctor(command) => return command.run(),
            Command::Hook(command) => return command.run(),
            Command::Knowledge(command) => command.run()?,
            Command::Skills(command) => return command.run(),
            Command::Session(command) => command.run()?,
            Command::Init(command) => command.run()?,
            Command::Update(command) => command.run()?,
            Command::Deinit(command) => command.run()?,
            Command::CheckConfig(command) => return command.run(),
            Command::ShellInit(command) => command.run(),
            Command::Completion(command) => command.run(Cli::command())?,
            Command::GitHook(command) => command.run()?,
            Command::Reaper { run } => reaper::serve(&run),
        }
        Ok(ExitCode::SUCCESS)
    }
}
