//! What is particular to the Markdown task file.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use super::listed;
use crate::support::{Outcome, World, wait_until};

const AUTO_COMMIT: &str = "[provider]\nname = 'markdown'\nsettings = { auto_commit = true }";

fn all_at_once(world: &World, commands: impl IntoIterator<Item = String>) {
    let started: Vec<Child> = commands.into_iter().map(|args| world.start(&args)).collect();
    for child in started {
        Outcome::from(child).exits(0);
    }
}
use super::tracker::Tracker;

/// The task file, as someone edits it by hand.
pub struct File<'a>(&'a World);

pub fn start(world: &World) -> Option<File<'_>> {
    Some(File(world))
}

impl Tracker for File<'_> {
    fn add(&self, title: &str, body: &str) -> String {
        let text = self.0.read("ISSUES.md");
        let id = 100 + text.matches("\n## #").count();
        let task = format!("## #{id} {title}\n\n<!-- wade\nlabels: feature-plan\n-->\n\n{body}");
        self.0.write("ISSUES.md", format!("{text}\n{task}\n"));
        id.to_string()
    }

    fn comments(&self, task: &str) -> Vec<String> {
        let text = self.0.read("ISSUES.md");
        let section = text.split("\n## #").find(|it| it.starts_with(&format!("{task} "))).unwrap();
        section.split("### Comment").skip(1).map(str::to_owned).collect()
    }

    fn comment(&self, task: &str, _author: &str, body: &str) {
        self.0.wade(&format!("task update {task} --comment '{body}'")).exits(0);
    }

    fn has_outsiders(&self) -> bool {
        false
    }
}

#[test]
fn a_title_needs_a_type() {
    World::new().wade("task create -t 'no type'").exits(1).stderr_has("conventional");
}

#[test]
fn an_edit_touches_only_its_own_section() {
    let world = World::new();
    let before =
        "Prelude  \r\n\r\n##   #1:  feat: loose\r\n```\r\n## #7 an example\r\n```\r\n\r\n\r\n";
    let after = "## #3 - feat: last\r\n<!-- wade\r\nOwner: me\r\n-->\r\nNo newline";
    world.write("ISSUES.md", format!("{before}## #2 feat: middle\r\nText.\r\n\r\n{after}"));
    world.sh("chmod 640 ISSUES.md");
    world.write("../plan.md", "# fix: new\n\n## #8 not a task\n\n```\nopen\n");
    world.wade("task update 2 --plan-file ../plan.md --comment '## #9 nor this'").exits(0);
    world.wade("task close 2").exits(0);
    let text = world.read("ISSUES.md");
    assert!(text.starts_with(before) && text.ends_with(after), "{text}");
    assert!(
        !text.replace("\r\n", "").contains('\n')
            && world.sh("ls -l ISSUES.md").starts_with("-rw-r-----")
    );
    assert_eq!(
        [listed(&world, ""), listed(&world, "-s closed")].map(|ids| ids.join(" ")),
        ["1 3", "2"]
    );
}

#[test]
fn tasks_created_at_once_are_all_kept() {
    let world = World::new();
    all_at_once(&world, (0..12).map(|at| format!("task create -t 'feat: number {at}'")));
    assert_eq!(listed(&world, "").len(), 15);
}

#[test]
fn auto_commit_takes_the_closing_and_nothing_else() {
    let world = World::new();
    world.configure("true", AUTO_COMMIT);
    world.sh(
        "echo staged > staged.txt && git add staged.txt && echo 'A private note.' >> ISSUES.md",
    );
    world.wade("task close 42").exits(0);
    assert_eq!(world.sh("git show --name-only --format=%s"), "chore: close #42\n\nISSUES.md");
    assert!(!world.sh("git show HEAD:ISSUES.md").contains("private"));
    assert_eq!(world.sh("git diff --cached --name-only"), "staged.txt");
    assert!(world.read("ISSUES.md").contains("private"));
}

#[test]
fn closings_at_once_are_all_committed() {
    let world = World::new();
    world.configure("true", AUTO_COMMIT);
    all_at_once(&world, [42, 43, 44].map(|id| format!("task close {id}")));
    assert_eq!(world.sh("git show HEAD:ISSUES.md").matches("state: closed").count(), 3);
    assert_eq!(world.sh("git status --porcelain ISSUES.md"), "");
}

#[test]
fn a_wait_for_the_task_file_can_be_interrupted() {
    let world = World::new();
    world.set_env("TMPDIR", world.ctl.to_str().unwrap());
    world.wade("task update 42 --comment first").exits(0);
    let lock = world.inside(world.sh("echo \"$TMPDIR\"/wade-filelock-*"));
    let editor = std::fs::File::open(lock).unwrap();
    editor.lock().unwrap();
    let mut close = world.start("task close 42");
    wait_until("it has begun", || !world.sh("ls -A .git/wade/v1/runs").is_empty());
    wait_until("it ends", || {
        kill_process(Pid::from_child(&close), Signal::INT).unwrap();
        close.try_wait().unwrap().is_some()
    });
    Outcome::from(close).exits(130);
}

#[test]
fn a_task_that_is_closed_while_it_waits_for_its_turn_stays_closed() {
    let world = World::new();
    world.script("implement", &[r#"echo "$WADE_TASK" > "$CTL/began"; await closed; work"#]);
    let run = world.start("run implement 42 43 -j 1");
    let waiting = if world.signalled("began") == "42" { "43" } else { "42" };
    world.wade(&format!("task close {waiting}")).exits(0);
    world.write("../ctl/closed", "");
    Outcome::from(run).exits(1).stderr_has("closed during the run");
    assert_eq!(listed(&world, "-s closed"), [waiting]);
    assert!(!world.calls().contains(waiting));
}

#[test]
fn a_task_that_was_given_up_and_is_done_after_all_loses_that_reason() {
    let world = World::new();
    world.write("ISSUES.md", "## #1 feat: a\n<!-- wade\nstate: open\nreason: not_planned\n-->\n");
    world.wade("task close 1").exits(0);
    assert!(!world.read("ISSUES.md").contains("not_planned"));
}
