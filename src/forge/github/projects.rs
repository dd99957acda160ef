//! Moving an issue to "In progress" on the Projects boards that hold it.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Github;
use super::operation::{Operation, items};
use crate::error::Result;

const ITEMS: &str = r#"issue(number: $number) { projectItems(first: 20) { nodes {
    id project { id field(name: "Status") {
        ... on ProjectV2SingleSelectField { id options { id name } } } }
} } }"#;

impl Github {
    pub(super) async fn move_to_in_progress(&self, number: u64) -> Result<()> {
        // Alone, since a token without the `project` scope fails the whole request.
        let found = self.read_alone(self.numbered(number, ITEMS)).await?;
        let moves = items(&found["issue"]["projectItems"]).filter_map(|item| {
            let (project, field) = (&item["project"], &item["project"]["field"]);
            let option = field["options"]
                .as_array()?
                .iter()
                .find(|option| is_in_progress(&option["name"]))?;
            let input = json!({
                "projectId": project["id"], "itemId": item["id"], "fieldId": field["id"],
                "value": {"singleSelectOptionId": option["id"]},
            });
            Some(self.write_repeatable(Operation::mutation("updateProjectV2ItemFieldValue", input)))
        });
        join_all(moves).await.into_iter().try_for_each(|moved| moved.map(drop))
    }
}

fn is_in_progress(name: &Value) -> bool {
    name.as_str()
        .unwrap_or_default()
        .to_lowercase()
        .replace(['-', '_'], " ")
        .contains("in progress")
}
