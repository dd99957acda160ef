//! The parts of a repository, and the commands that are usual for each one's language.

use serde_json::Value;

use super::purpose::Kind;
use super::source::{Source, within};

/// Directories whose manifests are not the project's own.
#[rustfmt::skip]
const ASIDE: &[&str] = &[
    "example", "examples", "sample", "samples", "demo", "test", "tests", "testdata", "fixtures", "doc",
    "docs", "website", "site", "vendor", "third_party", "fuzz", "bench", "benches", "benchmarks",
    "tools", "scripts", "templates", "e2e",
];
const DEEPEST: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    Go,
    Python,
    Node,
    Gradle,
    Maven,
    Ruby,
    Php,
    Elixir,
}

/// Each language's manifests, and its programs.
#[rustfmt::skip]
const LANGUAGES: &[(Language, &[&str], &[&str])] = &[
    (Language::Rust, &["Cargo.toml"], &["cargo"]),
    (Language::Go, &["go.mod"], &["go", "gofmt", "gotestsum", "golangci-lint", "staticcheck"]),
    (Language::Python, &["pyproject.toml", "setup.py", "requirements.txt"],
        &["python", "python3", "pip", "pip3", "uv", "uvx", "poetry", "pdm", "pipenv", "hatch", "tox", "nox",
          "pytest", "coverage", "ruff", "mypy", "flake8", "black", "pre-commit"]),
    (Language::Node, &["package.json"], &["npm", "npx", "pnpm", "yarn", "bun", "bunx", "node"]),
    (Language::Gradle, &["gradlew"], &["./gradlew", "gradle"]),
    (Language::Maven, &["pom.xml"], &["./mvnw", "mvn"]),
    (Language::Ruby, &["Gemfile"], &["bundle", "rake", "ruby"]),
    (Language::Php, &["composer.json"], &["composer", "php", "vendor/bin/phpunit"]),
    (Language::Elixir, &["mix.exs"], &["mix"]),
];

impl Language {
    pub fn of_program(program: &str) -> Option<Self> {
        LANGUAGES.iter().find(|(.., programs)| programs.contains(&program)).map(|it| it.0)
    }
}

pub fn lists_dependencies(name: &str) -> bool {
    LANGUAGES.iter().any(|(_, manifests, _)| manifests.contains(&name))
        || name.ends_with(".lock")
        || NODE_MANAGERS.iter().any(|(lockfile, ..)| *lockfile == name)
}

/// A package, or a workspace of them.
pub struct Part {
    pub language: Language,
    pub directory: String,
    pub manifest: String,
    pub install: Vec<String>,
    pub checks: Vec<(Kind, String)>,
}

pub fn parts(source: &Source) -> Vec<Part> {
    let mut files =
        Vec::from_iter(source.files.iter().filter(|it| it.matches('/').count() <= DEEPEST));
    files.sort_by_key(|file| file.matches('/').count());
    let mut parts: Vec<Part> = Vec::new();
    for file in files {
        let (directory, name) = file.rsplit_once('/').unwrap_or(("", file));
        let Some(&(language, ..)) = LANGUAGES.iter().find(|it| it.1.contains(&name)) else {
            continue;
        };
        let is_aside =
            directory.split('/').any(|it| ASIDE.contains(&it) || it.starts_with(['.', '_']));
        let is_member = |outer: &Part| {
            let is_below = outer.directory.is_empty()
                || directory.starts_with(&format!("{}/", outer.directory));
            // `./...` ends at the next module.
            let is_covered =
                is_below && language != Language::Go && !has_lockfile(source, directory, language);
            outer.language == language && (outer.directory == directory || is_covered)
        };
        if !is_aside && !parts.iter().any(is_member) {
            let (directory, manifest) = (directory.to_owned(), file.clone());
            let mut part =
                Part { language, directory, manifest, install: Vec::new(), checks: Vec::new() };
            part.fill(source);
            parts.push(part);
        }
    }
    parts
}

