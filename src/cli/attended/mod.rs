//! The commands with which a person takes a task from its plan to its merge.

mod comments;
mod delegate;
pub mod deps;
pub mod desk;
pub mod follow_up;
pub mod implement;
pub mod implement_batch;
mod launch;
pub mod menu;
pub mod plan;
mod profile;
pub mod review;
pub mod trigger;

pub use launch::LaunchFlags;
