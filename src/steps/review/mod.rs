//! `review`: an independent agent's verdict on the change, with all that it is told.

mod brief;
pub mod diff;
mod key;
mod step;
pub mod trials;

pub use step::{IsOpen, Review, STEP};
