//! `fix:threads` has an agent deal with review threads, and `pr:threads` answers them after the push.

use futures_util::future::join_all;
use serde_json::json;
use wade_cache::Receipt;

use crate::agents::Role;
use crate::config::Command;
use crate::error::Result;
use crate::forge::bots::{self, Arrival};
use crate::forge::inert;
use crate::lifecycle::context::Cx;
use crate::lifecycle::crew::casting::Agent;
use crate::lifecycle::crew::{agent, work};
use crate::lifecycle::forge::threads::{self, Remark};
use crate::lifecycle::{Event, NodeStatus};
use crate::manifest_kind::ManifestKind;
use crate::text;

/// The most of one thread that goes into a prompt.
const MAX_THREAD: usize = 32 << 10;

pub async fn fix(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    cx.task.remarks = listen(cx).await?;
    let done = threads::addressed(cx)?;
    let redo = cx.redo();
    let open: Vec<_> = cx
        .task
        .remarks
        .iter()
        .filter(|it| redo || (it.work(&done).is_none() && !it.is_answered()))
        .collect();
    let manifest = ManifestKind::Address
        .manifest()
        .with_all(open.iter().map(|remark| (remark.field(), remark.digest)));
    let shown = |remark: &&Remark| {
        let text = text::start_of(&remark.text(), MAX_THREAD);
        json!({"id": remark.is_thread.then_some(&remark.id), "text": text})
    };
    let (count, values) =
        (open.len(), json!({"remarks": open.iter().map(shown).collect::<Vec<_>>()}));
    cx.manifest = Some(manifest.clone());
    if count == 0 {
        cx.why = Some("no thread needs an agent".into());
        return Ok(NodeStatus::Cached);
    }
    if cx.only_plans(format!("{} to deal with", text::count(count, "thread"))) {
        return Ok(NodeStatus::Planned);
    }
    let fixer = Agent::unattended(
        cx.project,
        Command::ReviewPrComments,
        cx.run.options,
        cx.task.task.complexity(),
    )?;
    agent::admit(cx, Role::Address, &fixer).await?;
    if cx.task.record.attempt.is_none() {
        cx.require_clean().await?;
    }
    cx.task.journal.reset_rounds(cx.project, &cx.task.task.id, "threads")?;
    work::perform(cx, Role::Address, &fixer, manifest, Vec::new(), values).await?;
    Ok(NodeStatus::Ran)
}

/// The open remarks, after waiting for the bots if asked to. No agent's slot is held meanwhile.
async fn listen(cx: &Cx<'_>) -> Result<Vec<Remark>> {
    let (forge, config) = (cx.run.services.require_forge()?, &cx.config.bot_review);
    let pull = cx.task.require_open_pull()?;
    let feedback = if cx.run.options.wait && !cx.run.options.dry_run {
        let mut announcement = Some(Event::Waiting { row: cx.id().as_str(), what: "review bots" });
        let waiting = |_: &_| announcement.take().into_iter().for_each(|it| cx.run.voice.say(it));
        let heard = forge.await_bots(pull.number, config, &cx.run.cancel, waiting).await?;
        for (bot, arrival) in heard.bots.iter().filter(|(_, arrival)| *arrival != Arrival::Arrived)
        {
            cx.warn(format!(
                "the bot {} is {arrival}, and has not reviewed {}",
                bot.name,
                heard.feedback.head.short()
            ));
        }
        heard.feedback
    } else {
        forge.feedback(pull.number).await?
    };
    let remarks = Remark::all(&feedback, &bots::all(config));
    let withheld =
        feedback.unresolved().count() - remarks.iter().filter(|remark| remark.is_thread).count();
    if withheld > 0 {
        cx.warn(format!(
            "{} from outside the repository's members and bots will not reach the agent",
            text::count(withheld, "thread")
        ));
    }
    Ok(remarks)
}

pub async fn reply(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (forge, done) = (cx.run.services.require_forge()?, threads::addressed(cx)?);
    let mut due = Vec::new();
    for remark in &cx.task.remarks {
        let Some(answer) = remark.work(&done).and_then(|work| remark.answer_in(work)) else {
            continue;
        };
        let reply = answer.reply.filter(|reply| !reply.trim().is_empty() && !remark.is_answered());
        // With a receipt, the thread is open because a person has opened it again.
        let manifest = ManifestKind::Reply.manifest().with(remark.field(), remark.digest);
        let resolves = answer.resolved && cx.project.receipt(&manifest)?.is_none();
        if reply.is_some() || resolves {
            due.push((remark.id.clone(), remark.marker(), reply, resolves, manifest));
        }
    }
    cx.manifest = Some(
        ManifestKind::Reply.manifest().with_all(due.iter().map(|(id, marker, ..)| (id, marker))),
    );
    if due.is_empty() {
        return Ok(NodeStatus::Cached);
    }
    if cx.only_plans(format!("{} to answer", text::count(due.len(), "thread"))) {
        return Ok(NodeStatus::Planned);
    }
    cx.begin("")?;
    let project = cx.project;
    let answers = due.into_iter().map(async |(id, marker, reply, resolves, manifest)| {
        if let Some(reply) = reply {
            forge.reply(&id, &inert(&text::start_of(&reply, 16 << 10)), &marker).await?;
        }
        if resolves {
            forge.resolve(&id).await?;
            project.keep(&Receipt::new(manifest, ()))?;
        }
        Ok(())
    });
    join_all(answers).await.into_iter().collect::<Result<()>>().map(|()| NodeStatus::Ran)
}
