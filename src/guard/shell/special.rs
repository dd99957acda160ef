//! Programs whose arguments fit no row of the table.

use super::{Arguments, Shell, UNKNOWN, listed, program_name};
use crate::error::Result;
use crate::guard::patch;

const FD_EXEC: &str = "-x -X --exec --exec-batch";

pub fn find_roots(words: &[String]) -> Vec<&str> {
    let words = words.iter().map(String::as_str).skip_while(|word| listed("-H -L -P -E", word));
    words.take_while(|word| !word.starts_with(['-', '(', '!'])).collect()
}

pub fn fd_roots(words: &[String]) -> Vec<&str> {
    let own = words.split(|word| listed(FD_EXEC, word)).next().unwrap_or_default();
    let valued = "-e -t -E -d -S --extension --type --exclude --max-depth --size --search-path";
    let arguments = Arguments::parse(own, &[valued]);
    arguments.operands.iter().skip(1).copied().chain(arguments.values("--search-path")).collect()
}

impl Shell {
    pub(super) fn find(&mut self, words: &[String]) -> Result<()> {
        let found = self.found_under(&find_roots(words));
        let mut words = words.iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-delete" => found.lines().for_each(|path| self.write_entry(path)),
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    words.next().into_iter().for_each(|path| self.write(path));
                }
                "-exec" | "-ok" | "-execdir" | "-okdir" => {
                    let command = words.by_ref().take_while(|word| !listed("; +", word));
                    let command: Vec<_> = command.cloned().collect();
                    for path in found.lines() {
                        self.subshell(|shell| match path.rsplit_once('/') {
                            Some((parent, name)) if word.ends_with("dir") => {
                                shell.enter(parent);
                                shell.run_on(&command, "{}", name)
                            }
                            _ => shell.run_on(&command, "{}", path),
                        })?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn fd(&mut self, words: &[String]) -> Result<()> {
        let Some(at) = words.iter().position(|word| listed(FD_EXEC, word)) else { return Ok(()) };
        let mut command = words[at + 1..].to_vec();
        if !command.iter().any(|word| word.contains('{')) {
            command.push("{}".into());
        }
        let found = self.found_under(&fd_roots(words));
        found.lines().try_for_each(|path| self.run_on(&command, "{}", path).map(drop))
    }

    pub(super) fn tar(&mut self, words: &[String]) {
        let mut words = words.to_vec();
        // In `tar cfz ARCHIVE`, the letters take their values from the words after them.
        if let Some(letters) = words.first_mut().filter(|word| !word.starts_with('-')) {
            let file = if letters.contains('f') { "f" } else { "" };
            *letters = format!("-{}{file}", letters.replace('f', ""));
        }
        let arguments = Arguments::parse(&words, &["-f --file -C --directory -T -X -I --exclude"]);
        if arguments.has("-c -r -u -A --create --append --update --delete") {
            arguments.values("-f --file").filter(|it| *it != "-").for_each(|it| self.write(it));
        }
        arguments.values("-C --directory").for_each(|directory| self.enter(directory));
        if arguments.has("-x --extract --get") && !arguments.has("-O --to-stdout") {
            self.write_in(".");
        }
        if arguments.has("--remove-files") {
            arguments.operands.iter().for_each(|path| self.write_entry(path));
        }
    }

    /// Notes the new link too, since a later command of the line may write through it.
    pub(super) fn link(&mut self, words: &[String]) {
        let arguments = Arguments::parse(words, &["-t --target-directory -S --suffix"]);
        let (name, targets) =
            match (arguments.values("-t --target-directory").next(), &arguments.operands[..]) {
                (Some(directory), targets) => (directory, targets),
                (None, targets @ ([] | [_])) => (".", targets),
                (None, [targets @ .., name]) => (*name, targets),
            };
        let is_link = self.scope.cwd.join(name).is_symlink();
        let replaces = arguments.has("-T") || (is_link && arguments.has("-n -h --no-dereference"));
        let is_directory = name.ends_with('/') || (!replaces && self.real(name).is_dir());
        for target in targets {
            let link = if is_directory {
                format!("{name}/{}", program_name(target.trim_end_matches('/')))
            } else {
                name.to_owned()
            };
            self.write_entry(&link);
            let symbolic = arguments.has("-s --symbolic") && !arguments.has("-r --relative");
            let target = if symbolic { target.into() } else { self.real(target) };
            self.links.set(self.links.entry(&self.scope.cwd.join(link)), Some(target));
        }
    }

    pub(super) fn patch(&mut self, name: &str, words: &[String], stdin: &str) {
        if name != "patch" {
            let paths = patch::envelope_paths(words.first().map_or(stdin, String::as_str));
            return paths.iter().for_each(|path| self.write(path));
        }
        let valued = "-d --directory -o --output -r --reject-file -p --strip -i --input -F -z -B";
        let arguments = Arguments::parse(words, &[valued]);
        if arguments.has("--dry-run --check") {
            return;
        }
        arguments.values("-d --directory").for_each(|directory| self.enter(directory));
        arguments.values("-r --reject-file").filter(|it| *it != "-").for_each(|it| self.write(it));
        let strip = arguments.values("-p --strip").find_map(|count| count.parse().ok());
        let named = patch::diff_paths(stdin, strip.unwrap_or(usize::MAX));
        match arguments.values("-o --output").next().or(arguments.operands.first().copied()) {
            Some("-") => {}
            Some(file) => self.write(file),
            None if named.is_empty() => self.write_in("."),
            None => named.iter().for_each(|path| self.write(path)),
        }
    }

    pub(super) fn download(&mut self, name: &str, words: &[String]) {
        let (saved, logs, directory, others) = match name {
            "curl" => (
                "-o --output",
                "-D --dump-header -c --cookie-jar --trace --trace-ascii --stderr",
                "--output-dir",
                "-X -H -d -u -A -b -e -F -T -w -m -x",
            ),
            _ => (
                "-O --output-document",
                "-o --output-file -a --append-output",
                "-P --directory-prefix",
                "-U -t -T -e",
            ),
        };
        let arguments = Arguments::parse(words, &[saved, logs, directory, others]);
        arguments.values(logs).filter(|it| *it != "-").for_each(|it| self.write(it));
        if name == "curl" || !arguments.has(saved) {
            arguments.values(directory).for_each(|directory| self.enter(directory));
        }
        arguments.values(saved).filter(|it| *it != "-").for_each(|it| self.write(it));
        let keeps_name = match name {
            "curl" => arguments.has("-O --remote-name --remote-name-all"),
            _ => !arguments.has(saved) && !arguments.has("--spider --version --help"),
        };
        if keeps_name {
            self.write(UNKNOWN);
        }
    }
}
