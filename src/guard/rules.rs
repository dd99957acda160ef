//! `[permissions]` and the built-in rules, matched against each simple command of a line.

use super::Reply;
use super::shell::{Arguments, program_name};
use crate::config::Permissions;
use crate::{patterns, text};

/// Denied to every unattended agent. wade pushes and writes to the forge itself, and logins for
/// SSH and `gh` outlive the removal of tokens.
///
/// No pattern tells a `gh api` that writes from one that reads, so only the guard judges those.
#[rustfmt::skip]
pub const ALWAYS_DENIED: &[&str] = &[
    "git push", "git push *", "git send-pack*", "git subtree push*", "git lfs push*",
    "gh pr create*", "gh pr new*", "gh pr merge*", "gh pr edit*", "gh pr close*", "gh pr reopen*", "gh pr comment*",
    "gh pr review*", "gh pr ready*", "gh pr lock*", "gh pr unlock*", "gh pr update-branch*", "gh pr revert*",
    "gh issue create*", "gh issue new*", "gh issue edit*", "gh issue close*", "gh issue reopen*", "gh issue comment*",
    "gh issue delete*", "gh issue transfer*", "gh issue develop*", "gh issue lock*", "gh issue unlock*",
    "gh issue pin*", "gh issue unpin*",
    "gh release create*", "gh release edit*", "gh release delete*", "gh release upload*",
    "gh repo create*", "gh repo delete*", "gh repo edit*", "gh repo fork*", "gh repo rename*", "gh repo archive*",
    "gh repo sync*", "gh workflow run*", "gh workflow enable*", "gh workflow disable*",
    "gh run rerun*", "gh run cancel*", "gh run delete*", "gh cache delete*",
    "gh label create*", "gh label edit*", "gh label delete*", "gh label clone*",
    "gh secret set*", "gh secret delete*", "gh variable set*", "gh variable delete*",
    "gh gist create*", "gh gist edit*", "gh gist delete*",
    "glab mr create*", "glab mr merge*", "glab mr accept*", "glab mr approve", "glab mr approve *", "glab mr close*",
    "glab mr reopen*", "glab mr update*", "glab mr delete*", "glab mr note*", "glab mr rebase*", "glab mr revoke*",
    "glab issue create*", "glab issue close*", "glab issue reopen*", "glab issue update*", "glab issue delete*",
    "glab issue note*", "glab release create*", "glab release delete*",
    "tea p* create*", "tea p* merge*", "tea p* approve*", "tea p* reject*", "tea p* close*", "tea p* reopen*",
    "tea i* create*", "tea i* edit*", "tea i* close*", "tea i* reopen*", "tea comment *",
];

/// The strictest answer that a rule has for any of the commands.
///
/// `allowed_commands` comes last and the guard never grants, so that list is the tool's to apply.
pub fn judge(commands: &[Vec<String>], rules: &Permissions, unattended: bool) -> Reply {
    let lines: Vec<_> = commands.iter().flat_map(|words| spellings(words)).collect();
    if let Some((rule, line)) = first_match(&rules.deny, &lines) {
        return Reply::Deny(format!("`{line}` matches the project's deny rule `{rule}`."));
    }
    if unattended {
        let by_api = || commands.iter().any(|it| writes_through_api(it)).then(|| "gh api".into());
        if let Some(line) = first_match(ALWAYS_DENIED, &lines).map(|it| it.1).or_else(by_api) {
            return Reply::Deny(format!(
                "`{line}` would write to the remote. Commit your work, and wade pushes it and \
                 updates the pull request."
            ));
        }
    }
    match first_match(&rules.ask, &lines) {
        None => Reply::Nothing,
        Some((rule, line)) if unattended => Reply::Deny(format!(
            "`{line}` matches the project's ask rule `{rule}`, and nobody is here to ask."
        )),
        Some((rule, line)) => {
            Reply::Ask(format!("`{line}` matches the project's ask rule `{rule}`."))
        }
    }
}

fn first_match<'a>(rules: &'a [impl AsRef<str>], lines: &[String]) -> Option<(&'a str, String)> {
    rules.iter().map(AsRef::as_ref).find_map(|rule| {
        // `curl *`, and Claude's `curl:*`, cover a bare `curl` too.
        let stem = rule.strip_suffix(" *").or(rule.strip_suffix(":*"));
        let line = lines.iter().find(|line| {
            patterns::matches(rule, line)
                || stem.is_some_and(|stem| {
                    patterns::matches(&format!("{stem} *"), &format!("{line} "))
                })
        })?;
        Some((rule, text::start_of(&line.replace(super::shell::UNKNOWN, "…"), 200)))
    })
}

/// The command as typed, and without the program's directory or `gh`'s choice of repository.
fn spellings(words: &[String]) -> Vec<String> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let mut plain = vec![program_name(program)];
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "-R" | "--repo" if plain[0] == "gh" => drop(arguments.next()),
            joined
                if plain[0] == "gh"
                    && (joined.starts_with("-R") || joined.starts_with("--repo=")) => {}
            argument => plain.push(argument),
        }
    }
    vec![words.join(" "), plain.join(" ")]
}

fn writes_through_api(words: &[String]) -> bool {
    const FIELDS: &str = "-f -F --field --raw-field --input";
    let [program, verb, rest @ ..] = words else { return false };
    if program_name(program) != "gh" || verb != "api" {
        return false;
    }
    let valued = "-X --method -H --header -q --jq -t --template -p --preview --hostname --cache";
    let arguments = Arguments::parse(rest, &[FIELDS, valued]);
    if arguments.operands.first().is_some_and(|it| it.trim_matches('/') == "graphql") {
        // A query that is not in sight may be a mutation.
        let query = arguments.values(FIELDS).find_map(|field| field.strip_prefix("query="));
        return query.is_none_or(|query| {
            let mut words = query.split(|c: char| !c.is_alphanumeric());
            !query.contains('{') || words.any(|word| word == "mutation")
        });
    }
    match arguments.values("-X --method").last() {
        Some(method) => !["GET", "HEAD"].contains(&method.to_uppercase().as_str()),
        None => arguments.has(FIELDS),
    }
}
