//! `wade init`.

use clap::Args;
use serde_json::{Value, json};

use super::trial;
use crate::cli::ask;
use crate::cli::output;
use crate::config::{Bot, BotReview, Editor};
use crate::error::{Error, Result};
use crate::forge::bots;
use crate::git::Repo;
use crate::setup::init::Draft;
use crate::setup::proposal::{Check, Proposal};
use crate::setup::shell::Shell;
use crate::setup::{self, detect};
use crate::{agents, runtime, text};

#[derive(Args)]
pub struct Init {
    /// The default AI tool [default: the first that is installed]
    #[arg(long, value_name = "TOOL")]
    ai: Option<String>,
    /// Ask nothing, and fill only the gaps of an existing config
    #[arg(short, long)]
    yes: bool,
    /// Then run the checks in a clean checkout, to see whether the project passes them
    #[arg(long)]
    check: bool,
}

impl Init {
    pub fn run(self) -> Result<()> {
        let (repo, existing) = setup::locate()?;
        let is_new = existing.is_none();
        let asks = !self.yes && ask::is_possible();
        let (hosting, proposal) = runtime::block_on(async |_| {
            futures_util::try_join!(detect::hosting(&repo), Proposal::of(&repo))
        })?;
        let mut draft = Draft::new(&repo, existing, hosting, proposal)?;
        if let Some(tool) = &self.ai {
            let config = draft.editor.load(&agents::built_in_names())?.config;
            agents::find(tool, &config, &repo.main.root)?;
            draft.editor.set(&["ai", "default_tool"], &**tool)?;
        }
        draft.warnings.iter().for_each(|warning| output::warn(warning));
        trial::show(&draft.proposal);
        if asks {
            self.wizard(&repo, &mut draft)?;
        } else if is_new {
            draft.route_models()?;
        }

        let written = draft.write(&repo)?;
        let names = written.iter().map(|path| path.strip_prefix(&repo.main.root).unwrap_or(path));
        output::prose(match written.len() {
            0 => "The config needs nothing more.".into(),
            _ => format!("Wrote {}. Nothing is committed.", text::paths(names)),
        });
        if draft.converted.is_some() {
            output::prose("wade no longer reads `.wade.yml`. Delete it once nobody uses wade-cli.");
        }
        if draft.editor.get(&["ai", "default_tool"]).is_none() {
            output::warn("no AI tool was found; install one, or add one to `[tools]`");
        }
        let has_checks = draft.editor.get(&["checks"]).is_some();
        if !has_checks {
            output::warn("no tests will run until `[checks.test]` has a `run` command");
        }
        let question = "Run the checks now, in a clean checkout?";
        let tries = has_checks && (self.check || (asks && ask::confirm(question, true)?));
        let is_green = tries && trial::run()?;
        if asks {
            offer_shell()?;
        }
        let first = if has_checks && !is_green { "`wade run check --clean`, " } else { "" };
        output::prose(format!("Next: {first}`wade doctor`, then `wade task create`."));
        Ok(())
    }

    fn wizard(&self, repo: &Repo, draft: &mut Draft) -> Result<()> {
        let (text, proposal) = (draft.editor.text().to_owned(), draft.proposal.clone());
        loop {
            self.questions(repo, draft)?;
            output::note(format!("\n{}", draft.preview()?));
            match ask::pick("Write this wade.toml?", &["Write it", "Change my answers", "Cancel"])?
            {
                0 => return Ok(()),
                // Some questions are asked only where the config has no answer.
                1 => {
                    draft.editor.set_text(&text)?;
                    draft.proposal.clone_from(&proposal);
                }
                _ => return Err(Error::failed("cancelled; nothing was written")),
            }
        }
    }

