//! What a project has learnt: a Markdown file of entries, and a log of votes on them.

mod document;
mod filter;
#[cfg(test)]
mod fuzz;
pub mod merging;
mod notes;
mod query;
mod ratings;
mod store;
pub mod votes;

pub use document::{Draft, Tag};
pub use filter::Filter;
pub use query::Query;
pub use ratings::Direction;
pub use store::{Store, THROWAWAY_MARKER};
