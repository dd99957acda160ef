//! Something that the boundary did not allow, with the key that would.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::error::Error;
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Read(PathBuf),
    Write(PathBuf),
    /// A name or an address that the proxy was asked for.
    Host(String),
    /// An address that was tried without the proxy.
    Address(SocketAddr),
    Socket(PathBuf),
    Datagrams,
    /// Becoming another user, or starting a sandbox of its own.
    Privileges,
    /// A variable, and the key that passes it.
    Variable(String, String),
}

impl Refusal {
    /// The error for a failure of `who` that this explains, with the end of its `output`.
    pub fn error(&self, who: &str, output: &str) -> Error {
        Error::failed(format!("{who} {self}")).detail(text::ending(output))
    }

    pub(super) fn path(&self) -> Option<&PathBuf> {
        match self {
            Self::Read(path) | Self::Write(path) => Some(path),
            _ => None,
        }
    }
}

/// Continues a sentence that starts with who was refused.
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, object, key) = match self {
            Self::Read(path) => ("read", path.display().to_string(), "readable"),
            Self::Write(path) => ("write", path.display().to_string(), "writable"),
            Self::Host(host) => ("reach", host.clone(), "hosts"),
            Self::Address(address) => ("reach", address.to_string(), "hosts"),
            Self::Socket(path) => ("use the socket", path.display().to_string(), "sockets"),
            Self::Datagrams => {
                return f.write_str(
                    "tried to use UDP, which the sandbox refuses; set `sandbox.udp = true` for \
                     loopback, or `sandbox.network = \"open\"` if it looks names up past the proxy",
                );
            }
            Self::Privileges => {
                return f.write_str(
                    "tried to become root or to start a sandbox of its own, which nothing inside the sandbox can; if it has to, pass `--no-sandbox`",
                );
            }
            Self::Variable(name, key) => {
                return write!(f, "cannot see `{name}`; if it has to, add that to `{key}`");
            }
        };
        write!(
            f,
            "tried to {verb} `{object}`, which is outside the sandbox; if it has to, add that to \
             `sandbox.{key}`"
        )
    }
}

/// What wade saw refused during one launch, each once and the latest last.
#[derive(Clone, Default)]
pub struct Refusals(Arc<Mutex<Vec<Refusal>>>);

impl Refusals {
    pub fn add(&self, refusal: Refusal) {
        const KEPT: usize = 256;
        let mut all = self.0.lock().expect("adding does not panic");
        all.retain(|known| *known != refusal);
        if all.len() == KEPT {
            all.remove(0);
        }
        all.push(refusal);
    }

    pub fn withdraw(&self, refusal: &Refusal) {
        self.0.lock().expect("adding does not panic").retain(|known| known != refusal);
    }

    pub fn all(&self) -> Vec<Refusal> {
        self.0.lock().expect("adding does not panic").clone()
    }
}
