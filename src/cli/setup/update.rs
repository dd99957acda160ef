//! `wade update`.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

use clap::Args;

use crate::cli::output;
use crate::config::Editor;
use crate::error::{Context, Result};
use crate::setup::upgrade::Upgrade;
use crate::setup::{self, migrate, remove};
use crate::{agents, files};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Args)]
pub struct Update {
    /// Only migrate the config
    #[arg(long)]
    skip_self_upgrade: bool,
}

impl Update {
    pub fn run(self) -> Result<()> {
        if !self.skip_self_upgrade {
            upgrade()?;
        }
        let Ok((repo, Some(path))) = setup::locate() else {
            output::data("There is no config here to migrate.");
            return Ok(());
        };
        let mut editor = Editor::open(&path)?;
        let tools = agents::built_in_names();
        let loaded = editor.load(&tools)?;
        loaded.warnings.iter().for_each(|warning| output::warn(warning));
        let changes = migrate::migrate(&mut editor, &loaded.config)?;
        editor.save(&tools)?;
        changes.iter().for_each(|change| output::data(format!("Config: {change}.")));
        for removal in remove::legacy(&repo) {
            removal.apply()?;
            output::data(format!("Removed {}.", removal.describe(&repo.main.root)));
        }
        output::data(format!("{} is up to date.", path.display()));
        Ok(())
    }
}

/// Where the version changes, the new binary takes over and this does not return.
fn upgrade() -> Result<()> {
    let binary = files::real(&files::program()?);
    let Some(upgrade) = Upgrade::of(&binary) else {
        let path = binary.display();
        output::warn(&format!("no installer owns `{path}`, so replace it by hand"));
        return Ok(());
    };
    output::note(format!("Running `{}`", upgrade.command.join(" ")));
    let version = upgrade.run()?;
    if version == VERSION {
        output::data(format!("wade is still at {VERSION}."));
        return Ok(());
    }
    output::data(format!("wade went from {VERSION} to {version}."));
    Err(Command::new(upgrade.binary).args(["update", "--skip-self-upgrade"]).exec())
        .could_not("start the new wade")
}
