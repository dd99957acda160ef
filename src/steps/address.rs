//! `fix:threads`: one agent deals with the remarks, the failed checks and any conflict, all at once.

use std::rc::Rc;

use serde_json::{Value, json};

use super::agent::work::{self, Assignment};
use super::agent::{Agent, briefing};
use super::shared::agenda::{self, Agenda, Rounds};
use super::shared::merging;
use super::shared::threads::Remark;
use super::values::Head;
use crate::agents::Role;
use crate::config::Command;
use crate::engine::{
    Act, Claim, Done, Label, Look, Need, NodeKind, Reported, Step, TaskReport, Todo,
};
use crate::error::{Error, Result};
use crate::forge::Ci;
use crate::forge::bots::Arrival;
use crate::git::CommitId;
use crate::tasks::TaskId;
use crate::{secrets, text};

/// The most of one thread that goes into a prompt, and the most jobs whose logs do.
const MAX_THREAD: usize = 32 << 10;
const MAX_JOBS: usize = 6;

pub struct Address {
    /// Without one, only the task's comments are left to deal with.
    pub needs_pull: bool,
    pub waits_for_bots: bool,
}

#[derive(Clone)]
pub struct Addressed {
    pub head: Head,
    pub agenda: Rc<Agenda>,
}

impl Reported for Addressed {
    fn report(&self, report: &mut TaskReport) {
        self.head.report(report);
    }
}

impl Step for Address {
    type In = Head;
    type Out = Addressed;
    type Work = Addressed;

    fn label(&self) -> Label {
        NodeKind::Fix.named("threads")
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        if self.needs_pull {
            head.require_open_pull()?;
        }
        if self.waits_for_bots {
            await_bots(look, head).await?;
        }
        let agenda = Agenda::read(look, &head.batch.services, &head.task, head.open_pull()).await?;
        agenda.warn_of_strangers(look);
        let heard = Addressed { head: head.clone(), agenda: agenda.into() };
        let (remarks, checks) =
            heard.due(look, &agenda::rounds(look, head.base.commit, head.commit)?)?;
        let (manifest, why) =
            (heard.agenda.manifest(&remarks, &checks), describe(&remarks, &checks));
        // `ship` asks at every pass, and having nothing to do is no reuse of an agent's work.
        let nothing = if look.run.options.is_shipping { Done::skipped } else { Done::cached };
        let nothing = nothing(heard.clone()).because("no thread needs an agent");
        if heard.agenda.remarks.is_empty() && heard.agenda.failed_checks().is_none() {
            return Ok(nothing.keyed(manifest).into());
        }
        let todo = Todo::new(manifest, heard).claiming(Claim::Agent);
        let todo = todo.starting(&fixer(look, head)?.profile);
        Ok(Need::Work(match why {
            Some(why) => todo.because(why),
            None => todo.unless(nothing),
        }))
    }

    async fn act(&self, act: &mut Act, head: &Head, heard: Addressed) -> Result<Done<Self>> {
        let (mut head, record, agenda) = (head.clone(), act.record(), &heard.agenda);
        let talk = Some(briefing::claim(act, &head).await?);
        if record.attempt.is_none() && record.merge.is_none() {
            head.require_clean().await?;
        }
        let (mut remarks, mut checks) =
            heard.due(act, &agenda::rounds(act, head.base.commit, head.commit)?)?;
        if act.is_redo {
            remarks = agenda.remarks.iter().collect();
            checks = agenda.untried_checks(&Rounds::new());
        }
        let shown =
            |it: &&Remark| json!({"id": it.id, "text": text::start_of(&it.text(), MAX_THREAD)});
        let values = json!({
            "remarks": Vec::from_iter(remarks.iter().map(shown)),
            "jobs": jobs(&head, &checks).await?,
            "incoming": record.merge.as_ref().map(|merge| &merge.name),
            "conflicts": merging::note_conflicts(act, &head).await?,
        });
        act.reset_rounds("threads")?;
        let manifest = agenda.manifest(&remarks, &checks);
        let assignment = Assignment {
            talk,
            hears: remarks.iter().filter(|it| it.is_by_person).map(|it| it.digest).collect(),
            ..Assignment::new(Role::Address, fixer(act, &head)?, &manifest, values)
        };
        work::perform(act, &mut head, assignment).await?;
        Ok(Done::ran(Addressed { head, agenda: agenda.clone() }).keyed(manifest))
    }
}

