//! The rules for a config that its types cannot state.

use strum::VariantArray;
use wade_cache::PublicKey;

use super::{Command, Complexity, Config, Effort, Mode, Permission, ProviderName, SkillRef, Tier};
use crate::files::is_inside;
use crate::text;

const MAX_RETRIES: u32 = 10;
const MAX_FIX_ROUNDS: u32 = 100;

pub(super) enum Severity {
    Error,
    /// A name that wade does not know: an error in `wade.toml`, a warning in `.wade.yml`.
    Unknown,
    Warning,
    /// Loads without a word, and is an error in a strict check.
    Tolerated,
    /// Loads without a word, and is a warning in a strict check.
    Ignored,
}

pub(super) struct Problem {
    pub key: Vec<String>,
    pub message: String,
    pub severity: Severity,
}

#[derive(Default)]
pub(super) struct Problems(pub Vec<Problem>);

impl Problems {
    pub fn add(&mut self, severity: Severity, key: &[&str], message: String) {
        self.0.push(Problem {
            key: key.iter().map(|&part| part.into()).collect(),
            message,
            severity,
        });
    }

    fn unless(&mut self, holds: bool, key: &[&str], message: impl Into<String>) {
        if !holds {
            self.add(Severity::Error, key, message.into());
        }
    }

    /// They are only parsed, since building a matcher would slow down every load.
    fn globs(&mut self, key: &[&str], patterns: &[String]) {
        for error in patterns.iter().filter_map(|pattern| globset::Glob::new(pattern).err()) {
            self.add(Severity::Error, key, error.to_string());
        }
    }

    fn choice<T: std::str::FromStr + ToString + VariantArray>(
        &mut self,
        key: &[&str],
        value: &Option<String>,
    ) {
        if let Some(value) = value
            && super::profile::parse::<T>(value).is_none()
        {
            let valid = T::VARIANTS.iter().map(T::to_string);
            let message =
                format!("`{}` cannot be `{value}`; {}", key.join("."), text::suggest(value, valid));
            self.add(Severity::Unknown, key, message);
        }
    }
}

pub(super) fn validate(config: &Config, built_in: &[&str]) -> Vec<Problem> {
    let mut problems = Problems::default();
    project(config, &mut problems);
    limits(config, &mut problems);
    paths(config, &mut problems);
    services(config, &mut problems);
    agents(config, built_in, &mut problems);
    checks(config, &mut problems);
    bots(config, &mut problems);
    skills(config, &mut problems);
    problems.0
}

fn project(config: &Config, problems: &mut Problems) {
    problems.unless(
        config.version.is_none_or(|version| version == 2),
        &["version"],
        "`version` can only be 2",
    );
    let prefix = &config.project.branch_prefix;
    // The guard loads the config on every tool call, and a plain word spares it the start of libgit2.
    let is_word = !prefix.is_empty() && prefix.bytes().all(|byte| byte.is_ascii_alphanumeric());
    problems.unless(
        is_word
            || (!prefix.starts_with('-')
                && git2::Reference::is_valid_name(&format!("refs/heads/{prefix}/1"))),
        &["project", "branch_prefix"],
        format!("`{prefix}` cannot start a branch name; use a word such as `feat`"),
    );
    if let Some(strategy) = config.project.merge_strategy.as_ref().filter(|it| *it != "PR") {
        let severity = if strategy == "direct" { Severity::Tolerated } else { Severity::Unknown };
        let message = format!("`project.merge_strategy` can only be `PR`, not `{strategy}`");
        problems.add(severity, &["project", "merge_strategy"], message);
    }
}

fn limits(config: &Config, problems: &mut Problems) {
    problems.unless(
        config.run.fix_rounds <= MAX_FIX_ROUNDS,
        &["run", "fix_rounds"],
        format!("`run.fix_rounds` can be {MAX_FIX_ROUNDS} at most"),
    );
    problems.unless(
        config.run.budget_usd.is_none_or(|budget| budget >= 0.0),
        &["run", "budget_usd"],
        "`run.budget_usd` cannot be negative",
    );
    problems.unless(
        config.ship.daily_budget_usd >= 0.0,
        &["ship", "daily_budget_usd"],
        "`ship.daily_budget_usd` cannot be negative",
    );
    problems.unless(
        config.ship.poll > 0.0 && config.ship.poll <= 86_400.0,
        &["ship", "poll"],
        "`ship.poll` must be more than 0 seconds, and a day at most",
    );
}

