//! Each tool's payloads and replies.

use serde_json::{Value, json};

use super::Guarded;

/// The calls with which `tool` would write `path`.
fn calls(tool: &str, path: &str) -> Vec<Value> {
    let patch =
        format!("*** Begin Patch\n*** Add File: ok\n+x\n*** Delete File: {path}\n*** End Patch");
    let command = format!("touch {path}");
    let snake =
        |name: &str, input| json!({"cwd": "{TREE}", "tool_name": name, "tool_input": input});
    let camel = |name: &str, input| json!({"cwd": "{TREE}", "toolName": name, "toolArgs": input});
    let nested = |name: &str, input| json!({"toolCall": {"name": name, "args": input}});
    match tool {
        "codex" => vec![
            snake("apply_patch", json!({"command": patch})),
            snake("shell", json!({"command": ["bash", "-lc", command]})),
        ],
        "copilot" => vec![
            camel("create", json!({"path": path})),
            camel("apply_patch", json!(patch)),
            camel("bash", json!(json!({"command": command}).to_string())),
        ],
        "opencode" => vec![
            snake("write", json!({"filePath": path})),
            snake("apply_patch", json!({"patchText": patch})),
            snake("bash", json!({"command": "touch x", "workdir": path})),
        ],
        "cursor" => {
            vec![snake("Delete", json!({"path": path})), json!({"command": command, "cwd": ""})]
        }
        "antigravity-cli" => vec![
            nested("write_to_file", json!({"TargetFile": path})),
            nested("run_command", json!({"CommandLine": "touch x", "Cwd": path})),
        ],
        _ => vec![
            snake("NotebookEdit", json!({"notebook_path": path})),
            snake("mcp__files__write_file", json!({"path": path})),
        ],
    }
}

#[test]
fn every_tool_is_answered_in_its_own_format() {
    let guarded = Guarded::new();
    let claude = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"R"}}"#;
    for (tool, denial, silence) in [
        ("claude", claude, Value::Null),
        ("my-agent", claude, Value::Null),
        ("codex", claude, Value::Null),
        ("opencode", claude, Value::Null),
        ("copilot", r#"{"permissionDecision":"deny","permissionDecisionReason":"R"}"#, Value::Null),
        ("cursor", r#"{"permission":"deny","agent_message":"R"}"#, Value::Null),
        ("antigravity-cli", r#"{"decision":"deny","reason":"R"}"#, json!({"decision": "allow"})),
    ] {
        let args = format!("pre-tool-use --tool {tool}");
        for call in calls(tool, "src/inside") {
            assert_eq!(guarded.hook(&args, &call), silence, "{call}");
        }
        let (before, after) = denial.split_once("\"R\"").unwrap();
        for call in calls(tool, "{AWAY}/outside") {
            let reply = guarded.hook(&args, &call).to_string();
            let reason = reply.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            let reason: String = serde_json::from_str(reason.expect(&reply)).unwrap();
            assert!(reason.contains("away/outside"), "{call}: {reason}");
        }
    }
}

#[test]
fn tools_that_change_no_file_pass() {
    let guarded = Guarded::new();
    for tool in
        ["Read", "Grep", "glob", "view", "list_dir", "lsp", "mcp__github__get_file_contents"]
    {
        assert_eq!(
            guarded.call("--phase plan", tool, json!({"path": "{MAIN}"})),
            "allow",
            "{tool}"
        );
    }
    for tool in
        ["TodoWrite", "todowrite", "StructuredOutput", "Task", "ExitPlanMode", "update_plan", "New"]
    {
        assert_eq!(
            guarded.call("--phase plan", tool, json!({"text": "rm -r /"})),
            "allow",
            "{tool}"
        );
    }
}
