//! The package registries that confined programs may reach. wade keeps no list of them.
//!
//! They are the hosts that the user's settings and the main branch name, those that its setup
//! reached, and those that the installed package managers use. All of that is looked into only
//! once a child asks for a host that is not listed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, Once};
use std::{env, thread};

use regex_lite::Regex;
use tokio::sync::watch;

use super::managers;
use super::proxy::{Gate, open_gate};
use crate::config::Host;
use crate::files;
use crate::patterns::matches_any;
use crate::sandbox::credentials::{Reader, Settings};
use crate::sandbox::environment::REGISTRIES;

/// Whoever can reach a forge can send data out, so one is never derived.
const FORGES: &[&str] = &["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];

#[rustfmt::skip]
const PROJECT_FILES: &[&str] = &[
    "*.lock", "*lock.json", "*lock.yaml", "npm-shrinkwrap.json", ".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml",
    "pyproject.toml", "uv.toml", "Pipfile", "requirements*.txt", "Gemfile", "pom.xml", "*.gradle", "*.gradle.kts",
    "*-wrapper.properties",
];

/// Reads the files of the main branch for which [`Registries::is_named_in`] holds.
pub type ProjectFiles = Box<dyn FnOnce() -> Vec<(PathBuf, String)> + Send>;

pub struct Registries {
    project: Mutex<Option<ProjectFiles>>,
    /// The hosts of the repository's remotes.
    forges: Vec<String>,
    /// Where the hosts that setup reached are kept.
    learnt: PathBuf,
    search: Once,
    found: watch::Sender<Found>,
}

#[derive(Default)]
struct Found {
    hosts: Vec<Host>,
    is_complete: bool,
}

impl Registries {
    pub fn new(project: ProjectFiles, forges: Vec<String>, learnt: PathBuf) -> Arc<Self> {
        let (project, found) = (Mutex::new(Some(project)), watch::Sender::default());
        Arc::new(Self { project, forges, learnt, search: Once::new(), found })
    }

    /// Whether a project's file is of a kind that names registries.
    pub fn is_named_in(path: &Path) -> bool {
        matches_any(PROJECT_FILES, &files::name(path)) || path.ends_with(".cargo/config.toml")
    }

    pub(super) async fn include(self: &Arc<Self>, host: &Host) -> bool {
        let is_below = |forge: &str| {
            host.name.strip_suffix(forge).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        if FORGES.iter().copied().chain(self.forges.iter().map(String::as_str)).any(is_below) {
            return false;
        }
        self.search.call_once(|| {
            let registries = self.clone();
            thread::spawn(move || registries.find());
        });
        let holds = |found: &Found| found.hosts.iter().any(|known| known.covers(host));
        let mut news = self.found.subscribe();
        let found = news.wait_for(|found| found.is_complete || holds(found)).await;
        found.is_ok_and(|found| holds(&found))
    }

    fn add(&self, hosts: impl IntoIterator<Item = Host>) {
        self.found.send_modify(|found| {
            for host in hosts {
                if !found.hosts.contains(&host) {
                    found.hosts.push(host);
                }
            }
        });
    }

    fn find(self: Arc<Self>) {
        self.add(self.read_learnt());
        for (name, value) in env::vars_os() {
            if matches_any(REGISTRIES, &name.to_string_lossy()) {
                self.add(hosts_in(&value.to_string_lossy()));
            }
        }
        for file in Settings::all() {
            if file.reader != Reader::Variable("GIT_CONFIG_GLOBAL") {
                self.add(named_in(&file.path, &file.text));
            }
        }
        let read = self.project.lock().expect("taking does not panic").take();
        let project = read.map(|read| read()).unwrap_or_default();
        for (path, text) in &project {
            self.add(named_in(path, text));
        }
        let names: Vec<_> = project.iter().map(|(path, _)| files::name(path)).collect();
        let registries = self.clone();
        managers::ask(&names, Arc::new(move |host| registries.add([host.clone()])));
        self.found.send_modify(|found| found.is_complete = true);
    }

    fn read_learnt(&self) -> Vec<Host> {
        files::read_json(&self.learnt).ok().flatten().unwrap_or_default()
    }

    /// What keeps each host that the main branch's setup reaches, for this run and later ones.
    pub(in crate::sandbox) fn into_learner(self: Arc<Self>) -> Gate {
        open_gate(move |host| {
            self.add([host.clone()]);
            let mut learnt = self.read_learnt();
            if !learnt.contains(&host) {
                learnt.push(host);
                files::write_json(&self.learnt, &learnt).ok();
            }
        })
    }
}

/// The host of every web address in `text`.
pub fn hosts_in(text: &str) -> Vec<Host> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"https?\\?://[^\s/"'<>,|;)]+"#).expect("the pattern is valid")
    });
    // A Java properties file escapes the colon.
    ADDRESS.find_iter(text).filter_map(|it| Host::of_url(&it.as_str().replace('\\', ""))).collect()
}

/// The registries in a lockfile or a file of settings, which also name home pages and sponsors.
fn named_in(path: &Path, text: &str) -> Vec<Host> {
    #[rustfmt::skip]
    const KEYS: &[&str] = &[
        "resolved", "tarball", "registry", "Registry", "index", "remote:", "source", "find-links", "GOPROXY",
        "distributionUrl", "wrapperUrl",
    ];
    let is_xml = path.extension().is_some_and(|extension| extension == "xml");
    // A plain `url` is a sponsor's in JSON, and in XML the project's unless it is a repository's.
    let mut url_counts = !is_xml && !text.trim_start().starts_with('{');
    let (mut hosts, mut key) = (Vec::new(), "");
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';', '/'])) {
        if is_xml && (line.contains("epository>") || line.contains("mirror>")) {
            url_counts = !line.starts_with("</");
        }
        // An address on a line of its own continues a list.
        if !line.starts_with("http") {
            key = line.split("http").next().unwrap_or_default();
        }
        let names_registry = || KEYS.iter().any(|it| key.contains(it));
        if line.contains("://") && (names_registry() || (url_counts && key.contains("url"))) {
            hosts.extend(hosts_in(line));
            hosts.dedup();
        }
    }
    hosts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registries_are_told_from_the_other_addresses_in_a_file() {
        for (name, text) in [
            (
                ".npmrc",
                "; registry=https://no.test\nproxy=http://no.test\n@a:registry=https://yes.test/",
            ),
            (
                "package-lock.json",
                "{\n\"resolved\": \"https://yes.test/a.tgz\",\n\"url\": \"https://no.test\"",
            ),
            (
                "pnpm-lock.yaml",
                "resolution: {tarball: https://yes.test/a}\ndeprecated: see https://no.test",
            ),
            ("Cargo.lock", "source = \"sparse+https://yes.test/index/\""),
            (
                "pyproject.toml",
                "Source = \"https://no.test\"\n[[tool.uv.index]]\nurl = \"https://me:pw@yes.test\"",
            ),
            ("pip.conf", "extra-index-url =\n    https://yes.test/simple"),
            (
                "pom.xml",
                "<url>https://no.test</url>\n<repository>\n<url>https://yes.test</url>\n</repository>",
            ),
            ("gradle-wrapper.properties", "distributionUrl=https\\://yes.test/gradle.zip"),
        ] {
            assert_eq!(named_in(Path::new(name), text), ["yes.test".parse().unwrap()], "{name}");
        }
    }
}
