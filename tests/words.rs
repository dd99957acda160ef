//! Tasks, knowledge and config as people write them: understood, or pointed out.

use serde_json::json;

use crate::github::fake::Github;
use crate::support::World;

#[test]
fn a_dependency_by_address_holds_its_task() {
    let world = World::new();
    let github = Github::serve(&world);
    github.with(|it| {
        it.item(44)["url"] = json!("https://github.test/acme/demo/issues/44");
        it.item(44)["body"] =
            json!("### Blocked by\r\n\r\nhttps://github.test/acme/demo/issues/42");
    });
    world.implement("44").exits(1).stderr_has("depends on task 42");
    assert_eq!(world.calls(), "");
}

#[test]
fn what_cannot_be_read_is_named_with_its_line() {
    let world = World::new();
    world.write(
        "ISSUES.md",
        "## #1 feat: one\n\nWork.\nDepends on #2 or #3\n\n## 43 Drop the table\n\n\
         ## #2 feat: two\n<!-- wade\nstate: on hold\n-->\n## 1. A step\n\n\
         ## #3 feat: three\n<!-- wade\nstatus: done\n-->\n\nText.\n<!-- wade\nstate: closed\n-->\n",
    );
    let warnings = world.wade("task list").exits(0).err;
    let lines: Vec<_> = warnings.lines().map(|line| line.split(':').nth(2).unwrap()).collect();
    assert_eq!(lines, ["6", "10", "16", "20", "4"], "{warnings}");
}

#[test]
fn a_task_file_with_text_and_no_task_says_so() {
    let world = World::new();
    world.write("ISSUES.md", "# Issues\n");
    world.wade("task list").exits(0).warns_of_nothing();
    world.write("ISSUES.md", "# TODO\n\n- [ ] Add login\n");
    world.wade("task list").exits(0).stderr_has("ISSUES.md:3: the file holds no task");
}

#[test]
fn a_task_that_is_done_in_other_words_is_closed() {
    let world = World::new();
    let task =
        |id, state| format!("## #{id} feat: x\n<!-- wade\nstate: {state}\nlabels: tonight\n-->\n");
    world.write("ISSUES.md", task(1, "Done") + &task(2, "won't fix") + &task(3, "to do"));
    world.implement("--label tonight").exits(0);
    assert_eq!(world.calls(), "3.implement 3.review");
}

#[test]
fn plain_notes_are_printed_and_searched() {
    let world = World::with("[knowledge]\nenabled = true");
    world.write("KNOWLEDGE.md", "# What we know\n\n- Use pnpm.\n- Ports come\n  in tens.\n");
    world.sh("echo 'Stash by SHA.' | wade knowledge add -s plan");
    world.wade("knowledge get").exits(0).stdout_has("Use pnpm.").stdout_has("Stash by SHA.");
    let found = world.wade("knowledge get --search 'ports tens'").exits(0).out;
    assert_eq!(found, "# What we know\n\n- Ports come\n  in tens.\n");

    world.sh("rm KNOWLEDGE.md; echo 'Stash by SHA.' | wade knowledge add -s plan");
    assert!(world.wade("knowledge get").exits(0).out.starts_with("## "));
}

#[test]
fn a_repeated_yaml_key_is_valid_and_is_edited_where_it_counts() {
    let world = World::new();
    world.sh("rm wade.toml");
    world.write(".wade.yml", "knowledge:\n  path: old.md\nknowledge:\n  path: new.md\n");
    world.wade("check-config").exits(0).stdout_has(".wade.yml:3: `knowledge` is set again");
    world.wade("knowledge enable").exits(0);
    assert!(world.read(".wade.yml").ends_with("  path: new.md\n  enabled: true\n"));
}
