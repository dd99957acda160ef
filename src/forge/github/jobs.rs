//! What failed checks have to say: their logs and annotations.

use futures_util::future::{try_join, try_join_all};
use serde_json::Value;

use super::Github;
use super::checks::{self, Check};
use super::operation::{Operation, items};
use crate::error::Result;
use crate::forge::FailedJob;
use crate::forge::ci_log::MAX_LOG;
use crate::web::text;

const OUTPUT: &str = "node(id: $id) { ... on CheckRun { title summary text
    annotations(first: 50) { nodes { path message annotationLevel location { start { line } } } } } }";

fn annotation(it: &Value) -> String {
    format!("{}:{}: {}", text(&it["path"]), it["location"]["start"]["line"], text(&it["message"]))
}

impl Github {
    pub(super) async fn read_failed_jobs(&self, number: u64) -> Result<Vec<FailedJob>> {
        let repository = self.read(self.in_pull(number, &checks::selection())).await?;
        let checks = self.checks_of(number, &repository).await?;
        let describe = async |check: &Check| {
            let (log, notes) = try_join(self.log_of(check), self.notes_of(check)).await?;
            Ok(FailedJob { name: check.name.clone(), log, notes })
        };
        try_join_all(checks.latest.iter().filter(|check| check.has_failed()).map(describe)).await
    }

    /// Empty for another app's check, a log that has expired, and a token without `actions: read`.
    async fn log_of(&self, check: &Check) -> Result<String> {
        let Some(job) = check.job else { return Ok(String::new()) };
        let path = ["actions", "jobs", &job.to_string(), "logs"];
        self.transport.end_of_text(&path, MAX_LOG).await
    }

    async fn notes_of(&self, check: &Check) -> Result<Vec<String>> {
        let mut notes = vec![check.description.clone()];
        if let Some(id) = &check.node {
            let run = self.read(Operation::new(OUTPUT).with("id", "ID!", id)).await?;
            notes.extend(["title", "summary", "text"].map(|field| text(&run[field])));
            // The runner puts its own remarks on `.github`.
            let mut found: Vec<_> =
                items(&run["annotations"]).filter(|it| it["path"] != ".github").collect();
            found.sort_by_key(|it| it["annotationLevel"] != "FAILURE");
            notes.extend(found.into_iter().map(annotation));
        }
        notes.retain(|note| !note.trim().is_empty());
        Ok(notes)
    }
}
