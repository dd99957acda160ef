//! Whether GitHub will merge a pull request.

use indexmap::IndexMap;
use serde_json::Value;

use super::client::parse;
use super::operation::{items, text};
use super::{Github, pulls};
use crate::error::Result;
use crate::forge::{Ci, Prospect, Standing};

const QUEUE: [&str; 2] = ["isMergeQueueEnabled", "isInMergeQueue"];
const STANDING: &str = "state isDraft headRefOid mergeStateStatus reviewDecision
    baseRef { target { oid ... on Commit { statusCheckRollup { state } } }
        refUpdateRule { requiredStatusCheckContexts } }
    commits(last: 1) { nodes { commit { statusCheckRollup { contexts(first: 100) { nodes {
        ... on CheckRun { name conclusion isRequired(pullRequestNumber: $number) databaseId
            checkSuite { workflowRun { workflow { name } } } }
        ... on StatusContext { name: context conclusion: state isRequired(pullRequestNumber: $number) }
    } } } } } }";

/// The latest run of each check. The rollup also lists those that a later one has replaced.
fn checks(pull: &Value) -> Vec<&Value> {
    let rollup = &pull["commits"]["nodes"][0]["commit"]["statusCheckRollup"];
    let mut runs: Vec<_> = items(&rollup["contexts"]).filter(|run| run.is_object()).collect();
    runs.sort_by_key(|run| run["databaseId"].as_u64());
    let name = |run: &Value| {
        (text(&run["checkSuite"]["workflowRun"]["workflow"]["name"]), text(&run["name"]))
    };
    runs.into_iter().map(|run| (name(run), run)).collect::<IndexMap<_, _>>().into_values().collect()
}

fn ci<'a>(checks: impl IntoIterator<Item = &'a Value>) -> Ci {
    let mut ci = Ci::default();
    for check in checks {
        let names = match check["conclusion"].as_str() {
            None | Some("PENDING" | "EXPECTED") => &mut ci.running,
            Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => &mut ci.passed,
            Some(_) => &mut ci.failed,
        };
        names.push(text(&check["name"]));
    }
    ci
}

fn prospect(pull: &Value) -> Prospect {
    let checks = checks(pull);
    let required = checks.iter().copied().filter(|check| check["isRequired"] == true);
    let Ci { failed, running: mut pending, .. } = ci(required);
    let named = pull["baseRef"]["refUpdateRule"]["requiredStatusCheckContexts"]
        .as_array()
        .into_iter()
        .flatten();
    pending
        .extend(named.filter(|name| checks.iter().all(|check| check["name"] != **name)).map(text));

    match (pull["mergeStateStatus"].as_str().unwrap_or("UNKNOWN"), pull["reviewDecision"].as_str())
    {
        _ if pull["isDraft"] == true => Prospect::Blocked("it is a draft".into()),
        // Even where the user is allowed to bypass the rules.
        _ if !failed.is_empty() => {
            Prospect::Failed(format!("the required check {} failed", crate::text::list(failed)))
        }
        (_, Some("REVIEW_REQUIRED")) => Prospect::Blocked("it needs an approving review".into()),
        (_, Some("CHANGES_REQUESTED")) => {
            Prospect::Blocked("a reviewer has requested changes".into())
        }
        _ if !pending.is_empty() => {
            Prospect::Waiting(format!("the required check {}", crate::text::list(pending)))
        }
        ("UNKNOWN", _) => Prospect::Waiting("GitHub to test the merge".into()),
        ("CLEAN" | "UNSTABLE" | "HAS_HOOKS", _) => Prospect::Ready,
        _ => Prospect::Held,
    }
}

impl Github {
    pub(super) async fn read_standing(&self, number: u64) -> Result<Standing> {
        let read = async |offered: &str| {
            let query = format!(
                "squashMergeAllowed pullRequest(number: $number) {{ {STANDING} {offered} }}"
            );
            self.read(self.numbered(number, &query)).await
        };
        let repository = self.with_offered(&QUEUE, read).await?;
        let pull = &repository["pullRequest"];
        let uses_queue = pull["isMergeQueueEnabled"] == true;
        Ok(Standing {
            state: pulls::state(pull)?,
            head: parse(&pull["headRefOid"])?,
            base: parse(&pull["baseRef"]["target"]["oid"])?,
            ci: Ci {
                runs_on_base: pull["baseRef"]["target"]["statusCheckRollup"].is_object(),
                ..ci(checks(pull))
            },
            uses_queue,
            is_queued: pull["isInMergeQueue"] == true,
            prospect: if repository["squashMergeAllowed"] == false && !uses_queue {
                Prospect::Blocked("the repository does not allow squash merges".into())
            } else {
                prospect(pull)
            },
        })
    }
}
