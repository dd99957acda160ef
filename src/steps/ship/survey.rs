//! `pr:survey` finds out what a task needs, without a worktree. `pr:clear` says whether it may land.

use std::rc::Rc;
use std::time::{Duration, Instant};

use wade_cache::Digest;

use super::failure;
use super::judge::Published;
use crate::config::Bot;
use crate::engine::{Done, Label, Look, Need, NodeKind, Reported, Step, TaskReport};
use crate::error::{Error, Result};
use crate::forge::{LAG, Pull, bots};
use crate::git::CommitId;
use crate::steps::push::Pushed;
use crate::steps::shared::agenda::{self, Agenda};
use crate::steps::shared::talk::Said;
use crate::steps::values::{Batch, Located};
use crate::steps::{launch, reply};
use crate::tasks::TaskState;
use crate::wait;

pub struct Survey(pub Rc<Batch>);

#[derive(Clone)]
pub struct Surveyed {
    pub located: Located,
    /// Otherwise only landing it is left, or tidying up after that.
    pub needs_work: bool,
    /// What people had said by then.
    pub words: Option<Digest>,
}

impl Reported for Surveyed {
    fn report(&self, report: &mut TaskReport) {
        self.located.report(report);
    }
}

impl Step for Survey {
    type In = Located;
    type Out = Surveyed;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Pr.named("survey")
    }

    async fn inspect(&self, look: &Look, located: &Located) -> Result<Need<Self>> {
        let (batch, task, pull) = (&*self.0, &located.task, located.open_pull());
        let mut surveyed = Surveyed { located: located.clone(), needs_work: false, words: None };
        if task.state == TaskState::Closed {
            return Ok(Done::skipped(surveyed).because("the task is closed").into());
        }
        let agenda = Agenda::read(look, &batch.services, task, pull).await?;
        agenda.warn_of_strangers(look);
        surveyed.words = Some(agenda.words(look));
        if look.run.options.redo.is_empty() {
            failure::check(look, batch, located, agenda.words(look))?;
        }
        let why = match self.published(look, located, &agenda)? {
            None => Some("it has no finished work to show".to_owned()),
            Some(published) => {
                look.report(|report| report.head = Some(published.tip));
                match unfinished(look, located, &published)? {
                    Some(why) => Some(why.to_owned()),
                    None => published.judge(look).await?.map(|due| due.why),
                }
            }
        };
        surveyed.needs_work = why.is_some();
        Ok(Done::cached(surveyed).because(why.unwrap_or("it is ready to land".into())).into())
    }
}

impl Survey {
    /// `None` until the branch is out, with a pull request where there is a forge.
    fn published<'a>(
        &'a self,
        look: &Look,
        located: &'a Located,
        agenda: &'a Agenda,
    ) -> Result<Option<Published<'a>>> {
        let (batch, repo, record, pull) =
            (&*self.0, look.repo(), look.record(), located.open_pull());
        let branches = &batch.branches;
        let tip = match branches.remote {
            Some(_) => branches.remote_tip(repo, &located.branch)?,
            None => repo.branch(&located.branch)?,
        };
        let (Some(tip), true) = (tip, pull.is_some() || batch.services.forge.is_none()) else {
            return Ok(None);
        };
        let of_pull = pull.map(|pull| &pull.base);
        let name = of_pull.or(record.base.as_ref()).unwrap_or(&branches.main_branch);
        let base = branches.base(repo, name)?;
        Ok(Some(Published { batch, id: &located.task.id, pull, agenda, base, tip }))
    }
}

/// Why the task's own chain of steps has something left to do, whatever the forge says.
fn unfinished(
    look: &Look,
    located: &Located,
    published: &Published<'_>,
) -> Result<Option<&'static str>> {
    let (repo, record, journal, options) =
        (look.repo(), look.record(), look.journal(), &look.run.options);
    let Published { base, tip, pull, agenda, .. } = *published;
    let is_unpushed = |commit: Option<CommitId>| {
        commit.map_or(Ok(false), |it| repo.contains(tip, it).map(|has| !has))
    };
    let is_implemented = match journal.last_launch() {
        Some(last) => launch::outdated(look, &located.task, &last.manifest).is_none(),
        // It was done elsewhere, unless the pull request only holds a plan.
        None => pull.is_some() && !repo.change_since(base, tip)?.is_empty(),
    };
    Ok(Some(if !options.redo.is_empty() {
        "`--redo` asks for it"
    } else if !is_implemented {
        "no agent has finished the task as it reads now"
    } else if record.attempt.as_ref().is_some_and(|it| it.reply.is_some()) || record.merge.is_some()
    {
        "an agent's work or a merge was left unfinished"
    } else if is_unpushed(repo.branch(&located.branch)?)? || is_unpushed(journal.shared_work)? {
        "the branch has commits that are not pushed"
    } else if Said::hint(look).is_some_and(|hint| !journal.heard().contains(&hint.digest)) {
        "no agent has had the hint"
    } else if pull.is_none() && (!look.project().has_passed(tip)? || repo.has_landed(base, tip)?) {
        "the branch has not passed the gate, or has landed"
    } else if pull
        .is_some_and(|pull| record.pushed == Some(tip) && !is_announced(look, pull, agenda, tip))
    {
        "the pull request is out of date"
    } else if !reply::due(look, agenda, &agenda::rounds(look, base, tip)?)?.is_empty() {
        "a reply has not been sent"
    } else {
        return Ok(None);
    }))
}

/// Whether what follows a push has happened. A run may have died in between.
fn is_announced(look: &Look, pull: &Pull, agenda: &Agenda, tip: CommitId) -> bool {
    let comments = agenda.forge.as_ref().map_or(&[][..], |(_, feedback)| &feedback.comments);
    let is_asked = |bot: &Bot| comments.iter().any(|it| bot.is_asked_by(it, tip));
    pull.body.contains(&tip.short())
        && (!look.run.options.triggers_bots(look.config())
            || bots::enabled(&look.config().bot_review).iter().all(is_asked))
}

/// Passes on only a branch that `ship` may land: green, with nothing open, and approved.
pub struct Clear;

impl Step for Clear {
    type In = Pushed;
    type Out = Pushed;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Pr.named("clear")
    }

    async fn inspect(&self, look: &Look, pushed: &Pushed) -> Result<Need<Self>> {
        let (head, pull) = (pushed.gated.head(), pushed.pull.as_deref());
        let (batch, tip) = (&*head.batch, head.pushed()?.unwrap_or(head.commit));
        if look.run.options.dry_run {
            return Ok(Done::planned(pushed.clone()).into());
        }
        let started = Instant::now();
        let agenda = loop {
            let agenda = Agenda::read(look, &batch.services, &head.task, pull).await?;
            let lags = agenda.forge.as_ref().is_some_and(|(standing, _)| standing.head != tip);
            if !lags || !pushed.is_new || started.elapsed() > LAG {
                break agenda;
            }
            wait::sleep(Duration::from_secs(1), look.cancel()).await?;
        };
        let published =
            Published { batch, id: head.id(), pull, agenda: &agenda, base: head.base.commit, tip };
        match published.judge(look).await? {
            Some(due) => Err(Error::waiting(due.awaited, format!("{} in the next pass", due.why))
                .retry_in(Duration::ZERO)),
            None => Ok(Done::cached(pushed.clone()).into()),
        }
    }
}
