//! The host behind a name in the user's SSH config.

use std::time::Duration;

use url::Url;

use crate::process::{Launch, Nature};

/// A remote's address as a URL. `git@host:path` is short for an SSH one.
pub fn parse(address: &str) -> Option<Url> {
    let (host, path) = address.split_once(':')?;
    let url = if address.contains("://") { address } else { &format!("ssh://{host}/{path}") };
    Url::parse(url).ok()
}

/// An SSH address with the host that `ssh` would connect to, which it says without connecting.
pub async fn resolve(address: &str) -> Option<String> {
    let mut url = parse(address).filter(|url| url.scheme() == "ssh")?;
    let mut ssh = Launch::new("ssh", "/".as_ref(), Nature::Query).timeout(Duration::from_secs(5));
    ssh.command.args(["-G", "--", url.host_str()?]);
    let printed = ssh.capture(1 << 20).await.ok()?.stdout;
    let printed = String::from_utf8_lossy(&printed);
    url.set_host(Some(printed.lines().find_map(|line| line.strip_prefix("hostname "))?)).ok()?;
    Some(url.into())
}
