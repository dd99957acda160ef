//! What a command of CI is for, going by its words and by the scripts behind them.

use super::script::commands;
use super::source::Source;

/// How deep scripts may call each other.
const DEEPEST: usize = 4;

/// The name of a check. Where the words fit several, the first counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Types,
    Format,
    Lint,
    Docs,
    Test,
    Coverage,
    Build,
    Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Check(Kind),
    /// It installs the project's dependencies, or makes files that the checks need.
    Setup,
    /// It turns the job into a trial of another toolchain or other sources.
    Variation,
    /// It adds or changes a dependency, which most often makes the job a trial of that.
    Addition,
    /// It starts or uses containers.
    Service,
    /// It reads like a check, and something behind it may deploy.
    Deploy,
    /// Its words do not say.
    Unknown,
    Other,
}

#[rustfmt::skip]
const KINDS: &[(Kind, &[&str])] = &[
    (Kind::Types, &["mypy", "pyright", "basedpyright", "pyrefly", "ty", "tsc", "tsgo", "tsd", "typecheck",
        "typechecks", "type", "types", "typing", "typescript", "phpstan", "psalm", "srb", "dialyzer"]),
    (Kind::Format, &["fmt", "format", "formatting", "prettier", "black", "isort", "gofmt", "gofumpt",
        "rustfmt", "spotlesscheck", "spotless", "dprint", "fixer"]),
    (Kind::Lint, &["lint", "linter", "linting", "clippy", "eslint", "oxlint", "stylelint", "biome", "xo",
        "knip", "publint", "ruff", "flake8", "pylint", "vet", "staticcheck", "rubocop", "standardrb",
        "shellcheck", "precommit", "prek", "credo", "phpcs", "codespell", "typos", "style", "checkstyle",
        "ktlint", "detekt", "actionlint", "yamllint", "markdownlint", "analyze"]),
    (Kind::Docs, &["doc", "docs", "rustdoc", "mkdocs", "sphinx", "mdbook"]),
    (Kind::Test, &["test", "tests", "pytest", "unittest", "unit", "rspec", "spec", "vitest",
        "jest", "mocha", "ava", "nextest", "gotestsum", "phpunit", "pest", "ctest", "bats", "verify", "ci"]),
    (Kind::Coverage, &["coverage", "cover", "cov"]),
    (Kind::Build, &["build", "compile", "assemble", "cmake"]),
    (Kind::Test, &["tox", "nox"]),
    (Kind::Check, &["check", "checks", "validate"]),
];
#[rustfmt::skip]
const DEPLOYING_WORDS: &[&str] = &[
    "deploy", "publish", "release", "upload", "push", "login", "apply", "destroy", "goreleaser",
];
#[rustfmt::skip]
const DEPLOYERS: &[&str] = &[
    "ssh", "scp", "rsync", "aws", "gcloud", "gsutil", "az", "kubectl", "vercel", "netlify", "wrangler",
    "fly", "flyctl", "heroku", "firebase", "serverless", "pulumi", "gh", "glab", "ansible-playbook",
];
/// Programs that set up the runner or look around.
#[rustfmt::skip]
const CHORES: &[&str] = &[
    "echo", "printf", "cat", "ls", "set", "export", "source", ".", "mkdir", "mv", "rm", "ln", "chmod",
    "tar", "zip", "unzip", "curl", "wget", "git", "which", "find", "grep", "jq", "exit", "sleep", "sudo",
    "apt", "apt-get", "apk", "dnf", "yum", "brew", "rustup", "corepack", "cd", "du", "touch", "[", "[[",
    "unset", "case", "for", "while", "local", "read",
];
/// Words of what needs a browser, a quiet machine or today's data, or only reports.
#[rustfmt::skip]
const UNSTEADY: &[&str] = &[
    "e2e", "playwright", "cypress", "bench", "benchmark", "benchmarks", "fuzz", "audit", "outdated",
    "govulncheck", "deny", "miri", "llvm", "tarpaulin", "semver", "codecov", "coveralls", "goveralls",
    "version", "config", "cache", "clean", "list", "info", "show", "freeze", "env", "sonar", "cross",
    "commitlint", "combine", "xml", "html", "lcov", "venv",
];
/// Programs that read a script and do not run it.
const READERS: &[&str] = &["shellcheck", "shfmt", "chmod", "cat", "cp", "ls", "echo"];
/// Flags whose value says what to run.
const TASK_FLAGS: &[&str] = &["-e", "-f", "-m", "-s", "-r", "--session", "--sessions"];
/// What runs the rest of its line.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &["time", "env", "exec", "xvfb-run", "bash", "sh", "then", "do", "else", "if", "!"];

/// A command's words, from its program on.
pub fn words(command: &str) -> Vec<&str> {
    let words =
        command.split_whitespace().map(|word| word.trim_matches(['"', '\'', '(', ')', ';']));
    let is_prefix =
        |word: &&str| WRAPPERS.contains(word) || word.contains('=') || word.starts_with('-');
    words.skip_while(is_prefix).filter(|word| !word.is_empty()).collect()
}

