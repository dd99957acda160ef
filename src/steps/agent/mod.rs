//! The agents of steps: which tool each role gets, how it is started, and what becomes of its work.

pub mod allowance;
pub mod briefing;
mod choice;
pub mod delegate;
pub mod headless;
pub mod preflight;
pub mod prompt;
pub mod relay;
pub mod session;
mod tampering;
pub mod work;

pub use choice::Agent;
