//! The steps, one to a file. None of them knows which target it serves, or prints.
//!
//! `values` holds what flows between them, and `agent` and `shared` what several of them do.

pub mod address;
pub mod agent;
pub mod answer;
pub mod batch;
pub mod check;
pub mod draft_pr;
pub mod fetch;
pub mod fix;
pub mod gate;
pub mod hint;
pub mod history;
pub mod hooks;
pub mod launch;
pub mod merge;
pub mod pr;
pub mod push;
pub mod reformat;
pub mod reply;
pub mod review;
pub mod session;
pub mod setup;
pub mod shared;
pub mod ship;
pub mod sync;
pub mod trigger;
pub mod values;
pub mod vet;
pub mod worktree;
