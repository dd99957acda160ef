//! What wade needs from an AI tool.

use std::path::{Path, PathBuf};

use serde_json::Value;
use wade_cache::Digest;

use super::abilities::{Abilities, Presence};
use super::dialect::Dialect;
use super::hooks::Hooks;
use super::invocation::{Invocation, WorktreeFile};
use super::needs::Needs;
use super::reply::Reading;
use super::settings::Watched;
use super::version::Versions;
use crate::config::Profile;
use crate::error::Result;

/// How to learn whether a tool is logged in, without calling a model.
pub enum Login {
    /// The tool exits 0 on these arguments if it is.
    Ask(&'static [&'static str]),
    /// It has credentials from this source.
    Found(String),
    Unknown,
}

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

    /// What other confined programs may not read.
    fn logins(&self) -> Vec<PathBuf> {
        self.state()
    }

    /// What it needs inside the boundary, besides what [`Tool::settings`] name.
    fn needs(&self, _profile: &Profile) -> Needs {
        Needs::default()
    }

    /// Hosts that it tries by itself, and does without.
    fn background_hosts(&self) -> &'static [&'static str] {
        &[]
    }

    fn versions(&self) -> Option<Versions> {
        None
    }

    /// Whether a launch can fail, before it acts, only because another started beside it.
    fn races_at_start(&self) -> bool {
        false
    }

    /// Where it keeps notes and plans, which an agent may edit, given a worktree and the main checkout.
    fn notes(&self, _checkouts: [&Path; 2]) -> Vec<PathBuf> {
        Vec::new()
    }

    /// How it wants a hook's reply spelled.
    fn dialect(&self) -> Dialect {
        Dialect::Claude
    }

    /// The user's settings that make the tool run programs, or name its hosts and variables. A
    /// confined agent could reach them, and must not change them.
    fn settings(&self) -> Vec<Watched> {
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

/// The reply and the `finished` flag that `tool` makes of `events`.
#[cfg(test)]
pub fn of_events(tool: &dyn Tool, events: &[Value]) -> (super::Reply, bool) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("log");
    let mut log = crate::process::Log::new(|| path);
    let mut reading = Reading::new(&mut log);
    events.iter().for_each(|event| tool.read(event, &mut reading));
    (reading.reply, reading.finished)
}
