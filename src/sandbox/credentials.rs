//! Where a user's credentials are, and copies without them of settings that hold some.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use wade_cache::Digest;

use super::redaction::redacted;
use crate::error::Result;
use crate::files;

#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    // Keys and logins
    ".ssh", ".gnupg", ".netrc", ".git-credentials", ".password-store", ".pki", ".vault-token", ".pgpass", ".my.cnf",
    ".authinfo", ".config/gh", ".config/git/credentials",
    // Clouds
    ".aws", ".azure", ".kube", ".oci", ".fly", ".boto", ".s3cfg", ".databrickscfg", ".wrangler", ".config/gcloud",
    ".docker/config.json", ".terraformrc", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json",
    // Registries
    ".pypirc", ".gem/credentials", ".m2/settings-security.xml", ".composer/auth.json", ".huggingface/token",
    ".cache/huggingface/token", ".cache/huggingface/stored_tokens",
    // Browsers, mail and whatever holds their profiles
    ".mozilla", ".thunderbird", ".var/app", "snap/firefox", "snap/chromium",
    // Histories
    ".bash_history", ".zsh_history", ".python_history", ".node_repl_history", ".psql_history", ".mysql_history",
    // AI tools that wade does not launch
    ".aider.conf.yml", ".continue",
];

#[rustfmt::skip]
const IN_CONFIG: &[&str] = &[
    "gh", "glab-cli", "tea", "hub", "git/credentials", "github-copilot", "gcloud", "doctl", "rclone", "op", "sops",
    "containers/auth.json", "composer/auth.json", "pypoetry/auth.toml", "configstore", "netlify", "stripe", ".wrangler",
    "google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "vivaldi", "opera", "mozilla", "Slack",
    "1Password", "Bitwarden", "Code", "Cursor",
];

const IN_DATA: &[&str] =
    &["keyrings", "kwalletd", "uv/credentials", "fish/fish_history", "atuin", "com.vercel.cli"];

#[rustfmt::skip]
const IN_LIBRARY: &[&str] = &[
    "Keychains", "Cookies", "Safari", "Mail", "Messages", "Application Support/Google/Chrome",
    "Application Support/Chromium", "Application Support/Firefox", "Application Support/BraveSoftware",
    "Application Support/Microsoft Edge", "Application Support/Arc", "Application Support/Slack",
    "Application Support/Code", "Application Support/Cursor", "Application Support/glab-cli",
];

/// Variables that move one of those places.
#[rustfmt::skip]
const MOVED_BY: &[&str] = &[
    "GNUPGHOME", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "KUBECONFIG", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "NETRC",
    "PGPASSFILE", "PASSWORD_STORE_DIR", "HISTFILE", "XAUTHORITY", "XDG_RUNTIME_DIR",
];

/// Every place where credentials are usually kept, whether or not it exists.
pub fn places() -> Vec<PathBuf> {
    let below = |root: PathBuf, names: &'static [&str]| names.iter().map(move |it| root.join(it));
    let home = files::resolve(Path::new("/"), "~");
    let moved = MOVED_BY.iter().filter_map(env::var_os);
    let moved = moved.flat_map(|paths| Vec::from_iter(env::split_paths(&paths)));
    // People switch a history off with `/dev/null`, and containers name `/tmp` for want of better.
    let is_its_own = |path: &PathBuf| {
        path.is_absolute()
            && (path.is_file() || path.is_dir())
            && !home.starts_with(path)
            && !env::temp_dir().starts_with(path)
    };
    below(home.clone(), IN_HOME)
        .chain(below(files::directory("XDG_CONFIG_HOME", "~/.config"), IN_CONFIG))
        .chain(below(files::directory("XDG_DATA_HOME", "~/.local/share"), IN_DATA))
        .chain(below(home.join("Library"), IN_LIBRARY))
        .chain(below(cargo_home(), &["credentials", "credentials.toml"]))
        .chain(below(files::directory("DOCKER_CONFIG", "~/.docker"), &["config.json"]))
        .chain(moved.filter(is_its_own))
        .chain(Some(PathBuf::from("/run/secrets")).filter(|path| path.exists()))
        .collect()
}

