//! Replacing the wade binary through whatever installed it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Context, Error, Result};

pub struct Upgrade {
    pub command: Vec<String>,
    /// Where the binary is afterwards.
    pub binary: PathBuf,
}

impl Upgrade {
    /// The installer that owns `binary`, a path without links.
    pub fn of(binary: &Path) -> Option<Self> {
        let under = |store: &str| {
            binary.ancestors().find(|it| it.parent().is_some_and(|it| it.ends_with(store)))
        };
        for (store, command) in [
            ("Cellar", "brew upgrade"),
            ("uv/tools", "uv tool upgrade"),
            ("pipx/venvs", "pipx upgrade"),
        ] {
            let Some(package) = under(store) else { continue };
            let name = package.file_name()?.to_str()?;
            let command = command.split(' ').chain([name]).map(str::to_owned).collect();
            // Homebrew gives each version a directory of its own.
            let home = if store == "Cellar" { package.parent()?.parent()? } else { package };
            return Some(Self { command, binary: home.join("bin/wade") });
        }
        Some(Self { command: cargo(binary.parent()?.parent()?)?, binary: binary.to_owned() })
    }

    /// Runs the installer, and returns the version that is there then: success proves no change.
    pub fn run(&self) -> Result<String> {
        let shown = self.command.join(" ");
        let status = Command::new(&self.command[0]).args(&self.command[1..]).status();
        if !status.could_not(format_args!("run `{shown}`"))?.success() {
            return Err(Error::failed(format!("`{shown}` failed"))
                .hint("the config can be migrated without an upgrade")
                .next("wade update --skip-self-upgrade"));
        }
        let output =
            Command::new(&self.binary).arg("--version").output().could_not("start the new wade")?;
        let text = String::from_utf8_lossy(&output.stdout);
        let version = text.trim().strip_prefix("wade ").map(str::to_owned);
        version.ok_or_else(|| Error::failed("the new wade does not say its version").next(shown))
    }
}

/// `cargo install` again, from the source that cargo recorded under `root`.
fn cargo(root: &Path) -> Option<Vec<String>> {
    let installs: toml::Table = fs::read_to_string(root.join(".crates.toml")).ok()?.parse().ok()?;
    let entry = installs.get("v1")?.as_table()?.keys().find(|key| key.starts_with("wade "))?;
    let (kind, address) = entry.split_once('(')?.1.strip_suffix(')')?.split_once('+')?;
    let mut url = url::Url::parse(address).ok()?;
    let mut command =
        Vec::from(["cargo", "install", "--locked", "--root", root.to_str()?].map(String::from));
    match kind {
        "path" => command.extend(["--path".into(), url.to_file_path().ok()?.to_str()?.into()]),
        "git" => {
            let pins =
                url.query_pairs().filter(|(key, _)| ["branch", "tag", "rev"].contains(&&**key));
            command.extend(pins.map(|(key, value)| format!("--{key}={value}")));
            url.set_query(None);
            url.set_fragment(None);
            command.extend(["--git".into(), url.into(), "wade".into()]);
        }
        "registry" => command.extend(["--index".into(), address.into(), "wade".into()]),
        _ => command.extend(["--index".into(), format!("{kind}+{address}"), "wade".into()]),
    }
    Some(command)
}
