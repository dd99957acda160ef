//! The command reference and the man page, generated from the command line's definition.
//!
//! `UPDATE_EXPECT=1 cargo test manual` rewrites both.

use clap::{Arg, Command, CommandFactory};
use expect_test::expect_file;

use super::{Cli, help};

/// Each command that users see, parents first.
fn commands() -> Vec<Command> {
    fn walk(command: &Command, all: &mut Vec<Command>) {
        all.push(command.clone());
        command.get_subcommands().filter(|it| !it.is_hide_set()).for_each(|it| walk(it, all));
    }
    let mut root = Cli::command().disable_help_subcommand(true);
    let mut all = Vec::new();
    root.build();
    walk(&root, &mut all);
    all
}

fn name(command: &Command) -> &str {
    command.get_bin_name().unwrap_or(command.get_name())
}

fn about(command: &Command) -> String {
    command.get_about().expect("every command says what it does").to_string()
}

/// How each argument is written, and what it means.
fn arguments(command: &Command) -> Vec<(String, String)> {
    let describe = |arg: &Arg| {
        let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
        let values = arg.get_possible_values().into_iter().filter(|it| !it.is_hide_set());
        let values = values.map(|value| format!("`{}`", value.get_name())).collect::<Vec<_>>();
        let default =
            arg.get_default_values().first().map(|it| format!("Default: `{}`", it.display()));
        let facts =
            [(!values.is_empty()).then(|| format!("One of {}", values.join(", "))), default];

        let help = arg.get_help().expect("every argument says what it is").to_string();
        let mut meaning = vec![help];
        if arg.get_action().takes_values() {
            meaning.extend(facts.into_iter().flatten());
        }
        (format!("{short}{arg}"), meaning.join(". "))
    };
    command
        .get_arguments()
        .filter(|arg| !arg.is_hide_set() && arg.get_id() != "help")
        .map(describe)
        .collect()
}

#[test]
fn the_command_reference_is_current() {
    let mut page = String::from("# Commands\n\nGenerated from the code, as `wade --help` is.\n");
    let mut earlier: Vec<(String, Vec<(String, String)>)> = Vec::new();
    for command in commands() {
        page += &format!("\n## {}\n\n{}.\n", name(&command), about(&command));
        if name(&command) != "wade" {
            let examples = help::examples(name(&command), command.has_subcommands());
            assert!(!examples.is_empty(), "examples.txt has none for `{}`", name(&command));
            if !command.has_subcommands() {
                page += &format!("\n```sh\n{}\n```\n", examples.join("\n"));
            }
        }
        let mut rows = arguments(&command);
        let overlap = |other: &[_]| rows.iter().filter(|row| other.contains(*row)).count();
        let like = earlier.iter().rev().max_by_key(|(_, other)| overlap(other));
        if let Some((other, theirs)) = like.filter(|(_, other)| overlap(other) > 3) {
            let shared = rows.extract_if(.., |row| theirs.contains(row));
            let shared: Vec<_> = shared.map(|(form, _)| format!("`{form}`")).collect();
            page += &format!("\nAs in `{other}`: {}.\n", shared.join(", "));
        }
        if !rows.is_empty() {
            page += "\n| Argument | Meaning |\n|---|---|\n";
        }
        for (form, meaning) in &rows {
            page += &format!("| `{form}` | {} |\n", meaning.replace('|', "\\|"));
        }
        earlier.push((name(&command).into(), rows));
    }
    expect_file!["../../docs/commands.md"].assert_eq(&page);
}

#[test]
fn the_man_page_is_current() {
    use roff::{Roff, bold, roman};
    let mut page = Roff::new();
    let all = commands();
    page.control("TH", ["WADE", "1"]).control("SH", ["NAME"]);
    page.text([roman(format!("wade - {}", about(&all[0])))]).control("SH", ["COMMANDS"]);
    for command in &all {
        page.control("SS", [name(command)]).text([roman(about(command))]);
        for (form, meaning) in arguments(command) {
            page.control("TP", []).text([bold(form)]).text([roman(meaning)]);
        }
    }
    expect_file!["../../docs/wade.1"].assert_eq(&page.render());
}

#[test]
fn no_command_has_another_s_description() {
    let mut named = std::collections::HashMap::new();
    for command in commands() {
        let first = named.entry(about(&command)).or_insert(command.get_name().to_owned());
        assert_eq!(first, command.get_name(), "{}", about(&command));
    }
}
