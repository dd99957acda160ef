//! What a project and a machine already say about how wade should be set up.

use std::fs;
use std::path::Path;

use crate::config::{Config, ForgeKind};
use crate::error::Result;
use crate::git::{Remote, Repo};
use crate::{agents, services};

/// A project's usual commands.
#[derive(Default)]
pub struct Commands {
    pub install: Option<String>,
    pub lint: Option<String>,
    pub test: Option<String>,
}

/// What the clone knows of its remote.
pub struct Hosting {
    pub main_branch: String,
    pub forge: ForgeKind,
}

pub async fn hosting(repo: &Repo) -> Result<Hosting> {
    let settings = repo.settings().await?;
    Ok(Hosting {
        main_branch: repo.known_main(Remote::choose(&settings, repo)?.as_ref())?,
        forge: services::forge_kind(repo, &Config::default(), &settings).await?,
    })
}

pub fn installed_tools(main: &Path) -> Vec<&'static str> {
    let is_installed = |name: &&str| {
        agents::find(name, &Config::default(), main)
            .is_ok_and(|it| which::which(it.program()).is_ok())
    };
    agents::built_in_names().into_iter().filter(is_installed).collect()
}

/// A target of the project's own task runner wins over its language's habit.
pub fn commands(root: &Path) -> Commands {
    let usual = by_language(root);
    let target = |name: &str| {
        let runners = [("justfile", "just"), ("Justfile", "just"), ("Makefile", "make")];
        let defines = |line: &str| {
            line.strip_prefix(name).is_some_and(|it| it.starts_with(':') && !it.starts_with(":="))
        };
        let (_, runner) = runners.iter().find(|(file, _)| read(root, file).lines().any(defines))?;
        Some(format!("{runner} {name}"))
    };
    Commands { lint: target("lint").or(usual.lint), test: target("test").or(usual.test), ..usual }
}

fn by_language(root: &Path) -> Commands {
    let has = |name: &str| root.join(name).exists();
    let fixed = |install: &str, lint: &str, test: &str| {
        let [install, lint, test] =
            [install, lint, test].map(|it| (!it.is_empty()).then(|| it.into()));
        Commands { install, lint, test }
    };
    if has("Cargo.toml") {
        fixed("", "cargo clippy --workspace --all-targets", "cargo test --workspace")
    } else if has("go.mod") {
        fixed("", "go vet ./...", "go test ./...")
    } else if has("pyproject.toml") || has("requirements.txt") {
        python(root)
    } else if has("package.json") {
        node(root)
    } else if has("gradlew") {
        fixed("", "", "./gradlew check")
    } else if has("pom.xml") {
        fixed("", "", if has("mvnw") { "./mvnw -B verify" } else { "mvn -B verify" })
    } else if has("Gemfile") {
        let lint = if has(".rubocop.yml") { "bundle exec rubocop" } else { "" };
        fixed(
            "bundle install",
            lint,
            if has("spec") { "bundle exec rspec" } else { "bundle exec rake test" },
        )
    } else {
        Commands::default()
    }
}

fn node(root: &Path) -> Commands {
    let managers = [
        ("pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"),
        ("yarn.lock", "yarn", "install --frozen-lockfile"),
        ("bun.lock", "bun", "install --frozen-lockfile"),
        ("bun.lockb", "bun", "install --frozen-lockfile"),
        ("package-lock.json", "npm", "ci"),
    ];
    let locked = managers.into_iter().find(|(lockfile, ..)| root.join(lockfile).exists());
    let (_, manager, install) = locked.unwrap_or(("", "npm", "install --no-package-lock"));
    let text = read(root, "package.json");
    let package: serde_json::Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let script = |name: &str| {
        // `npm init` writes a test script that only fails.
        let script =
            package["scripts"][name].as_str().filter(|it| !it.contains("no test specified"));
        script.map(|_| format!("{manager} run {name}"))
    };
    Commands {
        install: Some(format!("{manager} {install}")),
        lint: script("lint"),
        test: script("test"),
    }
}

fn python(root: &Path) -> Commands {
    let has = |name: &str| root.join(name).exists();
    let (install, run) = match (has("uv.lock"), has("poetry.lock")) {
        (true, _) => (Some("uv sync"), "uv run "),
        (_, true) => (Some("poetry install"), "poetry run "),
        _ => (None, "python3 -m "),
    };
    let declared = read(root, "pyproject.toml") + &read(root, "requirements.txt");
    Commands {
        install: install.map(str::to_owned),
        lint: (declared.contains("ruff") || has("ruff.toml")).then(|| format!("{run}ruff check")),
        test: (declared.contains("pytest") || has("pytest.ini")).then(|| format!("{run}pytest")),
    }
}

fn read(root: &Path, name: &str) -> String {
    fs::read_to_string(root.join(name)).unwrap_or_default()
}
