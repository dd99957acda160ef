//! A person's agent in a directory, with its guards, its boundary and its relay.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use wade_graph::CancellationToken;

use super::choice::Agent;
use super::relay::{self, Relay};
use crate::agents::attended::{self, Visit};
use crate::agents::hooks::Phase;
use crate::agents::{Hooks, Request, Resume, Role};
use crate::error::Result;
use crate::project::Project;
use crate::workspace::Limits;

pub struct Session<'a> {
    pub project: &'a Rc<Project>,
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
    pub async fn run(self, cancel: &CancellationToken, warn: &dyn Fn(&str)) -> Result<Visit> {
        let Self { project, agent, role, directory, prompt, .. } = self;
        let (config, profile) = (&project.config, &agent.profile);

        let limits = Limits::new(project);
        let relay = Relay::open(directory, self.variables.clone(), profile.sandbox)?;

        let mut request = Request::new(role, profile, directory, &project.repo.main.root, prompt);
        if profile.sandbox {
            let confinement = limits.unattended(&project.repo.settings().await?, true)?;
            let own = [directory.to_owned(), relay.socket()];
            request.confinement =
                Some(confinement.granting(self.grants.iter().cloned().chain(own)));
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
        request.git_dirs = self.grants;
        request.variables = self.variables;
        request.variables.push((relay::VARIABLE, relay.socket().to_string_lossy().into_owned()));
        relay.during(attended::run(&*agent.tool, &request, role == Role::Plan, cancel, warn)).await
    }
}
