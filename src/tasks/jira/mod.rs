//! Jira Cloud as a task provider, through its REST API v3.

mod adf;
mod client;
mod issue;
mod provider;
mod transitions;

pub use client::Jira;
