//! Random dependency graphs with random failures: no task starts early, and none is left out.

use std::collections::BTreeSet;

use super::world;

const TASKS: usize = 7;

#[test]
fn a_task_starts_exactly_when_it_can_be_built_on_its_gated_parents() {
    for seed in 0..6 {
        run_graph(seed);
    }
}

fn run_graph(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    // The ids in an order that has parents first.
    let mut order: Vec<usize> = (1..=TASKS).collect();
    random.shuffle(&mut order);
    let mut parents = vec![Vec::new(); TASKS + 1];
    for (at, &id) in order.iter().enumerate() {
        let count = [0, 1, 1, 1, 2][random.usize(..5)];
        parents[id] = random.choose_multiple(order[..at].iter().copied(), count);
    }
    let line = |parent: &usize| format!("Depends on #{parent}\n");
    let world = world(&Vec::from_iter(
        parents[1..].iter().map(|it| String::from_iter(it.iter().map(line))),
    ));
    world.configure("! ls broken", "[run]\nfix_rounds = 0");
    world.script("implement", &["ls > \"$CTL/saw.$WADE_TASK\"; work"]);
    let failures = [("implement", "exit 1"), ("implement", "touch broken"), ("review", "exit 1")];
    let failing: Vec<_> = order.iter().filter(|_| random.usize(..5) == 0).collect();
    for id in &failing {
        let (role, script) = failures[random.usize(..failures.len())];
        world.script(&format!("{id}.{role}"), &[script]);
    }

    let ids = Vec::from_iter((1..=TASKS).map(|id| id.to_string())).join(" ");
    let run = world.implement(&format!("{ids} -j {}", random.usize(1..=4)));
    let calls = world.calls();
    let context =
        format!("seed {seed}, parents {parents:?}, failing {failing:?}\n{calls}\n{}", run.err);
    let called = |id: usize, role: &str| {
        let wanted = format!("{id}.{role}");
        Vec::from_iter(
            calls.split(' ').enumerate().filter(|(_, it)| *it == wanted).map(|(at, _)| at),
        )
    };
    // For each task that should be done, itself and everything below it.
    let mut stacks: Vec<Option<BTreeSet<usize>>> = vec![None; TASKS + 1];
    for &id in &order {
        let below: Option<Vec<_>> =
            parents[id].iter().map(|&parent| stacks[parent].clone()).collect();
        let base =
            below.map(|below| below.into_iter().max_by_key(BTreeSet::len).unwrap_or_default());
        let base = base.filter(|base| parents[id].iter().all(|parent| base.contains(parent)));
        let status = match &base {
            None => "blocked",
            Some(_) if failing.contains(&&id) => "failed",
            Some(_) => "done",
        };
        assert_eq!(run.task(&id.to_string(), "status"), status, "task {id}, {context}");
        let launches = called(id, "implement");
        assert_eq!(launches.len(), usize::from(base.is_some()), "task {id}, {context}");
        for &parent in base.iter().flatten() {
            assert!(called(parent, "review")[0] < launches[0], "task {id}, {context}");
        }
        if let Some(mut base) = base.filter(|_| status == "done") {
            let saw = world.read(world.ctl.join(format!("saw.{id}")));
            let saw = saw
                .lines()
                .filter_map(|name| name.strip_prefix("task-")?.strip_suffix(".txt")?.parse().ok());
            assert_eq!(BTreeSet::from_iter(saw), base, "task {id}, {context}");
            base.insert(id);
            stacks[id] = Some(base);
        }
    }
    assert_eq!(run.code, Some(i32::from(stacks[1..].contains(&None))), "{context}");
}
