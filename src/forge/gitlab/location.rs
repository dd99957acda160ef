//! Which project on which GitLab, and the token for it.

use std::time::Duration;

use url::Url;

use crate::error::{Error, Result};
use crate::forge::site::{self, Site};
use crate::process::{Launch, Nature};
use crate::web::{address_in, token_from, token_in, value_of};

const API: &str = "GITLAB_API_URL";
/// GitLab CI sets this one.
const JOB_API: &str = "CI_API_V4_URL";
const HOST: &str = "GITLAB_HOST";
const TOKENS: [&str; 2] = ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"];

pub struct Location {
    pub api: Url,
    /// With all its groups.
    pub project: String,
    /// Whether the environment's token is meant for another host.
    is_foreign: bool,
}

impl Location {
    /// Whether a remote is on GitLab, as far as names tell.
    pub fn recognises(site: &Site) -> bool {
        site.is_among(&["gitlab."]) || [API, JOB_API, HOST].iter().any(|it| site.is_named_by(it))
    }

    pub fn find(remote: Option<&Site>, repository: Option<&str>) -> Result<Self> {
        let unknown = || site::unknown("GitLab", API);
        let named = address_in(API)?;
        let is_foreign = named.is_none()
            && value_of(HOST).is_some()
            && remote.is_some_and(|site| !site.is_named_by(HOST));
        let api = match (named, remote) {
            (Some(api), _) => api,
            (None, Some(site)) if site.is_named_by(JOB_API) => {
                address_in(JOB_API)?.ok_or_else(unknown)?
            }
            (None, Some(site)) => site.server.join("api/v4").map_err(|_| unknown())?,
            (None, None) => return Err(unknown()),
        };
        // A server in a subfolder has that before each project's path.
        let folder = api.path().trim_end_matches("api/v4").trim_start_matches('/');
        let of_remote = remote.map(|site| site.path.strip_prefix(folder).unwrap_or(&site.path));
        let project = repository.or(of_remote).ok_or_else(unknown)?.to_owned();
        Ok(Self { api, project, is_foreign })
    }

    pub fn full_name(&self) -> String {
        format!("{} on {}", self.project, self.api.authority())
    }

    /// A token from the environment or, failing that, from `glab`'s login.
    pub(super) async fn token(&self) -> Result<String> {
        for name in TOKENS {
            if !self.is_foreign
                && let Some(token) = token_in(name)?
            {
                return Ok(token);
            }
        }
        let mut glab =
            Launch::new("glab", "/".as_ref(), Nature::Query).timeout(Duration::from_secs(30));
        glab.command.args(["config", "get", "token", "--host", self.api.authority()]);
        // It would answer with these for any host.
        for name in TOKENS.iter().chain(&["OAUTH_TOKEN"]) {
            glab.command.env_remove(name);
        }
        glab.command.env("GLAB_CHECK_UPDATE", "false").env("GLAB_SEND_TELEMETRY", "false");
        token_from(glab, "the GitLab token").await.ok_or_else(|| {
            let error = Error::usage(format!("there is no token for {}", self.full_name()));
            if self.is_foreign {
                return error
                    .hint(format!("`{HOST}` names another host; log in with `glab auth login`"));
            }
            error.hint(
                "set `GITLAB_TOKEN` to one with the scope `api`, or log in with `glab auth login`; \
                 `forge.kind = \"none\"` does without merge requests",
            )
        })
    }
}
