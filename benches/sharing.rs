//! A lookup and a no-change pull against the size of the shared store: `cargo bench --bench sharing`.

#[path = "../tests/support/mod.rs"]
#[expect(dead_code, reason = "the benchmark uses only part of the test harness")]
mod support;

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Instant;

use support::World;
use wade_cache::{Keyring, Manifest, Receipt, SecretKey, Store};

const ROUNDS: usize = 21;

/// A project whose own store and whose remote hold `count` receipts, and another key's clone.
fn project(count: usize) -> (World, PathBuf) {
    let (world, secret) = (World::new(), format!("ed25519-secret:{}", "01".repeat(32)));
    let keyring = Keyring::new(secret.parse::<SecretKey>().unwrap(), []);
    let public = keyring.public().to_string();
    world.configure("true", &format!("[cache]\ntrusted_keys = ['{public}']"));
    world.publish();

    // Straight into one pack, as a hosted remote keeps them.
    let mut import = world.command("git");
    import.args(["fast-import", "--quiet"]).current_dir(&world.origin).stdin(Stdio::piped());
    let mut import = import.spawn().unwrap();
    let (mut stream, name) =
        (BufWriter::new(import.stdin.take().unwrap()), public.replace(':', "-"));
    writeln!(stream, "commit refs/wade/v1/receipts/{name}\ncommitter a <a> 1 +0000\ndata 0")
        .unwrap();
    let store = Store::new(&world.repo.join(".git/wade/v1"));
    for at in 1..count {
        let receipt = Receipt::new(Manifest::new("check").with("tree", at), ());
        let key = receipt.manifest.key();
        store.put(&receipt, &keyring).unwrap();
        let (line, key) = (String::from_utf8(store.sealed(key).unwrap()).unwrap(), key.to_string());
        let path = format!("receipts/{}/{}/{key}", &key[..2], &key[2..4]);
        write!(stream, "M 644 inline {path}\ndata {}\n{line}", line.len()).unwrap();
    }
    drop(stream);
    assert!(import.wait().unwrap().success());

    world.set_env("WADE_SIGNING_KEY", &secret);
    world.wade("run check").exits(0);
    world.wade("cache push").exits(0).stdout_has("1 new file");
    world.set_env("WADE_SIGNING_KEY", "");
    world.sh("git clone -q --no-local ../origin.git ../other");
    let other = world.root.join("other");
    world.wade_in(&other, "cache pull").exits(0);
    (world, other)
}

fn main() {
    let large = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(100_000);
    let projects = [100, large].map(project);
    for (label, args, is_elsewhere) in [
        ("lookup in the clone's own store", "run check", false),
        ("lookup in another key's shared tree", "run check", true),
        ("no-change pull", "cache pull", true),
    ] {
        let mut samples = [Vec::new(), Vec::new()];
        // In turns, so that a busy machine slows both sizes alike.
        for _ in 0..ROUNDS {
            for ((world, other), samples) in projects.iter().zip(&mut samples) {
                let started = Instant::now();
                world.wade_in(if is_elsewhere { other } else { &world.repo }, args).exits(0);
                samples.push(started.elapsed());
            }
        }
        let [few, many] = samples.map(|mut samples| {
            samples.sort();
            samples[ROUNDS / 2].as_secs_f64() * 1e3
        });
        println!(
            "{label}: {few:.1} ms with 100 receipts, {many:.1} ms with {large}, ratio {:.2}",
            many / few
        );
    }
    assert!(projects.iter().all(|(world, _)| world.checks_run() == 1), "a lookup missed");
}