/// The words of `text` that are joined by punctuation.
pub fn parts(text: &str) -> Vec<String> {
    // `npm run ci` tests, but a directory of that name holds scripts of every kind.
    let text = text.to_lowercase().replace("pre-commit", "precommit").replace("ci/", "/");
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|it| !it.is_empty())
        .map(str::to_owned)
        .collect()
}

pub fn of(source: &Source, directory: &str, command: &str) -> Purpose {
    let mut all = Vec::new();
    reach(source, directory, command, 0, &mut all);
    if all.iter().any(|command| deploys(&words(command))) {
        let is_worth_a_word = matches!(by_words(source, directory, command), Purpose::Check(_));
        return if is_worth_a_word { Purpose::Deploy } else { Purpose::Other };
    }
    let is_container =
        |words: Vec<&str>| matches!(words[..], ["docker" | "docker-compose" | "podman", ..]);
    if is_container(words(command)) {
        return Purpose::Service;
    }
    let behind = || all.iter().skip(1).map(|command| by_words(source, directory, command));
    let is_check = |purpose: &Purpose| matches!(purpose, Purpose::Check(_));
    let needs_root = |command: &String| words(command).first() == Some(&"sudo");
    match by_words(source, directory, command) {
        _ if command.ends_with("|| true") || command.ends_with('&') => Purpose::Other,
        Purpose::Setup if all.iter().any(needs_root) => Purpose::Other,
        Purpose::Other if is_unsteady(&words(command)) => Purpose::Other,
        Purpose::Other | Purpose::Unknown | Purpose::Check(Kind::Check | Kind::Coverage)
            if behind().any(|it| it == Purpose::Check(Kind::Test)) =>
        {
            Purpose::Check(Kind::Test)
        }
        Purpose::Other | Purpose::Unknown | Purpose::Check(Kind::Build)
            if behind().any(|it| it == Purpose::Setup) && !behind().any(|it| is_check(&it)) =>
        {
            Purpose::Setup
        }
        own @ (Purpose::Other | Purpose::Unknown) => behind().find(is_check).unwrap_or(own),
        known => known,
    }
}

/// What a step checks, going by a name such as "Check the licence headers".
pub fn of_name(name: &str) -> Option<Kind> {
    let named = parts(name);
    let verb = named.iter().find(|word| *word != "run")?;
    let checks = ["check", "lint", "test", "tests", "verify", "validate", "ensure"];
    checks.contains(&verb.as_str()).then(|| kind(&named).unwrap_or(Kind::Check))
}

fn kind(parts: &[String]) -> Option<Kind> {
    let fits = |words: &[&str]| parts.iter().any(|part| words.contains(&part.as_str()));
    KINDS.iter().find(|(_, words)| fits(words)).map(|(kind, _)| *kind)
}

pub fn is_pip(command: &str) -> bool {
    words(command).windows(2).any(|it| matches!(it, ["pip" | "pip3", "install"]))
}

/// Whether it installs into whichever Python environment is active.
pub fn fills_python(source: &Source, directory: &str, command: &str) -> bool {
    let mut all = Vec::new();
    reach(source, directory, command, 0, &mut all);
    all.iter().any(|command| is_pip(command))
}

/// `command`, and each simple command within it and behind it.
fn reach(source: &Source, directory: &str, command: &str, depth: usize, all: &mut Vec<String>) {
    let simple = command.split(['\n', ';', '|', '&']).map(str::trim);
    for command in [command].into_iter().chain(simple) {
        if command.starts_with('#') || all.iter().any(|it| it == command) {
            continue;
        }
        all.push(command.to_owned());
        let words = words(command);
        let only_reads = words.first().is_some_and(|program| READERS.contains(program));
        if depth < DEEPEST
            && !only_reads
            && let Some(script) = source.behind(directory, &words)
        {
            commands(&script).iter().for_each(|it| reach(source, directory, it, depth + 1, all));
        }
    }
}

/// The words that say what a command does: neither flags, nor what may be their values or paths.
fn telling<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let is_telling = |&(at, word): &(usize, &&str)| {
        let is_value = at > 0 && words[at - 1].starts_with('-') && !words[at - 1].contains('=');
        let is_path = at > 0 && word.contains('/') && !word.ends_with(".sh");
        let names_a_task = is_value && TASK_FLAGS.contains(&words[at - 1]);
        let is_setting = word.starts_with('-') || word.contains(['=', '<']);
        !is_setting && !is_path && (!is_value || names_a_task)
    };
    words.iter().enumerate().filter(is_telling).map(|(_, word)| *word).collect()
}

fn deploys(words: &[&str]) -> bool {
    let is_talk = matches!(words, [] | ["echo" | "printf" | "cat" | "grep", ..]);
    // A flag's value may be the command after all, but `release` there is a profile.
    let is_profile =
        |word: &str| word.eq_ignore_ascii_case("release") && !telling(words).contains(&word);
    let says_so = |word: &&str| {
        let is_test = word.starts_with("test") && word.contains(['/', '.']);
        let has_word = parts(word).iter().any(|part| {
            DEPLOYING_WORDS.contains(&part.as_str())
                || part.starts_with("publish")
                || part.starts_with("deploy")
        });
        let is_data =
            word.starts_with('-') || word.contains(['=', '$']) || word.contains("/release/");
        let is_prose = [".md", ".rst", ".txt"].iter().any(|ending| word.ends_with(ending));
        DEPLOYERS.contains(word)
            || *word == "--push"
            || (has_word && !is_data && !is_prose && !is_test && !is_profile(word))
    };
    !is_talk && words.iter().any(says_so)
}

