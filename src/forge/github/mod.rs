//! GitHub as the forge and as a task provider. Everything goes through its GraphQL API.

mod client;
mod comments;
mod forge;
mod issues;
mod labels;
mod location;
mod mentions;
mod merging;
mod offered;
mod operation;
mod pace;
mod projects;
mod pulls;
mod refusal;
mod reviews;

pub use client::Github;
pub use location::Location;
