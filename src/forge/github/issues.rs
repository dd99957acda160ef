//! GitHub Issues as a task provider.

use std::rc::Rc;

use async_trait::async_trait;
use futures_util::future::join_all;
use futures_util::join;
use serde_json::{Value, json};

use super::Github;
use super::labels::KNOWN_LABELS;
use super::operation::{Operation, items};
use super::pulls::MENTIONED_BY;
use crate::comment::{Comment, relayed_marker};
use crate::error::{Error, Result};
use crate::forge::comment::post_once;
use crate::forge::issues::{is_a_pull, missing, number};
use crate::forge::{Pull, PullState, body};
use crate::tasks::{
    Closing, Edit, Filter, IN_PROGRESS, NewTask, Proposal, Provider, Pulse, Task, TaskId, TaskState,
};
use crate::web::{exactly_once, text};

const FIELDS: &str = "id number title body state url labels(first: 100) { nodes { id name } }
    timelineItems(last: 20, itemTypes: [CROSS_REFERENCED_EVENT]) { nodes { ... on CrossReferencedEvent {
        isCrossRepository source { ... on Issue { number title state } } } } }";

const OPTIONAL: [&str; 6] = [
    "stateReason",
    "closedByPullRequestsReferences(first: 10, includeClosedPrs: true) { nodes { merged state number url headRefName isCrossRepository headRepositoryOwner { login } repository { id } } }",
    "parent { number repository { id nameWithOwner } }",
    "subIssues(first: 100) { nodes { number state repository { id nameWithOwner } } }",
    "blockedBy(first: 100) { nodes { number state repository { id nameWithOwner } } }",
    "projectItems(first: 1) { totalCount }",
];

pub struct Issues {
    github: Rc<Github>,
    issue_label: String,
}

impl Issues {
    pub fn new(github: Rc<Github>, issue_label: &str) -> Self {
        Self { github, issue_label: issue_label.into() }
    }

