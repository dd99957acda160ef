//! One start of a tool: what its adapter fills in, and the child that comes of it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;
use uuid::Uuid;

use super::placed::Placed;
use super::reply::Reading;
use super::tool::{Ignores, Interface, Resuming, WorktreeFile};
use super::{Presence, Product, Reply, Request, Tool, hooks};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::git::Git;
use crate::process::{Launch, Nature};
use crate::sandbox::environment::INSIDE_AGENT;
use crate::sandbox::{Confinement, Grants};

const RESUMED: &str = "You were stopped before you had finished. Carry on from there. Your \
    instructions follow again.\n\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Attended,
    /// Attended, in the tool's own plan mode.
    Planning,
    /// Headless, and free to change the worktree.
    Working,
    /// Headless and read-only.
    Reading,
}

pub struct Invocation<'a> {
    pub request: &'a Request<'a>,
    pub mode: Mode,
    /// The conversation to continue.
    pub resume: Option<&'a str>,
    pub prompt: String,
    /// Whether the prompt goes to stdin. It does for a headless launch, unless the adapter says no.
    pub prompt_on_stdin: bool,
    /// The conversation's id, where it is known beforehand.
    pub session: Option<String>,
    pub started: SystemTime,
    directory: PathBuf,
    scratch: TempDir,
    args: Vec<OsString>,
    variables: Vec<(&'static str, OsString)>,
    worktree_files: Vec<WorktreeFile>,
    placed: Placed,
}

impl<'a> Invocation<'a> {
    pub fn new(
        tool: &dyn Tool,
        request: &'a Request<'a>,
        mode: Mode,
        resume: bool,
    ) -> Result<Self> {
        let abilities = tool.abilities(mode.presence());
        let resume =
            request.resume.as_ref().filter(|_| resume && abilities.resuming != Resuming::No);
        let resume = resume.map(|resume| resume.session.as_str());
        let mut call = Self {
            request,
            mode,
            resume,
            prompt: request.prompt.to_owned(),
            prompt_on_stdin: mode.presence() == Presence::Headless,
            session: resume.map(str::to_owned),
            started: SystemTime::now(),
            directory: request.directory.to_owned(),
            scratch: TempDir::with_prefix("wade-launch-").could_not("create a temp directory")?,
            args: Vec::new(),
            variables: Vec::new(),
            worktree_files: Vec::new(),
            placed: Placed::default(),
        };
        if mode == Mode::Reading && abilities.ignores != Ignores::Everything {
            // A tool that would load something from the branch reads it from outside.
            call.directory = call.path("empty");
            files::make_dir(&call.directory)?;
            call.prompt = format!(
                "The code is in `{}`. Take that as your working directory, and read it by \
                 absolute path.\n\n{}",
                request.directory.display(),
                request.prompt
            );
        }
        if resume.is_some() && mode == Mode::Working {
            call.prompt.insert_str(0, RESUMED);
        }
        tool.prepare(&mut call)?;
        Ok(call)
    }

    pub fn is_attended(&self) -> bool {
        self.mode.presence() == Presence::Attended
    }

    pub fn wants_verdict(&self) -> bool {
        self.mode == Mode::Reading && self.request.product == Product::Verdict
    }

    /// Whether the repository's instruction files and agent settings are to be left out.
    pub fn is_isolated(&self) -> bool {
        self.mode == Mode::Reading || self.request.safe
    }

    /// Whether wade's boundary decides what may be done, so that the tool need not ask.
    pub fn has_free_shell(&self) -> bool {
        self.mode == Mode::Working && self.request.profile.sandbox
    }

    pub fn args(&mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
    }

    /// Adds `flag` and its value, if there is one.
    pub fn option(&mut self, flag: &str, value: Option<impl AsRef<OsStr>>) {
        if let Some(value) = value {
            self.args([flag.as_ref(), value.as_ref()]);
        }
    }

