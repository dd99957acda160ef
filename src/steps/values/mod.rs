//! What flows along the edges.

mod batch;
mod evidence;
mod head;

pub use batch::{Batch, Located};
pub use evidence::{Evidence, Verdict};
pub use head::{Base, Head, no_open_pull};
