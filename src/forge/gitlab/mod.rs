//! GitLab as the forge and as a task provider, through its REST API.

mod client;
mod escape;
mod forge;
mod issues;
mod location;
mod merging;
mod notes;
mod pipelines;
mod requests;
mod reviews;

pub use client::Gitlab;
pub use location::Location;
