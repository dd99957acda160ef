//! What every web service needs: timeouts, retries, rate limits, and writes that happen once.

use std::cell::Cell;
use std::time::{Duration, Instant, SystemTime};

use http::{HeaderMap, StatusCode};
use serde_json::Value;
use tokio::time::sleep;
use url::{Host, Url};
use wade_graph::CancellationToken;

use crate::error::{Cause, Context, Error, Kind, Result};
use crate::process::Launch;
use crate::{text, wait};

/// GitHub gives up on a request after ten seconds, so one that takes this long is lost.
const TIMEOUT: Duration = Duration::from_secs(15);
/// The usual window of a rate limit.
const WINDOW: Duration = Duration::from_secs(60);
/// A longer wait for a rate limit pauses the run. A reset time is rounded, and clocks differ.
const LONGEST_WAIT: Duration = Duration::from_secs(65);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);
const TRIES: u32 = 3;
const LIMITED_TRIES: u32 = 4;

/// A client for the service at `url`. It honours `HTTPS_PROXY` and `NO_PROXY`.
pub fn client(url: &Url) -> Result<reqwest::Client> {
    #[expect(deprecated, reason = "the alternative, aws-lc, needs cmake to build")]
    rustls::crypto::ring::default_provider().install_default().ok();

    let mut builder = reqwest::Client::builder()
        .timeout(wait::limit("WADE_HTTP_TIMEOUT", TIMEOUT))
        .user_agent(concat!("wade/", env!("CARGO_PKG_VERSION")));
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    };
    if is_loopback && url.scheme() == "http" {
        // No proxy can reach it, and the system's certificates are slow to load.
        builder = builder.no_proxy().tls_certs_only([]);
    }
    builder.build().could_not("set up HTTPS")
}

/// A variable that is set to more than spaces.
pub fn value_of(variable: &str) -> Option<String> {
    let value = std::env::var(variable).ok()?.trim().to_owned();
    if value.is_empty() { None } else { Some(value) }
}

/// A service's address from the environment. One with no scheme is taken for HTTPS.
pub fn address_in(variable: &str) -> Result<Option<Url>> {
    let Some(address) = value_of(variable) else { return Ok(None) };
    let scheme = if address.contains("://") { "" } else { "https://" };
    match Url::parse(&format!("{scheme}{}", address.trim_end_matches('/'))) {
        Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(Some(url)),
        _ => Err(Error::usage(format!("`{variable}` is not a web address: {address}"))),
    }
}

/// A token from the environment, without the line ending that pasting brings.
pub fn token_in(variable: &str) -> Result<Option<String>> {
    let Some(token) = value_of(variable) else { return Ok(None) };
    if token.bytes().all(|byte| byte.is_ascii_graphic()) {
        crate::secrets::remember(&token, &format!("the value of `{variable}`"));
        return Ok(Some(token));
    }
    Err(Error::usage(format!("`{variable}` holds spaces or other characters that no token has")))
}

/// The token that a service's own program prints. `what` names it in a finding.
pub async fn token_from(program: Launch, what: &str) -> Option<String> {
    let output = program.capture(1 << 16).await.ok().filter(|output| output.exit.success())?;
    let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    let is_token = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    is_token.then_some(token).inspect(|token| crate::secrets::remember(token, what))
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// What is not JSON is a string, so that a login page cannot pass for an empty answer.
    pub body: Value,
}

impl Reply {
    /// Sends a request once. The error is why no reply came.
    pub async fn to(request: reqwest::RequestBuilder) -> Result<Self, String> {
        Self::of(request.send().await.map_err(root_cause)?).await
    }

    pub async fn of(response: reqwest::Response) -> Result<Self, String> {
        let (status, headers) = (response.status(), response.headers().clone());
        let bytes = response.bytes().await.map_err(root_cause)?;
        let as_text = |_| match bytes.trim_ascii() {
            [] => Value::Null,
            text => String::from_utf8_lossy(text).into(),
        };
        Ok(Self { status, headers, body: serde_json::from_slice(&bytes).unwrap_or_else(as_text) })
    }

    /// Like [`Reply::to`] for a long text, of which it keeps the last `limit` bytes.
    pub async fn end_of(request: reqwest::RequestBuilder, limit: usize) -> Result<Self, String> {
        let mut response = request.timeout(DOWNLOAD_TIMEOUT).send().await.map_err(root_cause)?;
        let mut end = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(root_cause)? {
            end.extend_from_slice(&chunk);
            if end.len() > 2 * limit {
                end.drain(..end.len() - limit);
            }
        }
        let body = text::end_of(&String::from_utf8_lossy(&end), limit).into();
        Ok(Self { status: response.status(), headers: response.headers().clone(), body })
    }

    /// The text of a success, or nothing.
    pub fn text(&self) -> String {
        if self.status.is_success() { text(&self.body) } else { String::new() }
    }

