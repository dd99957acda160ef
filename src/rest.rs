//! A JSON API over HTTP: its token, its pages, its errors, and its lag behind git.

use std::cell::Cell;
use std::time::{Duration, Instant};

use http::header::{AUTHORIZATION, LINK};
use http::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Semaphore;
use url::Url;
use wade_graph::CancellationToken;

use crate::error::{Error, Result};
use crate::text;
use crate::web::{self, Effect, Reply, Service};

/// A small server should not meet a whole batch at once.
const AT_ONCE: usize = 8;
/// How long a service may take to notice a push, or to finish a check of its own.
const LAG: Duration = Duration::from_secs(20);

pub type Query<'a> = &'a [(&'a str, &'a str)];

/// Where an API is, and how to be let in.
pub struct Endpoint {
    /// The service, such as `GitLab`.
    pub name: &'static str,
    /// Paths are added to this, which ends in no slash.
    pub url: Url,
    pub authorization: String,
    /// What to do about a token that is refused.
    pub advice: String,
    /// The parameter that asks for the largest pages, and its value.
    pub page_size: (&'static str, &'static str),
}

pub struct Rest {
    endpoint: Endpoint,
    http: reqwest::Client,
    service: Service,
    slots: Semaphore,
    writes: Cell<u64>,
}

/// `part` as one segment of a path.
pub fn segment(part: &str) -> String {
    // A form spells a space as a plus, which a path would keep.
    url::form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>().replace('+', "%20")
}

impl Rest {
    pub fn new(endpoint: Endpoint, cancel: &CancellationToken) -> Result<Self> {
        Ok(Self {
            http: web::client(&endpoint.url)?,
            service: Service::new(endpoint.name, cancel),
            endpoint,
            slots: Semaphore::new(AT_ONCE),
            writes: Cell::new(0),
        })
    }

    /// Changes with every write, after which what was read earlier may be out of date.
    pub fn writes(&self) -> u64 {
        self.writes.get()
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: Query<'_>) -> Result<T> {
        self.accept(self.read(path, query).await?)
    }

