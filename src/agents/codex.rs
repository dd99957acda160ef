//! OpenAI's Codex CLI.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::abilities::{Abilities, Ignores, Interface, Resuming};
use super::dialect::Dialect;
use super::hooks::{Event, Hook};
use super::invocation::{Invocation, Mode};
use super::needs::Needs;
use super::reply::Reading;
use super::settings::{self, Watched};
use super::version::{Version, Versions};
use super::{Failure, Hooks, Login, Presence, Tool, Usage, Verdict, fit};
use crate::config::{Effort, Permission, Profile};
use crate::error::Result;
use crate::files;

pub struct Codex;

fn home() -> PathBuf {
    files::directory("CODEX_HOME", "~/.codex")
}

/// The provider that the user has put in OpenAI's place, with models and a login of its own.
fn own_provider() -> Option<String> {
    let config = settings::document(&home().join("config.toml"));
    config["model_provider"].as_str().filter(|name| *name != "openai").map(str::to_owned)
}

impl Tool for Codex {
    fn built_in_name(&self) -> Option<&'static str> {
        Some("codex")
    }

    fn program(&self) -> &Path {
        Path::new("codex")
    }

    fn abilities(&self, presence: Presence) -> Abilities {
        Abilities {
            interface: Interface::Events,
            plan_mode: false,
            resuming: Resuming::CountsAllLaunches,
            highest_effort: Some(Effort::Xhigh),
            tiers: match presence {
                Presence::Attended => {
                    &[Permission::AcceptEdits, Permission::Auto, Permission::Yolo]
                }
                Presence::Headless => &[Permission::AcceptEdits, Permission::Yolo],
            },
            reports_dollars: false,
            ignores: Ignores::AllButSkills,
            markers: &["CODEX_CLI", "CODEX_SESSION_ID", "CODEX_THREAD_ID"],
        }
    }

    fn adapt(&self, profile: &mut Profile, presence: Presence) -> Vec<String> {
        let mut warnings = fit::drop_foreign_model(profile, |model| {
            let numbered =
                model.strip_prefix('o').is_some_and(|it| it.starts_with(char::is_numeric));
            numbered
                || model.starts_with("gpt-")
                || model.starts_with("codex-")
                || own_provider().is_some()
        });
        // Codex asks only when its own sandbox is in the way, and that cannot start inside wade's.
        let asks = matches!(profile.permission, Permission::Default | Permission::Auto);
        if presence == Presence::Attended && profile.sandbox && asks {
            warnings.push("inside the sandbox codex edits and runs commands without asking".into());
            profile.permission = Permission::AcceptEdits;
        }
        warnings
    }

    fn state(&self) -> Vec<PathBuf> {
        vec![home()]
    }

    fn needs(&self, _profile: &Profile) -> Needs {
        let hosts = ["api.openai.com", "auth.openai.com", "chatgpt.com", "*.chatgpt.com"];
        Needs::new(&["OPENAI_*", "CODEX_*"], &hosts)
    }

    fn background_hosts(&self) -> &'static [&'static str] {
        &["github.com", "api.github.com"]
    }

    fn versions(&self) -> Option<Versions> {
        // Earlier ones drop a hook that has `onFailure`, without a word.
        Some(Versions { tried: Version(0, 177, 4), oldest: Some(Version(0, 173, 0)) })
    }

    fn notes(&self, _checkouts: [&Path; 2]) -> Vec<PathBuf> {
        vec![home().join("sessions"), home().join("memories")]
    }

    fn dialect(&self) -> Dialect {
        Dialect::Codex
    }

    fn settings(&self) -> Vec<Watched> {
        vec![
            Watched::whole(home().join("hooks.json")),
            Watched::keys(
                home().join("config.toml"),
                &[
                    "hooks",
                    "notify",
                    "model_providers",
                    "mcp_servers",
                    "openai_base_url",
                    "chatgpt_base_url",
                ],
            ),
        ]
    }

    fn login(&self) -> Login {
        let provider = own_provider().map(|name| format!("the provider `{name}`"));
        let key = || settings::first_set(&["CODEX_API_KEY"]).map(|name| format!("`{name}`"));
        provider.or_else(key).map_or(Login::Ask(&["login", "status"]), Login::Found)
    }

    fn login_advice(&self) -> String {
        "run `codex login`".into()
    }

    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()> {
        let (request, profile) = (call.request, call.request.profile);
        if call.is_attended() {
            call.args(call.resume.map(|_| "resume"));
            // A shared daemon would give this session the variables of another.
            call.args(["--no-daemon"]);
        } else {
            call.args(["exec", "--json", "-c", "approval_policy=never"]);
        }
        call.option("-m", profile.model.as_ref());
        call.option("-c", profile.effort.map(|effort| format!("model_reasoning_effort={effort}")));
        permissions(call);
        if call.is_isolated() {
            let main = json!(request.main.to_string_lossy());
            call.args(["-c", &format!("projects={{{main}={{trust_level=\"untrusted\"}}}}")]);
        }
        call.args(call.hooks.as_ref().map(hook_arguments).unwrap_or_default());
        if call.mode == Mode::Reading {
            call.args(["--ephemeral", "--skip-git-repo-check"]);
        }
        if call.wants_verdict() {
            // The API's strict mode takes no optional key.
            let mut schema = Verdict::schema();
            schema["properties"]["findings"]["items"]["required"] =
                json!(["message", "path", "line"]);
            call.option("--output-schema", Some(call.file("schema.json", schema.to_string())?));
        } else if call.mode == Mode::Working {
            let schema = super::report::schema().to_string();
            call.option("--output-schema", Some(call.file("schema.json", schema)?));
        }
        if call.is_attended() {
            call.args(call.resume);
            call.option("--", call.opening());
        } else {
            call.option("resume", call.resume);
            call.args(["-"]);
        }
        Ok(())
    }

    fn read(&self, event: &Value, reading: &mut Reading<'_>) {
        let item = &event["item"];
        match (event["type"].as_str().unwrap_or_default(), item["type"].as_str()) {
            ("thread.started", _) => reading.session(&event["thread_id"]),
            ("item.completed", Some("agent_message")) => reading.said(&item["text"]),
            ("item.started", Some("command_execution")) => reading.called("shell", item),
            ("item.completed", Some("command_execution")) => {
                reading.returned(&item["aggregated_output"])
            }
            ("item.completed", Some("file_change")) => reading.called("patch", &item["changes"]),
            // Only a warning, despite its name.
            ("item.completed", Some("error")) => reading.returned(&item["message"]),
            ("error", _) => retry(event["message"].as_str().unwrap_or_default(), reading),
            ("turn.failed", _) => {
                reading.fail(Failure::of(
                    None,
                    event["error"]["message"].as_str().unwrap_or_default(),
                ));
            }
            ("turn.completed", _) => {
                reading.finished = true;
                reading.reply.usage = totals(&event["usage"]);
            }
            _ => {}
        }
    }

    fn conclude(&self, call: &Invocation<'_>, reading: &mut Reading<'_>) {
        if call.mode == Mode::Reading {
            return;
        }
        let Some((session, path)) = transcript(call, reading.reply.session.as_deref()) else {
            return;
        };
        let reply = &mut reading.reply;
        reply.session = Some(session);
        if !reading.finished {
            let counts = settings::lines_with(&path, "\"total_token_usage\"");
            let last = counts.filter(|line| line["payload"]["type"] == "token_count").last();
            reply.usage = totals(&last.unwrap_or_default()["payload"]["info"]["total_token_usage"]);
        }
        let turn = settings::lines_with(&path, "\"turn_context\"").last().unwrap_or_default();
        reply.usage.model = turn["payload"]["model"].as_str().map(str::to_owned);
    }
}

