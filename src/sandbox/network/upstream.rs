//! The way from wade's proxy to a host: straight there, or through the user's own proxy.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use http::header::PROXY_AUTHORIZATION;
use http::{Request, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower_service::Service;

use super::loopback::{PROXY_VARIABLES, is_local, leads_out};
use crate::config::Host;

/// The user's proxy for `host`, by the usual variables.
fn users_proxy(scheme: &str, host: &Host) -> io::Result<(Uri, Option<Intercept>)> {
    static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
    let uri: Uri = format!("{scheme}://{host}").parse().map_err(io::Error::other)?;
    let is_here = host.name == "localhost" || literal(host).is_some_and(is_local);
    let proxy = if is_here { None } else { PROXIES.intercept(&uri) };
    Ok((uri, proxy))
}

/// Whether the user has no proxy, or one of a kind that wade's can pass requests on to.
pub fn can_follow_user() -> bool {
    PROXY_VARIABLES.iter().flat_map(std::env::var).all(|proxy| {
        proxy
            .split_once("://")
            .is_none_or(|(scheme, _)| matches!(scheme, "http" | "socks5" | "socks5h"))
    })
}

/// A connection that carries bytes to `host`.
pub async fn tunnel(host: &Host) -> io::Result<TcpStream> {
    match users_proxy("https", host)? {
        (uri, Some(proxy)) => through(&proxy, uri).await,
        (_, None) => direct(host).await,
    }
}

/// A connection for one plain `request`, which is changed to what the other end expects.
pub async fn route<B>(host: &Host, request: &mut Request<B>) -> io::Result<TcpStream> {
    let stream = match users_proxy("http", host)? {
        (_, Some(proxy)) if proxy.uri().scheme_str() == Some("http") => {
            let login = proxy.basic_auth().map(|login| (PROXY_AUTHORIZATION, login.clone()));
            request.headers_mut().extend(login);
            return connect(connector(), proxy.uri().clone()).await;
        }
        (uri, Some(proxy)) => through(&proxy, uri).await?,
        (_, None) => direct(host).await?,
    };
    *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
    Ok(stream)
}

async fn through(proxy: &Intercept, destination: Uri) -> io::Result<TcpStream> {
    let address = proxy.uri().clone();
    match address.scheme_str() {
        Some("http") => {
            let mut tunnel = Tunnel::new(address, connector());
            if let Some(login) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(login.clone());
            }
            connect(tunnel, destination).await
        }
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(address, connector());
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            connect(socks, destination).await
        }
        _ => Err(io::Error::other(
            "the sandbox can use only an `http` or `socks5` proxy; set `sandbox.network = \"open\"`",
        )),
    }
}

fn connector() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector
}

async fn connect<S>(mut connector: S, destination: Uri) -> io::Result<TcpStream>
where
    S: Service<Uri, Response = TokioIo<TcpStream>>,
    S::Error: std::error::Error + Send + Sync + 'static,
{
    connector.call(destination).await.map(TokioIo::into_inner).map_err(io::Error::other)
}

fn literal(host: &Host) -> Option<IpAddr> {
    host.name.trim_matches(['[', ']']).parse().ok()
}

async fn direct(host: &Host) -> io::Result<TcpStream> {
    let port = host.port.unwrap_or(80);
    let addresses: Vec<SocketAddr> = match literal(host) {
        Some(ip) => vec![(ip, port).into()],
        None => {
            let found = tokio::net::lookup_host((host.name.as_str(), port)).await?;
            found.filter(|address| !is_off_limits(*address)).collect()
        }
    };
    let stream = TcpStream::connect(&*addresses).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Where no name may lead: a cloud's metadata is on a link-local address.
fn is_off_limits(address: SocketAddr) -> bool {
    match address.ip().to_canonical() {
        ip if is_local(ip) => leads_out(address),
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}
