//! wade-cli's short forms, spelled out before the command line is parsed.

use std::ffi::OsString;

use super::ask;
use crate::error::Result;

/// `arguments` without the program's name.
pub fn spell_out(mut arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let at = arguments
        .iter()
        .position(|argument| argument != "-v" && argument != "--verbose")
        .unwrap_or(0);
    let first = arguments.get(at).and_then(|first| first.to_str()).unwrap_or_default().to_owned();
    let number = first.trim_start_matches('#');
    match first.as_str() {
        _ if !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()) => {
            arguments.insert(at, "smart-start".into())
        }
        "r" | "address-reviews" => {
            drop(arguments.splice(at..=at, ["review".into(), "pr-comments".into()]))
        }
        _ => {}
    }
    let starts = |words: &[&str]| {
        arguments[at..].iter().zip(words).filter(|(given, word)| given == *word).count()
            == words.len()
    };
    let on_comments = starts(&["review", "pr-comments"]);
    if !(on_comments || starts(&["smart-start"]) || starts(&["implement"]) || starts(&["i"])) {
        return Ok(arguments);
    }
    let tools = take_values(&mut arguments, "--ai", |_| true);
    if !tools.is_empty() {
        let chosen = if tools.len() > 1 { ask::pick("Which tool?", &tools)? } else { 0 };
        arguments.push(format!("--ai={}", tools[chosen]).into());
    }
    if on_comments && !take_values(&mut arguments, "--effort", |effort| effort == "none").is_empty()
    {
        arguments.push("--default-effort".into());
    }
    Ok(arguments)
}

/// Removes each `flag` with a value that is `wanted`, and returns those values.
fn take_values(
    arguments: &mut Vec<OsString>,
    flag: &str,
    wanted: impl Fn(&str) -> bool,
) -> Vec<String> {
    let (mut values, mut at) = (Vec::new(), 0);
    while at < arguments.len() {
        let text = |at: usize| arguments.get(at).and_then(|argument| argument.to_str());
        let joined = text(at)
            .and_then(|argument| argument.strip_prefix(flag)?.strip_prefix('='))
            .map(|value| (value, 1));
        match joined
            .or(text(at + 1).filter(|_| text(at) == Some(flag)).map(|value| (value, 2)))
            .filter(|(value, _)| wanted(value))
        {
            Some((value, width)) => {
                values.push(value.to_owned());
                arguments.drain(at..at + width);
            }
            None => at += 1,
        }
    }
    values
}
