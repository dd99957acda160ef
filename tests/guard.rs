//! `wade hook`, as the AI tools call it. No command in a payload is ever run.

mod advice;
mod dialects;
mod rules;
mod writes;

use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Outcome, World};

/// The worktree of task 42, after a run, with a link `escape` to a directory outside.
struct Guarded {
    world: World,
    tree: PathBuf,
    away: PathBuf,
}

impl Guarded {
    fn new() -> Self {
        let world = World::new();
        let tree = world.inside(world.implement("42").exits(0).task("42", "worktree"));
        // The world is in a temp directory, where only the repository and the home are kept.
        let away = world.home.join("away");
        std::fs::create_dir(&away).unwrap();
        std::os::unix::fs::symlink(&away, tree.join("escape")).unwrap();
        Self { world, tree, away }
    }

    fn fill(&self, text: &str) -> String {
        let places = [("{TREE}", &self.tree), ("{MAIN}", &self.world.repo), ("{AWAY}", &self.away)];
        let fill =
            |text: String, (name, path): (_, &PathBuf)| text.replace(name, path.to_str().unwrap());
        places.into_iter().fold(text.to_owned(), fill)
    }

    /// The reply of `wade hook ARGS --root TREE`, which is null if there is none.
    #[track_caller]
    fn hook(&self, args: &str, payload: impl ToString) -> Value {
        let mut command = self.world.command("wade");
        command
            .arg("hook")
            .args(shlex::split(&self.fill(args)).unwrap())
            .arg("--root")
            .arg(&self.tree);
        let mut child =
            command.current_dir(&self.world.home).stdin(Stdio::piped()).spawn().unwrap();
        // wade may answer without reading.
        child.stdin.take().unwrap().write_all(self.fill(&payload.to_string()).as_bytes()).ok();
        let outcome = Outcome::from(child).exits(0);
        if outcome.out.is_empty() { Value::Null } else { outcome.json() }
    }

    /// `allow`, or the decision and its reason, for a call in Claude's format.
    #[track_caller]
    fn call(&self, flags: &str, tool: &str, input: Value) -> String {
        let payload = json!({"cwd": self.tree, "tool_name": tool, "tool_input": input});
        let reply = self.hook(&format!("pre-tool-use --tool claude {flags}"), payload);
        let field = |name: &str| reply["hookSpecificOutput"][name].as_str().unwrap();
        match reply {
            Value::Null => "allow".into(),
            _ => format!("{}: {}", field("permissionDecision"), field("permissionDecisionReason")),
        }
    }

    #[track_caller]
    fn shell(&self, flags: &str, expected: &str, commands: &[&str]) {
        for command in commands {
            let decision = self.call(flags, "Bash", json!({"command": command}));
            assert!(decision.starts_with(expected), "{command}\n{decision}");
        }
    }

    #[track_caller]
    fn write(&self, flags: &str, expected: &str, paths: &[&str]) {
        for path in paths {
            let decision = self.call(flags, "Write", json!({"file_path": path}));
            assert!(decision.starts_with(expected), "{path}\n{decision}");
        }
    }
}

/// The start of a denial that is a judgement, and of one for want of a judgement.
const REFUSED: &str = "deny: wade refused";
const UNDECIDED: &str = "deny: wade could not judge";

#[test]
fn a_config_in_a_subdirectory_rules_the_whole_worktree() {
    let world = World::new();
    world.configure("true", "[permissions]\ndeny = ['curl *']");
    world.sh("mv wade.toml src/");
    world.publish();
    let run = world.wade_in(world.repo.join("src"), "run implement 42 --json").exits(0);
    let tree = world.inside(run.task("42", "worktree"));
    assert_eq!(world.wade_in(&tree, "run check --json").exits(0).statuses("check"), "cached");

    let guarded = Guarded { away: world.home.clone(), world, tree };
    assert!(guarded.call("", "Bash", json!({"command": "curl localhost"})).starts_with("deny"));
}
