//! The connection to one repository on GitHub: batching, pacing, paging and errors.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Instant;

use http::StatusCode;
use indexmap::IndexSet;
use octocrab::Octocrab;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use wade_graph::CancellationToken;

use super::Location;
use super::mentions::Mentions;
use super::operation::{Operation, items};
use super::pace::Pace;
use super::refusal::Refusal;
use crate::batcher::Batcher;
use crate::error::{Cause, Context, Error, Result};
use crate::text;
use crate::web::{self, Effect, Reply, Service};

/// Enough for a batch of fifty tasks and their parents, and far below GitHub's node limit.
const READS_PER_REQUEST: usize = 110;
const WRITES_PER_REQUEST: usize = 10;

pub struct Github {
    pub(super) location: Location,
    octocrab: Octocrab,
    /// The last part of the GraphQL endpoint's path.
    route: String,
    service: Service,
    reads: Batcher<Operation, Value>,
    writes: Batcher<Operation, Value>,
    pace: RefCell<Pace>,
    /// The optional fields that this GitHub has refused.
    pub(super) lacking: RefCell<HashSet<&'static str>>,
    pub(super) mentions: RefCell<Mentions>,
    /// The repository's id and its labels' ids, by lowercase name, as far as they are known.
    pub(super) repository_id: RefCell<Option<String>>,
    pub(super) labels: tokio::sync::Mutex<HashMap<String, String>>,
}

impl Github {
    /// Finds the token. Nothing is sent yet.
    pub async fn connect(location: Location, cancel: &CancellationToken) -> Result<Self> {
        let (url, token) = (location.graphql_url()?, location.token().await?);
        let (base, route) =
            url.as_str().trim_end_matches('/').rsplit_once('/').expect("a URL has a slash");
        let builder = Octocrab::builder().base_uri(base).could_not(format_args!("use `{url}`"))?;
        let octocrab = builder
            .personal_token(token)
            .build_with_reqwest(web::client(&url)?)
            .could_not("set up the GitHub client")?;
        Ok(Self {
            location,
            octocrab,
            route: format!("/{route}"),
            service: Service::new("GitHub", cancel),
            reads: Batcher::new(READS_PER_REQUEST),
            writes: Batcher::new(WRITES_PER_REQUEST),
            pace: RefCell::default(),
            lacking: RefCell::default(),
            mentions: RefCell::default(),
            repository_id: RefCell::default(),
            labels: Default::default(),
        })
    }

    /// A query for `selection` on this repository.
    pub(super) fn in_repository(&self, selection: &str) -> Operation {
        Operation::new(format!("repository(owner: $owner, name: $name) {{ id {selection} }}"))
            .with("owner", "String!", &self.location.owner)
            .with("name", "String!", &self.location.name)
    }

    /// The same, for a selection that names an issue or a pull request by `$number`.
    pub(super) fn numbered(&self, number: impl Serialize, selection: &str) -> Operation {
        self.in_repository(selection).with("number", "Int!", number)
    }

    /// Reads, together with whatever else is read at this moment. What does not exist is null.
    pub(super) async fn read(&self, query: Operation) -> Result<Value> {
        let result = self
            .reads
            .submit(query, async |queries| self.send(Effect::Read, queries).await)
            .await?;
        if let Some(id) = result["id"].as_str() {
            self.repository_id.replace(Some(id.to_owned()));
        }
        Ok(result)
    }

    /// Reads in a request of its own, for a query that GitHub may refuse as a whole.
    pub(super) async fn read_alone(&self, query: Operation) -> Result<Value> {
        self.send(Effect::Read, &[query]).await.remove(0)
    }

