//! The one lifecycle from a task to a pushed branch: its graph, and what each node does.
//!
//! Nothing here prints. A run reports [`Event`]s as it goes and returns a [`Summary`].

mod agent;
pub mod backstop;
mod checks;
mod commit;
mod context;
mod crew;
mod driver;
mod event;
mod local;
mod node;
mod nodes;
mod options;
mod plan;
pub mod policy;
mod pusher;
mod run;
pub mod standing;
mod summary;
mod task_run;
mod work;
mod workplace;
mod world;

pub use driver::run_tasks;
pub use event::{Event, Observer};
pub use local::run_checks;
pub use node::NodeKind;
pub use options::{Options, Target};
pub use summary::{Cost, NodeReport, NodeStatus, Summary, TaskReport};
