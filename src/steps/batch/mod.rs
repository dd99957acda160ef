//! The steps of a batch with people at work: a window for each task, and one review of the whole.

pub mod integrate;
pub mod publish;
pub mod review;
pub mod window;
