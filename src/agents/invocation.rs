//! One start of a tool: what its adapter fills in.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;
use uuid::Uuid;

use super::abilities::{Abilities, Ignores, Presence, Resuming};
use super::placed::Placed;
use super::{Hooks, Product, Request, Resume, Verdict, report};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::git::Git;

const RESUMED: &str = "You stopped before you had finished. Carry on from there. Your \
    instructions follow again.\n\n";

const GUARD_MARK: &str = "guard-ran";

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

/// A file in a worktree: its path from the root, and its bytes.
pub type WorktreeFile = (PathBuf, Vec<u8>);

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
    pub hooks: Option<Hooks>,
    directory: PathBuf,
    scratch: TempDir,
    pub(super) args: Vec<OsString>,
    pub(super) variables: Vec<(&'static str, OsString)>,
    worktree_files: Vec<WorktreeFile>,
    placed: Placed,
}

impl<'a> Invocation<'a> {
    /// Before the adapter has added anything.
    pub(super) fn bare(
        abilities: Abilities,
        request: &'a Request<'a>,
        mode: Mode,
        resume: Option<&'a Resume>,
    ) -> Result<Self> {
        let resume = match abilities.resuming {
            Resuming::No => None,
            _ => resume.map(|resume| resume.session.as_str()),
        };
        let mut call = Self {
            request,
            mode,
            resume,
            prompt: request.prompt.to_owned(),
            prompt_on_stdin: mode.presence() == Presence::Headless,
            session: resume.map(str::to_owned),
            started: SystemTime::now(),
            hooks: request.hooks.clone(),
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
        if mode == Mode::Working {
            call.hooks = call.hooks.take().map(|hooks| hooks.marking(&call.path(GUARD_MARK)));
        }
        if resume.is_some() && mode == Mode::Working {
            call.prompt.insert_str(0, RESUMED);
        }

        Ok(call)
    }

    pub fn is_attended(&self) -> bool {
        self.mode.presence() == Presence::Attended
    }

    /// Whether the tool was to run the guard, and has not done so once.
    pub fn went_unguarded(&self) -> bool {
        self.mode == Mode::Working && self.hooks.is_some() && !self.path(GUARD_MARK).exists()
    }

    pub fn wants_verdict(&self) -> bool {
        self.mode == Mode::Reading && self.request.product == Product::Verdict
    }

    /// The schema of the answer, for a tool that checks it.
    pub fn schema(&self) -> Option<serde_json::Value> {
        if self.wants_verdict() {
            return Some(Verdict::schema());
        }
        (self.mode == Mode::Working).then(report::lenient_schema)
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

    /// The directory that the tool starts in.
    pub fn directory(&self) -> &Path {
        &self.directory
    }
}

impl Mode {
    pub(super) fn presence(self) -> Presence {
        match self {
            Self::Attended | Self::Planning => Presence::Attended,
            Self::Working | Self::Reading => Presence::Headless,
        }
    }
}
