//! GitHub as the forge and as a task provider. All that GraphQL offers goes through that.

mod checks;
mod client;
mod comments;
mod edits;
mod forge;
mod issues;
mod jobs;
mod labels;
mod location;
mod mentions;
mod merging;
mod offered;
mod operation;
mod pace;
mod projects;
mod pulls;
mod pulses;
mod refusal;
mod reviews;
mod rights;
mod transport;

pub use client::Github;
pub use location::Location;
