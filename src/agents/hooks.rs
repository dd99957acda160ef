//! The `wade hook` commands that a tool is to run.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::config::Config;
use crate::error::Result;
use crate::{files, text};

/// Set in a launch that brings its own hooks, so that those left for a start by hand stand back.
pub const INSTALLED: &str = "WADE_HOOKS_INSTALLED";

/// Seconds that a hook may take, besides any linter that it runs.
const TIMEOUT: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Event {
    #[strum(to_string = "pre-tool-use", serialize = "pre_tool_use")]
    PreToolUse,
    #[strum(to_string = "post-tool-use", serialize = "post_tool_use")]
    PostToolUse,
    Stop,
    #[strum(to_string = "session-start", serialize = "session_start")]
    SessionStart,
}

impl Event {
    /// Its name to `wade hook`.
    pub fn argument(self) -> &'static str {
        self.into()
    }

    /// Its name to Claude, and to the tools that copy Claude's hooks.
    pub fn name(self) -> &'static str {
        match self {
            Self::PreToolUse => "PreToolUse",
            Self::PostToolUse => "PostToolUse",
            Self::Stop => "Stop",
            Self::SessionStart => "SessionStart",
        }
    }
}

/// What a session is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Phase {
    #[default]
    Implement,
    /// Addressing the comments on a pull request
    Review,
    Plan,
}

impl Phase {
    /// The group of commands that the session's agent uses.
    pub fn commands(self) -> &'static str {
        match self {
            Self::Implement => "wade implementation-session",
            Self::Review => "wade review-pr-comments-session",
            Self::Plan => "wade plan-session",
        }
    }
}

/// How long the linter may take after an edit.
pub fn lint_seconds(config: &Config) -> u64 {
    config.hooks.post_tool_use.timeout.map_or(10, u64::from)
}

/// The hooks of one session.
#[derive(Clone, Debug)]
pub struct Hooks {
    wade: PathBuf,
    events: Vec<Event>,
    flags: Vec<String>,
    lint_timeout: u64,
    unattended: bool,
    by_hand: bool,
}

/// One command for one event.
pub struct Hook {
    pub event: Event,
    pub words: Vec<String>,
    /// The words as a line of shell.
    pub command: String,
    pub timeout: u64,
}

impl Hooks {
    /// All four hooks, for a person's session in `root`.
    pub fn attended(config: &Config, root: &Path, phase: Phase) -> Result<Self> {
        let events = vec![Event::PreToolUse, Event::PostToolUse, Event::Stop, Event::SessionStart];
        Ok(Self::new(config, root, events)?.with(["--phase", phase.into()]))
    }

    /// The guard alone, for an agent that is to change no code.
    pub fn reading(config: &Config, root: &Path) -> Result<Self> {
        Ok(Self::new(config, root, vec![Event::PreToolUse])?.with(["--phase", Phase::Plan.into()]))
    }

    /// The guard and, where it is switched on, the linter.
    pub fn unattended(config: &Config, root: &Path) -> Result<Self> {
        let lint = config.hooks.post_tool_use.enabled.then_some(Event::PostToolUse);
        let hooks = Self::new(config, root, [Event::PreToolUse].into_iter().chain(lint).collect())?;
        Ok(Self { unattended: true, ..hooks.with(["--unattended"]) })
    }

    fn new(config: &Config, root: &Path, events: Vec<Event>) -> Result<Self> {
        Ok(Self {
            wade: files::program()?,
            events,
            flags: vec!["--root".into(), root.to_string_lossy().into_owned()],
            lint_timeout: lint_seconds(config),
            unattended: false,
            by_hand: false,
        })
    }

    /// Lets the agent write these paths too.
    pub fn writable(self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        paths.into_iter().fold(self, |it, path| it.with(["--writable", &path.to_string_lossy()]))
    }

    /// Has each hook create `file`, which shows that the tool runs them.
    pub(super) fn marking(self, file: &Path) -> Self {
        self.with(["--mark", &file.to_string_lossy()])
    }

    /// If `safe`, makes the guard ignore what the config would let through or run.
    pub fn safe(self, safe: bool) -> Self {
        self.with(safe.then_some("--safe"))
    }

    fn with<'a>(mut self, flags: impl IntoIterator<Item = &'a str>) -> Self {
        self.flags.extend(flags.into_iter().map(str::to_owned));
        self
    }

    /// The same hooks, doing nothing in a launch that brings its own.
    pub(super) fn by_hand(&self) -> Self {
        Self { by_hand: true, ..self.clone() }
    }

    pub(super) fn is_unattended(&self) -> bool {
        self.unattended
    }

    /// The commands that speak the dialect of `tool`.
    pub(super) fn of(&self, tool: &str) -> Vec<Hook> {
        let hook = |&event: &Event| {
            let start = [&self.wade.to_string_lossy(), "hook", event.argument(), "--tool", tool]
                .map(str::to_owned);
            let words: Vec<_> = start.into_iter().chain(self.flags.iter().cloned()).collect();
            let mut command = text::shell_line(&words);
            if self.by_hand {
                command = format!("[ -n \"${INSTALLED}\" ] || {command}");
            }
            let lint = if event == Event::PostToolUse { self.lint_timeout } else { 0 };
            Hook { event, words, command, timeout: TIMEOUT + lint }
        };
        self.events.iter().map(hook).collect()
    }

    /// A JSON object with the entry that `entry` makes of each hook.
    pub(super) fn table(
        &self,
        tool: &str,
        entry: impl Fn(&Hook) -> Option<(&'static str, Value)>,
    ) -> Value {
        let hooks = self.of(tool);
        let entries = hooks.iter().filter_map(entry).map(|(name, value)| (name.to_owned(), value));
        json!(entries.collect::<Map<_, _>>())
    }
}

impl Hook {
    /// Whether a crash of this hook must stop the tool call.
    pub fn fails_closed(&self) -> bool {
        self.event == Event::PreToolUse
    }
}
