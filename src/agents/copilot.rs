//! GitHub Copilot CLI.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::abilities::{Abilities, Ignores, Interface, Resuming};
use super::dialect::Dialect;
use super::hooks::Event;
use super::invocation::{Invocation, Mode, WorktreeFile};
use super::needs::Needs;
use super::reply::Reading;
use super::settings::{self, Watched};
use super::version::{Version, Versions};
use super::{Failure, Hooks, Login, Presence, Tool, Usage};
use crate::config::{Effort, Permission, Profile};
use crate::error::Result;
use crate::files;

const USAGE_FILE: &str = "usage.json";

pub struct Copilot;

fn home() -> PathBuf {
    files::directory("COPILOT_HOME", "~/.copilot")
}

impl Tool for Copilot {
    fn built_in_name(&self) -> Option<&'static str> {
        Some("copilot")
    }

    fn program(&self) -> &Path {
        Path::new("copilot")
    }

    fn abilities(&self, presence: Presence) -> Abilities {
        Abilities {
            interface: Interface::Events,
            plan_mode: true,
            resuming: Resuming::CountsAllLaunches,
            highest_effort: Some(Effort::Max),
            tiers: match presence {
                Presence::Attended => {
                    &[Permission::AcceptEdits, Permission::Auto, Permission::Yolo]
                }
                Presence::Headless => &[Permission::AcceptEdits, Permission::Yolo],
            },
            reports_dollars: false,
            ignores: Ignores::AllButSkills,
            markers: &["COPILOT_CLI"],
        }
    }

    fn state(&self) -> Vec<PathBuf> {
        let is_moved = settings::first_set(&["COPILOT_CACHE_HOME"]).is_some();
        let cache = is_moved.then(|| files::directory("COPILOT_CACHE_HOME", "~/.cache/copilot"));
        [home()].into_iter().chain(cache).collect()
    }

    fn needs(&self, _profile: &Profile) -> Needs {
        let needs = Needs::new(&["COPILOT_*"], &[]);
        // GitHub's API is a way to send data out, so it is open only where the login needs it.
        match settings::first_set(&["COPILOT_PROVIDER_BASE_URL"]) {
            Some(_) => needs,
            None => needs.and(&[], &["*.githubcopilot.com", "api.github.com"]),
        }
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { tried: Version(1, 0, 102), oldest: None })
    }

    fn notes(&self, _checkouts: [&Path; 2]) -> Vec<PathBuf> {
        vec![home().join("session-state")]
    }

    fn dialect(&self) -> Dialect {
        Dialect::Copilot
    }

    fn settings(&self) -> Vec<Watched> {
        vec![
            Watched::whole(home().join("hooks")),
            Watched::keys(home().join("mcp-config.json"), &["mcpServers"]),
            Watched::keys(home().join("settings.json"), &["hooks", "disableAllHooks"]),
        ]
    }

    fn login(&self) -> Login {
        settings::first_set(&["COPILOT_PROVIDER_BASE_URL", "COPILOT_GITHUB_TOKEN"])
            .map_or(Login::Unknown, |name| Login::Found(format!("`{name}`")))
    }

    fn login_advice(&self) -> String {
        "unattended agents never get `GH_TOKEN` or `GITHUB_TOKEN`, so run `copilot login`, or set \
         `COPILOT_GITHUB_TOKEN` to a token that has only the Copilot Requests permission"
            .into()
    }

    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()> {
        let (request, profile) = (call.request, call.request.profile);
        if !call.is_attended() {
            // Its built-in MCP server could write to GitHub with the user's login.
            call.args(["--output-format", "json", "--no-ask-user", "--disable-builtin-mcps"]);
            call.args(["--secret-env-vars=COPILOT_GITHUB_TOKEN"]);
        }
        call.option("--model", profile.model.as_ref());
        call.option("--reasoning-effort", profile.effort.map(|effort| effort.to_string()));
        call.option("--usage-output-file", Some(call.path(USAGE_FILE)));
        let session = match call.resume {
            Some(session) => format!("--resume={session}"),
            None => format!("--session-id={}", call.new_session()),
        };
        call.args([session]);
        // Set by the user, this would raise any tier to yolo.
        call.env("COPILOT_ALLOW_ALL", "false");
        let tier: &[&str] = match (call.mode, profile.permission) {
            (Mode::Reading, _) => &["--available-tools=view,grep,rg,glob", "--allow-all-paths"],
            (Mode::Planning, _) => &["--plan"],
            (_, Permission::Yolo) => &["--yolo"],
            _ if call.has_free_shell() => &[
                "--allow-tool=write",
                "--allow-tool=shell",
                "--allow-all-paths",
                "--allow-all-urls",
            ],
            (_, Permission::Default) => &[],
            (_, Permission::AcceptEdits) => &["--allow-tool=write"],
            (_, Permission::Auto) => &["--assisted-approval", "--experimental"],
        };
        call.args(tier);
        if call.mode != Mode::Reading && !call.has_free_shell() {
            call.args(request.allowed.iter().flat_map(|pattern| allow_flags(pattern)));
        }
        call.args(call.is_isolated().then_some("--no-custom-instructions"));
        if let Some(hooks) = &call.hooks {
            // Hooks in the repository are skipped unless its folder is trusted. A plugin's are not.
            call.file(
                "plugin/plugin.json",
                json!({"name": "wade", "hooks": "hooks.json"}).to_string(),
            )?;
            call.file("plugin/hooks.json", hook_document(hooks))?;
            call.option("--plugin-dir", Some(call.path("plugin")));
        }
        call.option("-i", call.opening());
        Ok(())
    }

    fn hook_file(&self, hooks: &Hooks) -> Option<WorktreeFile> {
        Some((".github/hooks/wade.json".into(), hook_document(&hooks.by_hand()).into()))
    }

    fn read(&self, event: &Value, reading: &mut Reading<'_>) {
        let data = &event["data"];
        match event["type"].as_str().unwrap_or_default() {
            "assistant.message" => reading.said(&data["content"]),
            "tool.execution_start" => {
                reading.called(data["toolName"].as_str().unwrap_or("?"), &data["arguments"]);
            }
            "tool.execution_complete" => {
                reading
                    .returned(data["error"].get("message").unwrap_or(&data["result"]["content"]));
            }
            "model.call_failure" => {
                // It may be the API's own JSON.
                let said = data["errorMessage"].as_str().unwrap_or_default();
                let body: Value = serde_json::from_str(said).unwrap_or_default();
                if let Some(failure) = Failure::exhausted(body["message"].as_str().unwrap_or(said))
                {
                    reading.give_up(failure);
                }
            }
            "session.error" => {
                let message = data["message"].as_str().unwrap_or_default();
                reading.log.line(message);
                reading.fail(match data["errorType"].as_str() {
                    Some("authentication" | "authorization") => Failure::Login(message.into()),
                    Some("quota" | "rate_limit") => Failure::Quota(message.into()),
                    _ => Failure::of(data["statusCode"].as_u64(), message),
                });
            }
            // Its result and its exit status both say that all went well.
            "abort" => reading.fail(Failure::Other("it was stopped by a signal".into())),
            "result" => {
                reading.session(&event["sessionId"]);
                reading.finished = event["exitCode"] == 0;
            }
            _ => {}
        }
    }

    fn conclude(&self, call: &Invocation<'_>, reading: &mut Reading<'_>) {
        reading.reply.usage = totals(&settings::document(&call.path(USAGE_FILE)));
    }
}

