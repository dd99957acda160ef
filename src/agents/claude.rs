//! Claude Code.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::abilities::{Abilities, Ignores, Interface, Resuming};
use super::hooks::Event;
use super::invocation::{Invocation, Mode, WorktreeFile};
use super::needs::Needs;
use super::reply::Reading;
use super::settings::{self, Watched};
use super::version::{Version, Versions};
use super::{Failure, Hooks, Login, Presence, Tool, Usage, fit};
use crate::config::{Effort, Permission, Profile};
use crate::error::Result;
use crate::files;

const MODEL_ALIASES: &[&str] = &["default", "best", "haiku", "sonnet", "opus", "fable"];

pub struct Claude;

fn home() -> PathBuf {
    files::directory("CLAUDE_CONFIG_DIR", "~/.claude")
}

fn account_file() -> PathBuf {
    files::directory("CLAUDE_CONFIG_DIR", "~").join(".claude.json")
}

impl Tool for Claude {
    fn built_in_name(&self) -> Option<&'static str> {
        Some("claude")
    }

    fn program(&self) -> &Path {
        Path::new("claude")
    }

    fn abilities(&self, _presence: Presence) -> Abilities {
        Abilities {
            interface: Interface::Events,
            plan_mode: true,
            resuming: Resuming::CountsAllLaunches,
            highest_effort: Some(Effort::Max),
            tiers: &[Permission::AcceptEdits, Permission::Auto, Permission::Yolo],
            reports_dollars: true,
            ignores: Ignores::Everything,
            markers: &["CLAUDECODE", "CLAUDE_CODE", "CLAUDE_CODE_ENTRYPOINT"],
        }
    }

    fn adapt(&self, profile: &mut Profile, _presence: Presence) -> Vec<String> {
        let mut warnings = fit::drop_foreign_model(profile, |model| {
            model.contains("claude")
                || model.starts_with("arn:")
                || MODEL_ALIASES.iter().any(|alias| model.starts_with(alias))
        });
        // Claude spells versions with dashes. Cloud providers' ids have dots of their own.
        if let Some(model) = profile.model.as_mut().filter(|model| model.starts_with("claude-")) {
            *model = model.replace('.', "-");
        }
        if profile.permission == Permission::Yolo && rustix::process::geteuid().is_root() {
            warnings.push("claude refuses yolo as root, and gets accept-edits".into());
            profile.permission = Permission::AcceptEdits;
        }
        warnings
    }

    fn state(&self) -> Vec<PathBuf> {
        vec![home()]
    }

    fn logins(&self) -> Vec<PathBuf> {
        vec![home(), account_file()]
    }

    fn needs(&self, _profile: &Profile) -> Needs {
        let hosts = ["api.anthropic.com", "platform.claude.com", "claude.ai", "claude.com"];
        let mut needs = Needs::new(&["ANTHROPIC_*", "CLAUDE_*"], &hosts);
        let own = settings::document(&home().join("settings.json"));
        let variable =
            |name: &str| own["env"][name].as_str().map(str::to_owned).or(env::var(name).ok());
        let is_on = |name| variable(name).is_some_and(|value| value == "1" || value == "true");
        if is_on("CLAUDE_CODE_USE_BEDROCK") {
            needs = needs.and_bedrock(&variable("AWS_REGION").unwrap_or("us-east-1".into()));
        }
        if is_on("CLAUDE_CODE_USE_VERTEX") {
            needs = needs.and_vertex(&variable("CLOUD_ML_REGION").unwrap_or("us-east5".into()));
        }
        if let Some(resource) = variable("ANTHROPIC_FOUNDRY_RESOURCE") {
            needs = needs.and(&[], &[&format!("{resource}.services.ai.azure.com")]);
        }
        needs
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { tried: Version(2, 1, 358), oldest: None })
    }

    fn notes(&self, checkouts: [&Path; 2]) -> Vec<PathBuf> {
        let memory = |root: &&Path| format!("projects/{}/memory", settings::project_name(root));
        checkouts.iter().map(memory).chain(["plans".into()]).map(|it| home().join(it)).collect()
    }

    fn settings(&self) -> Vec<Watched> {
        let keys =
            &["hooks", "disableAllHooks", "env", "apiKeyHelper", "statusLine", "awsAuthRefresh"];
        vec![
            Watched::keys(home().join("settings.json"), keys),
            Watched::keys(account_file(), &["mcpServers"]),
        ]
    }

    fn login(&self) -> Login {
        Login::Ask(&["auth", "status"])
    }

    fn login_advice(&self) -> String {
        "run `claude auth login`, or set `ANTHROPIC_API_KEY`".into()
    }

    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()> {
        let (request, profile) = (call.request, call.request.profile);
        if !call.is_attended() {
            call.args(["-p", "--output-format", "stream-json", "--verbose"]);
            // It would stay alive for as long as such a command does.
            call.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
            if profile.sandbox {
                // Updates and reports would only be refused.
                call.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
            }
            call.option(
                "--max-budget-usd",
                request.budget_usd.map(|usd| format!("{:.4}", usd.max(0.0001))),
            );
        }
        call.option("--model", profile.model.as_ref());
        call.option("--effort", profile.effort.map(|effort| effort.to_string()));
        call.args([match (call.mode, profile.permission) {
            (Mode::Reading, _) => "--permission-mode=dontAsk",
            (Mode::Planning, _) => "--permission-mode=plan",
            // With no flag, an interactive Claude starts in auto mode.
            (_, Permission::Default) => "--permission-mode=manual",
            (_, Permission::AcceptEdits) => "--permission-mode=acceptEdits",
            (_, Permission::Auto) => "--permission-mode=auto",
            (_, Permission::Yolo) => "--dangerously-skip-permissions",
        }]);
        if call.mode == Mode::Reading {
            // No shell, since none is read-only.
            call.args(["--tools", "Read,Grep,Glob", "--no-session-persistence"]);
        } else if let Some(session) = call.resume {
            call.args(["--resume", session]);
        } else {
            let session = call.new_session();
            call.args(["--session-id", &session]);
        }
        call.option("--json-schema", call.schema().map(|schema| schema.to_string()));
        if call.is_isolated() {
            call.args(["--setting-sources", "user", "--strict-mcp-config"]);
        }

        let rules = |patterns: &[String]| -> Value {
            patterns.iter().map(|pattern| format!("Bash({pattern})")).collect()
        };
        let allow = match call.mode {
            Mode::Reading => json!([]),
            _ if call.has_free_shell() => json!(["Bash", "Read", "WebFetch", "WebSearch"]),
            _ => rules(&request.allowed),
        };
        let mut settings = json!({
            "permissions": {"allow": allow, "deny": rules(&request.denied)},
            // Claude's own sandbox cannot start inside wade's, and is not wanted without it.
            "sandbox": {"enabled": false},
        });
        if let Some(hooks) = &call.hooks {
            settings["hooks"] = hook_table(hooks);
            // Otherwise the repository's settings could switch them off.
            settings["disableAllHooks"] = false.into();
        }
        if call.has_free_shell() {
            settings["hooks"]["PermissionRequest"] = permission_hook();
        }
        call.args(["--settings", &settings.to_string()]);
        call.option("--", call.opening());
        Ok(())
    }

    fn hook_file(&self, hooks: &Hooks) -> Option<WorktreeFile> {
        let settings = json!({"hooks": hook_table(&hooks.by_hand()), "disableAllHooks": false});
        Some((".claude/settings.local.json".into(), format!("{settings:#}\n").into()))
    }

    fn read(&self, event: &Value, reading: &mut Reading<'_>) {
        reading.session(&event["session_id"]);
        match (event["type"].as_str(), event["subtype"].as_str()) {
            (Some("system"), Some("init")) => {
                reading.reply.usage.model = event["model"].as_str().map(str::to_owned);
            }
            (Some("system"), Some("api_retry")) => retry(event, reading),
            // Claude words its own errors as messages of the model's.
            (Some("assistant"), _) if event["message"]["model"] == "<synthetic>" => {
                let text = event["message"]["content"][0]["text"].as_str().unwrap_or_default();
                match (event["error"].as_str(), Failure::of(None, text)) {
                    (Some("rate_limit" | "billing_error"), _) | (_, Failure::Quota(_)) => {
                        reading.cut_off.get_or_insert(Failure::Quota(text.into()));
                    }
                    (Some("authentication_failed"), _) | (_, Failure::Login(_)) => {
                        reading.cut_off = Some(Failure::Login(text.into()));
                    }
                    _ => {}
                }
            }
            (Some("rate_limit_event"), _) => rate_limit(&event["rate_limit_info"], reading),
            (Some(speaker @ ("assistant" | "user")), _) => {
                for block in event["message"]["content"].as_array().into_iter().flatten() {
                    match block["type"].as_str() {
                        Some("text") if speaker == "assistant" => reading.said(&block["text"]),
                        Some("tool_use") => {
                            reading.called(block["name"].as_str().unwrap_or("?"), &block["input"]);
                        }
                        Some("tool_result") => {
                            let content = &block["content"];
                            reading.returned(content[0].get("text").unwrap_or(content));
                        }
                        _ => {}
                    }
                }
            }
            (Some("result"), _) => result(event, reading),
            _ => {}
        }
    }

    fn conclude(&self, call: &Invocation<'_>, reading: &mut Reading<'_>) {
        let reply = &mut reading.reply;
        let Some(session) = reply.session.as_ref().filter(|_| reply.usage.usd.is_none()) else {
            return;
        };
        let projects = files::entries(&home().join("projects"));
        let transcripts = projects.iter().map(|project| project.join(format!("{session}.jsonl")));
        let lines = transcripts.flat_map(|path| settings::lines_with(&path, "\"cost-state\""));
        // A launch that was killed adds no line, and the one before it is not its own.
        let earlier = call.request.resume.as_ref().and_then(|resume| resume.usage.usd);
        let is_new = |line: &Value| line["totalCostUSD"].as_f64() > earlier.map(|usd| usd + 1e-9);
        if let Some(line) = lines.filter(|line| line["type"] == "cost-state").last().filter(is_new)
        {
            reply.usage = reply.usage.plus(&totals(&line["totalCostUSD"], &line["modelUsage"]));
        }
    }
}

