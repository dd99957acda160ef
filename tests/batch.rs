//! Tasks that affect each other, on a plain remote: choosing, stacking, merging and spending.

mod merging;
mod random;
mod stacks;

use serde_json::json;

use crate::support::{Outcome, World};

/// A world whose tasks 1, 2 and so on have these texts.
fn world(bodies: &[impl AsRef<str>]) -> World {
    let world = World::new();
    let ids: Vec<_> = (1..=bodies.len()).map(|id| id.to_string()).collect();
    let tasks = ids.iter().zip(bodies).map(|(id, body)| (id.as_str(), "feat: work", body.as_ref()));
    world.tasks(&Vec::from_iter(tasks));
    world.publish();
    world
}

/// Each task as `id:status`, joined by spaces.
fn statuses(run: &Outcome) -> String {
    let json = run.json();
    let tasks = json["tasks"].as_array().unwrap().iter();
    Vec::from_iter(tasks.map(|it| format!("{}:{}", it["id"], it["status"])))
        .join(" ")
        .replace('"', "")
}

/// The tasks whose implementer has started, in that order.
fn launched(world: &World) -> String {
    let calls = world.calls();
    Vec::from_iter(calls.split(' ').filter_map(|call| call.strip_suffix(".implement"))).join(" ")
}

#[test]
fn tasks_are_chosen_by_label_or_by_a_tracking_issue() {
    let world = World::new();
    world.tasks(&[
        ("1", "feat: a", ""),
        ("2", "feat: b", ""),
        ("3", "feat: c", ""),
        ("4", "feat: d", ""),
        ("9", "Tracking: all", "- [ ] #3\n- [ ] #1\n- [x] #2\n- [ ] #4\n- [ ] #9"),
    ]);
    world.wade("task close 4").exits(0);
    assert_eq!(statuses(&world.implement("9 1 --dry-run").exits(0)), "3:planned 1:planned");
    let labelled = world.implement("--label feature-plan --dry-run").exits(0);
    assert_eq!(statuses(&labelled), "1:planned 2:planned 3:planned");
    assert_eq!(
        (statuses(&world.implement("4").exits(0)), world.calls()),
        ("4:done".into(), "".into())
    );
}

#[test]
fn conflicts_are_predicted_for_the_tasks_that_cause_them() {
    let world = world(&["", "", "", "Depends on #1"]);
    world.script("1.implement", &["printf 'left\\ntwo\\nthree\\n' > src/app.txt"]);
    world.script(
        "2.implement",
        &["printf 'right\\ntwo\\nthree\\n' > src/app.txt; echo guide2 >> docs/guide.txt"],
    );
    world.script("3.implement", &["echo four >> src/app.txt"]);
    world.script("4.implement", &["printf 'top\\nguide\\n' > docs/guide.txt"]);
    for _ in 0..2 {
        let conflicts = &world.implement("1 2 3 4").exits(0).json()["conflicts"];
        assert_eq!(*conflicts, json!([{"tasks": ["1", "2"], "paths": ["src/app.txt"]}]));
    }
}

#[test]
fn a_spent_budget_pauses_the_rest_and_their_children() {
    let world = world(&["", "Depends on #1", "Depends on #2"]);
    world.script("implement", &[r#"work; echo '{"cost_usd": 3.0}'"#]);
    let run = world.implement("1 2 3 --budget-usd 5").exits(75);
    assert_eq!(
        (statuses(&run), &run.json()["cost"]["usd"]),
        ("1:done 2:paused 3:paused".into(), &json!(6.0))
    );
    assert_eq!(world.implement("1 2 3 --budget-usd 5").exits(0).json()["cost"]["usd"], 3.0);
    assert_eq!(launched(&world), "1 2 3");
}

#[test]
fn a_tool_out_of_quota_is_not_started_again() {
    let world = world(&["", "", ""]);
    world.script("1.implement", &["exit 75", "work"]);
    assert_eq!(statuses(&world.implement("1 2 3 -j 1").exits(75)), "1:paused 2:paused 3:paused");
    assert_eq!(launched(&world), "1");
    world.implement("1 2 3").exits(0);
}

#[test]
fn each_task_keeps_ten_ports_of_its_own() {
    let world = world(&["", ""]);
    world.script("implement", &["echo $WADE_PORT >> \"$CTL/port$WADE_TASK\"; work"]);
    world.implement("1 2").exits(0);
    world.implement("2 --redo launch").exits(0);
    let ports = world.sh("cat \"$CTL/port1\" \"$CTL/port2\"");
    let ports: Vec<u16> = ports.lines().map(|port| port.parse().unwrap()).collect();
    assert!(ports[0].abs_diff(ports[1]) >= 10 && ports[1] == ports[2], "{ports:?}");
}
