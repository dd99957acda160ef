//! The main checkout's git config, as git itself reads it.

use std::path::{Path, PathBuf};

use super::Repo;
use crate::error::Result;
use crate::files;

/// Every setting in order, from one `git config`. libgit2 would miss those from the environment.
pub struct Settings(Vec<(String, String)>);

impl Repo {
    pub async fn settings(&self) -> Result<Settings> {
        let listing = self.git().query(["config", "--list", "-z"]).bytes().await?;
        let entry = |entry: &str| {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(Settings(String::from_utf8_lossy(&listing).split_terminator('\0').map(entry).collect()))
    }
}

impl Settings {
    /// The value in force. Section and variable names in `key` are lowercase.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| git2::Config::parse_bool(value).unwrap_or(false))
    }

    pub fn signs_commits(&self) -> bool {
        self.is_on("commit.gpgsign")
    }

    /// Each remote's name with a value of its `variable`, such as `url`.
    pub fn remotes<'a>(&'a self, variable: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(key, value)| {
            Some((
                key.strip_prefix("remote.")?.strip_suffix(variable)?.strip_suffix('.')?,
                value.as_str(),
            ))
        })
    }

    /// The hosts of the remotes that are on other machines.
    pub fn remote_hosts(&self) -> Vec<String> {
        let host = |(_, url): (&str, &str)| {
            // `git@host:owner/name` is short for an SSH URL.
            let short = || Some(url.split_once(':')?.0.rsplit('@').next()?.to_owned());
            let long = || Some(url::Url::parse(url).ok()?.host_str()?.to_owned());
            if url.contains("://") { long() } else { short() }.map(|host| host.to_lowercase())
        };
        self.remotes("url").chain(self.remotes("pushurl")).filter_map(host).collect()
    }

    /// Whether a remote's address holds a login.
    pub fn has_login_in_remote(&self) -> bool {
        let has_login = |url: url::Url| {
            url.scheme().starts_with("http")
                && (url.password().is_some() || crate::secrets::is_secret("", url.username()))
        };
        let mut urls = self.remotes("url").chain(self.remotes("pushurl"));
        urls.any(|(_, url)| url.parse().is_ok_and(has_login))
    }

    /// A remote's URL, with a short form such as `gh:acme/demo` spelled out by `url.*.insteadOf`.
    pub fn remote_url(&self, remote: &str) -> Option<String> {
        let url = self.get(&format!("remote.{remote}.url"))?;
        let spelled_out = self.0.iter().find_map(|(key, short)| {
            let long = key
                .strip_prefix("url.")?
                .strip_suffix(".insteadof")
                // An address that names a host stands, wherever git is sent in its place.
                .filter(|long| {
                    long.contains("github") || (long.contains(':') && !short.contains(['.', '/']))
                })?;
            Some(format!("{long}{}", url.strip_prefix(short)?))
        });
        Some(spelled_out.unwrap_or(url.to_owned()))
    }

    /// Where the project's own hooks are. A relative path starts at the root of each checkout.
    pub fn hooks_dir(&self, repo: &Repo) -> PathBuf {
        match self.get("core.hookspath").map(Path::new) {
            Some(path) if path.is_relative() && !path.starts_with("~") => path.to_owned(),
            Some(path) => files::resolve(&repo.main.root, path),
            None => repo.common.join("hooks"),
        }
    }

    /// The user's own list of ignored files.
    pub fn excludes_file(&self, repo: &Repo) -> PathBuf {
        match self.get("core.excludesfile") {
            Some(path) => files::resolve(&repo.main.root, path),
            None => files::directory("XDG_CONFIG_HOME", "~/.config").join("git/ignore"),
        }
    }

    /// Settings under which git cannot push to this repository's remotes, and still can to others.
    pub fn without_push(&self) -> Vec<(String, String)> {
        let block = |variable, rule| {
            self.remotes(variable)
                .map(move |(_, url)| (format!("url.wade-pushes-for-you::.{rule}"), url.to_owned()))
        };
        // `pushInsteadOf` does not apply to a remote that has a push URL.
        block("url", "pushInsteadOf").chain(block("pushurl", "insteadOf")).collect()
    }
}
