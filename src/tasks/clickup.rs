//! ClickUp as a task provider, through its API v2. Tags are labels.

use std::collections::HashSet;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use url::Url;
use wade_cache::Digest;
use wade_graph::CancellationToken;

use super::{
    Closing, Edit, Filter, IN_PROGRESS, NewTask, Provider, Pulse, Task, TaskId, TaskState,
};
use crate::comment::{Author, AuthorKind, Comment};
use crate::config::{ProviderConfig, Scalar};
use crate::error::{Error, Kind, Result};
use crate::web::{self, Effect, Reply, Service, entries, exactly_once, repeatable, text};

const API: &str = "https://api.clickup.com/api/v2";
const AT_ONCE: usize = 8;

pub struct Clickup {
    client: reqwest::Client,
    service: Service,
    api: Url,
    token: String,
    /// Where the token came from.
    variable: String,
    list: String,
    team: String,
}

impl Clickup {
    pub fn connect(config: &ProviderConfig, cancel: &CancellationToken) -> Result<Self> {
        let setting = |name: &str, value: &Option<Scalar>| {
            value.as_ref().map(Scalar::text).ok_or_else(|| {
                Error::usage(format!("ClickUp needs `provider.settings.{name}` in the config"))
            })
        };
        let (list, team) = (
            setting("list_id", &config.settings.list_id)?,
            setting("team_id", &config.settings.team_id)?,
        );
        let variable = config.api_token_env.as_deref().unwrap_or("CLICKUP_API_TOKEN");
        let token = web::token_in(variable)?.ok_or_else(|| {
            Error::usage("there is no ClickUp token")
                .hint(format!("set `{variable}` to a personal token"))
        })?;
        let api = web::address_in("CLICKUP_API_URL")?
            .unwrap_or_else(|| API.parse().expect("it is a URL"));
        Ok(Self {
            client: web::client(&api)?,
            service: Service::new("ClickUp", cancel),
            api,
            token,
            variable: variable.to_owned(),
            list,
            team,
        })
    }

    /// One request. A task or list that does not exist is a usage error.
    async fn call(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, &str)],
        body: Option<&Value>,
    ) -> Result<Value> {
        let mut url = self.api.clone();
        url.path_segments_mut().expect("the URL has a host").pop_if_empty().extend(path);
        url.query_pairs_mut().extend_pairs(query);
        let effect = if method == Method::GET { Effect::Read } else { Effect::Write };
        let send = async || {
            let request = self
                .client
                .request(method.clone(), url.clone())
                .header("Authorization", &self.token);
            Reply::to(body.into_iter().fold(request, |request, body| request.json(body))).await
        };
        let reply = self.service.exchange(effect, send, Reply::is_limited).await?;
        let said = format!("{} ({})", text(&reply.body["err"]), text(&reply.body["ECODE"]));
        match reply.status {
            status
                if status.is_success() && (reply.body.is_object() || effect == Effect::Write) =>
            {
                Ok(reply.body)
            }
            StatusCode::UNAUTHORIZED if said.to_lowercase().contains("token") => {
                Err(Error::failed(format!("ClickUp refused the token: {said}"))
                    .hint(format!("set `{}` to a current personal token", self.variable)))
            }
            // ClickUp answers 401 for what is not in the token's workspaces, such as a mistyped id.
            StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND => Err(Error::usage(format!(
                "ClickUp has no {} that the token can see: {said}",
                path[..2].join(" ")
            ))),
            status => Err(Error::failed(format!("ClickUp answered {status}: {said}"))),
        }
    }

    async fn read_raw(&self, id: &str) -> Result<Value> {
        let custom = [("custom_task_ids", "true"), ("team_id", self.team.as_str())];
        // ClickUp's own ids are lowercase letters and digits. A custom one looks like `DEV-12`.
        let is_custom = id.contains(|c: char| !c.is_ascii_lowercase() && !c.is_ascii_digit());
        let query = [
            &[("include_markdown_description", "true")][..],
            if is_custom { &custom[..] } else { &[] },
        ]
        .concat();
        self.call(Method::GET, &["task", id], &query, None).await
    }

    /// A task goes by its custom id where it has one, so that it has one branch however it is named.
    fn id_of(raw: &Value) -> Result<TaskId> {
        let custom = raw["custom_id"].as_str().and_then(|id| id.parse().ok());
        custom
            .or_else(|| text(&raw["id"]).parse().ok())
            .ok_or_else(|| Error::failed("ClickUp sent a task without an id"))
    }

    fn task(raw: &Value) -> Result<Task> {
        let blockers = entries(&raw["dependencies"]).filter(|link| link["task_id"] == raw["id"]);
        Ok(Task {
            title: text(&raw["name"]),
            body: text(
                raw.get("markdown_description")
                    .filter(|it| it.is_string())
                    .unwrap_or(&raw["description"]),
            ),
            checklists: checklists(&raw["checklists"]),
            // Each list names its statuses as it likes. Only their types mean anything.
            state: if is_finished(&raw["status"]) { TaskState::Closed } else { TaskState::Open },
            closing: if Closing::is_a_drop(&text(&raw["status"]["status"])) {
                Closing::NotPlanned
            } else {
                Closing::Landed
            },
            labels: entries(&raw["tags"]).map(|tag| text(&tag["name"])).collect(),
            url: raw["url"].as_str().map(str::to_owned),
            handle: text(&raw["id"]),
            parent: text(&raw["parent"]).parse().ok(),
            blocked_by: blockers
                .filter_map(|link| text(&link["depends_on"]).parse().ok())
                .collect(),
            ..Task::new(Self::id_of(raw)?)
        })
    }

    async fn pages(&self, query: &[(&str, &str)]) -> Result<Vec<Value>> {
        let always = [
            ("include_markdown_description", "true"),
            ("subtasks", "true"),
            ("include_timl", "true"),
        ];
        let mut all = Vec::new();
        for page in (0..).map(|page: u32| page.to_string()) {
            let reply = self
                .call(
                    Method::GET,
                    &["list", &self.list, "task"],
                    &[query, &always, &[("page", &page)]].concat(),
                    None,
                )
                .await?;
            let count = reply["tasks"].as_array().map(Vec::len);
            let count =
                count.ok_or_else(|| Error::failed("ClickUp's reply holds no list of tasks"))?;
            all.extend(entries(&reply["tasks"]).cloned());
            if count == 0 || reply["last_page"].as_bool().unwrap_or(count < 100) {
                break;
            }
        }
        all.sort_by_key(|task| text(&task["date_created"]).parse::<u64>().ok());
        Ok(all)
    }

    async fn put(&self, task: &Task, change: Value) -> Result<()> {
        repeatable(async || {
            self.call(Method::PUT, &["task", &task.handle], &[], Some(&change)).await
        })
        .await
        .map(drop)
    }

    /// The statuses of the list that the task is at home in.
    async fn statuses(&self, task: &Task) -> Result<Vec<Value>> {
        let home = self.read_raw(&task.handle).await?["list"]["id"]
            .as_str()
            .map_or(self.list.clone(), str::to_owned);
        Ok(entries(&self.call(Method::GET, &["list", &home], &[], None).await?["statuses"])
            .cloned()
            .collect())
    }
}

