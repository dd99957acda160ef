//! A person's agent on a task, and the record of its conversation and of what it used.

use std::time::Duration;

use wade_graph::CancellationToken;

use super::session::Session;
use crate::agents::attended::Visit;
use crate::agents::{Resume, Role, Usage};
use crate::error::{Error, Result};
use crate::forge::{Pull, body};
use crate::git::{Checkout, worktrees};
use crate::lifecycle::forge::pull_text;
use crate::lifecycle::{Agent, Seen};
use crate::markdown::blocks;
use crate::project::Project;
use crate::services::Services;
use crate::state::{Conversation, History, Record, Spend};
use crate::tasks::{TaskId, credits};

const CONFINED: &str = "\n\nYou can write only in this worktree. `git stash` fails, and a commit \
    prints an error about `packed-refs.lock` although it succeeds.";

/// A session on a task whose worktree the graph has made ready.
pub struct TaskSession<'a> {
    pub project: &'a Project,
    pub agent: &'a Agent,
    pub seen: &'a Seen,
    pub checkout: &'a Checkout,
    pub base: &'a str,
    pub role: Role,
}

impl TaskSession<'_> {
    pub async fn run(
        &self,
        prompt: &str,
        resume: Option<Resume>,
        cancel: &CancellationToken,
        warn: &dyn Fn(&str),
    ) -> Result<Visit> {
        let Self { project, agent, role, checkout, .. } = *self;
        let (id, is_confined) = (&self.seen.task.id, agent.profile.sandbox);
        // A second try, since whoever looks at the lock holds it for an instant.
        let mut lock = project.state.lock_session(id)?;
        if lock.is_none() {
            tokio::time::sleep(Duration::from_millis(50)).await;
            lock = project.state.lock_session(id)?;
        }
        let _lock = lock.ok_or_else(|| occupied(id))?;
        let (record, _) = self.update(|record, _| record.untrusted |= is_confined).await?;

        let variables = record.variables(id, Some(self.base));
        let note = if is_confined && resume.is_none() { CONFINED } else { "" };
        let earlier = resume.as_ref().map(|resume| resume.usage.clone()).unwrap_or_default();
        let session = Session {
            project,
            agent,
            role,
            directory: &checkout.root,
            prompt: &format!("{prompt}{note}"),
            resume,
            variables,
            grants: worktrees::git_grants(&project.repo, checkout, &record.branch),
        };
        let ended = session.run(cancel, warn).await?;
        if let Visit::Ended { session, usage, .. } = &ended
            && let Err(error) = self.book(session.as_deref(), usage, &earlier).await
        {
            warn(&format!("the session's usage was not recorded: {error}"));
        }
        Ok(ended)
    }

    /// Changes the task's record and history under its lock.
    async fn update(
        &self,
        change: impl FnOnce(&mut Record, &mut History),
    ) -> Result<(Record, History)> {
        let (state, id) = (&self.project.state, &self.seen.task.id);
        let lock = state.lock_task(id).await?;
        let _lock = lock.ok_or_else(|| Error::blocked("another wade is working on this task"))?;
        let mut record = Record::load(state, id)?.unwrap_or_default();
        let mut history = History::load(state, id)?;
        change(&mut record, &mut history);
        record.save(state, id)?;
        history.save(state, id)?;
        Ok((record, history))
    }

    /// Notes the conversation and what it used, here and on the pull request and the task.
    async fn book(&self, session: Option<&str>, usage: &Usage, earlier: &Usage) -> Result<()> {
        let (profile, tool) = (&self.agent.profile, &self.agent.profile.tool);
        let (node, did, phase) = match self.role {
            Role::Address => ("fix:threads", "review-addressed", "Review"),
            _ => ("launch", "implemented", "Implement"),
        };
        let note = |record: &mut Record, history: &mut History| {
            history.spent.push(Spend {
                node: node.into(),
                tool: tool.clone(),
                usage: usage.clone(),
            });
            if let Some(session) = session {
                let (tool, usage) = (tool.clone(), earlier.plus(usage));
                record.session = Some(Conversation { tool, session: session.into(), usage });
            }
        };
        let (record, history) = self.update(note).await?;

        // With a token of its own, so that a session that was interrupted is booked too.
        let services = Services::open(self.project, &CancellationToken::new()).await?;
        let credits = credits(did, tool, profile.model.as_deref());
        services.provider.relabel(&self.seen.task, &credits, &[]).await?;
        let Some(forge) = &services.forge else { return Ok(()) };
        let Some(pull) = forge.pull_of(&record.branch).await?.filter(Pull::is_open) else {
            return Ok(());
        };
        let launches = pull_text::launches(self.project, &history)?;
        let usage = body::Usage { launches, conversation: None };
        let edit = |text: &str| {
            let text = body::with_usage(text.to_owned(), &usage)?;
            match session {
                Some(session) => body::with_session(&text, phase, tool, session),
                None => Ok(text),
            }
        };
        forge.edit_body(pull.number, edit).await.map(drop)
    }
}

/// Two agents in one worktree would undo each other's work.
pub fn refuse_if_occupied(project: &Project, id: &TaskId) -> Result<()> {
    if project.state.has_session(id) { Err(occupied(id)) } else { Ok(()) }
}

fn occupied(id: &TaskId) -> Error {
    Error::blocked(format!("task {id} has a session already, in another terminal"))
        .next(format!("wade cd {id}"))
}

pub fn has_conversation(project: &Project, id: &TaskId, pull: Option<&Pull>) -> Result<bool> {
    Ok(newest(project, id, pull)?.is_some())
}

/// The tool and conversation that a task was last worked on in.
pub fn last_conversation(project: &Project, seen: &Seen) -> Result<Option<(String, Resume)>> {
    newest(project, &seen.task.id, seen.pull.as_ref())
}

/// By this clone's record, or else by the pull request's table.
fn newest(project: &Project, id: &TaskId, pull: Option<&Pull>) -> Result<Option<(String, Resume)>> {
    let recorded = Record::load(&project.state, id)?.and_then(|record| record.session);
    if let Some(Conversation { tool, session, usage }) = recorded {
        return Ok(Some((tool, Resume { session, usage })));
    }
    let table = pull.and_then(|pull| blocks::get(&pull.body, "sessions")).unwrap_or_default();
    Ok(table.lines().rev().find_map(|row| {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
        let [_, "Implement" | "Review", tool, session, _] = cells[..] else { return None };
        // Anyone who can edit the pull request wrote this, and it becomes an argument.
        let resume = Resume { session: session.to_owned(), usage: Usage::default() };
        session.starts_with(char::is_alphanumeric).then(|| (tool.to_owned(), resume))
    }))
}
