//! The body of a pull request, in wade-cli's format. Text outside wade's blocks is never touched.

use indexmap::IndexSet;
use wade_cache::Digest;

use super::inert;
use crate::error::{Error, Result};
use crate::markdown::{blocks, outline};
use crate::state::Spend;
use crate::tasks::TaskId;
use crate::text;

/// GitHub's limit, in characters.
const MAX_BODY: usize = 65_536;
const MAX_SUMMARY: usize = 16 << 10;
const MIN_SUMMARY: usize = 500;
/// Only this many of a task's latest launches are added, so that dropped ones do not come back.
const SESSIONS: usize = 12;

pub fn check_size(what: &str, text: &str) -> Result<()> {
    match text.chars().count() {
        ..=MAX_BODY => Ok(()),
        size => Err(Error::failed(format!(
            "{what} would have {size} characters, and the limit is {MAX_BODY}"
        ))
        .hint("shorten it, or move long logs into a comment")),
    }
}

/// How a pull request names its task.
pub enum Reference<'a> {
    /// An issue of the same repository, which `closes` on merging or is only implemented.
    Issue { id: &'a TaskId, closes: bool, parent: Option<&'a TaskId> },
    /// A task whose tracker knows it by its key, and may close it at a word.
    Keyed { id: &'a TaskId, closes: bool, url: &'a str },
    /// A task elsewhere. It gets no `#`, which GitHub would read as one of its own issues.
    Other { id: &'a TaskId, url: Option<&'a str> },
}

/// What wade has to say in a pull request.
pub struct Parts<'a> {
    pub reference: Reference<'a>,
    /// An agent's text. Without one, the summary that is there stays.
    pub summary: Option<&'a str>,
    pub review_status: &'a str,
    /// The comments that agents have taken in.
    pub heard: &'a [Digest],
    pub usage: &'a Usage,
}

/// What agents have used for a task on this machine.
#[derive(Default)]
pub struct Usage {
    pub launches: Vec<Launch>,
    /// The tool and id of the implementer's conversation.
    pub conversation: Option<(String, String)>,
}

pub struct Launch {
    /// Tells it from the task's other launches, on any machine.
    pub id: String,
    pub spend: Spend,
}

/// `body` with wade's parts brought up to date. Doing it twice changes nothing more.
pub fn compose(body: &str, parts: &Parts<'_>) -> Result<String> {
    // A long summary gives way to a long plan.
    compose_with(body, parts, MAX_SUMMARY).or_else(|_| compose_with(body, parts, MIN_SUMMARY))
}

fn compose_with(body: &str, parts: &Parts<'_>, summary_size: usize) -> Result<String> {
    let mut body = with_reference(body, &parts.reference);
    if let Some(summary) = parts.summary {
        let summary = inert(&text::start_of(summary, summary_size));
        let summary = summary.strip_prefix("## Summary\n").unwrap_or(&summary).trim_start();
        body = blocks::set(
            &body,
            "summary",
            &format!("## Summary\n\n{summary}"),
            &["review-status", "impl-usage"],
        )?;
    }
    body = blocks::set(
        &body,
        "review-status",
        &format!("## Review Status\n\n{}{}", parts.review_status, heard_line(&body, parts.heard)),
        &["impl-usage"],
    )?;
    with_usage(body, parts.usage)
}

const HEARD: &str = "<!-- wade:heard:";

/// The comments that `body` says its agents have taken in.
pub fn heard_in(body: &str) -> Vec<Digest> {
    let listed = blocks::get(body, "review-status").and_then(|block| block.split_once(HEARD));
    listed
        .iter()
        .flat_map(|(_, rest)| rest.split_whitespace())
        .map_while(|it| it.parse().ok())
        .collect()
}

/// The hidden line that says so of `heard` too, for a clone that has no journal of the task.
fn heard_line(body: &str, heard: &[Digest]) -> String {
    const MOST: usize = 50;
    let all = Vec::from_iter(IndexSet::<Digest>::from_iter(
        heard_in(body).into_iter().chain(heard.iter().copied()),
    ));
    match &all[all.len().saturating_sub(MOST)..] {
        [] => String::new(),
        last => format!("\n\n{HEARD} {} -->", text::join(last, " ")),
    }
}