fn is_finished(status: &Value) -> bool {
    matches!(status["type"].as_str(), Some("done" | "closed"))
}

/// Whether a word of the status starts with one of `words`, as in "in progress" but not "inactive"
/// or "not active".
fn is_named(status: &Value, words: &[&str]) -> bool {
    let name = format!(" {}", text(&status["status"]).to_lowercase().replace(['-', '_', '/'], " "));
    words.iter().any(|word| {
        name.split_once(&format!(" {word}")).is_some_and(|(before, _)| {
            !before.split(' ').any(|word| ["not", "non"].contains(&word))
        })
    })
}

/// A task's checklists as Markdown.
fn checklists(raw: &Value) -> String {
    let lists = entries(raw).filter(|list| entries(&list["items"]).next().is_some()).map(|list| {
        format!("## {}\n\n{}", text(&list["name"]), boxes(&list["items"], "").trim_end())
    });
    crate::text::join(lists, "\n\n")
}

fn boxes(items: &Value, indent: &str) -> String {
    let mut lines = String::new();
    // Where the list is flat, `children` holds only ids.
    for item in entries(items).filter(|item| item.is_object()) {
        let tick = if item["resolved"] == true { 'x' } else { ' ' };
        lines += &format!("{indent}- [{tick}] {}\n", text(&item["name"]));
        lines += &boxes(&item["children"], &format!("{indent}  "));
    }
    lines
}

#[async_trait(?Send)]
impl Provider for Clickup {
    async fn check(&self) -> Result<Option<String>> {
        let list = self.call(Method::GET, &["list", &self.list], &[], None).await?;
        Ok(Some(format!("the ClickUp list `{}`", text(&list["name"]))))
    }

    async fn find(&self, ids: &[TaskId]) -> Result<Vec<Result<Task>>> {
        let find = async |id: &TaskId| match self.read_raw(id.as_str()).await {
            Err(error) if error.kind == Kind::Usage => Ok(Err(error)),
            result => Self::task(&result?).map(Ok),
        };
        stream::iter(ids).map(find).buffered(AT_ONCE).try_collect().await
    }

    async fn list(&self, filter: &Filter) -> Result<Vec<Task>> {
        let raw = self
            .pages(&[
                ("tags[]", &filter.label),
                ("include_closed", if filter.closed { "true" } else { "false" }),
            ])
            .await?;
        filter.confirm("ClickUp", raw.iter().map(Self::task).collect::<Result<_>>()?)
    }

