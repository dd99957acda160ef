//! `wade review trigger`: asking the review bots about a task's pull request.

use std::rc::Rc;

use crate::config::{Bot, Config};
use crate::engine::{Plan, Run};
use crate::error::{Error, Result};
use crate::forge::{Forge, Pull, bots};
use crate::steps::trigger::{Request, Trigger};
use crate::text;

pub enum Outcome {
    Disabled,
    AskedBefore,
    /// In a dry run, it would be.
    Asked,
    Failed(Error),
}

/// The `named` bots, or else all, each with whether it is to be asked.
pub fn choose(config: &Config, named: &[String]) -> Result<Vec<(Bot, bool)>> {
    let mut bots = bots::all(&config.bot_review);
    if let Some(unknown) = named.iter().find(|name| bots.iter().all(|bot| bot.name != **name)) {
        let suggestion = text::suggest(unknown, bots.iter().map(|bot| &bot.name));
        return Err(Error::failed(format!("there is no bot `{unknown}`; {suggestion}")));
    }
    bots.retain(|bot| named.is_empty() || named.contains(&bot.name));
    Ok(bots.into_iter().map(|bot| (bot.clone(), bot.is_enabled() || !named.is_empty())).collect())
}

pub async fn ask(
    run: &Rc<Run>,
    forge: Rc<dyn Forge>,
    pull: Pull,
    chosen: Vec<(Bot, bool)>,
) -> Result<Vec<(String, Outcome)>> {
    let plan = Plan::new(run);
    let bots = chosen.iter().filter(|(_, is_due)| *is_due).map(|(bot, _)| bot.clone()).collect();
    let request = Request { commit: pull.head, pull: Some(pull.into()), is_new: false };
    let asked = plan.produce(plan.step(Trigger { forge, bots }, plan.value(request))).await?;
    let outcome = |(bot, is_due): (Bot, bool)| {
        let outcome = match asked.0.iter().find(|(name, _)| *name == bot.name) {
            Some((_, Ok(()))) => Outcome::Asked,
            Some((_, Err(error))) => Outcome::Failed(error.clone()),
            None if is_due => Outcome::AskedBefore,
            None => Outcome::Disabled,
        };
        (bot.name, outcome)
    };
    Ok(chosen.into_iter().map(outcome).collect())
}
