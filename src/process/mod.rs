//! The one launcher for every child process, and what keeps children from outliving wade.

mod foreground;
mod launch;
mod log;
pub mod reaper;
mod stop;
pub mod terminal;

pub use launch::{Captured, Exit, Launch, Nature, Stream, TRACE};
pub use log::Log;
