//! Linear's answer to each thing that wade asks of a provider.

use async_trait::async_trait;
use futures_util::future::try_join_all;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use uuid::Uuid;
use wade_cache::Digest;

use super::client::{Linear, State};
use super::issue::{Change, FINISHED, Issue, RawComment};
use super::operations::{
    COMMENT, COMMENTS, CREATE, CREATE_COMMENT, HISTORY, ISSUES, PULSES, UPDATE,
};
use crate::comment::{Comment, marked};
use crate::error::{Error, Result};
use crate::tasks::{
    Closing, Edit, Filter, IN_PROGRESS, NewTask, Provider, Pulse, Task, TaskId, has_label,
    rich_text,
};
use crate::web::{exactly_once, repeatable};

impl Linear {
    async fn issues(&self, filter: Value) -> Result<Vec<Issue>> {
        let mut issues: Vec<Issue> = self.all(ISSUES, json!({"filter": filter}), "/issues").await?;
        issues.retain(|issue| issue.trashed != Some(true));
        issues.sort_by_key(|issue| issue.created_at);
        try_join_all(issues.into_iter().map(|issue| self.whole(issue))).await
    }

    /// The filter for the configured team's issues that fit `filter`.
    fn labelled(&self, Filter { label, open, closed, .. }: &Filter) -> Value {
        let mut all = vec![
            json!({"team": {"key": {"eqIgnoreCase": self.team}}}),
            json!({"labels": {"some": {"name": {"eqIgnoreCase": label}}}}),
        ];
        if open != closed {
            let is = if *open { "nin" } else { "in" };
            all.push(json!({"state": {"type": {is: FINISHED}}}));
        }
        json!({"and": all})
    }

    async fn as_it_is(&self, task: &Task) -> Result<Issue> {
        self.issue(&task.handle).await?.ok_or_else(|| missing(task.id.as_str()))
    }

    async fn change(&self, task: &Task, input: Value) -> Result<()> {
        let variables = json!({"id": task.handle, "input": input});
        self.get::<IgnoredAny>(UPDATE, variables, "").await.map(drop)
    }

    /// What it takes to give `issue` these labels. Linear refuses to remove one that is absent.
    async fn relabelling(&self, issue: &Issue, add: &[String], remove: &[String]) -> Result<Value> {
        let labels = &issue.labels.nodes;
        let mut add = add.to_vec();
        add.retain(|name| !labels.iter().any(|label| label.name.eq_ignore_ascii_case(name)));
        let removed = labels.iter().filter(|it| has_label(remove, &it.name));
        Ok(json!({
            "addedLabelIds": self.label_ids(&issue.team.key, &add).await?,
            "removedLabelIds": Vec::from_iter(removed.map(|label| &label.id)),
        }))
    }

    /// The first state of this type in the issue's own team.
    async fn state_id(&self, issue: &Issue, category: &str) -> Result<String> {
        let team = self.team(&issue.team.key).await?;
        let states = team.states.nodes.iter().filter(|state| state.r#type == category);
        // Some teams keep "Duplicate" among the canceled ones.
        let first = states.min_by(|a, b| {
            let rank = |state: &State| state.name.eq_ignore_ascii_case("duplicate");
            rank(a).cmp(&rank(b)).then(a.position.total_cmp(&b.position))
        });
        first.map(|state| state.id.clone()).ok_or_else(|| {
            Error::failed(format!("the Linear team `{}` has no {category} state", team.name))
        })
    }
}

fn missing(id: &str) -> Error {
    Error::usage(format!("Linear has no issue {id} that the key can see"))
}

/// The filter for the issues with these keys.
fn keyed<'a>(keys: impl Iterator<Item = &'a String>) -> Vec<Value> {
    let filter = |key: &String| {
        let (team, number) = key.rsplit_once('-')?;
        let number = json!({"number": {"eq": number.parse::<u32>().ok()?}});
        Some(json!({"and": [{"team": {"key": {"eqIgnoreCase": team}}}, number]}))
    };
    keys.filter_map(filter).collect()
}

#[async_trait(?Send)]
impl Provider for Linear {
    async fn check(&self) -> Result<Option<String>> {
        Ok(Some(format!("the Linear team `{}`", self.team(&self.team).await?.name)))
    }

    async fn find(&self, ids: &[TaskId]) -> Result<Vec<Result<Task>>> {
        let keys: Vec<_> = ids.iter().map(|id| id.as_key_in(&self.team)).collect();
        let mut issues = Vec::new();
        // Asked for one by one in a single query, one that is missing would void them all.
        for some in keyed(keys.iter()).chunks(40) {
            issues.extend(self.issues(json!({"or": some})).await?);
        }
        let mut tasks = Vec::new();
        for key in &keys {
            let is_it =
                |it: &&Issue| it.identifier == *key || it.previous_identifiers.contains(key);
            tasks.push(match issues.iter().find(is_it) {
                Some(issue) => Ok(issue.task()?),
                None => match self.issue(key).await?.filter(|it| it.trashed != Some(true)) {
                    Some(moved) => Ok(moved.task()?),
                    None => Err(missing(key)),
                },
            });
        }
        Ok(tasks)
    }

