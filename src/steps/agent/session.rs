//! A person's agent in a directory, with its guards, its boundary and its relay.

use std::path::Path;
use std::rc::Rc;

use wade_graph::CancellationToken;

use super::choice::Agent;
use super::relay::{self, Relay};
use super::tampering::GitSettings;
use crate::agents::attended::{self, Visit};
use crate::agents::hooks::Phase;
use crate::agents::{Hooks, Request, Resume, Role};
use crate::error::Result;
use crate::git::pin::Pin;
use crate::git::worktrees;
use crate::project::Project;
use crate::steps::shared::signing;
use crate::steps::values::Head;
use crate::workspace::Limits;

pub struct Session<'a> {
    pub project: &'a Rc<Project>,
    pub agent: &'a Agent,
    pub role: Role,
    pub directory: &'a Path,
    pub prompt: &'a str,
    pub resume: Option<Resume>,
    pub variables: Vec<(&'static str, String)>,
    /// The task's branch, where it works on one.
    pub head: Option<&'a Head>,
}

impl Session<'_> {
    /// Runs the tool in the foreground, and carries out the session commands that it types.
    pub async fn run(self, cancel: &CancellationToken, warn: &dyn Fn(&str)) -> Result<Visit> {
        let Self { project, agent, role, directory, prompt, .. } = self;
        let (config, profile) = (&project.config, &agent.profile);

        let limits = Limits::new(project);
        let relay = Relay::open(directory, self.variables.clone(), profile.sandbox)?;

        let mut request = Request::new(role, profile, directory, &project.repo.main.root, prompt);
        let repo = &project.repo;
        let git_dirs = self.head.map_or_else(Vec::new, |head| {
            worktrees::git_grants(
                repo,
                &head.batch.branches.settings,
                &head.workspace().checkout,
                &head.branch,
            )
        });
        let mut git_settings = None;
        if profile.sandbox {
            if let Some(checkout) = worktrees::open(repo, directory) {
                Pin::set(&checkout)?;
                git_settings = Some(GitSettings::note(&checkout));
            }
            let confinement = limits.unattended(&repo.settings().await?, true)?;
            let own = git_dirs.iter().cloned().chain([directory.to_owned(), relay.socket()]);
            request.confinement = Some(confinement.connecting_to(relay.socket()).granting(own));
        }
        let phase = match role {
            Role::Plan => Phase::Plan,
            Role::Address => Phase::Review,
            _ => Phase::Implement,
        };
        request.hooks = Some(Hooks::attended(config, directory, phase)?);
        request.allowed = vec!["wade *".to_owned()];
        request.allowed.extend_from_slice(&config.permissions.allowed_commands);
        request.denied.clone_from(&config.permissions.deny);
        request.resume = self.resume;
        request.git_dirs = git_dirs;
        request.variables = self.variables;
        request.variables.push((relay::VARIABLE, relay.socket().to_string_lossy().into_owned()));

        // Before each command too, since `done` pushes while the session goes on.
        let sign = async || match self.head {
            Some(head) if profile.sandbox => signing::sign_since(head, head.commit).await,
            _ => Ok(()),
        };
        let session = attended::run(&*agent.tool, &request, role == Role::Plan, cancel, warn);
        let visit = relay.during(session, &sign).await;
        git_settings.map_or(Ok(()), |settings| settings.restore(role.noun()))?;
        if let Err(error) = sign().await {
            warn(&format!("the session's commits are not signed: {error}"));
        }
        visit
    }
}
