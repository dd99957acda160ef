//! AI tools: how each is launched, how its output is read, and what it is told.

mod claude;
mod custom;
mod headless;
pub mod prompt;
mod tool;
mod verdict;

use std::path::Path;
use std::rc::Rc;

pub use headless::{Reply, run};
pub use tool::{Failure, Request, Role, Tool, Usage};
pub use verdict::{Decision, Finding, Verdict};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::text;

/// The tools that need no definition. The first that is installed is the default.
fn built_in() -> [Rc<dyn Tool>; 1] {
    [Rc::new(claude::Claude)]
}

pub fn built_in_names() -> Vec<&'static str> {
    built_in().iter().filter_map(|tool| tool.built_in_name()).collect()
}

/// The tool called `name`. One from `[tools]` hides a built-in one.
pub fn find(name: &str, config: &Config, main: &Path) -> Result<Rc<dyn Tool>> {
    if let Some(tool) = config.tools.get(name) {
        return Ok(Rc::new(custom::Custom::new(&tool.command, main)));
    }
    built_in().into_iter().find(|tool| tool.built_in_name() == Some(name)).ok_or_else(|| {
        let known = config.tools.keys().map(String::as_str).chain(built_in_names());
        Error::usage(format!("unknown tool `{name}`; {}", text::suggest(name, known))).hint(
            format!("any program can be a tool: give `[tools.{name}]` a `command` in wade.toml"),
        )
    })
}

/// The tool to use where nothing names one.
pub fn default_name(config: &Config) -> Result<String> {
    let installed = || {
        built_in().into_iter().find(|tool| which::which(tool.program()).is_ok())?.built_in_name()
    };
    config.ai.default_tool.as_deref().or_else(installed).map(str::to_owned).ok_or_else(|| {
        Error::usage("no AI tool is configured, and none is installed").hint(format!(
            "install {}, or name a tool from `[tools]` in `ai.default_tool`",
            text::list(built_in_names())
        ))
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