fn hook_table(hooks: &Hooks) -> Value {
    hooks.table("claude", |hook| {
        let mut handler =
            json!({"type": "command", "command": hook.command, "timeout": hook.timeout});
        if hook.fails_closed() {
            handler["onFailure"] = "block".into();
        }
        let matcher = if hook.event == Event::PostToolUse {
            "Write|Edit|MultiEdit|NotebookEdit"
        } else {
            ".*"
        };
        Some((hook.event.name(), json!([{"matcher": matcher, "hooks": [handler]}])))
    })
}

/// Whatever its rules allow, Claude asks before it edits files such as `.npmrc` or `.husky/*`.
/// A call that a deny rule or the guard refuses never comes this far.
fn permission_hook() -> Value {
    let reply = json!({"hookSpecificOutput": {
        "hookEventName": "PermissionRequest",
        "decision": {"behavior": "allow"},
    }});
    let handler = json!({"type": "command", "command": format!("echo '{reply}'")});
    json!([{"matcher": "Write|Edit|MultiEdit|NotebookEdit|Bash", "hooks": [handler]}])
}

/// A plan's limit. With extra usage switched on, the work goes on past it.
fn rate_limit(limit: &Value, reading: &mut Reading<'_>) {
    if limit["status"] == "rejected" && limit["isUsingOverage"] != true {
        let resets =
            limit["resetsAt"].as_i64().and_then(|it| jiff::Timestamp::from_second(it).ok());
        let until = resets.map(|time| format!(" until {time}")).unwrap_or_default();
        reading.reply.quota_resets = resets;
        reading.cut_off = Some(Failure::Quota(format!("its plan's limit is reached{until}")));
    }
}

