//! A branch's history: following people who rewrote it, and keeping out of it what must not be published.

mod findings;
mod fold;
mod follow;
mod rewrites;
mod scan;

pub use fold::Fold;
pub use follow::Follow;
pub use scan::Scan;