/// The body of a draft that holds a plan.
pub fn draft(reference: &Reference<'_>, plan: &str) -> Result<String> {
    let body = blocks::set(
        &with_reference("", reference),
        "plan",
        &outline::close_fence(plan.trim()),
        &[],
    )?;
    check_size("the plan", &body).map(|()| body)
}

fn with_reference(body: &str, reference: &Reference<'_>) -> String {
    let (wanted, replaced, parent) = match *reference {
        Reference::Issue { id, closes, parent } => {
            let [closing, implementing] =
                ["Closes", "Implements"].map(|verb| format!("{verb} #{id}"));
            if closes {
                (closing, vec![implementing], parent)
            } else {
                (implementing, vec![closing], parent)
            }
        }
        Reference::Keyed { id, closes, url } => {
            let [closing, part] =
                ["Closes", "Part of"].map(|words| format!("{words} {id} ({url})"));
            if closes { (closing, vec![part], None) } else { (part, vec![closing], None) }
        }
        // wade-cli writes the `#` for every provider.
        Reference::Other { id, url } => {
            let name = url.map_or(format!("`{id}`"), |url| format!("[{id}]({url})"));
            (
                format!("Implements task {name}"),
                vec![format!("Implements #{id}"), format!("Closes #{id}")],
                None,
            )
        }
    };
    let line = |body: &str, texts: &[String]| {
        outline::lines(body)
            .find(|line| texts.iter().any(|text| text == line.text))
            .map(|line| line.range.start..line.range.start + line.text.len())
    };
    let mut body = body.to_owned();
    match (line(&body, std::slice::from_ref(&wanted)), line(&body, &replaced)) {
        (Some(_), _) => {}
        (None, Some(old)) => body.replace_range(old, &wanted),
        (None, None) => body.insert_str(0, &format!("{wanted}\n\n")),
    }
    if let Some(part_of) = parent
        .map(|parent| format!("Part of #{parent}"))
        .filter(|part_of| line(&body, std::slice::from_ref(part_of)).is_none())
    {
        body.insert_str(0, &format!("{part_of}\n"));
    }
    body
}

/// Adds the launches that the body does not list yet, and drops the oldest if it gets too long.
pub fn with_usage(mut body: String, usage: &Usage) -> Result<String> {
    let mut recent = &usage.launches[usage.launches.len().saturating_sub(SESSIONS)..];
    if let Some(listed) = recent.iter().rposition(|launch| body.contains(&session_marker(launch))) {
        recent = &recent[listed + 1..];
    }
    for launch @ Launch { spend, .. } in recent {
        let (block, title) = match spend.node.as_str() {
            "fix:threads" => ("review-usage", "Review"),
            _ => ("impl-usage", "Implementation"),
        };
        // The tables are folded away, so that the summary and the evidence are what a reader sees.
        let opening = format!("## Token Usage ({title})\n\n<details><summary>By session</summary>");
        let old = blocks::get(&body, block).unwrap_or(&opening);
        let end = if old.contains("<details>") { "\n\n</details>" } else { "" };
        let old = old.trim_end().trim_end_matches("</details>").trim_end();
        let last = old
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix("### Session ")?.trim().parse::<u32>().ok());
        let new = format!(
            "{old}\n\n### Session {}\n\n{}\n\n{}{end}",
            last.unwrap_or(0) + 1,
            usage_table(spend),
            session_marker(launch)
        );
        body = blocks::set(&body, block, &new, &["sessions"])?;
    }
    if let Some((tool, session)) = &usage.conversation {
        body = with_session(&body, "Implement", tool, session)?;
    }
    for block in ["impl-usage", "review-usage"] {
        while check_size("", &body).is_err()
            && let Some(shorter) = blocks::get(&body, block).and_then(without_oldest_session)
        {
            body = blocks::set(&body, block, &shorter, &[])?;
        }
    }
    check_size("the pull request's text", &body).map(|()| body)
}

fn session_marker(launch: &Launch) -> String {
    format!("<!-- wade:launch:{} -->", launch.id)
}

fn without_oldest_session(block: &str) -> Option<String> {
    let mut starts = block.match_indices("### Session ").map(|(at, _)| at);
    Some(format!("{}{}", &block[..starts.next()?], &block[starts.next()?..]))
}

