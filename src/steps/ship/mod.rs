//! What a task needs next, going by the state of things alone, and whether it may land.

mod approval;
mod failure;
mod judge;
mod rules;
mod survey;
mod tell;

pub use survey::{Clear, Survey};
pub use tell::Tell;