    pub fn env(&mut self, name: &'static str, value: impl AsRef<OsStr>) {
        self.variables.push((name, value.as_ref().to_owned()));
    }

    /// The prompt as an argument, for an attended launch that has one.
    pub fn opening(&self) -> Option<String> {
        let gap = if self.prompt.starts_with('-') { " " } else { "" };
        (self.is_attended() && !self.prompt.is_empty()).then(|| format!("{gap}{}", self.prompt))
    }

    /// Moves the prompt to a file, and returns a short one that names it.
    pub fn prompt_by_file(&mut self) -> Result<String> {
        self.prompt_on_stdin = false;
        let path = match self.mode {
            Mode::Reading => self.file("empty/instructions.md", &self.prompt)?,
            _ => self.file("instructions.md", &self.prompt)?,
        };
        Ok(format!(
            "Your instructions are in `{}`. Read all of that file, then follow it.",
            path.display()
        ))
    }

    /// Chooses the id of a new conversation.
    pub fn new_session(&mut self) -> String {
        self.session.insert(Uuid::new_v4().to_string()).clone()
    }

    /// A place outside the repository that lasts as long as the launch. The tool may write it.
    pub fn path(&self, name: &str) -> PathBuf {
        files::real(self.scratch.path()).join(name)
    }

    /// Writes a file at [`Invocation::path`].
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(name);
        files::ensure(&path, content.as_ref())?;
        Ok(path)
    }

    /// Asks for a file that the tool reads only from its working directory.
    pub fn worktree_file(&mut self, file: Option<WorktreeFile>) {
        self.worktree_files.extend(file);
    }

    /// Writes those files, and returns an error for each that the project is in the way of.
    pub async fn place_files(&mut self) -> Vec<Error> {
        let git = Git::new(&self.directory).confined(self.request.confinement.clone());
        let (root, mut errors) = (files::real(&self.directory), Vec::new());
        for (path, bytes) in &self.worktree_files {
            errors.extend(self.placed.add(&git, &root, path, bytes).await.err());
        }
        errors
    }

    /// The child, and the limits that it is under.
    pub fn launch(&self, tool: &dyn Tool, nature: Nature) -> Result<(Launch, Confinement)> {
        let request = self.request;
        let mut confinement = request.confinement.clone().unwrap_or_default();
        if request.profile.sandbox {
            if confinement.boundary.is_none() {
                let tool = &request.profile.tool;
                return Err(Error::failed(format!(
                    "{tool} is to be confined, and has no boundary"
                )));
            }
            let state = tool.state();
            state.iter().for_each(|path| Grants::prepare(path));
            confinement = confinement
                .granting(state.into_iter().chain(Grants::keychain()).chain([self.path("")]));
        }
        let mut launch = Launch::new(tool.program(), &self.directory, nature);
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
        confinement.apply(&mut launch, true)?;
        if self.prompt_on_stdin {
            launch = launch.stdin(self.prompt.clone());
        }
        Ok((launch, confinement))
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
        reply
    }

    /// The directory that the tool starts in.
    pub fn directory(&self) -> &Path {
        &self.directory
    }
}

impl Mode {
    fn presence(self) -> Presence {
        match self {
            Self::Attended | Self::Planning => Presence::Attended,
            Self::Working | Self::Reading => Presence::Headless,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::{Resume, Role, find};
    use crate::config::{Config, Permission, Profile};

    /// The arguments with which a person's session is taken up again.
    fn resumed(name: &str, mode: Mode, permission: Permission) -> String {
        let (tool, root) = (name.to_owned(), Path::new("/repo"));
        let profile =
            Profile { tool, model: None, effort: None, permission, sandbox: false, timeout: None };
        let mut request = Request::new(Role::Implement, &profile, root, root, "Go");
        request.resume = Some(Resume { session: "ID".into(), ..Resume::default() });
        let tool = find(name, &Config::default(), root).unwrap();
        let call = Invocation::new(&*tool, &request, mode, true).unwrap();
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
