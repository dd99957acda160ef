//! What a shell line would write and run, worked out without running any of it.

mod arguments;
mod builtins;
#[cfg(test)]
mod fuzz;
mod git;
mod inline;
mod parse;
mod programs;
mod row;
mod special;
mod stdout;
mod table;
mod walk;
mod words;
mod wrappers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use arguments::Arguments;
use brush_parser::ast::FunctionBody;

use super::paths::{self, Links};
use crate::error::{Error, Result};

/// Stands for text that only running the line would tell. In a path it counts as a plain name.
pub const UNKNOWN: &str = "\u{fffc}";

const LINE_LIMIT: usize = 1 << 20;
const BRACKET_LIMIT: usize = 2000;

#[derive(Debug, Default)]
pub struct Effects {
    pub writes: Vec<Write>,
    /// The words of every simple command, before and after each wrapper is taken off.
    pub commands: Vec<Vec<String>>,
}

/// Something that is created, changed or deleted.
#[derive(Debug)]
pub struct Write {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Edit,
    /// What building or testing leaves behind, which a planning session may do too.
    Build,
}

pub fn effects(line: &str, cwd: &Path) -> Result<Effects> {
    let mut depths = line.bytes().scan(0usize, |depth, byte| {
        *depth = match byte {
            b'(' | b'{' => *depth + 1,
            b')' | b'}' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    if line.len() > LINE_LIMIT || depths.any(|depth| depth > BRACKET_LIMIT) {
        return Err(Error::failed("the command is over 1 MiB long, or nested too deeply")
            .hint("split it into smaller commands"));
    }
    let mut shell = Shell::default();
    shell.scope.cwd = paths::tidy(cwd);
    shell.script(line, UNKNOWN)?;
    Ok(shell.effects)
}

/// `/usr/bin/git` is `git`.
pub fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Whether `word` is in a list of words that spaces separate.
fn listed(list: &str, word: &str) -> bool {
    !word.is_empty() && list.contains(word) && list.split(' ').any(|item| item == word)
}

/// A shell that takes every branch and only notes what it would do.
///
/// Its steps take a guess at their stdin and return one at their stdout, so that the paths in
/// `find DIR | xargs rm` are known to be under `DIR`.
#[derive(Default)]
struct Shell {
    scope: Scope,
    links: Links,
    documents: parse::Documents,
    effects: Effects,
    /// The functions that are being called.
    calling: Vec<String>,
    /// How many scripts enclose the current one.
    depth: usize,
}

/// What a subshell cannot change for its parent.
#[derive(Clone, Default)]
struct Scope {
    cwd: PathBuf,
    /// The stack of `pushd`.
    directories: Vec<PathBuf>,
    /// A scalar is a list of one.
    variables: HashMap<String, Vec<String>>,
    /// From `$1` on, if they are known.
    positional: Option<Vec<String>>,
    functions: HashMap<String, Rc<FunctionBody>>,
}

impl Shell {
    fn subshell<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = work(self);
        self.scope = outer;
        result
    }

    fn variable(&self, name: &str) -> Option<Vec<String>> {
        match (name, self.scope.variables.get(name)) {
            ("PWD", _) => Some(vec![self.scope.cwd.to_string_lossy().into_owned()]),
            (_, Some(values)) => Some(values.clone()),
            ("OLDPWD", None) => None,
            (_, None) => std::env::var(name).ok().map(|value| vec![value]),
        }
    }

    fn scalar(&self, name: &str) -> Option<String> {
        self.variable(name)?.into_iter().next()
    }

    fn set(&mut self, name: &str, value: impl Into<String>) {
        self.scope.variables.insert(name.to_owned(), vec![value.into()]);
    }

    /// Changes directory as a program does, through links.
    fn enter(&mut self, directory: &str) {
        self.scope.cwd = self.real(directory);
    }

    fn real(&self, path: &str) -> PathBuf {
        self.links.follow(&self.scope.cwd.join(path))
    }

    fn note(&mut self, path: PathBuf, purpose: Purpose) {
        self.effects.writes.push(Write { path, purpose });
    }

    /// The file's content or mode changes.
    fn write(&mut self, path: &str) {
        if !path.is_empty() {
            self.note(self.real(path), Purpose::Edit);
        }
    }

    /// Something in the directory changes.
    fn write_in(&mut self, directory: &str) {
        self.note(self.real(directory).join(UNKNOWN), Purpose::Edit);
    }

    /// The name is removed or replaced, and what a link of that name points at stays as it is.
    fn write_entry(&mut self, path: &str) {
        if path.is_empty() || path.ends_with('/') || path.ends_with("/.") {
            return self.write(path);
        }
        let entry = self.links.entry(&self.scope.cwd.join(path));
        self.links.set(entry.clone(), None);
        self.note(entry, Purpose::Edit);
    }
}
