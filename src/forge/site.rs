//! The server and the path that a remote's address names.

use url::Url;

use super::ssh;
use crate::error::Error;
use crate::web;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// Its scheme, host and port, with no path.
    pub server: Url,
    /// Such as `acme/tools/demo`.
    pub path: String,
}

impl Site {
    /// `None` for a path on this machine.
    pub async fn of_remote(address: &str) -> Option<Self> {
        let written = Self::parse(address)?;
        // A name with a dot may lead SSH to an address under which the server has no API.
        if written.host().contains('.') {
            return Some(written);
        }
        ssh::resolve(address).await.and_then(|real| Self::parse(&real)).or(Some(written))
    }

    fn parse(address: &str) -> Option<Self> {
        let url = ssh::parse(address)?;
        let host = url.host_str().filter(|host| !host.is_empty())?.to_lowercase();
        let server = match (url.scheme(), url.port()) {
            (scheme @ ("http" | "https"), Some(port)) => format!("{scheme}://{host}:{port}"),
            ("http", None) => format!("http://{host}"),
            _ => format!("https://{}", host.strip_prefix("altssh.").unwrap_or(&host)),
        };
        let path = url.path().trim_matches('/').trim_end_matches(".git").to_owned();
        Some(Self { server: server.parse().ok()?, path })
    }

    pub fn host(&self) -> &str {
        self.server.host_str().unwrap_or_default()
    }

    /// Whether its host is one of these, or starts with one that ends in a dot.
    pub fn is_among(&self, hosts: &[&str]) -> bool {
        let host = self.host();
        hosts
            .iter()
            .any(|known| host == *known || (known.ends_with('.') && host.starts_with(known)))
    }

    /// Whether `variable` names its host, alone or in an address.
    pub fn is_named_by(&self, variable: &str) -> bool {
        web::address_in(variable)
            .ok()
            .flatten()
            .is_some_and(|url| url.host_str() == Some(self.host()))
    }
}

/// The error for a forge that the config asks for, where the remote does not say where it is.
pub fn unknown(forge: &str, variable: &str) -> Error {
    Error::usage(format!("the forge is {forge}, but the remote does not say which repository"))
        .hint(format!("set `forge.repository`, and `{variable}` to the address of the API"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_as_git_accepts_them() {
        for (address, server) in [
            ("git@Git.test:a/b/c.git", "https://git.test/"),
            ("ssh://git@git.test:2222/a/b/c", "https://git.test/"),
            ("ssh://git@altssh.git.test:443/a/b/c", "https://git.test/"),
            ("https://me:secret@git.test:8443/a/b/c.git/", "https://git.test:8443/"),
            ("http://git.test/a/b/c", "http://git.test/"),
        ] {
            let site = Site::parse(address).unwrap();
            assert_eq!((site.server.as_str(), &*site.path), (server, "a/b/c"), "{address}");
        }
        assert_eq!([Site::parse("/srv/a/b.git"), Site::parse("file:///a/b")], [None, None]);
    }
}
