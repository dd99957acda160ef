//! Whether a stranger changed an issue after it was labelled. Its author always may.

use jiff::Timestamp;
use serde_json::Value;

use super::Github;
use super::client::parse;
use super::comments::{author, is_by_associate};
use super::operation::items;
use crate::error::Result;
use crate::forge::AuthorKind;
use crate::tasks::has_label;
use crate::web::text;

const HISTORY: &str = "issue(number: $number) { authorAssociation author { login }
    userContentEdits(first: 100) { pageInfo { hasNextPage } nodes { editedAt editor { __typename login } } }
    events: timelineItems(last: 100, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) { nodes {
        ... on LabeledEvent { createdAt label { name } }
        ... on RenamedTitleEvent { createdAt actor { __typename login } } } } }";

fn time(value: &Value) -> Timestamp {
    parse(value).unwrap_or_default()
}

impl Github {
    pub(super) async fn outside_editor(
        &self,
        number: u64,
        labels: &[String],
    ) -> Result<Option<String>> {
        let issue = &self.read(self.numbered(number, HISTORY)).await?["issue"];
        let events: Vec<_> = items(&issue["events"]).collect();
        let labels_it = |event: &&Value| has_label(labels, &text(&event["label"]["name"]));
        let labelling = events.iter().rposition(labels_it);
        // With a full page, the label may have come before all that is on it.
        if labelling.is_none() && events.len() < 100 {
            return Ok(None);
        }
        let since = labelling.map(|at| time(&events[at]["createdAt"])).unwrap_or_default();
        let renamers = events[labelling.unwrap_or(0)..].iter().map(|event| &event["actor"]);

        // The newest comes first, and the oldest is the text as it was first written.
        let mut edits: Vec<_> = items(&issue["userContentEdits"]).collect();
        if issue["userContentEdits"]["pageInfo"]["hasNextPage"] != true {
            edits.pop();
        }
        edits.retain(|edit| time(&edit["editedAt"]) >= since);
        let editors = edits.into_iter().map(|edit| &edit["editor"]);

        // An app edits only where it has been given the right.
        for person in
            renamers.chain(editors).filter_map(author).filter(|it| it.kind != AuthorKind::App)
        {
            let is_likely = is_by_associate(issue) || issue["author"]["login"] != *person.login;
            if !self.may_push(&person.login).await?.unwrap_or(is_likely) {
                return Ok(Some(person.login));
            }
        }
        Ok(None)
    }
}
