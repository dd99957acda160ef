//! Moving an issue through its workflow, which allows only some moves from each status.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::client::Jira;
use super::issue::{Issue, Named, Status};
use crate::error::{Error, Result};
use crate::tasks::{Closing, Task, TaskState};
use crate::text;
use crate::web::repeatable;

#[derive(Deserialize)]
struct Offered {
    transitions: Vec<Transition>,
}

#[derive(Deserialize)]
struct Transition {
    id: String,
    to: Status,
    #[serde(default)]
    fields: Screen,
}

#[derive(Default, Deserialize)]
struct Screen {
    resolution: Option<Choice>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Choice {
    #[serde(default)]
    allowed_values: Vec<Named>,
}

impl Jira {
    /// Moves an issue that has not begun to a status in progress, if its workflow offers one.
    pub(super) async fn begin(&self, task: &Task) -> Result<()> {
        repeatable(async || {
            if self.state(task).await? != TaskState::Open {
                return Ok(());
            }
            let offered = self.offered(task).await?;
            let is_aside = |it: &&Transition| !it.to.name.to_lowercase().contains("progress");
            let usual = offered
                .iter()
                .filter(|it| it.to.state() == TaskState::InProgress)
                .min_by_key(is_aside);
            let chosen = match &self.names.start_status {
                Some(name) => {
                    Some(named(&offered, name).ok_or_else(|| no_way(task, name, &offered))?)
                }
                None => usual,
            };
            match chosen {
                Some(transition) => self.take(task, transition, None).await,
                None => Ok(()),
            }
        })
        .await
    }

    /// Moves an issue to a status that is done, by way of one in progress if it must.
    pub(super) async fn finish(&self, task: &Task, closing: Closing) -> Result<()> {
        let is_dropped = closing == Closing::NotPlanned;
        let name = if is_dropped { None } else { self.names.done_status.as_deref() };
        // A move cannot be repeated, so each try looks first.
        let attempt = async || {
            if self.state(task).await? == TaskState::Closed {
                return Ok(Ok(()));
            }
            let offered = self.offered(task).await?;
            let done = offered.iter().filter(|it| it.to.state() == TaskState::Closed);
            // Finished work must never end as "Won't do".
            let fitting = done.filter(|it| is_dropped || !Closing::is_a_drop(&it.to.name));
            let usual = fitting.min_by_key(|it| Closing::is_a_drop(&it.to.name) != is_dropped);
            match name.map_or(usual, |name| named(&offered, name)) {
                Some(transition) => self.take(task, transition, Some(is_dropped)).await.map(Ok),
                None => Ok(Err(no_way(task, name.unwrap_or("done"), &offered))),
            }
        };
        if repeatable(&attempt).await?.is_ok() {
            return Ok(());
        }
        self.begin(task).await?;
        repeatable(&attempt).await?
    }

    async fn state(&self, task: &Task) -> Result<TaskState> {
        let issue: Issue =
            self.get(&format!("issue/{}", task.handle), &[("fields", "status")]).await?;
        Ok(issue.fields.status.state())
    }

    async fn offered(&self, task: &Task) -> Result<Vec<Transition>> {
        let path = format!("issue/{}/transitions", task.handle);
        Ok(self.get::<Offered>(&path, &[("expand", "transitions.fields")]).await?.transitions)
    }

    /// With `is_dropped`, it also gives the resolution that the move's screen asks for.
    async fn take(
        &self,
        task: &Task,
        transition: &Transition,
        is_dropped: Option<bool>,
    ) -> Result<()> {
        let mut body = json!({"transition": {"id": transition.id}});
        let resolutions = transition.fields.resolution.iter().flat_map(|it| &it.allowed_values);
        let fitting = resolutions.filter(|it| Some(Closing::is_a_drop(&it.name)) == is_dropped);
        if let Some(resolution) =
            fitting.min_by_key(|it| !["Done", "Fixed", "Won't Do"].contains(&&*it.name))
        {
            body["fields"] = json!({"resolution": {"id": resolution.id}});
        }
        let path = format!("issue/{}/transitions", task.handle);
        self.send::<IgnoredAny>(Method::POST, &path, &body).await.map(drop)
    }
}

fn named<'a>(offered: &'a [Transition], status: &str) -> Option<&'a Transition> {
    offered.iter().find(|transition| transition.to.name.eq_ignore_ascii_case(status))
}

fn no_way(task: &Task, status: &str, offered: &[Transition]) -> Error {
    let error = Error::failed(format!("Jira offers no move of {} to `{status}`", task.id));
    match offered {
        [] => error.hint("the token's account needs the permission to transition issues"),
        _ => error.hint(format!(
            "it offers {}; move it by hand, or name one in `provider.settings.start_status` or `done_status`",
            text::list(offered.iter().map(|it| &it.to.name))
        )),
    }
}
