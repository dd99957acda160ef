//! A seeded night: tasks with red CI, comments, conflicts and questions, and a watch that is killed
//! again and again. The long one runs with `cargo test -- --ignored`, and `WADE_SEED` picks another.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;

use super::{ASK, calls, world};
use crate::github::fake::{Ci, Github, text};
use crate::server::Fault;

struct Troubles {
    asks: bool,
    breaks_ci: bool,
    gets_comment: bool,
    conflicts: bool,
}

/// Whatever it was sent for, and however often it was killed, it leaves the branch in order.
const MEND: &str = r#"rm -f "broken-$WADE_TASK"
if grep -q '^<<<<<<<' shared.txt; then sed '/^[<=>]\{7\}/d' shared.txt | sort -u > mended && mv mended shared.txt; fi"#;

fn implementer(task: u64, troubles: &Troubles) -> String {
    let mut script = format!("echo {task} > task-{task}.txt\n");
    if troubles.asks {
        script = format!(
            "grep -q 'Take CSV' \"$CTL/prompt.$who.$turn\" || {{ {ASK}; exit; }}\n{script}"
        );
    }
    if troubles.breaks_ci {
        script += &format!("touch broken-{task}\n");
    }
    if troubles.conflicts {
        script += &format!("grep -qx {task} shared.txt || echo {task} >> shared.txt\n");
    }
    script
}

/// The team: it answers each question, makes its comment, and approves a head once that is answered.
fn tend(github: &mut Github, task: u64, troubles: &Troubles) {
    if github.count_comments(task, "CSV or JSON") > 0
        && github.count_comments(task, "Take CSV") == 0
    {
        github.add_comment(task, "alice", "Take CSV.");
    }
    let Some(number) = github.pull_of(task) else { return };
    if troubles.gets_comment && github.count_comments(number, "Please explain") == 0 {
        github.add_comment(number, "alice", "Please explain.");
    }
    let pull = github.item(number);
    let approved = pull["reviews"]["nodes"].as_array().unwrap().last();
    if pull["state"] == "OPEN"
        && approved.is_none_or(|it| it["commit"]["oid"] != pull["headRefOid"])
    {
        github.add_review(number, "alice", "APPROVED", "");
    }
}

fn night(tasks: usize, kills: u32) {
    let seed = std::env::var("WADE_SEED").map_or(1, |seed| seed.parse().unwrap());
    println!("seed {seed}");
    let mut rng = Rng::with_seed(seed);
    // Each task that lands conflicts anew with all the others that share the file.
    let (world, github) = world(1, "rounds = 50");
    world.write("shared.txt", "0\n");
    world.publish();
    world.script("address", &[MEND]);
    world.script("resolve", &[MEND]);
    github.with(|it| it.ci = Ci::On);
    let mut plan = Vec::new();
    for at in 0..tasks {
        let task = github.with(|it| it.add_issue("feat: thing", "Work."));
        let mut draw = |first: usize, one_in| at == first || rng.u8(..one_in) == 0;
        let (asks, breaks_ci, gets_comment) = (draw(0, 4), draw(1, 4), draw(2, 4));
        let troubles =
            Troubles { asks, breaks_ci, gets_comment, conflicts: at < 2 || rng.u8(..10) == 0 };
        world.script(&format!("{task}.implement"), &[&implementer(task, &troubles)]);
        plan.push((task, troubles));
    }

    let ids = plan.iter().map(|(task, _)| task.to_string());
    let arguments: Vec<_> =
        ["run", "ship", "--watch"].map(String::from).into_iter().chain(ids).collect();
    let log = world.root.join("watch.log");
    let mut killed = 0;
    loop {
        let output =
            || Stdio::from(std::fs::File::options().create(true).append(true).open(&log).unwrap());
        let mut watch =
            world.spawn(world.command("wade").args(&arguments).stdout(output()).stderr(output()));
        let mutations = ["createPullRequest", "addComment", "mergePullRequest", "closeIssue"];
        github.fault(rng.choice(mutations).unwrap(), rng.choice(Fault::PASSING).unwrap());
        // It is killed by its progress and not by the clock, so that a slow machine gets as far.
        let (mut requests_left, mut quiet) = (rng.usize(1..12), 0);
        let status = loop {
            if let Some(status) = watch.try_wait().unwrap() {
                break Some(status);
            }
            github.with(|it| {
                it.pulls();
                plan.iter().for_each(|(task, troubles)| tend(it, *task, troubles));
            });
            let requests = github.requests();
            requests_left = requests_left.saturating_sub(requests.len());
            quiet = if requests.iter().any(|it| it.contains("mutation")) { 0 } else { quiet + 1 };
            if (killed < kills && requests_left == 0) || quiet > 3000 {
                std::thread::sleep(Duration::from_millis(rng.u64(..300)));
                watch.kill().unwrap();
                watch.wait().unwrap();
                assert!(quiet <= 3000, "it is stuck:\n{}", tail(&world.read(&log)));
                break None;
            }
            std::thread::sleep(Duration::from_millis(50));
        };
        match status {
            Some(status) => break assert!(status.success(), "{}", tail(&world.read(&log))),
            None => killed += 1,
        }
    }
    assert_eq!(killed, kills, "the night was over too soon");

    let shared = world.sh_in(&world.origin, "git show main:shared.txt");
    let files = world.sh_in(&world.origin, "git ls-tree --name-only main");
    github.with(|it| {
        let branches: BTreeSet<_> =
            it.pulls().iter().map(|pull| text(&pull["headRefName"]).to_owned()).collect();
        assert_eq!((it.pulls().len(), branches.len(), it.merges), (tasks, tasks, tasks));
        for (task, troubles) in &plan {
            let pull = it.pull_of(*task).unwrap();
            assert_eq!(
                [&it.item(*task)["state"].clone(), &it.item(pull)["state"]],
                ["CLOSED", "MERGED"]
            );
            assert_eq!(
                it.count_comments(*task, "CSV or JSON"),
                usize::from(troubles.asks),
                "task {task}"
            );
            assert_eq!(
                it.count_comments(pull, "> Please explain"),
                usize::from(troubles.gets_comment),
                "task {task}"
            );
            assert_eq!(
                it.count_comments(*task, "has stopped") + it.count_comments(pull, "has stopped"),
                0,
                "task {task}"
            );
            assert_eq!(shared.lines().any(|line| line == task.to_string()), troubles.conflicts);
            assert!(files.contains(&format!("task-{task}.txt")));
        }
    });
    assert!(!files.contains("broken-") && !shared.contains('<'));
    assert_eq!(world.remote_branches(), "main");
    // A kill costs at most the agents that it cuts short.
    let asked = plan.iter().filter(|(_, troubles)| troubles.asks).count();
    let launches = calls(&world, "implement");
    println!("{launches} implementers for {tasks} tasks and {asked} questions");
    assert!(launches <= tasks + asked + 4 * kills as usize);
}

fn tail(log: &str) -> &str {
    &log[log.floor_char_boundary(log.len().saturating_sub(6000))..]
}

#[test]
fn a_few_tasks_land_once_each_through_trouble_and_kills() {
    night(4, 4);
}

#[test]
#[ignore = "it takes minutes"]
fn fifty_tasks_land_once_each_through_trouble_and_a_hundred_kills() {
    night(50, 100);
}
