//! What holds for every step: claims, `--redo`, and values that are worked out once.

use crate::support::World;

#[test]
fn moving_more_tasks_to_another_base_than_there_are_disk_slots_ends() {
    let world = World::new();
    let count = 2 * std::thread::available_parallelism().unwrap().get().min(4) + 1;
    let ids: Vec<_> = (1..=count).map(|id| id.to_string()).collect();
    world.tasks(&Vec::from_iter(ids.iter().map(|id| (id.as_str(), "feat: thing", "Work."))));
    world.publish();
    world.sh("git push -q origin main:develop");
    for id in &ids {
        world.sh(&format!("git worktree remove --force \"$(wade implement {id} --cd)\""));
    }
    let run = world.implement(&format!("{} --base develop -j {count}", ids.join(" "))).exits(0);
    assert_eq!(run.task("1", "base"), "develop");
}

#[test]
fn a_flag_acts_or_is_refused() {
    let world = World::new();
    world.implement("42").exits(0);
    for kind in ["hooks", "check", "review", "gate"] {
        assert_eq!(world.implement(&format!("42 --redo {kind}")).exits(0).statuses(kind), "ran");
    }
    for kind in ["worktree", "sync", "push", "merge", "pr", "trigger"] {
        world.implement(&format!("42 --redo {kind}")).exits(2).stderr_has(kind);
    }
    for flag in ["--trigger-bots", "--base main", "--budget-usd 1", "--ai scripted"] {
        world.wade(&format!("run check {flag}")).exits(2);
        world.wade(&format!("graph check {flag}")).exits(2);
    }
    world.wade("run check --redo launch").exits(2).stderr_has("no `launch` node");
}

#[test]
fn checks_with_one_fingerprint_ask_for_it_once() {
    let world = World::new();
    let fingerprint = format!("fingerprint = 'echo x >> {}/asked'", world.ctl.display());
    world.configure("true", &format!("{fingerprint}\n[checks.lint]\nrun = 'true'\n{fingerprint}"));
    world.publish();
    world.implement("42").exits(0);
    assert_eq!(world.read(world.ctl.join("asked")), "x\n");
}
