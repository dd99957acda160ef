//! The connection to one repository on GitHub: batching, pacing, paging and errors.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Instant;

use indexmap::IndexSet;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use wade_graph::CancellationToken;

use super::Location;
use super::mentions::Mentions;
use super::operation::{Operation, items};
use super::pace::Pace;
use super::refusal::{PERMISSIONS, Refusal, TOO_HEAVY};
use super::transport::{OnTimeout, Transport};
use crate::batcher::Batcher;
use crate::error::{Cause, Context, Error, Result};
use crate::forge::Author;
use crate::forge::remembered::{LIFETIME, Remembered};
use crate::text;
use crate::web::{self, Effect};

/// Enough for a batch of fifty tasks and their parents, and far below GitHub's node limit.
const READS_PER_REQUEST: usize = 110;
const WRITES_PER_REQUEST: usize = 10;
const SMALLEST_PAGE: usize = 25;
/// Fields that a token may be refused in part, and whose readers do without that part.
const DISPENSABLE: [&str; 5] =
    ["statusCheckRollup", "checkSuites", "timelineItems", "mentionedBy", "rules"];
/// The key under which a result lists those of them that it was refused.
pub(super) const REFUSED: &str = "refused";

pub struct Github {
    pub(super) location: Location,
    pub(super) transport: Transport,
    reads: Batcher<Operation, Value>,
    writes: Batcher<Operation, Value>,
    /// The most operations that a request may have since one proved too heavy, and when that was.
    bearable: Cell<Option<(usize, Instant)>>,
    pace: RefCell<Pace>,
    /// The optional fields that this GitHub has refused.
    pub(super) lacking: RefCell<HashSet<&'static str>>,
    pub(super) mentions: RefCell<Mentions>,
    /// The repository's id and its labels' ids, by lowercase name, as far as they are known.
    pub(super) repository_id: RefCell<Option<String>>,
    pub(super) labels: tokio::sync::Mutex<HashMap<String, String>>,
    pub(super) participants: Remembered<Vec<Author>>,
    /// By login: whether they may push, unless GitHub would not say.
    pub(super) rights: RefCell<HashMap<String, Rc<Remembered<Option<bool>>>>>,
}

