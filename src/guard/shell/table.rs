//! What the table of programs means for a command.

use std::path::{Path, PathBuf};

use super::programs::{PROGRAMS, USUAL_OUTPUTS};
use super::row::{Operands, Row};
use super::{Arguments, Purpose, Shell, UNKNOWN, listed, program_name};
use crate::guard::paths;

impl Row {
    /// The arguments, with only paths left as operands, if the row fits.
    fn fit<'a>(&self, words: &'a [String]) -> Option<Arguments<'a>> {
        let valued =
            [self.takes, self.outputs, self.instead, self.target, self.enters, self.beside];
        let mut arguments = Arguments::parse(words, &valued);
        // `cargo +nightly fmt` has its verb in second place.
        arguments
            .operands
            .retain(|it| !it.is_empty() && (self.verbs.is_empty() || !it.starts_with('+')));
        let verb = arguments.operands.first().copied().unwrap_or_default();
        let mut given = arguments.operands.iter().flat_map(|it| it.split([' ', ';', '\n']));
        let fits = (self.verbs.is_empty() || listed(self.verbs, verb))
            && (self.when.is_empty() || arguments.has(self.when))
            && (self.when_given.is_empty()
                || given.any(|it| listed(self.when_given, &it.to_lowercase())))
            && !arguments.has(self.unless)
            && !arguments.has("--help");
        let script = !self.after_one_unless.is_empty() && !arguments.has(self.after_one_unless);
        let skipped = self.skipped + usize::from(script) + usize::from(!self.verbs.is_empty());
        arguments.operands.drain(..skipped.min(arguments.operands.len()));
        fits.then_some(arguments)
    }
}

impl Shell {
    pub(super) fn tabled(&mut self, name: &str, words: &[String]) {
        let mut is_known = false;
        for row in PROGRAMS.iter().filter(|row| listed(row.names, name)) {
            is_known |=
                row.verbs.is_empty() && row.when.is_empty() && row.operands != Operands::Build;
            if let Some(arguments) = row.fit(words) {
                self.subshell(|shell| shell.apply(row, &arguments));
            }
        }
        if !is_known {
            self.usual_outputs(words);
        }
    }

    fn usual_outputs(&mut self, words: &[String]) {
        // `-info` need not be a cluster that ends in `-o`.
        let is_plain = |word: &&String| {
            let name = word.split(['=', '/']).next().unwrap_or_default();
            !name.starts_with('-') || listed(USUAL_OUTPUTS, name)
        };
        let words: Vec<_> = words.iter().filter(is_plain).cloned().collect();
        let arguments = Arguments::parse(&words, &[USUAL_OUTPUTS]);
        // A value may be a format such as `json`, both as in `html:DIR`, or a URL.
        for value in
            arguments.values(USUAL_OUTPUTS).filter(|it| it.contains('/') && !it.contains("://"))
        {
            let path =
                value.split_once(':').filter(|it| !it.0.contains('/')).map_or(value, |it| it.1);
            self.note(self.file_or_in(path), Purpose::Build);
        }
    }

    fn apply(&mut self, row: &Row, arguments: &Arguments<'_>) {
        arguments.values(row.enters).for_each(|directory| self.enter(directory));
        arguments.values(row.beside).for_each(|file| self.enter(&format!("{file}/..")));
        let purpose = if row.operands == Operands::Build { Purpose::Build } else { Purpose::Edit };
        let named = arguments.values(row.outputs).chain(arguments.values(row.instead));
        named.filter(|it| *it != "-").for_each(|it| self.note(self.file_or_in(it), purpose));
        let assigned = row.variables.split(' ').filter(|it| !it.is_empty()).find_map(|name| {
            let operand =
                arguments.operands.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
            operand
                .or_else(|| Some(self.scope.variables.get(name)?.first()?))
                .map(|it| self.file_or_in(it))
        });
        if arguments.has(row.instead) {
            return;
        }
        if let Some(place) = assigned {
            return self.note(place, purpose);
        }
        match (row.operands, &arguments.operands[..]) {
            (Operands::Here | Operands::Build, _)
            | (Operands::AllOrHere | Operands::FirstOrHere, []) => {
                self.note(self.real(UNKNOWN), purpose);
            }
            (Operands::All | Operands::AllOrHere, paths) => {
                paths.iter().filter(|it| **it != "-").for_each(|path| self.write(path));
            }
            (Operands::Entries, paths) => paths.iter().for_each(|path| self.write_entry(path)),
            (Operands::Directories, paths) => {
                for path in paths {
                    if !self.real(path).is_dir() {
                        self.write(path);
                    }
                }
            }
            (Operands::First | Operands::FirstOrHere, [path, ..])
            | (Operands::Last, [_, .., path])
                if *path != "-" =>
            {
                self.write(path);
            }
            (Operands::Copy | Operands::Move, _) => self.transfer(row, arguments),
            (Operands::At(place), _) => self.write_at(place),
            _ => {}
        }
    }

    fn transfer(&mut self, row: &Row, arguments: &Arguments<'_>) {
        let (destination, sources) =
            match (arguments.values(row.target).next(), &arguments.operands[..]) {
                (Some(directory), sources) => (directory, sources),
                (None, [sources @ .., last]) if !sources.is_empty() => (*last, sources),
                _ => return,
            };
        let is_remote = |path: &str| path.split('/').next().is_some_and(|it| it.contains(':'));
        let is_directory = destination.ends_with('/') || self.real(destination).is_dir();
        for source in sources {
            let name = Some(program_name(source)).filter(|it| !["", ".", "..", "*"].contains(it));
            let path = if is_directory {
                format!("{destination}/{}", name.unwrap_or(UNKNOWN))
            } else {
                destination.to_owned()
            };
            match row.operands {
                Operands::Move => [*source, &path].iter().for_each(|path| self.write_entry(path)),
                _ if is_remote(destination) => {}
                _ => self.write(&path),
            }
        }
    }

    /// Writes a path that may start with `~`.
    pub(super) fn write_at(&mut self, place: &str) {
        let path = match (Path::new(place).strip_prefix("~"), self.scalar("HOME")) {
            (Ok(rest), Some(home)) => self.real(&home).join(rest),
            _ => paths::absolute(&self.scope.cwd, place),
        };
        self.note(self.links.follow(&path), Purpose::Edit);
    }

    pub(super) fn write_file_or_in(&mut self, path: &str) {
        self.note(self.file_or_in(path), Purpose::Edit);
    }

    /// An output that is a directory is written into, and not replaced.
    fn file_or_in(&self, path: &str) -> PathBuf {
        let path = self.real(path);
        if path.is_dir() { path.join(UNKNOWN) } else { path }
    }
}
