//! `pr`: one ready pull request for the branch, created or adopted.

use futures_util::join;
use wade_cache::Digest;

use crate::error::{Error, Result};
use crate::forge::body::{self, Parts};
use crate::forge::{Forge, NewPull, Pull};
use crate::lifecycle::NodeStatus;
use crate::lifecycle::context::Cx;
use crate::lifecycle::forge::{draft, marks, pull_text};
use crate::manifest_kind::ManifestKind;
use crate::markdown::blocks;
use crate::tasks::naming;
use crate::web::repeatable;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let forge = cx.run.services.require_forge()?;
    let known = cx.task.open_pull().cloned();
    let planned = wanted(cx, known.as_ref().map_or("", |pull| &pull.body))?;
    let manifest = ManifestKind::Pr
        .manifest()
        .with("branch", &cx.task.record.branch)
        .with("commit", cx.task.head());
    cx.manifest = Some(
        manifest
            .with("base", &planned.base)
            .with("title", &planned.title)
            .with("body", Digest::of(&planned.body)),
    );
    if known.as_ref().is_some_and(|pull| pull.is(&planned)) {
        marks::finish(cx).await;
        return Ok(NodeStatus::Cached);
    }
    if cx.only_plans(if known.is_some() {
        "the pull request is out of date"
    } else {
        "the branch has no open pull request"
    }) {
        return Ok(NodeStatus::Planned);
    }
    cx.begin("")?;
    let pull = bring_up_to_date(cx, forge, known.as_ref(), &planned).await;
    cx.task.pull =
        Some(Pull { comments: known.map(|pull| pull.comments).unwrap_or_default(), ..pull? });
    Ok(NodeStatus::Ran)
}

/// The task's labels change beside each write, so that one request carries both.
async fn bring_up_to_date(
    cx: &Cx<'_>,
    forge: &dyn Forge,
    known: Option<&Pull>,
    planned: &NewPull,
) -> Result<Pull> {
    let number = match known {
        Some(pull) => pull.number,
        None => {
            match join!(forge.open_pull(&cx.task.record.branch, planned), marks::finish(cx)).0? {
                pull if pull.is(planned) => return Ok(pull),
                adopted => adopted.number,
            }
        }
    };
    // Read again before each try: people edit the text while agents work, and a failed read must
    // never be taken for an empty one.
    repeatable(async || {
        let pull = forge.pull(number).await?;
        if !pull.is_open() {
            return Err(Error::failed(format!(
                "pull request #{number} was closed or merged during the run"
            )));
        }
        let wanted = wanted(cx, &pull.body)?;
        join!(forge.change_pull(&pull, &wanted), marks::finish(cx)).0
    })
    .await
}

/// The pull request that the task should have, given the text that it has now.
fn wanted(cx: &Cx<'_>, present: &str) -> Result<NewPull> {
    let task = &cx.task.task;
    let summary = pull_text::summary(cx)?
        .or_else(|| blocks::get(present, "summary").is_none().then(|| task.title.clone()));
    let parts = Parts {
        reference: draft::reference(
            &*cx.run.services.provider,
            task,
            !cx.task.record.leaves_task_open,
        ),
        summary: summary.as_deref(),
        review_status: &pull_text::review_status(cx)?,
        usage: &pull_text::usage(cx)?,
    };
    let body = body::compose(present, &parts).map_err(|error| Error {
        message: format!("the pull request: {}", error.message),
        ..error
    })?;
    Ok(NewPull {
        title: crate::text::start_of(&naming::subject(task), 250),
        body,
        base: cx.task.base().name.clone(),
        is_draft: cx.run.options.attended.done.draft
            && cx.task.pull.as_ref().is_none_or(|pull| pull.is_draft || !pull.is_open()),
    })
}
