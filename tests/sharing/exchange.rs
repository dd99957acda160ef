//! Pushing and pulling receipts.

use super::*;

fn eight_push_at_once(seed: fn(u8) -> u8) {
    let world = sharing("true", "");
    let machines = Vec::from_iter((1..=8).map(|at| Machine::new(&world, seed(at))));
    for (at, machine) in machines.iter().enumerate() {
        machine.sh(&format!("echo {at} > src/app.txt"));
    }
    for wade in Vec::from_iter(machines.iter().map(|machine| machine.start("run check"))) {
        quiet(Outcome::from(wade));
    }
    let fresh = Machine::new(&world, 9);
    for at in 0..8 {
        fresh.sh(&format!("echo {at} > src/app.txt"));
        quiet(fresh.wade("run check"));
    }
    assert_eq!(world.checks_run(), 8);
}

#[test]
fn eight_clones_with_one_key_lose_no_receipt() {
    eight_push_at_once(|_| 1);
}

#[test]
fn eight_clones_with_eight_keys_lose_no_receipt() {
    eight_push_at_once(|at| at);
}

#[test]
fn push_and_pull_work_by_hand_and_send_only_what_is_new() {
    let world = World::new();
    world.set_env("WADE_SIGNING_KEY", &secret(1));
    world.configure("true", &cache_table().replace("remote = 'origin'", ""));
    world.publish();
    world.wade("run check").exits(0);
    assert_eq!(remote_refs(&world, ""), "");
    world.wade("cache push").exits(0).stdout_has("1 new file");
    world.wade("cache push").exits(0).stdout_has("0 new files");

    let other = Machine::new(&world, 2);
    other.wade("cache pull").exits(0);
    let objects = other.sh("git count-objects -v");
    other.wade("cache pull").exits(0);
    assert_eq!(other.sh("git count-objects -v"), objects);
    other.wade("run check").exits(0);
    assert_eq!(world.checks_run(), 1);
}

#[test]
fn an_untrusted_key_counts_only_for_its_owner() {
    let world = sharing("true", "");
    Machine::new(&world, 9).wade("run check").exits(0);
    Machine::new(&world, 9).wade("run check").exits(0);
    assert_eq!(world.checks_run(), 1);
    world.wade("run check").exits(0);
    assert_eq!(world.checks_run(), 2);
}

#[test]
fn logs_stay_local() {
    let world = sharing("echo private-$((6 * 7))", "");
    world.script(
        "implement",
        &["echo private-42 >&2; echo private-42; work; echo '{\"summary\": \"Done.\"}'"],
    );
    world.implement("42").exits(0);
    assert_ne!(world.sh("grep -rl private-42 .git/wade"), "");
    let objects = "git cat-file --batch-all-objects --batch | grep -ac";
    assert_ne!(world.sh_in(&world.origin, &format!("{objects} wade-receipt")), "0");
    assert_eq!(world.sh_in(&world.origin, &format!("{objects} private-42 || true")), "0");
}

#[test]
fn an_unreachable_cache_is_a_warning_and_the_next_run_catches_up() {
    let world = sharing("true", "");
    world.sh("mv ../origin.git ../away.git");
    world
        .wade("run check")
        .exits(0)
        .stderr_has("could not be pulled")
        .stderr_has("could not be pushed");
    world.wade("cache pull").exits(1);
    world.sh("mv ../away.git ../origin.git");
    quiet(world.wade("run check"));
    Machine::new(&world, 2).wade("run check").exits(0);
    assert_eq!(world.checks_run(), 1);
}

#[test]
fn a_remote_that_takes_no_push_is_asked_once() {
    let world = sharing("true", "");
    world.write(
        "../origin.git/hooks/pre-receive",
        "#!/bin/sh\necho >> \"$CTL/asked\"; echo read-only; exit 1\n",
    );
    world.wade("run check").exits(0).stderr_has("could not be pushed: remote: read-only");
    assert_eq!(world.read("../ctl/asked"), "\n");
}

#[test]
fn shallow_and_partial_clones_read_and_write() {
    let world = sharing("true", "");
    world.sh_in(&world.origin, "git config uploadpack.allowFilter true");
    world.wade("run check").exits(0);
    for (at, flags) in ["--depth 1", "--filter=blob:none", "--filter=tree:0"].iter().enumerate() {
        let machine = Machine::cloned(&world, 1, flags);
        quiet(machine.wade("run check"));
        let change = format!("echo {at} > src/app.txt");
        machine.sh(&change);
        quiet(machine.wade("run check"));
        world.sh(&change);
        quiet(world.wade("run check"));
        assert_eq!(world.checks_run(), at + 2, "{flags}");
    }
}

#[test]
fn reftable_and_sha256_repositories_share() {
    for flag in ["--ref-format=reftable", "--object-format=sha256"] {
        let world = sharing("true", "");
        if world.sh(&format!("git init -q {flag} ../probe || echo old")) == "old" {
            continue;
        }
        world.sh(&format!(
            "rm -rf .git ../origin.git; git init -q --bare {flag} -b main ../origin.git
             git init -q {flag} -b main; git remote add origin \"$(dirname \"$PWD\")/origin.git\""
        ));
        world.publish();
        quiet(world.implement("42"));
        let other = Machine::cloned(&world, 2, if flag.contains("ref-") { flag } else { "" });
        quiet(other.wade("run implement 42"));
        other.wade(&format!("verify origin/{BRANCH}")).exits(0);
        assert_eq!((world.calls().as_str(), world.checks_run()), ("42.implement 42.review", 1));
    }
}

#[test]
fn a_withdrawn_pass_stays_withdrawn() {
    for seed in [1, 2] {
        let world = sharing("test ! -e \"$CTL/broken\"", "");
        world.wade("run check").exits(0);
        world.write("../ctl/broken", "");
        Machine::new(&world, seed).wade("run check --redo check").exits(1);
        world.wade("cache push").exits(0);
        Machine::new(&world, 3).wade("run check").exits(1);
        world.wade("run check").exits(1);

        world.sh("rm ../ctl/broken");
        world.wade("run check").exits(0);
        Machine::new(&world, 3).wade("run check").exits(0);
        assert_eq!(world.checks_run(), 5);
    }
}
