//! The peers, installed from their registries on first use into `target/tmp/peers` or `$PEERS`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub const WADE_CLI: &str = "wade-cli 1.1.0";
pub const TURBO: &str = "Turborepo 2.11.18";
pub const WORKTRUNK: &str = "Worktrunk 0.67.0";

fn home() -> PathBuf {
    env::var_os("PEERS").map_or(Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers"), PathBuf::from)
}

fn installed(path: &str, script: &str) -> PathBuf {
    if !home().join(path).exists() {
        fs::create_dir_all(home()).unwrap();
        let status = Command::new("sh").args(["-ec", script]).current_dir(home()).status();
        assert!(status.unwrap().success(), "could not install a peer with: {script}");
    }
    home().join(path)
}

/// `wade` or `wade-hook`.
pub fn wade_cli(program: &str) -> PathBuf {
    let script = "python3 -m venv venv && venv/bin/pip install --quiet wade-cli==1.1.0";
    installed("venv/bin/wade", script).with_file_name(program)
}

/// The native program, without the Node.js wrapper that would add to its time.
pub fn turbo() -> PathBuf {
    let packages =
        installed("node_modules/@turbo", "npm install --silent --prefix . turbo@2.11.18");
    fs::read_dir(packages).unwrap().next().unwrap().unwrap().path().join("bin/turbo")
}

pub fn worktrunk() -> PathBuf {
    let script =
        "cargo install --locked --root cargo worktrunk@0.67.0 --no-default-features --features cli";
    installed("cargo/bin/wt", script)
}
