//! Whether GitHub will merge a pull request.

use serde_json::Value;

use super::checks::{self, Checks};
use super::client::parse;
use super::operation::items;
use super::{Github, pulls};
use crate::error::Result;
use crate::forge::{Ci, Prospect, Size, Standing};
use crate::text::list;
use crate::web::{entries, text};

const OPTIONAL: [&str; 3] = [
    "isMergeQueueEnabled",
    "isInMergeQueue",
    "ruled: baseRef { rules(first: 100) { nodes { parameters {
        ... on RequiredStatusChecksParameters { requiredStatusChecks { context } } } } } }",
];
const STANDING: &str = "state isDraft updatedAt mergeStateStatus reviewDecision
    additions deletions changedFiles
    baseRef { refUpdateRule { requiredStatusCheckContexts }
        target { oid ... on Commit { statusCheckRollup { state contexts(last: 100) { nodes {
            ... on CheckRun { databaseId name conclusion checkSuite { workflowRun { event } } }
            ... on StatusContext { context state } } } } } } }";

/// The checks that the base requires, by classic protection or by a ruleset.
fn required_names(pull: &Value) -> Vec<String> {
    let classic = entries(&pull["baseRef"]["refUpdateRule"]["requiredStatusCheckContexts"]);
    let ruled = items(&pull["ruled"]["rules"])
        .flat_map(|rule| entries(&rule["parameters"]["requiredStatusChecks"]))
        .map(|check| &check["context"]);
    classic.chain(ruled).map(text).collect()
}

/// All the checks, and the required ones.
fn sort_out(pull: &Value, checks: &Checks) -> (Ci, Ci) {
    let mut names = required_names(pull);
    let is_required = |check: &&checks::Check| check.is_required || names.contains(&check.name);
    let (mut all, mut required) =
        (checks.ci(), checks::ci(checks.latest.iter().filter(is_required)));
    let status = pull["mergeStateStatus"].as_str().unwrap_or_default();
    names.retain(|name| checks.latest.iter().all(|check| check.name != *name));
    if checks.is_partial && matches!(status, "CLEAN" | "HAS_HOOKS" | "UNSTABLE") {
        // GitHub has seen them pass.
        all.passed.append(&mut names);
    }
    required.running.extend_from_slice(&names);
    // A last job has no check until those before it have ended, and none ever if one failed.
    if all.failed.is_empty() && all.stalled.is_empty() {
        all.running.append(&mut names);
    }
    if checks.is_partial && status == "UNSTABLE" && all.has_only_passes() {
        all.stalled.push("a check that the token cannot read has not passed".into());
    } else if checks.is_partial && status == "CLEAN" && all.is_empty() && has_rollup(pull) {
        all.passed.push("checks that the token cannot read".into());
    }
    (all, required)
}

fn has_rollup(pull: &Value) -> bool {
    pull["commits"]["nodes"][0]["commit"]["statusCheckRollup"].is_object()
}

fn prospect(pull: &Value, all: &Ci, required: &Ci) -> Prospect {
    let status = pull["mergeStateStatus"].as_str().unwrap_or("UNKNOWN");
    if pull["isDraft"] == true {
        return Prospect::Blocked("it is a draft".into());
    }
    // Even where the user is allowed to bypass the rules.
    if let Some(failure) = Prospect::of_required_failure(required) {
        return failure;
    }
    match (status, pull["reviewDecision"].as_str()) {
        (_, Some("REVIEW_REQUIRED")) => Prospect::Blocked("it needs an approving review".into()),
        (_, Some("CHANGES_REQUESTED")) => {
            Prospect::Blocked("a reviewer has requested changes".into())
        }
        ("BEHIND" | "DIRTY", _) => Prospect::Behind,
        _ if !required.running.is_empty() => {
            Prospect::Waiting(format!("the required check {}", list(&required.running)))
        }
        ("BLOCKED", _) if !all.running.is_empty() => {
            Prospect::Waiting(format!("the check {}", list(&all.running)))
        }
        ("UNKNOWN", _) => Prospect::Waiting("GitHub to test the merge".into()),
        ("CLEAN" | "UNSTABLE" | "HAS_HOOKS", _) => Prospect::Ready,
        _ => Prospect::Held,
    }
}

fn size(pull: &Value) -> Option<Size> {
    Some(Size {
        files: pull["changedFiles"].as_u64()?,
        added: pull["additions"].as_u64()?,
        removed: pull["deletions"].as_u64()?,
    })
}

impl Github {
    pub(super) async fn read_standing(&self, number: u64) -> Result<Standing> {
        let read = async |offered: &str| {
            let fields = format!("{STANDING} {} {offered}", checks::selection());
            let query = format!("squashMergeAllowed pullRequest(number: $number) {{ {fields} }}");
            self.read(self.numbered(number, &query)).await
        };
        let repository = self.with_offered(&OPTIONAL, read).await?;
        let pull = &repository["pullRequest"];
        let uses_queue = pull["isMergeQueueEnabled"] == true;
        let (ci, required) = sort_out(pull, &self.checks_of(number, &repository).await?);
        let (on_base, runs_on_base) =
            checks::of_base(&pull["baseRef"]["target"]["statusCheckRollup"]);
        Ok(Standing {
            state: pulls::state(pull)?,
            head: parse(&pull["headRefOid"])?,
            base: parse(&pull["baseRef"]["target"]["oid"])?,
            uses_queue,
            is_queued: pull["isInMergeQueue"] == true,
            prospect: if repository["squashMergeAllowed"] == false && !uses_queue {
                Prospect::Blocked("the repository does not allow squash merges".into())
            } else {
                prospect(pull, &ci, &required)
            },
            needs_approval: matches!(
                pull["reviewDecision"].as_str(),
                Some("REVIEW_REQUIRED" | "CHANGES_REQUESTED")
            ),
            ci: Ci { runs_on_base, fails_on_base: on_base.failed, ..ci },
            updated_at: parse(&pull["updatedAt"])?,
            size: size(pull),
        })
    }
}
