//! Talking to Linear: its key, its errors, its rate limits and its pages.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use http::header::{AUTHORIZATION, RETRY_AFTER};
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;
use wade_graph::CancellationToken;

use super::operations::TEAM;
use crate::config::ProviderConfig;
use crate::error::{Error, Result};
use crate::web::{self, Effect, Reply, Service};

const API: &str = "https://api.linear.app/graphql";
/// A limit refills steadily, so this much is worth a try long before its reset.
const LONGEST_PAUSE: i64 = 20;

pub struct Linear {
    http: reqwest::Client,
    service: Service,
    api: Url,
    authorization: String,
    /// Where the key came from.
    variable: String,
    /// The key of the configured team, in capitals.
    pub(super) team: String,
    teams: RefCell<HashMap<String, Rc<Team>>>,
    /// Held while a label is looked for and made, so that two tasks do not both make it.
    pub(super) labels: tokio::sync::Mutex<HashMap<(String, String), String>>,
}

#[derive(Deserialize)]
pub(super) struct Team {
    pub id: String,
    pub name: String,
    pub states: Page<State>,
}

#[derive(Deserialize)]
pub(super) struct State {
    pub id: String,
    pub name: String,
    pub r#type: String,
    pub position: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page<T> {
    pub nodes: Vec<T>,
    #[serde(default)]
    page_info: PageInfo,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl Linear {
    pub fn connect(config: &ProviderConfig, cancel: &CancellationToken) -> Result<Self> {
        let team = config.project_key("Linear", "team")?;
        let variable = config.api_token_env.as_deref().unwrap_or("LINEAR_API_KEY");
        let key = web::token_in(variable)?.ok_or_else(|| {
            Error::usage("there is no Linear key")
                .hint(format!("set `{variable}` to a personal API key"))
        })?;
        let api =
            web::address_in("LINEAR_API_URL")?.unwrap_or_else(|| API.parse().expect("it is a URL"));
        // Linear refuses a personal key that comes as a bearer's.
        let scheme = if key.starts_with("lin_oauth_") { "Bearer " } else { "" };
        Ok(Self {
            http: web::client(&api)?,
            service: Service::new("Linear", cancel),
            api,
            authorization: format!("{scheme}{key}"),
            variable: variable.to_owned(),
            team,
            teams: RefCell::default(),
            labels: Default::default(),
        })
    }

    /// The value at `path` in the data, or `None` if Linear has no such thing. A mutation is sent once.
    pub(super) async fn look_up<T: DeserializeOwned>(
        &self,
        operation: &str,
        variables: Value,
        path: &str,
    ) -> Result<Option<T>> {
        let effect = if operation.starts_with("query") { Effect::Read } else { Effect::Write };
        let body = json!({"query": operation, "variables": variables});
        let send = async || {
            let request =
                self.http.post(self.api.clone()).header(AUTHORIZATION, &self.authorization);
            let mut reply = Reply::to(request.json(&body)).await?;
            if is_limited(&reply) && !reply.headers.contains_key(RETRY_AFTER) {
                reply.headers.insert(RETRY_AFTER, pause(&reply.headers).into());
            }
            Ok(reply)
        };
        let Reply { status, mut body, .. } =
            self.service.exchange(effect, send, is_limited).await?;
        // An error may come with any status, and beside data.
        let error = &body["errors"][0];
        let said = [&error["extensions"]["userPresentableMessage"], &error["message"]];
        let said = said.into_iter().find_map(Value::as_str).unwrap_or(status.as_str());
        if status == StatusCode::UNAUTHORIZED
            || error["extensions"]["code"] == "AUTHENTICATION_ERROR"
        {
            return Err(Error::usage(format!("Linear does not accept the key: {said}"))
                .hint(format!("set `{}` to a current personal API key", self.variable)));
        }
        if error["message"].as_str().is_some_and(|it| it.starts_with("Entity not found")) {
            return Ok(None);
        }
        if !error.is_null() || !status.is_success() {
            return Err(Error::failed(format!("Linear refused a request: {said}")));
        }
        let mut results = body["data"].as_object().into_iter().flatten();
        if results.any(|(_, result)| result["success"] == false) {
            return Err(Error::failed("Linear did not make the change, and gave no reason"));
        }
        let found = body.pointer_mut(&format!("/data{path}")).map(Value::take).unwrap_or_default();
        serde_path_to_error::deserialize(found).map(Some).map_err(|cause| {
            Error::failed(format!("`{}` did not answer as Linear does: {cause}", self.api))
        })
    }

    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        operation: &str,
        variables: Value,
        path: &str,
    ) -> Result<T> {
        let found = self.look_up(operation, variables, path).await?;
        found.ok_or_else(|| {
            Error::failed("Linear no longer has an issue, label or state that it had")
        })
    }

    /// The whole list at `path`.
    pub(super) async fn all<T: DeserializeOwned>(
        &self,
        operation: &str,
        variables: Value,
        path: &str,
    ) -> Result<Vec<T>> {
        let mut page = self.get(operation, variables.clone(), path).await?;
        self.complete(&mut page, operation, variables, path).await?;
        Ok(page.nodes)
    }

    /// Adds the pages that follow `page`.
    pub(super) async fn complete<T: DeserializeOwned>(
        &self,
        page: &mut Page<T>,
        operation: &str,
        mut variables: Value,
        path: &str,
    ) -> Result<()> {
        while page.page_info.has_next_page {
            let cursor = json!(page.page_info.end_cursor);
            if cursor == variables["after"] {
                return Err(Error::failed("Linear's list does not move on from one page"));
            }
            variables["after"] = cursor;
            let next: Page<T> = self.get(operation, variables.clone(), path).await?;
            page.nodes.extend(next.nodes);
            page.page_info = next.page_info;
        }
        Ok(())
    }

    pub(super) async fn team(&self, key: &str) -> Result<Rc<Team>> {
        if let Some(team) = self.teams.borrow().get(key) {
            return Ok(team.clone());
        }
        let mut found: Vec<Team> = self.get(TEAM, json!({"key": key}), "/teams/nodes").await?;
        let team = Rc::new(found.pop().ok_or_else(|| {
            Error::usage(format!("Linear has no team `{key}` that the key can see"))
                .hint("set `provider.project` to the start of the team's issue keys, such as `ENG`")
        })?);
        self.teams.borrow_mut().insert(key.to_owned(), team.clone());
        Ok(team)
    }
}

fn is_limited(reply: &Reply) -> bool {
    reply.is_limited() || reply.body["errors"][0]["extensions"]["code"] == "RATELIMITED"
}

/// Seconds to wait. Linear gives the time of a limit's reset in milliseconds.
fn pause(headers: &HeaderMap) -> i64 {
    let number = |name: String| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let resets = ["requests", "complexity", "endpoint-requests"]
        .map(|limit| number(format!("x-ratelimit-{limit}-reset")));
    let left = resets
        .into_iter()
        .flatten()
        .min()
        .map(|at| (at - Timestamp::now().as_millisecond()) / 1000);
    left.map_or(LONGEST_PAUSE, |left| left.clamp(0, LONGEST_PAUSE))
}
