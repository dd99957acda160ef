//! The files in which a repository defines its CI, on any forge.

use std::path::Path;

use serde_json::Value;

use crate::error::Result;
use crate::git::{CommitId, Repo};

pub const WORKFLOWS: [&str; 3] = [".github/workflows", ".gitea/workflows", ".forgejo/workflows"];
pub const GITLAB: &str = ".gitlab-ci.yml";
/// What those include, and the files of services that report to a forge.
#[rustfmt::skip]
const OTHERS: &[&str] = &[
    ".github/actions", ".gitlab/ci", ".circleci", ".buildkite", ".woodpecker", ".woodpecker.yml",
    ".drone.yml", ".travis.yml", "azure-pipelines.yml", "Jenkinsfile",
];

/// Whether the file at `path` decides what CI runs.
pub fn defines_ci(path: &Path) -> bool {
    WORKFLOWS.iter().chain(OTHERS).chain(&[GITLAB]).any(|place| path.starts_with(place))
}

/// Whether `commit` holds a workflow for pushes or pull requests.
pub fn runs_on_changes(repo: &Repo, commit: CommitId) -> Result<bool> {
    if repo.entry(commit, GITLAB)?.is_some() {
        return Ok(true);
    }
    for directory in WORKFLOWS {
        for (path, entry) in repo.files_in(commit, Path::new(directory))? {
            if path.extension().is_some_and(|it| it == "yml" || it == "yaml")
                && is_for_changes(&String::from_utf8_lossy(&repo.content(entry)?))
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// A file that cannot be read here may run all the same.
fn is_for_changes(workflow: &str) -> bool {
    let Ok(workflow) = serde_saphyr::from_str::<Value>(workflow) else { return true };
    let is_change = |event: &str| matches!(event, "push" | "pull_request" | "pull_request_target");
    // YAML 1.1 reads a bare `on` as true.
    match workflow.get("on").or(workflow.get("true")) {
        Some(Value::String(event)) => is_change(event),
        Some(Value::Array(events)) => events.iter().filter_map(Value::as_str).any(is_change),
        Some(Value::Object(events)) => events.keys().any(|event| is_change(event)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::is_for_changes;

    #[test]
    fn a_workflow_counts_by_its_events() {
        for text in [
            "on: push",
            "on: [schedule, pull_request]",
            "'on':\n  push:\n    branches: [a]",
            "on: [",
        ] {
            assert!(is_for_changes(text), "{text}");
        }
        for text in [
            "on: schedule",
            "on:\n  pull_request_review:\njobs:\n  push: {}",
            "# on: push\nname: x",
        ] {
            assert!(!is_for_changes(text), "{text}");
        }
    }
}
