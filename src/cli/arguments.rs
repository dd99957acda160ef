//! Short forms, spelled out before the command line is parsed.

use std::ffi::OsString;

use super::ask;
use crate::error::Result;
use crate::tasks::TaskId;

/// The commands that can be typed without their group.
pub const UNGROUPED: [(&str, &[&str]); 2] = [
    ("run", &["ship", "merge", "address", "check", "gate"]),
    ("task", &["list", "create", "read", "close"]),
];

/// Where the command starts. `arguments` lack the program's name.
fn start(arguments: &[OsString]) -> usize {
    arguments.iter().take_while(|word| *word == "-v" || *word == "--verbose").count()
}

/// Puts its group before a command that only one group has, as in `wade ship 42`.
pub fn with_group(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let at = start(&arguments) + usize::from(word(&arguments, start(&arguments)) == "help");
    let typed = word(&arguments, at);
    if let Some((group, _)) = UNGROUPED.iter().find(|(_, names)| names.contains(&typed)) {
        arguments.insert(at, group.into());
    }
    arguments
}

pub fn spell_out(mut arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let at = start(&arguments);
    let first = word(&arguments, at);
    // No command has a digit in its name.
    let is_id = first.contains(|c: char| c.is_ascii_digit()) && first.parse::<TaskId>().is_ok();
    if is_id || first.contains("://") {
        arguments.insert(at, "smart-start".into());
    } else if matches!(first, "r" | "address-reviews") {
        arguments.splice(at..=at, ["review".into(), "pr-comments".into()]);
    }

    match (word(&arguments, at), word(&arguments, at + 1)) {
        ("review", "pr-comments") => {
            if !take_values(&mut arguments, "--effort", |effort| effort == "none").is_empty() {
                arguments.push("--default-effort".into());
            }
        }
        ("smart-start" | "implement" | "i", _) => {}
        _ => return Ok(arguments),
    }
    let tools = take_values(&mut arguments, "--ai", |_| true);
    if !tools.is_empty() {
        let chosen = if tools.len() > 1 { ask::pick("Which tool?", &tools)? } else { 0 };
        arguments.push(format!("--ai={}", tools[chosen]).into());
    }
    Ok(arguments)
}

fn word(arguments: &[OsString], at: usize) -> &str {
    arguments.get(at).and_then(|word| word.to_str()).unwrap_or_default()
}

/// Removes each `flag` with a value that is `wanted`, and returns those values.
fn take_values(
    arguments: &mut Vec<OsString>,
    flag: &str,
    wanted: impl Fn(&str) -> bool,
) -> Vec<String> {
    let mut values = Vec::new();
    let mut at = 0;
    while at < arguments.len() {
        let found = match word(arguments, at).strip_prefix(flag) {
            Some("") if at + 1 < arguments.len() => Some((word(arguments, at + 1), 2)),
            Some(rest) => rest.strip_prefix('=').map(|value| (value, 1)),
            None => None,
        };
        match found.filter(|(value, _)| wanted(value)) {
            Some((value, width)) => {
                values.push(value.to_owned());
                arguments.drain(at..at + width);
            }
            None => at += 1,
        }
    }
    values
}
