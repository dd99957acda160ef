//! A graph of work with values on its edges, which may grow while it runs.
//!
//! The crate decides what runs next and knows nothing of what a node does.
//!
//! - [`Graph::add`] takes a node's [`Inputs`] and returns its typed [`Output`], so there is no
//!   cycle. [`order`] sorts loose edges for that, or returns the [`Cycle`] among them.
//! - [`Graph::grow`] lets a result decide which nodes follow it.
//! - [`Graph::run`] starts each node once its inputs have ended, longest chain first.
//! - A [`Pool`] limits how many nodes do one kind of work at once, and [`take`] takes several
//!   [`Claim`]s without a deadlock. A node asks only when it finds that it has work to do, so a
//!   cache hit never queues behind a slow node.
//!
//! ```
//! use wade_graph::{CancellationToken, Graph};
//!
//! let graph = Graph::new(CancellationToken::new(), "cancelled");
//! let word = graph.add("word", (), async |(), _| Ok("ab"));
//! let times = graph.add("times", (), async |(), _| Ok(3));
//! let text = graph.add("text", (word, times), async |(word, times), _| Ok(word.repeat(times)));
//!
//! tokio::runtime::Builder::new_current_thread().build()?.block_on(graph.run());
//! assert_eq!(text.result(), Ok("ababab".to_owned()));
//! # Ok::<(), std::io::Error>(())
//! ```
#![warn(missing_docs)]

mod board;
mod graph;
mod order;
mod output;
mod pool;

pub use board::NodeId;
pub use graph::Graph;
pub use order::{Cycle, order};
pub use output::{Inputs, Outcome, Output};
pub use pool::{Claim, Pool, Priority, Slot, Ticket, take};
pub use tokio_util::sync::CancellationToken;