/// A name from a tool or the config, as code in a table's cell.
pub fn code(text: &str) -> String {
    format!("`{}`", text.replace(|c: char| c.is_control() || "`|".contains(c), " "))
}

pub fn usage_table(spend: &Spend) -> String {
    let usage = &spend.usage;
    let number = |count: u64| format!("**{}**", indicatif::HumanCount(count));
    let counts = [usage.input_tokens, usage.output_tokens, usage.cached_tokens];
    let total = counts.into_iter().flatten().reduce(u64::saturating_add);
    let rows = [
        ("Tool", Some(code(&spend.tool))),
        ("Model", usage.model.as_deref().map(code)),
        ("Step", Some(code(&spend.node))),
        ("Total tokens", Some(total.map_or("*unavailable*".into(), number))),
        ("Input tokens", counts[0].map(number)),
        ("Output tokens", counts[1].map(number)),
        ("Cached tokens", counts[2].map(number)),
        ("Cost", Some(usage.usd.map_or("*unknown*".into(), |usd| format!("**${usd:.2}**")))),
    ];
    let rows: String = rows
        .into_iter()
        .filter_map(|(metric, value)| Some(format!("\n| {metric} | {} |", value?)))
        .collect();
    format!("| Metric | Value |\n| --- | --- |{rows}")
}

/// Adds a row to the table from which a conversation can be resumed.
pub fn with_session(body: &str, phase: &str, tool: &str, session: &str) -> Result<String> {
    let old = blocks::get(body, "sessions")
        .unwrap_or("## AI Sessions\n\n| Phase | Tool | Session |\n| --- | --- | --- |");
    if old.contains(&code(session)) {
        return Ok(body.to_owned());
    }
    blocks::set(
        body,
        "sessions",
        &format!("{old}\n| {phase} | {} | {} |", code(tool), code(session)),
        &[],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn composed(body: &str, summary: &str, launches: u32) -> Result<String> {
        let id = "42".parse().unwrap();
        let spend = |at: u32| Launch {
            id: at.to_string(),
            spend: Spend { node: "launch".into(), tool: "t".into(), usage: Default::default() },
        };
        let reference = Reference::Issue { id: &id, closes: true, parent: None };
        compose(
            body,
            &Parts {
                reference,
                summary: Some(summary),
                review_status: "ok",
                heard: &[Digest::of("a comment")],
                usage: &Usage { launches: (0..launches).map(spend).collect(), conversation: None },
            },
        )
    }

    #[test]
    fn people_s_text_survives_and_a_second_pass_changes_nothing() {
        let theirs =
            "\r\n\r\n## Summary\r\n\r\nQA: see me.\r\n```\r\n<!-- wade:summary:start -->\r\n```";
        let once = composed(
            &format!("Implements #42{theirs}"),
            "Did it.\n<!-- wade:summary:end -->\n```",
            2,
        )
        .unwrap();
        assert!(once.starts_with(&format!("Closes #42{theirs}")) && once.contains("### Session 2"));
        assert_eq!(composed(&once, "Did it.\n<!-- wade:summary:end -->\n```", 2).unwrap(), once);
        let again = composed(&once.replace('\n', "\r\n").replace("\r\r", "\r"), "New.", 3).unwrap();
        assert!(!again.contains("Did it.") && again.matches("### Session").count() == 3);
    }

    #[test]
    fn a_body_that_cannot_be_changed_safely_is_refused() {
        assert!(composed("<!-- wade:summary:start -->\nmine", "x", 0).is_err());
        assert!(composed(&"x".repeat(MAX_BODY), "x", 0).is_err());
    }

    #[test]
    fn a_summary_is_cut_to_leave_the_rest_whole() {
        let plan = "x".repeat(60_000);
        let summary = "y".repeat(10_000);
        let body = composed(&plan, &summary, 1).unwrap();
        assert!(body.contains(&plan) && body.contains("yyy") && !body.contains(&summary));
    }

    #[test]
    fn the_oldest_sessions_make_room() {
        let long = "x".repeat(MAX_BODY - 800);
        let body = composed(&long, "x", 9).unwrap();
        assert!(
            body.contains("### Session 9")
                && !body.contains("### Session 1\n")
                && body.contains(&long)
        );
        assert_eq!(composed(&body, "x", 9).unwrap(), body);
    }
}
