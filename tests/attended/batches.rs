//! Windows for tasks, and the review of how a batch fits together.

use super::*;
use crate::github::fake::each;

/// A terminal whose windows are logs in `$CTL`.
const WINDOWS: &str = r#"[terminal]
command = ['sh', '-c', 'exec "$@" > "$CTL/{title}" 2>&1', 'sh']"#;

fn window(world: &World, title: &str, words: &str) {
    let log = world.ctl.join(title);
    crate::support::wait_until(words, || {
        std::fs::read_to_string(&log).is_ok_and(|it| it.contains(words))
    });
}

#[test]
fn a_detached_session_gets_its_flags_or_starts_here() {
    let world = world("");
    world.wade("42 --detach").exits(0).stderr_has("starts in this one");
    world.configure("true", WINDOWS);
    world.wade("43 --detach --model 'a b' --no-sandbox").exits(0).stderr_has("its own window");
    window(&world, "wade implement 43", "Starting scripted, model a b");
    window(&world, "wade implement 43", "has not passed");
}

#[test]
fn tasks_for_a_batch_can_be_picked_and_a_wait_can_be_ended() {
    let world = world(WINDOWS);
    world
        .tasks(&[("42", "feat: add login", "Work."), ("43", "feat: add logout", "Depends on #42")]);
    let mut terminal = terminal::Terminal::start(&world, "implement-batch");
    terminal.answer("Which tasks?", " \x1b[B ").sees("Waiting for the gate of: 42.");
    window(&world, "wade 42", "has not passed");
    terminal.press("\x03");
    terminal.sees("wade implement-batch 43");
    terminal.exits(0);
    assert_eq!(world.calls(), "42.implement");
}

#[test]
fn a_child_s_window_opens_once_its_parent_has_passed() {
    let world = world("");
    let tracker = ("50", "Tracking: login", "- [ ] #42\n- [ ] #43");
    let child = ("43", "feat: add logout", "Depends on #42");
    world.tasks(&[("42", "feat: add login", "Depends on #43"), child, tracker]);
    world.wade("implement-batch 42 43").exits(1).stderr_has("42 -> 43 -> 42");
    world.tasks(&[("42", "feat: add login", "Work."), child, tracker]);
    world.wade("implement-batch 43 42").exits(1).stderr_has("wade run implement 42 43");
    world.wade("50 --cd").exits(1).stderr_has("wade implement-batch 50");

    world.configure("true", WINDOWS);
    world.publish();
    world.script("implement", &[FINISH]);
    world.script("43.implement", &[&format!("test -e task-42.txt && {FINISH}")]);
    world.wade("50").exits(0).stderr_has("Every task has passed").stdout_has("No findings.");
    assert_eq!(world.calls(), "42.implement 42.review 43.implement 43.review .review");
}

#[test]
fn a_batch_is_reviewed_once_for_each_result_beside_a_dirty_checkout() {
    let (world, github) = on_github("");
    let tracker = github.with(|it| {
        it.add_issue("feat: later", "Not begun.");
        it.add_issue("Tracking: all", "- [x] #42\n- [ ] #43\n- [ ] #44\n- [ ] #45")
    });
    for id in ["42", "44"] {
        world.script(&format!("{id}.implement"), &["echo \"$WADE_TASK\" >> src/app.txt"]);
    }
    world.implement("42 43 44").exits(0);
    github.with(|it| it.item(43)["title"] = "feat: renamed".into());
    world.sh("echo mine >> docs/guide.txt");
    world.script("review", &["echo \"They clash: $(tail -n 1 src/app.txt), $(ls task-*)\""]);

    let review = |flags: &str| world.wade(&format!("review batch {tracker} {flags}"));
    review("--mode prompt").exits(2).stdout_has("+42");
    review("").exits(0).stdout_has("They clash: 42, task-43.txt");
    review("").exits(0).stderr_has("reviewed before");
    let (pull, comments) =
        (tracker + 4, || github.with(|it| each(&it.item(tracker + 4)["comments"], "body")));
    assert_eq!(field(&github, pull, "title"), format!("Batch review: tracking #{tracker}"));
    let lists = ["### Merged\n\n- #42", "### Conflicts\n\n- #44", "(no branch)\n\n- #45"];
    holds(&field(&github, pull, "body"), &lists);
    assert_eq!(comments().len(), 1);
    assert_eq!(world.sh("git status --short; git branch --show-current"), "M docs/guide.txt\nmain");

    world.teammate(BRANCH, "echo more >> src/app.txt");
    review("").exits(0).stdout_has("They clash: more");
    assert_eq!(comments().len(), 2);
    world.teammate(&format!("batch-review/{tracker}"), "echo x > theirs.txt");
    review("").exits(1).stderr_has("someone has pushed");

    world.wade("review batch 42").exits(1).stderr_has("lists no other tasks");
    world.configure("true", "[ai.review_batch]\nenabled = false");
    review("").exits(0).stdout_has("switched off");
}
