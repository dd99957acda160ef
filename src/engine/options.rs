//! How a run is asked to work, whatever its target.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::label::NodeKind;
use crate::config::{Config, ProfileFlags};
use crate::error::Result;
use crate::{files, text};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub jobs: Option<NonZeroUsize>,
    pub dry_run: bool,
    pub redo: Vec<NodeKind>,
    pub fail_fast: bool,
    pub base: Option<String>,
    pub budget_usd: Option<f64>,
    /// `None` leaves it to the config.
    pub trigger_bots: Option<bool>,
    pub writable: Vec<PathBuf>,
    pub safe: bool,
    /// A merge lands despite open threads, and failed CI that the forge does not require.
    pub overrides: bool,
    /// A person's words for each task's next agent.
    pub hint: Option<String>,
    /// Claims that other clones hold are taken from them.
    pub take_over: bool,
    /// What agents cost counts against the daily budget.
    pub is_shipping: bool,
    /// The run goes on by itself for as long as there is something to wait for.
    pub watch: bool,
    pub profile: ProfileFlags,
}

impl Options {
    pub fn redoes(&self, kind: NodeKind) -> bool {
        self.redo.contains(&kind)
    }

    pub fn jobs(&self, config: &Config) -> NonZeroUsize {
        self.jobs.unwrap_or(config.run.jobs)
    }

    pub fn check_jobs(&self, config: &Config) -> NonZeroUsize {
        config.run.check_jobs.unwrap_or(self.jobs(config))
    }

    /// The paths of `--writable`, made absolute.
    pub fn writable(&self) -> Result<Vec<PathBuf>> {
        self.writable.iter().map(|path| Ok(files::resolve(&files::current_dir()?, path))).collect()
    }

    pub fn triggers_bots(&self, config: &Config) -> bool {
        self.trigger_bots.unwrap_or(config.bot_review.auto_trigger)
    }

    /// The flags that a command must repeat in order to continue this run. `--redo` is not one.
    pub fn repeated_flags(&self) -> String {
        let mut words = Vec::new();
        if let Some(base) = &self.base {
            words.extend(["--base".into(), base.clone()]);
        }
        words.extend(self.profile.arguments());
        if let Some(usd) = self.budget_usd {
            words.extend(["--budget-usd".into(), usd.to_string()]);
        }
        for path in &self.writable {
            words.extend(["--writable".into(), path.display().to_string()]);
        }
        if self.watch {
            words.push("--watch".into());
        }
        if self.safe {
            words.retain(|word| word != "--sandbox");
            words.push("--safe".into());
        }
        if self.overrides {
            words.push("--override".into());
        }
        match self.trigger_bots {
            Some(true) => words.push("--trigger-bots".into()),
            Some(false) => words.push("--no-trigger-bots".into()),
            None => {}
        }
        words.iter().map(|word| format!(" {}", text::shell_word(word))).collect()
    }
}
