//! A project's first config, or the gaps of the one that it has.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use wade_cache::Digest;

use super::detect::Hosting;
use super::proposal::Proposal;
use super::{detect, migrate};
use crate::config::{self, Editor, ForgeKind, ProviderName, TOML_FILE};
use crate::error::{Context, Result};
use crate::files::{self, TextFile};
use crate::git::Repo;
use crate::{agents, knowledge};

pub const SETUP_SCRIPT: &str = "wade-setup.sh";
const SCRIPT_START: &str =
    "#!/bin/sh -e\n# Prepares each new worktree. `wade deinit` keeps it once it is edited: ";

/// A config that is not written yet.
pub struct Draft {
    pub editor: Editor,
    /// What is to fill the config's gaps.
    pub proposal: Proposal,
    /// The `.wade.yml` that it was made from.
    pub converted: Option<PathBuf>,
    pub warnings: Vec<String>,
    pub forge: ForgeKind,
}

impl Draft {
    /// The project's config with its gaps filled. One that does not load is an error.
    pub fn new(
        repo: &Repo,
        existing: Option<PathBuf>,
        hosting: Hosting,
        mut proposal: Proposal,
    ) -> Result<Self> {
        let main = &repo.main.root;
        let tools = agents::built_in_names();
        let path =
            existing.as_ref().map_or(main.join(TOML_FILE), |it| it.with_file_name(TOML_FILE));
        let mut editor = Editor::open(&path)?;
        let mut warnings = Vec::new();
        if existing.is_none() {
            editor
                .set_text("# wade's settings. `wade check-config` checks them.\nversion = 2\n")?;
        }
        let converted = existing.filter(|existing| *existing != path);
        if let Some(yaml) = &converted {
            let text = TextFile::read(yaml)?.unwrap_or_default().text;
            let (toml, left_out) = config::to_toml(&text, yaml, &tools)?;
            editor.set_text(&toml)?;
            warnings.extend(left_out.iter().map(|why| format!("not carried over: {why}")));
        }
        let config = editor.load(&tools)?.config;

        let Hosting { main_branch, forge } = hosting;
        if !config.checks.is_empty() {
            proposal = Proposal::default();
        }
        if config.hooks.post_worktree_create.is_some() {
            proposal.setup = None;
        } else if main.join(SETUP_SCRIPT).exists() && proposal.setup.take().is_some() {
            // `deinit` keeps a script that was edited.
            editor.set(&["hooks", "post_worktree_create"], SETUP_SCRIPT)?;
        }
        if !config.hooks.copy_to_worktree.is_empty() {
            proposal.copies.clear();
        }
        let mut draft = Self { editor, proposal, converted, warnings, forge };
        if config.project.main_branch.is_none() {
            draft.editor.set(&["project", "main_branch"], main_branch)?;
        }
        let mut tools = detect::installed_tools(main)
            .into_iter()
            .map(str::to_owned)
            .chain(config.tools.keys().cloned());
        if config.ai.default_tool.is_none()
            && let Some(tool) = tools.next()
        {
            draft.editor.set(&["ai", "default_tool"], &*tool)?;
        }
        // Gradle's locks talk to each other in datagrams.
        if config.checks.is_empty() && main.join("gradlew").exists() {
            draft.editor.set(&["sandbox", "udp"], true)?;
        }
        Ok(draft)
    }

    /// Has each of Claude's models take the tasks that suit it, unless the config chooses a model.
    pub fn route_models(&mut self) -> Result<()> {
        if self.editor.get(&["ai", "default_tool"]).is_some_and(|tool| tool == "claude") {
            migrate::fill_tiers(&mut self.editor)?;
        }
        Ok(())
    }

