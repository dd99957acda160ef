//! Jira's answer to each thing that wade asks of a provider.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use uuid::Uuid;
use wade_cache::Digest;

use super::adf;
use super::client::{Jira, PROPERTY, quoted};
use super::issue::{Change, Issue, IssueType, RawComment};
use crate::comment::{Comment, marked};
use crate::error::{Cause, Error, Result};
use crate::rest::segment;
use crate::tasks::{
    Closing, Edit, Filter, IN_PROGRESS, NewTask, Provider, Pulse, Task, TaskId, TaskState,
};
use crate::web::{exactly_once, repeatable};
use crate::{text, wait};

/// What a run does to an issue.
const PERMISSIONS: [&str; 3] = ["EDIT_ISSUES", "TRANSITION_ISSUES", "ADD_COMMENTS"];
/// Seconds to wait before each search for a new issue, which lags behind the write.
const SEARCH_PAUSES: [u64; 4] = [0, 1, 2, 4];

/// Jira's labels hold no spaces.
fn label(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join("-")
}

impl Jira {
    fn labelled(&self, filter: &Filter) -> String {
        let state = match (filter.open, filter.closed) {
            (true, false) => " AND statusCategory != Done",
            (false, true) => " AND statusCategory = Done",
            _ => "",
        };
        let (project, name) = (quoted(&self.project), quoted(&label(&filter.label)));
        format!("project = {project} AND labels = {name}{state} ORDER BY created ASC")
    }

    /// The issue with this key, which may be an earlier one, or this id.
    async fn issue(&self, key: &str) -> Result<Option<Issue>> {
        self.look_up(&format!("issue/{}", segment(key)), &[("fields", Issue::FIELDS)]).await
    }

    async fn edit(&self, task: &Task, body: &Value) -> Result<()> {
        let path = format!("issue/{}", task.handle);
        repeatable(|| self.send::<IgnoredAny>(Method::PUT, &path, body)).await.map(drop)
    }

    /// The configured type, or else `Task`, or else the first that is neither an epic nor a sub-task.
    async fn issue_type(&self) -> Result<String> {
        let path = format!("issue/createmeta/{}/issuetypes", segment(&self.project));
        let types = match self.entries::<IssueType>(&path, "issueTypes").await {
            Ok(types) => types,
            Err(error) => return self.project_name().await.and(Err(error)),
        };
        let wanted = self.names.issue_type.as_deref();
        let is_plain = |it: &&IssueType| wanted.is_none() && !it.subtask && it.hierarchy_level == 0;
        let named = types.iter().find(|it| it.name.eq_ignore_ascii_case(wanted.unwrap_or("Task")));
        named.or(types.iter().find(is_plain)).map(|it| it.id.clone()).ok_or_else(|| {
            let (wanted, names) = (wanted.unwrap_or("Task"), types.iter().map(|it| &it.name));
            Error::usage(format!(
                "the Jira project has no issue type `{wanted}`; {}",
                text::suggest(wanted, names)
            ))
            .hint("name one in `provider.settings.issue_type`")
        })
    }

    /// After a lost reply. A search that finds nothing proves nothing, so nothing is sent again.
    async fn find_created(&self, mark: &str, lost: Error) -> Result<String> {
        let jql = format!(
            "project = {} AND created >= -10m ORDER BY created DESC",
            quoted(&self.project)
        );
        for seconds in SEARCH_PAUSES {
            wait::sleep(Duration::from_secs(seconds), &self.cancel).await?;
            let recent: Vec<Issue> = self.search(&jql, "status").await?;
            if let Some(made) = recent.into_iter().find(|it| it.properties[PROPERTY]["id"] == mark)
            {
                return Ok(made.id);
            }
        }
        Err(Error::failed(format!("{}, so it may or may not have made the issue", lost.message))
            .hint("look for it before you try again")
            .next("wade task list"))
    }

    async fn raw_comments(&self, task: &Task) -> Result<Vec<RawComment>> {
        self.entries(&format!("issue/{}/comment", task.handle), "comments").await
    }
}

#[async_trait(?Send)]
impl Provider for Jira {
    async fn check(&self) -> Result<Option<String>> {
        let name = self.project_name().await?;
        let query = [("projectKey", &*self.project), ("permissions", &PERMISSIONS.join(","))];
        let granted: Value = self.get("mypermissions", &query).await?;
        let lacking: Vec<_> = PERMISSIONS
            .iter()
            .filter(|it| granted["permissions"][it]["havePermission"] != true)
            .collect();
        if !lacking.is_empty() {
            return Err(Error::usage(format!("the Jira token may not write in `{name}`"))
                .hint(format!("its account lacks {}", text::list(lacking))));
        }
        Ok(Some(format!("the Jira project `{name}`")))
    }

    async fn find(&self, ids: &[TaskId]) -> Result<Vec<Result<Task>>> {
        let keys: Vec<_> = ids.iter().map(|id| id.as_key_in(&self.project)).collect();
        let issues: Vec<Issue> = self.fetch(&keys, Issue::FIELDS).await?;
        let find = async |key: &String| {
            if let Some(issue) = issues.iter().find(|issue| issue.key == *key) {
                return self.task(issue).await.map(Ok);
            }
            match self.issue(key).await? {
                Some(moved) => self.task(&moved).await.map(Ok),
                None => {
                    Ok(Err(Error::usage(format!("Jira has no issue {key} that the token can see"))))
                }
            }
        };
        try_join_all(keys.iter().map(find)).await
    }

