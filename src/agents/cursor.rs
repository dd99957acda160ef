//! Cursor's CLI.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::abilities::{Abilities, Ignores, Interface, Resuming};
use super::dialect::Dialect;
use super::hooks::Event;
use super::invocation::{Invocation, Mode, WorktreeFile};
use super::needs::Needs;
use super::reply::Reading;
use super::settings::Watched;
use super::{Failure, Hooks, Presence, Tool, fit, settings};
use crate::config::{Permission, Profile};
use crate::error::Result;
use crate::files;

pub struct Cursor;

fn home() -> PathBuf {
    files::directory("CURSOR_CONFIG_DIR", "~/.cursor")
}

impl Tool for Cursor {
    fn built_in_name(&self) -> Option<&'static str> {
        Some("cursor")
    }

    fn program(&self) -> &Path {
        // It installs both names, and other programs are called `agent` too.
        Path::new(if which::which("cursor-agent").is_ok() { "cursor-agent" } else { "agent" })
    }

    fn abilities(&self, presence: Presence) -> Abilities {
        Abilities {
            interface: Interface::Events,
            plan_mode: true,
            resuming: Resuming::CountsThisLaunch,
            // Effort is part of a model's id, in a form that differs from model to model.
            highest_effort: None,
            tiers: match presence {
                Presence::Attended => &[Permission::Auto, Permission::Yolo],
                Presence::Headless => {
                    &[Permission::AcceptEdits, Permission::Auto, Permission::Yolo]
                }
            },
            reports_dollars: false,
            ignores: Ignores::Nothing,
            markers: &["CURSOR_CLI"],
        }
    }

    fn adapt(&self, profile: &mut Profile, presence: Presence) -> Vec<String> {
        fit::free_shell_by_yolo(profile, presence)
    }

    fn state(&self) -> Vec<PathBuf> {
        vec![home(), files::directory("XDG_CONFIG_HOME", "~/.config").join("cursor")]
    }

    fn needs(&self, _profile: &Profile) -> Needs {
        Needs::new(&["CURSOR_*"], &["*.cursor.sh", "cursor.com", "*.cursor.com"])
    }

    fn notes(&self, [worktree, _]: [&Path; 2]) -> Vec<PathBuf> {
        let (name, projects) = (settings::project_name(worktree), home().join("projects"));
        let words: Vec<_> = name.split('-').filter(|word| !word.is_empty()).collect();
        vec![projects.join(&name), projects.join(words.join("-")), home().join("plans")]
    }

    fn dialect(&self) -> Dialect {
        Dialect::Cursor
    }

    fn settings(&self) -> Vec<Watched> {
        vec![Watched::whole(home().join("hooks.json"))]
    }

    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()> {
        let (request, profile) = (call.request, call.request.profile);
        if !call.is_attended() {
            call.args(["--print", "--output-format", "stream-json", "--trust"]);
        }
        call.args(["--sandbox", "disabled"]);
        call.option("--model", profile.model.as_ref());
        call.option("--resume", call.resume);
        match (call.mode, profile.permission) {
            (Mode::Reading, _) => call.args(["--mode", "ask"]),
            (Mode::Planning, _) => call.args(["--mode", "plan"]),
            (_, Permission::Default) => {}
            (_, Permission::AcceptEdits) => call.worktree_file(Some(allow_rules(&request.allowed))),
            (_, Permission::Auto) => call.args(["--auto-review"]),
            (_, Permission::Yolo) => call.args(["--force"]),
        }
        call.worktree_file(call.hooks.as_ref().and_then(|hooks| self.hook_file(hooks)));
        let prompt = if call.is_attended() { call.opening() } else { Some(call.prompt_by_file()?) };
        call.args(prompt);
        Ok(())
    }

    fn hook_file(&self, hooks: &Hooks) -> Option<WorktreeFile> {
        let mut table = hooks.table("cursor", |hook| {
            let name = match hook.event {
                Event::PreToolUse => "preToolUse",
                Event::PostToolUse => "postToolUse",
                Event::Stop => "stop",
                Event::SessionStart => "sessionStart",
            };
            let entry = json!({
                "command": hook.command,
                "timeout": hook.timeout,
                "failClosed": hook.fails_closed(),
            });
            Some((name, json!([entry])))
        });
        table["beforeShellExecution"] = table["preToolUse"].clone();
        let document = json!({"version": 1, "hooks": table});
        Some((".cursor/hooks.json".into(), format!("{document:#}\n").into()))
    }

    fn read(&self, event: &Value, reading: &mut Reading<'_>) {
        reading.session(&event["session_id"]);
        match event["type"].as_str().unwrap_or_default() {
            "system" => reading.reply.usage.model = event["model"].as_str().map(str::to_owned),
            "assistant" => reading.said(&event["message"]["content"][0]["text"]),
            "tool_call" if event["subtype"] == "started" => {
                for (name, call) in event["tool_call"].as_object().into_iter().flatten().take(1) {
                    reading.called(name, &call["args"]);
                }
            }
            "result" => {
                let (tokens, usage) = (&event["usage"], &mut reading.reply.usage);
                let written = tokens["cacheWriteTokens"].as_u64().unwrap_or(0);
                usage.input_tokens = tokens["inputTokens"].as_u64().map(|fresh| fresh + written);
                usage.output_tokens = tokens["outputTokens"].as_u64();
                usage.cached_tokens = tokens["cacheReadTokens"].as_u64();
                reading.finished = event["is_error"] != true;
                if !reading.finished {
                    reading.fail(Failure::of(None, event["result"].as_str().unwrap_or_default()));
                } else if reading.reply.summary.is_empty() {
                    // The result is every message run together, so the last one alone is better.
                    reading.said(&event["result"]);
                }
            }
            _ => {}
        }
    }
}

/// Cursor has no accept-edits flag. Its rules name a program and, after a colon, its arguments.
fn allow_rules(patterns: &[String]) -> WorktreeFile {
    let shell = patterns.iter().map(|pattern| format!("Shell({})", pattern.replacen(' ', ":", 1)));
    let allow: Vec<_> = ["Read(**)".into(), "Write(**)".into()].into_iter().chain(shell).collect();
    let document = json!({"permissions": {"allow": allow, "deny": []}});
    (".cursor/cli.json".into(), document.to_string().into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::tool::of_events;

    #[test]
    fn the_last_message_is_the_summary() {
        let said = |text| json!({"type": "assistant", "message": {"content": [{"text": text}]}});
        let result = json!({
            "type": "result",
            "result": "One.Two.",
            "session_id": "s",
            "usage": {"outputTokens": 3},
        });
        let (reply, finished) = of_events(&Cursor, &[said("One."), said("Two."), result]);
        assert_eq!(
            (reply.summary.as_str(), reply.usage.output_tokens, finished),
            ("Two.", Some(3), true)
        );
    }
}