fn is_unsteady(words: &[&str]) -> bool {
    let is_other_build = |word: &&str| {
        matches!(*word, "--version" | "-V" | "--help" | "--no-run")
            || ["+", "-Z", "--target", "--shard", "--partition", "-fuzz", "-bench"]
                .iter()
                .any(|it| word.starts_with(it))
    };
    let named = parts(&telling(words).join(" "));
    let has = |word: &&str| named.iter().any(|part| part == word);
    words.iter().any(is_other_build)
        || UNSTEADY.iter().any(has)
        || ["test", "browser"].iter().all(has)
}

fn by_words(source: &Source, directory: &str, command: &str) -> Purpose {
    let words = words(command);
    if let Some(purpose) = of_installer(source, directory, &words) {
        return purpose;
    }
    let is_compound = command.contains("$(") || command.contains('\n');
    match words[..] {
        [] => return Purpose::Other,
        ["sed" | "perl", flag, ..] if flag.contains('i') => return Purpose::Variation,
        ["cp", .., to] if to.contains(".env") => return Purpose::Setup,
        ["test" | "cp", ..] if !is_compound => return Purpose::Other,
        [program, ..]
            if CHORES.contains(&program) && !(is_compound && command.contains("gofmt")) =>
        {
            return Purpose::Other;
        }
        _ if is_unsteady(&words) => return Purpose::Other,
        ["rake"] | ["bundle", "exec", "rake"] => return Purpose::Check(Kind::Test),
        ["./gradlew" | "gradle" | "./mvnw" | "mvn", ..]
            if ["build", "check", "install", "package"].iter().any(|it| words.contains(it)) =>
        {
            let skips = ["skipTests", "test.skip", "-x test"].iter().any(|it| command.contains(it));
            return Purpose::Check(if skips { Kind::Build } else { Kind::Test });
        }
        ["make"] => return Purpose::Check(Kind::Build),
        _ => {}
    }
    let is_own = source.behind(directory, &words).is_some();
    let named = parts(&telling(&words).join(" "));
    let has = |wanted: &[&str]| named.iter().any(|part| wanted.contains(&part.as_str()));
    if has(&["install", "setup", "bootstrap", "deps"]) && kind(&parts(words[0])).is_none() {
        return if is_own { Purpose::Setup } else { Purpose::Other };
    }
    let plain = words.iter().filter(|word| !word.starts_with('-') && !word.contains(['/', '=']));
    match kind(&named).or_else(|| kind(&parts(&crate::text::join(plain, " ")))) {
        Some(kind) => Purpose::Check(kind),
        None if has(&["generate", "codegen"]) => Purpose::Setup,
        None if matches!(words[..], [_, "-v" | "-version"]) => Purpose::Other,
        None => Purpose::Unknown,
    }
}

/// The purpose of a package manager's command, unless that runs something.
fn of_installer(source: &Source, directory: &str, words: &[&str]) -> Option<Purpose> {
    let is_global = words.iter().any(|word| matches!(*word, "-g" | "--global" | "global"));
    let plain = Vec::from_iter(words.iter().copied().filter(|word| !word.starts_with('-')));
    let is_python = |program: &str| program.starts_with("python") || program == "uv";
    Some(match plain[..] {
        _ if is_global => Purpose::Other,
        ["rustup", "default" | "override", ..] if plain.iter().any(|it| it.contains("nightly")) => {
            Purpose::Variation
        }
        ["npm" | "pnpm" | "bun", "ci" | "install" | "i" | "clean-install"]
        | ["yarn"]
        | ["yarn", "install", ..]
        | ["uv" | "pdm", "sync", ..]
        | ["poetry" | "pdm" | "pipenv" | "bundle" | "composer", "install" | "sync", ..]
        | ["mix", "deps.get", ..]
        | ["dotnet", "restore", ..]
        | ["pip" | "pip3", "install", ..] => Purpose::Setup,
        [python, "pip", "install", ..] if is_python(python) => Purpose::Setup,
        ["composer", "update", ..] if !source.has(directory, "composer.lock") => Purpose::Setup,
        ["npm" | "pnpm" | "yarn" | "bun", "install" | "i" | "add" | "up" | "update", ..]
        | ["cargo" | "composer" | "bundle", "update" | "require" | "generate-lockfile", ..] => {
            Purpose::Addition
        }
        ["go", "install" | "get" | "mod" | "tool", ..]
            if plain[1] != "tool" || plain.contains(&"cover") =>
        {
            Purpose::Other
        }
        ["cargo" | "gem" | "pipx", "install" | "binstall" | "fetch" | "metadata", ..] => {
            Purpose::Other
        }
        _ => return None,
    })
}