    async fn list(&self, filter: &Filter) -> Result<Vec<Task>> {
        let issues = self.issues(self.labelled(filter)).await?;
        if issues.is_empty() {
            self.team(&self.team).await?;
        }
        filter.confirm("Linear", issues.iter().map(Issue::task).collect::<Result<_>>()?)
    }

    async fn create(&self, new: &NewTask) -> Result<Task> {
        // With an id of wade's choosing, a second try cannot make a second issue.
        let id = Uuid::new_v4().to_string();
        let input = json!({"input": {
            "id": id,
            "teamId": self.team(&self.team).await?.id,
            "title": new.title,
            "description": rich_text::with_visible_markers(&new.body),
            "labelIds": self.label_ids(&self.team, &new.labels).await?,
        }});
        let write = || self.get(CREATE, input.clone(), "/issueCreate/issue");
        exactly_once(write, || self.issue(&id)).await?.task()
    }

    async fn update(&self, task: &Task, edit: &Edit) -> Result<()> {
        let input = edit.fields(["title", "description"], rich_text::with_visible_markers);
        repeatable(|| self.change(task, input.clone())).await
    }

    async fn comments(&self, task: &Task) -> Result<Vec<Comment>> {
        let raw: Vec<RawComment> =
            self.all(COMMENTS, json!({"id": task.handle}), "/issue/comments").await?;
        let mut comments: Vec<_> = raw.into_iter().rev().map(Comment::from).collect();
        comments.sort_by_key(|comment| comment.created_at);
        Ok(comments)
    }

    async fn comment(&self, task: &Task, text: &str) -> Result<()> {
        let (id, body) = (Uuid::new_v4().to_string(), rich_text::with_visible_markers(text));
        let input = json!({"input": {"id": id, "issueId": task.handle, "body": body}});
        let write = || self.get::<IgnoredAny>(CREATE_COMMENT, input.clone(), "");
        exactly_once(write, || self.look_up(COMMENT, json!({"id": id}), "/comment")).await.map(drop)
    }

    async fn post(&self, task: &Task, text: &str, marker: &str) -> Result<()> {
        self.comment(task, &marked(&task.without_keys(text), marker)).await
    }

    async fn pulses(&self, tasks: &[&Task], labels: &[String]) -> Result<Vec<Pulse>> {
        let mut filters: Vec<_> =
            labels.iter().map(|it| self.labelled(&Filter::open_with(it))).collect();
        filters.push(json!({"id": {"in": Vec::from_iter(tasks.iter().map(|task| &task.handle))}}));
        let found: Vec<Value> =
            self.all(PULSES, json!({"filter": {"or": filters}}), "/issues").await?;
        let pulse = |issue: &Value| {
            let is_finished = FINISHED.iter().any(|category| issue["state"]["type"] == *category);
            Some(Pulse {
                id: issue["identifier"].as_str()?.parse().ok()?,
                is_open: !is_finished && issue["trashed"] != true,
                value: Digest::of(issue.to_string()),
            })
        };
        Ok(found.iter().filter_map(pulse).collect())
    }

    async fn outside_editor(&self, task: &Task, labels: &[String]) -> Result<Option<String>> {
        let history: Vec<Change> =
            self.all(HISTORY, json!({"id": task.handle}), "/issue/history").await?;
        let labelled =
            history.iter().filter(|it| it.adds_one_of(labels)).map(|it| it.created_at).max();
        let mut since = history.iter().filter(|change| Some(change.updated_at) >= labelled);
        Ok(since.find_map(Change::guest_editor).map(str::to_owned))
    }

    async fn relabel(&self, task: &Task, add: &[String], remove: &[String]) -> Result<()> {
        repeatable(async || {
            let issue = self.as_it_is(task).await?;
            self.change(task, self.relabelling(&issue, add, remove).await?).await
        })
        .await
    }

    async fn start(&self, task: &Task, _later_labels: &[String]) -> Result<()> {
        repeatable(async || {
            let issue = self.as_it_is(task).await?;
            let mut input = self.relabelling(&issue, &[IN_PROGRESS.into()], &[]).await?;
            // "In Review" is a started state too, and stays.
            if issue.state.r#type != "started" && !issue.state.is_finished() {
                input["stateId"] = self.state_id(&issue, "started").await?.into();
            }
            self.change(task, input).await
        })
        .await
    }

    async fn close(&self, task: &Task, closing: Closing) -> Result<()> {
        repeatable(async || {
            let issue = self.as_it_is(task).await?;
            let mut input = self.relabelling(&issue, &[], &[IN_PROGRESS.into()]).await?;
            // Linear's own integration may have closed it with the merge.
            if !issue.state.is_finished() {
                let category =
                    if closing == Closing::NotPlanned { "canceled" } else { "completed" };
                input["stateId"] = self.state_id(&issue, category).await?.into();
            }
            self.change(task, input).await
        })
        .await
    }
}
