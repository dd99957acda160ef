//! Which repository on which GitHub, and the token for it.

use std::time::Duration;

use url::Url;

use crate::error::{Error, Result};
use crate::forge::ssh;
use crate::process::{Launch, Nature};
use crate::web::{token_from, token_in, value_of};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub host: String,
    pub owner: String,
    pub name: String,
    /// The owner of the repository that branches are pushed to, where `GH_REPO` names another.
    pub fork_owner: Option<String>,
}

impl Location {
    /// The repository that `GH_REPO`, the config or the remote's URL names.
    ///
    /// A host that is not known to be GitHub counts only if the config `insists`.
    pub async fn find(
        remote_url: Option<&str>,
        configured: Option<&str>,
        insists: bool,
    ) -> Result<Option<Self>> {
        let server = value_of("GITHUB_SERVER_URL")
            .and_then(|url| Some(Url::parse(&url).ok()?.authority().to_owned()));
        let named_host = value_of("GH_HOST").or(server);
        let mut remote = remote_url.and_then(Self::of_url);
        if let (Some(url), Some(written)) = (remote_url, &remote)
            && !written.is_cloud()
            && Some(&written.host) != named_host.as_ref()
            && let Some(real) = ssh::resolve(url).await.and_then(|url| Self::of_url(&url))
            // A server's SSH may be reached by an address under which it has no API.
            && (real.is_cloud() || !written.host.contains('.'))
        {
            remote = Some(real);
        }
        let remote = remote.filter(|it| {
            insists
                || it.is_cloud()
                || it.host.starts_with("github.")
                || named_host
                    .as_ref()
                    .is_some_and(|named| named.split(':').next() == it.host.split(':').next())
        });
        let mut named = value_of("GH_REPO");
        if named.is_none() && (insists || remote.is_some()) {
            named = configured.map(str::to_owned);
        }
        if named.is_none() && insists && remote.is_none() {
            named = value_of("GITHUB_REPOSITORY");
        }
        let Some(named) = named else {
            return match (remote, insists) {
                (None, true) => Err(Error::usage(
                    "the config asks for GitHub, but the remote is not a GitHub repository",
                )
                .hint("set `GH_REPO` to OWNER/REPO")),
                (remote, _) => Ok(remote),
            };
        };
        let host = named_host
            .or(remote.as_ref().map(|remote| remote.host.clone()))
            .unwrap_or("github.com".into());
        let location = match named.matches('/').count() {
            _ if named.contains(':') => Self::of_url(&named),
            1 => Self::of_url(&format!("https://{host}/{named}")),
            _ => Self::of_url(&format!("https://{named}")),
        };
        let location = location.ok_or_else(|| {
            Error::usage(format!(
                "`GH_REPO` is `{named}`, and must be OWNER/REPO or HOST/OWNER/REPO"
            ))
        })?;
        let fork_owner = remote
            .map(|remote| remote.owner)
            .filter(|owner| !owner.eq_ignore_ascii_case(&location.owner));
        Ok(Some(Self { fork_owner, ..location }))
    }

    fn of_url(text: &str) -> Option<Self> {
        let url = ssh::parse(text)?;
        let host = url.host_str()?.to_lowercase();
        let (owner, name) =
            url.path().trim_matches('/').trim_end_matches(".git").split_once('/')?;
        // People with several accounts give github.com an alias in their SSH config.
        let is_alias = host == "github"
            || host.starts_with("github.com-")
            || (host.starts_with("github-") && !host.contains('.'));
        let host = if is_alias || host.ends_with(".github.com") {
            "github.com".into()
        } else if let Some(port) = url.port().filter(|_| url.scheme() == "https") {
            format!("{host}:{port}")
        } else {
            host
        };
        (!name.contains('/')).then(|| Self {
            host,
            owner: owner.into(),
            name: name.into(),
            fork_owner: None,
        })
    }

    fn is_cloud(&self) -> bool {
        self.host == "github.com" || self.host.ends_with(".ghe.com")
    }

    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    pub(super) fn graphql_url(&self) -> Result<Url> {
        let from_rest = value_of("GITHUB_API_URL")
            .map(|rest| format!("{}/graphql", rest.trim_end_matches('/').trim_end_matches("/v3")));
        let url = value_of("GITHUB_GRAPHQL_URL")
            .or(from_rest)
            .unwrap_or_else(|| self.default_graphql_url());
        let parsed = Url::parse(&url).ok().filter(|url| url.scheme().starts_with("http"));
        parsed.ok_or_else(|| {
            Error::usage(format!("`{url}` is not a URL"))
                .hint("check `GITHUB_API_URL` and `GITHUB_GRAPHQL_URL`")
        })
    }

    fn default_graphql_url(&self) -> String {
        if self.is_cloud() {
            format!("https://api.{}/graphql", self.host)
        } else {
            format!("https://{}/api/graphql", self.host)
        }
    }

    /// A token from the environment or, failing that, from `gh`'s login.
    pub(super) async fn token(&self) -> Result<String> {
        let cloud = ["GH_TOKEN", "GITHUB_TOKEN"];
        let enterprise = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
        // A token for github.com goes to another host only where the environment names that host.
        let is_named = ["GH_HOST", "GITHUB_API_URL", "GITHUB_GRAPHQL_URL"]
            .into_iter()
            .any(|name| value_of(name).is_some());
        let names = match (self.is_cloud(), is_named) {
            (true, _) => cloud.to_vec(),
            (false, true) => [enterprise, cloud].concat(),
            (false, false) => enterprise.to_vec(),
        };
        for name in &names {
            if let Some(token) = token_in(name)? {
                return Ok(token);
            }
        }
        let mut gh =
            Launch::new("gh", "/".as_ref(), Nature::Query).timeout(Duration::from_secs(30));
        gh.command.args(["auth", "token", "--hostname", &self.host]);
        token_from(gh, "the GitHub token").await.ok_or_else(|| {
            Error::usage(format!("there is no token for {} on {}", self.full_name(), self.host))
                .hint(format!("set `{}`, or log in with `gh auth login`", names[0]))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_as_git_accepts_them() {
        let read = |url| {
            Location::of_url(url)
                .map(|it| format!("{} {}", it.full_name(), it.default_graphql_url()))
        };
        for url in [
            "https://github.com/acme/demo",
            "https://user:secret@github.com/acme/demo.git/",
            "git@github.com:acme/demo.git",
            "ssh://git@ssh.github.com:443/acme/demo.git",
            "git@github.com-work:acme/demo.git",
            "git@work.github.com:acme/demo.git",
        ] {
            assert_eq!(read(url).unwrap(), "acme/demo https://api.github.com/graphql", "{url}");
        }
        assert_eq!(
            read("acme@acme.ghe.com:a/b.git").unwrap(),
            "a/b https://api.acme.ghe.com/graphql"
        );
        assert_eq!(
            read("https://git.acme.dev/a/b").unwrap(),
            "a/b https://git.acme.dev/api/graphql"
        );
        assert_eq!(
            read("https://git.acme.dev:8443/a/b").unwrap(),
            "a/b https://git.acme.dev:8443/api/graphql"
        );
        assert_eq!(
            [read("/srv/a/b.git"), read("github.com/a/b"), read("file:///a/b")],
            [None, None, None]
        );
    }
}
