//! `wade review`.

use std::process::ExitCode;

use clap::Subcommand;

use super::runtime;
use crate::error::{Error, Result};
use crate::github::{bots, unique_marker};
use crate::output::{self, format::literal};
use crate::project::Project;
use crate::tasks::TaskId;
use crate::{lifecycle, text};

#[derive(Subcommand)]
pub enum Review {
    /// Ask the review bots to look at a task's pull request, even if they have been asked before
    Trigger {
        id: TaskId,
        /// Only this bot, even if it is disabled
        #[arg(long, value_name = "NAME")]
        bot: Vec<String>,
        /// Say what would be posted
        #[arg(long)]
        dry_run: bool,
    },
}

impl Review {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Trigger { id, bot, dry_run } => {
                trigger(&id, &bot, dry_run).map_err(Error::into_failure)
            }
        }
    }
}

fn trigger(id: &TaskId, named: &[String], dry_run: bool) -> Result<ExitCode> {
    let project = Project::open()?;
    let mut bots = bots::all(&project.config.bot_review);
    if let Some(unknown) = named.iter().find(|name| bots.iter().all(|bot| bot.name != **name)) {
        return Err(Error::failed(format!(
            "there is no bot `{unknown}`; {}",
            text::suggest(unknown, bots.iter().map(|bot| &bot.name))
        )));
    }
    bots.retain(|bot| named.is_empty() || named.contains(&bot.name));
    runtime::block_on(async |cancel| {
        let (github, pull) = lifecycle::open_pull_of(&project, id, cancel).await?;
        let ask =
            bots.iter().map(async |bot| match (bot.is_enabled() || !named.is_empty(), dry_run) {
                (false, _) => Ok("skipped (disabled)"),
                (true, true) => Ok("would post (dry-run)"),
                (true, false) => github
                    .comment(
                        &pull.id,
                        pull.number,
                        &bot.trigger,
                        &unique_marker(&bot.marker(pull.head)),
                    )
                    .await
                    .map(|()| "posted"),
            });
        let results = futures_util::future::join_all(ask).await;
        for (bot, result) in bots.iter().zip(&results) {
            output::data(literal(&format!(
                "{}: {}",
                bot.name,
                result.clone().map_or_else(|error| format!("failed: {error}"), str::to_owned)
            )));
        }
        let all_failed = results.iter().any(Result::is_err)
            && !results.iter().any(|result| matches!(result, Ok("posted")));
        Ok(u8::from(all_failed).into())
    })
}
