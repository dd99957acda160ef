//! What passes between the sandbox and the system that enforces it.

use super::Boundary;
use super::reads::Reads;
use super::refusal::Refusals;

/// What was found by trying the boundary on this machine.
#[derive(Clone, Debug)]
pub struct Support {
    /// What enforces it.
    pub name: &'static str,
    pub limits_network: bool,
    /// What it cannot stop here although it can elsewhere, each as what a program can do.
    pub gaps: Vec<String>,
}

impl Support {
    /// All the gaps in one sentence, if there are any.
    pub fn shortfall(&self) -> Option<String> {
        let gaps = self.gaps.join("; ");
        (!gaps.is_empty()).then(|| format!("on this system a confined program can still {gaps}"))
    }
}

/// Whether wade is told of each use of a file, which slows a child down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Files {
    Unwatched,
    Watched,
}

/// What the system has to enforce on one child.
pub struct Orders<'a> {
    pub boundary: Option<&'a Boundary>,
    pub reads: &'a Reads,
    /// The port of the child's own proxy.
    pub proxy: Option<u16>,
    pub refusals: &'a Refusals,
    pub files: Files,
}
