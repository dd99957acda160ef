//! Linear's labels, which are set by id and belong to a team or to the whole workspace.

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Linear;
use super::operations::{CREATE_LABEL, LABELS};
use crate::error::Result;
use crate::web::exactly_once;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    id: String,
    is_group: bool,
    team: Value,
}

impl Linear {
    /// The ids of the labels with these names that the team can use. Missing ones are made.
    pub(super) async fn label_ids(&self, team: &str, names: &[String]) -> Result<Vec<String>> {
        let (mut known, mut ids) = (self.labels.lock().await, Vec::new());
        for name in names {
            let key = (team.to_owned(), name.to_lowercase());
            if !known.contains_key(&key) {
                known.insert(key.clone(), self.label_id(team, name).await?);
            }
            ids.push(known[&key].clone());
        }
        Ok(ids)
    }

    async fn label_id(&self, team: &str, name: &str) -> Result<String> {
        let team = self.team(team).await?;
        let look = async || {
            let found: Vec<Found> =
                self.get(LABELS, json!({"name": name}), "/issueLabels/nodes").await?;
            let is_usable =
                |it: &Found| !it.is_group && (it.team.is_null() || it.team["id"] == *team.id);
            Ok(found.into_iter().find(is_usable).map(|label| label.id))
        };
        if let Some(id) = look().await? {
            return Ok(id);
        }
        let input = json!({"input": {"name": name, "teamId": team.id}});
        exactly_once(
            || self.get(CREATE_LABEL, input.clone(), "/issueLabelCreate/issueLabel/id"),
            look,
        )
        .await
    }
}