    /// Puts what was proposed, and is still wanted, into the config.
    fn adopt_proposal(&mut self) -> Result<()> {
        let (editor, proposal) = (&mut self.editor, &self.proposal);
        for check in &proposal.checks {
            let is_kept = |name: &&String| proposal.checks.iter().any(|it| it.name == **name);
            let needs = Vec::from_iter(check.needs.iter().filter(is_kept).cloned());
            editor.set(&["checks", &check.name, "run"], &*check.run)?;
            for (key, list) in
                [("needs", &needs), ("outputs", &check.outputs), ("tests", &check.tests)]
            {
                set_list(editor, &["checks", &check.name, key], list)?;
            }
        }
        if let Some(first) = proposal.checks.first() {
            editor.explain(&["checks", &first.name], "Each check must pass before a review.")?;
        }
        if proposal.setup.is_some() {
            editor.set(&["hooks", "post_worktree_create"], SETUP_SCRIPT)?;
            set_list(editor, &["hooks", "setup_inputs"], &proposal.setup_inputs)?;
        }
        set_list(editor, &["hooks", "copy_to_worktree"], &proposal.copies)
    }

    /// The config as it would be written now.
    pub fn preview(&mut self) -> Result<String> {
        let before = self.editor.text().to_owned();
        self.finish()?;
        let text = self.editor.text().to_owned();
        self.editor.set_text(&before).map(|()| text)
    }

    /// Completes the config, with a comment on each table that has none.
    fn finish(&mut self) -> Result<()> {
        self.adopt_proposal()?;
        let comments: [(&[&str], &str); 7] = [
            (&["project"], "Tasks start from the main branch and land on it."),
            (
                &["provider"],
                "Where tasks live: github, gitlab, gitea, markdown, clickup, linear or jira.",
            ),
            (&["ai"], "The tool that plans, implements and reviews."),
            (&["models", "claude"], "The model for each complexity of task."),
            (&["checks", "test"], "A check sees few variables: list more in `env` or `pass_env`."),
            (&["hooks"], "How a task's worktree is prepared."),
            (&["knowledge"], "What agents learn, kept for later tasks."),
        ];
        if self.editor.is_changed() {
            comments.iter().try_for_each(|(key, comment)| self.editor.explain(key, comment))?;
        }
        Ok(())
    }

    /// Writes the config and the missing files that it names, and returns those that it wrote.
    pub fn write(&mut self, repo: &Repo) -> Result<Vec<PathBuf>> {
        self.finish()?;
        let main = &repo.main.root;
        let tools = agents::built_in_names();
        let config = self.editor.load(&tools)?.config;
        let mut written =
            Vec::from_iter(self.editor.is_changed().then(|| self.editor.path.clone()));
        if let Some(install) = &self.proposal.setup {
            let path = main.join(SETUP_SCRIPT);
            let body = format!("{install}\n");
            create(&path, &format!("{SCRIPT_START}{:.16}\n{body}", Digest::of(&body)), 0o777)?;
            written.push(path);
        }
        self.editor.save(&tools)?;
        let tasks =
            files::resolve(main, config.provider.settings.path.unwrap_or("ISSUES.md".into()));
        let is_markdown = match config.provider.name {
            Some(name) => name == ProviderName::Markdown,
            None => self.forge == ForgeKind::None,
        };
        if is_markdown && tasks.starts_with(main) && !tasks.exists() {
            create(&tasks, "# Wade Issues\n", 0o666)?;
            written.push(tasks);
        }
        if config.knowledge.enabled {
            let store = knowledge::Store::new(main, &config.knowledge)?;
            written.extend(store.create()?.then_some(store.file));
        }
        knowledge::merging::use_union(repo, &config.knowledge)?;
        Ok(written)
    }
}

/// Whether `text` is a setup script exactly as `init` wrote it.
pub(super) fn is_own_script(text: &str) -> bool {
    let parts = text.strip_prefix(SCRIPT_START).and_then(|rest| rest.split_once('\n'));
    parts.is_some_and(|(digest, body)| digest == format!("{:.16}", Digest::of(body)))
}

fn set_list(editor: &mut Editor, key: &[&str], list: &[String]) -> Result<()> {
    if list.is_empty() { Ok(()) } else { editor.set(key, list) }
}

fn create(path: &Path, text: &str, mode: u32) -> Result<()> {
    files::make_parent(path)?;
    let file = File::options().write(true).create_new(true).mode(mode).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .could_not(format_args!("create `{}`", path.display()))
}