/// Copilot's rules name a command, or with `:*` its start. One with a `*` inside has no equal.
fn allow_flags(pattern: &str) -> Vec<String> {
    let start = pattern.trim_end_matches('*').trim_end();
    if start.is_empty() || start.contains(['*', '(', ')', ',', '\n']) {
        return Vec::new();
    }
    let endings: &[&str] = if start == pattern { &[""] } else { &["", ":*"] };
    endings.iter().map(|ending| format!("--allow-tool=shell({start}{ending})")).collect()
}

fn hook_document(hooks: &Hooks) -> String {
    let table = hooks.table("copilot", |hook| {
        let name = match hook.event {
            Event::PreToolUse => "preToolUse",
            Event::PostToolUse => "postToolUse",
            Event::Stop => "agentStop",
            Event::SessionStart => "sessionStart",
        };
        Some((name, json!([{"type": "command", "bash": hook.command, "timeoutSec": hook.timeout}])))
    });
    format!("{:#}\n", json!({"version": 1, "hooks": table}))
}

fn totals(report: &Value) -> Usage {
    let of_model = |(model, metrics): (&String, &Value)| Usage {
        usd: None,
        model: Some(model.clone()),
        input_tokens: metrics["usage"]["inputTokens"].as_u64(),
        output_tokens: metrics["usage"]["outputTokens"].as_u64(),
        cached_tokens: metrics["usage"]["cacheReadTokens"].as_u64(),
    };
    let models = report["modelMetrics"].as_object().into_iter().flatten().map(of_model);
    models.fold(Usage::default(), |sum, model| sum.plus(&model)).without_cached_input()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::tool::of_events;

    #[test]
    fn a_clean_exit_after_a_signal_is_a_failure() {
        let result = json!({"type": "result", "sessionId": "s", "exitCode": 0});
        assert_eq!(of_events(&Copilot, std::slice::from_ref(&result)).0.failure, None);
        assert!(of_events(&Copilot, &[json!({"type": "abort"}), result]).0.failure.is_some());
    }

    #[test]
    fn errors_are_told_by_their_type() {
        let failure = |kind| {
            let event =
                json!({"type": "session.error", "data": {"errorType": kind, "message": "no"}});
            of_events(&Copilot, &[event]).0.failure
        };
        assert_eq!(failure("authentication"), Some(Failure::Login("no".into())));
        assert_eq!(failure("rate_limit"), Some(Failure::Quota("no".into())));
        assert_eq!(failure("query"), Some(Failure::Other("no".into())));
    }

    #[test]
    fn usage_is_summed_over_models_and_has_no_price() {
        let model = json!({"usage": {"inputTokens": 10, "outputTokens": 2, "cacheReadTokens": 4}});
        let usage = totals(&json!({"modelMetrics": {"a": model, "b": model}}));
        assert_eq!((usage.input_tokens, usage.output_tokens, usage.usd), (Some(12), Some(4), None));
        assert_eq!(totals(&Value::Null), Usage::default());
    }
}
