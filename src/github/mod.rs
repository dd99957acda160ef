//! GitHub as the forge and as a task provider. Everything goes through its GraphQL API.

pub mod body;
pub mod bots;
mod client;
mod comments;
mod inert;
mod issues;
mod labels;
mod location;
mod mentions;
pub mod merging;
mod offered;
mod operation;
mod pace;
mod projects;
mod pulls;
pub mod reviews;
pub mod waiting;

pub use client::Github;
pub use comments::{Comment, unique_marker};
pub use inert::inert;
pub use issues::Issues;
pub use location::Location;
pub use pulls::{NewPull, Pull, PullState};
