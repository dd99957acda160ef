//! wade takes tasks to reviewed pull requests through git worktrees and AI coding agents.
//!
//! Commands call the lifecycle, the lifecycle calls the adapters, and nothing calls upward.

mod agents;
mod attended;
mod batcher;
mod commands;
mod config;
mod doctor;
mod error;
mod files;
mod git;
mod github;
mod globs;
mod guard;
mod knowledge;
mod lifecycle;
mod markdown;
#[cfg(test)]
mod mutation;
mod output;
mod plans;
mod policy;
mod process;
mod project;
mod sandbox;
mod services;
mod setup;
mod sharing;
mod skills;
mod state;
mod tasks;
mod text;
mod web;

use std::process::ExitCode;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { sandbox::environment::leave_git_hook() };
    commands::run(std::env::args_os().skip(1).collect()).unwrap_or_else(|error| {
        output::note(output::error("error", &error));
        ExitCode::from(error.kind.exit_code())
    })
}