    async fn list(&self, filter: &Filter) -> Result<Vec<Task>> {
        let jql = self.labelled(filter);
        let mut issues: Vec<Issue> = self.search(&jql, Issue::FIELDS).await?;
        if issues.is_empty() {
            self.account().await?;
            self.project_name().await?;
        }
        let mut seen = HashSet::new();
        issues.retain(|issue| seen.insert(issue.id.clone()));
        let tasks = try_join_all(issues.iter().map(|issue| self.task(issue))).await?;
        Filter { label: label(&filter.label), ..*filter }.confirm("Jira", tasks)
    }

    async fn create(&self, new: &NewTask) -> Result<Task> {
        let mark = Uuid::new_v4().to_string();
        let body = json!({
            "fields": {
                "project": {"key": self.project},
                "issuetype": {"id": self.issue_type().await?},
                "summary": new.title,
                "description": adf::document(&new.body, &Value::Null),
                "labels": Vec::from_iter(new.labels.iter().map(|name| label(name))),
            },
            "properties": [{"key": PROPERTY, "value": {"id": mark}}],
        });
        let id = match self.send::<Value>(Method::POST, "issue", &body).await {
            Err(error) if error.is(Cause::Transient) => self.find_created(&mark, error).await?,
            made => made?["id"].as_str().unwrap_or_default().to_owned(),
        };
        let issue = self.issue(&id).await?;
        self.task(
            &issue
                .ok_or_else(|| Error::failed("Jira made the issue, and hides it from the token"))?,
        )
        .await
    }

    async fn update(&self, task: &Task, edit: &Edit) -> Result<()> {
        let mut fields = json!({});
        if let Some(title) = &edit.title {
            fields["summary"] = json!(title);
        }
        if let Some(body) = &edit.body {
            let stored: Issue =
                self.get(&format!("issue/{}", task.handle), &[("fields", "description")]).await?;
            fields["description"] = adf::document(body, &stored.fields.description);
        }
        self.edit(task, &json!({"fields": fields})).await
    }

    async fn comments(&self, task: &Task) -> Result<Vec<Comment>> {
        let mut comments = Vec::new();
        for raw in self.raw_comments(task).await? {
            comments.push(self.to_comment(task, raw).await?);
        }
        Ok(comments)
    }

    async fn comment(&self, task: &Task, text: &str) -> Result<()> {
        let document = adf::document(text, &Value::Null);
        // In a service project, a comment without this goes to the customer.
        let internal = json!({"key": "sd.public.comment", "value": {"internal": true}});
        let body = json!({"body": document, "properties": [internal]});
        let copies = async || {
            let raw = self.raw_comments(task).await?;
            Ok::<_, Error>(
                raw.iter().filter(|it| adf::markdown(&it.body) == adf::markdown(&document)).count(),
            )
        };
        let (before, path) = (copies().await?, format!("issue/{}/comment", task.handle));
        let write = async || self.send::<IgnoredAny>(Method::POST, &path, &body).await.map(drop);
        exactly_once(write, async || Ok((copies().await? > before).then_some(()))).await
    }

    async fn post(&self, task: &Task, text: &str, marker: &str) -> Result<()> {
        self.comment(task, &marked(&task.without_keys(text), marker)).await
    }

    /// A comment moves the time of an issue's last update, so none has to be read.
    async fn pulses(&self, tasks: &[&Task], labels: &[String]) -> Result<Vec<Pulse>> {
        let ids: Vec<_> = tasks.iter().map(|task| task.handle.clone()).collect();
        let mut found: Vec<Issue> = self.fetch(&ids, "status,updated").await?;
        for label in labels {
            // What a search says of a known issue may be out of date.
            let listed: Vec<Issue> =
                self.search(&self.labelled(&Filter::open_with(label)), "status,updated").await?;
            found.extend(listed.into_iter().filter(|issue| !ids.contains(&issue.id)));
        }
        let pulse = |issue: &Issue| {
            let is_open = issue.fields.status.state() != TaskState::Closed;
            Some(Pulse { id: issue.task_id()?, is_open, value: Digest::of(&issue.fields.updated) })
        };
        Ok(found.iter().filter_map(pulse).collect())
    }

    async fn outside_editor(&self, task: &Task, labels: &[String]) -> Result<Option<String>> {
        let history: Vec<Change> =
            self.entries(&format!("issue/{}/changelog", task.handle), "values").await?;
        let labelled = history.iter().rposition(|change| change.adds_one_of(labels)).unwrap_or(0);
        let edits = history[labelled..].iter().filter(|change| change.edits_the_text());
        for editor in edits.filter_map(|change| change.author.as_ref()) {
            if editor.account_type != "app" && !self.is_member(editor).await? {
                return Ok(Some(editor.display_name.clone()));
            }
        }
        Ok(None)
    }

    async fn relabel(&self, task: &Task, add: &[String], remove: &[String]) -> Result<()> {
        let added = add.iter().map(|name| json!({"add": label(name)}));
        let changes: Vec<_> =
            added.chain(remove.iter().map(|name| json!({"remove": label(name)}))).collect();
        self.edit(task, &json!({"update": {"labels": changes}})).await
    }

    async fn start(&self, task: &Task, _later_labels: &[String]) -> Result<()> {
        self.relabel(task, &[IN_PROGRESS.into()], &[]).await?;
        self.begin(task).await
    }

    async fn close(&self, task: &Task, closing: Closing) -> Result<()> {
        // First, since a workflow may forbid edits of a closed issue.
        if task.is_marked_in_progress() {
            self.relabel(task, &[], &[IN_PROGRESS.into()]).await?;
        }
        self.finish(task, closing).await
    }
}
