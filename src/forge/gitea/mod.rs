//! Gitea and Forgejo as the forge and as a task provider, through their REST API.

mod client;
mod forge;
mod issues;
mod labels;
mod location;
mod merging;
mod pulls;
mod reviews;
mod statuses;
mod timeline;

pub use client::Gitea;
pub use location::Location;
