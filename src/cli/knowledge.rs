//! `wade knowledge`.

use std::io::{self, IsTerminal};

use clap::{Args, Subcommand};

use crate::cli::output;
use crate::cli::output::format::literal;
use crate::config::{Editor, TOML_FILE};
use crate::error::{Context, Error, Result};
use crate::knowledge::{Direction, Draft, Filter, Query, Store, Tag, merging, votes};
use crate::project::Project;
use crate::tasks::TaskId;
use crate::{agents, text};

#[derive(Args)]
pub struct Knowledge {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Add an entry, whose text is piped in
    Add(Add),
    /// Print the entries, with their scores
    Get(Get),
    /// Vote on an entry
    Rate {
        /// The entry
        id: String,
        /// The vote
        direction: Direction,
    },
    /// Edit or list tags
    #[command(subcommand)]
    Tag(TagCommand),
    /// Show the entries and votes that are not committed yet
    Status,
    /// Switch knowledge on, and create its file
    Enable {
        /// The knowledge file, from the root of the project [default: KNOWLEDGE.md]
        #[arg(long)]
        path: Option<String>,
    },
    /// Switch knowledge off. Its files stay
    Disable,
}

#[derive(Args)]
struct Add {
    /// The kind of session that learnt it
    #[arg(short, long, value_name = "KIND", value_parser = ["plan", "implementation"])]
    session: String,
    /// The task that taught it
    #[arg(short, long, value_name = "ID")]
    issue: Option<TaskId>,
    /// A tag in lowercase kebab-case; may be repeated
    #[arg(long)]
    tag: Vec<String>,
    /// The entry that this one corrects
    #[arg(long, value_name = "ID")]
    supersedes: Option<String>,
}

#[derive(Args)]
struct Get {
    /// Words and "phrases", with NOT, AND, OR and brackets
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true)]
    search: Option<Query>,
    /// Entries with this tag, as well as those that the search finds; may be repeated
    #[arg(long)]
    tag: Vec<String>,
    /// Hide entries whose up votes less down votes are below this
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    min_score: Option<i64>,
    /// Also show stale and poorly rated entries
    #[arg(long)]
    no_filter: bool,
}

#[derive(Subcommand)]
enum TagCommand {
    /// Give an entry a tag
    Add {
        /// The entry
        id: String,
        /// A tag in lowercase kebab-case
        tag: String,
    },
    /// Take a tag off an entry
    Remove {
        /// The entry
        id: String,
        /// The tag
        tag: String,
    },
    /// List the tags of an entry, or all that are in use
    List {
        /// The entry [default: all]
        id: Option<String>,
    },
}

impl Knowledge {
    pub fn run(self) -> Result<()> {
        let project = Project::open()?;
        match self.command {
            Command::Add(command) => command.run(&project)?,
            Command::Get(command) => command.run(&project)?,
            Command::Rate { id, direction } => {
                let store = store(&project)?;
                store.rate(&id, direction)?;
                let verb = if store.is_throwaway() { "Staged" } else { "Recorded" };
                output::data(format!("{verb} a vote on {id}."));
            }
            Command::Tag(command) => command.run(&project)?,
            Command::Status => status(&project)?,
            Command::Enable { path } => enable(&project, path)?,
            Command::Disable => disable(&project)?,
        }
        Ok(())
    }
}

impl Add {
    fn run(self, project: &Project) -> Result<()> {
        let store = editable_store(project)?;
        let tags = self.tag.iter().map(|tag| tag.parse()).collect::<Result<Vec<Tag>>>()?;
        if io::stdin().is_terminal() {
            return Err(Error::failed("the entry's text must be piped in").next(format!(
                "echo 'What you learnt.' | wade knowledge add -s {}",
                self.session
            )));
        }
        let body = io::read_to_string(io::stdin()).could_not("read the entry's text")?;
        let draft =
            Draft { session: &self.session, task: self.issue.as_ref(), tags: &tags, body: &body };
        let id = store.add(&draft, self.supersedes.as_deref())?;
        output::data(format!("Added {id} to {}.", project.config.knowledge.file().display()));
        Ok(())
    }
}

