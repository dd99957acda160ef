//! Which hosts and sockets are open.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use super::Registries;
use super::loopback::{PROXY_ADDRESS, is_local, leads_out};
use super::proxy::Gate;
use crate::config::{Host, NetworkMode};
use crate::sandbox::refusal::{Refusal, Refusals};

#[derive(Clone, Default)]
pub struct Network {
    pub mode: NetworkMode,
    pub udp: bool,
    pub hosts: Vec<Host>,
    /// Sockets and directories of them, with no links. One that starts with `@` is abstract.
    pub sockets: Vec<PathBuf>,
    pub registries: Option<Arc<Registries>>,
}

impl Network {
    fn lists(&self, host: &Host) -> bool {
        self.hosts.iter().any(|listed| listed.covers(host))
    }

    /// Whether a child may connect to `address` without the proxy.
    pub fn admits(&self, address: SocketAddr) -> bool {
        let (ip, port) = (address.ip().to_canonical(), address.port());
        let is_listed = |name: String| self.lists(&Host { name, port: Some(port) });
        match ip {
            _ if self.mode == NetworkMode::Open => true,
            _ if is_local(ip) && !leads_out(address) => true,
            _ if is_local(ip) && ip != PROXY_ADDRESS && is_listed("localhost".into()) => true,
            IpAddr::V4(ip) => is_listed(ip.to_string()),
            IpAddr::V6(ip) => is_listed(format!("[{ip}]")),
        }
    }

    /// What the proxy of one child asks before each request.
    pub fn gate(&self, refusals: &Refusals) -> Gate {
        let shared = Arc::new((self.clone(), refusals.clone()));
        Box::new(move |host| {
            let shared = shared.clone();
            Box::pin(async move { shared.0.refuses(&host, &shared.1).await })
        })
    }

    async fn refuses(&self, host: &Host, refusals: &Refusals) -> Option<Refusal> {
        // Some tools send even loopback's requests to the proxy that they were given.
        let name = if host.name == "localhost" { "127.0.0.1" } else { &host.name };
        let address = format!("{name}:{}", host.port.unwrap_or(0)).parse();
        if self.lists(host) || address.is_ok_and(|address| self.admits(address)) {
            return None;
        }
        // Noted first, since the child may give up while the registries are being found.
        let refusal = Refusal::Host(host.name.clone());
        refusals.add(refusal.clone());
        if let Some(registries) = &self.registries
            && registries.include(host).await
        {
            refusals.withdraw(&refusal);
            return None;
        }
        Some(refusal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_and_listed_addresses_are_admitted() {
        let hosts = ["192.0.2.7:5432", "localhost:2375"].map(|host| host.parse().unwrap()).to_vec();
        let network = Network { hosts, ..Network::default() };
        let admits = |address: &str| network.admits(address.parse().unwrap());
        for open in ["127.0.0.1:8000", "[::1]:8000", "[::ffff:127.0.0.1]:8000", "0.0.0.0:8000"] {
            assert!(admits(open), "{open}");
        }
        assert!(admits("192.0.2.7:5432") && admits("[::ffff:192.0.2.7]:5432"));
        assert!(admits("127.0.0.1:2375"));
        for closed in ["192.0.2.7:80", "192.0.2.8:5432", "127.0.0.53:53", "[2001:db8::1]:443"] {
            assert!(!admits(closed), "{closed}");
        }
    }
}
