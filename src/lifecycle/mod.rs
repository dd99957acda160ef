//! The one lifecycle from a task to a merged pull request: its graph, and what each node does.
//!
//! Nothing here prints. A run reports [`Event`]s as it goes and returns a [`Summary`].

mod agent;
mod allowance;
pub mod attended;
mod checks;
mod commit;
mod conflicts;
mod context;
mod crew;
pub mod delegate;
pub mod draft;
mod driver;
mod event;
mod ledger;
mod limits;
mod local;
mod marks;
pub mod matrix;
mod methods;
mod node;
mod nodes;
mod options;
mod plan;
mod preflight;
mod prepare;
pub mod pull_text;
mod pulls;
pub mod removal;
mod repair;
mod restart;
mod run;
mod selection;
mod stack;
pub mod standing;
mod summary;
mod task_run;
mod threads;
mod work;
mod workplace;
mod world;

pub use crew::Agent;
pub use delegate::Said;
pub use event::{Event, Observer};
pub use limits::Limits;
pub use local::run_checks;
pub use node::NodeKind;
pub use options::{Options, Target};
pub use pulls::{latest_pull_of, open_pull_of};
pub use restart::run_tasks;
pub use selection::{Dependencies, Selection};
pub use summary::{Cost, NodeReport, NodeStatus, Seen, Summary, TaskReport};
pub use workplace::Workplace;
pub use world::World;
