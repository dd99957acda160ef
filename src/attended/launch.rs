//! A person's agent in a worktree, from its start to the record of what it used.

use std::path::{Path, PathBuf};

use wade_graph::CancellationToken;

use super::relay::{self, Relay};
use crate::agents::attended::{self, Attended};
use crate::agents::{Hooks, Request, Resume, Role, Usage};
use crate::error::{Error, Result};
use crate::git::{Checkout, Settings, worktrees};
use crate::github::{NewPull, body};
use crate::lifecycle::{Agent, Limits, Options, Seen, pull_text};
use crate::project::Project;
use crate::services::Services;
use crate::state::{Conversation, History, Record, Spend};
use crate::web::repeatable;

pub struct Session<'a> {
    pub project: &'a Project,
    pub agent: &'a Agent,
    pub role: Role,
    pub directory: &'a Path,
    pub prompt: &'a str,
    pub resume: Option<Resume>,
    pub variables: Vec<(&'static str, String)>,
    /// What it may write besides the usual, if it is confined.
    pub grants: Vec<PathBuf>,
}

impl Session<'_> {
    /// Runs the tool in the foreground, and carries out the session commands that it types.
    pub async fn run(self, cancel: &CancellationToken, warn: &dyn Fn(&str)) -> Result<Attended> {
        let (project, profile, options) = (self.project, &self.agent.profile, Options::default());
        let phase = match self.role {
            Role::Plan => "plan",
            Role::Address => "review",
            _ => "implement",
        };
        let (limits, relay) = (
            Limits::new(project, &options),
            Relay::open(self.directory, self.variables.clone(), profile.sandbox)?,
        );
        let mut request =
            Request::new(self.role, profile, self.directory, &project.repo.main.root, self.prompt);
        if profile.sandbox {
            let confinement =
                limits.unattended(&Settings::read(&project.repo.git()).await?, true)?;
            request.confinement = Some(confinement.granting(
                self.grants.iter().cloned().chain([self.directory.to_owned(), relay.socket()]),
            ));
        }
        request.hooks = Some(Hooks::attended(&project.config, self.directory, phase)?);
        request.allowed = ["wade *".to_owned()]
            .into_iter()
            .chain(project.config.permissions.allowed_commands.clone())
            .collect();
        request.denied.clone_from(&project.config.permissions.deny);
        (request.resume, request.git_dirs, request.variables) =
            (self.resume, self.grants, self.variables);
        request.variables.push((relay::VARIABLE, relay.socket().to_string_lossy().into_owned()));
        relay
            .during(attended::run(
                &*self.agent.tool,
                &request,
                self.role == Role::Plan,
                cancel,
                warn,
            ))
            .await
    }
}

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
    ) -> Result<Attended> {
        let (project, id) = (self.project, &self.seen.task.id);
        let _session = project.state.lock_session(id)?;
        let record =
            self.update(|record, _| record.untrusted |= self.agent.profile.sandbox).await?.0;
        let port = record.port.map(|port| ("WADE_PORT", port.to_string()));
        let earlier = resume.as_ref().map(|resume| resume.usage.clone()).unwrap_or_default();
        let session = Session {
            project,
            agent: self.agent,
            role: self.role,
            directory: &self.checkout.root,
            prompt,
            resume,
            variables: [("WADE_TASK", id.to_string()), ("WADE_BASE", self.base.to_owned())]
                .into_iter()
                .chain(port)
                .collect(),
            grants: worktrees::git_grants(&project.repo, self.checkout, &record.branch),
        };
        let ended = session.run(cancel, warn).await?;
        if let Attended::Ended { session, usage, .. } = &ended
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
        let _lock = state
            .lock_task(id)
            .await?
            .ok_or_else(|| Error::blocked("another wade is working on this task"))?;
        let (mut record, mut history) =
            (Record::load(state, id)?.unwrap_or_default(), History::load(state, id)?);
        change(&mut record, &mut history);
        record.save(state, id).and_then(|()| history.save(state, id)).map(|()| (record, history))
    }

    /// Notes the conversation and what it used, here and on the pull request and the task.
    async fn book(&self, session: Option<&str>, usage: &Usage, earlier: &Usage) -> Result<()> {
        let (profile, on_comments) = (&self.agent.profile, self.role == Role::Address);
        let spend = Spend {
            node: if on_comments { "fix:threads" } else { "launch" }.into(),
            tool: profile.tool.clone(),
            usage: usage.clone(),
        };
        let conversation = session.map(|session| Conversation {
            tool: profile.tool.clone(),
            session: session.into(),
            usage: earlier.plus(usage),
        });
        let (record, history) = self
            .update(|record, history| {
                history.spent.push(spend);
                record.session = conversation.or(record.session.take());
            })
            .await?;

        let services = Services::open(self.project, &CancellationToken::new()).await?;
        let credit = if on_comments { "review-addressed" } else { "implemented" };
        let labels = [format!("{credit}-by:{}", profile.tool)]
            .into_iter()
            .chain(profile.model.iter().map(|model| format!("{credit}-model:{model}")));
        services.provider.relabel(&self.seen.task, &labels.collect::<Vec<_>>(), &[]).await?;
        let Some(github) = &services.forge else { return Ok(()) };
        let usage = body::Usage {
            launches: pull_text::launches(self.project, &history)?,
            conversation: None,
        };
        repeatable(async || {
            let Some(pull) =
                github.pull_of(&record.branch, false).await?.filter(|pull| pull.is_open())
            else {
                return Ok(());
            };
            let mut text = body::with_usage(pull.body.clone(), &usage)?;
            if let Some(session) = session {
                text = body::with_session(
                    &text,
                    if on_comments { "Review" } else { "Implement" },
                    &profile.tool,
                    session,
                )?;
            }
            github
                .change_pull(
                    &pull,
                    &NewPull {
                        title: pull.title.clone(),
                        body: text,
                        base: pull.base.clone(),
                        is_draft: pull.is_draft,
                    },
                )
                .await
                .map(drop)
        })
        .await
    }
}

/// The tool and conversation that a task was last worked on in, here or by its pull request's table.
pub fn last_conversation(project: &Project, seen: &Seen) -> Result<Option<(String, Resume)>> {
    if let Some(Conversation { tool, session, usage }) =
        Record::load(&project.state, &seen.task.id)?.and_then(|record| record.session)
    {
        return Ok(Some((tool, Resume { session, usage })));
    }
    let table = seen
        .pull
        .as_ref()
        .and_then(|pull| crate::tasks::blocks::get(&pull.body, "sessions"))
        .unwrap_or_default();
    let row = |line: &str| match line
        .split('|')
        .map(|cell| cell.trim().trim_matches('`'))
        .collect::<Vec<_>>()[..]
    {
        // Anyone who can edit the pull request wrote this, and it becomes an argument.
        [_, "Implement" | "Review", tool, session, _]
            if session.starts_with(char::is_alphanumeric) =>
        {
            Some((tool.to_owned(), Resume { session: session.to_owned(), usage: Usage::default() }))
        }
        _ => None,
    };
    Ok(table.lines().rev().find_map(row))
}