fn paths(config: &Config, problems: &mut Problems) {
    for path in &config.hooks.copy_to_worktree {
        problems.unless(
            is_inside(path),
            &["hooks", "copy_to_worktree"],
            format!("`{}` must be a relative path inside the project", path.display()),
        );
    }
    for path in &config.run.keep {
        problems.unless(
            is_inside(path) && path.file_name().is_some() && !path.to_string_lossy().contains('*'),
            &["run", "keep"],
            format!("`{}` must be a directory inside the project, with no glob", path.display()),
        );
    }
    problems.globs(&["hooks", "setup_inputs"], &config.hooks.setup_inputs);
    problems.globs(&["hooks", "setup_env"], &config.hooks.setup_env);
    let knowledge = config.knowledge.file();
    problems.unless(
        is_inside(&knowledge)
            && knowledge.file_name().is_some()
            && !["~", ".git", ".wade"].iter().any(|start| knowledge.starts_with(start)),
        &["knowledge", "path"],
        format!("`{}` must be the relative path of a file in the project", knowledge.display()),
    );
}

fn services(config: &Config, problems: &mut Problems) {
    let issues_on = config.provider.name.and_then(ProviderName::forge);
    problems.unless(
        issues_on.zip(config.forge.kind).is_none_or(|(issues, pulls)| issues == pulls),
        &["forge", "kind"],
        "`provider.name` takes tasks from the issues of another forge than `forge.kind`",
    );
    let is_path = |path: &String| {
        path.contains('/')
            && path.split('/').all(|part| !["", ".", ".."].contains(&part) && !part.contains(':'))
    };
    problems.unless(
        config.forge.repository.as_ref().is_none_or(is_path),
        &["forge", "repository"],
        "`forge.repository` must be a path such as `group/project`, with no host",
    );
    if let Some(ProviderName::Linear | ProviderName::Jira) = config.provider.name
        && let Err(error) = config.provider.project_key("this provider", "team or project")
    {
        problems.add(Severity::Tolerated, &["provider", "name"], error.message);
    }
    if config.provider.name == Some(ProviderName::Clickup) {
        let settings = &config.provider.settings;
        for (name, value) in [("list_id", &settings.list_id), ("team_id", &settings.team_id)] {
            if value.is_none() {
                let message = format!("ClickUp needs `provider.settings.{name}`");
                problems.add(Severity::Tolerated, &["provider", "settings"], message);
            }
        }
    }
    for (at, key) in config.cache.trusted_keys.iter().enumerate() {
        if let Err(bad) = key.parse::<PublicKey>() {
            let message = format!("trusted key {}: {bad}, as `wade cache key` prints", at + 1);
            problems.add(Severity::Error, &["cache", "trusted_keys"], message);
        }
    }
}

fn agents(config: &Config, built_in: &[&str], problems: &mut Problems) {
    let known: Vec<&str> =
        config.tools.keys().map(String::as_str).chain(built_in.iter().copied()).collect();
    let tool = |problems: &mut Problems, key: &[&str], name: Option<&String>| {
        if let Some(name) = name.filter(|name| !known.contains(&name.as_str())) {
            let message = match name.as_str() {
                "gemini" => "the tool `gemini` is retired; use `antigravity-cli`".into(),
                _ => format!("unknown tool `{name}`; {}", text::suggest(name, &known)),
            };
            problems.add(Severity::Unknown, key, message);
        }
    };
    let ai = &config.ai;
    tool(problems, &["ai", "default_tool"], ai.default_tool.as_ref());
    problems.choice::<Effort>(&["ai", "effort"], &ai.effort);
    problems.choice::<Permission>(&["ai", "permission_mode"], &ai.permission_mode);
    for command in Command::ALL {
        let (name, settings) = command.settings(config);
        tool(problems, &["ai", name, "tool"], settings.tool.as_ref());
        problems.choice::<Effort>(&["ai", name, "effort"], &settings.effort);
        problems.choice::<Permission>(&["ai", name, "permission_mode"], &settings.permission_mode);
        problems.choice::<Mode>(&["ai", name, "mode"], &settings.mode);
    }
    for (name, review) in &config.reviews {
        let message = format!("reviewer `{name}` has no `prompt`");
        problems.unless(!review.prompt.trim().is_empty(), &["reviews", name], message);
        problems.globs(&["reviews", name, "inputs"], &review.inputs);
        tool(problems, &["reviews", name, "tool"], review.tool.as_ref());
        problems.choice::<Effort>(&["reviews", name, "effort"], &review.effort);
    }
    for (name, tiers) in &config.models {
        tool(problems, &["models", name], Some(name));
        for complexity in Complexity::ALL {
            let (level, tier) = (complexity.name(), tiers.of(complexity));
            if let Some(Tier::Full { effort, .. }) = tier {
                problems.choice::<Effort>(&["models", name, level, "effort"], effort);
            }
        }
    }
    for (name, tool) in &config.tools {
        let message = format!("tool `{name}` needs a `command`, such as [\"./agent.sh\"]");
        problems.unless(
            tool.command.first().is_some_and(|program| !program.is_empty()),
            &["tools", name],
            message,
        );
    }
}

