//! Merging many tasks, and batches that are large or share a file.

use std::time::Duration;

use crate::projects::{ids, project, run};
use crate::support::World;
use crate::timing::{Usage, row, usage};

const CHECK_TIME: Duration = Duration::from_secs(3);

/// Twelve tasks and twelve slots, with a check that waits. The bad task fails beside the first.
pub fn train() {
    for (work, check) in [("", "true"), (", one bad", "! ls task-1.txt task-6.txt")] {
        let world = project(300, 12);
        let wait = format!("[ ! -e \"$CTL/merging\" ] || sleep {}", CHECK_TIME.as_secs());
        world.configure(&format!("{wait}; {check}"), "[run]\njobs = 12\nfix_rounds = 0");
        world.publish();
        world.implement(&ids(12)).exits(0);
        world.write(world.ctl.join("merging"), "");
        let started = std::time::Instant::now();
        world.wade(&format!("run merge {}", ids(12))).exits(i32::from(!work.is_empty()));
        row(
            &format!("Merge 12 tasks{work}"),
            started.elapsed(),
            "one run of the check",
            CHECK_TIME,
        );
    }
}

/// Implements and merges `tasks`, and gives what each of the two runs used.
fn land(world: &World, tasks: usize) -> [Usage; 2] {
    let used = ["implement", "merge"]
        .map(|it| usage(&mut run(world, "wade", &format!("run {it} {}", ids(tasks)))));
    assert_eq!(world.calls().matches("review").count(), tasks, "a review was paid for again");
    assert!(world.sh_in(&world.origin, "git ls-tree main").contains(&format!("task-{tasks}.txt")));
    used
}

pub fn shared_file() {
    let cpu_for_each = |tasks: usize| {
        let world = project(300, tasks);
        world
            .write("long.txt", String::from_iter((0..20_000).map(|line| format!("line {line}\n"))));
        world.publish();
        let edit =
            "sed \"${WADE_TASK}00s/$/ x/\" long.txt > new; mv new long.txt; git add -u; work";
        world.script("implement", &[edit]);
        land(&world, tasks).iter().map(|used| used.cpu).sum::<Duration>() / tasks as u32
    };
    row(
        "CPU for each of 30 tasks that share a file",
        cpu_for_each(30),
        "each of 3",
        cpu_for_each(3),
    );
}

/// `WADE_BENCH_TASKS` sets the size of the large batch, which takes many minutes at 2,000.
pub fn scale() {
    let most = std::env::var("WADE_BENCH_TASKS").map_or(2000, |tasks| tasks.parse().unwrap());
    let [small, large] = [most / 10, most].map(|tasks| {
        let used = land(&project(10, tasks), tasks);
        let wall = used.iter().map(|it| it.wall).sum::<Duration>() / tasks as u32;
        let own_cpu = used.iter().map(|it| it.own_cpu).sum::<Duration>() / tasks as u32;
        (wall, used[0].mib.max(used[1].mib), own_cpu)
    });
    let work = format!("Each of {most} tasks, implemented and merged ({:.0} MiB)", large.1);
    row(&work, large.0, &format!("each of {}", most / 10), small.0);
    row("The CPU of that which is wade's own", large.2, &format!("each of {}", most / 10), small.2);
}