    async fn find_one(&self, id: &TaskId) -> Result<Result<Task>> {
        let repository = self.github.location.full_name();
        let Ok(number) = id.as_str().parse::<i32>() else {
            return Ok(Err(missing(id, &repository)));
        };
        let read = async |offered: &str| {
            let query = format!(
                "issueOrPullRequest(number: $number) {{ __typename
                    ... on Issue {{ {FIELDS} {offered} }} }}"
            );
            self.github.read(self.github.numbered(number, &query)).await
        };
        let optional = [&OPTIONAL[..], &[MENTIONED_BY.as_str()]].concat();
        let found = &self.github.with_offered(&optional, read).await?["issueOrPullRequest"];
        match found["__typename"].as_str() {
            Some("Issue") => Ok(Ok(self.task(found).await?)),
            Some(_) => Ok(Err(is_a_pull(id, &repository))),
            None => Ok(Err(missing(id, &repository))),
        }
    }

    async fn task(&self, issue: &Value) -> Result<Task> {
        self.github.remember_labels(&issue["labels"]).await;
        let id = |issue: &Value| issue["number"].to_string().parse::<TaskId>().ok();
        // By id, since the remote may still have the name from before a renaming.
        let own = self.github.repository_id().await?;
        let is_ours = |item: &&Value| item["repository"]["id"] == *own;
        let closers =
            items(&issue["closedByPullRequestsReferences"]).filter(|it| it["state"] == "OPEN");
        let proposal = |pull: &Value| Proposal {
            url: text(&pull["url"]),
            number: pull["number"].as_u64().unwrap_or_default(),
            branch: (is_ours(&pull) && self.github.is_ours(pull))
                .then(|| text(&pull["headRefName"])),
        };
        let mentions = items(&issue["timelineItems"])
            .filter(|event| event["isCrossRepository"] != true)
            .map(|event| &event["source"]);
        let tracker = mentions
            .filter(|source| {
                source["state"] == "OPEN" && text(&source["title"]).starts_with("Tracking:")
            })
            .last();
        let foreign =
            items(&issue["blockedBy"]).filter(|other| !is_ours(other) && other["state"] == "OPEN");
        // GitHub links only the pull requests into the default branch.
        let closes = format!("Closes #{}", issue["number"]);
        let closed_it = |pull: &Pull| {
            pull.state == PullState::Merged && pull.body.lines().any(|line| line.trim() == closes)
        };
        let has_landed = self.github.note_mentions(issue).iter().any(closed_it)
            || items(&issue["closedByPullRequestsReferences"]).any(|pull| pull["merged"] == true);
        Ok(Task {
            title: text(&issue["title"]),
            body: text(&issue["body"]),
            state: if issue["state"] == "OPEN" { TaskState::Open } else { TaskState::Closed },
            closing: match issue["stateReason"].as_str() {
                _ if has_landed => Closing::Landed,
                Some("NOT_PLANNED" | "DUPLICATE") => Closing::NotPlanned,
                _ => Closing::Completed,
            },
            labels: items(&issue["labels"]).map(|label| text(&label["name"])).collect(),
            url: Some(text(&issue["url"])),
            handle: text(&issue["id"]),
            blocked_by: items(&issue["blockedBy"]).filter(is_ours).filter_map(id).collect(),
            blocked_elsewhere: foreign
                .map(|other| {
                    format!("{}#{}", text(&other["repository"]["nameWithOwner"]), other["number"])
                })
                .collect(),
            parent: Some(&issue["parent"]).filter(is_ours).or(tracker).and_then(id),
            children: items(&issue["subIssues"]).filter(is_ours).filter_map(id).collect(),
            open_children: items(&issue["subIssues"])
                .filter(|child| is_ours(child) && child["state"] == "OPEN")
                .filter_map(id)
                .collect(),
            is_closed_by_merge: has_landed,
            proposals: closers.map(proposal).collect(),
            is_on_board: issue["projectItems"]["totalCount"]
                .as_u64()
                .is_some_and(|count| count > 0),
            ..Task::new(
                id(issue).ok_or_else(|| Error::failed("GitHub sent an issue without a number"))?,
            )
        })
    }

    /// Lets later writes know the repository's labels without a request of their own.
    async fn learn_labels(&self) -> Result<()> {
        let repository = self.github.read(self.github.in_repository(KNOWN_LABELS)).await?;
        self.github.remember_labels(&repository["labels"]).await;
        Ok(())
    }

    async fn newest(&self) -> Result<Vec<Value>> {
        let query = "issues(first: 50, orderBy: {field: CREATED_AT, direction: DESC})
            { nodes { id number title body url viewerDidAuthor } }";
        Ok(items(&self.github.read(self.github.in_repository(query)).await?["issues"])
            .cloned()
            .collect())
    }
}

#[async_trait(?Send)]
impl Provider for Issues {
    async fn find(&self, ids: &[TaskId]) -> Result<Vec<Result<Task>>> {
        let (found, _) =
            join!(join_all(ids.iter().map(|id| self.find_one(id))), self.learn_labels());
        found.into_iter().collect()
    }

