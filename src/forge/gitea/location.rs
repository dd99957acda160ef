//! Which repository on which Gitea, and the token for it.

use url::Url;

use crate::error::{Error, Result};
use crate::forge::site::{self, Site};
use crate::web::{address_in, token_in};

const API: &str = "GITEA_API_URL";

pub struct Location {
    pub api: Url,
    pub owner: String,
    pub name: String,
}

impl Location {
    /// Whether a remote is on Gitea or Forgejo, as far as names tell.
    pub fn recognises(site: &Site) -> bool {
        site.is_among(&["codeberg.org", "gitea.", "forgejo."]) || site.is_named_by(API)
    }

    pub fn find(remote: Option<&Site>, repository: Option<&str>) -> Result<Self> {
        let unknown = || site::unknown("Gitea", API);
        // A server in a subfolder has that before the owner.
        let parts: Vec<_> = remote.iter().flat_map(|site| site.path.split('/')).collect();
        let (folder, own) = parts.split_at(parts.len().saturating_sub(2));
        let of_remote = || remote?.server.join(&[folder, &["api/v1"]].concat().join("/")).ok();
        let api = address_in(API)?.or_else(of_remote).ok_or_else(unknown)?;
        match repository.map_or(own.to_vec(), |named| named.split('/').collect())[..] {
            [owner, name] => Ok(Self { api, owner: owner.into(), name: name.into() }),
            _ => Err(unknown()),
        }
    }

    pub fn full_name(&self) -> String {
        format!("{}/{} on {}", self.owner, self.name, self.api.authority())
    }

    pub(super) fn token(&self) -> Result<String> {
        token_in("GITEA_TOKEN")?.ok_or_else(|| {
            Error::usage(format!("there is no token for {}", self.full_name()))
                .hint("set `GITEA_TOKEN`; `forge.kind = \"none\"` does without pull requests")
        })
    }
}
