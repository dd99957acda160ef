//! Whether an agent is where it should be, and can write what its session has to.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wade_graph::CancellationToken;

use crate::agents::attended::enclosing_session;
use crate::error::{Error, Kind, Result};
use crate::git::Repo;
use crate::project::Project;
use crate::sandbox::environment::is_inside_agent;
use crate::services;
use crate::skills::SessionKind;

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Plan,
    Deps,
    Implementation,
    Comments,
}

impl Phase {
    /// For a session that works on a task.
    pub fn session(self) -> SessionKind {
        match self {
            Self::Comments => SessionKind::ReviewPrComments,
            _ => SessionKind::Implementation,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Deps => "deps",
            Self::Implementation => "implementation",
            Self::Comments => "review-pr-comments",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    InWorktree,
    PlanDirOnly,
    NotInRepository,
    InMainCheckout,
    GitBlocked,
    AuthBlocked,
    ApiBlocked,
    StagingBlocked,
    PlanDirBlocked,
}

impl Status {
    /// wade-cli's token, exit code and reason.
    pub fn describe(self) -> (&'static str, u8, Option<&'static str>) {
        match self {
            Self::InWorktree => ("IN_WORKTREE", 0, None),
            Self::PlanDirOnly => ("PLAN_DIR_ONLY", 0, None),
            Self::NotInRepository => ("NOT_IN_GIT_REPO", 1, None),
            Self::InMainCheckout => ("IN_MAIN_CHECKOUT", 2, None),
            Self::GitBlocked => ("WORKTREE_GIT_BLOCKED", 3, Some("git_metadata_write")),
            Self::AuthBlocked => ("GITHUB_AUTH_BLOCKED", 5, Some("github_authentication")),
            Self::ApiBlocked => ("GITHUB_API_BLOCKED", 6, Some("github_api_reachability")),
            Self::StagingBlocked => {
                ("KNOWLEDGE_STAGING_BLOCKED", 7, Some("knowledge_vote_staging"))
            }
            Self::PlanDirBlocked => ("PLAN_DIR_BLOCKED", 8, Some("plan_output_write")),
        }
    }
}

pub struct Readiness {
    pub status: Status,
    pub facts: Vec<(&'static str, String)>,
    /// What to do about it. Set exactly when the session cannot work.
    pub advice: Option<String>,
}

impl Readiness {
    /// The part that needs no network.
    pub fn local(phase: Phase) -> Self {
        let repo = env::current_dir().ok().and_then(|here| Repo::discover(&here).ok());
        let mut facts = Vec::new();
        if let Some(repo) = &repo {
            facts.push(("toplevel", repo.here.root.display().to_string()));
            facts.push(("branch", repo.branch_here().unwrap_or("DETACHED".into())));
            facts.push(("gitdir", repo.here.git_dir.display().to_string()));
        }
        facts.push(("phase", phase.name().into()));
        facts.extend(enclosing_session().map(|tool| ("tool", tool.into())));
        let mut ready = Self { status: Status::InWorktree, facts, advice: None };

        let plan_dir = env::var_os("WADE_PLAN_DIR").filter(|_| phase == Phase::Plan);
        match (&repo, plan_dir.map(PathBuf::from)) {
            (Some(repo), _) if repo.here != repo.main => ready.in_worktree(repo, phase),
            (_, Some(directory)) => {
                ready.status = Status::PlanDirOnly;
                ready.facts.push(("plandir", directory.display().to_string()));
                ready.must_write(&directory, Status::PlanDirBlocked)
            }
            (Some(_), None) => ready
                .fail(Status::InMainCheckout, "edit nothing here; `wade cd ID` gives a worktree"),
            (None, None) => ready.fail(Status::NotInRepository, "run this in a task's worktree"),
        }
    }

    fn in_worktree(self, repo: &Repo, phase: Phase) -> Self {
        if matches!(phase, Phase::Plan | Phase::Deps) {
            if !Project::open().is_ok_and(|project| project.config.knowledge.enabled) {
                return self;
            }
            return self.must_write(&repo.here.root.join(".wade"), Status::StagingBlocked);
        }
        // wade's own boundary grants the parts of the common directory that a commit needs.
        let common =
            if is_inside_agent() { repo.common.join("objects") } else { repo.common.clone() };
        self.must_write(&repo.here.git_dir, Status::GitBlocked)
            .must_write(&common, Status::GitBlocked)
    }

    /// Also whether the forge answers, where there is one and the session will need it.
    pub async fn full(phase: Phase, cancel: &CancellationToken) -> Result<Self> {
        let ready = Self::local(phase);
        // An unattended agent has no token, since wade talks to the forge for it.
        let is_offline = matches!(phase, Phase::Plan | Phase::Deps) || is_inside_agent();
        if ready.advice.is_some() || is_offline {
            return Ok(ready);
        }
        let project = Project::open()?;
        let settings = project.repo.settings().await?;
        if !services::has_forge(&project.repo, &project.config, &settings).await? {
            return Ok(ready);
        }
        let probe = async {
            let forge = services::forge(&project.repo, &project.config, &settings, cancel).await?;
            forge.ok_or_else(services::no_forge)?.access().await
        };
        Ok(match tokio::time::timeout(PROBE_TIMEOUT, probe).await {
            Ok(Ok(_)) => ready,
            Ok(Err(Error { kind: Kind::Usage, message, hint, .. })) => {
                ready.fail(Status::AuthBlocked, &format!("{message}; {}", hint.unwrap_or_default()))
            }
            Ok(Err(error)) => ready.fail(Status::ApiBlocked, &error.message),
            Err(_) => ready.fail(Status::ApiBlocked, "the forge did not answer in time"),
        })
    }

    /// Why a command that needs a ready session stops.
    pub fn error(&self) -> Option<Error> {
        let (token, ..) = self.status.describe();
        let advice = self.advice.as_ref()?;
        Some(Error::failed(format!("no session can work here: {token}")).hint(advice))
    }

    fn fail(self, status: Status, advice: &str) -> Self {
        Self { status, advice: Some(advice.into()), ..self }
    }

    fn must_write(mut self, directory: &Path, otherwise: Status) -> Self {
        let can_write = || {
            std::fs::create_dir_all(directory).is_ok() && tempfile::tempfile_in(directory).is_ok()
        };
        if self.advice.is_some() || can_write() {
            return self;
        }
        self.facts.push(("blocked", directory.display().to_string()));
        self.fail(
            otherwise,
            "that path must be writable: start the session with wade, or unconfined",
        )
    }
}
