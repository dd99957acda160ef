//! `wade review trigger`: asking the review bots to look at a pull request.

use clap::Args;
use futures_util::future::join_all;

use super::desk::{self, Desk};
use crate::cli::output;
use crate::cli::output::format::literal;
use crate::config::Bot;
use crate::error::{Error, Result};
use crate::forge::{bots, unique_marker};
use crate::tasks::TaskId;
use crate::{lifecycle, text};

const POSTED: &str = "posted";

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

/// Whether a bot that has been asked about this commit is asked again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Never,
    Always,
    /// As `Always`, with nothing posted.
    DryRun,
}

impl Trigger {
    pub fn run(self) -> Result<()> {
        let repeat = if self.dry_run { Repeat::DryRun } else { Repeat::Always };
        desk::run(async |desk| post(desk, &self.id, &self.bot, repeat).await)
    }
}

/// Asks the `named` bots, or else the enabled ones. It fails only if every post does.
pub async fn post(desk: &Desk<'_>, id: &TaskId, named: &[String], repeat: Repeat) -> Result<()> {
    let mut bots = bots::all(&desk.project.config.bot_review);
    if let Some(unknown) = named.iter().find(|name| bots.iter().all(|bot| bot.name != **name)) {
        let suggestion = text::suggest(unknown, bots.iter().map(|bot| &bot.name));
        return Err(Error::failed(format!("there is no bot `{unknown}`; {suggestion}")));
    }
    bots.retain(|bot| named.is_empty() || named.contains(&bot.name));
    let (forge, pull) = lifecycle::open_pull_of(desk.project, id, desk.cancel).await?;
    let earlier = match repeat {
        Repeat::Never => forge.comments(pull.number).await?,
        Repeat::Always | Repeat::DryRun => Vec::new(),
    };
    let ask = async |bot: &Bot| {
        let marker = bot.marker(pull.head);
        if !bot.is_enabled() && named.is_empty() {
            Ok("skipped (disabled)")
        } else if earlier.iter().any(|comment| bot.is_asked_by(comment, pull.head)) {
            Ok("skipped (asked already)")
        } else if repeat == Repeat::DryRun {
            Ok("would post (dry-run)")
        } else {
            forge.comment(&pull, &bot.trigger, &unique_marker(&marker)).await?;
            Ok::<_, Error>(POSTED)
        }
    };
    let results = join_all(bots.iter().map(ask)).await;
    for (bot, result) in bots.iter().zip(&results) {
        output::data(literal(&match result {
            Ok(done) => format!("{}: {done}", bot.name),
            Err(error) => format!("{}: failed: {error}", bot.name),
        }));
    }
    if results.iter().any(Result::is_err) && !results.iter().flatten().any(|done| *done == POSTED) {
        return Err(Error::failed("no bot could be asked"));
    }
    Ok(())
}
