//! Running one simple command, and the builtins that change the shell itself.

use super::{Arguments, Shell, UNKNOWN, program_name};
use crate::error::Result;
use crate::guard::paths;

impl Shell {
    pub(super) fn run(&mut self, words: &[String], stdin: &str) -> Result<String> {
        let Some((program, rest)) = words.split_first() else { return Ok(String::new()) };
        self.effects.commands.push(words.to_vec());
        // `npx` takes a version after the name.
        let name = program_name(program).split('@').next().unwrap_or_default();
        match name {
            "cd" | "pushd" | "popd" => self.change_directory(name, rest),
            "eval" => return self.script(&rest.join(" "), stdin),
            "command" | "builtin" if rest.first().is_some_and(|it| !it.starts_with('-')) => {
                return self.run(rest, stdin);
            }
            "trap" => {
                if let [action, _, ..] = Arguments::leading(rest, &[]).1 {
                    self.subshell(|shell| shell.script(action, UNKNOWN))?;
                }
            }
            "read" | "mapfile" | "readarray" => self.read(name, rest, stdin),
            "unset" => rest.iter().for_each(|name| self.set(name, "")),
            "set" if rest.first().is_some_and(|it| it == "--") => {
                self.scope.positional = Some(rest[1..].to_vec());
            }
            "shift" => {
                let count = rest.first().and_then(|count| count.parse().ok()).unwrap_or(1);
                if let Some(positional) = &mut self.scope.positional {
                    positional.drain(..positional.len().min(count));
                }
            }
            _ => return self.subshell(|shell| shell.program(name, rest, stdin)),
        }
        Ok(String::new())
    }

    fn program(&mut self, name: &str, words: &[String], stdin: &str) -> Result<String> {
        if let Some(stdout) = self.wrapped(name, words, stdin)? {
            return Ok(stdout);
        }
        let stdout = self.stdout(name, words, stdin);
        match name {
            "git" => return self.git(words, stdin),
            "find" | "gfind" => self.find(words)?,
            "fd" | "fdfind" => self.fd(words)?,
            "tar" | "gtar" | "bsdtar" => self.tar(words),
            "ln" => self.link(words),
            "patch" | "apply_patch" | "applypatch" => self.patch(name, words, stdin),
            "curl" | "wget" => self.download(name, words),
            "dd" => {
                words.iter().filter_map(|it| it.strip_prefix("of=")).for_each(|it| self.write(it))
            }
            _ => {
                self.inline(name, words, stdin)?;
                self.tabled(name, words);
            }
        }
        Ok(stdout)
    }

    fn change_directory(&mut self, name: &str, words: &[String]) {
        let arguments = Arguments::parse(words, &[]);
        let here = self.scope.cwd.clone();
        let target = match (name, arguments.operands.first()) {
            ("popd", _) | ("pushd", None) => self.scope.directories.pop(),
            (_, None) => self.scalar("HOME").map(Into::into),
            (_, Some(&"-")) => self.scalar("OLDPWD").map(Into::into),
            (_, Some(target)) if arguments.has("-P") => Some(self.real(target)),
            (_, Some(target)) => Some(target.into()),
        };
        if name == "pushd" {
            self.scope.directories.push(here.clone());
        }
        self.scope.cwd = paths::tidy(&here.join(target.unwrap_or(UNKNOWN.into())));
        self.set("OLDPWD", here.to_string_lossy());
    }

    fn read(&mut self, name: &str, words: &[String], stdin: &str) {
        let valued = if name == "read" { "-d -n -N -p -t -u" } else { "-d -n -O -s -u" };
        let names = Arguments::parse(words, &[valued]).operands;
        let line = stdin.lines().next().unwrap_or(UNKNOWN);
        let mut fields = line.splitn(names.len(), ' ');
        for variable in names {
            let values = match name {
                "read" => vec![fields.next().unwrap_or(UNKNOWN).to_owned()],
                _ => stdin.lines().map(str::to_owned).collect(),
            };
            self.scope.variables.insert(variable.to_owned(), values);
        }
    }
}