pub fn cargo_home() -> PathBuf {
    files::directory("CARGO_HOME", "~/.cargo")
}

/// A file of the user's settings for a tool, which may hold a token beside a registry's address.
pub struct Settings {
    pub path: PathBuf,
    pub text: String,
    pub reader: Reader,
}

/// How a tool is led to a copy of its settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Variable(&'static str),
    /// It gets a home of its own, and reads the copy at this path below wade's caches.
    Home(&'static str),
    /// It cannot be.
    Fixed,
}

pub const CARGO_COPY: &str = "cargo/config.toml";
const GRADLE_COPY: &str = "gradle/gradle.properties";
const MAVEN_COPY: &str = "maven/.m2/settings.xml";
const TOOLCHAINS_COPY: &str = "maven/.m2/toolchains.xml";

/// Every path that a [`Reader::Home`] has.
pub const HOME_COPIES: [&str; 4] = [CARGO_COPY, GRADLE_COPY, MAVEN_COPY, TOOLCHAINS_COPY];

impl Settings {
    /// Those that exist.
    pub fn all() -> Vec<Self> {
        let config = files::directory("XDG_CONFIG_HOME", "~/.config");
        let (home, cargo) = (files::resolve(Path::new("/"), "~"), cargo_home());
        let moved =
            |variable, default| (files::directory(variable, default), Reader::Variable(variable));
        let gradle = files::directory("GRADLE_USER_HOME", "~/.gradle");
        let pip = Reader::Variable("PIP_CONFIG_FILE");
        let known = [
            moved("NPM_CONFIG_USERCONFIG", "~/.npmrc"),
            (home.join("Library/Application Support/pip/pip.conf"), pip),
            (config.join("pip/pip.conf"), pip),
            moved("PIP_CONFIG_FILE", "~/.pip/pip.conf"),
            (config.join("uv/uv.toml"), Reader::Variable("UV_CONFIG_FILE")),
            (config.join("go/env"), Reader::Variable("GOENV")),
            (config.join("git/config"), Reader::Variable("GIT_CONFIG_GLOBAL")),
            moved("GIT_CONFIG_GLOBAL", "~/.gitconfig"),
            (home.join(".bundle/config"), Reader::Variable("BUNDLE_USER_CONFIG")),
            (cargo.join("config"), Reader::Home(CARGO_COPY)),
            (cargo.join("config.toml"), Reader::Home(CARGO_COPY)),
            (gradle.join("gradle.properties"), Reader::Home(GRADLE_COPY)),
            (home.join(".m2/settings.xml"), Reader::Home(MAVEN_COPY)),
            (home.join(".m2/toolchains.xml"), Reader::Home(TOOLCHAINS_COPY)),
            (config.join("pnpm/rc"), Reader::Fixed),
            (home.join(".yarnrc.yml"), Reader::Fixed),
            (home.join(".bunfig.toml"), Reader::Fixed),
            (home.join(".condarc"), Reader::Fixed),
        ];
        let read = |(path, reader): (PathBuf, Reader)| {
            let text = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
            Some(Self { path: files::real(&path), text, reader })
        };
        known.into_iter().filter_map(read).collect()
    }

    pub fn holds_secret(&self) -> bool {
        redacted(&self.text) != self.text
    }
}

/// Copies the `hidden` ones of `settings` into `directory` without their secrets, and returns the
/// variables that name the copies.
pub fn copies(
    settings: &[Settings],
    hidden: impl Fn(&Path) -> bool,
    directory: &Path,
) -> Result<Vec<(&'static str, OsString)>> {
    let mut variables = Vec::new();
    for group in settings.chunk_by(|one, other| one.reader == other.reader) {
        let Reader::Variable(variable) = group[0].reader else { continue };
        if group.iter().any(|file| hidden(&file.path)) {
            // The variable makes a tool pass over all its usual files.
            let text: String = group.iter().map(|it| redacted(&it.text) + "\n").collect();
            let copy = directory.join(format!("{:.16}", Digest::of(&text)));
            files::ensure(&copy, text.as_bytes())?;
            variables.push((variable, copy.into()));
        }
    }
    Ok(variables)
}
