//! Asking the installed package managers which hosts they use.
//!
//! Few will say, and none names the second host that serves its files. So each fetches one small,
//! well-known package into an empty cache, through a proxy that takes note. Nothing that was
//! fetched is run.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use super::proxy::{Proxy, open_gate};
use crate::config::Host;
use crate::files;
use crate::patterns::matches_any;
use crate::process::{Launch, Nature};
use crate::sandbox::credentials::{CARGO_COPY, Reader, Settings};

const PATIENCE: Duration = Duration::from_secs(20);
const SHELF_LIFE: Duration = Duration::from_secs(24 * 3600);

pub type Report = Arc<dyn Fn(&Host) + Send + Sync>;

struct Manager {
    /// The program and its arguments.
    command: &'static str,
    files: &'static [(&'static str, &'static str)],
    /// Variables that move its caches, which are to be empty.
    caches: &'static [&'static str],
    /// If any, it is asked only for a project that has such a file.
    markers: &'static [&'static str],
}

const PACKAGE: &[(&str, &str)] = &[("package.json", "{}"), ("yarn.lock", "")];

const MANAGERS: &[Manager] = &[
    Manager {
        command: "cargo fetch --config net.retry=0",
        files: &[
            ("src/lib.rs", ""),
            ("Cargo.toml", "[package]\nname = 'a'\n[dependencies]\nitoa = '1'\n[workspace]"),
        ],
        caches: &["CARGO_HOME"],
        markers: &[],
    },
    Manager {
        command: "npm cache add ms --cache cache --fetch-retries 0 --no-update-notifier",
        files: PACKAGE,
        caches: &[],
        markers: &[],
    },
    Manager {
        command: "pnpm add ms --ignore-scripts --store-dir store --config.fetch-retries=0",
        files: PACKAGE,
        caches: &["XDG_CACHE_HOME"],
        markers: &["pnpm-lock.yaml"],
    },
    Manager {
        command: "yarn add ms",
        files: PACKAGE,
        caches: &["YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER"],
        markers: &["yarn.lock"],
    },
    Manager {
        command: "bun add ms --ignore-scripts",
        files: PACKAGE,
        caches: &["BUN_INSTALL_CACHE_DIR"],
        markers: &["bun.lock"],
    },
    Manager {
        command: "python3 -m pip download six --only-binary :all: --no-cache-dir --retries 0",
        files: &[],
        caches: &[],
        markers: &[],
    },
    Manager {
        command: "uv pip compile wanted.in --only-binary :all: --no-cache --no-python-downloads",
        files: &[("wanted.in", "six")],
        caches: &[],
        markers: &[],
    },
    Manager {
        command: "go mod download -modcacherw rsc.io/quote@v1.5.2",
        files: &[],
        caches: &["GOMODCACHE"],
        markers: &[],
    },
    Manager {
        command: "mvn --batch-mode -Dmaven.repo.local=cache validate",
        files: &[(
            "pom.xml",
            "<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId><parent>\
             <groupId>org.sonatype.oss</groupId><artifactId>oss-parent</artifactId>\
             <version>9</version></parent></project>",
        )],
        caches: &[],
        markers: &["pom.xml", "*.gradle", "*.gradle.kts"],
    },
];

/// What one manager reached on a fetch that worked.
#[derive(Serialize, Deserialize)]
struct Answer {
    time: SystemTime,
    hosts: Vec<Host>,
}

/// Reports each host as soon as it is known. `project` has the names of the project's files.
pub fn ask(project: &[String], report: Report) {
    let record = files::directory("XDG_CACHE_HOME", "~/.cache").join("wade/registries.json");
    let mut answers: BTreeMap<String, Answer> =
        files::read_json(&record).ok().flatten().unwrap_or_default();
    answers.retain(|_, answer| answer.time.elapsed().is_ok_and(|age| age < SHELF_LIFE));
    answers.values().flat_map(|answer| &answer.hosts).for_each(&*report);

    let is_due = |manager: &&Manager| {
        let is_used = project.iter().any(|name| matches_any(manager.markers, name));
        (manager.markers.is_empty() || is_used)
            && !answers.contains_key(manager.program())
            && which::which(manager.program()).is_ok()
    };
    let fetches: Vec<_> = MANAGERS.iter().filter(is_due).map(|it| it.fetch(&report)).collect();
    let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else {
        return;
    };
    let fresh: Vec<_> = runtime.block_on(join_all(fetches)).into_iter().flatten().collect();
    if !fresh.is_empty() {
        answers.extend(fresh);
        files::write_json(&record, &answers).ok();
    }
    // A name lookup may still be waiting for its answer.
    runtime.shutdown_background();
}

impl Manager {
    fn program(&self) -> &'static str {
        self.command.split(' ').next().unwrap_or_default()
    }

    async fn fetch(&self, report: &Report) -> Option<(String, Answer)> {
        // Confined programs can write the temp directory, and a manager obeys files above its own.
        let parent = files::directory("XDG_CACHE_HOME", "~/.cache").join("wade");
        let scratch = tempfile::tempdir_in(parent).ok()?;
        let cache = scratch.path().join("cache");
        for (name, text) in self.files {
            files::ensure(&scratch.path().join(name), text.as_bytes()).ok()?;
        }
        copy_cargo_settings(scratch.path(), &cache);
        let mut launch = Launch::new(self.program(), scratch.path(), Nature::Unattended);
        launch.command.args(self.command.split(' ').skip(1));
        launch.command.envs(self.caches.iter().map(|name| (name, &cache)));
        // With a folder of wheels to take from, pip would reach nothing.
        launch.command.env_remove("PIP_FIND_LINKS");

        let (hosts, report) = (Arc::new(Mutex::new(Vec::new())), report.clone());
        let reached = hosts.clone();
        let note = move |host: Host| {
            report(&host);
            reached.lock().expect("pushing does not panic").push(host);
        };
        Proxy::impose(&mut launch, open_gate(note)).ok()?;
        let exit = launch.timeout(PATIENCE).capture(1 << 20).await.ok()?.exit;
        let hosts = std::mem::take(&mut *hosts.lock().expect("pushing does not panic"));
        exit.success().then(|| (self.program().into(), Answer { time: SystemTime::now(), hosts }))
    }
}

/// An empty `CARGO_HOME` would lose the user's mirror.
fn copy_cargo_settings(directory: &Path, home: &Path) {
    let is_cargo_s = |file: &Settings| file.reader == Reader::Home(CARGO_COPY);
    if directory.join("Cargo.toml").exists()
        && let Some(file) = Settings::all().into_iter().find(is_cargo_s)
    {
        files::ensure(&home.join("config.toml"), file.text.as_bytes()).ok();
    }
}
