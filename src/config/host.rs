//! An entry of `sandbox.hosts`.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A name, all names below one (`*.example.com`) or an address, with one port or all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Host {
    /// In lower case. An IPv6 address has its brackets.
    pub name: String,
    pub port: Option<u16>,
}

impl Host {
    /// The host that an address leads to.
    pub fn of_url(url: &str) -> Option<Self> {
        let url = url::Url::parse(url).ok()?;
        let name = url.host_str().filter(|name| !name.contains('*'))?;
        Some(Self { name: name.to_lowercase(), port: url.port() })
    }

    pub fn covers(&self, other: &Self) -> bool {
        let name_fits = match self.name.strip_prefix('*') {
            Some(ending) => other.name.ends_with(ending),
            None => other.name == self.name,
        };
        name_fits && (self.port.is_none() || self.port == other.port)
    }
}

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || {
            format!(
                "`{text}` is not a host; write a name, `*.` and a name, or an address, with a \
                 `:port` or without"
            )
        };
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(Self { name: format!("[{address}]"), port: None });
        }
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => {
                (name, Some(port.parse().map_err(|_| wrong())?))
            }
            _ => (text, None),
        };
        let (star, name) = name.strip_prefix("*.").map_or(("", name), |name| ("*.", name));
        match url::Host::parse(name.trim_end_matches('.')) {
            Ok(host) if !name.contains('*') => Ok(Self { name: format!("{star}{host}"), port }),
            _ => Err(wrong()),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Host> for String {
    fn from(host: Host) -> Self {
        host.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_covers_what_it_names_and_nothing_beside() {
        let covers = |entry: &str, asked: &str| {
            entry.parse::<Host>().unwrap().covers(&asked.parse().unwrap())
        };
        assert!(covers("Example.com", "example.COM.:443") && covers("::1", "[0::1]:80"));
        assert!(covers("*.example.com", "a.b.example.com:80") && covers("a.test:81", "a.test:81"));
        for asked in ["example.com:443", "badexample.com:443", "a.example.com.test:443"] {
            assert!(!covers("*.example.com", asked), "{asked}");
        }
        assert!(!covers("a.test:81", "a.test:82") && !covers("a.test", "b.a.test:443"));
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for text in ["", "*", "a.*.test", "https://a.test", "a.test/path", "10.0.0.0/8", "a:b"] {
            assert!(text.parse::<Host>().is_err(), "{text}");
        }
    }
}
