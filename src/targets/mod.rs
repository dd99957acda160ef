//! The targets: each is a function that wires steps into a graph, and nothing more.

mod address;
pub mod batch;
pub mod check;
mod conflicts;
pub mod gate;
mod implement;
mod lane;
mod locate;
pub mod matrix;
mod merge;
mod prepare;
mod proof;
mod review;
mod selection;
pub mod session;
mod ship;
mod startup;
pub mod trigger;
mod unattended;

pub use selection::{Dependencies, Selection};
pub use startup::Target;
pub use unattended::run_tasks;
