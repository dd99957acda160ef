//! The one launcher for every child process, and what keeps children from outliving wade.

mod exit;
mod foreground;
mod launch;
mod log;
mod marker;
pub mod orphans;
mod pipes;
pub mod reaper;
pub mod stop;
pub mod terminal;

pub use exit::Exit;
pub use launch::{Captured, Launch, Nature, TRACE};
pub use log::Log;
pub use marker::Marker;
pub use pipes::Stream;
pub use stop::runs_in;
