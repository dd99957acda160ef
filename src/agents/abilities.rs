//! What a tool can do.

use crate::config::{Effort, Permission};

/// Whether a person is at the tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Attended,
    Headless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interface {
    /// A terminal program whose headless output is one JSON event to a line.
    Events,
    /// A program whose output is for people as it is.
    Plain,
    /// A window. It takes no prompt and never says when it is done.
    Editor,
}

/// Whether a conversation can be continued, and what its figures then cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resuming {
    No,
    CountsThisLaunch,
    CountsAllLaunches,
}

/// What of a repository's instructions and settings a tool can be made to ignore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignores {
    Everything,
    AllButSkills,
    Nothing,
}

/// What a tool can do.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub interface: Interface,
    pub plan_mode: bool,
    pub resuming: Resuming,
    pub highest_effort: Option<Effort>,
    /// Its permission tiers above `default`.
    pub tiers: &'static [Permission],
    /// Whether it says what a launch cost in dollars, without which no budget can count it.
    pub reports_dollars: bool,
    pub ignores: Ignores,
    /// Variables that it sets for the commands that it runs.
    pub markers: &'static [&'static str],
}