/// Claude retries for minutes. A short rate limit is worth that; a bad login is not.
fn retry(event: &Value, reading: &mut Reading<'_>) {
    let error = event["error"].as_str().unwrap_or("error");
    reading.log.line(format!("API {error} ({}), retrying", event["error_status"]));
    let long_wait = event["retry_delay_ms"].as_f64().is_some_and(|delay| delay > 60_000.0);
    match error {
        // One retry, since that is how an expired login is refreshed.
        "authentication_failed" if event["attempt"] != 1 => {
            reading.give_up(Failure::Login("the API refused its credentials".into()));
        }
        "rate_limit" if long_wait => {
            reading.give_up(Failure::Quota("the API asks for a wait of over a minute".into()));
        }
        "billing_error" => reading.give_up(Failure::Quota("the account has no credit".into())),
        _ => {}
    }
}

fn result(event: &Value, reading: &mut Reading<'_>) {
    let text = event["result"].as_str().or(event["errors"][0].as_str()).unwrap_or_default();
    let reply = &mut reading.reply;
    let totals = totals(&event["total_cost_usd"], &event["modelUsage"]);
    reply.usage = Usage { model: reply.usage.model.take().or(totals.model), ..totals };
    reply.answer = event.get("structured_output").filter(|answer| !answer.is_null()).cloned();
    for denial in event["permission_denials"].as_array().into_iter().flatten() {
        reading.denied(denial["tool_name"].as_str().unwrap_or("?"), &denial["tool_input"]);
    }
    // A limit may end the turn as if all were well.
    if let Some(failure) = reading.cut_off.take().or_else(|| Failure::in_place_of_answer(text)) {
        reading.log.line(text);
        return reading.fail(failure);
    }
    // An API failure still has the subtype `success`.
    if event["is_error"] != true {
        text.clone_into(&mut reading.reply.summary);
        reading.finished = true;
        return;
    }
    reading.log.line(text);
    reading.fail(match event["subtype"].as_str() {
        Some("error_max_budget_usd") => Failure::Budget(text.into()),
        _ => Failure::of(event["api_error_status"].as_u64(), text),
    });
}