/// Codex's tiers are settings of its own sandbox, which is off inside wade's.
fn permissions(call: &mut Invocation<'_>) {
    let (request, profile) = (call.request, call.request.profile);
    match profile.permission {
        Permission::Yolo => return call.args(["--dangerously-bypass-approvals-and-sandbox"]),
        _ if profile.sandbox => call.args(["-s", "danger-full-access"]),
        Permission::Default => call.args(["-s", "read-only"]),
        Permission::AcceptEdits => call.args(["-s", "workspace-write"]),
        Permission::Auto => call.args(["--approve-for-me"]),
    }
    if !profile.sandbox && profile.permission != Permission::Default {
        call.args(["-c", "sandbox_workspace_write.network_access=true"]);
        for directory in request.git_dirs.iter().filter(|path| path.is_dir()) {
            call.option("--add-dir", Some(directory));
        }
    }
    if call.is_attended() && profile.permission != Permission::Auto {
        call.args(["-a", "on-request"]);
    }
}

/// Codex ignores hooks in a linked worktree, and skips any whose hash it was not told to trust.
fn hook_arguments(hooks: &Hooks) -> Vec<String> {
    let mut arguments = vec!["--enable".to_owned(), "hooks".to_owned()];
    let mut trusted = Vec::new();
    for hook in hooks.of("codex") {
        let (command, timeout) = (json!(hook.command), hook.timeout);
        let on_failure = if hook.fails_closed() { ",onFailure=\"block\"" } else { "" };
        let handler =
            format!("{{type=\"command\",command={command},timeout={timeout}{on_failure}}}");
        let matcher = matcher(&hook).map(|it| format!("matcher=\"{it}\",")).unwrap_or_default();
        let setting = format!("hooks.{}=[{{{matcher}hooks=[{handler}]}}]", hook.event.name());
        arguments.extend(["-c".into(), setting]);
        trusted.push(format!(
            "\"/<session-flags>/config.toml:{}:0:0\"={{trusted_hash=\"sha256:{}\"}}",
            event_key(&hook),
            trust_hash(&hook, self::matcher(&hook))
        ));
    }
    arguments.extend(["-c".into(), format!("hooks.state={{{}}}", trusted.join(","))]);
    arguments
}

