//! Antigravity's CLI, `agy`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::abilities::{Abilities, Ignores, Interface, Resuming};
use super::dialect::Dialect;
use super::hooks::Event;
use super::invocation::{Invocation, Mode, WorktreeFile};
use super::needs::Needs;
use super::reply::Reading;
use super::settings::Watched;
use super::{Failure, Hooks, Presence, Tool, fit};
use crate::config::{Effort, Permission, Profile};
use crate::error::Result;
use crate::files;

pub struct AntigravityCli;

fn home() -> PathBuf {
    files::resolve(Path::new("/"), "~/.gemini/antigravity-cli")
}

impl Tool for AntigravityCli {
    fn built_in_name(&self) -> Option<&'static str> {
        Some("antigravity-cli")
    }

    fn program(&self) -> &Path {
        Path::new("agy")
    }

    fn abilities(&self, _presence: Presence) -> Abilities {
        Abilities {
            interface: Interface::Events,
            plan_mode: true,
            resuming: Resuming::CountsThisLaunch,
            highest_effort: Some(Effort::High),
            tiers: &[Permission::AcceptEdits, Permission::Yolo],
            reports_dollars: false,
            ignores: Ignores::Nothing,
            markers: &["ANTIGRAVITY_AGENT"],
        }
    }

    fn adapt(&self, profile: &mut Profile, presence: Presence) -> Vec<String> {
        let mut warnings = fit::free_shell_by_yolo(profile, presence);
        if presence == Presence::Headless && profile.permission == Permission::AcceptEdits {
            warnings.push(
                "antigravity-cli has no allow rules, so it can edit but run no command".into(),
            );
        }
        // Effort is the ending of a model's id.
        if let (Some(model), Some(effort)) = (&mut profile.model, profile.effort) {
            let bare = ["-low", "-medium", "-high"].iter().find_map(|it| model.strip_suffix(it));
            *model = format!("{}-{effort}", bare.unwrap_or(model));
        } else if let Some(effort) = profile.effort.take() {
            warnings.push(format!(
                "antigravity-cli takes an effort only with a model, so {effort} is left out"
            ));
        }
        warnings
    }

    fn state(&self) -> Vec<PathBuf> {
        vec![home()]
    }

    fn logins(&self) -> Vec<PathBuf> {
        vec![files::directory("", "~/.gemini")]
    }

    fn needs(&self, _profile: &Profile) -> Needs {
        let hosts = [
            "cloudcode-pa.googleapis.com",
            "daily-cloudcode-pa.googleapis.com",
            "generativelanguage.googleapis.com",
            "oauth2.googleapis.com",
        ];
        Needs::new(&["ANTIGRAVITY_*", "GEMINI_*"], &hosts)
    }

    fn notes(&self, _checkouts: [&Path; 2]) -> Vec<PathBuf> {
        vec![home().join("brain")]
    }

    fn dialect(&self) -> Dialect {
        Dialect::Antigravity
    }

    fn settings(&self) -> Vec<Watched> {
        let shared = home().with_file_name("config");
        [home(), shared].map(|it| Watched::whole(it.join("hooks.json"))).into()
    }

    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()> {
        let profile = call.request.profile;
        if !call.is_attended() {
            let prompt = call.prompt_by_file()?;
            // Its own limit bounds the whole run, so it is put far beyond wade's.
            call.args([
                "--print",
                &prompt,
                "--output-format",
                "stream-json",
                "--print-timeout",
                "604800s",
            ]);
            // Headless, it works in a scratch directory unless it is given another.
            call.option("--add-dir", Some(call.directory().to_owned()));
            call.option("--add-dir", Some(call.path("")));
        }
        call.option("--prompt-interactive", call.opening());
        call.option("--model", profile.model.as_ref());
        call.option("--conversation", call.resume);
        call.option("--json-schema", call.schema().map(|schema| schema.to_string()));
        match (call.mode, profile.permission) {
            (Mode::Reading | Mode::Planning, _) => call.args(["--mode", "plan"]),
            (_, Permission::Default) => {}
            (_, Permission::Yolo) => call.args(["--dangerously-skip-permissions"]),
            _ => call.args(["--mode", "accept-edits"]),
        }
        call.worktree_file(call.hooks.as_ref().and_then(|hooks| self.hook_file(hooks)));
        Ok(())
    }

    fn hook_file(&self, hooks: &Hooks) -> Option<WorktreeFile> {
        let table = hooks.table("antigravity-cli", |hook| {
            let handler = json!({"type": "command", "command": hook.command});
            // Its reply must grant or deny, so only the calls that may write are put to the guard.
            let matcher =
                "write_to_file|replace_file_content|multi_replace_file_content|run_command";
            match hook.event {
                Event::PreToolUse => {
                    Some(("PreToolUse", json!([{"matcher": matcher, "hooks": [handler]}])))
                }
                Event::Stop => Some(("Stop", json!([handler]))),
                // It has no confirmed way to take context from a hook.
                Event::PostToolUse | Event::SessionStart => None,
            }
        });
        Some((".agents/hooks.json".into(), format!("{:#}\n", json!({"wade": table})).into()))
    }

    fn read(&self, event: &Value, reading: &mut Reading<'_>) {
        reading.session(&event["conversation_id"]);
        if event["event"] != "result" {
            return reading.log.line(crate::text::start_of(&event.to_string(), 2000));
        }
        let result = &event["result"];
        reading.session(&result["conversation_id"]);
        let (tokens, usage) = (&result["usage"], &mut reading.reply.usage);
        let thinking = tokens["thinking_tokens"].as_u64().unwrap_or(0);
        usage.input_tokens = tokens["input_tokens"].as_u64();
        usage.output_tokens = tokens["output_tokens"].as_u64().map(|said| said + thinking);
        usage.cached_tokens = tokens["cache_read_tokens"].as_u64();
        reading.finished = result["status"] == "SUCCESS";
        if reading.finished {
            reading.said(&result["response"]);
            let answer = result.get("structured_output").or(event.get("structured_output"));
            reading.reply.answer = answer.filter(|answer| answer.is_object()).cloned();
        } else {
            let mut why =
                ["error", "response", "status"].iter().filter_map(|key| result[key].as_str());
            reading.fail(Failure::of(None, why.find(|it| !it.is_empty()).unwrap_or_default()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::tool::of_events;

    #[test]
    fn only_success_finishes() {
        let read =
            |result| of_events(&AntigravityCli, &[json!({"event": "result", "result": result})]);
        let (reply, finished) =
            read(json!({"status": "SUCCESS", "response": "Done.", "conversation_id": "c"}));
        assert_eq!(
            (reply.summary.as_str(), reply.session.as_deref(), finished),
            ("Done.", Some("c"), true)
        );
        let (reply, finished) = read(json!({"status": "ERROR", "error": "RESOURCE_EXHAUSTED"}));
        assert!(!finished && matches!(reply.failure, Some(Failure::Quota(_))));
    }
}