#[rustfmt::skip]
const NODE_MANAGERS: [(&str, &str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"),
    ("yarn.lock", "yarn", "install --frozen-lockfile"),
    ("bun.lock", "bun", "install --frozen-lockfile"),
    ("bun.lockb", "bun", "install --frozen-lockfile"),
    ("package-lock.json", "npm", "ci"),
];

fn has_lockfile(source: &Source, directory: &str, language: Language) -> bool {
    let has = |name| source.has(directory, name);
    match language {
        Language::Node => NODE_MANAGERS.iter().any(|(lockfile, ..)| has(lockfile)),
        Language::Python => has("uv.lock") || has("poetry.lock"),
        Language::Rust => has("Cargo.lock"),
        _ => false,
    }
}

impl Part {
    fn add(&mut self, kind: Kind, command: impl Into<String>) {
        self.checks.push((kind, command.into()));
    }

    fn fill(&mut self, source: &Source) {
        let directory = self.directory.clone();
        let has = |name: &str| source.has(&directory, name);
        match self.language {
            Language::Rust => {
                self.add(Kind::Lint, "cargo clippy --workspace --all-targets");
                self.add(Kind::Test, "cargo test --workspace");
            }
            Language::Go => {
                self.add(Kind::Lint, "go vet ./...");
                self.add(Kind::Test, "go test ./...");
            }
            Language::Python => self.python(source, &directory),
            Language::Node => self.node(source, &directory),
            Language::Gradle => self.add(Kind::Test, "./gradlew check"),
            Language::Maven if has("mvnw") => self.add(Kind::Test, "./mvnw -B verify"),
            Language::Maven => self.add(Kind::Test, "mvn -B verify"),
            Language::Ruby => {
                self.install.push("bundle install".into());
                if has(".rubocop.yml") {
                    self.add(Kind::Lint, "bundle exec rubocop");
                }
                if source.below(&within(&directory, "spec")).next().is_some() {
                    self.add(Kind::Test, "bundle exec rspec");
                } else if has("Rakefile") {
                    self.add(Kind::Test, "bundle exec rake test");
                }
            }
            Language::Php => {
                self.install.push("composer install".into());
                if has("phpunit.xml") || has("phpunit.xml.dist") {
                    self.add(Kind::Test, "vendor/bin/phpunit");
                }
            }
            Language::Elixir => {
                self.install.push("mix deps.get".into());
                self.add(Kind::Test, "mix test");
            }
        }
    }

    fn node(&mut self, source: &Source, directory: &str) {
        let locked =
            NODE_MANAGERS.into_iter().find(|(lockfile, ..)| source.has(directory, lockfile));
        let (_, manager, install) = locked.unwrap_or(("", "npm", "install --no-package-lock"));
        self.install.push(format!("{manager} {install}"));
        let package = source.json(directory, "package.json");
        let is_workspace =
            package.get("workspaces").is_some() || source.has(directory, "pnpm-workspace.yaml");
        let members =
            source.below(directory).filter(|it| is_workspace && it.ends_with("/package.json"));
        let members = Vec::from_iter(members.map(|file| source.json("", file)));
        // `npm init` writes a test script that only fails.
        let defines = |package: &Value, name: &str| {
            package["scripts"][name].as_str().is_some_and(|it| !it.contains("no test specified"))
        };
        let wanted: [(_, &[_]); 3] = [
            (Kind::Lint, &["lint"]),
            (Kind::Types, &["typecheck", "type-check", "check-types", "types"]),
            (Kind::Test, &["test"]),
        ];
        for (kind, names) in wanted {
            if let Some(name) = names.iter().find(|name| defines(&package, name)) {
                self.add(kind, format!("{manager} run {name}"));
            } else if let Some(name) =
                names.iter().find(|name| members.iter().any(|it| defines(it, name)))
            {
                let command = match manager {
                    "pnpm" => format!("pnpm -r run {name}"),
                    "bun" => format!("bun run --filter '*' {name}"),
                    _ => format!("npm run {name} --workspaces --if-present"),
                };
                self.add(kind, command);
            }
        }
    }

    fn python(&mut self, source: &Source, directory: &str) {
        let has = |name: &str| source.has(directory, name);
        let is_list = |name: &&str| {
            name.starts_with("requirements") && name.ends_with(".txt") && !name.contains("doc")
        };
        let start = directory.len() + usize::from(!directory.is_empty());
        let lists = Vec::from_iter(source.below(directory).map(|it| &it[start..]).filter(is_list));
        let manifests = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "uv.lock"]
            .into_iter()
            .chain(lists.clone());
        let declared: String = manifests.map(|name| source.read(directory, name)).collect();
        let has_tests =
            source.below(directory).any(|it| it.contains("test") && it.ends_with(".py"));
        let has_pytest = declared.contains("pytest") || has("pytest.ini") || has("conftest.py");
        let mut tools = Vec::new();
        if declared.contains("ruff") || has("ruff.toml") {
            tools.push((Kind::Lint, "ruff check"));
        }
        if has_pytest {
            tools.push((Kind::Test, "pytest"));
        }
        let run = if has("uv.lock") {
            self.install.push("uv sync --all-packages --all-extras".into());
            "uv run "
        } else if has("poetry.lock") {
            self.install.push("poetry install".into());
            "poetry run "
        } else {
            let is_package = has("setup.py")
                || declared.contains("[project]")
                || declared.contains("[build-system]");
            let project = source.toml(directory, "pyproject.toml");
            let extras = for_tests(&project["project"]["optional-dependencies"]);
            let package = match extras.join(",").as_str() {
                "" => "-e .".to_owned(),
                extras => format!("-e '.[{extras}]'"),
            };
            let mut wanted = Vec::from_iter(is_package.then_some(package));
            let groups = for_tests(&project["dependency-groups"]);
            if !groups.is_empty() {
                self.install.push("pip install 'pip>=25.1'".into());
            }
            wanted.extend(groups.iter().map(|group| format!("--group {group}")));
            wanted.extend(lists.iter().map(|list| format!("-r {}", crate::text::shell_word(list))));
            wanted.extend(tools.iter().map(|(_, tool)| tool.trim_end_matches(" check").to_owned()));
            if !wanted.is_empty() {
                self.install.push(format!("pip install {}", wanted.join(" ")));
            }
            ""
        };
        for (kind, command) in tools {
            self.add(kind, format!("{run}{command}"));
        }
        if has_tests && !has_pytest {
            let runner = if has("manage.py") { "manage.py test" } else { "-m unittest" };
            let python = if self.install.is_empty() { "python3" } else { "python" };
            self.add(Kind::Test, format!("{run}{python} {runner}"));
        }
    }
}

/// Those of a Python project's lists of dependencies that its tests may need.
fn for_tests(lists: &Value) -> Vec<&'static str> {
    let usual = ["test", "tests", "testing", "dev"];
    usual.into_iter().filter(|name| lists.get(name).is_some()).collect()
}
