//! What a run is asked to do.

pub mod attended;
pub mod matrix;
pub mod options;
pub mod selection;
