//! The local addresses, and which of them lead elsewhere.

use std::env;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::LazyLock;

/// Where every wade's proxies listen. On Linux a child may use only its own port there.
pub const PROXY_ADDRESS: Ipv4Addr =
    if cfg!(target_os = "linux") { Ipv4Addr::new(127, 0, 0, 87) } else { Ipv4Addr::LOCALHOST };

pub const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];

/// Connecting to the unspecified address reaches this machine too.
pub fn is_local(ip: IpAddr) -> bool {
    let ip = ip.to_canonical();
    ip.is_loopback() || ip.is_unspecified()
}

/// The loopback ports that lead elsewhere: a resolver's, Docker's, and the user's own proxy's.
pub fn closed_ports() -> &'static [u16] {
    static PORTS: LazyLock<Vec<u16>> = LazyLock::new(|| {
        let values = PROXY_VARIABLES.iter().chain(&["DOCKER_HOST"]).flat_map(env::var);
        let port = |value: String| {
            let uri: http::Uri = value.parse().ok()?;
            let host = uri.host()?.trim_matches(['[', ']']);
            let is_here = host == "localhost" || host.parse().is_ok_and(is_local);
            is_here.then_some(uri.port_u16().unwrap_or(80))
        };
        values.filter_map(port).chain([53, 2375, 2376]).collect()
    });
    &PORTS
}

/// Whether a local address is a way around the list.
pub fn leads_out(address: SocketAddr) -> bool {
    let is_a_proxy = cfg!(target_os = "linux") && address.ip().to_canonical() == PROXY_ADDRESS;
    is_a_proxy || closed_ports().contains(&address.port())
}