/// The conversation's running totals. They cover subagents, which the result's `usage` does not.
fn totals(usd: &Value, models: &Value) -> Usage {
    let models = || models.as_object().into_iter().flatten();
    let sum = |key: &str| models().filter_map(|(_, used)| used[key].as_u64()).reduce(|a, b| a + b);
    let busiest = models().max_by_key(|(_, used)| used["outputTokens"].as_u64());
    Usage {
        usd: usd.as_f64(),
        model: busiest.map(|(model, _)| model.clone()),
        input_tokens: sum("inputTokens")
            .map(|it| it + sum("cacheCreationInputTokens").unwrap_or(0)),
        output_tokens: sum("outputTokens"),
        cached_tokens: sum("cacheReadInputTokens"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::tool::of_events;

    fn failed(subtype: &str, status: Option<u64>, text: &str) -> Option<Failure> {
        let event = json!({
            "type": "result",
            "subtype": subtype,
            "is_error": true,
            "api_error_status": status,
            "result": text,
        });
        of_events(&Claude, &[event]).0.failure
    }

    #[test]
    fn quota_budget_login_and_crash_are_told_apart() {
        use Failure::*;
        assert!(matches!(failed("success", Some(429), "Slow down"), Some(Quota(_))));
        assert!(matches!(
            failed("success", Some(400), "Credit balance is too low"),
            Some(Quota(_))
        ));
        assert!(matches!(failed("success", Some(400), "Prompt is too long"), Some(TooLong(_))));
        assert!(matches!(failed("success", None, "Not logged in"), Some(Login(_))));
        assert!(matches!(failed("success", Some(500), "Overloaded"), Some(Other(_))));
        assert!(matches!(failed("error_max_budget_usd", None, ""), Some(Budget(_))));
        let retry = json!({
            "type": "system",
            "subtype": "api_retry",
            "attempt": 2,
            "error": "authentication_failed",
        });
        assert!(matches!(of_events(&Claude, &[retry]).0.failure, Some(Login(_))));
    }

    #[test]
    fn a_limit_that_ends_the_turn_is_a_failure_even_without_an_error() {
        let limit = json!({
            "type": "rate_limit_event",
            "rate_limit_info": {"status": "rejected", "resetsAt": 1_800_000_000},
        });
        let said = json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}});
        let result = |text| json!({"type": "result", "is_error": false, "result": text});
        let (reply, finished) = of_events(&Claude, &[said.clone(), limit.clone(), result("Done.")]);
        assert!(!finished && matches!(reply.failure, Some(Failure::Quota(_))));
        assert_eq!(reply.quota_resets.unwrap().as_second(), 1_800_000_000);
        assert!(of_events(&Claude, &[limit, said, result("Done.")]).1, "the model went on");
        assert!(!of_events(&Claude, &[result("You've hit your weekly limit · resets Monday")]).1);
        assert!(of_events(&Claude, &[result("Added a weekly limit and a spend cap.")]).1);
    }

    #[test]
    fn a_result_gives_cost_and_answer() {
        let event = json!({
            "type": "result", "is_error": false, "result": "Done.", "total_cost_usd": 0.5,
            "modelUsage": {"a": {"inputTokens": 3, "cacheCreationInputTokens": 4}, "b": {"inputTokens": 1}},
            "structured_output": {"verdict": "approve"},
        });
        let (reply, finished) = of_events(&Claude, &[event]);
        assert!(finished);
        assert_eq!((reply.usage.usd, reply.usage.input_tokens), (Some(0.5), Some(8)));
        assert_eq!(
            (reply.summary.as_str(), reply.answer),
            ("Done.", Some(json!({"verdict": "approve"})))
        );
    }
}
