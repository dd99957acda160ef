//! What wade needs from an AI tool.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::process::Command;
use wade_cache::Digest;

use super::Reply;
use crate::config::Profile;
use crate::process::{Exit, Log};

/// What an agent is started for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Implement,
    Fix,
    /// A merge conflict.
    Resolve,
    /// The unresolved threads of a pull request.
    Address,
    Review,
}

impl Role {
    /// The value of `WADE_ROLE`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Implement => "implement",
            Self::Fix => "fix",
            Self::Resolve => "resolve",
            Self::Address => "address",
            Self::Review => "review",
        }
    }

    pub fn noun(self) -> &'static str {
        if self == Self::Review { "the reviewer" } else { "the agent" }
    }
}

/// One headless launch.
pub struct Request<'a> {
    pub role: Role,
    pub profile: &'a Profile,
    /// Shell patterns that the agent may run where no boundary lets it run everything.
    pub allowed: Vec<String>,
    /// Shell patterns that it may never run.
    pub denied: Vec<String>,
}

/// What a launch used. A figure that the tool does not report is unknown, not zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub usd: Option<f64>,
    /// The model that did the work, as the tool names it.
    pub model: Option<String>,
    /// Without the cached ones.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
}

/// Why a tool did not finish, in its own words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Out of quota or rate-limited: the same launch will work later.
    Quota(String),
    Login(String),
    Other(String),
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

    /// Changes the profile to what the tool will really get, and returns a warning for each change.
    fn adapt(&self, _profile: &mut Profile) -> Vec<String> {
        Vec::new()
    }

    /// What the tool must be able to write, such as its login.
    fn state(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The user's hook settings for the tool, which a confined agent could reach and must not change.
    fn hook_settings(&self) -> Option<(PathBuf, Digest)> {
        None
    }

    /// Adds the arguments for a headless launch that reads its prompt from stdin.
    fn headless(&self, request: &Request<'_>, command: &mut Command);

    fn reader(&self) -> Box<dyn Reader>;
}

/// Follows the stdout of one launch.
pub trait Reader {
    /// Whether stdout is for people as it is. Otherwise [`Reader::line`] writes the log.
    fn is_plain(&self) -> bool;

    /// Reads one line. Breaking ends the launch, when waiting for it is pointless.
    fn line(&mut self, line: &str, log: &mut Log) -> ControlFlow<()>;

    fn finish(self: Box<Self>, exit: Exit) -> Reply;
}
