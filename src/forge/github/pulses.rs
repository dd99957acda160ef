//! The least that shows whether issues and pull requests have changed. It costs a point or two.

use futures_util::future::{try_join, try_join_all};
use serde_json::Value;
use wade_cache::Digest;

use super::Github;
use super::operation::Operation;
use crate::error::Result;
use crate::forge::Pull;
use crate::tasks::{Pulse, Task};

/// The overall state stays `FAILURE` while other checks end, so they are counted too.
const PULL: &str = "... on PullRequest { state isDraft updatedAt headRefOid reviewDecision
    statusCheckRollup { state contexts { checkRunCountsByState { state count }
        statusContextCountsByState { state count } } }
    reviewThreads(last: 100) { nodes { isResolved } } }";
const ISSUE: &str = "number state updatedAt";

fn of_issue(issue: &Value) -> Option<Pulse> {
    Some(Pulse {
        id: issue["number"].as_u64()?.to_string().parse().ok()?,
        is_open: issue["state"] == "OPEN",
        value: Digest::of(issue.to_string()),
    })
}

impl Github {
    async fn read_nodes(&self, ids: &[&str], selection: &str) -> Result<Vec<Value>> {
        let query = Operation::new(format!("nodes(ids: $ids) {{ {selection} }}"));
        let read = |ids| self.read(query.clone().with("ids", "[ID!]!", ids));
        let pages = try_join_all(ids.chunks(100).map(read)).await?;
        Ok(pages.iter().filter_map(Value::as_array).flatten().cloned().collect())
    }

    pub(super) async fn pull_pulses(&self, pulls: &[&Pull]) -> Result<Vec<Digest>> {
        let ids: Vec<_> = pulls.iter().map(|pull| pull.id.as_str()).collect();
        let found = self.read_nodes(&ids, PULL).await?;
        Ok(found.iter().map(|pull| Digest::of(pull.to_string())).collect())
    }

    pub(super) async fn issue_pulses(
        &self,
        tasks: &[&Task],
        labels: &[String],
    ) -> Result<Vec<Pulse>> {
        let ids: Vec<_> = tasks.iter().map(|task| task.handle.as_str()).collect();
        let labelled = async {
            if labels.is_empty() {
                return Ok(Vec::new());
            }
            let query = format!(
                "issues(first: $page, after: $after, states: $states, labels: $labels) {{
                    nodes {{ {ISSUE} }} pageInfo {{ hasNextPage endCursor }} }}"
            );
            let query = self.in_repository(&query).with("states", "[IssueState!]", ["OPEN"]);
            self.read_pages(query.with("labels", "[String!]", labels), "/issues").await
        };
        let selection = format!("... on Issue {{ {ISSUE} }}");
        let (named, labelled) = try_join(self.read_nodes(&ids, &selection), labelled).await?;
        Ok(named.iter().chain(&labelled).filter_map(of_issue).collect())
    }
}
