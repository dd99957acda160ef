//! What a pull request says of the work: its summary, what was proved, and what it cost.

use std::fs;
use std::io::Read;
use std::path::Path;

use wade_cache::Digest;

use crate::engine::Look;
use crate::error::Result;
use crate::forge::body::{self, Launch, Usage};
use crate::forge::inert;
use crate::journal::Work;
use crate::project::Project;
use crate::secrets;
use crate::state::History;
use crate::steps::values::{Evidence, Head};
use crate::text;
use crate::workspace::SUMMARY_FILE;

/// Files that tell an agent how to behave, by their first or last component.
#[rustfmt::skip]
const AGENT_FILES: &[&str] = &[
    "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "copilot-instructions.md", ".cursorrules", ".mcp.json",
    "opencode.json", "wade.toml", ".wade.yml", ".claude", ".codex", ".cursor", ".agents", ".opencode",
];

/// The base's template for pull requests, wherever a forge looks for one.
pub fn template(look: &Look, head: &Head) -> Result<Option<String>> {
    const NAMES: [&str; 2] = ["pull_request_template.md", "PULL_REQUEST_TEMPLATE.md"];
    let places = [".github/", "", "docs/", ".gitea/", ".forgejo/"];
    let paths = places.into_iter().flat_map(|place| NAMES.map(|name| format!("{place}{name}")));
    for path in paths.chain([".gitlab/merge_request_templates/Default.md".into()]) {
        if let Some(content) = look.repo().read_file(head.base.commit, Path::new(&path))? {
            return Ok(Some(crate::text::start_of(&String::from_utf8_lossy(&content), 16 << 10)));
        }
    }
    Ok(None)
}

/// The worktree's `PR-SUMMARY.md`, if it says anything.
pub fn summary_file(head: &Head) -> Option<String> {
    let workspace = head.workspace.as_ref().filter(|it| it.owns(Path::new(SUMMARY_FILE)))?;
    let path = workspace.root().join(SUMMARY_FILE);
    // A link could lead to any file that the user can read.
    fs::symlink_metadata(&path).ok().filter(fs::Metadata::is_file)?;
    let mut bytes = Vec::new();
    fs::File::open(&path).ok()?.take(64 << 10).read_to_end(&mut bytes).ok()?;
    let text = encoding_rs::UTF_8.decode(&bytes).0.trim().to_owned();
    let has_content = text
        .lines()
        .any(|line| !line.starts_with('#') && !line.trim_matches(['-', ' ', '\t']).is_empty());
    let is_template = ["[high-level summary", "[optional:"]
        .iter()
        .any(|blank| text.to_lowercase().contains(blank));
    (has_content && !is_template).then(|| secrets::mask(&text))
}

/// The summary file as it is or as an agent last left it, or else the implementer's last message.
pub fn summary(look: &Look, head: &Head) -> Option<String> {
    let journal = look.journal();
    let launch = journal.last_launch().and_then(Work::of);
    let left = journal
        .after_launch()
        .iter()
        .rev()
        .filter_map(Work::of)
        .chain(launch.clone())
        .find_map(|work| work.description);
    summary_file(head)
        .or(left)
        .or(launch.map(|work| work.reply.summary))
        .filter(|summary| !summary.trim().is_empty())
}

pub fn review_status(look: &Look, evidence: &Evidence) -> Result<String> {
    let head = evidence.head.commit;
    let review = match (&evidence.reviewer, evidence.waiver) {
        (Some(tool), _) => format!(
            "✅ Reviewed and approved at `{}` by an independent {} reviewer.",
            head.short(),
            body::code(tool)
        ),
        (None, Some(waiver)) => {
            format!("⚠️ `{}` has no independent approval: {waiver}.", head.short())
        }
        (None, None) => {
            format!("ℹ️ The review gate is disabled, so `{}` was not reviewed.", head.short())
        }
    };
    let names = |names: &mut dyn Iterator<Item = &str>| {
        names.take(20).map(body::code).collect::<Vec<_>>().join(", ")
    };
    let checks = match names(&mut look.config().checks.keys().map(String::as_str)).as_str() {
        "" => "⚠️ No checks are configured, so no tests ran.".to_owned(),
        checks => format!("Checks passed: {checks}."),
    };
    let changes = evidence.head.change()?;
    let steers_agents = |path: &&Path| {
        path.iter().any(|part| AGENT_FILES.iter().any(|name| part == *name))
            || path.starts_with(".github/hooks")
    };
    let steering = names(
        &mut changes
            .iter()
            .map(|change| change.path.as_path())
            .filter(steers_agents)
            .filter_map(Path::to_str),
    );
    let flaky = names(&mut evidence.flaky.iter().map(String::as_str));
    let further = evidence.verdicts.iter().filter_map(|(step, _)| step.strip_prefix("review:"));
    let further = names(&mut { further });
    let listed = |heading: &str, lines: Vec<String>| {
        let line = |line: &String| {
            format!("- {}", text::start_of(&text::join(line.split_whitespace(), " "), 1000))
        };
        let list = inert(&text::join(lines.iter().take(10).map(line), "\n"));
        (!lines.is_empty()).then(|| format!("{heading}:\n\n{list}"))
    };
    let notes = [
        (!further.is_empty()).then(|| format!("Also approved by: {further}.")),
        listed(
            "Remarks from the review",
            evidence.remarks.iter().map(ToString::to_string).collect(),
        ),
        listed("What its tests show", evidence.about_tests.clone()),
        (!flaky.is_empty())
            .then(|| format!("⚠️ Passed only on a second try, and so flaky: {flaky}.")),
        (!steering.is_empty()).then(|| {
            format!(
                "⚠️ This changes instructions or settings for agents, which the reviewer did not \
                 load: {steering}."
            )
        }),
        look.record().skipped_hook.then(|| {
            "⚠️ A commit was made without the project's commit hook, which could not run in the \
             sandbox."
                .into()
        }),
    ];
    Ok([review, checks]
        .into_iter()
        .chain(notes.into_iter().flatten())
        .collect::<Vec<_>>()
        .join("\n\n"))
}

/// What each launch on this machine spent, under an id that no other machine gives one.
pub fn launches(project: &Project, history: &History) -> Result<Vec<Launch>> {
    let machine = project.keyring()?.public().to_string();
    let launch = |(at, spend): (usize, &crate::state::Spend)| {
        let id = Digest::of_parts([
            machine.clone(),
            at.to_string(),
            spend.node.clone(),
            serde_json::json!(spend.usage).to_string(),
        ]);
        Launch { id: format!("{id:.12}"), spend: spend.clone() }
    };
    Ok(history.spent.iter().enumerate().map(launch).collect())
}

pub fn usage(look: &Look) -> Result<Usage> {
    let conversation = look.journal().last_launch().and_then(|entry| {
        Some((entry.manifest.get("tool")?.to_owned(), Work::of(entry)?.reply.session?))
    });
    Ok(Usage { launches: launches(look.project(), &look.history())?, conversation })
}
