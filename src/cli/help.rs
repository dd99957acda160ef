//! What `--help` adds to the commands' own descriptions: their groups, and an example for each.

use std::ffi::OsString;

use clap::Command;
use console::style;

use super::output::{self, wrap};

/// The commands that a person needs first, each with a line that fits beside it.
const FIRST: [(&str, &str); 5] = [
    ("init", "Set wade up for this project"),
    ("task create", "Write down something to be done"),
    ("ship 42", "Have an agent take task 42 to a merge"),
    ("status", "See where each task stands, and which need you"),
    ("logs 42", "Read what its agents and checks printed"),
];

#[rustfmt::skip]
const GROUPS: [(&str, &[&str]); 5] = [
    ("Let agents work unattended", &["run", "explain", "graph", "verify"]),
    ("Work beside an agent", &["plan", "implement", "implement-batch", "review", "cd"]),
    ("Look after a project", &["task", "worktree", "knowledge", "skills", "cache"]),
    ("Set up", &["doctor", "check-config", "shell-init", "completion", "update", "deinit"]),
    (FOR_AGENTS, &["implementation-session", "plan-session", "deps-session", "review-pr-comments-session", "session"]),
];
const FOR_AGENTS: &str = "Run by agents, not by you";

/// Each is shown with the command that it runs, and the first of a group with that group too.
const EXAMPLES: &str = include_str!("examples.txt");

pub fn is_wanted(arguments: &[OsString]) -> bool {
    arguments.iter().any(|word| word == "-h" || word == "--help" || word == "help")
}

/// The examples of the command at `path`, such as `wade run ship`.
pub(super) fn examples(path: &str, is_group: bool) -> Vec<&'static str> {
    let is_of_it = |line: &&str| {
        let line = line.rsplit("| ").next().unwrap_or(line);
        line.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    EXAMPLES.lines().filter(is_of_it).take(if is_group { 1 } else { usize::MAX }).collect()
}

/// `wade` with all its help, which takes building every command.
pub fn added(mut wade: Command) -> Command {
    wade.build();
    let template =
        format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}{{after-help}}", overview(&wade));
    wade.help_template(template).mut_subcommands(with_examples)
}

fn with_examples(command: Command) -> Command {
    let lines = examples(command.get_bin_name().unwrap_or_default(), command.has_subcommands());
    let heading = if lines.len() == 1 { "Example:" } else { "Examples:" };
    let text = format!("{}\n  {}", style(heading).bold().underlined(), lines.join("\n  "));
    let command = if lines.is_empty() { command } else { command.after_help(text) };
    command.mut_subcommands(with_examples)
}

fn overview(wade: &Command) -> String {
    let width = output::width().unwrap_or(80).min(100);
    let heading = |text: &str| format!("{}\n", style(format!("{text}:")).bold().underlined());
    let row = |(name, about): (&str, &str)| {
        let start = format!("  {:<17}", style(name).bold());
        wrap::beside(&start, about, width) + "\n"
    };
    let mut text = heading("Start here") + &FIRST.map(row).concat();
    for (title, names) in GROUPS {
        text += &format!("\n{}", heading(title));
        if title == FOR_AGENTS {
            text += &(wrap::beside("  ", &names.join(", "), width) + "\n");
            continue;
        }
        for command in names.iter().filter_map(|name| wade.find_subcommand(name)) {
            text +=
                &row((command.get_name(), &command.get_about().unwrap_or_default().to_string()));
        }
    }
    format!("{text}\n{}{{options}}", heading("Options"))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_is_in_the_overview() {
        let first = FIRST.iter().filter_map(|(line, _)| line.split(' ').next());
        let listed =
            Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).chain(first));
        for command in Cli::command().get_subcommands().filter(|it| !it.is_hide_set()) {
            assert!(listed.contains(&command.get_name()), "{}", command.get_name());
        }
    }

    #[test]
    fn every_example_parses_and_fits_a_narrow_terminal() {
        for example in EXAMPLES.lines() {
            let words = shlex::split(example.rsplit("| ").next().unwrap()).unwrap();
            Cli::try_parse_from(words)
                .map(drop)
                .unwrap_or_else(|error| panic!("{example}\n{error}"));
            assert!(example.len() <= 78, "{example}");
        }
    }
}
