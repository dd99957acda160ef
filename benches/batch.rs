//! Batches through the real binary: `cargo bench --bench batch`.

#[path = "../tests/support/mod.rs"]
#[expect(dead_code, reason = "the benchmark uses only part of the test harness")]
mod support;

use std::time::Instant;

use support::World;

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// A project of 300 files with this many tasks, and their ids as arguments.
fn project(tasks: usize) -> (World, String) {
    let (world, ids) = (World::new(), Vec::from_iter((1..=tasks).map(|id| id.to_string())));
    world.tasks(&ids.iter().map(|id| (id.as_str(), "feat: a task", "Work.")).collect::<Vec<_>>());
    (0..300).for_each(|at| {
        world.write(format!("src/{}/{at}.txt", at % 20), format!("{at}\n").repeat(200))
    });
    world.publish();
    (world, ids.join(" "))
}

fn parallel_tasks() {
    let run = |tasks| {
        let (world, ids) = project(tasks);
        world.script("implement", &["sleep 4; work"]);
        seconds(|| drop(world.implement(&format!("{ids} -j 12")).exits(0)))
    };
    let (one, twelve): (Vec<_>, Vec<_>) = (0..3).map(|_| (run(1), run(12))).unzip();
    let (one, twelve) = (median(one), median(twelve));
    println!("4 s agent: 1 task {one:.2} s, 12 tasks {twelve:.2} s, ratio {:.2}", twelve / one);
}

fn rerun(tasks: usize) {
    let (world, ids) = project(tasks);
    world.implement(&format!("{ids} -j 4")).exits(0);
    // Until its files are a second older than its index, git reads every one of them again.
    world.sh("sleep 1; for tree in ../.worktrees/repo/*; do git -C $tree status --porcelain; done");
    world.write(".git/hooks/pre-push", "#!/bin/sh\ntouch \"$CTL/pushed\"\n");
    world.implement(&ids).exits(0);

    let before = (world.calls(), world.checks_run());
    let by_hand =
        "git fetch -q; for tree in ../.worktrees/repo/*; do git -C $tree status --porcelain; done";
    let pair =
        |_| (seconds(|| drop(world.implement(&ids).exits(0))), seconds(|| drop(world.sh(by_hand))));
    let (wade, git): (Vec<_>, Vec<_>) = (0..7).map(pair).unzip();
    assert_eq!((world.calls(), world.checks_run()), before, "a rerun started an agent or a check");
    assert!(!world.ctl.join("pushed").exists(), "a rerun pushed");
    let (wade, git) = (median(wade) * 1e3, median(git) * 1e3);
    println!(
        "rerun of {tasks} finished tasks: {wade:.0} ms; one fetch and a status of each worktree: {git:.0} ms; ratio {:.2}",
        wade / git
    );
}

fn main() {
    parallel_tasks();
    let sizes: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    if sizes.is_empty() { vec![3, 100] } else { sizes }.into_iter().for_each(rerun);
}