fn checks(config: &Config, problems: &mut Problems) {
    for (name, check) in &config.checks {
        problems.unless(
            !check.run.trim().is_empty(),
            &["checks", name],
            format!("check `{name}` has no `run` command"),
        );
        for need in check.needs.iter().filter(|need| !config.checks.contains_key(*need)) {
            let others = config.checks.keys().filter(|other| *other != name);
            let message = format!(
                "check `{name}` needs `{need}`, which is not a check; {}",
                text::suggest(need, others)
            );
            problems.add(Severity::Error, &["checks", name, "needs"], message);
        }
        problems.globs(&["checks", name, "inputs"], &check.inputs);
        problems.globs(&["checks", name, "tests"], &check.tests);
        problems.globs(&["checks", name, "outputs"], &check.outputs);
        for pattern in &check.outputs {
            let is_git_s = pattern.split('/').any(|part| part == ".git");
            problems.unless(
                is_inside(pattern.as_ref())
                    && !is_git_s
                    && !pattern.trim_matches(['.', '/']).is_empty(),
                &["checks", name, "outputs"],
                format!("`{pattern}` must name files inside the project, such as `dist`"),
            );
        }
        problems.unless(
            check.retries.is_none_or(|retries| retries <= MAX_RETRIES),
            &["checks", name, "retries"],
            format!("`retries` can be {MAX_RETRIES} at most"),
        );
        problems.globs(&["checks", name, "env"], &check.env);
        problems.globs(&["checks", name, "pass_env"], &check.pass_env);
    }
    problems.globs(&["secrets", "allow"], &config.secrets.allow);
    if let Err(cycle) = config.check_order() {
        let message = format!("checks need each other: {} -> {}", cycle.join(" -> "), cycle[0]);
        problems.add(Severity::Error, &["checks", cycle[0], "needs"], message);
    }
}

fn bots(config: &Config, problems: &mut Problems) {
    let review = &config.bot_review;
    problems.unless(
        0 < review.arrival_timeout && review.arrival_timeout <= review.ack_timeout,
        &["bot_review", "arrival_timeout"],
        "`bot_review.arrival_timeout` must be above zero and at most `ack_timeout`",
    );
    let bots = review.bots.as_deref().unwrap_or_default();
    for (at, bot) in bots.iter().enumerate() {
        let plain = !bot.name.is_empty()
            && bot.name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        problems.unless(
            plain
                && !bot.trigger.trim().is_empty()
                && bots[..at].iter().all(|other| other.name != bot.name),
            &["bot_review", "bots"],
            format!(
                "bot `{}` needs a trigger, and a name of its own from letters, digits and `._-`",
                bot.name
            ),
        );
    }
}

fn skills(config: &Config, problems: &mut Problems) {
    let project = &config.skills.project;
    problems.globs(&["skills", "project", "include"], &project.include);
    problems.globs(&["skills", "project", "exclude"], &project.exclude);
    for (key, refs) in config.skill_lists() {
        problems.unless(!refs.is_empty(), &key, format!("`{}` names no skill", key.join(".")));
        for error in refs.iter().filter_map(|text| text.parse::<SkillRef>().err()) {
            problems.add(Severity::Error, &key, error);
        }
    }
}
