//! Small helpers for text.

pub mod slug;
pub mod truncate;
pub mod wrap;