    /// Reads every page of the connection at `pointer`. The query takes `$after` and asks for
    /// `pageInfo { hasNextPage endCursor }`.
    pub(super) async fn read_pages(&self, query: Operation, pointer: &str) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        let mut after = Value::Null;
        loop {
            let page = self.read(query.clone().with("after", "String", &after)).await?;
            let connection = page.pointer(pointer).filter(|it| it.is_object());
            let connection = connection.ok_or_else(|| {
                Error::failed(format!("GitHub no longer has `{}`", pointer.trim_start_matches('/')))
            })?;
            all.extend(items(connection).cloned());
            if connection["pageInfo"]["hasNextPage"] != true {
                return Ok(all);
            }
            after = connection["pageInfo"]["endCursor"].clone();
        }
    }

    /// Sends a mutation once. Wrap it in [`web::exactly_once`] or [`web::repeatable`].
    pub(super) async fn write(&self, mutation: Operation) -> Result<Value> {
        self.writes
            .submit(mutation, async |mutations| self.send(Effect::Write, mutations).await)
            .await
    }

    /// Sends a mutation that may safely happen twice.
    pub(super) async fn write_repeatable(&self, mutation: Operation) -> Result<Value> {
        web::repeatable(async || self.write(mutation.clone()).await).await
    }

    pub(super) async fn repository_id(&self) -> Result<String> {
        let known = self.repository_id.borrow().clone();
        match known {
            Some(id) => Ok(id),
            None => Ok(super::operation::text(&self.read(self.in_repository("")).await?["id"])),
        }
    }

    async fn send(&self, effect: Effect, operations: &[Operation]) -> Vec<Result<Value>> {
        match self.request(effect, operations).await {
            Ok(body) => (0..operations.len())
                .map(|at| self.result_of(&body, &format!("f{at}"), effect))
                .collect(),
            Err(error) => vec![Err(error); operations.len()],
        }
    }

    async fn request(&self, effect: Effect, operations: &[Operation]) -> Result<Value> {
        if effect == Effect::Write {
            self.mentions.take();
            self.keep_pace(operations).await?;
        }
        let body =
            Operation::join(if effect == Effect::Write { "mutation" } else { "query" }, operations);
        // octocrab's own `graphql` drops partial data, the headers and each error's type.
        let send = async || {
            let response = self
                .octocrab
                ._post(self.route.as_str(), Some(&body))
                .await
                .map_err(web::root_cause)?;
            let (status, headers) = (response.status(), response.headers().clone());
            let text = self.octocrab.body_to_string(response).await.map_err(web::root_cause)?;
            Ok(Reply { status, headers, body: serde_json::from_str(&text).unwrap_or_default() })
        };
        let reply = self.service.exchange(effect, send, is_limited).await?;
        let said = text::start_of(reply.body["message"].as_str().unwrap_or("no reason given"), 300);
        match reply.status {
            StatusCode::OK if reply.body.is_object() => Ok(reply.body),
            StatusCode::UNAUTHORIZED => {
                Err(Error::usage(format!("GitHub refused the token: {said}"))
                    .hint("renew `GH_TOKEN`, or log in again with `gh auth login`"))
            }
            StatusCode::FORBIDDEN => Err(Error::usage(format!(
                "GitHub refused access to {}: {said}",
                self.location.full_name()
            ))
            .hint(PERMISSIONS)
            .with_source(Refusal::of("FORBIDDEN", &said))),
            status => Err(Error::failed(format!("GitHub answered {status}: {said}"))
                .hint("check `GITHUB_GRAPHQL_URL` and the proxy")),
        }
    }

    async fn keep_pace(&self, mutations: &[Operation]) -> Result<()> {
        let creating = mutations.iter().filter(|it| it.creates).count();
        let free_at = self.pace.borrow().free_at(creating, Instant::now());
        self.service.wait_until(free_at).await?;
        self.pace.borrow_mut().record(creating, Instant::now());
        Ok(())
    }

    /// The part of a reply that belongs to one operation. Errors come with HTTP 200.
    fn result_of(&self, body: &Value, alias: &str, effect: Effect) -> Result<Value> {
        let data = &body["data"][alias];
        let errors = body["errors"].as_array().into_iter().flatten();
        let errors = errors.filter(|error| {
            error["path"][0] == alias || (data.is_null() && body["data"].get(alias).is_none())
        });
        // An item of the repository that does not exist is null. Any other gap is a failure.
        let is_absence = |error: &Value| {
            effect == Effect::Read
                && error["type"] == "NOT_FOUND"
                && error["path"].as_array().is_some_and(|path| path.len() == 2)
        };
        let errors: Vec<_> = errors.filter(|error| !is_absence(error)).collect();
        let Some(error) = errors.first() else {
            return if data.is_null() {
                Err(Error::failed("GitHub's reply holds no data").cause(Cause::Transient))
            } else {
                Ok(data.clone())
            };
        };
        let said: IndexSet<_> = errors.iter().filter_map(|it| it["message"].as_str()).collect();
        let said = text::start_of(&Vec::from_iter(said).join("; "), 800);
        let refused = || Error::failed(format!("GitHub refused: {said}"));
        let refusal = Refusal::of(error["type"].as_str().unwrap_or_default(), &said);
        let error = match refusal {
            Refusal::NoRepository if effect == Effect::Read => {
                let Location { owner, name, host, .. } = &self.location;
                Error::usage(format!(
                    "{owner}/{name} does not exist on {host}, or the token cannot see it"
                ))
                .hint(PERMISSIONS)
            }
            Refusal::Forbidden | Refusal::OutOfScope => refused().hint(PERMISSIONS),
            // A limit that is reached halfway through a request.
            Refusal::RateLimit => Error::paused(format!("GitHub's rate limit is reached: {said}")),
            Refusal::TooQuick => {
                self.service.hold_off();
                refused().cause(Cause::Transient)
            }
            Refusal::Breakdown => {
                Error::failed(format!("GitHub failed: {said}")).cause(Cause::Transient)
            }
            Refusal::BaseMoved => refused().cause(Cause::BaseMoved),
            Refusal::NoDrafts => refused().cause(Cause::NoDrafts),
            _ => refused(),
        };
        Err(error.with_source(refusal))
    }
}

const PERMISSIONS: &str = "the token needs write access to contents, issues and pull requests";

fn is_limited(reply: &Reply) -> bool {
    let mut errors = reply.body["errors"].as_array().into_iter().flatten();
    match reply.status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => {
            reply.headers.contains_key("retry-after")
                || reply.body["message"].as_str().is_some_and(|it| it.contains("rate limit"))
        }
        _ => {
            reply.body["data"].is_null()
                && errors.any(|error| {
                    error["type"].as_str().is_some_and(|kind| kind.starts_with("RATE_LIMIT"))
                })
        }
    }
}

pub(super) fn parse<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(value).could_not("understand GitHub's reply")
}