    async fn list(&self, filter: &Filter) -> Result<Vec<Task>> {
        let states = [("OPEN", filter.open), ("CLOSED", filter.closed)]
            .into_iter()
            .filter_map(|(state, wanted)| wanted.then_some(state));
        let states: Vec<_> = states.collect();
        let read = async |offered: &str| {
            let query = format!(
                "issues(first: $page, after: $after, states: $states, labels: $labels,
                    orderBy: {{field: CREATED_AT, direction: ASC}})
                 {{ nodes {{ {FIELDS} {offered} }} pageInfo {{ hasNextPage endCursor }} }}"
            );
            let query = self
                .github
                .in_repository(&query)
                .with("states", "[IssueState!]", &states)
                .with("labels", "[String!]", [&filter.label]);
            self.github.read_pages(query, "/issues").await
        };
        let (issues, _) = join!(self.github.with_offered(&OPTIONAL, read), self.learn_labels());
        join_all(issues?.iter().map(|issue| self.task(issue))).await.into_iter().collect()
    }

    async fn create(&self, new: &NewTask) -> Result<Task> {
        body::check_size("the task's text", &new.body)?;
        let (before, _) = join!(self.newest(), self.learn_labels());
        let last = before?.iter().filter_map(|issue| issue["number"].as_u64()).max();
        let input = json!({
            "repositoryId": self.github.repository_id().await?, "title": new.title, "body": new.body,
            "labelIds": self.github.label_ids(&new.labels, &self.issue_label).await?,
        });
        let create = Operation::mutation_for("createIssue", input, "issue { id number url }");
        // The natural key: this user's issue with this text that was not there before.
        let is_it = |issue: &Value| {
            issue["number"].as_u64() > last
                && issue["viewerDidAuthor"] == true
                && issue["title"] == *new.title
                && text(&issue["body"]).split_whitespace().eq(new.body.split_whitespace())
        };
        let issue = exactly_once(
            async || Ok(self.github.write(create.clone()).await?["issue"].take()),
            async || Ok(self.newest().await?.into_iter().find(is_it)),
        )
        .await?;
        Ok(Task {
            title: new.title.clone(),
            body: new.body.clone(),
            labels: new.labels.clone(),
            state: TaskState::Open,
            ..self.task(&issue).await?
        })
    }

    async fn update(&self, task: &Task, edit: &Edit) -> Result<()> {
        body::check_size("the task's text", edit.body.as_deref().unwrap_or_default())?;
        let mut input = edit.fields(["title", "body"], str::to_owned);
        input["id"] = json!(task.handle);
        self.github.write_repeatable(Operation::mutation("updateIssue", input)).await.map(drop)
    }

    async fn comments(&self, task: &Task) -> Result<Vec<Comment>> {
        self.github.read_comments(number(task)).await
    }

    async fn pulses(&self, tasks: &[&Task], labels: &[String]) -> Result<Vec<Pulse>> {
        self.github.issue_pulses(tasks, labels).await
    }

    async fn outside_editor(&self, task: &Task, labels: &[String]) -> Result<Option<String>> {
        self.github.outside_editor(number(task), labels).await
    }

    async fn comment(&self, task: &Task, text: &str) -> Result<()> {
        self.post(task, text, &relayed_marker()).await
    }

    async fn post(&self, task: &Task, text: &str, marker: &str) -> Result<()> {
        let send = async |text: &str| self.github.add_comment(&task.handle, text).await;
        let list = || self.github.read_comments(number(task));
        post_once(text, marker, send, list).await
    }

    async fn relabel(&self, task: &Task, add: &[String], remove: &[String]) -> Result<()> {
        let change = async |name, labels: &[String]| {
            if labels.is_empty() {
                return Ok(());
            }
            let ids = self.github.label_ids(labels, &self.issue_label).await?;
            let input = json!({"labelableId": task.handle, "labelIds": ids});
            self.github.write_repeatable(Operation::mutation(name, input)).await.map(drop)
        };
        let (added, removed) = join!(
            change("addLabelsToLabelable", add),
            change("removeLabelsFromLabelable", remove),
        );
        added.and(removed)
    }

    async fn start(&self, task: &Task, later_labels: &[String]) -> Result<()> {
        let labels = [&[IN_PROGRESS.to_owned()], later_labels].concat();
        self.github.label_ids(&labels, &self.issue_label).await?;
        let on_boards = async {
            if task.is_on_board {
                self.github.move_to_in_progress(number(task)).await
            } else {
                Ok(())
            }
        };
        let (labelled, moved) = join!(self.relabel(task, &labels[..1], &[]), on_boards);
        labelled.and(moved)
    }

    async fn close(&self, task: &Task, closing: Closing) -> Result<()> {
        let reason = if closing == Closing::NotPlanned { "NOT_PLANNED" } else { "COMPLETED" };
        let close = Operation::mutation(
            "closeIssue",
            json!({"issueId": task.handle, "stateReason": reason}),
        );
        let in_progress =
            Vec::from_iter(task.is_marked_in_progress().then(|| IN_PROGRESS.to_owned()));
        let (closed, relabelled) =
            join!(self.github.write_repeatable(close), self.relabel(task, &[], &in_progress));
        closed.and(relabelled)
    }

    fn is_the_forge(&self) -> bool {
        true
    }
}
