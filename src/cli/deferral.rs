//! The answer to an agent that nobody watches, when it types a session's command.

use super::output;
use crate::sandbox::environment::is_inside_agent;
use crate::steps::agent::relay;

/// Whether this is such an agent, whose run does the rest for it.
pub fn is_unattended() -> bool {
    is_inside_agent() && std::env::var_os(relay::VARIABLE).is_none()
}

/// Prints the answer, and returns its exit code.
pub fn defer() -> u8 {
    output::data("Nothing to do: once you stop, wade syncs, checks, reviews and pushes your work.");
    0
}