    /// Whether it is a rate limit, for a service that says so in the usual way.
    pub fn is_limited(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
    }

    fn number(&self, header: &str) -> Option<u64> {
        self.headers.get(header)?.to_str().ok()?.trim().parse().ok()
    }

    /// How long a rate-limited reply asks the client to wait.
    fn wait(&self) -> Duration {
        if let Some(seconds) = self.number("retry-after") {
            return Duration::from_secs(seconds);
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        match (self.number("x-ratelimit-reset"), self.number("x-ratelimit-remaining")) {
            (Some(reset), None | Some(0)) => {
                Duration::from_secs(reset).saturating_sub(now) + Duration::from_millis(100)
            }
            _ => WINDOW,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Safe to send again.
    Read,
    /// Sent once. See [`exactly_once`].
    Write,
}

/// One service's rate limit, which holds for all its requests.
pub struct Service {
    name: &'static str,
    not_before: Cell<Instant>,
    cancel: CancellationToken,
}

impl Service {
    pub fn new(name: &'static str, cancel: &CancellationToken) -> Self {
        Self { name, not_before: Cell::new(Instant::now()), cancel: cancel.clone() }
    }

    /// Delays every request, for a limit that does not say how long it lasts.
    pub fn hold_off(&self) {
        self.hold_for(WINDOW);
    }

    fn hold_for(&self, wait: Duration) {
        let until = Instant::now() + wait.min(Duration::from_secs(24 * 3600));
        self.not_before.set(self.not_before.get().max(until));
    }

    /// Sleeps for a short wait, and pauses the run for a long one.
    pub async fn wait_until(&self, moment: Instant) -> Result<()> {
        let wait = moment.saturating_duration_since(Instant::now());
        if wait > LONGEST_WAIT {
            let minutes = text::count(wait.as_secs().div_ceil(60) as usize, "minute");
            return Err(Error::paused(format!(
                "{}'s rate limit is reached for {minutes}",
                self.name
            ))
            .hint("run the same command again then")
            .retry_in(wait));
        }
        if wait.is_zero() {
            return Ok(());
        }
        wait::sleep(wait, &self.cancel).await
    }

    /// Sends a request until it has a reply that is neither a rate limit nor a server's failure.
    ///
    /// `send` fails with the reason if no reply came.
    pub async fn exchange(
        &self,
        effect: Effect,
        send: impl AsyncFn() -> Result<Reply, String>,
        is_limited: fn(&Reply) -> bool,
    ) -> Result<Reply> {
        let (mut failures, mut limits) = (0, 0);
        loop {
            while self.not_before.get() > Instant::now() {
                self.wait_until(self.not_before.get()).await?;
            }
            let sent = self.cancel.run_until_cancelled(send()).await;
            let why = match sent.ok_or_else(Error::interrupted)? {
                // A request that was limited had no effect, so even a write may be sent again.
                Ok(reply) if is_limited(&reply) => {
                    limits += 1;
                    let wait = if limits < LIMITED_TRIES { reply.wait() } else { WINDOW * 2 };
                    self.hold_for(wait);
                    continue;
                }
                Ok(reply) if reply.status.is_server_error() => format!("answered {}", reply.status),
                Ok(reply) => return Ok(reply),
                Err(why) => format!("did not answer: {why}"),
            };
            failures += 1;
            if effect == Effect::Write || failures == TRIES {
                return Err(Error::failed(format!("{} {why}", self.name))
                    .hint("check the network, the proxy and the service's status")
                    .cause(Cause::Transient));
            }
            sleep(backoff(failures)).await;
        }
    }
}

fn backoff(failures: u32) -> Duration {
    Duration::from_millis(100) * 3u32.pow(failures)
}

/// The innermost cause of a failed request, which is the one that says what to fix.
pub fn root_cause(error: impl std::error::Error) -> String {
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// Makes a write whose reply may be lost. After any failure it asks `look` whether the write
/// happened all the same, and only then tries again.
pub async fn exactly_once<T>(
    write: impl AsyncFn() -> Result<T>,
    look: impl AsyncFn() -> Result<Option<T>>,
) -> Result<T> {
    let mut failures = 0;
    loop {
        let error = match write().await {
            Err(error) if error.kind == Kind::Failed => error,
            result => return result,
        };
        failures += 1;
        if error.is(Cause::Transient) {
            sleep(backoff(failures)).await;
        }
        if let Some(found) = look().await? {
            return Ok(found);
        }
        if !error.is(Cause::Transient) || failures == TRIES {
            return Err(error);
        }
    }
}

/// Makes a write that does no harm if it happens twice.
pub async fn repeatable<T>(write: impl AsyncFn() -> Result<T>) -> Result<T> {
    exactly_once(write, async || Ok(None)).await
}

/// A text field of a reply, empty if it is missing.
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// A list in a reply, empty if it is missing.
pub fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
