//! What follows from the keys of the config.

use std::path::{Path, PathBuf};

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;

use super::{
    Check, Complexity, Config, Knowledge, ProjectConfig, ProviderConfig, ProviderSettings, Tier,
    Tiers,
};
use crate::error::{Error, Result};
use crate::files;

impl ProviderConfig {
    /// `provider.project` in capitals, which `service` calls a `noun`.
    pub fn project_key(&self, service: &str, noun: &str) -> Result<String> {
        let key = self.project.as_deref().map(str::trim).filter(|key| !key.is_empty());
        key.map(str::to_uppercase).ok_or_else(|| {
            Error::usage(format!("{service} needs the key of a {noun} in `provider.project`"))
                .hint("it is the start of the issues' keys, such as `ENG`")
        })
    }
}

impl ProviderSettings {
    /// Whether closing a Markdown task commits the task file.
    pub fn auto_commits(&self) -> bool {
        let value = self.auto_commit.as_ref().map(|value| value.text().to_lowercase());
        matches!(value.as_deref(), Some("true" | "1" | "yes" | "on"))
    }
}

impl Config {
    /// The JSON Schema of `wade.toml`.
    pub fn schema() -> serde_json::Value {
        let closed = RecursiveTransform(|schema: &mut schemars::Schema| {
            if schema.get("properties").is_some() {
                schema.insert("additionalProperties".into(), false.into());
            }
        });
        let generator = SchemaSettings::draft07().with_transform(closed).into_generator();
        let mut schema = generator.into_root_schema_for::<Self>();
        schema.insert("title".into(), "wade.toml".into());
        schema.to_value()
    }

    /// Every list of skills that is set, with its key.
    pub fn skill_lists(&self) -> impl Iterator<Item = ([&'static str; 4], &[String])> {
        let (sessions, delegations) = (&self.sessions, &self.delegations);
        let sessions = [
            ("plan", &sessions.plan.skills),
            ("implementation", &sessions.implementation.skills),
            ("review_pr_comments", &sessions.review_pr_comments.skills),
        ];
        let sessions = sessions.into_iter().flat_map(|(name, skills)| {
            [("work", &skills.work), ("review", &skills.review)]
                .map(|(slot, refs)| (["sessions", name, "skills", slot], refs))
        });
        let delegations = [
            ("plan_review", &delegations.plan_review),
            ("code_review", &delegations.code_review),
            ("batch_review", &delegations.batch_review),
            ("dependency_analysis", &delegations.dependency_analysis),
        ]
        .map(|(name, table)| (["delegations", name, "skills", "work"], &table.skills.work));
        sessions.chain(delegations).filter_map(|(key, refs)| Some((key, refs.as_deref()?)))
    }

    /// Whether a commit needs a reviewer's approval to pass the gate.
    pub fn reviews(&self) -> bool {
        self.done.require_review && self.ai.review_implementation.enabled != Some(false)
    }

    /// The checks' names, each after those that it needs and otherwise as written.
    ///
    /// The error is a cycle. A need that names no check is left out.
    pub fn check_order(&self) -> Result<Vec<&str>, Vec<&str>> {
        let positions = |check: &Check| {
            check.needs.iter().filter_map(|need| self.checks.get_index_of(need)).collect()
        };
        let needs: Vec<Vec<usize>> = self.checks.values().map(positions).collect();
        let names = |order: Vec<usize>| {
            order.into_iter().filter_map(|at| Some(self.checks.get_index(at)?.0.as_str())).collect()
        };
        wade_graph::order(&needs).map(names).map_err(|cycle| names(cycle.0))
    }
}

impl ProjectConfig {
    /// The directory for the task worktrees of the repository whose main checkout is `main`.
    pub fn worktrees_of(&self, main: &Path) -> PathBuf {
        files::resolve(main, &self.worktrees_dir).join(main.file_name().unwrap_or_default())
    }
}

impl Tiers {
    pub fn of(&self, complexity: Complexity) -> Option<&Tier> {
        match complexity {
            Complexity::Easy => self.easy.as_ref(),
            Complexity::Medium => self.medium.as_ref(),
            Complexity::Complex => self.complex.as_ref(),
            Complexity::VeryComplex => self.very_complex.as_ref(),
        }
    }
}

impl Knowledge {
    /// The knowledge file, from the root of a checkout.
    pub fn file(&self) -> PathBuf {
        let path = self.path.as_deref().unwrap_or("KNOWLEDGE.md".as_ref());
        path.strip_prefix(".").unwrap_or(path).to_owned()
    }

    /// The log of votes beside it.
    pub fn ratings_file(&self) -> PathBuf {
        self.file().with_extension("ratings.jsonl")
    }

    /// The totals that came before the log.
    pub fn legacy_ratings_file(&self) -> PathBuf {
        self.file().with_extension("ratings.yml")
    }
}
