//! Programs that run another command: `env`, `sudo`, `xargs`, `sh -c`, `npx` and their like.

use super::{Arguments, Shell, UNKNOWN, listed};
use crate::error::Result;

/// Names, the verb that makes them a wrapper, options with a value, options that change
/// directory, and how many operands come before the command.
#[rustfmt::skip]
const WRAPPERS: &[(&str, &str, &str, &str, usize)] = &[
    ("env", "", "-u --unset -S --split-string", "-C --chdir", 0),
    ("sudo doas", "", "-u -g -h -p -C -R -T -U --user --group", "-D --chdir", 0),
    ("command builtin nohup setsid busybox chronic unbuffer caffeinate noglob cross-env", "", "", "", 0),
    ("exec", "", "-a", "", 0),
    ("time", "", "-f --format -o --output", "", 0),
    ("nice ionice stdbuf", "", "-n -c -i -o -e --adjustment", "", 0),
    ("strace ltrace", "", "-e -o -p -s -u", "", 0),
    ("timeout gtimeout", "", "-s -k --signal --kill-after", "", 1),
    ("taskset chrt", "", "", "", 1),
    ("flock", "", "-w -E --timeout", "", 1),
    ("watch", "", "-n --interval", "", 0),
    ("xvfb-run", "", "-n -s", "", 0),
    ("npx bunx pnpx uvx", "", "-p --package --from --with", "", 0),
    ("npm pnpm yarn bundle", "exec dlx", "-p --package", "", 0),
    ("uv poetry pipenv pdm hatch pipx conda", "run", "--with --python -p --group --extra --project -n", "--directory", 0),
    ("rustup", "run", "", "", 1),
    ("direnv", "exec", "", "", 1),
];

/// What a package manager runs by name, with no verb before it.
const NODE_TOOLS: &str = "prettier eslint biome stylelint markdownlint rimraf";

const SHELLS: &str = "sh bash dash zsh ksh ash";

impl Shell {
    /// Runs what the program wraps. `None` if it is no wrapper.
    pub(super) fn wrapped(
        &mut self,
        name: &str,
        words: &[String],
        stdin: &str,
    ) -> Result<Option<String>> {
        match name {
            _ if listed(SHELLS, name) => return self.nested_shell(words, stdin).map(Some),
            "xargs" | "parallel" => return self.xargs(words, stdin).map(Some),
            "pnpm" | "yarn" | "bun" if words.first().is_some_and(|it| listed(NODE_TOOLS, it)) => {
                return self.run(words, stdin).map(Some);
            }
            "yarn" if words.is_empty() => {
                return self.run(&[name.into(), "install".into()], stdin).map(Some);
            }
            "source" | "." => return Ok(Some(String::new())),
            "su" | "runuser" | "script" => {
                let arguments = Arguments::parse(words, &["-c --command"]);
                if let ("script", [log, ..]) = (name, &arguments.operands[..]) {
                    self.write(log);
                }
                let line = arguments.values("-c --command").last();
                return line.map(|line| self.script(line, stdin)).transpose();
            }
            _ => {}
        }
        if let [option, module @ ..] = words
            && name.starts_with("python")
            && option == "-m"
        {
            return self.run(module, stdin).map(Some);
        }
        let verb = words.first().map_or("", String::as_str);
        let wrapper = WRAPPERS
            .iter()
            .find(|it| listed(it.0, name) && (it.1.is_empty() || listed(it.1, verb)));
        let Some(&(_, verbs, valued, chdir, before)) = wrapper else { return Ok(None) };
        let words = &words[usize::from(!verbs.is_empty())..];
        let (options, rest) = Arguments::leading(words, &[valued, chdir]);
        if name == "command" && options.has("-v -V") {
            return Ok(Some(format!("{UNKNOWN}\n")));
        }
        if listed("time strace ltrace", name) {
            options.values("-o --output").for_each(|log| self.write(log));
        }
        options.values(chdir).for_each(|directory| self.enter(directory));
        let mut command = rest.get(before..).unwrap_or_default();
        while let Some((variable, value)) = command.first().and_then(|word| word.split_once('=')) {
            self.set(variable, value);
            command = &command[1..];
        }
        match (name, options.values("-S --split-string").next(), command) {
            ("env", Some(line), _) => self.script(&format!("{line} {}", command.join(" ")), stdin),
            ("watch", ..) => self.script(&command.join(" "), stdin),
            ("flock", _, [option, line]) if option == "-c" => self.script(line, stdin),
            _ => self.run(command, stdin),
        }
        .map(Some)
    }

    /// A script in a file is not read.
    fn nested_shell(&mut self, words: &[String], stdin: &str) -> Result<String> {
        let (options, rest) = Arguments::leading(words, &["-o -O --rcfile"]);
        match rest {
            _ if options.has("-n") => Ok(String::new()),
            [script, arguments @ ..] if options.has("-c") => {
                self.set("0", arguments.first().map_or(UNKNOWN, String::as_str));
                self.scope.positional = arguments.get(1..).map(<[_]>::to_vec);
                self.script(script, stdin)
            }
            [file, ..] if !options.has("-s") && !listed("- /dev/stdin", file) => Ok(UNKNOWN.into()),
            _ => {
                self.scope.positional = Some(rest.to_vec());
                self.script(stdin, UNKNOWN)
            }
        }
    }

    fn xargs(&mut self, words: &[String], stdin: &str) -> Result<String> {
        let valued =
            "-I -J -n -P -L -d -s -a -E -j --max-args --max-procs --delimiter --arg-file --jobs";
        let (options, rest) = Arguments::leading(words, &[valued]);
        let (command, items) = match rest.iter().position(|word| word == ":::") {
            Some(at) => (&rest[..at], rest[at + 1..].join("\n")),
            None if stdin.trim().is_empty() => (rest, UNKNOWN.to_owned()),
            None => (rest, stdin.to_owned()),
        };
        let mark = options.values("-I -J --replace").next().unwrap_or("{}");
        if command.iter().any(|word| word.contains(mark)) {
            return items.lines().map(|item| self.run_on(command, mark, item)).collect();
        }
        let items = items.split_whitespace().map(str::to_owned);
        match command {
            [] => Ok(stdin.to_owned()),
            _ => self.run(&command.iter().cloned().chain(items).collect::<Vec<_>>(), UNKNOWN),
        }
    }

    /// Runs `command` with `item` in the place of each `mark`.
    pub(super) fn run_on(&mut self, command: &[String], mark: &str, item: &str) -> Result<String> {
        let words: Vec<_> = command.iter().map(|word| word.replace(mark, item)).collect();
        self.subshell(|shell| shell.run(&words, UNKNOWN))
    }
}
