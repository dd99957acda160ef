//! Whether an agent is where it should be, and can write what its session has to.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wade_graph::CancellationToken;

use crate::error::{Kind, Result};
use crate::git::{Repo, Settings};
use crate::github::Github;
use crate::project::Project;
use crate::sandbox::environment::INSIDE_AGENT;
use crate::services;

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Plan,
    Deps,
    Implementation,
    Comments,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Deps => "deps",
            Self::Implementation => "implementation",
            Self::Comments => "review-pr-comments",
        }
    }
}

/// wade-cli's status token and exit code, with its `key=value` and advice lines.
pub struct Readiness {
    pub status: &'static str,
    pub code: u8,
    pub facts: Vec<(&'static str, String)>,
    pub reason: Option<&'static str>,
    pub advice: Option<String>,
}

impl Readiness {
    fn fail(
        mut self,
        (status, code, reason): (&'static str, u8, Option<&'static str>),
        advice: impl Into<String>,
    ) -> Self {
        (self.status, self.code, self.reason, self.advice) =
            (status, code, reason, Some(advice.into()));
        self
    }

    fn blocked(mut self, failure: (&'static str, u8, Option<&'static str>), path: &Path) -> Self {
        self.facts.push(("blocked", path.display().to_string()));
        self.fail(failure, "that path must be writable; start the session with `wade implement`, or outside the sandbox")
    }

    /// The part that needs no network.
    pub fn local(phase: Phase) -> Self {
        let mut readiness =
            Self { status: "IN_WORKTREE", code: 0, facts: Vec::new(), reason: None, advice: None };
        let repo = env::current_dir().ok().and_then(|here| Repo::discover(&here).ok());
        if let Some(repo) = &repo {
            let branch = repo.branch_here().unwrap_or("DETACHED".into());
            readiness.facts = vec![
                ("toplevel", repo.here.root.display().to_string()),
                ("branch", branch),
                ("gitdir", repo.here.git_dir.display().to_string()),
            ];
        }
        readiness.facts.push(("phase", phase.name().into()));
        readiness
            .facts
            .extend(crate::agents::attended::enclosing_session().map(|tool| ("tool", tool.into())));
        let in_worktree = repo.as_ref().filter(|repo| repo.here != repo.main);
        let plan_dir =
            env::var_os("WADE_PLAN_DIR").map(PathBuf::from).filter(|_| phase == Phase::Plan);
        let can_write = |directory: &Path| {
            std::fs::create_dir_all(directory).is_ok() && tempfile::tempfile_in(directory).is_ok()
        };
        match (in_worktree, plan_dir) {
            (None, Some(directory)) => {
                readiness.status = "PLAN_DIR_ONLY";
                readiness.facts.push(("plandir", directory.display().to_string()));
                if can_write(&directory) {
                    readiness
                } else {
                    readiness
                        .blocked(("PLAN_DIR_BLOCKED", 8, Some("plan_output_write")), &directory)
                }
            }
            (None, None) if repo.is_none() => {
                readiness.fail(("NOT_IN_GIT_REPO", 1, None), "run this in a task's worktree")
            }
            (None, None) => readiness.fail(
                ("IN_MAIN_CHECKOUT", 2, None),
                "edit nothing here; `wade cd ID` gives a task's worktree",
            ),
            (Some(repo), _) if matches!(phase, Phase::Plan | Phase::Deps) => {
                let (staging, uses_knowledge) = (
                    repo.here.root.join(".wade"),
                    Project::open().is_ok_and(|project| project.config.knowledge.enabled),
                );
                if !uses_knowledge || can_write(&staging) {
                    readiness
                } else {
                    readiness.blocked(
                        ("KNOWLEDGE_STAGING_BLOCKED", 7, Some("knowledge_vote_staging")),
                        &staging,
                    )
                }
            }
            (Some(repo), _) => {
                // wade's own boundary grants the parts of the common directory that a commit needs.
                let common = if env::var_os(INSIDE_AGENT).is_some() {
                    repo.common.join("objects")
                } else {
                    repo.common.clone()
                };
                match [&repo.here.git_dir, &common]
                    .into_iter()
                    .find(|directory| !can_write(directory))
                {
                    Some(directory) => readiness.blocked(
                        ("WORKTREE_GIT_BLOCKED", 3, Some("git_metadata_write")),
                        directory,
                    ),
                    None => readiness,
                }
            }
        }
    }

    /// Also whether GitHub answers, where that is the forge and the session will need it.
    pub async fn full(phase: Phase, cancel: &CancellationToken) -> Result<Self> {
        let readiness = Self::local(phase);
        // An unattended agent has no token, since wade talks to the forge for it.
        if readiness.code != 0
            || matches!(phase, Phase::Plan | Phase::Deps)
            || env::var_os(INSIDE_AGENT).is_some()
        {
            return Ok(readiness);
        }
        let project = Project::open()?;
        let Some(location) =
            services::location(&project, &Settings::read(&project.repo.git()).await?)?
        else {
            return Ok(readiness);
        };
        let probe = async { Github::connect(location, cancel).await?.repository_id().await };
        let unreachable = ("GITHUB_API_BLOCKED", 6, Some("github_api_reachability"));
        Ok(match tokio::time::timeout(PROBE_TIMEOUT, probe).await {
            Ok(Ok(_)) => readiness,
            Ok(Err(error)) if error.kind == Kind::Usage => readiness.fail(
                ("GITHUB_AUTH_BLOCKED", 5, Some("github_authentication")),
                format!("{}; {}", error.message, error.hint.unwrap_or_default()),
            ),
            Ok(Err(error)) => readiness.fail(unreachable, error.message),
            Err(_) => readiness.fail(unreachable, "GitHub did not answer in time"),
        })
    }
}
