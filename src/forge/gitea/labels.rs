//! Labels, made on demand.

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::Gitea;
use crate::error::Result;
use crate::tasks::{has_label, label_colour};

#[derive(Deserialize)]
pub(super) struct Label {
    id: u64,
    pub name: String,
}

fn lacking(labels: &[Label], wanted: &[String]) -> Vec<String> {
    let is_lacking = |name: &&String| labels.iter().all(|label| label.name != **name);
    wanted.iter().filter(is_lacking).cloned().collect()
}

impl Gitea {
    pub(super) async fn change_labels(
        &self,
        number: u64,
        add: &[String],
        remove: &[String],
    ) -> Result<()> {
        let path = self.path(format_args!("issues/{number}/labels"));
        let attach = async |names: &[String]| {
            self.rest.write::<Vec<Label>>(Method::POST, &path, &json!({"labels": names})).await
        };
        // Gitea passes over a name that it does not know, and answers with what the issue has.
        let present =
            if add.is_empty() { self.rest.get(&path, &[]).await? } else { attach(add).await? };
        let unknown = lacking(&present, add);
        if !unknown.is_empty() {
            self.make_labels(&unknown).await?;
            attach(&unknown).await?;
        }
        for label in present.iter().filter(|label| has_label(remove, &label.name)) {
            self.rest.change(Method::DELETE, &format!("{path}/{}", label.id), &json!({})).await?;
        }
        Ok(())
    }

    async fn make_labels(&self, names: &[String]) -> Result<()> {
        let (_lock, path) = (self.labelling.lock().await, self.path("labels"));
        for name in lacking(&self.rest.list(&path, &[]).await?, names) {
            let label = json!({"name": name, "color": format!("#{}", label_colour(&name))});
            self.rest.write::<Label>(Method::POST, &path, &label).await?;
        }
        Ok(())
    }
}
