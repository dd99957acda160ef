//! `trigger`: asks each review bot once for each commit, whichever machine pushed it.

use futures_util::future::join_all;

use crate::config::Bot;
use crate::error::Result;
use crate::forge::{Comment, bots};
use crate::lifecycle::NodeStatus;
use crate::lifecycle::context::Cx;
use crate::manifest_kind::ManifestKind;
use crate::text;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (forge, head) = (cx.run.services.require_forge()?, cx.task.head());
    let mut due = bots::enabled(&cx.config.bot_review);
    cx.manifest = Some(
        ManifestKind::Trigger
            .manifest()
            .with("commit", head)
            .with_all(due.iter().map(|bot| (format!("bot:{}", bot.name), &bot.trigger))),
    );
    let is_due = |bot: &Bot, comments: &[Comment]| {
        !comments.iter().any(|comment| bot.is_asked_by(comment, head))
    };
    due.retain(|bot| is_due(bot, cx.task.pull.as_ref().map_or(&[], |pull| &pull.comments)));
    if due.is_empty() {
        return Ok(NodeStatus::Cached);
    }
    if cx.only_plans(format!(
        "{} has not been asked about this commit",
        text::list(due.iter().map(|bot| &bot.name))
    )) {
        return Ok(NodeStatus::Planned);
    }
    let pull = cx.task.pull.clone().expect("the trigger follows the pull request");
    // A commit that this run pushed cannot have been asked about. Any other may have been since the
    // run began, or further up than the comments that were read then.
    if !cx.task.pushed_now {
        let comments = forge.comments(pull.number).await?;
        due.retain(|bot| is_due(bot, &comments));
        if due.is_empty() {
            return Ok(NodeStatus::Cached);
        }
    }
    cx.begin("")?;
    let posts =
        due.iter().map(async |bot| forge.comment(&pull, &bot.trigger, &bot.marker(head)).await);
    join_all(posts).await.into_iter().collect::<Result<()>>().map(|()| NodeStatus::Ran)
}
