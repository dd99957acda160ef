//! Linear as a task provider, through its GraphQL API.

mod client;
mod issue;
mod labels;
mod operations;
mod provider;

pub use client::Linear;
