//! `launch` by a person: their agent on a task, and the record of its conversation and its usage.

use wade_graph::CancellationToken;

use crate::agents::attended::Visit;
use crate::agents::{Resume, Role, Usage};
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Reported, Step, Todo};
use crate::error::{Error, Result};
use crate::forge::{Pull, body};
use crate::manifest_kind::ManifestKind;
use crate::markdown::blocks;
use crate::project::Project;
use crate::services::Services;
use crate::state::{Conversation, History, Record, Spend};
use crate::steps::agent::Agent;
use crate::steps::agent::session::Session;
use crate::steps::shared::pull_text;
use crate::steps::values::Head;
use crate::tasks::{TaskId, credits};

const CONFINED: &str = "\n\nYou can write only in this worktree. `git stash` fails, and a commit \
    prints an error about `packed-refs.lock` although it succeeds.";

/// It is in no task's lane: the commands that the agent types take the task's lock, one at a time.
pub struct Attend {
    pub agent: Agent,
    pub role: Role,
    pub prompt: String,
    pub resume: Option<Resume>,
}

impl Reported for Visit {}

impl Step for Attend {
    type In = Head;
    type Out = Visit;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Launch.into()
    }

    async fn inspect(&self, _: &Look, head: &Head) -> Result<Need<Self>> {
        let manifest = ManifestKind::Launch.manifest().with("task", head.task.digest());
        Ok(Todo::new(manifest, ()).because("a person asks for it").into())
    }

    async fn act(&self, act: &mut Act, head: &Head, (): ()) -> Result<Done<Self>> {
        let (project, workspace) = (&act.run.project, head.workspace());
        let is_confined = self.agent.profile.sandbox;
        let lock = project.state.lock_session(head.id()).await?;
        let _lock = lock.ok_or_else(|| occupied(head.id()))?;
        update(project, head.id(), |record, _| record.untrusted |= is_confined).await?;

        let note = if is_confined && self.resume.is_none() { CONFINED } else { "" };
        let session = Session {
            project,
            agent: &self.agent,
            role: self.role,
            directory: workspace.root(),
            prompt: &format!("{}{note}", self.prompt),
            resume: self.resume.clone(),
            variables: workspace.variables.clone(),
            head: Some(head),
        };
        let visit = session.run(act.cancel(), &|warning| act.warn(warning)).await?;
        if let Visit::Ended { session, usage, .. } = &visit
            && let Err(error) = self.book(project, head, session.as_deref(), usage).await
        {
            act.warn(format!("the session's usage was not recorded: {error}"));
        }
        Ok(Done::ran(visit))
    }
}

impl Attend {
    /// Notes the conversation and what it used, here and on the pull request and the task.
    async fn book(
        &self,
        project: &Project,
        head: &Head,
        session: Option<&str>,
        usage: &Usage,
    ) -> Result<()> {
        let (tool, model) = (&self.agent.profile.tool, self.agent.profile.model.as_deref());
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
                let usage = self.resume.clone().unwrap_or_default().usage.plus(usage);
                record.session =
                    Some(Conversation { tool: tool.clone(), session: session.into(), usage });
            }
        };
        let history = update(project, head.id(), note).await?;

        // With a token of its own, so that a session that was interrupted is booked too.
        let services = Services::open(project, &CancellationToken::new()).await?;
        services.provider.relabel(&head.task, &credits(did, tool, model), &[]).await?;
        let Some(forge) = &services.forge else { return Ok(()) };
        let Some(pull) = forge.pull_of(&head.branch).await?.filter(Pull::is_open) else {
            return Ok(());
        };
        let launches = pull_text::launches(project, &history)?;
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

/// Changes the task's record and history under its lock.
async fn update(
    project: &Project,
    id: &TaskId,
    change: impl FnOnce(&mut Record, &mut History),
) -> Result<History> {
    let lock = project.state.lock_task(id).await?;
    let _lock = lock.ok_or_else(|| Error::blocked("another wade is working on this task"))?;
    let gone = || Error::failed(format!("the record of task {id} is gone"));
    let mut record = Record::load(&project.state, id)?.ok_or_else(gone)?;
    let mut history = History::load(&project.state, id)?;
    change(&mut record, &mut history);
    record.save(&project.state, id)?;
    history.save(&project.state, id).map(|()| history)
}

/// Two agents in one worktree would undo each other's work.
pub fn refuse_if_occupied(project: &Project, id: &TaskId) -> Result<()> {
    if project.state.has_session(id) { Err(occupied(id)) } else { Ok(()) }
}

fn occupied(id: &TaskId) -> Error {
    Error::blocked(format!("task {id} has a session already, in another terminal"))
        .next(format!("wade cd {id}"))
}

/// The tool and conversation that a task was last worked on in, by this clone's record or else by
/// the pull request's table.
pub fn last_conversation(
    project: &Project,
    id: &TaskId,
    pull: Option<&Pull>,
) -> Result<Option<(String, Resume)>> {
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
