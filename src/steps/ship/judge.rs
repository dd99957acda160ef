//! What a published branch needs: an agent, somebody else's move, or nothing more.

use std::time::Duration;

use jiff::Timestamp;

use super::approval;
use crate::engine::Look;
use crate::error::{Awaited, Error, Result};
use crate::forge::{Outlook, Pull, Standing, ci_files};
use crate::git::CommitId;
use crate::steps::address;
use crate::steps::shared::agenda::{self, Agenda};
use crate::steps::values::Batch;
use crate::tasks::TaskId;
use crate::text;

/// How soon to look again at a forge that has not caught up with a push.
const LAG: Duration = Duration::from_secs(2);

/// A task's branch as the remote has it.
pub struct Published<'a> {
    pub batch: &'a Batch,
    pub id: &'a TaskId,
    pub pull: Option<&'a Pull>,
    pub agenda: &'a Agenda,
    pub base: CommitId,
    pub tip: CommitId,
}

/// Work for an agent, and what the task waits for until one is started.
pub struct Due {
    pub why: String,
    pub awaited: Awaited,
}

impl Published<'_> {
    /// `None` if it may land. An error says what it waits for, or why it has failed.
    pub async fn judge(&self, look: &Look) -> Result<Option<Due>> {
        if self.pull.is_some_and(|pull| pull.is_draft) {
            return Err(Error::waiting(Awaited::Draft, "its pull request is a draft")
                .hint("wade leaves it alone until someone marks it ready"));
        }
        let standing = self.agenda.forge.as_ref().map(|(standing, _)| standing);
        if standing.is_some_and(|standing| standing.head != self.tip) {
            return Err(Error::waiting(Awaited::Ci, "its branch has just moved").retry_in(LAG));
        }
        if let Some(due) = self.work(look).await? {
            return Ok(Some(due));
        }
        if let Some(standing) = standing {
            self.check_ci(look, standing)?;
        }
        self.check_threads(look).await?;
        approval::check(look, self.id, [self.base, self.tip], self.agenda.forge.as_ref()).await?;
        Ok(None)
    }

    async fn work(&self, look: &Look) -> Result<Option<Due>> {
        let rounds = agenda::rounds(look, self.base, self.tip)?;
        let (remarks, mut checks) =
            (self.agenda.open(look, &rounds), self.agenda.untried_checks(&rounds));
        let has_conflict = !look.repo().contains(self.tip, self.base)?
            && !look
                .git()
                .conflicts_of(look.repo(), &[(self.tip, self.base)])
                .await?
                .concat()
                .is_empty();
        // Rounds are few, so a failure waits for those that may follow it.
        let is_running =
            self.agenda.forge.iter().any(|(standing, _)| !standing.ci.running.is_empty());
        if is_running && remarks.is_empty() && !has_conflict {
            checks.clear();
        }
        let why = match address::describe(&remarks, &checks) {
            Some(why) => why,
            None if has_conflict => "a conflict with its base to deal with".into(),
            None => return Ok(None),
        };
        let used = look.journal().rounds_since_a_person_spoke();
        if used >= look.config().ship.rounds as usize && !remarks.iter().any(|it| it.is_by_person) {
            let after = text::count(used, "agent round");
            return Err(Error::failed(format!("after {after} it still has {why}"))
                .hint("a comment or a hint gives the agent `ship.rounds` more")
                .next(format!("wade run ship {} --hint '…'", self.id)));
        }
        let awaited =
            if checks.is_empty() && !remarks.is_empty() { Awaited::Threads } else { Awaited::Ci };
        Ok(Some(Due { why: format!("it has {why}"), awaited }))
    }

    fn check_ci(&self, look: &Look, standing: &Standing) -> Result<()> {
        let (ci, waits) = (&standing.ci, |why: String| Error::waiting(Awaited::Ci, why));
        let has_files = ci.is_empty() && ci_files::runs_on_changes(look.repo(), self.base)?;
        match ci.outlook(has_files, standing.updated_at, Timestamp::now()) {
            Outlook::Green => Ok(()),
            Outlook::Absent => {
                look.warn("no check has appeared in ten minutes, so it goes on without CI");
                Ok(())
            }
            Outlook::Expected(until) => Err(waits("CI has not started".into()).retry_at(until)),
            Outlook::Running => Err(waits(format!("{} has not ended", text::list(&ci.running)))),
            Outlook::Stalled => Err(waits(ci.stalled.join(", and "))
                .hint("that says nothing of the code, so no agent starts; run it again")),
            Outlook::Failed => Err(address::unmended(self.id, ci)),
        }
    }

    async fn check_threads(&self, look: &Look) -> Result<()> {
        let open = self.agenda.remarks.iter().filter(|remark| remark.is_thread).count();
        if open > 0 {
            let why = format!("it has {}", text::count(open, "open thread"));
            return Err(
                Error::waiting(Awaited::Threads, why).hint("resolve them, or reply to the agent")
            );
        }
        let config = &look.config().bot_review;
        if let (Some(forge), Some(pull)) = (&self.batch.services.forge, self.pull)
            && look.run.options.triggers_bots(look.config())
            && let Some(until) = forge.hear(pull.number, config).await?.deadline(config)
        {
            return Err(
                Error::waiting(Awaited::Threads, "a review bot has not answered").retry_at(until)
            );
        }
        Ok(())
    }
}
