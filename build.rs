//! Has the linker of a Linux release build follow `release/hot-code.ld`, if it can.

use std::env;
use std::path::Path;
use std::process::Command;

const SCRIPT: &str = "release/hot-code.ld";

fn main() {
    println!("cargo::rerun-if-changed={SCRIPT}");
    let setting = |name| env::var(name).unwrap_or_default();
    if setting("CARGO_CFG_TARGET_OS") != "linux" || setting("PROFILE") != "release" {
        return;
    }
    let argument = format!("-T{}/{SCRIPT}", setting("CARGO_MANIFEST_DIR"));

    // gold and mold refuse such a script, so an empty program is linked with it first.
    let trial = Path::new(&setting("OUT_DIR")).join("trial.rs");
    std::fs::write(&trial, "fn main() {}").expect("cargo's output directory is writable");
    let linked = Command::new(setting("RUSTC"))
        .args(setting("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(["--target", &setting("TARGET"), "--out-dir", &setting("OUT_DIR")])
        .arg(format!("-Clink-arg={argument}"))
        .arg(trial)
        .output();
    if linked.is_ok_and(|output| output.status.success()) {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}
