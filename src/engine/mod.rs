//! Runs steps as the nodes of a graph. It knows no particular step.
//!
//! A target wires [`Step`]s into a [`Plan`]. One function, in `evaluate`, takes each from its
//! inspection to its receipt. Nothing here prints: a run reports [`Event`]s and ends in a [`Summary`].

mod budget;
mod context;
mod daily;
mod evaluate;
mod event;
mod label;
mod lane;
mod ledger;
mod listing;
mod options;
mod plan;
mod report;
mod run;
mod step;
#[cfg(test)]
mod tests;

pub use context::{Act, Look};
pub use event::Event;
pub use label::{Label, NodeKind};
pub use options::Options;
pub use plan::{Halt, Output, Plan};
pub use report::{Conflict, Cost, NodeReport, NodeStatus, PullReport, Summary, TaskReport};
pub use run::{Claim, Reservation, Run};
pub use step::{Done, Need, Reported, Step, Todo};