impl Github {
    /// Finds the token. Nothing is sent yet.
    pub async fn connect(location: Location, cancel: &CancellationToken) -> Result<Self> {
        Ok(Self {
            transport: Transport::new(&location, cancel).await?,
            location,
            reads: Batcher::new(READS_PER_REQUEST),
            writes: Batcher::new(WRITES_PER_REQUEST),
            bearable: Cell::default(),
            pace: RefCell::default(),
            lacking: RefCell::default(),
            mentions: RefCell::default(),
            repository_id: RefCell::default(),
            labels: Default::default(),
            participants: Remembered::default(),
            rights: RefCell::default(),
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
        let send = async |queries: &[Operation]| self.send(Effect::Read, queries).await;
        let result = self.reads.submit_repeatable(query, send).await?;
        if let Some(id) = result["id"].as_str() {
            self.repository_id.replace(Some(id.to_owned()));
        }
        Ok(result)
    }

    /// Reads in a request of its own, for a query that GitHub may refuse as a whole.
    pub(super) async fn read_alone(&self, query: Operation) -> Result<Value> {
        self.send(Effect::Read, &[query]).await.remove(0)
    }

    /// Reads every page of the connection at `pointer`. The query takes `$page` and `$after`, and asks for
    /// `pageInfo { hasNextPage endCursor }`.
    pub(super) async fn read_pages(&self, query: Operation, pointer: &str) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        let (mut after, mut size) = (Value::Null, 100);
        loop {
            let next = query.clone().with("page", "Int!", size).with("after", "String", &after);
            let page = match self.read(next).await {
                Err(error) if error.is(Cause::Transient) && size > SMALLEST_PAGE => {
                    size = SMALLEST_PAGE;
                    continue;
                }
                page => page?,
            };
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
        let send = async |mutations: &[Operation]| self.send(Effect::Write, mutations).await;
        self.writes.submit(mutation, send).await
    }

    /// Sends a mutation that may safely happen twice.
    pub(super) async fn write_repeatable(&self, mutation: Operation) -> Result<Value> {
        web::repeatable(async || self.write(mutation.clone()).await).await
    }

    pub(super) async fn repository_id(&self) -> Result<String> {
        let known = self.repository_id.borrow().clone();
        match known {
            Some(id) => Ok(id),
            None => Ok(web::text(&self.read(self.in_repository("")).await?["id"])),
        }
    }

    /// Sends `operations` in as few requests as GitHub bears.
    async fn send(&self, effect: Effect, operations: &[Operation]) -> Vec<Result<Value>> {
        let mut results = Vec::new();
        while results.len() < operations.len() {
            let rest = &operations[results.len()..];
            let bearable = self.bearable.get().filter(|(_, since)| since.elapsed() < LIFETIME);
            let some = &rest[..bearable.map_or(rest.len(), |(most, _)| most.min(rest.len()))];
            let body = match self.request(effect, some).await {
                Ok(body) => body,
                Err(error) => {
                    // What fails alone did not fail for its company.
                    if some.len() == 1 {
                        self.bearable.set(None);
                    }
                    results.resize(operations.len(), Err(error));
                    break;
                }
            };
            let mut errors = web::entries(&body["errors"]);
            if some.len() > 1 && errors.any(|error| error["type"] == TOO_HEAVY) {
                self.bearable.set(Some((some.len() / 2, Instant::now())));
                if effect == Effect::Read {
                    continue;
                }
            }
            results
                .extend((0..some.len()).map(|at| self.result_of(&body, &format!("f{at}"), effect)));
        }
        results
    }

    async fn request(&self, effect: Effect, operations: &[Operation]) -> Result<Value> {
        if effect == Effect::Read {
            let on_timeout =
                if operations.len() > 1 { OnTimeout::Report } else { OnTimeout::Retry };
            let body = Operation::join("query", operations);
            return self.transport.graphql(effect, &body, on_timeout).await;
        }
        self.mentions.take();
        self.keep_pace(operations).await?;
        self.transport
            .graphql(effect, &Operation::join("mutation", operations), OnTimeout::Retry)
            .await
    }

    async fn keep_pace(&self, mutations: &[Operation]) -> Result<()> {
        let creating = mutations.iter().filter(|it| it.creates).count();
        let free_at = self.pace.borrow().free_at(creating, Instant::now());
        self.transport.service.wait_until(free_at).await?;
        self.pace.borrow_mut().record(creating, Instant::now());
        Ok(())
    }

    /// The part of a reply that belongs to one operation. Errors come with HTTP 200.
    fn result_of(&self, body: &Value, alias: &str, effect: Effect) -> Result<Value> {
        let data = &body["data"][alias];
        let errors = web::entries(&body["errors"]);
        let errors = errors.filter(|error| {
            error["path"][0] == alias || (data.is_null() && body["data"].get(alias).is_none())
        });
        // An item of the repository that does not exist is null. Any other gap is a failure.
        let is_absence = |error: &Value| {
            effect == Effect::Read
                && error["type"] == "NOT_FOUND"
                && error["path"].as_array().is_some_and(|path| path.len() == 2)
        };
        let mut errors: Vec<_> = errors.filter(|error| !is_absence(error)).collect();
        let gaps: Vec<_> = errors.iter().filter_map(|error| gap(error)).collect();
        if data.is_object() && !gaps.is_empty() && gaps.len() == errors.len() {
            let mut data = data.clone();
            data[REFUSED] = gaps.into();
            return Ok(data);
        }
        // A list has no room to say so.
        errors.retain(|error| !data.is_array() || gap(error).is_none());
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
                self.transport.service.hold_off();
                refused().cause(Cause::Transient)
            }
            Refusal::Breakdown | Refusal::TooHeavy => {
                Error::failed(format!("GitHub failed: {said}")).cause(Cause::Transient)
            }
            Refusal::BaseMoved => refused().cause(Cause::BaseMoved),
            Refusal::NoDrafts => refused().cause(Cause::NoDrafts),
            _ => refused(),
        };
        Err(error.with_source(refusal))
    }
}

/// The dispensable field in which the token was refused something, if that is all that `error` says.
fn gap(error: &Value) -> Option<&'static str> {
    let path = error["path"].as_array().filter(|_| error["type"] == "FORBIDDEN")?;
    DISPENSABLE.into_iter().find(|field| path.iter().any(|part| part == field))
}

pub(super) fn parse<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(value).could_not("understand GitHub's reply")
}
