//! The steps that have a person, or an agent that they watch, at hand.

pub mod attend;
pub mod catch_up;
pub mod checklist;
pub mod enter;
pub mod reviews;
