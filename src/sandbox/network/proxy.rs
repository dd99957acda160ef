//! An HTTP proxy for one child, on a loopback port of its own.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::task::AbortHandle;

use super::loopback::{PROXY_ADDRESS, PROXY_VARIABLES};
use super::upstream;
use crate::config::Host;
use crate::error::{Context, Result};
use crate::process::Launch;
use crate::sandbox::Refusal;

/// Variables that keep tools from calling home, which would be refused and look like a cause.
#[rustfmt::skip]
const QUIET: &[(&str, &str)] = &[
    ("DO_NOT_TRACK", "1"), ("NEXT_TELEMETRY_DISABLED", "1"), ("NUXT_TELEMETRY_DISABLED", "1"),
    ("ASTRO_TELEMETRY_DISABLED", "1"), ("STORYBOOK_DISABLE_TELEMETRY", "1"), ("NG_CLI_ANALYTICS", "false"),
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"), ("CHECKPOINT_DISABLE", "1"), ("SCARF_ANALYTICS", "false"),
];

type Reply = Response<Either<Incoming, Full<Bytes>>>;

/// Says why a request for a host may not go through.
pub type Gate = Box<dyn Fn(Host) -> BoxFuture<'static, Option<Refusal>> + Send + Sync>;

/// A gate for trusted code, which refuses nothing and tells `note` of each host.
pub fn open_gate(note: impl Fn(Host) + Send + Sync + 'static) -> Gate {
    Box::new(move |host| {
        note(host);
        Box::pin(async { None })
    })
}

/// Dropping it closes the port.
pub struct Proxy(AbortHandle);

impl Drop for Proxy {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Proxy {
    /// Serves a child that has no other way out, for as long as it runs, and returns the port.
    pub fn impose(launch: &mut Launch, gate: Gate) -> Result<u16> {
        let port = Self::serve(launch, gate)?;
        // These come before the usual ones, or before a proxy in the tool's own settings.
        #[rustfmt::skip]
        let particular = [
            "npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "PIP_PROXY",
            "CARGO_HTTP_PROXY",
        ];
        launch.command.envs(particular.map(|name| (name, url(port))));
        Ok(port)
    }

    /// Serves a trusted child, but for what the user's settings send another way.
    pub fn offer(launch: &mut Launch, gate: Gate) -> Result<Option<u16>> {
        upstream::can_follow_user().then(|| Self::serve(launch, gate)).transpose()
    }

    fn serve(launch: &mut Launch, gate: Gate) -> Result<u16> {
        let listen = || {
            let listener = TcpListener::bind((PROXY_ADDRESS, 0))?;
            listener.set_nonblocking(true)?;
            io::Result::Ok((listener.local_addr()?.port(), listener.try_into()?))
        };
        let (port, listener) = listen().could_not("start the sandbox's proxy")?;
        direct_to(launch, port);
        launch.keep(Self(tokio::spawn(accept(listener, Arc::new(gate))).abort_handle()));
        Ok(port)
    }
}

fn url(port: u16) -> String {
    format!("http://{PROXY_ADDRESS}:{port}")
}

fn direct_to(launch: &mut Launch, port: u16) {
    const JAVA: &str = "JAVA_TOOL_OPTIONS";
    let mut options = Vec::from_iter(launch.variable(JAVA));
    let command = &mut launch.command;
    command.envs(PROXY_VARIABLES.map(|name| (name, url(port))));
    command.envs(["NO_PROXY", "no_proxy"].map(|name| (name, "localhost,127.0.0.1,::1,0.0.0.0")));
    command.env("NODE_USE_ENV_PROXY", "1").envs(QUIET.iter().copied());

    // The JVM reads no proxy variable, and Maven heeds the JVM's properties only when told to.
    for scheme in ["http", "https"] {
        options.push(format!("-D{scheme}.proxyHost={PROXY_ADDRESS} -D{scheme}.proxyPort={port}"));
    }
    options.push("-Daether.connector.http.useSystemProperties=true".into());
    if cfg!(target_os = "macos") {
        // To Seatbelt, `::ffff:127.0.0.1` is not `localhost`.
        options.push("-Djava.net.preferIPv4Stack=true".into());
    }
    command.env(JAVA, options.join(" "));
}

async fn accept(listener: tokio::net::TcpListener, gate: Arc<Gate>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // wade is out of files, and a connection that ends will free some.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        stream.set_nodelay(true).ok();
        let gate = gate.clone();
        let service = service_fn(move |request| answer(request, gate.clone()));
        let server = hyper::server::conn::http1::Builder::new();
        tokio::spawn(server.serve_connection(TokioIo::new(stream), service).with_upgrades());
    }
}

async fn answer(request: Request<Incoming>, gate: Arc<Gate>) -> io::Result<Reply> {
    let (uri, is_tunnel) = (request.uri(), request.method() == Method::CONNECT);
    let name = uri.host().filter(|name| !name.contains('*'));
    let host = name.and_then(|it| format!("{it}:{}", uri.port_u16().unwrap_or(80)).parse().ok());
    let Some(host) = host.filter(|_| is_tunnel || uri.scheme_str() == Some("http")) else {
        return Ok(reply(
            StatusCode::BAD_REQUEST,
            "wade: this is a proxy, and needs a host".into(),
        ));
    };
    if let Some(refusal) = gate(Host::clone(&host)).await {
        return Ok(reply(StatusCode::FORBIDDEN, format!("wade: this program {refusal}\n")));
    }
    let answered =
        if is_tunnel { tunnel(request, &host).await } else { forward(request, &host).await };
    Ok(answered.unwrap_or_else(|cause| {
        reply(StatusCode::BAD_GATEWAY, format!("wade: could not reach `{host}`: {cause}\n"))
    }))
}

fn reply(status: StatusCode, text: String) -> Reply {
    let mut reply = Response::new(Either::Right(Full::from(text)));
    *reply.status_mut() = status;
    reply
}

async fn tunnel(request: Request<Incoming>, host: &Host) -> io::Result<Reply> {
    let mut server = upstream::tunnel(host).await?;
    tokio::spawn(async move {
        const BUFFER: usize = 64 << 10;
        let mut client = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
        tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, BUFFER, BUFFER)
            .await
            .ok()
    });
    Ok(reply(StatusCode::OK, String::new()))
}

async fn forward(mut request: Request<Incoming>, host: &Host) -> io::Result<Reply> {
    // The address was judged, so the header may not name another site behind the same server.
    let authority = request.uri().authority().and_then(|it| it.as_str().rsplit('@').next());
    let named = HeaderValue::from_str(authority.unwrap_or_default()).map_err(io::Error::other)?;
    request.headers_mut().insert(HOST, named);
    request.headers_mut().remove(PROXY_AUTHORIZATION);
    request.headers_mut().remove("proxy-connection");
    let server = upstream::route(host, &mut request).await?;
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(server));
    let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await.map_err(io::Error::other)?.map(Either::Left))
}
