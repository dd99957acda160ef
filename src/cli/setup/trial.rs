//! Showing the checks that `init` has chosen, and trying them before any task depends on them.

use console::style;

use crate::cli::app;
use crate::cli::output::format::literal;
use crate::cli::output::{self, wrap};
use crate::cli::run::Work;
use crate::engine::{NodeStatus, Options};
use crate::error::{Error, Kind, Result};
use crate::setup::proposal::Proposal;
use crate::text;

const SHOWN_LEFT_OUT: usize = 8;

pub fn show(proposal: &Proposal) {
    let width = output::width().unwrap_or(usize::MAX);
    let names = proposal.checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
    let row = |start: &str, text: &str| output::data(wrap::beside(start, &literal(text), width));
    for checks in proposal.checks.chunk_by(|one, other| one.origin == other.origin) {
        output::data(
            style(format!("Checks from {}:", literal(&checks[0].origin))).bold().to_string(),
        );
        checks.iter().for_each(|check| row(&format!("  {:names$}  ", check.name), &check.run));
    }
    let left_out = proposal.left_out.iter().take(SHOWN_LEFT_OUT);
    let lists = [
        (
            "Setup for each checkout:",
            Vec::from_iter(proposal.setup.iter().flat_map(|it| it.lines()).map(str::to_owned)),
        ),
        ("Copied into each checkout, where agents can read them:", proposal.copies.clone()),
        (
            "Left to CI:",
            left_out
                .map(|(command, why)| format!("`{}`, since {why}", text::start_of(command, 100)))
                .collect(),
        ),
    ];
    for (heading, lines) in lists.iter().filter(|(_, lines)| !lines.is_empty()) {
        output::data(style(heading).bold().to_string());
        lines.iter().for_each(|line| row("  ", line));
    }
    let missing =
        indexmap::IndexSet::<_>::from_iter(proposal.checks.iter().flat_map(|it| &it.missing));
    for program in missing {
        output::warn(&format!("`{program}` is not on PATH; install it, or remove its check"));
    }
}

/// Whether all pass. A check that fails says something about the project, and `init` has done its job.
pub fn run() -> Result<bool> {
    let work = Work::Checks { names: Vec::new(), is_clean: true };
    let summary = match app::open(async |app| work.perform(app, Options::default()).await) {
        Ok(summary) if summary.exit_code() == Kind::Interrupted.exit_code() => {
            return Err(Error::interrupted());
        }
        Ok(summary) => summary,
        Err(error) if error.kind == Kind::Interrupted => return Err(error),
        Err(error) => {
            output::warn(&format!("the checks could not be tried: {}", error.message));
            return Ok(false);
        }
    };
    output::summary::print(&summary);
    output::summary::print_failures(&summary);
    let failed = summary.nodes.iter().filter(|node| node.status == NodeStatus::Failed);
    let failed = text::list(failed.filter_map(|node| node.name.as_deref()));
    if summary.exit_code() != 0 {
        output::warn(&format!(
            "the base is red: it fails {failed} before any agent has touched it, so no task could \
             pass. Mend the code, or the check or the setup in wade.toml"
        ));
    }
    Ok(summary.exit_code() == 0)
}
