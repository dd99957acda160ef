//! Clean checkouts, which wade alone owns, and in which a pass is true of the commit.

mod checkouts;
mod lease;
mod notes;
mod pool;
mod seed;
mod sweep;

pub use checkouts::{Checkouts, Purpose, Wanted};
pub use lease::Lease;
pub use pool::{free_all, is_clean_checkout};
