//! wade takes tasks to reviewed pull requests through git worktrees and AI coding agents.
//!
//! The command line calls the workflows, they call the adapters, and nothing calls upward.

mod agents;
mod attended;
mod batcher;
mod cli;
mod config;
mod doctor;
mod error;
mod files;
mod forge;
mod git;
mod globs;
mod guard;
mod journal;
mod knowledge;
mod lifecycle;
mod manifest_kind;
mod markdown;
#[cfg(test)]
mod mutation;
mod plans;
mod policy;
mod process;
mod project;
mod runtime;
mod sandbox;
mod services;
mod setup;
mod sharing;
mod skills;
mod state;
mod tasks;
mod text;
mod wait;
mod web;

pub use cli::main;