    /// `None` for what is not there, which to a service includes what the token may not see.
    pub async fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let reply = self.read(path, &[]).await?;
        if reply.status == StatusCode::NOT_FOUND { Ok(None) } else { self.accept(reply) }
    }

    /// One page of a list, counted from 1, and whether another follows.
    pub async fn page<T: DeserializeOwned>(
        &self,
        path: &str,
        query: Query<'_>,
        number: usize,
    ) -> Result<(T, bool)> {
        let number = number.to_string();
        let query = [query, &[self.endpoint.page_size, ("page", &number)]].concat();
        let reply = self.read(path, &query).await?;
        // Its address is not followed: behind a proxy it often names another host.
        let links = reply.headers.get(LINK).and_then(|links| links.to_str().ok());
        let has_next = links.is_some_and(|links| links.contains("rel=\"next\""));
        Ok((self.accept(reply)?, has_next))
    }

    /// A whole list.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, query: Query<'_>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for number in 1.. {
            let (page, has_next): (Option<Vec<T>>, _) = self.page(path, query, number).await?;
            let page = page.unwrap_or_default();
            let is_last = page.is_empty() || !has_next;
            all.extend(page);
            if is_last {
                break;
            }
        }
        Ok(all)
    }

    /// The last `limit` bytes of a text, or nothing if it cannot be had.
    pub async fn end_of_text(&self, path: &str, limit: usize) -> Result<String> {
        let url = self.url(path, &[]);
        let send = async || Reply::end_of(self.request(Method::GET, &url), limit).await;
        Ok(self.service.exchange(Effect::Read, send, Reply::is_limited).await?.text())
    }

    /// Sends a write once, which must succeed.
    pub async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T> {
        self.accept(self.send(method, path, body).await?)
    }

    /// Like [`Rest::write`], where the answer is of no interest.
    pub async fn change(&self, method: Method, path: &str, body: &Value) -> Result<()> {
        self.write::<Value>(method, path, body).await.map(drop)
    }

    /// Sends a write once, and leaves it to the caller to judge the status.
    pub async fn send(&self, method: Method, path: &str, body: &Value) -> Result<Reply> {
        let reply = self.exchange(method, self.url(path, &[]), Some(body)).await;
        self.writes.set(self.writes.get() + 1);
        reply
    }

    /// Like [`Rest::send`], and again for a while if it was refused only for coming too early.
    pub async fn send_patiently(
        &self,
        method: Method,
        path: &str,
        body: &Value,
        is_early: impl AsyncFn(&Reply) -> bool,
    ) -> Result<Reply> {
        let (started, mut pause) = (Instant::now(), Duration::from_millis(200));
        loop {
            let reply = self.send(method.clone(), path, body).await?;
            if reply.status.is_success() || started.elapsed() > LAG || !is_early(&reply).await {
                return Ok(reply);
            }
            self.service.wait_until(Instant::now() + pause).await?;
            pause = pause.mul_f64(1.5);
        }
    }

    /// Leaves it to the caller to judge the status.
    pub async fn read(&self, path: &str, query: Query<'_>) -> Result<Reply> {
        self.exchange(Method::GET, self.url(path, query), None).await
    }

    /// The body of a success, or the error that a reply stands for.
    pub fn accept<T: DeserializeOwned>(&self, reply: Reply) -> Result<T> {
        let Endpoint { name, url, advice, .. } = &self.endpoint;
        let (host, said) = (url.authority(), complaint(&reply));
        match reply.status {
            status if status.is_success() => {
                serde_path_to_error::deserialize(reply.body).map_err(|cause| {
                    Error::failed(format!("`{url}` did not answer as {name} does: {cause}"))
                })
            }
            StatusCode::UNAUTHORIZED => {
                Err(Error::usage(format!("{name} at {host} does not accept the token"))
                    .hint(advice))
            }
            StatusCode::FORBIDDEN => {
                Err(Error::failed(format!("{name} does not allow the token that: {said}"))
                    .hint(advice))
            }
            status => Err(Error::failed(format!("{name} answered {}: {said}", status.as_u16()))),
        }
    }

    fn url(&self, path: &str, query: Query<'_>) -> Url {
        let mut url = self.endpoint.url.clone();
        url.set_path(&format!("{}/{path}", self.endpoint.url.path().trim_end_matches('/')));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    /// reqwest drops this header when a redirect leads to another host or port.
    fn request(&self, method: Method, url: &Url) -> reqwest::RequestBuilder {
        self.http.request(method, url.clone()).header(AUTHORIZATION, &self.endpoint.authorization)
    }

    async fn exchange(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Reply> {
        let _slot = self.slots.acquire().await;
        let was_redirected = Cell::new(false);
        let send = async || {
            let mut request = self.request(method.clone(), &url);
            if let Some(body) = body {
                request = request.json(body);
            }
            let response = request.send().await.map_err(web::root_cause)?;
            was_redirected.set(*response.url() != url);
            Reply::of(response).await
        };
        let effect = if body.is_some() { Effect::Write } else { Effect::Read };
        let reply = self.service.exchange(effect, send, Reply::is_limited).await?;
        // Most redirects turn a write into a read, which then succeeds.
        if effect == Effect::Write && was_redirected.get() {
            let name = self.endpoint.name;
            return Err(Error::failed(format!(
                "{name} redirects `{url}`, so nothing can be written there"
            ))
            .hint("give the remote, or the API's variable, its present address"));
        }
        Ok(reply)
    }
}

/// What a refusal says, in whichever shape.
pub fn complaint(reply: &Reply) -> String {
    let fields = ["message", "error_description", "error"].map(|field| &reply.body[field]);
    let said = match fields.into_iter().find(|said| !said.is_null()).unwrap_or(&reply.body) {
        Value::Null => reply.status.canonical_reason().unwrap_or_default().to_owned(),
        Value::String(words) => words.clone(),
        other => other.to_string(),
    };
    text::start_of(&said, 300)
}