impl Addressed {
    /// The remarks and the checks that are work for an agent.
    fn due(&self, look: &Look, rounds: &Rounds) -> Result<(Vec<&Remark>, Vec<&str>)> {
        let mut checks = self.agenda.untried_checks(rounds);
        if let Some((_, tested)) = self.agenda.failed_checks()
            && !self.is_still_at(look, tested)?
        {
            checks.clear();
        }
        Ok((self.agenda.open(look, rounds), checks))
    }

    /// Whether the branch is `tested` and has only merged since. Otherwise CI should see it first.
    fn is_still_at(&self, look: &Look, tested: CommitId) -> Result<bool> {
        let (repo, Head { base, commit, .. }) = (look.repo(), &self.head);
        if !repo.contains(*commit, tested)? {
            return Ok(false);
        }
        for later in repo.commits_between(tested, *commit)? {
            if repo.parents(later)?.len() == 1 && !repo.contains(base.commit, later)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Fails if the pull request is at the very commit on which its checks failed.
    pub fn check_mended(&self, pushed: CommitId) -> Result<()> {
        match (self.agenda.failed_checks(), &self.agenda.forge) {
            (Some((_, tested)), Some((standing, _))) if tested == pushed => {
                Err(unmended(&self.head.task.id, &standing.ci))
            }
            _ => Ok(()),
        }
    }
}

/// The error for checks that failed, and for which no further agent is due.
pub fn unmended(id: &TaskId, ci: &Ci) -> Error {
    let failed = text::list(&ci.failed);
    if ci.failed.iter().all(|name| ci.fails_on_base.contains(name)) {
        return Error::blocked(format!("{failed} failed in CI, and fails on the base too"))
            .hint("mend the base first");
    }
    Error::failed(format!("{failed} failed in CI, and the agent changed nothing"))
        .hint("run the job again if it is flaky, or tell the agent more")
        .next(format!("wade run address {id} --hint '…'"))
}

/// Such as "2 comments and the check `e2e` to deal with", unless there is nothing.
pub fn describe(remarks: &[&Remark], checks: &[&str]) -> Option<String> {
    let threads = remarks.iter().filter(|remark| remark.is_thread).count();
    let counted = [(threads, "thread"), (remarks.len() - threads, "comment")];
    let mut parts: Vec<_> = counted
        .iter()
        .filter(|it| it.0 > 0)
        .map(|&(count, noun)| text::count(count, noun))
        .collect();
    if !checks.is_empty() {
        parts.push(format!("the failure of {} in CI", text::list(checks)));
    }
    (!parts.is_empty()).then(|| format!("{} to deal with", parts.join(" and ")))
}

/// No agent's slot is held meanwhile.
async fn await_bots(look: &Look, head: &Head) -> Result<()> {
    let (forge, config) = (head.batch.services.require_forge()?, &look.config().bot_review);
    let mut awaited = Some("review bots");
    let waiting = |_: &_| awaited.take().into_iter().for_each(|what| look.waits_for(what));
    let heard =
        forge.await_bots(head.require_open_pull()?.number, config, look.cancel(), waiting).await?;
    let commit = heard.feedback.head.short();
    for (bot, arrival) in heard.bots.iter().filter(|(_, it)| *it != Arrival::Arrived) {
        look.warn(format!("the bot {} is {arrival}, and has not reviewed {commit}", bot.name));
    }
    Ok(())
}

/// The jobs of a matrix mostly fail alike, so only the first few bring their logs.
async fn jobs(head: &Head, checks: &[&str]) -> Result<Vec<Value>> {
    if checks.is_empty() {
        return Ok(Vec::new());
    }
    let forge = head.batch.services.require_forge()?;
    let mut jobs = forge.failed_jobs(head.require_open_pull()?.number).await?;
    jobs.retain(|job| checks.contains(&job.name.as_str()));
    let shown = jobs.iter().enumerate().map(|(at, job)| {
        let report = if at < MAX_JOBS { job.report() } else { "Its log is left out.".into() };
        secrets::mask(&format!("Job: {}\n\n{report}", job.name)).to_string().into()
    });
    Ok(shown.collect())
}

fn fixer(look: &Look, head: &Head) -> Result<Agent> {
    Agent::unattended(&look.run, Command::ReviewPrComments, head.task.complexity())
}
