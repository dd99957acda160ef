//! What a run is asked to do.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::attended::Attended;
use crate::config::{Config, ProfileFlags};
use crate::error::Result;
use crate::lifecycle::NodeKind;
use crate::{files, text};

/// How far a run takes each task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Implement,
    Review,
    Address,
    Merge,
    /// A worktree that is ready for a person.
    Enter,
    /// A session's `sync` or `catchup`.
    Sync,
    /// `wade review implementation`.
    SessionReview,
    /// A session's `done`: the tail of `Implement`, with no agent to send the work back to.
    Done,
}

impl Target {
    pub fn name(self) -> &'static str {
        match self {
            Self::Implement => "implement",
            Self::Review => "review",
            Self::Address => "address",
            Self::Merge => "merge",
            Self::Enter => "enter",
            Self::Sync => "sync",
            Self::SessionReview => "session-review",
            Self::Done => "done",
        }
    }

    /// Whether a person, or an agent that they watch, is at hand.
    pub fn is_attended(self) -> bool {
        matches!(self, Self::Enter | Self::Sync | Self::SessionReview | Self::Done)
    }

    /// Whether the profile flags are the reviewer's, there being no implementer.
    pub fn only_reviews(self) -> bool {
        matches!(self, Self::Review | Self::SessionReview)
    }

    /// Whether a task waits for its parents in the run, or takes them as they stand.
    pub fn follows_parents(self) -> bool {
        matches!(self, Self::Implement | Self::Merge)
    }
}

#[derive(Clone, Debug, Default, Args)]
pub struct Options {
    /// How many agents work at once [default: `run.jobs`, or 4]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Say what would run and why, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Run this kind of node even if it is cached; `fix` restores the fix rounds
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub redo: Vec<NodeKind>,
    /// Stop everything at the first failure
    #[arg(long)]
    pub fail_fast: bool,
    /// The branch to start from and merge into [default: the task's earlier base, or the main branch]
    #[arg(long, value_name = "BRANCH")]
    pub base: Option<String>,
    /// Start no agent once the run has spent this much [default: `run.budget_usd`]
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub budget_usd: Option<f64>,
    /// Ask the review bots about each pushed commit [default: `bot_review.auto_trigger`]
    #[arg(long, overrides_with = "no_trigger_bots")]
    pub trigger_bots: bool,
    /// Ask no review bot
    #[arg(long, overrides_with = "trigger_bots")]
    pub no_trigger_bots: bool,
    /// For `address`: wait for the review bots first.
    #[arg(skip)]
    pub wait: bool,
    #[arg(skip)]
    pub attended: Attended,
    /// Let confined agents and checks write here too
    #[arg(long, value_name = "PATH")]
    pub writable: Vec<PathBuf>,
    /// For a repository or task that you do not trust yet: confined, never yolo, none of the
    /// repository's agent settings or setup, and nothing pushed or posted
    #[arg(long, conflicts_with_all = ["no_sandbox", "yolo"])]
    pub safe: bool,
    #[command(flatten)]
    pub profile: ProfileFlags,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount
        .filter(|usd: &f64| usd.is_finite() && *usd >= 0.0)
        .ok_or("expected an amount such as 12.50")
}

impl Options {
    pub fn redoes(&self, kind: NodeKind) -> bool {
        self.redo.contains(&kind)
    }

    pub fn budget(&self, config: &Config) -> Option<f64> {
        self.budget_usd.or(config.run.budget_usd)
    }

    /// The paths of `--writable`, made absolute.
    pub fn writable(&self) -> Result<Vec<PathBuf>> {
        self.writable.iter().map(|path| Ok(files::resolve(&files::current_dir()?, path))).collect()
    }

    pub fn triggers_bots(&self, config: &Config) -> bool {
        !self.no_trigger_bots && (self.trigger_bots || config.bot_review.auto_trigger)
    }

    /// The flags that a command must repeat in order to continue this run. `--redo` is not one.
    pub fn repeated_flags(&self) -> String {
        let mut words =
            Vec::from_iter(self.base.iter().flat_map(|base| ["--base".into(), base.clone()]));
        words.extend(
            self.profile.arguments().into_iter().filter(|it| !self.safe || it != "--sandbox"),
        );
        words.extend(
            self.budget_usd.iter().flat_map(|usd| ["--budget-usd".into(), usd.to_string()]),
        );
        for path in &self.writable {
            words.extend(["--writable".into(), path.display().to_string()]);
        }
        let switches = [
            ("--safe", self.safe),
            ("--trigger-bots", self.trigger_bots),
            ("--no-trigger-bots", self.no_trigger_bots),
        ];
        words.extend(switches.iter().filter(|(_, set)| *set).map(|(flag, _)| flag.to_string()));
        words.iter().map(|word| format!(" {}", text::shell_word(word))).collect()
    }
}
