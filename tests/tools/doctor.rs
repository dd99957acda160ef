//! `wade doctor`.

use super::{install, world};
use crate::support::World;

#[test]
fn a_login_is_a_problem_only_for_a_tool_in_use() {
    let world = world("claude", "scripted", "");
    install(&world, "codex", "exit 1");
    world.wade("doctor").exits(1).stdout_has("`claude` is not on PATH");
    install(&world, "claude", "exit 1");
    world.wade("doctor").exits(1).stdout_has("claude auth login");
    install(&world, "claude", "test \"$*\" = 'auth status'");
    world.wade("doctor").exits(0).stdout_has("git version").stdout_has("codex login");
}

#[test]
fn a_broken_config_does_not_hide_the_rest() {
    let world = World::new();
    install(&world, "claude", "");
    world.write("wade.toml", "[ai]\ndefault_tol = 'claude'\n");
    let report = world.wade("doctor --json").exits(1).stdout_has("default_tool").json();
    let health = |subject: &str| {
        let diagnoses = report["diagnoses"].as_array().unwrap();
        diagnoses.iter().find(|it| it["subject"] == subject).unwrap()["health"].clone()
    };
    assert_eq!([health("config"), health("claude")], ["problem", "ok"]);
}

#[test]
fn it_works_outside_a_repository_and_knows_an_old_git() {
    let world = World::new();
    std::fs::remove_file(world.bin.join("git")).unwrap();
    world.write(world.bin.join("git"), "#!/bin/sh\necho 'git version 2.30.1 (Apple Git-130)'\n");
    world.set_env("CODEX_SANDBOX", "seatbelt");
    let report = world.wade_in(&world.home, "doctor").exits(1);
    report.stdout_has("too old").stdout_has("none is installed").stdout_has("inside a sandbox");
}
