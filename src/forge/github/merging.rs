//! Whether GitHub will merge a pull request.

use serde_json::Value;

use super::client::parse;
use super::operation::{items, text};
use super::{Github, pulls};
use crate::error::Result;
use crate::forge::{Prospect, Standing};

const QUEUE: [&str; 2] = ["isMergeQueueEnabled", "isInMergeQueue"];
const STANDING: &str = "state headRefOid mergeStateStatus reviewDecision
    baseRef { target { oid } refUpdateRule { requiredStatusCheckContexts } }
    commits(last: 1) { nodes { commit { statusCheckRollup { contexts(first: 100) { nodes {
        ... on CheckRun { name conclusion isRequired(pullRequestNumber: $number) }
        ... on StatusContext { name: context conclusion: state isRequired(pullRequestNumber: $number) }
    } } } } } }";

fn prospect(pull: &Value) -> Prospect {
    let checks: Vec<_> =
        items(&pull["commits"]["nodes"][0]["commit"]["statusCheckRollup"]["contexts"]).collect();
    let required = |wanted: fn(Option<&str>) -> bool| {
        let found = checks
            .iter()
            .filter(|check| check["isRequired"] == true && wanted(check["conclusion"].as_str()));
        found.map(|check| text(&check["name"])).collect::<Vec<_>>()
    };
    let failed = required(|result| {
        !matches!(result, None | Some("PENDING" | "EXPECTED" | "SUCCESS" | "NEUTRAL" | "SKIPPED"))
    });
    let mut pending = required(|result| matches!(result, None | Some("PENDING" | "EXPECTED")));
    let named = pull["baseRef"]["refUpdateRule"]["requiredStatusCheckContexts"]
        .as_array()
        .into_iter()
        .flatten();
    pending
        .extend(named.filter(|name| checks.iter().all(|check| check["name"] != **name)).map(text));

    match (pull["mergeStateStatus"].as_str().unwrap_or("UNKNOWN"), pull["reviewDecision"].as_str())
    {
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
