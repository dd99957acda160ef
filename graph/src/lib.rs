//! A directed acyclic graph, and a scheduler that runs each node once its inputs are done.
//!
//! The crate decides what runs next and knows nothing of what a node does.
//!
//! - [`Dag`] holds the nodes. A node names its inputs when it is added, so there is no cycle;
//!   [`order`] sorts loose edges for that, or returns the [`Cycle`] among them.
//! - [`Scheduler`] starts ready nodes, longest chain first, and reports each [`Event`].
//! - [`Pool`] limits how many nodes do one kind of work at once. A node enters a pool only when
//!   it finds that it has work to do, so a cache hit never queues behind a slow node.
//!
//! ```
//! use wade_graph::{Dag, Scheduler, State};
//!
//! let mut dag = Dag::new();
//! let two = dag.add(2, []);
//! let three = dag.add(3, []);
//! let sum = dag.add(0, [two, three]);
//!
//! let run = Scheduler::new(&dag).run(|job| async move {
//!     Ok::<i32, ()>(job.node + job.inputs.iter().sum::<i32>())
//! });
//! let states = tokio::runtime::Builder::new_current_thread().build()?.block_on(run);
//! assert_eq!(states[sum.index()], State::Done(5));
//! # Ok::<(), std::io::Error>(())
//! ```

#![warn(missing_docs)]

mod dag;
mod order;
mod pool;
mod scheduler;

pub use dag::{Dag, NodeId};
pub use order::{Cycle, order};
pub use pool::{Pool, Priority, Slot, Ticket};
pub use scheduler::{Event, Job, OnFailure, Scheduler, State};
pub use tokio_util::sync::CancellationToken;
