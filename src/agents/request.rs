//! What a launch is asked to do, whichever tool does it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Hooks, Usage};
use crate::config::Profile;
use crate::sandbox::Confinement;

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
    Plan,
    /// Which tasks depend on which.
    Deps,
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
            Self::Plan => "plan",
            Self::Deps => "deps",
        }
    }

    pub fn noun(self) -> &'static str {
        if self == Self::Review { "the reviewer" } else { "the agent" }
    }

    /// What a headless launch in this role gives.
    pub fn product(self) -> Product {
        match self {
            Self::Review => Product::Verdict,
            Self::Deps => Product::Text,
            _ => Product::Changes,
        }
    }
}

/// What a headless launch gives. Only one that gives changes may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Changes,
    /// In [`Reply::answer`](super::Reply::answer).
    Verdict,
    /// In [`Reply::summary`](super::Reply::summary).
    Text,
}

/// A conversation to continue.
#[derive(Clone, Debug, Default)]
pub struct Resume {
    pub session: String,
    /// What it has used so far, which some tools count again.
    pub usage: Usage,
}

/// One launch, attended or headless.
pub struct Request<'a> {
    pub role: Role,
    /// As [`fit`](super::fit) left it.
    pub profile: &'a Profile,
    pub directory: &'a Path,
    /// The main checkout, by which some tools decide whether they trust a worktree.
    pub main: &'a Path,
    /// Attended, it is one argument, so keep it short. An empty one starts no turn.
    pub prompt: &'a str,
    pub product: Product,
    pub resume: Option<Resume>,
    pub variables: Vec<(&'static str, String)>,
    pub hooks: Option<Hooks>,
    /// Needed, with a boundary, for a profile that is confined.
    pub confinement: Option<Confinement>,
    /// What a commit writes outside `directory`, for a tool that keeps a sandbox of its own.
    pub git_dirs: Vec<PathBuf>,
    /// Shell patterns that the agent may run without asking.
    pub allowed: Vec<String>,
    /// Shell patterns that it may never run. The guard enforces them; this is a second lock.
    pub denied: Vec<String>,
    /// The most that it may spend, for a tool that takes a cap.
    pub budget_usd: Option<f64>,
    /// How long it may print nothing.
    pub silence: Option<Duration>,
    /// Leave out the repository's instruction files and agent settings.
    pub safe: bool,
}

impl<'a> Request<'a> {
    /// A new conversation with no hooks, limits or rules.
    pub fn new(
        role: Role,
        profile: &'a Profile,
        directory: &'a Path,
        main: &'a Path,
        prompt: &'a str,
    ) -> Self {
        Self {
            role,
            profile,
            directory,
            main,
            prompt,
            product: role.product(),
            resume: None,
            variables: Vec::new(),
            hooks: None,
            confinement: None,
            git_dirs: Vec::new(),
            allowed: Vec::new(),
            denied: Vec::new(),
            budget_usd: None,
            silence: None,
            safe: false,
        }
    }
}
