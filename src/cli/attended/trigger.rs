//! `wade review trigger`: asking the review bots to look at a pull request.

use clap::Args;

use crate::attended::pulls::open_pull_of;
use crate::cli::app::{self, App};
use crate::cli::output::format::literal;
use crate::cli::output::{self, Progress};
use crate::engine::{NodeKind, Options};
use crate::error::{Error, Result};
use crate::targets::trigger::{self, Outcome};
use crate::tasks::TaskId;

#[derive(Args)]
pub struct Trigger {
    /// The task, not its pull request
    id: TaskId,
    /// Only this bot, even if it is disabled; may be repeated
    #[arg(long, value_name = "NAME")]
    bot: Vec<String>,
    /// Say what would be posted
    #[arg(long)]
    dry_run: bool,
}

impl Trigger {
    pub fn run(self) -> Result<()> {
        let redo = vec![NodeKind::Trigger];
        let options = Options { redo, dry_run: self.dry_run, ..Options::default() };
        app::run(async |app| post(app, &self.id, &self.bot, options).await)
    }
}

/// Asks the `named` bots, or else the enabled ones. It fails only if every post does.
pub async fn post(app: &App<'_>, id: &TaskId, named: &[String], options: Options) -> Result<()> {
    let asked = if options.dry_run { "would post (dry-run)" } else { "posted" };
    let ask = async |run: &_| {
        let bots = trigger::choose(&app.project.config, named)?;
        let (forge, pull) = open_pull_of(app.project, id, app.cancel).await?;
        trigger::ask(run, forge, pull, bots).await
    };
    let outcomes = app.perform(options, Progress::Quiet, ask).await?;
    for (bot, outcome) in &outcomes {
        output::data(literal(&match outcome {
            Outcome::Disabled => format!("{bot}: skipped (disabled)"),
            Outcome::AskedBefore => format!("{bot}: skipped (asked already)"),
            Outcome::Asked => format!("{bot}: {asked}"),
            Outcome::Failed(error) => format!("{bot}: failed: {error}"),
        }));
    }
    let has_failed = outcomes.iter().any(|(_, it)| matches!(it, Outcome::Failed(_)));
    if has_failed && !outcomes.iter().any(|(_, it)| matches!(it, Outcome::Asked)) {
        return Err(Error::failed("no bot could be asked"));
    }
    Ok(())
}
