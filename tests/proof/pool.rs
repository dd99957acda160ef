//! The clean checkouts themselves: their setup, what they keep, and their end.

use super::{NO_FIXES, lines, with_setup, world};
use crate::support::{HANG, Outcome, is_alive, wait_until};

const ONE: &str = "[run]\nfix_rounds = 0\ncheck_jobs = 1";

#[test]
fn installs_last_while_the_manifests_do_and_generated_files_never() {
    let setup = "[ -d node_modules ] || { echo $WADE_TASK >> $CTL/installs; mkdir node_modules; }
                 cat package.json > node_modules/installed 2>&1 || true
                 mkdir -p gen; for file in task-*; do touch \"gen/$file\"; done";
    let check = "test $(ls gen | wc -l) = 1; test ! -e node_modules/left; touch node_modules/left";
    let world = with_setup(check, ONE, "node_modules/ gen/", setup);
    world.script("44.implement", &["echo {} > package.json; work"]);
    for id in ["42", "43", "44"] {
        world.implement(id).exits(0);
    }
    assert_eq!(lines(&world, "installs"), ["42", "clean1", "43", "44", "clean1"]);
}

#[test]
fn an_edit_to_an_install_is_undone() {
    let setup = "mkdir -p .venv; [ -e .venv/lib ] || echo good > .venv/lib";
    let config = format!("{ONE}\n[hooks]\nsetup_inputs = ['docs']");
    let world = with_setup("grep good .venv/lib; echo bad > .venv/lib", &config, ".venv/", setup);
    world.implement("42 43").exits(0);
}

#[test]
fn setup_runs_from_the_checkout_for_each_tree_or_for_its_inputs() {
    for (inputs, runs) in [("", 3), ("setup_inputs = ['docs']", 1)] {
        let setup = "cd \"$(dirname \"$0\")/..\"; touch made; echo $WADE_TASK >> $CTL/setups";
        let world = with_setup("ls made", &format!("{ONE}\n[hooks]\n{inputs}"), "made", setup);
        world.sh("echo '# being tried' >> bin/setup");
        world.implement("42 43").exits(0);
        assert_eq!(lines(&world, "setups").iter().filter(|it| *it == "clean1").count(), runs);
        assert!(!world.repo.join("made").exists());
    }
}

#[test]
fn only_the_main_branch_s_setup_is_unconfined_and_others_get_named_secrets() {
    let setup = "[ $WADE_TASK != clean1 ] || echo \"$(ls task-* 2>/dev/null) ${NPM_TOKEN-} ${MY_TOKEN-}\" >> $CTL/seen";
    let world =
        with_setup("test -z \"${NPM_TOKEN-}\"", "[hooks]\nsetup_env = ['NPM_TOKEN']", "", setup);
    world.set_env("NPM_TOKEN", "one");
    world.set_env("MY_TOKEN", "two");
    world.implement("42").exits(0);
    assert_eq!(lines(&world, "seen"), [" one two", "task-42.txt one "]);
}

#[test]
fn teardown_runs_before_setup_repeats_and_before_a_checkout_goes() {
    let setup = "echo up $WADE_TASK >> $CTL/log; setsid sleep 600 >/dev/null 2>&1 & echo $! >> $CTL/services; sleep 0.2";
    let world = with_setup("true", "[hooks]\nteardown = 'bin/down'", "", setup);
    world.write(
        "bin/down",
        format!("#!/bin/sh\necho down $WADE_TASK >> {}/log\n", world.ctl.display()),
    );
    world.publish();
    world.implement("42").exits(0);
    world.wade("run merge 42").exits(0);
    assert!(!world.wade("worktree list --all").exits(0).out.contains("clean1"));
    world.wade("cache gc").exits(0);
    let log = ["up 42", "up clean1", "down clean1", "up clean1", "down 42", "down clean1"];
    assert_eq!(lines(&world, "log"), log);
    wait_until("the services end", || !lines(&world, "services").iter().any(|pid| is_alive(pid)));
    assert_eq!(world.sh("git worktree list | wc -l; ls -A ../.worktrees/repo"), "1");
}

#[test]
fn a_build_directory_stays_and_seeds_worktrees_with_files_older_than_theirs() {
    let build = "[ -e target/built ] || { echo x >> \"$CTL/builds\"; mkdir -p target; }; touch -t 209901010000 target/built";
    let world = world(build, ONE, "target/");
    world.write("Cargo.toml", "");
    world.publish();
    world.implement("42").exits(0);
    world.script("implement", &["test src/app.txt -nt target/built -a -e target/built && work"]);
    world.implement("43").exits(0);
    assert_eq!(lines(&world, "builds").len(), 1);
    // Confined code built it, so it must not reach what runs unconfined.
    world.sh("test ! -e \"$(wade cd 44)/target\"");
}

#[test]
fn checks_run_side_by_side_with_ports_of_their_own() {
    let world = world("true", "", "");
    let meet = format!(
        "echo $WADE_PORT >> {0}/ports; for _ in $(seq 3000); do [ $(wc -l < {0}/ports) = 2 ] && exit; sleep 0.02; done; false",
        world.ctl.display()
    );
    world.configure(&meet, &format!("[checks.lint]\nrun = '{meet}'\n{NO_FIXES}"));
    world.implement("42").exits(0);
    let ports = lines(&world, "ports");
    assert_ne!(ports[0], ports[1]);
}

#[test]
fn a_checkout_survives_a_kill_or_its_deletion_and_is_shared_by_runs() {
    let hang = format!(
        "[ -e \"$CTL/child\" ] || {{ echo x >> src/app.txt; rm .git; {HANG}; }}; git diff --quiet HEAD"
    );
    let world = world(&hang, ONE, "");
    let mut run = world.start("run implement 42");
    let child = world.signalled("child");
    run.kill().and_then(|()| run.wait()).unwrap();
    wait_until("the check ends", || !is_alive(&child));
    let runs = ["42", "43"].map(|id| world.start(&format!("run implement {id}")));
    runs.into_iter().for_each(|run| drop(Outcome::from(run).exits(0)));
    assert_eq!(world.sh("ls -d ../.worktrees/repo/.clean-*/clean* | wc -l"), "1");
    world.sh("rm -rf ../.worktrees/repo/.clean-*");
    world.implement("44").exits(0);
}
