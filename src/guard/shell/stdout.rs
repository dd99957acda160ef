//! What a program prints, as far as that can become a path or a script further on.

use std::path::Path;

use super::special::{fd_roots, find_roots};
use super::words::unescape;
use super::{Arguments, Shell, UNKNOWN, program_name};

impl Shell {
    pub(super) fn stdout(&mut self, name: &str, words: &[String], stdin: &str) -> String {
        let valued = match name {
            "mktemp" => "-p --suffix",
            "head" | "tail" => "-n -c",
            "grep" | "rg" => {
                "-e -f -g -t -m -A -B -C --glob --type --include --exclude --exclude-dir"
            }
            _ => "",
        };
        let arguments = Arguments::parse(words, &[valued]);
        let operands = &arguments.operands[..];
        let shown = |path: &Path| path.to_string_lossy().into_owned();
        let text = match (name, operands) {
            ("echo", _) => Arguments::leading(words, &[]).1.join(" "),
            ("printf", [format, values @ ..]) => return printf(format, values),
            ("pwd", _) => shown(&self.scope.cwd),
            ("mktemp", _) => self.mktemp(&arguments),
            ("dirname", [path]) => match Path::new(path).parent().map(shown) {
                Some(parent) if !parent.is_empty() => parent,
                _ => ".".into(),
            },
            ("basename", [path, ..]) => program_name(path.trim_end_matches('/')).into(),
            ("realpath" | "readlink", [path]) if !arguments.has("--relative-to") => {
                shown(&self.real(path))
            }
            ("find" | "gfind", _) => self.found_under(&find_roots(words)),
            ("fd" | "fdfind", _) => self.found_under(&fd_roots(words)),
            ("ls", [_, ..]) => {
                let is_named = |path: &str| arguments.has("-d") || !self.real(path).is_dir();
                let names =
                    operands.iter().map(|&path| if is_named(path) { path } else { UNKNOWN });
                names.collect::<Vec<_>>().join("\n")
            }
            ("grep" | "rg", _) if arguments.has("-l -L --files --files-with-matches") => {
                let pattern = usize::from(!arguments.has("-e -f --files"));
                self.found_under(operands.get(pattern..).unwrap_or_default())
            }
            ("cat" | "sort" | "uniq" | "head" | "tail" | "tac", [])
            | ("grep", [_])
            | ("tee", _) => {
                return stdin.to_owned();
            }
            ("test" | "[" | "true" | ":" | "mkdir" | "set" | "export" | "local", _) => {
                return String::new();
            }
            _ => UNKNOWN.into(),
        };
        text + "\n"
    }

    /// A path that stands for those that a search of `roots` lists, one to a line.
    pub(super) fn found_under(&self, roots: &[&str]) -> String {
        let found = |root: &&str| {
            if self.real(root).is_file() { root.to_string() } else { format!("{root}/{UNKNOWN}") }
        };
        let roots = if roots.is_empty() { &["."] } else { roots };
        roots.iter().map(found).collect::<Vec<_>>().join("\n")
    }

    fn mktemp(&mut self, arguments: &Arguments<'_>) -> String {
        let path = match (arguments.values("-p --tmpdir").next(), arguments.operands.first()) {
            (Some(directory), _) => format!("{directory}/{UNKNOWN}"),
            (None, Some(template)) if !arguments.has("-t --tmpdir") => template.to_string(),
            _ => format!("{}/{UNKNOWN}", self.scalar("TMPDIR").unwrap_or("/tmp".into())),
        };
        if !arguments.has("-u --dry-run") {
            self.write(&path);
        }
        path
    }
}

/// Fills in `%s`. Any other conversion leaves the result unknown.
fn printf(format: &str, values: &[&str]) -> String {
    let format = unescape(format);
    let parts: Vec<_> = format.split("%s").collect();
    if parts.iter().any(|part| part.contains('%')) {
        return UNKNOWN.into();
    }
    if parts.len() == 1 || values.is_empty() {
        return parts.concat();
    }
    let fill = |values: &[&str]| {
        let values = values.iter().copied().chain(std::iter::repeat(""));
        parts.iter().zip(values).flat_map(|(&part, value)| [part, value]).collect::<String>()
    };
    values.chunks(parts.len() - 1).map(fill).collect()
}
