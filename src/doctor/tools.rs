//! The AI tools that are installed or configured, and their logins.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Diagnosis, Health};
use crate::agents::{self, Interface, Job, Login, Presence, Tool, Version};
use crate::config::{Command, Config};
use crate::process::{Exit, Launch, Nature};
use crate::sandbox::{Confinement, environment};

const PATIENCE: Duration = Duration::from_secs(20);

pub async fn examine(config: &Config, main: &Path) -> Vec<Diagnosis> {
    let job = Job {
        presence: Presence::Headless,
        awaited: true,
        read_only: false,
        confined: true,
        safe: false,
    };
    let default = agents::default_name(config, job);
    let named = Command::ALL.iter().filter_map(|it| it.settings(config).1.tool.as_deref());
    let used: Vec<&str> = named.chain(default.as_deref().ok()).collect();

    let built_in =
        agents::built_in_names().into_iter().filter(|it| !config.tools.contains_key(*it));
    let names = built_in.chain(config.tools.keys().map(String::as_str));
    let examined = names.map(async |name| {
        let tool = agents::find(name, config, main).ok()?;
        let is_used = used.contains(&name);
        let mut diagnosis = match agents::check_installed(name, &*tool) {
            Ok(()) => with_version(name, &*tool, installed(name, &*tool, config).await).await,
            Err(_) if !is_used && tool.built_in_name().is_some() => return None,
            Err(error) => Diagnosis::of_error(name, error, "correct its `command` in wade.toml"),
        };
        if !is_used && diagnosis.health == Health::Problem {
            diagnosis.health = Health::Warning;
        }
        if default.as_deref().is_ok_and(|default| default == name) {
            diagnosis.message += " (the default)";
        }
        Some(diagnosis)
    });
    let diagnoses = join_all(examined).await.into_iter().flatten();
    let custom = config.tools.keys().filter(|name| used.contains(&name.as_str()));
    let gaps = custom.filter_map(|name| {
        let fix = "have the tool enforce those rules itself, or use a built-in one";
        Some(Diagnosis::warning(name, agents::gap(name, config)?, fix))
    });
    let gaps: Vec<_> = gaps.collect();
    diagnoses
        .chain(gaps)
        .chain(default.err().map(|error| Diagnosis::of_error("tools", error, "install one")))
        .collect()
}

/// Adds the tool's version to the diagnosis of its login.
async fn with_version(name: &str, tool: &dyn Tool, login: Diagnosis) -> Diagnosis {
    let Some(versions) = tool.versions() else { return login };
    let Some(version) = Version::of(tool.program()).await else { return login };
    if let Err(error) = agents::check_version(name, tool).await {
        return Diagnosis::of_error(name, error, "update it");
    }
    let message = format!("{version}, {}", login.message);
    if version < versions.tried && login.health == Health::Ok {
        let fix = format!("if it misbehaves, update it: wade was tried with {}", versions.tried);
        return Diagnosis::warning(name, message, fix);
    }
    Diagnosis { message, ..login }
}

async fn installed(name: &str, tool: &dyn Tool, config: &Config) -> Diagnosis {
    match tool.abilities(Presence::Attended).interface {
        Interface::Editor => return Diagnosis::ok(name, "an editor, for attended work only"),
        Interface::Plain => {
            return Diagnosis::ok(name, format!("runs `{}`", tool.program().display()));
        }
        Interface::Events => {}
    }
    let unknown = |why: &str| {
        Diagnosis::warning(
            name,
            format!("installed, but {why}"),
            format!("if it is not, {}", tool.login_advice()),
        )
    };
    let arguments = match tool.login() {
        Login::Ask(arguments) => arguments,
        Login::Found(source) => return Diagnosis::ok(name, format!("logs in through {source}")),
        Login::Unknown => return unknown("wade cannot tell whether it is logged in"),
    };
    // Away from any repository's settings, and without the tokens that an agent will not have.
    let mut launch =
        Launch::new(tool.program(), Path::new("/"), Nature::Unattended).timeout(PATIENCE);
    launch.command.args(arguments);
    let limits = Confinement { secrets: environment::secrets(config), ..Confinement::default() };
    let asked = async {
        limits.apply(&mut launch)?;
        launch.capture(1 << 20).await
    };
    match asked.await.map(|captured| captured.exit) {
        Ok(Exit::Code(0)) => Diagnosis::ok(name, "logged in"),
        Ok(Exit::Code(1)) => Diagnosis::problem(name, "not logged in", tool.login_advice()),
        Ok(exit) => unknown(&format!("it {exit} when asked whether it is logged in")),
        Err(error) => Diagnosis::of_error(name, error, "install it again"),
    }
}
