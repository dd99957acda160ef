//! `check`: one configured check.

mod command;
mod step;

pub use step::{Check, Subject};
