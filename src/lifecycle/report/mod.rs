//! What a run says while it goes on, when it ends, and afterwards.

pub mod conflicts;
pub mod event;
pub mod standing;
pub mod summary;
