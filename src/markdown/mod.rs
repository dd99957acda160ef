//! Reading and changing the parts of a Markdown text, wherever it is kept.

pub mod blocks;
pub mod markers;
pub mod outline;
pub mod shown;
