//! OpenCode. Its hooks are a plugin, `opencode.js`.

use std::env;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::{Value, json};

use super::abilities::{Abilities, Ignores, Interface, Resuming};
use super::dialect::Dialect;
use super::invocation::{Invocation, Mode, WorktreeFile};
use super::needs::Needs;
use super::reply::Reading;
use super::settings::{self, Watched};
use super::version::{Version, Versions};
use super::{Failure, Hooks, Login, Presence, Tool, Usage, fit, hooks};
use crate::config::{Effort, Host, Permission, Profile};
use crate::error::Result;
use crate::files;

/// Where the plugin notes the steps of an attended session.
const STEPS_FILE: &str = "steps.jsonl";

pub struct OpenCode;

fn config_home() -> PathBuf {
    files::directory("XDG_CONFIG_HOME", "~/.config").join("opencode")
}

fn config_file() -> PathBuf {
    let commented = config_home().join("opencode.jsonc");
    if commented.exists() { commented } else { config_home().join("opencode.json") }
}

/// A provider's id, its variables, and its hosts.
type Provider = (&'static str, &'static [&'static str], &'static [&'static str]);

/// The providers whose address is built into their SDK, and so is not in OpenCode's catalogue.
const PROVIDERS: &[Provider] = &[
    ("anthropic", &["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"], &["api.anthropic.com"]),
    (
        "openai",
        &["OPENAI_API_KEY", "OPENAI_BASE_URL"],
        &["api.openai.com", "auth.openai.com", "chatgpt.com"],
    ),
    (
        "google",
        &["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"],
        &["generativelanguage.googleapis.com"],
    ),
    ("github-copilot", &[], &["*.githubcopilot.com"]),
    ("openrouter", &["OPENROUTER_API_KEY"], &["openrouter.ai"]),
    ("groq", &["GROQ_API_KEY"], &["api.groq.com"]),
    ("mistral", &["MISTRAL_API_KEY"], &["api.mistral.ai"]),
    ("xai", &["XAI_API_KEY"], &["api.x.ai"]),
];

fn with_provider(needs: Needs, id: &str) -> Needs {
    if let Some((_, variables, hosts)) = PROVIDERS.iter().find(|provider| provider.0 == id) {
        return needs.and(variables, hosts);
    }
    if id == "amazon-bedrock" {
        return needs.and_bedrock(&env::var("AWS_REGION").unwrap_or("us-east-1".into()));
    }
    // The user's own copy of the catalogue, which no confined program can write.
    let cache = files::directory("XDG_CACHE_HOME", "~/.cache");
    let entry = &settings::document(&cache.join("opencode/models.json"))[id];
    let variables: Vec<_> =
        entry["env"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let mut needs = needs.and(&variables, &[]);
    needs.hosts.extend(entry["api"].as_str().and_then(Host::of_url));
    needs
}

fn data_home() -> PathBuf {
    files::directory("XDG_DATA_HOME", "~/.local/share").join("opencode")
}

impl Tool for OpenCode {
    fn built_in_name(&self) -> Option<&'static str> {
        Some("opencode")
    }

    fn program(&self) -> &Path {
        Path::new("opencode")
    }

    fn abilities(&self, presence: Presence) -> Abilities {
        Abilities {
            interface: Interface::Events,
            plan_mode: true,
            resuming: Resuming::CountsThisLaunch,
            highest_effort: (presence == Presence::Headless).then_some(Effort::High),
            tiers: &[Permission::AcceptEdits, Permission::Yolo],
            reports_dollars: true,
            ignores: Ignores::AllButSkills,
            markers: &["OPENCODE"],
        }
    }

    fn adapt(&self, profile: &mut Profile, _presence: Presence) -> Vec<String> {
        // It names a model only as `provider/model`.
        fit::drop_foreign_model(profile, |model| model.contains('/'))
    }

    fn state(&self) -> Vec<PathBuf> {
        let state = files::directory("XDG_STATE_HOME", "~/.local/state").join("opencode");
        // It makes the folder of its settings, and after that does without writing there.
        crate::sandbox::places::prepare(&config_home());
        vec![data_home(), state]
    }

    fn logins(&self) -> Vec<PathBuf> {
        vec![config_home(), data_home()]
    }

    fn needs(&self, profile: &Profile) -> Needs {
        let config = settings::document(&config_file());
        let logins = settings::document(&data_home().join("auth.json"));
        let model = profile.model.as_deref().or(config["model"].as_str());
        let providers: Vec<&str> = match model.and_then(|model| model.split_once('/')) {
            Some((provider, _)) => vec![provider],
            // It takes whichever it has a key for.
            None => {
                let logged_in = logins.as_object().into_iter().flatten().map(|it| it.0.as_str());
                let has_key = |(_, keys, _): &&Provider| settings::first_set(keys).is_some();
                PROVIDERS.iter().filter(has_key).map(|it| it.0).chain(logged_in).collect()
            }
        };
        let needs = Needs::new(&["OPENCODE_*"], &["opencode.ai", "*.opencode.ai"]);
        providers.into_iter().fold(needs, with_provider)
    }

    fn races_at_start(&self) -> bool {
        // To create its database.
        true
    }

    fn versions(&self) -> Option<Versions> {
        Some(Versions { tried: Version(1, 19, 5), oldest: None })
    }

    fn notes(&self, _checkouts: [&Path; 2]) -> Vec<PathBuf> {
        vec![data_home().join("plans")]
    }

    fn dialect(&self) -> Dialect {
        Dialect::Codex
    }

    fn settings(&self) -> Vec<Watched> {
        vec![
            Watched::whole(config_home().join("plugin")),
            Watched::whole(config_home().join("plugins")),
            Watched::keys(config_file(), &["plugin", "provider", "mcp"]),
        ]
    }

    fn login(&self) -> Login {
        let has = |value: &Value| value.as_object().is_some_and(|table| !table.is_empty());
        let (logins, config) = (data_home().join("auth.json"), config_file());
        let source = (logins.metadata().is_ok_and(|it| it.len() > 2).then_some(logins))
            .or_else(|| has(&settings::document(&config)["provider"]).then_some(config));
        source.map_or(Login::Unknown, |path| Login::Found(format!("`{}`", path.display())))
    }

    fn login_advice(&self) -> String {
        "run `opencode auth login`".into()
    }

    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()> {
        let profile = call.request.profile;
        if !call.is_attended() {
            call.args(["run", "--format", "json"]);
            call.option("--variant", profile.effort.map(|effort| effort.to_string()));
        }
        call.option("-m", profile.model.as_ref());
        call.option("-s", call.resume);
        match (call.mode, profile.permission) {
            (Mode::Reading, _) => call.args(["--pure"]),
            (Mode::Planning, _) => call.args(["--agent", "plan"]),
            (_, Permission::Yolo) => call.args(["--auto"]),
            _ => {}
        }
        call.env("OPENCODE_PERMISSION", permissions(call).to_string());
        if call.is_isolated() {
            call.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
            call.env("OPENCODE_DISABLE_EXTERNAL_SKILLS", "1");
        }

        let inherited = env::var("OPENCODE_CONFIG_CONTENT").ok();
        let inherited = inherited.and_then(|text| serde_json::from_str(&text).ok());
        let mut config = inherited.filter(Value::is_object).unwrap_or(json!({}));
        if !call.is_attended() {
            // Otherwise the first refused call ends the run.
            let mut flags = config["experimental"].as_object().cloned().unwrap_or_default();
            flags.insert("continue_loop_on_deny".into(), true.into());
            config["experimental"] = flags.into();
        }
        if let Some(hooks) = call.hooks.as_ref().filter(|_| call.mode != Mode::Reading) {
            let report = call.is_attended().then(|| call.path(STEPS_FILE).display().to_string());
            let path = call.file("wade.js", plugin(hooks, json!({"report": report})))?;
            let url = url::Url::from_file_path(path).expect("the path is absolute");
            let others = config["plugin"].as_array().into_iter().flatten().cloned();
            config["plugin"] = others.chain([url.as_str().into()]).collect();
        }
        call.env("OPENCODE_CONFIG_CONTENT", config.to_string());
        call.option("--prompt", call.opening());
        Ok(())
    }

    fn hook_file(&self, hooks: &Hooks) -> Option<WorktreeFile> {
        let plugin = plugin(hooks, json!({"standBackFor": hooks::INSTALLED}));
        Some((".opencode/plugins/wade.js".into(), plugin.into()))
    }

    fn read(&self, event: &Value, reading: &mut Reading<'_>) {
        reading.session(&event["sessionID"]);
        let part = &event["part"];
        match event["type"].as_str().unwrap_or_default() {
            "text" => reading.said(&part["text"]),
            "tool_use" => {
                let state = &part["state"];
                reading.called(part["tool"].as_str().unwrap_or("?"), &state["input"]);
                reading.returned(state.get("error").unwrap_or(&state["output"]));
            }
            "step_finish" => {
                reading.reply.usage = reading.reply.usage.plus(&step(part));
                reading.finished = part["reason"] == "stop";
                // It got over its error, as when it compacts a conversation that grew too long.
                reading.reply.failure.take_if(|_| reading.finished && !reading.hopeless);
            }
            "model" => reading.reply.usage.model = event["model"].as_str().map(str::to_owned),
            "retry" => retry(event, reading),
            "error" => {
                let (name, data) = (event["error"]["name"].as_str(), &event["error"]["data"]);
                let message = data["message"].as_str().or(name).unwrap_or_default();
                reading.log.line(message);
                reading.fail(match name {
                    Some("ProviderAuthError") => Failure::Login(message.into()),
                    Some("ContextOverflowError") => Failure::TooLong(message.into()),
                    _ => Failure::of(data["statusCode"].as_u64(), message),
                });
            }
            _ => {}
        }
    }

    fn conclude(&self, call: &Invocation<'_>, reading: &mut Reading<'_>) {
        for event in settings::lines_with(&call.path(STEPS_FILE), "type") {
            self.read(&event, reading);
        }
    }
}

/// Left alone, OpenCode edits and runs anything. Of the rules that match, the last one wins.
fn permissions(call: &Invocation<'_>) -> Value {
    let allowed = call.request.allowed.iter().map(|pattern| (pattern.as_str(), "allow"));
    let shell: Value = [("*", "ask")].into_iter().chain(allowed).collect();
    match (call.mode, call.request.profile.permission) {
        (Mode::Reading, _) => json!({
            "*": "deny", "read": "allow", "grep": "allow", "glob": "allow", "external_directory": "allow",
        }),
        (Mode::Planning, _) => json!({"bash": shell}),
        (_, Permission::Yolo) => json!({}),
        _ if call.has_free_shell() => {
            json!({"edit": "allow", "bash": {"*": "allow"}, "external_directory": "allow"})
        }
        (_, Permission::Default) => json!({"edit": "ask", "bash": shell}),
        _ => json!({"edit": "allow", "bash": shell}),
    }
}

fn plugin(hooks: &Hooks, mut settings: Value) -> String {
    settings["unattended"] = hooks.is_unattended().into();
    settings["hooks"] = hooks.table("opencode", |hook| {
        Some((hook.event.argument(), json!({"words": hook.words, "timeout": hook.timeout})))
    });
    include_str!("opencode.js").replacen("SETTINGS", &settings.to_string(), 1)
}

/// A retry that the plugin reports, with the time of the `next` try in milliseconds.
fn retry(event: &Value, reading: &mut Reading<'_>) {
    let message = event["message"].as_str().unwrap_or_default();
    reading.log.line(format!("{message}, retrying"));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as f64;
    let long_wait = event["next"].as_f64().is_some_and(|next| next - now > 60_000.0);
    let limited = long_wait.then(|| Failure::Quota(message.into()));
    if let Some(failure) = Failure::exhausted(message).or(limited) {
        reading.give_up(failure);
    }
}

fn step(part: &Value) -> Usage {
    let tokens = &part["tokens"];
    let both = |one: &Value, other: &Value| one.as_u64().map(|it| it + other.as_u64().unwrap_or(0));
    Usage {
        // It gives zero for a model whose price it does not know.
        usd: part["cost"].as_f64().filter(|usd| *usd > 0.0),
        model: None,
        input_tokens: both(&tokens["input"], &tokens["cache"]["write"]),
        output_tokens: both(&tokens["output"], &tokens["reasoning"]),
        cached_tokens: tokens["cache"]["read"].as_u64(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::tool::of_events;

    fn step(reason: &str, cost: f64) -> Value {
        json!({
            "type": "step_finish",
            "sessionID": "s",
            "part": {"reason": reason, "cost": cost, "tokens": {"input": 5}},
        })
    }

    #[test]
    fn steps_add_up_and_only_a_stop_finishes() {
        let (reply, finished) =
            of_events(&OpenCode, &[step("tool-calls", 0.25), step("stop", 0.5)]);
        assert_eq!(
            (reply.usage.usd, reply.usage.input_tokens, finished),
            (Some(0.75), Some(10), true)
        );
        let (reply, finished) = of_events(&OpenCode, &[step("tool-calls", 0.0)]);
        assert_eq!((reply.usage.usd, finished), (None, false));
    }

    #[test]
    fn errors_are_told_by_their_status() {
        let failure = |event| of_events(&OpenCode, &[event]).0.failure;
        let error = |status| json!({"type": "error", "error": {"data": {"message": "no", "statusCode": status}}});
        assert_eq!(failure(error(401)), Some(Failure::Login("no".into())));
        assert_eq!(failure(error(429)), Some(Failure::Quota("no".into())));
        assert_eq!(failure(json!({"type": "retry", "message": "Overloaded"})), None);
        assert!(failure(json!({"type": "retry", "message": "Quota exceeded"})).is_some());
    }
}
