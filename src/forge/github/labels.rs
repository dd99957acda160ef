//! Labels, made on demand in wade-cli's colours.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Github;
use super::operation::{Operation, items};
use crate::error::Result;
use crate::tasks::label_colour;
use crate::web::{exactly_once, text};

/// Selects the labels that [`Github::remember_labels`] reads.
pub(super) const KNOWN_LABELS: &str = "labels(first: 100) { nodes { id name } }";

fn colour(name: &str, issue_label: &str) -> &'static str {
    if name == issue_label { "0E8A16" } else { label_colour(name) }
}

impl Github {
    pub(super) async fn remember_labels(&self, connection: &Value) {
        self.labels.lock().await.extend(
            items(connection)
                .map(|label| (text(&label["name"]).to_lowercase(), text(&label["id"]))),
        );
    }

    /// The ids of these labels. Those that do not exist are made, all in one request.
    pub(super) async fn label_ids(
        &self,
        names: &[String],
        issue_label: &str,
    ) -> Result<Vec<String>> {
        // Held throughout, so that two tasks do not both make a label.
        let mut known = self.labels.lock().await;
        let missing: Vec<_> =
            names.iter().filter(|name| !known.contains_key(&name.to_lowercase())).collect();
        let made =
            join_all(missing.iter().map(|name| self.make_label(name, colour(name, issue_label))))
                .await;
        for (name, id) in missing.into_iter().zip(made) {
            known.insert(name.to_lowercase(), id?);
        }
        Ok(names.iter().map(|name| known[&name.to_lowercase()].clone()).collect())
    }

    async fn make_label(&self, name: &str, colour: &str) -> Result<String> {
        let input =
            json!({"repositoryId": self.repository_id().await?, "name": name, "color": colour});
        let create = Operation::mutation_for("createLabel", input, "label { id }");
        let find = self.in_repository("label(name: $label) { id }").with("label", "String!", name);
        exactly_once(
            async || Ok(text(&self.write(create.clone()).await?["label"]["id"])),
            async || Ok(self.read(find.clone()).await?["label"]["id"].as_str().map(str::to_owned)),
        )
        .await
    }
}
