//! Which variables reach a child.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};

use tokio::process::Command;

use super::Refusal;
use crate::config::{Check, Config};
use crate::error::Result;
use crate::globs;
use crate::patterns::{matches_any, says};

/// Set inside every agent, so that a wade started there refuses to start more.
pub const INSIDE_AGENT: &str = "WADE_INSIDE_AGENT";

pub fn is_inside_agent() -> bool {
    env::var_os(INSIDE_AGENT).is_some()
}

/// Set inside the boundary, where a wade cannot read the user's signing key.
pub const CONFINED: &str = "WADE_CONFINED";

pub fn is_confined() -> bool {
    env::var_os(CONFINED).is_some()
}

const SECRETS: &[&str] = &[
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "GITLAB_ACCESS_TOKEN",
    "GITEA_TOKEN",
    "CLICKUP_API_TOKEN",
    "LINEAR_API_KEY",
    "JIRA_API_TOKEN",
    "WADE_SIGNING_KEY",
];

/// What tools need in order to work, which every check sees.
#[rustfmt::skip]
const ALWAYS_VISIBLE: &[&str] = &[
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "NO_COLOR", "CI", "SSH_AUTH_SOCK", INSIDE_AGENT,
    "LANG", "LANGUAGE", "LC_*", "TMPDIR", "TMP", "TEMP", "XDG_*", "DOCKER_*", "TESTCONTAINERS_*",
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS", "PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
    "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM",
    "CARGO_HOME", "CARGO_TARGET_DIR", "RUSTUP_HOME", "GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE",
    "JAVA_HOME", "GRADLE_USER_HOME", "MAVEN_HOME", "ANDROID_HOME", "DOTNET_ROOT", "GEM_HOME", "GEM_PATH",
    "NVM_DIR", "VOLTA_HOME", "PNPM_HOME", "COREPACK_HOME", "BUN_INSTALL", "npm_config_cache", "NPM_CONFIG_CACHE",
    "YARN_CACHE_FOLDER", "PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "PIP_CACHE_DIR", "UV_CACHE_DIR",
    "RBENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "SDKROOT", "DEVELOPER_DIR",
    "NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE", "UV_CONFIG_FILE", CONFINED,
];

/// The variables that name a package registry, which every check sees too.
#[rustfmt::skip]
pub(super) const REGISTRIES: &[&str] = &[
    "npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY",
    "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL",
    "GOPROXY", "CARGO_REGISTRIES_*_INDEX",
];

/// The variables that no agent or check gets, even by asking for them.
pub fn secrets(config: &Config) -> Vec<String> {
    SECRETS
        .iter()
        .map(|&name| name.to_owned())
        .chain(config.provider.api_token_env.clone())
        .collect()
}

/// The value that `command` was given for a variable, if it does not merely inherit one.
pub(super) fn given<'a>(command: &'a Command, name: &str) -> Option<&'a OsStr> {
    command.as_std().get_envs().find(|(given, _)| *given == name)?.1
}

/// The environment of one check.
#[derive(Default)]
pub struct CheckEnvironment {
    pub visible: BTreeMap<String, OsString>,
    /// The visible variables that are part of the key.
    pub keyed: Vec<String>,
    withheld: Vec<String>,
}

impl CheckEnvironment {
    pub fn new(check: &Check, secrets: &[String]) -> Result<Self> {
        let (keyed, passed) = (globs::names(&check.env)?, globs::names(&check.pass_env)?);
        let usual = |name: &str| matches_any(ALWAYS_VISIBLE, name) || matches_any(REGISTRIES, name);
        let mut environment = Self::default();
        for (name, value) in env::vars_os() {
            let Some(name) = name.into_string().ok().filter(|name| !secrets.contains(name)) else {
                continue;
            };
            if keyed.is_match(&name) {
                environment.keyed.push(name.clone());
            } else if !passed.is_match(&name) && !usual(&name) {
                environment.withheld.push(name);
                continue;
            }
            environment.visible.insert(name, value);
        }
        Ok(environment)
    }

    /// The withheld variables that a failed check's output names.
    pub fn withheld_in(&self, output: &str) -> Vec<&str> {
        named_in(output, &self.withheld)
    }

    /// The refusal of a withheld variable, if the output of the failed `check` says that it lacks one.
    pub fn refusal(&self, check: &str, output: &str) -> Option<Refusal> {
        let name = missed_in(output, &self.withheld)?;
        Some(Refusal::Variable(name.to_owned(), format!("checks.{check}.pass_env")))
    }
}

fn named_in<'a>(output: &str, names: &'a [String]) -> Vec<&'a str> {
    let words: Vec<_> = output.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
    let shell_s_own = ["_", "PWD", "OLDPWD", "SHLVL"];
    let named = names.iter().map(String::as_str).filter(|name| words.contains(name));
    named.filter(|name| !shell_s_own.contains(name)).collect()
}

/// Nothing shows when a program reads a variable, so only its words can tell that it missed one.
pub(super) fn missed_in<'a>(output: &str, names: &'a [String]) -> Option<&'a str> {
    #[rustfmt::skip]
    const COMPLAINTS: &[&str] = &[
        "not set", "unset", "unbound", "be set", "missing", "required", "undefined", "not defined", "keyerror",
        "not found", "notpresent", "failed to replace env",
    ];
    output
        .lines()
        .filter(|line| says(line, COMPLAINTS))
        .find_map(|line| named_in(line, names).pop())
}

/// Drops what git sets for a hook, so that wade started from one acts on the right repository.
///
/// # Safety
///
/// No other thread may be running.
pub unsafe fn leave_git_hook() {
    #[rustfmt::skip]
    const HOOK_VARIABLES: &[&str] = &[
        "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_PREFIX",
        "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_CONFIG_PARAMETERS",
        "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE",
    ];
    if HOOK_VARIABLES[..3].iter().any(|name| env::var_os(name).is_some()) {
        for name in HOOK_VARIABLES {
            // SAFETY: the caller guarantees that no other thread reads the environment.
            unsafe { env::remove_var(name) };
        }
    }
}