fn matcher(hook: &Hook) -> Option<&'static str> {
    (hook.event == Event::PostToolUse).then_some("apply_patch")
}

fn event_key(hook: &Hook) -> String {
    hook.event.argument().replace('-', "_")
}

fn trust_hash(hook: &Hook, matcher: Option<&str>) -> String {
    let handler = json!({
        "async": false,
        "command": hook.command,
        "timeout": hook.timeout,
        "type": "command",
    });
    let mut identity = json!({"event_name": event_key(hook), "hooks": [handler]});
    if hook.fails_closed() {
        identity["hooks"][0]["onFailure"] = "block".into();
    }
    if let Some(matcher) = matcher {
        identity["matcher"] = matcher.into();
    }
    identity.sort_all_objects();
    format!("{:x}", Sha256::digest(identity.to_string()))
}

fn retry(message: &str, reading: &mut Reading<'_>) {
    reading.log.line(message);
    match (Failure::exhausted(message), Failure::of(None, message)) {
        (Some(quota), _) => reading.give_up(quota),
        // A bad login gets one retry, since that is how an expired one is refreshed.
        (None, login @ Failure::Login(_)) if !message.contains(" 1/") => reading.give_up(login),
        _ => {}
    }
}

fn totals(usage: &Value) -> Usage {
    let usage = Usage {
        input_tokens: usage["input_tokens"].as_u64(),
        output_tokens: usage["output_tokens"].as_u64(),
        cached_tokens: usage["cached_input_tokens"].as_u64(),
        ..Usage::default()
    };
    usage.without_cached_input()
}

/// The id and transcript of `session` or, with none, of the one that this launch began.
fn transcript(call: &Invocation<'_>, session: Option<&str>) -> Option<(String, PathBuf)> {
    // They are filed by year, month and day, and named by time. The newest come first.
    let newest = |directory: PathBuf| files::entries(&directory).into_iter().rev();
    let mut all =
        newest(home().join("sessions")).flat_map(newest).flat_map(newest).flat_map(newest);
    if let Some(session) = session {
        let ending = format!("-{session}.jsonl");
        return Some((
            session.to_owned(),
            all.find(|path| path.to_string_lossy().ends_with(&ending))?,
        ));
    }
    let written = |path: &PathBuf| path.metadata().and_then(|it| it.modified()).ok();
    let ours =
        all.take(200).filter(|path| written(path) >= Some(call.started)).filter_map(|path| {
            let start = settings::lines_with(&path, "\"session_meta\"").next()?;
            let here = Path::new(start["payload"]["cwd"].as_str()?) == call.directory();
            Some((start["payload"]["id"].as_str().filter(|_| here)?.to_owned(), path))
        });
    // Its subagents began later.
    ours.last()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::tool::of_events;

    #[test]
    fn the_trust_hash_is_the_one_that_codex_computes() {
        let command = "wade hook pre-tool-use".to_owned();
        let hook = Hook { event: Event::PreToolUse, words: Vec::new(), command, timeout: 10 };
        assert_eq!(
            trust_hash(&hook, Some("Bash|apply_patch")),
            "67ee9cc96c1a3b304465e6bdd72e456593c5f19d0d5aace040cd8faf330d7e24"
        );
    }

    #[test]
    fn warnings_and_retries_are_no_failure() {
        let (reply, finished) = of_events(
            &Codex,
            &[
                json!({"type": "thread.started", "thread_id": "t"}),
                json!({
                    "type": "item.completed",
                    "item": {"type": "error", "message": "a warning"},
                }),
                json!({"type": "error", "message": "Reconnecting... 1/5 (429 Too Many Requests)"}),
                json!({"type": "error", "message": "Reconnecting... 1/5 (401 Unauthorized)"}),
                json!({
                    "type": "item.completed",
                    "item": {"type": "agent_message", "text": "Done."},
                }),
                json!({
                    "type": "turn.completed",
                    "usage": {"input_tokens": 9, "cached_input_tokens": 2},
                }),
            ],
        );
        assert!(finished && reply.failure.is_none());
        assert_eq!((reply.session.as_deref(), reply.summary.as_str()), (Some("t"), "Done."));
        assert_eq!((reply.usage.input_tokens, reply.usage.usd), (Some(7), None));
    }

    #[test]
    fn a_retry_that_cannot_help_is_a_failure() {
        let failure =
            |message| of_events(&Codex, &[json!({"type": "error", "message": message})]).0.failure;
        assert!(matches!(failure("You have hit your usage limit"), Some(Failure::Quota(_))));
        assert!(matches!(
            failure("Reconnecting... 2/5 (401 Unauthorized)"),
            Some(Failure::Login(_))
        ));
    }
}
