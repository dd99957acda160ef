//! What wade needs from an AI tool.

use std::path::{Path, PathBuf};

use serde_json::Value;
use wade_cache::Digest;

use super::dialect::Dialect;
use super::hooks::Hooks;
use super::invocation::Invocation;
use super::reply::Reading;
use super::settings::Watched;
use crate::config::{Effort, Permission, Profile};
use crate::error::Result;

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

impl Abilities {
    pub const EDITOR: Self = Self {
        interface: Interface::Editor,
        plan_mode: false,
        resuming: Resuming::No,
        highest_effort: None,
        tiers: &[],
        reports_dollars: false,
        ignores: Ignores::Nothing,
        markers: &[],
    };
}

/// How to learn whether a tool is logged in, without calling a model.
pub enum Login {
    /// The tool exits 0 on these arguments if it is.
    Ask(&'static [&'static str]),
    /// It has credentials from this source.
    Found(String),
    Unknown,
}

/// A file in a worktree: its path from the root, and its bytes.
pub type WorktreeFile = (PathBuf, Vec<u8>);

pub trait Tool {
    /// The id of a tool that needs no definition.
    fn built_in_name(&self) -> Option<&'static str> {
        None
    }

    fn program(&self) -> &Path;

    /// What, besides its name, tells this tool from another in a key.
    fn definition(&self) -> Option<Digest> {
        None
    }

    fn abilities(&self, presence: Presence) -> Abilities;

    /// Makes the changes to a profile that [`Abilities`] cannot express, with a warning for each.
    fn adapt(&self, _profile: &mut Profile, _presence: Presence) -> Vec<String> {
        Vec::new()
    }

    /// The directories that the tool must be able to write, such as the one with its login.
    fn state(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Where it keeps notes and plans, which an agent may edit, given a worktree and the main checkout.
    fn notes(&self, _checkouts: [&Path; 2]) -> Vec<PathBuf> {
        Vec::new()
    }

    /// How it wants a hook's reply spelled.
    fn dialect(&self) -> Dialect {
        Dialect::Claude
    }

    /// The user's hook settings for the tool, which a confined agent could reach and must not change.
    fn hook_settings(&self) -> Vec<Watched> {
        Vec::new()
    }

    fn login(&self) -> Login {
        Login::Unknown
    }

    fn login_advice(&self) -> String {
        format!("start `{}` once and log in", self.program().display())
    }

    /// Adds the arguments, variables and files of one launch.
    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()>;

    /// The file from which the tool loads `hooks` when a person starts it by hand.
    fn hook_file(&self, _hooks: &Hooks) -> Option<WorktreeFile> {
        None
    }

    /// Reads one event of a headless launch.
    fn read(&self, _event: &Value, _reading: &mut Reading<'_>) {}

    /// Adds what can be learnt only once the tool has ended, such as the usage in its transcript.
    fn conclude(&self, _call: &Invocation<'_>, _reading: &mut Reading<'_>) {}
}
