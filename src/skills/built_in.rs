//! The texts that are embedded in the binary.

use super::skill::{Files, MAIN_FILE};
use super::{SessionKind, Skill};

macro_rules! texts {
    ($directory:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("text/", $directory, "/", $name, ".md")))),*]
    };
}

type Texts = &'static [(&'static str, &'static str)];

pub(super) const METHODS: Texts = texts!("methods": "planning", "implementation", "review-comments",
    "plan-review", "code-review", "batch-review", "dependency-analysis");
pub(super) const SUPPORT: Texts = texts!("support": "task", "knowledge");
pub(super) const REFERENCES: Texts =
    texts!("reference": "conflicts", "docs", "plan-format", "summary", "tracking");
pub(super) const RULES: &str = include_str!("text/workflows/rules.md");

pub(super) fn workflow(session: SessionKind) -> &'static str {
    match session {
        SessionKind::Plan => include_str!("text/workflows/plan.md"),
        SessionKind::Implementation => include_str!("text/workflows/implementation.md"),
        SessionKind::ReviewPrComments => include_str!("text/workflows/review-pr-comments.md"),
    }
}

pub(super) fn method(name: &str) -> Option<Skill> {
    // Later versions of wade-cli have a reviewer of this name for PR comments.
    let name = if name == "feedback-fix-review" { "code-review" } else { name };
    let (_, text) = METHODS.iter().find(|(it, _)| *it == name)?;
    let files = Files::from([(MAIN_FILE.into(), text.to_string().into())]);
    Some(Skill { reference: format!("builtin:{name}"), source: name.into(), files })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn methods_are_described_and_name_no_command() {
        for (name, _) in METHODS {
            let skill = method(name).unwrap();
            assert!(!skill.description().is_empty() && !skill.text().contains("wade "), "{name}");
        }
    }
}
