//! The pull requests that come along with an issue, which saves a request for them.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Github;
use super::operation::items;
use super::pulls::{FIELDS, ORIGIN, pull};
use crate::forge::Pull;

/// Long enough for the fetch that runs beside the lookup of a batch.
const FRESH_FOR: Duration = Duration::from_secs(10);

/// Selects, on an issue, the pull requests that name it.
pub(super) static MENTIONED_BY: LazyLock<String> = LazyLock::new(|| {
    format!(
        "mentionedBy: timelineItems(last: 10, itemTypes: [CROSS_REFERENCED_EVENT]) {{
        nodes {{ ... on CrossReferencedEvent {{ isCrossRepository
            source {{ ... on PullRequest {{ {FIELDS} {ORIGIN} }} }} }} }} }}"
    )
});

/// By branch. Each is handed out once, and any write forgets them all.
#[derive(Default)]
pub(super) struct Mentions(HashMap<String, (Instant, Pull)>);

impl Mentions {
    pub fn take(&mut self, branch: &str) -> Option<Pull> {
        self.0.remove(branch).filter(|(seen, _)| seen.elapsed() < FRESH_FOR).map(|(_, pull)| pull)
    }
}

impl Github {
    /// The pull requests of wade's own remote that name `issue`, which are kept for a moment.
    pub(super) fn note_mentions(&self, issue: &Value) -> Vec<Pull> {
        let mut pulls: Vec<Pull> = items(&issue["mentionedBy"])
            .filter(|event| event["isCrossRepository"] != true && self.is_ours(&event["source"]))
            .filter_map(|event| pull(&event["source"]).ok())
            .collect();
        // The last one for a branch stays: the open one, or else the latest.
        pulls.sort_by_key(|pull| (pull.is_open(), pull.number));
        let own =
            pulls.iter().filter(|pull| pull.branch.contains(&format!("/{}", issue["number"])));
        let entries = own.map(|pull| (pull.branch.clone(), (Instant::now(), pull.clone())));
        self.mentions.borrow_mut().0.extend(entries);
        pulls
    }
}
