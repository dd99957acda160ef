//! Receipts and journals that travel between machines, as git objects under `refs/wade/v1/`.
//!
//! Each signing key has one ref, whose tree holds its receipts and journals. Anyone who can push can
//! write any of those refs, so nothing in them is unpacked or believed: a lookup reads one blob from
//! the fetched tree, and it counts only if a trusted key signed it.

mod ending;
mod exchange;

mod outgoing;
mod refusals;
mod sealed;
pub mod verify;

pub use exchange::{Exchange, unreachable_cache};

pub use outgoing::Outgoing;
