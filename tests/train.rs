//! The merge train: results are checked side by side, and land as they would one at a time.

use std::collections::BTreeSet;

use crate::support::{HANG, World, is_alive, wait_until};

/// Notes which tasks' files each run of the check saw.
const NOTE: &str = r#"echo task-*.txt >> "$CTL/seen""#;

/// A world with `count` tasks that have all been pushed, and their ids.
fn pushed(count: usize, check: &str, config: &str, agent: &str) -> (World, String) {
    let world = World::new();
    let ids: Vec<_> = (1..=count).map(|id| id.to_string()).collect();
    world.tasks(&Vec::from_iter(ids.iter().map(|id| (id.as_str(), "feat: thing", "Work."))));
    world.write("long.txt", String::from_iter((0..200).map(|line| format!("{line}\n"))));
    world.configure(&format!("{NOTE}; {check}"), config);
    world.publish();
    world.script("implement", &[agent]);
    world.implement(&ids.join(" ")).exits(0);
    (world, ids.join(" "))
}

/// The tasks on the main branch, each of whose commits some check must have seen.
#[track_caller]
fn landed(world: &World) -> String {
    let seen = world.read(world.ctl.join("seen"));
    let listing = "for commit in $(git rev-list main); do echo $(git ls-tree --name-only $commit | grep ^task-); done";
    let commits = world.sh_in(&world.origin, listing);
    for files in commits.lines().filter(|files| !files.is_empty()) {
        assert!(seen.lines().any(|line| line == files), "no check saw {files}, only\n{seen}");
    }
    commits.lines().next().unwrap_or_default().replace("task-", "").replace(".txt", "")
}

#[test]
fn results_are_checked_together_and_once_and_no_sync_is_pushed() {
    let meet = r#"[ -e "$CTL/merging" ] || exit 0; echo x >> "$CTL/met"
        for _ in $(seq 3000); do [ $(wc -l < "$CTL/met") = 3 ] && exit 0; sleep 0.02; done; false"#;
    let (world, ids) = pushed(
        4,
        meet,
        "[run]\nfix_rounds = 0",
        "sed \"${WADE_TASK}0s/$/ x/\" long.txt > new; mv new long.txt; git add -u; work",
    );
    let heads = world.sh_in(&world.origin, "git rev-parse --branches='feat/*'");
    world.write(world.ctl.join("merging"), "");
    world.wade(&format!("run merge {ids}")).exits(0);
    assert_eq!((landed(&world), world.checks_run()), ("1 2 3 4".into(), 7));
    assert_eq!(world.calls().matches("review").count(), 4);
    assert_eq!(world.sh_in(&world.origin, "git rev-parse --branches='feat/*'"), heads);
}

#[test]
fn a_task_that_fails_leaves_for_its_fix_and_lands_last() {
    let (world, ids) = pushed(4, "! ls task-1.txt task-2.txt || ls peace", "", "work");
    world.script("fix", &["await go; touch peace"]);
    let run = world.start(&format!("run merge {ids}"));
    wait_until("the others land", || {
        world.sh_in(&world.origin, "git ls-tree main").contains("task-4")
    });
    world.write(world.ctl.join("go"), "");
    crate::support::Outcome::from(run).exits(0);
    assert_eq!((landed(&world), world.calls().matches("fix").count()), ("1 2 3 4".into(), 1));
}

#[test]
fn conflicts_are_resolved_last_and_each_once() {
    let (world, ids) = pushed(
        4,
        "true",
        "",
        "[ $WADE_TASK = 4 ] || { echo $WADE_TASK > src/app.txt; git add -u; }; work",
    );
    world.script("resolve", &["ls task-4.txt && echo all$WADE_TASK > src/app.txt"]);
    world.wade(&format!("run merge {ids}")).exits(0);
    assert_eq!((landed(&world), world.calls().matches("resolve").count()), ("1 2 3 4".into(), 2));
}

