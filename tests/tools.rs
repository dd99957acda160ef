//! The built-in tools, each played by a shell script that prints what the real one would.

mod doctor;
mod habits;
mod launches;
mod pauses;
mod reviews;

use serde_json::{Value, json};

use crate::support::World;

/// The id and the program of each tool that can run headless.
const HEADLESS: [(&str, &str); 6] = [
    ("antigravity-cli", "agy"),
    ("claude", "claude"),
    ("codex", "codex"),
    ("copilot", "copilot"),
    ("cursor", "cursor-agent"),
    ("opencode", "opencode"),
];

/// A world whose implementer and reviewer are these tools.
fn world(implementer: &str, reviewer: &str, extra: &str) -> World {
    let world = World::new();
    let roles = format!(
        "[ai.implement]\ntool = '{implementer}'\n[ai.review_implementation]\ntool = '{reviewer}'"
    );
    world.configure("true", &format!("{extra}\n{roles}"));
    world
}

/// Installs `program`, which notes how it was started and then runs `script` with `$turn` set.
fn install(world: &World, program: &str, script: &str) {
    let start = r#"[ "$1" != --version ] || exec cat "$CTL/version"
        turn=$(ls "$CTL" | grep -c '^argv')
        printf '%s\n' "$@" > "$CTL/argv.$turn"; env > "$CTL/env.$turn"; cat > "$CTL/stdin.$turn""#;
    world.write(world.bin.join(program), format!("#!/bin/sh\n{start}\n{script}\n"));
}

/// The arguments of a launch, joined by spaces.
fn argv(world: &World, turn: usize) -> String {
    world.read(world.ctl.join(format!("argv.{turn}"))).replace('\n', " ")
}

fn launches(world: &World) -> usize {
    (0..).take_while(|turn| world.ctl.join(format!("argv.{turn}")).exists()).count()
}

/// Shell that prints these events.
fn print(events: &[Value]) -> String {
    let lines: Vec<_> = events.iter().map(Value::to_string).collect();
    format!("printf '%s\\n' {}", shlex::try_join(lines.iter().map(String::as_str)).unwrap())
}

/// Shell with which `tool` finishes its turn, saying `text`.
fn finish(tool: &str, text: &str) -> String {
    print(&match tool {
        "antigravity-cli" => {
            vec![json!({"event": "result", "result": {"status": "SUCCESS", "response": text}})]
        }
        "claude" | "cursor" => vec![json!({"type": "result", "is_error": false, "result": text})],
        "codex" => vec![
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}),
            json!({"type": "turn.completed"}),
        ],
        "copilot" => vec![
            json!({"type": "assistant.message", "data": {"content": text}}),
            json!({"type": "result", "exitCode": 0}),
        ],
        _ => vec![
            json!({"type": "text", "part": {"text": text}}),
            json!({"type": "step_finish", "part": {"reason": "stop"}}),
        ],
    })
}

/// Shell with which `tool` writes a file and finishes.
fn work(tool: &str) -> String {
    format!("echo done >> work.txt\n{}", finish(tool, "Done."))
}
