//! AI tools: how each is launched, how its output is read, and what it is told.

mod abilities;
mod answer;
mod antigravity_cli;
pub mod attended;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod custom;
pub mod dialect;
mod editor;
mod failure;
mod fit;
#[cfg(test)]
mod fuzz;
pub mod headless;
pub mod hooks;
mod invocation;
mod needs;
mod opencode;
mod placed;
pub mod prompt;
mod reply;
mod report;
mod request;
mod settings;
mod start;
mod tool;
mod usage;
mod verdict;
mod version;

use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use abilities::{Interface, Presence};
pub use failure::Failure;
pub use fit::{Job, fit};
pub use hooks::Hooks;
pub use reply::Reply;
pub use report::Stop;
pub use request::{Product, Request, Resume, Role};
pub use start::check_version;
pub use tool::{Login, Tool};
pub use usage::Usage;
pub use verdict::{Decision, Finding, Verdict};
pub use version::Version;

use self::dialect::Dialect;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::text;

/// The tools that need no definition. The first that is installed and can do a job is its default.
pub fn built_in() -> Vec<Rc<dyn Tool>> {
    vec![
        Rc::new(editor::ANTIGRAVITY),
        Rc::new(antigravity_cli::AntigravityCli),
        Rc::new(claude::Claude),
        Rc::new(codex::Codex),
        Rc::new(copilot::Copilot),
        Rc::new(cursor::Cursor),
        Rc::new(opencode::OpenCode),
        Rc::new(editor::VS_CODE),
    ]
}

pub fn built_in_names() -> Vec<&'static str> {
    built_in().iter().filter_map(|tool| tool.built_in_name()).collect()
}

/// Where the built-in tools keep their logins and conversations. Each sees only its own.
pub fn logins() -> Vec<PathBuf> {
    built_in().iter().flat_map(|tool| tool.logins()).collect()
}

/// What of `config` cannot hold for the tool called `name`.
pub fn gap(name: &str, config: &Config) -> Option<String> {
    let rules = &config.permissions;
    let has_rules = !rules.deny.is_empty() || !rules.ask.is_empty() || rules.hook.is_some();
    (has_rules && config.tools.contains_key(name)).then(|| {
        format!("`{name}` is a custom tool and runs no hooks, so `permissions.deny`, `ask` and `hook` do not bind it")
    })
}

pub fn built_in_named(name: &str) -> Option<Rc<dyn Tool>> {
    built_in().into_iter().find(|tool| tool.built_in_name() == Some(name))
}

/// The dialect of a tool that is named by its id or its program. Claude's is the common one.
pub fn dialect_of(name: &str) -> Dialect {
    let is_named = |tool: &Rc<dyn Tool>| {
        tool.built_in_name() == Some(name) || tool.program().as_os_str() == name
    };
    built_in().into_iter().find(is_named).map_or(Dialect::Claude, |tool| tool.dialect())
}

/// The tool called `name`. One from `[tools]` hides a built-in one.
pub fn find(name: &str, config: &Config, main: &Path) -> Result<Rc<dyn Tool>> {
    if let Some(tool) = config.tools.get(name) {
        return Ok(Rc::new(custom::Custom::new(&tool.command, main)));
    }
    built_in_named(name).ok_or_else(|| {
        let known = config.tools.keys().map(String::as_str).chain(built_in_names());
        Error::usage(format!("unknown tool `{name}`; {}", text::suggest(name, known))).hint(
            format!("any program can be a tool: give `[tools.{name}]` a `command` in wade.toml"),
        )
    })
}

/// The tool for a job for which nothing names one.
pub fn default_name(config: &Config, job: Job) -> Result<String> {
    let mut able = built_in();
    able.retain(|tool| job.check("", &**tool).is_ok());
    let installed =
        || able.iter().find(|tool| which::which(tool.program()).is_ok())?.built_in_name();
    config.ai.default_tool.as_deref().or_else(installed).map(str::to_owned).ok_or_else(|| {
        Error::usage("no AI tool is configured, and none is installed that can do this").hint(
            format!(
                "install one of {}, or name a tool from `[tools]` in `ai.default_tool`",
                text::list(able.iter().filter_map(|tool| tool.built_in_name()))
            ),
        )
    })
}

pub fn check_installed(name: &str, tool: &dyn Tool) -> Result<()> {
    let program = tool.program();
    which::which(program).map(drop).map_err(|_| {
        let error = |why| {
            Error::usage(format!("tool `{name}` cannot start: `{}` {why}", program.display()))
        };
        match (program.is_absolute(), program.exists()) {
            (true, true) => {
                error("is not executable").next(format!("chmod +x {}", text::shell_word(program)))
            }
            (true, false) => error("does not exist"),
            (false, _) => {
                error("is not on PATH").hint("install it, or choose another tool with `--ai`")
            }
        }
    })
}
