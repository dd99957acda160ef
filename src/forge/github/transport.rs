//! Single requests to GitHub's two APIs, with the token and the rate limit that they share.

use std::cell::RefCell;

use http::StatusCode;
use octocrab::Octocrab;
use serde_json::{Value, json};
use url::Url;
use wade_graph::CancellationToken;

use super::Location;
use super::refusal::{PERMISSIONS, Refusal, TOO_HEAVY};
use crate::error::{Error, Result};
use crate::text;
use crate::web::{self, Effect, Reply, Service};

pub(super) struct Transport {
    pub service: Service,
    location: Location,
    client: reqwest::Client,
    graphql: Url,
    token: RefCell<String>,
}

/// What to make of GitHub giving up on a query, as it does after ten seconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnTimeout {
    Retry,
    /// The caller can ask for less.
    Report,
}

impl Transport {
    pub async fn new(location: &Location, cancel: &CancellationToken) -> Result<Self> {
        let graphql = location.graphql_url()?;
        Ok(Self {
            token: location.token().await?.into(),
            service: Service::new("GitHub", cancel),
            location: location.clone(),
            client: web::client(&graphql)?,
            graphql,
        })
    }

    /// Posts a GraphQL request, and returns the whole reply. Its errors come with HTTP 200.
    pub async fn graphql(
        &self,
        effect: Effect,
        body: &Value,
        on_timeout: OnTimeout,
    ) -> Result<Value> {
        let url = self.graphql.as_str().trim_end_matches('/');
        let (base, route) = url.rsplit_once('/').expect("a URL has a slash");
        let send = async || {
            // octocrab's own `graphql` drops partial data, the headers and each error's type.
            let octocrab = self.octocrab(base).map_err(web::root_cause)?;
            let response =
                octocrab._post(format!("/{route}"), Some(body)).await.map_err(web::root_cause)?;
            let (status, headers) = (response.status(), response.headers().clone());
            let text = octocrab.body_to_string(response).await.map_err(web::root_cause)?;
            let reply =
                Reply { status, headers, body: serde_json::from_str(&text).unwrap_or_default() };
            if on_timeout == OnTimeout::Report && matches!(reply.status.as_u16(), 502 | 504) {
                let error = json!({"type": TOO_HEAVY, "message": reply.status.to_string()});
                let body = json!({"errors": [error]});
                return Ok(Reply { status: StatusCode::OK, body, ..reply });
            }
            Ok(reply)
        };
        let reply = self.exchange(effect, send).await?;
        let said = message(&reply);
        match reply.status {
            StatusCode::OK if reply.body.is_object() => Ok(reply.body),
            StatusCode::FORBIDDEN => {
                let name = self.location.full_name();
                let error = Error::usage(format!("GitHub refused access to {name}: {said}"));
                Err(error.hint(PERMISSIONS).with_source(Refusal::of("FORBIDDEN", &said)))
            }
            status => Err(Error::failed(format!("GitHub answered {status}: {said}"))
                .hint("check `GITHUB_GRAPHQL_URL` and the proxy")),
        }
    }

    /// Reads `path` of the repository through REST. The caller judges the status.
    pub async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Reply> {
        self.exchange(Effect::Read, async || Reply::to(self.rest(path, query)).await).await
    }

    /// The last `limit` bytes of the text at `path`, or nothing if it cannot be had.
    pub async fn end_of_text(&self, path: &[&str], limit: usize) -> Result<String> {
        // The token does not follow the redirect to another host.
        let send = async || Reply::end_of(self.rest(path, &[]), limit).await;
        Ok(self.exchange(Effect::Read, send).await?.text())
    }

    fn octocrab(&self, base: &str) -> octocrab::Result<Octocrab> {
        let builder =
            Octocrab::builder().base_uri(base)?.personal_token(self.token.borrow().clone());
        builder.build_with_reqwest(self.client.clone())
    }

    /// REST stands beside GraphQL, and an Enterprise Server has it under `/api/v3`.
    fn rest(&self, path: &[&str], query: &[(&str, &str)]) -> reqwest::RequestBuilder {
        let mut url = self.graphql.clone();
        let version = url.path().trim_end_matches('/').ends_with("/api/graphql").then_some("v3");
        let repository = ["repos", &self.location.owner, &self.location.name];
        let mut segments = url.path_segments_mut().expect("the URL has a host");
        segments.pop_if_empty().pop().extend(version).extend(repository).extend(path);
        drop(segments);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.client.get(url).bearer_auth(&*self.token.borrow())
    }

    /// A token can expire during a run, and `gh` may have a newer one.
    async fn exchange(
        &self,
        effect: Effect,
        send: impl AsyncFn() -> Result<Reply, String>,
    ) -> Result<Reply> {
        let sent = self.token.borrow().clone();
        let mut reply = self.service.exchange(effect, &send, is_limited).await?;
        if reply.status == StatusCode::UNAUTHORIZED
            && let Ok(fresh) = self.location.token().await
            && fresh != sent
        {
            self.token.replace(fresh);
            reply = self.service.exchange(effect, &send, is_limited).await?;
        }
        if reply.status == StatusCode::UNAUTHORIZED {
            return Err(Error::usage(format!("GitHub refused the token: {}", message(&reply)))
                .hint("renew `GH_TOKEN`, or log in again with `gh auth login`"));
        }
        Ok(reply)
    }
}

fn message(reply: &Reply) -> String {
    text::start_of(reply.body["message"].as_str().unwrap_or("no reason given"), 300)
}

fn is_limited(reply: &Reply) -> bool {
    let says_so = |it: &Value| it["message"].as_str().is_some_and(|it| it.contains("rate limit"));
    let is_limit = |error: &Value| {
        says_so(error) || error["type"].as_str().is_some_and(|kind| kind.starts_with("RATE_LIMIT"))
    };
    let mut errors = web::entries(&reply.body["errors"]);
    match reply.status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => reply.headers.contains_key("retry-after") || says_so(&reply.body),
        _ => reply.body["data"].is_null() && (says_so(&reply.body) || errors.any(is_limit)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secondary_limit_may_come_with_status_200() {
        let limits =
            |body| is_limited(&Reply { status: StatusCode::OK, headers: Default::default(), body });
        let said = json!({"message": "You have exceeded a secondary rate limit."});
        assert!(limits(said.clone()) && limits(json!({"errors": [said]})));
        assert!(!limits(json!({"errors": [{"message": "Something went wrong"}]})));
    }
}
