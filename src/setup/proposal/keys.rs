//! What can be known of a chosen check or setup besides its command.

use globset::Glob;
use indexmap::IndexSet;

use super::choice::{Chosen, is_plain_install};
use super::job::{each, text};
use super::language;
use super::purpose::{Kind, parts, words};
use super::script::Line;
use super::source::{Source, within};

#[rustfmt::skip]
const TESTS: &[&str] = &[
    "test/**", "tests/**", "spec/**", "*/test/**", "*/tests/**", "*/__tests__/**", "*_test.go",
    "*_test.py", "*/test_*.py", "*.test.*", "*.spec.*",
];
const ENV_FILES: [&str; 4] = [".env", ".env.local", ".env.test", ".env.test.local"];
/// Words that tell no check from another.
const IDLE: [&str; 10] =
    ["run", "exec", "npm", "pnpm", "yarn", "cargo", "uv", "make", "python", "all"];

/// Each check's kind, and where that is taken, its directory or a word that sets it apart.
pub fn names(checks: &[Chosen]) -> Vec<String> {
    let mut names = Vec::new();
    for (at, Chosen { kind, line, .. }) in checks.iter().enumerate() {
        let alike = || checks[..at].iter().filter(|other| other.kind == *kind);
        let place = parts(&line.directory).pop();
        let plain = place.map_or(kind.to_string(), |place| format!("{place}-{kind}"));
        let is_telling = |word: &String| {
            word.len() > 1
                && !IDLE.contains(&word.as_str())
                && *word != kind.to_string()
                && alike().all(|other| !parts(&other.line.command).contains(word))
        };
        let words = parts(&line.command).into_iter().filter(is_telling);
        let endings = words.chain((2..).map(|number| number.to_string()));
        let mut candidates =
            [plain.clone()].into_iter().chain(endings.map(|it| format!("{plain}-{it}")));
        names.push(candidates.find(|name| !names.contains(name)).expect("numbers do not end"));
    }
    names
}

/// Outputs that are listed in part would break the checks that need them, so a guess is none.
pub fn outputs(source: &Source, check: &Chosen) -> Vec<String> {
    let directory = &check.line.directory;
    let is_built = |path: &String| {
        let is_plain = !path.is_empty() && !path.contains(['$', '!']) && !path.starts_with('.');
        is_plain && !source.has("", path) && source.below(path).next().is_none()
    };
    if check.kind != Kind::Build {
        return Vec::new();
    }
    if !check.artifacts.is_empty() {
        let are_built = check.artifacts.iter().all(is_built);
        return if are_built { check.artifacts.clone() } else { Vec::new() };
    }
    let package = source.json(directory, "package.json");
    if package.get("workspaces").is_some() || source.has(directory, "pnpm-workspace.yaml") {
        return Vec::new();
    }
    let shipped =
        ["main", "module", "types", "files"].into_iter().flat_map(|key| each(&package[key]));
    let top = |path: String| Some(within(directory, within("", &path).split('/').next()?));
    let is_directory =
        |path: &String| !path.contains(['*', '.']) && path.chars().any(char::is_lowercase);
    let built = shipped.map(text).filter_map(top).filter(is_directory).filter(is_built);
    IndexSet::<_>::from_iter(built).into_iter().collect()
}

/// The fewest usual patterns that cover the tests below `directory`.
pub fn tests(source: &Source, directory: &str) -> Vec<String> {
    let mut files = Vec::from_iter(source.below(directory));
    let covers_more = |pattern: &String| {
        let count = files.len();
        if let Ok(glob) = Glob::new(pattern).map(|it| it.compile_matcher()) {
            files.retain(|file| !glob.is_match(file));
        }
        files.len() < count
    };
    TESTS.iter().map(|pattern| within(directory, pattern)).filter(covers_more).collect()
}

/// The manifests, if the setup only installs what they list and builds nothing of the project's.
pub fn setup_inputs(source: &Source, setup: &[Line]) -> Vec<String> {
    let is_python = setup.iter().any(|line| {
        words(&line.command).iter().any(|it| ["uv", "pip", "pip3", "poetry", "pdm"].contains(it))
    });
    let builds = |file: &String| match file.rsplit('/').next().unwrap_or_default() {
        "package.json" => ["preinstall", "install", "postinstall", "prepare"].iter().any(|name| {
            let package = source.json("", file);
            package["scripts"][name].as_str().is_some_and(|it| !it.starts_with("husky"))
        }),
        name => {
            name == "binding.gyp"
                || (is_python && [".c", ".cpp", ".pyx", ".rs"].iter().any(|it| name.ends_with(it)))
        }
    };
    if !setup.iter().all(is_plain_install) || source.files.iter().any(builds) {
        return Vec::new();
    }
    let mut inputs = IndexSet::new();
    for Line { directory, .. } in setup {
        let is_manifest = |file: &&str| {
            let (place, name) = file.rsplit_once('/').unwrap_or(("", file));
            place == directory && language::lists_dependencies(name)
        };
        inputs.extend(source.below(directory).filter(is_manifest).map(str::to_owned));
        let patches = within(directory, "patches");
        inputs.extend(source.below(&patches).next().map(|_| patches.clone()));
    }
    inputs.into_iter().collect()
}

/// The ignored files of local settings that a new worktree would lack.
pub fn copies(source: &Source, checks: &[Chosen]) -> Vec<String> {
    let directories = [""].into_iter().chain(checks.iter().map(|it| it.line.directory.as_str()));
    let paths = directories.flat_map(|directory| ENV_FILES.map(|name| within(directory, name)));
    let is_ignored = |path: &String| !source.has("", path) && source.root.join(path).is_file();
    IndexSet::<_>::from_iter(paths.filter(is_ignored)).into_iter().collect()
}
