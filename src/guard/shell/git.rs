//! What a git command changes: the checkout that it is aimed at, and the paths that it is given.

use super::{Arguments, Purpose, Shell, UNKNOWN, listed};
use crate::error::Result;
use crate::git::pointers;

/// Verbs that change the files, index or branch of their checkout.
const CHANGING: &str = "add am apply checkout checkout-index cherry-pick clean commit filter-branch \
    filter-repo gc merge mv prune pull read-tree rebase repack reset restore revert rm stage \
    switch update-index update-ref";

/// Verbs that change it unless one of these follows. `-` stands for nothing at all.
const MIXED: &[(&str, &str)] = &[
    ("stash", "list show create"),
    ("remote", "- show get-url update"),
    ("submodule", "- status summary foreach"),
    ("sparse-checkout", "list"),
    ("notes", "- list show"),
    ("bisect", "log view visualize"),
];

const BRANCH_LISTING: &str = "-l --list -a --all -r --remotes --contains --no-contains --merged \
    --no-merged --points-at -v --verify -n";
const BRANCH_CHANGING: &str = "-d -D --delete -m -M --move -f --force -u --set-upstream-to";

impl Shell {
    pub(super) fn git(&mut self, words: &[String], stdin: &str) -> Result<String> {
        let (global, rest) =
            Arguments::leading(words, &["-C -c --git-dir --work-tree --namespace"]);
        global.values("-C").for_each(|directory| self.enter(directory));
        for (option, variable) in [("--git-dir", "GIT_DIR"), ("--work-tree", "GIT_WORK_TREE")] {
            global.values(option).for_each(|path| self.set(variable, path));
        }
        let Some((verb, words)) = rest.split_first() else { return Ok(UNKNOWN.into()) };
        // Rules see the command without git's own options.
        self.effects.commands.push([&["git".to_owned()], rest].concat());
        let alias = format!("alias.{verb}=");
        if let Some(meaning) = global.values("-c").find_map(|setting| setting.strip_prefix(&alias))
        {
            let line = meaning.strip_prefix('!').map_or(format!("git {meaning}"), str::to_owned);
            self.scope.positional = Some(words.to_vec());
            return self.script(&format!("{line} \"$@\""), stdin);
        }

        let (outputs, valued) = match verb.as_str() {
            "archive" => ("-o --output", ""),
            "format-patch" => ("-o --output-directory --output", ""),
            "clone" | "init" => (
                "--separate-git-dir",
                "-b --branch --initial-branch --depth -o --origin -c --config --reference --filter --template -j",
            ),
            "worktree" => ("", "-b -B --reason"),
            "config" => ("", "-f --file --type --default"),
            "apply" | "checkout-index" => ("--directory --prefix", ""),
            "branch" | "tag" => ("", "--sort --format -m"),
            "rebase" => ("", "-x --exec"),
            _ => ("--output", "-m --message"),
        };
        let arguments = Arguments::parse(words, &[outputs, valued]);
        let short_dry_run = listed("add clean mv rm prune", verb) && arguments.has("-n");
        if short_dry_run || arguments.has("--dry-run --help -h") {
            return Ok(UNKNOWN.into());
        }
        arguments.values(outputs).for_each(|path| self.write_file_or_in(path));
        match (verb.as_str(), &arguments.operands[..]) {
            ("rev-parse", _) => return Ok(self.rev_parse(&arguments)),
            ("init", [.., directory]) | ("clone", [_, directory]) => self.write_in(directory),
            ("init" | "clone", _) => self.write_in("."),
            ("format-patch", _) if !arguments.has(outputs) && !arguments.has("--stdout") => {
                self.write_in(".")
            }
            ("bundle", ["create", file, ..]) | ("worktree", ["add" | "remove", file, ..]) => {
                self.write(file)
            }
            ("worktree", ["move", paths @ ..]) => paths.iter().for_each(|path| self.write(path)),
            ("config", _) => self.git_config(&arguments),
            ("apply", _)
                if arguments.has("--check --stat --numstat --summary")
                    && !arguments.has("--apply") => {}
            ("submodule", ["foreach", ..]) | ("bisect", ["run", ..]) => {
                let command = Arguments::leading(&words[1..], &[]).1;
                match command {
                    [line] => self.script(line, UNKNOWN)?,
                    _ => self.run(command, UNKNOWN)?,
                };
            }
            (_, operands) if changes_checkout(verb, &arguments) => {
                self.change_checkout();
                if listed("mv rm clean", verb) {
                    operands.iter().for_each(|path| self.write_entry(path));
                }
                for line in arguments.values("-x --exec") {
                    self.script(line, UNKNOWN)?;
                }
            }
            _ => {}
        }
        Ok(format!("{UNKNOWN}\n"))
    }

    fn change_checkout(&mut self) {
        let (git_dir, work_tree) = (self.scalar("GIT_DIR"), self.scalar("GIT_WORK_TREE"));
        if let Some(git_dir) = git_dir.filter(|it| !it.is_empty()) {
            // `DIR/.git` stands for the checkout `DIR`.
            let mut owner = self.real(&git_dir);
            if owner.ends_with(".git") {
                owner.pop();
            }
            self.note(owner.join(UNKNOWN), Purpose::Edit);
        }
        self.write_in(work_tree.as_deref().unwrap_or("."));
    }

    fn git_config(&mut self, arguments: &Arguments<'_>) {
        let sets = match arguments.operands[..] {
            _ if arguments.has("--get --get-all --get-regexp --get-urlmatch -l --list") => false,
            ["get" | "list", ..] => false,
            [_, _, ..] | ["edit"] => true,
            _ => arguments.has("--unset --unset-all --remove-section -e --edit"),
        };
        match arguments.values("-f --file").next() {
            _ if !sets => {}
            Some(file) => self.write(file),
            None if arguments.has("--global") => self.write_at("~/.gitconfig"),
            None if arguments.has("--system") => self.write("/etc/gitconfig"),
            None => self.change_checkout(),
        }
    }

    fn rev_parse(&self, arguments: &Arguments<'_>) -> String {
        let cwd = self.real(".");
        let top = cwd.ancestors().find(|directory| directory.join(".git").exists());
        let found = top.and_then(|top| match arguments {
            _ if arguments.has("--show-toplevel") => Some(top.to_owned()),
            _ if arguments.has("--git-dir --absolute-git-dir") => pointers::git_dir(top),
            _ if arguments.has("--git-common-dir") => {
                pointers::git_dir(top).and_then(|own| pointers::common_dir(&own))
            }
            _ => None,
        });
        found.map_or(format!("{UNKNOWN}\n"), |path| format!("{}\n", path.display()))
    }
}

fn changes_checkout(verb: &str, arguments: &Arguments<'_>) -> bool {
    let first = arguments.operands.first().copied();
    match verb {
        "branch" | "tag" => {
            arguments.has(BRANCH_CHANGING) || (first.is_some() && !arguments.has(BRANCH_LISTING))
        }
        "symbolic-ref" => arguments.operands.len() > 1,
        _ => {
            listed(CHANGING, verb)
                || MIXED.iter().any(|it| it.0 == verb && !listed(it.1, first.unwrap_or("-")))
        }
    }
}
