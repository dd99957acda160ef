//! What is particular to ClickUp.

mod fake;

use serde_json::json;

use self::fake::{Clickup, comment_on};
use super::listed;
use super::tracker::{Tracker, WebTracker};
use crate::forges::host::Write;
use crate::github::fake::text;
use crate::server::{Fault, Server};
use crate::support::World;

pub fn start(world: &World) -> Option<Server<Clickup>> {
    Some(Clickup::serve(world))
}

fn at(task: &str) -> usize {
    task["DEV-".len()..].parse::<usize>().unwrap() - 1
}

impl Tracker for Server<Clickup> {
    fn add(&self, title: &str, body: &str) -> String {
        self.with(|it| text(&it.add(title, body, &["feature-plan"])["custom_id"]).into())
    }

    fn comments(&self, task: &str) -> Vec<String> {
        let comments = self.with(|it| it.tasks[at(task)]["comments"].clone());
        comments.as_array().unwrap().iter().map(|it| text(&it["comment_text"]).into()).collect()
    }

    fn comment(&self, task: &str, _author: &str, body: &str) {
        self.with(|it| comment_on(&mut it.tasks[at(task)], body));
    }

    fn has_outsiders(&self) -> bool {
        false
    }
}

impl WebTracker for Server<Clickup> {
    fn variable(&self) -> &'static str {
        "CLICKUP_API_TOKEN"
    }

    fn spoil(&self, write: Write, fault: Fault) {
        self.fault(if matches!(write, Write::Issue) { "POST /list" } else { "POST /task" }, fault);
    }
}

#[test]
fn a_linked_pair_is_stacked_and_moves_through_the_list_s_own_statuses() {
    let world = World::new();
    let clickup = Clickup::serve(&world);
    clickup.with(|it| {
        // ClickUp shows a link on both of its tasks.
        let link = json!([{"task_id": "abc2", "depends_on": "abc1"}]);
        it.add("feat: first", "Work.", &["feature-plan"])["dependencies"] = link.clone();
        it.add("feat: second", "Depends on #DEV-1", &["feature-plan"])["dependencies"] = link;
    });
    let statuses = || clickup.with(|it| [0, 1].map(|at| it.tasks[at]["status"]["status"].clone()));
    let tasks = world.wade("task list --deps --json").exits(0).json();
    assert_eq!(tasks[1]["deps"]["depends_on"], json!(["DEV-1"]));

    world.script("implement", &["test -z \"$CLICKUP_API_TOKEN\" && work"]);
    let run = world.implement("DEV-2 abc1").exits(0);
    assert_eq!(run.task("DEV-2", "base"), "feat/DEV-1-feat-first");
    assert_eq!(world.implement("DEV-2").exits(0).task("DEV-2", "base"), "feat/DEV-1-feat-first");
    assert_eq!(statuses(), ["doing"; 2]);
    world.wade("run merge DEV-1 DEV-2").exits(0);
    assert_eq!(statuses(), ["shipped"; 2]);
    assert!(!clickup.with(|it| json!(it.tasks).to_string()).contains("in-progress"));
}

#[test]
fn a_list_is_whole_or_an_error_and_a_status_counts_by_its_type() {
    let world = World::new();
    let clickup = Clickup::serve(&world);
    clickup.with(|it| {
        (0..205).for_each(|_| _ = it.add("feat: more", "", &["feature-plan"]));
        it.tasks[0]["status"] = json!({"status": "done?", "type": "custom"});
        it.tasks[1]["status"] = json!({"status": "cancelled", "type": "done"});
    });
    let ids = listed(&world, "");
    assert_eq!((ids.len(), ids[..2].join(" ")), (204, "DEV-1 DEV-3".into()));
    (0..3).for_each(|_| clickup.fault("GET /list", Fault::Fail));
    assert_eq!(world.wade("task list").exits(1).stderr_has("ClickUp answered 502").out, "");
}

#[test]
fn a_wrong_id_is_told_from_a_wrong_token() {
    let world = World::new();
    let _clickup = Clickup::serve(&world);
    world.wade("doctor").exits(0).stdout_has("`Sprint`");
    world.implement("DEV-9").exits(2).stderr_has("has no task DEV-9");
    world.set_env("CLICKUP_API_TOKEN", "pk_expired");
    world
        .wade("task read DEV-9")
        .exits(1)
        .stderr_has("refused the token")
        .stderr_has("CLICKUP_API_TOKEN");
    world.set_env("CLICKUP_API_TOKEN", "");
    world.implement("DEV-9").exits(2).stderr_has("CLICKUP_API_TOKEN");
}

#[test]
fn the_short_form_takes_either_id_and_the_agent_reads_the_checklists() {
    let world = World::new();
    let clickup = Clickup::serve(&world);
    clickup.with(|it| {
        let items = json!([{"name": "Works with passkeys", "resolved": false}]);
        it.add("feat: first", "Work.", &[])["checklists"] =
            json!([{"name": "Acceptance", "items": items}]);
    });
    for id in ["DEV-1", "abc1"] {
        world.wade(&format!("{id} --cd")).exits(0).stdout_has("feat-DEV-1-feat-first");
    }
    world.implement("DEV-1").exits(0);
    assert!(
        world.prompt("DEV-1.implement.0").contains("## Acceptance\n\n- [ ] Works with passkeys")
    );
    clickup.with(|it| it.tasks[0]["checklists"][0]["items"][0]["resolved"] = json!(true));
    assert_eq!(world.implement("DEV-1").exits(0).statuses("launch"), "cached");
}
