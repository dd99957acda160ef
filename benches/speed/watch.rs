//! What `ship --watch` costs while 50 pull requests wait and nothing happens.

use std::process::Stdio;
use std::time::Duration;

use regex_lite::Regex;
use sysinfo::{Pid, ProcessesToUpdate, System};

use crate::fake::Github;
use crate::server::Server;
use crate::support::World;

const PULLS: usize = 50;
const POLLS: usize = 1000;
/// With the default of `ship.poll`.
const POLLS_AN_HOUR: usize = 120;

fn is_poll(request: &str) -> bool {
    request.contains("reviewThreads(last: 100) { nodes { isResolved } }")
}

/// By GitHub's formula: a hundredth of the lists that a query may have to fill, and at least one.
fn points(request: &str) -> usize {
    let list = Regex::new(r"\((first|last):|contexts \{").unwrap();
    let lists = request.lines().map(|operation| {
        let subjects = if operation.contains("nodes(ids:") { PULLS } else { 1 };
        subjects * list.find_iter(operation).count()
    });
    ((lists.sum::<usize>() + 50) / 100).max(1)
}

/// Every request until `polls` polls have been made.
fn during(github: &Server<Github>, polls: usize) -> Vec<String> {
    let mut requests: Vec<String> = Vec::new();
    while requests.iter().filter(|it| is_poll(it)).count() < polls {
        std::thread::sleep(Duration::from_millis(20));
        requests.extend(github.requests());
    }
    requests
}

pub fn idle() {
    let world = World::with("[ship]\npoll = 0.01");
    let github = Github::serve(&world);
    for _ in 3..PULLS {
        github.with(|it| it.add_issue("feat: a task", "Work."));
    }
    world.wade("run ship --label feature-plan").exits(75);

    // `-v` names each program that wade starts.
    let log = world.root.join("watch.log");
    let mut command = world.command("wade");
    command.args(["-v", "run", "ship", "--label", "feature-plan", "--watch"]);
    let output = Stdio::from(std::fs::File::create(&log).unwrap());
    let mut watch = command.stdout(Stdio::null()).stderr(output).spawn().unwrap();
    while !during(&github, 20).iter().all(|it| is_poll(it)) {}

    let (pid, mut system) = (Pid::from_u32(watch.id()), System::new());
    let mut usage = || {
        system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
        let process = system.process(pid).unwrap();
        (process.memory() as f64 / f64::from(1 << 20), process.accumulated_cpu_time())
    };
    let (logged, (memory_before, cpu_before)) = (world.read(&log).len(), usage());
    let requests = during(&github, POLLS);
    let (said, (memory, cpu)) = (world.read(&log).split_off(logged), usage());
    watch.kill().and_then(|()| watch.wait()).unwrap();

    let polls = requests.iter().filter(|it| is_poll(it)).count() as f64;
    let each = |count: usize| format!("{:.1}", count as f64 / polls);
    let fetches = said.lines().filter(|line| line.contains("fetch")).count();
    let points: usize = requests.iter().map(|it| points(it)).sum();
    println!("\n| An idle poll of {PULLS} pull requests | |\n|---|---|");
    println!("| Requests | {} |", each(requests.len()));
    println!("| Writes | {} |", each(requests.iter().filter(|it| it.contains("mutation")).count()));
    println!(
        "| Processes | {} fetch, and {} others |",
        each(fetches),
        each(said.lines().count() - fetches)
    );
    println!("| Points in an hour | {:.0} |", (points * POLLS_AN_HOUR) as f64 / polls);
    println!("| wade's own CPU | {:.1} ms |", (cpu - cpu_before) as f64 / polls);
    println!(
        "| Memory before and after {POLLS} of them | {memory_before:.1} and {memory:.1} MiB |"
    );
}
