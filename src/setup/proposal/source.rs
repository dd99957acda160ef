//! A project's files, and the commands that hide behind its scripts and targets.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::job::{each, text};
use crate::error::Result;
use crate::git::Repo;

pub struct Source {
    pub root: PathBuf,
    /// All that git does not ignore.
    pub files: BTreeSet<String>,
}

/// `name` in `directory`, which is empty for the root.
pub fn within(directory: &str, name: &str) -> String {
    let parts = directory.split('/').chain(name.split('/'));
    let mut path = Vec::new();
    for part in parts.filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || path.pop().is_none() {
            path.push(part);
        }
    }
    path.join("/")
}

impl Source {
    pub async fn of(repo: &Repo) -> Result<Self> {
        let git = crate::git::Git::new(&repo.main.root);
        let listing = git.query(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
        let files = listing.text().await?.split_terminator('\0').map(str::to_owned).collect();
        Ok(Self { root: repo.main.root.clone(), files })
    }

    pub fn has(&self, directory: &str, name: &str) -> bool {
        self.files.contains(&within(directory, name))
    }

    pub fn below(&self, directory: &str) -> impl Iterator<Item = &str> {
        let start = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        let files = self.files.range(start.clone()..).map(String::as_str);
        files.take_while(move |file| file.starts_with(&start))
    }

    /// Empty for a file that the project does not have.
    pub fn read(&self, directory: &str, name: &str) -> String {
        let path = self.root.join(within(directory, name));
        if !self.has(directory, name) || !path.is_file() {
            return String::new();
        }
        fs::read_to_string(path).unwrap_or_default().trim_start_matches('\u{feff}').to_owned()
    }

    pub fn json(&self, directory: &str, name: &str) -> Value {
        serde_json::from_str(&self.read(directory, name)).unwrap_or_default()
    }

    pub fn toml(&self, directory: &str, name: &str) -> Value {
        toml::from_str(&self.read(directory, name)).unwrap_or_default()
    }

    pub fn yaml(&self, path: &str) -> Value {
        serde_saphyr::from_str(&self.read("", path)).unwrap_or_default()
    }

    /// The recipe of a target of `make` or `just`, with a call for each target that it needs.
    pub fn recipe(&self, directory: &str, runner: &str, target: &str) -> Option<String> {
        let names = match runner {
            "make" => ["GNUmakefile", "Makefile", "makefile"],
            _ => ["justfile", "Justfile", ".justfile"],
        };
        let text = names.map(|name| self.read(directory, name)).concat();
        let mut lines = text.lines();
        let needs = lines.find_map(|line| {
            let (heading, needs) = line.trim_start_matches('@').split_once(':')?;
            let is_target = heading.split(' ').next() == Some(target) && !needs.starts_with('=');
            is_target.then(|| needs.split('#').next().unwrap_or_default())
        })?;
        let calls = needs.split_whitespace().map(|need| format!("{runner} {need}"));
        let body = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
        let body = body.map(|line| line.trim().trim_start_matches(['@', '-']));
        Some(Vec::from_iter(calls.chain(body.map(|it| it.replace("$(MAKE)", "make")))).join("\n"))
    }

    /// What the command `words` runs, if the project itself defines that.
    pub fn behind(&self, directory: &str, words: &[&str]) -> Option<String> {
        let (&program, arguments) = words.split_first()?;
        let bodies: Vec<_> = match program {
            "make" if arguments.is_empty() => {
                let text = self.read(directory, "Makefile");
                let targets = text.lines().filter(|it| it.starts_with(char::is_alphabetic));
                let mut names = targets.filter_map(|line| Some(line.split_once(':')?.0));
                Vec::from_iter(names.find_map(|name| self.recipe(directory, program, name)))
            }
            "make" | "just" => {
                arguments.iter().filter_map(|it| self.recipe(directory, program, it)).collect()
            }
            "npm" | "pnpm" | "yarn" | "bun" | "composer" | "run-s" | "run-p" | "npm-run-all" => {
                let file = if program == "composer" { "composer.json" } else { "package.json" };
                let scripts = &self.json(directory, file)["scripts"];
                let named = arguments.iter().filter(|name| scripts.get(**name).is_some());
                let names =
                    named.flat_map(|name| ["pre", "", "post"].map(|it| it.to_owned() + name));
                // Composer's may be lists, and call each other as `@name`.
                let command = |line: &Value| match text(line).strip_prefix('@') {
                    Some(call) => format!("composer {call}"),
                    None => text(line),
                };
                names.flat_map(|name| each(&scripts[name])).map(command).collect()
            }
            _ => {
                let is_script = |word: &&&str| {
                    let is_shell = Path::new(word).extension().is_none_or(|it| it == "sh");
                    is_shell && word.contains(['/', '.']) && self.has(directory, word)
                };
                Vec::from_iter(words.iter().find(is_script).map(|it| self.read(directory, it)))
            }
        };
        (!bodies.is_empty()).then(|| bodies.join("\n"))
    }
}
