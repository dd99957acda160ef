//! The flags of `wade run` and `wade graph`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use crate::config::ProfileFlags;
use crate::engine::{NodeKind, Options};
use crate::error::{Error, Result};
use crate::tasks::TaskId;

#[derive(Args)]
pub struct TaskNames {
    /// The tasks, such as `42` or `'#42'`. A tracking issue stands for its open children
    #[arg(value_name = "ID", required_unless_present = "label")]
    pub ids: Vec<TaskId>,
    /// Also every open task with this label
    #[arg(long, value_name = "LABEL")]
    pub label: Vec<String>,
}

// clap would take a doc comment on these structs for the description of each command that has them.
#[derive(Args)]
pub struct CommonFlags {
    /// How many agents work at once [default: `run.jobs`, or 4]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Say what would run and why, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Run this kind of node even if it is cached; `fix` restores the fix rounds
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    redo: Vec<NodeKind>,
    /// Stop everything at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Let confined agents and checks write here too
    #[arg(long, value_name = "PATH")]
    writable: Vec<PathBuf>,
    /// For a repository or task that you do not trust yet: confined, never yolo, none of the
    /// repository's agent settings or setup, and nothing pushed or posted
    #[arg(long, conflicts_with = "no_sandbox")]
    safe: bool,
}

#[derive(Args)]
#[command(mut_arg("safe", |flag| flag.conflicts_with("yolo")))]
pub struct TaskFlags {
    #[command(flatten)]
    common: CommonFlags,
    /// The branch to start from and merge into [default: the task's earlier base, or the main branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Start no agent once the run has spent this much [default: `run.budget_usd`]
    #[arg(long, value_name = "USD", value_parser = dollars)]
    budget_usd: Option<f64>,
    #[command(flatten)]
    bots: BotFlags,
    #[command(flatten)]
    profile: ProfileFlags,
}

#[derive(Args, Clone, Default)]
pub struct Steering {
    /// Words for each task's next agent. A task that failed or is finished goes to a fixer with them
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = words)]
    pub hint: Option<String>,
    /// Take a task that another clone has claimed, or that someone else's pull request closes
    #[arg(long)]
    pub take_over: bool,
}

#[derive(Args)]
pub struct CheckFlags {
    #[command(flatten)]
    common: CommonFlags,
    /// Confine the checks to this checkout (the default where an agent has worked)
    #[arg(long, overrides_with = "no_sandbox")]
    sandbox: bool,
    /// Let the checks write anywhere that you can
    #[arg(long, overrides_with = "sandbox")]
    no_sandbox: bool,
}

#[derive(Args)]
pub struct BotFlags {
    /// Ask the review bots about each pushed commit [default: `bot_review.auto_trigger`]
    #[arg(long, overrides_with = "no_trigger_bots")]
    trigger_bots: bool,
    /// Ask no review bot
    #[arg(long, overrides_with = "trigger_bots")]
    no_trigger_bots: bool,
}

fn words(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("expected some words") } else { Ok(text.to_owned()) }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    match text.trim_start_matches('$').parse::<f64>() {
        Ok(usd) if usd.is_finite() && usd >= 0.0 => Ok(usd),
        _ => Err("expected an amount such as 12.50"),
    }
}

/// The value of a pair such as `--sandbox` and `--no-sandbox`.
pub fn switch(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
}

impl BotFlags {
    pub fn choice(&self) -> Option<bool> {
        switch(self.trigger_bots, self.no_trigger_bots)
    }
}

impl CommonFlags {
    fn options(self, mut profile: ProfileFlags) -> Result<Options> {
        use NodeKind::{Merge, Push, Sync, Worktree};
        let Self { jobs, dry_run, redo, fail_fast, writable, safe } = self;
        if let Some(kind) = redo.iter().find(|kind| [Worktree, Sync, Push, Merge].contains(kind)) {
            return Err(Error::usage(format!("`--redo {kind}` would do nothing"))
                .hint("that node trusts no receipt: every run looks, and does what is missing"));
        }
        if safe {
            profile.sandbox = Some(true);
        }
        Ok(Options {
            jobs,
            dry_run,
            redo,
            fail_fast,
            writable,
            safe,
            profile,
            ..Options::default()
        })
    }
}

impl TaskFlags {
    /// Whether one is given that [`CheckFlags`] lacks.
    pub fn are_for_tasks(&self) -> bool {
        let agent = ProfileFlags { sandbox: None, ..self.profile.clone() };
        self.base.is_some()
            || self.budget_usd.is_some()
            || self.bots.choice().is_some()
            || !agent.arguments().is_empty()
    }

    pub fn options(self) -> Result<Options> {
        let Self { common, base, budget_usd, bots, profile } = self;
        Ok(Options { base, budget_usd, trigger_bots: bots.choice(), ..common.options(profile)? })
    }
}

impl CheckFlags {
    pub fn options(self) -> Result<Options> {
        let sandbox = switch(self.sandbox, self.no_sandbox);
        self.common.options(ProfileFlags { sandbox, ..ProfileFlags::default() })
    }
}
