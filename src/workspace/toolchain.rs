//! The versions of the toolchains on PATH. Each is asked once, and again only when it may have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wade_cache::Digest;

use crate::error::Result;
use crate::files::{self, Stamp};
use crate::process::{Launch, Nature};
use crate::project::Project;
use crate::text;

/// A toolchain's program, what makes it print its version, and the other commands that use it.
#[rustfmt::skip]
const TOOLCHAINS: &[(&str, &str, &[&str])] = &[
    ("rustc", "-V", &["cargo", "rustfmt"]),
    ("node", "--version", &["npm", "npx", "pnpm", "yarn"]),
    ("python3", "-V", &["python", "pytest", "pip"]),
    ("go", "version", &["gofmt"]),
    ("java", "-version", &["javac", "mvn", "mvnw", "gradle", "gradlew"]),
    ("ruby", "--version", &["bundle", "rake"]),
    ("php", "--version", &["composer"]),
    ("dotnet", "--version", &[]),
    ("elixir", "--short-version", &["mix"]),
    ("swift", "--version", &[]),
    ("deno", "--version", &[]),
    ("bun", "--version", &[]),
    ("cc", "-dumpversion", &["cmake", "meson"]),
];

/// A path, and how deep to look into it.
type Setting = (&'static str, usize);

/// A version manager's program stays the same while it starts another toolchain. Each row has the
/// variable and the place of its home, and the files there that say which.
#[rustfmt::skip]
const MANAGERS: &[(&str, &str, &[Setting])] = &[
    ("RUSTUP_HOME", "~/.rustup", &[("settings.toml", 0), ("update-hashes", 1), ("toolchains", 1)]),
    ("PYENV_ROOT", "~/.pyenv", &[("version", 0), ("versions", 1)]),
    ("RBENV_ROOT", "~/.rbenv", &[("version", 0), ("versions", 1)]),
    ("VOLTA_HOME", "~/.volta", &[("tools/user/platform.json", 0)]),
    ("ASDF_DATA_DIR", "~/.asdf", &[("../.tool-versions", 0), ("installs", 2)]),
    ("MISE_DATA_DIR", "~/.local/share/mise", &[("../../../.config/mise/config.toml", 0), ("installs", 2)]),
];

/// Files of the main checkout by which a version manager chooses.
#[rustfmt::skip]
const PINS: &[&str] = &[
    "rust-toolchain", "rust-toolchain.toml", ".python-version", ".ruby-version", ".nvmrc", ".node-version",
    ".tool-versions", "mise.toml", ".mise.toml", "package.json", "global.json",
];

/// The toolchains that a shell command names.
pub fn named_in(command: &str) -> BTreeSet<&'static str> {
    let words: Vec<_> = command.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let is_named = |(program, _, users): &&(&str, &str, &[&str])| {
        words.iter().any(|word| word == program || users.contains(word))
    };
    TOOLCHAINS.iter().filter(is_named).map(|(program, ..)| *program).collect()
}

/// What a toolchain says of itself where a program has these `variables`, if it is installed.
///
/// It is asked in `directory`, which must hold no pin that could lead to a branch's program.
pub async fn version(
    project: &Project,
    name: &str,
    variables: &BTreeMap<String, OsString>,
    directory: &Path,
) -> Result<Option<String>> {
    let Some((_, flag, _)) = TOOLCHAINS.iter().find(|(program, ..)| *program == name) else {
        return Ok(None);
    };
    let places = variables.get("PATH").into_iter().flat_map(std::env::split_paths);
    let places = std::env::join_paths(places.filter(|place| place.is_absolute())).ok();
    let Ok(program) = which::which_in(name, places, directory) else { return Ok(None) };

    let note = project.state.root().join("toolchains").join(name);
    let signature = signature(&program, variables, directory);
    if let Some((then, version)) = files::read_json::<(Digest, String)>(&note)?
        && Some(then) == signature
    {
        return Ok(Some(version));
    }
    let mut launch =
        Launch::new(&program, directory, Nature::Query).timeout(Duration::from_secs(60));
    launch.command.arg(flag).env_clear().envs(variables).env("RUSTUP_AUTO_INSTALL", "0");
    let output = launch.capture(1 << 20).await?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if !output.exit.success() {
        // Its complaint may hold paths, and a later call may do better.
        return Ok(Some("unknown".into()));
    }
    let version = text::start_of(said.trim().lines().next().unwrap_or_default(), 120);
    if let Some(signature) = signature {
        files::write_json(&note, &(signature, &version)).ok();
    }
    Ok(Some(version))
}

/// All that decides which toolchain `program` is. `None` for a script that could start any.
fn signature(
    program: &Path,
    variables: &BTreeMap<String, OsString>,
    directory: &Path,
) -> Option<Digest> {
    let real = files::real(program);
    let mut sources: Vec<(PathBuf, usize)> = vec![(real.clone(), 0)];
    for (variable, usual, settings) in MANAGERS {
        let home = files::directory(variable, usual);
        let is_its = match *variable {
            "RUSTUP_HOME" => program.ends_with("rustc"),
            _ => program.starts_with(&home),
        };
        if is_its {
            sources.extend(settings.iter().map(|(path, depth)| (home.join(path), *depth)));
            sources.extend(PINS.iter().map(|pin| (directory.join(pin), 0)));
        }
    }
    let mut start = [0; 2];
    File::open(&real).and_then(|mut file| file.read_exact(&mut start)).ok()?;
    if sources.len() == 1 && (start == *b"#!" || real.ends_with("dotnet")) {
        return None;
    }
    let stamps = sources.iter().map(|(path, depth)| Stamp::below(path, *depth).to_string());
    let chosen = variables.iter().filter(|(name, _)| {
        ["_HOME", "_ROOT", "_VERSION", "_TOOLCHAIN"].iter().any(|end| name.ends_with(end))
    });
    Some(Digest::of_parts(stamps.chain(chosen.map(|(name, value)| format!("{name}={value:?}")))))
}
