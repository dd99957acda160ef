//! wade takes tasks to reviewed pull requests through git worktrees and AI coding agents.
//!
//! The command line calls targets, targets wire steps, the engine runs them, and nothing calls upward.

mod agents;
mod attended;
mod batcher;
mod branches;
mod claims;
mod cli;
mod comment;
mod config;
mod doctor;
mod engine;
mod error;
mod files;
mod forge;
mod git;
mod globs;
mod guard;
mod journal;
mod knowledge;
mod manifest_kind;
mod markdown;
#[cfg(test)]
mod mutation;
mod patterns;
mod plans;
mod policy;
mod process;
mod project;
mod rest;
mod runtime;
mod sandbox;
mod secrets;
mod services;
mod setup;
mod sharing;
mod skills;
mod state;
mod steps;
mod targets;
mod tasks;
mod text;
mod wait;
mod web;
mod workspace;

pub use cli::main;
