//! The commands with which a person takes a task from its plan to its merge.
//!
//! Each part of the dialogue returns the [`next::Next`] one, and `dialogue` goes from one to another.

mod batch;
pub mod commands;
mod comments;
mod delegate;
pub mod deps;
pub mod dialogue;
mod follow_up;
pub mod implement;
pub mod launch;
pub mod next;
pub mod pick;
mod plan;
mod profile;
pub mod review;
pub mod trigger;
