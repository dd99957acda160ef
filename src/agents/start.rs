//! Starting a tool: its adapter fills in an invocation, and a child comes of that.

use std::path::Path;

use super::abilities::{Interface, Resuming};
use super::invocation::{Invocation, Mode};
use super::reply::Reading;
use super::{Reply, Request, Resume, Tool, Version, hooks};
use crate::error::{Error, Result};
use crate::files;
use crate::process::{Launch, Nature};
use crate::sandbox::environment::INSIDE_AGENT;
use crate::sandbox::{Confinement, Witness, places};

impl<'a> Invocation<'a> {
    pub fn new(
        tool: &dyn Tool,
        request: &'a Request<'a>,
        mode: Mode,
        resume: Option<&'a Resume>,
    ) -> Result<Self> {
        let mut call = Self::bare(tool.abilities(mode.presence()), request, mode, resume)?;
        tool.prepare(&mut call)?;
        Ok(call)
    }

    /// The child, and what will have seen its refusals.
    pub fn launch(&self, tool: &dyn Tool, nature: Nature) -> Result<(Launch, Witness)> {
        let request = self.request;
        let mut confinement = request.confinement.clone().unwrap_or_default();
        if request.profile.sandbox {
            if confinement.boundary.is_none() {
                let tool = &request.profile.tool;
                return Err(Error::failed(format!(
                    "{tool} is to be confined, and has no boundary"
                )));
            }
            confinement = self.with_own(tool, &confinement);
        }
        let mut launch = Launch::new(tool.program(), self.directory(), nature);
        launch.command.args(&self.args).envs(self.variables.iter().cloned());
        let interface = tool.abilities(self.mode.presence()).interface;
        // An editor outlives the task, and its terminals are a person's own.
        if interface != Interface::Editor {
            let guarded = request.hooks.is_some() && interface == Interface::Events;
            launch
                .command
                .envs(request.variables.iter().cloned())
                .envs(guarded.then_some((hooks::INSTALLED, "1")))
                .env("WADE_ROLE", request.role.name())
                .env("WADE_MODEL", request.profile.model.as_deref().unwrap_or_default())
                .env(INSIDE_AGENT, "1");
        }
        let witness = confinement.apply(&mut launch)?;
        if self.prompt_on_stdin {
            launch = launch.stdin(self.prompt.clone());
        }
        Ok((launch, witness))
    }

    /// `confinement` with the tool's own state, login, program, variables and hosts.
    fn with_own(&self, tool: &dyn Tool, confinement: &Confinement) -> Confinement {
        let mut state = tool.state();
        state.iter().for_each(|path| places::prepare(path));
        let mut program = which::which(tool.program()).ok().map(|path| files::real(&path));
        if tool.built_in_name().is_some() {
            state.extend(places::keychain());
            program = program.and_then(|path| path.parent().map(Path::to_owned));
        }
        let own = confinement.granting(state).granting([self.path("")]);
        let needs = tool.needs(self.request.profile).and_named_in(&tool.settings());
        needs.widen(&own.showing(tool.logins()).showing(program))
    }

    /// The reply of a tool that has ended, with the usage of this launch alone.
    pub fn conclude(&self, tool: &dyn Tool, reading: &mut Reading<'_>) -> Reply {
        reading.reply.session = reading.reply.session.take().or_else(|| self.session.clone());
        tool.conclude(self, reading);
        let mut reply = std::mem::take(&mut reading.reply);
        if let Some(earlier) = self.request.resume.as_ref().filter(|_| self.resume.is_some())
            && tool.abilities(self.mode.presence()).resuming == Resuming::CountsAllLaunches
        {
            reply.usage = reply.usage.since(&earlier.usage);
        }
        reply.usage.model = reply.usage.model.or_else(|| self.request.profile.model.clone());
        reply.summary = crate::secrets::mask(&reply.summary);
        reply.answer.iter_mut().for_each(crate::secrets::mask_json);
        reply
    }
}

/// Fails if the installed version of the tool called `name` is known to skip wade's guard.
pub async fn check_version(name: &str, tool: &dyn Tool) -> Result<()> {
    let Some(oldest) = tool.versions().and_then(|versions| versions.oldest) else { return Ok(()) };
    match Version::of(tool.program()).await {
        Some(installed) if installed < oldest => {
            Err(Error::failed(format!("{name} {installed} would not run wade's guard"))
                .hint(format!("update {name} to {oldest} or later")))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;

    use super::*;
    use crate::agents::{Role, find};
    use crate::config::{Config, Permission, Profile};

    /// The arguments with which a person's session is taken up again.
    fn resumed(name: &str, mode: Mode, permission: Permission) -> String {
        let (tool, root) = (name.to_owned(), Path::new("/repo"));
        let profile =
            Profile { tool, model: None, effort: None, permission, sandbox: false, timeout: None };
        let mut request = Request::new(Role::Implement, &profile, root, root, "Go");
        request.resume = Some(Resume { session: "ID".into(), ..Resume::default() });
        let tool = find(name, &Config::default(), root).unwrap();
        let call = Invocation::new(&*tool, &request, mode, request.resume.as_ref()).unwrap();
        assert!(!call.prompt_on_stdin, "{name} needs its stdin for the person");
        call.args.join(OsStr::new(" ")).into_string().unwrap()
    }

    #[test]
    fn an_attended_tool_gets_its_conversation_its_tier_and_its_prompt() {
        for (tool, conversation, yolo, prompt) in [
            ("antigravity-cli", "--conversation ID", "--dangerously", "--prompt-interactive Go"),
            ("claude", "--resume ID", "--dangerously", "-- Go"),
            ("codex", "resume --no-daemon", "--dangerously", "ID -- Go"),
            ("copilot", "--resume=ID", "--yolo", "-i Go"),
            ("cursor", "--resume ID", "--force", " Go"),
            ("opencode", "-s ID", "--auto", "--prompt Go"),
        ] {
            let careful = resumed(tool, Mode::Attended, Permission::Default);
            assert!(careful.contains(conversation) && careful.contains(prompt), "{careful}");
            assert!(!careful.contains(yolo), "{careful}");
            assert!(resumed(tool, Mode::Attended, Permission::Yolo).contains(yolo), "{tool}");
        }
        assert_eq!(resumed("vscode", Mode::Attended, Permission::Default), "/repo");
    }

    #[test]
    fn plan_mode_takes_the_place_of_the_tier() {
        for tool in ["antigravity-cli", "claude", "copilot", "cursor", "opencode"] {
            let planning = resumed(tool, Mode::Planning, Permission::Yolo);
            assert!(planning.contains("plan"), "{planning}");
            assert_eq!(planning.len(), resumed(tool, Mode::Planning, Permission::Default).len());
        }
    }
}