    async fn create(&self, new: &NewTask) -> Result<Task> {
        // A description does not come back as it was written, so a marker in it would not be found.
        // The natural key is a task of this name that was not there before.
        let since = (jiff::Timestamp::now().as_millisecond() - 3_600_000).to_string();
        let recent =
            async || self.pages(&[("date_created_gt", &since), ("include_closed", "true")]).await;
        let before: HashSet<String> =
            recent().await?.iter().map(|task| text(&task["id"])).collect();
        let body = json!({"name": new.title, "markdown_content": new.body, "tags": new.labels});
        let raw = exactly_once(
            async || self.call(Method::POST, &["list", &self.list, "task"], &[], Some(&body)).await,
            async || {
                Ok(recent().await?.into_iter().find(|task| {
                    task["name"] == *new.title && !before.contains(&text(&task["id"]))
                }))
            },
        )
        .await?;
        Ok(Task { body: new.body.clone(), ..Self::task(&raw)? })
    }

    async fn update(&self, task: &Task, edit: &Edit) -> Result<()> {
        // An empty description is ignored, and a space clears it.
        let encode = |body: &str| if body.is_empty() { " " } else { body }.to_owned();
        self.put(task, edit.fields(["name", "markdown_content"], encode)).await
    }

    /// A page holds the newest 25, and the next starts at the last of them.
    async fn comments(&self, task: &Task) -> Result<Vec<Comment>> {
        let (path, mut all) = (["task", &task.handle, "comment"], Vec::<Value>::new());
        loop {
            let last = all.last().map(|last| (text(&last["date"]), text(&last["id"])));
            let query = last.iter().flat_map(|(date, id)| [("start", &**date), ("start_id", id)]);
            let reply = self.call(Method::GET, &path, &Vec::from_iter(query), None).await?;
            let new: Vec<_> =
                entries(&reply["comments"]).filter(|it| !all.contains(it)).cloned().collect();
            let is_last = new.len() < 25;
            all.extend(new);
            if is_last {
                break;
            }
        }
        let comment = |raw: &Value| Comment {
            id: text(&raw["id"]),
            body: text(&raw["comment_text"]),
            is_by_member: true,
            author: Some(Author {
                login: text(&raw["user"]["username"]),
                kind: AuthorKind::Person,
            }),
            ..Comment::default()
        };
        Ok(all.iter().rev().map(comment).collect())
    }

    /// A comment moves the time of a task's last update, so none has to be read.
    async fn pulses(&self, tasks: &[&Task], labels: &[String]) -> Result<Vec<Pulse>> {
        let named = stream::iter(tasks).map(|task| self.read_raw(&task.handle));
        let mut found: Vec<Value> = named.buffered(AT_ONCE).try_collect().await?;
        for label in labels {
            found.extend(self.pages(&[("tags[]", label)]).await?);
        }
        let pulse = |raw: &Value| {
            let value = Digest::of(raw["date_updated"].to_string());
            Ok(Pulse { id: Self::id_of(raw)?, is_open: !is_finished(&raw["status"]), value })
        };
        found.iter().map(pulse).collect()
    }

    async fn comment(&self, task: &Task, comment: &str) -> Result<()> {
        let path = ["task", &task.handle, "comment"];
        let latest = async || {
            let reply = self.call(Method::GET, &path, &[], None).await?;
            let same = entries(&reply["comments"])
                .filter(|it| text(&it["comment_text"]).trim() == comment.trim());
            Ok::<_, Error>(same.map(|it| it["id"].clone()).next())
        };
        let (before, body) =
            (latest().await?, json!({"comment_text": comment, "notify_all": false}));
        exactly_once(
            async || self.call(Method::POST, &path, &[], Some(&body)).await.map(drop),
            async || Ok((latest().await? != before).then_some(())),
        )
        .await
    }

    async fn relabel(&self, task: &Task, add: &[String], remove: &[String]) -> Result<()> {
        for (method, tag) in add
            .iter()
            .map(|tag| (Method::POST, tag))
            .chain(remove.iter().map(|tag| (Method::DELETE, tag)))
        {
            repeatable(async || {
                self.call(method.clone(), &["task", &task.handle, "tag", tag], &[], None).await
            })
            .await?;
        }
        Ok(())
    }

    async fn start(&self, task: &Task, _later_labels: &[String]) -> Result<()> {
        self.relabel(task, &[IN_PROGRESS.into()], &[]).await?;
        let statuses = self.statuses(task).await?;
        let working = statuses.iter().find(|status| {
            !is_finished(status)
                && is_named(
                    status,
                    &["progress", "inprogress", "doing", "in dev", "working", "active"],
                )
        });
        match working {
            Some(status) => self.put(task, json!({"status": status["status"]})).await,
            None => Ok(()),
        }
    }

    async fn close(&self, task: &Task, closing: Closing) -> Result<()> {
        let statuses = self.statuses(task).await?;
        let is_dropped = |status: &Value| Closing::is_a_drop(&text(&status["status"]));
        let rank = |status: &&Value| {
            (is_dropped(status) != (closing == Closing::NotPlanned), status["type"] != "closed")
        };
        let status = statuses.iter().filter(|status| is_finished(status)).min_by_key(rank);
        let status = status.ok_or_else(|| {
            Error::failed(format!("the list of task {} has no closed status", task.id))
        })?;
        self.put(task, json!({"status": status["status"]})).await?;
        self.relabel(
            task,
            &[],
            &Vec::from_iter(task.is_marked_in_progress().then(|| IN_PROGRESS.to_owned())),
        )
        .await
    }
}