impl Get {
    fn run(self, project: &Project) -> Result<()> {
        let Self { search, tag: tags, min_score, no_filter: unfiltered } = self;
        let mut found = store(project)?.search(&Filter { search, tags, min_score, unfiltered })?;
        if found.is_empty() {
            output::note("No knowledge entry matches.");
        } else if io::stdout().is_terminal() {
            found.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
        }
        output::bytes(found.as_bytes());
        Ok(())
    }
}

impl TagCommand {
    fn run(self, project: &Project) -> Result<()> {
        let report = match self {
            Self::Add { id, tag } => {
                if editable_store(project)?.add_tag(&id, &tag.parse()?)? {
                    vec![format!("Tagged {id} with `{tag}`.")]
                } else {
                    vec![format!("{id} already has the tag `{tag}`.")]
                }
            }
            Self::Remove { id, tag } => {
                if editable_store(project)?.remove_tag(&id, &tag)? {
                    vec![format!("Took `{tag}` off {id}.")]
                } else {
                    vec![format!("{id} does not have the tag `{tag}`.")]
                }
            }
            Self::List { id } => store(project)?.tags(id.as_deref())?,
        };
        report.iter().for_each(|line| output::data(literal(line)));
        Ok(())
    }
}

fn store(project: &Project) -> Result<Store> {
    if !project.config.knowledge.enabled {
        return Err(Error::failed("knowledge is off in this project").next("wade knowledge enable"));
    }
    Store::new(&project.repo.here.root, &project.config.knowledge)
}

/// The store, where an edit can reach a branch.
fn editable_store(project: &Project) -> Result<Store> {
    let store = store(project)?;
    if store.is_throwaway() || project.repo.branch_here().is_none() {
        return Err(Error::failed("this checkout is on no branch, so the edit would be lost")
            .hint("while planning, put what you learnt in the plan; votes work anywhere"));
    }
    Ok(store)
}

fn status(project: &Project) -> Result<()> {
    store(project)?;
    let pending = votes::pending(&project.repo, &project.config.knowledge)?;
    let mut lines: Vec<_> =
        pending.uncommitted.iter().map(|path| format!("uncommitted: {}", path.display())).collect();
    if pending.awaits_migration {
        let legacy = project.config.knowledge.legacy_ratings_file();
        lines.push(format!("pending migration: the next vote converts {}", legacy.display()));
    }
    for (worktree, votes) in &pending.staged {
        lines.push(format!("staged: {} in {}", text::count(*votes, "vote"), worktree.display()));
    }
    if lines.is_empty() {
        lines.push("All knowledge is committed.".into());
    }
    lines.iter().for_each(|line| output::data(literal(line)));
    Ok(())
}

fn config_editor(project: &Project) -> Result<Editor> {
    Editor::open(project.config_path.as_ref().unwrap_or(&project.repo.main.root.join(TOML_FILE)))
}

fn enable(project: &Project, path: Option<String>) -> Result<()> {
    let mut editor = config_editor(project)?;
    editor.set(&["knowledge", "enabled"], true)?;
    if let Some(path) = path {
        editor.set(&["knowledge", "path"], path)?;
    }
    let config = editor.load(&agents::built_in_names())?.config.knowledge;
    Store::new(&project.repo.main.root, &config)?.create()?;
    editor.save(&agents::built_in_names())?;
    merging::use_union(&project.repo, &config)?;
    output::data(format!("Knowledge is on, in {}.", config.file().display()));
    Ok(())
}

fn disable(project: &Project) -> Result<()> {
    if !project.config.knowledge.enabled {
        output::data("Knowledge is already off.");
        return Ok(());
    }
    let mut editor = config_editor(project)?;
    editor.set(&["knowledge", "enabled"], false)?;
    let config = editor.load(&agents::built_in_names())?.config.knowledge;
    editor.save(&agents::built_in_names())?;
    merging::use_union(&project.repo, &config)?;
    output::data(format!("Knowledge is off. Its entries stay in {}.", config.file().display()));
    Ok(())
}