#[test]
fn a_check_of_a_result_that_cannot_come_is_stopped() {
    let check = format!(
        "if ls task-1.txt task-2.txt task-3.txt; then {HANG}; fi
         if ls task-1.txt task-2.txt; then until [ -s \"$CTL/child\" ]; do sleep 0.02; done; false; fi"
    );
    let (world, ids) = pushed(3, &check, "[run]\nfix_rounds = 0", "work");
    world.wade(&format!("run merge {ids}")).exits(1);
    assert_eq!(landed(&world), "1 3");
    assert!(!is_alive(&world.signalled("child")));
}

#[test]
fn a_base_that_moves_or_a_kill_lands_nothing_unchecked() {
    let check = r#"[ ! -e "$CTL/merging" ] || [ ! -e task-3.txt ] || { echo x > "$CTL/up"; until [ -e "$CTL/go" ]; do sleep 0.02; done; }"#;
    for is_killed in [false, true] {
        let (world, ids) = pushed(3, check, "", "work");
        world.write(world.ctl.join("merging"), "");
        let mut run = world.start(&format!("run merge {ids}"));
        world.signalled("up");
        wait_until("two land", || {
            world.sh_in(&world.origin, "git ls-tree main").contains("task-2")
        });
        world.teammate("main", "touch task-9.txt; echo task-*.txt >> \"$CTL/seen\"");
        if is_killed {
            run.kill().unwrap();
        }
        world.write(world.ctl.join("go"), "");
        assert_eq!(run.wait().unwrap().success(), !is_killed);
        world.wade(&format!("run merge {ids}")).exits(0);
        assert_eq!(landed(&world), "1 2 3 9");
    }
}

#[test]
fn a_check_that_one_task_adds_holds_for_the_next() {
    let add = r#"[ $WADE_TASK != 1 ] || printf '[checks.lint]\nrun = "test ! -e task-2.txt"\n' >> wade.toml; git add -u; work"#;
    let (world, ids) = pushed(3, "true", "[run]\nfix_rounds = 0", add);
    world.wade(&format!("run merge {ids}")).exits(1).stderr_has("check `lint`");
    assert_eq!(landed(&world), "1 3");
}

/// The model takes the tasks in order, and lands each that neither conflicts nor fails beside those
/// that have landed, unless its parent has not.
#[test]
fn the_train_lands_what_one_at_a_time_would() {
    const TASKS: usize = 6;
    for seed in 0..4 {
        let (mut random, world) = (fastrand::Rng::with_seed(seed), World::new());
        let mut pair = || (random.usize(1..=TASKS), random.usize(1..=TASKS));
        let (mut enemies, clash, (parent, child)) = (vec![pair(), pair()], pair(), pair());
        let parent_of = |id| (id == child && parent < child).then_some(parent);
        let is_stack = |(a, b): (usize, usize)| a == b || parent_of(a.max(b)) == Some(a.min(b));
        enemies.retain(|&pair| !is_stack(pair));

        let ids: Vec<_> = (1..=TASKS).map(|id| id.to_string()).collect();
        let bodies = Vec::from_iter(
            (1..=TASKS)
                .map(|id| parent_of(id).map_or("Work.".into(), |it| format!("Depends on #{it}"))),
        );
        world.tasks(&Vec::from_iter(
            ids.iter().zip(&bodies).map(|(id, body)| (id.as_str(), "feat: thing", body.as_str())),
        ));
        let fail = enemies
            .iter()
            .map(|(a, b)| format!("; if ls task-{a}.txt task-{b}.txt; then exit 1; fi"));
        let jobs = fastrand::Rng::with_seed(seed).usize(1..=TASKS);
        world.configure(
            &format!("{NOTE}{}", String::from_iter(fail)),
            &format!("[run]\nfix_rounds = 0\ncheck_jobs = {jobs}"),
        );
        world.publish();
        for id in [clash.0, clash.1] {
            world.script(
                &format!("{id}.implement"),
                &["echo $WADE_TASK > src/app.txt; git add -u; work"],
            );
        }
        world.script("resolve", &["exit 1"]);
        world.implement(&ids.join(" ")).exits(0);

        let mut expected = BTreeSet::new();
        let rivals: Vec<_> = enemies
            .iter()
            .copied()
            .chain([clash].into_iter().filter(|&it| !is_stack(it)))
            .collect();
        for id in 1..=TASKS {
            let meets = |&(a, b): &(usize, usize)| {
                (a == id && expected.contains(&b)) || (b == id && expected.contains(&a))
            };
            if !rivals.iter().any(meets) && parent_of(id).is_none_or(|it| expected.contains(&it)) {
                expected.insert(id);
            }
        }
        let run = world.wade(&format!("run merge {}", ids.join(" ")));
        let expected = Vec::from_iter(expected.iter().map(usize::to_string)).join(" ");
        assert_eq!(
            landed(&world),
            expected,
            "seed {seed}: {rivals:?}, {child} on {parent}\n{}",
            run.err
        );
    }
}

#[test]
fn a_large_batch_makes_worktrees_as_it_goes_and_is_freed_after() {
    let (world, ids) = pushed(8, "true", "[run]\njobs = 1", "ls .. | wc -l >> \"$CTL/made\"; work");
    let made = world.read(world.ctl.join("made"));
    assert!(made.lines().next().unwrap().trim().parse::<u32>().unwrap() <= 3, "{made}");
    world
        .sh(&format!("ulimit -n 40; ! wade run merge {ids} 2> ../said; grep 'open files' ../said"));
    world.wade(&format!("run merge {ids}")).exits(0);
    world.wade("cache gc --keep-days 0").exits(0);
    assert_eq!(world.sh("ls .git/wade/v1/tasks/1"), "lock\nrecord.json");
    world.wade(&format!("run implement {ids}")).exits(0);
    assert_eq!(world.calls().matches("implement").count(), 8);
}

#[test]
fn a_train_claims_several_tasks_in_one_push_and_leaves_no_claim() {
    let (world, ids) = pushed(12, "true", "", "work");
    let hook = "#!/bin/sh\ngrep -q '^00* .*/claims/' && echo claim >> \"$CTL/claims\"\nexit 0\n";
    world.write(world.origin.join("hooks/pre-receive"), hook);
    world.wade(&format!("run merge {ids}")).exits(0);
    assert!(world.read(world.ctl.join("claims")).lines().count() < 12);
    assert_eq!(world.sh_in(&world.origin, "git for-each-ref refs/wade/claims"), "");
}
