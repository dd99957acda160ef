//! Refs on the remote by which clones keep off each other's tasks.

mod held;
mod lease;
mod refs;

pub use held::Claims;
pub use refs::{fetch, fetched};
