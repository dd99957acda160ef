//! The one lifecycle from a task to a merged pull request: its graph, and what each node does.
//!
//! Nothing here prints. A run reports [`Event`]s as it goes and returns a [`Summary`].

pub mod checkout;
mod context;
pub mod crew;
mod engine;
pub mod forge;
mod node;
mod nodes;
pub mod report;
pub mod request;
mod run;
mod stack;
mod task_run;
mod world;

pub use checkout::limits::Limits;
pub use checkout::workplace::Workplace;
pub use crew::casting::Agent;
pub use crew::delegate::Said;
pub use engine::local::run_checks;
pub use engine::restart::run_tasks;
pub use forge::pulls::{latest_pull_of, open_pull_of};
pub use node::NodeKind;
pub use report::event::{Event, Observer};
pub use report::summary::{Cost, NodeReport, NodeStatus, Seen, Summary, TaskReport};
pub use request::options::{Options, Target};
pub use request::selection::{Dependencies, Selection};
pub use world::World;