    fn questions(&self, repo: &Repo, draft: &mut Draft) -> Result<()> {
        let editor = &mut draft.editor;
        let mut providers =
            vec!["markdown", "github", "gitlab", "gitea", "clickup", "linear", "jira"];
        providers.sort_by_key(|name| *name != <&str>::from(draft.forge));
        match &*choose(editor, &["provider", "name"], "Where do tasks live?", providers)? {
            "clickup" => {
                fill(editor, &["provider", "settings", "team_id"], "ClickUp workspace id:")?;
                fill(editor, &["provider", "settings", "list_id"], "ClickUp list id:")?;
            }
            "linear" | "jira" => {
                fill(editor, &["provider", "project"], "Start of the issues' keys, such as ENG:")?;
            }
            _ => {}
        }
        fill(editor, &["project", "main_branch"], "Main branch:")?;
        let installed = detect::installed_tools(&repo.main.root);
        if self.ai.is_none() && installed.len() > 1 {
            choose(editor, &["ai", "default_tool"], "Which AI tool?", installed)?;
        }
        if editor.get(&["checks"]).is_none() {
            choose_checks(&mut draft.proposal.checks)?;
        }
        if editor.get(&["hooks", "post_worktree_create"]).is_none()
            && !repo.main.root.join(setup::init::SETUP_SCRIPT).exists()
        {
            choose_setup(&mut draft.proposal)?;
        }
        let key = ["knowledge", "enabled"];
        let was_on = editor.get(&key) == Some(&json!(true));
        if ask::confirm("Let agents keep what they learn in a knowledge file?", was_on)? != was_on {
            editor.set(&key, !was_on)?;
        }
        if editor.get(&["provider", "name"]) == Some(&json!("github"))
            && editor.get(&["bot_review", "bots"]).is_none()
        {
            let known = bots::all(&BotReview::default());
            let names: Vec<_> = known.iter().map(|bot| &bot.name).collect();
            let picked = ask::pick_several("Which review bots are installed?", &names, &[])?;
            let entry = |bot: &Bot| json!({"name": bot.name, "trigger": bot.trigger});
            let bots = picked.iter().map(|&at| entry(&known[at]));
            editor.set(&["bot_review", "bots"], Value::from_iter(bots))?;
        }
        if editor.get(&["models"]).is_none()
            && editor.get(&["ai", "default_tool"]) == Some(&json!("claude"))
            && ask::confirm("Choose the model by each task's complexity?", true)?
        {
            draft.route_models()?;
        }
        Ok(())
    }
}

fn choose_checks(checks: &mut Vec<Check>) -> Result<()> {
    let rows = Vec::from_iter(checks.iter().map(|check| check.name.clone()));
    let kept =
        ask::pick_several("Which checks must a task pass?", &rows, &Vec::from_iter(0..rows.len()))?;
    checks.retain(|check| kept.iter().any(|&at| rows[at] == check.name));
    if checks.is_empty() {
        let run = ask::text("Command to test (empty for none):", "")?;
        if !run.is_empty() {
            checks.push(Check { name: "test".into(), run, ..Check::default() });
        }
    }
    Ok(())
}

fn choose_setup(proposal: &mut Proposal) -> Result<()> {
    let proposed = proposal.setup.as_deref().unwrap_or_default().replace('\n', "; ");
    let answer = ask::text("Command to prepare a checkout (empty for none):", &proposed)?;
    if answer != proposed {
        proposal.setup = Some(answer).filter(|it| !it.is_empty());
        proposal.setup_inputs.clear();
    }
    Ok(())
}

/// Sets `key` to one of `options`. Its present value comes first.
fn choose(editor: &mut Editor, key: &[&str], question: &str, options: Vec<&str>) -> Result<String> {
    let present = editor.get(key).and_then(Value::as_str);
    let others = options.into_iter().filter(|option| Some(*option) != present);
    let mut options: Vec<_> = present.into_iter().chain(others).map(str::to_owned).collect();
    let chosen = options.swap_remove(ask::pick(question, &options)?);
    editor.set(key, &*chosen).map(|()| chosen)
}

/// Sets `key` to the answer, unless that is empty.
fn fill(editor: &mut Editor, key: &[&str], question: &str) -> Result<()> {
    let present =
        editor.get(key).map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    let present = present.unwrap_or_default();
    let answer = ask::text(question, &present)?;
    if !answer.is_empty() && answer != present.trim() {
        editor.set(key, &*answer)?;
    }
    Ok(())
}

fn offer_shell() -> Result<()> {
    let shell = Shell::current();
    let question = format!("Add `wade cd` and completion to {}?", shell.profile().display());
    if !shell.loads("wade shell-init")? && ask::confirm(&question, false)? {
        shell.load(&format!("wade shell-init --shell {shell}"))?;
        super::completion::install(Some(shell))?;
    }
    Ok(())
}
