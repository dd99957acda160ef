//! Claude Code, headless.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};
use tokio::process::Command;
use wade_cache::Digest;

use super::tool::Reader;
use super::{Failure, Reply, Request, Role, Tool, Usage, Verdict};
use crate::config::{Permission, Profile};
use crate::process::{Exit, Log};
use crate::{files, text};

const MODEL_ALIASES: &[&str] = &["default", "best", "haiku", "sonnet", "opus", "fable"];

pub struct Claude;

fn home() -> PathBuf {
    files::resolve(
        Path::new("/"),
        env::var_os("CLAUDE_CONFIG_DIR")
            .filter(|path| !path.is_empty())
            .unwrap_or("~/.claude".into()),
    )
}

impl Tool for Claude {
    fn built_in_name(&self) -> Option<&'static str> {
        Some("claude")
    }

    fn program(&self) -> &Path {
        Path::new("claude")
    }

    fn adapt(&self, profile: &mut Profile) -> Vec<String> {
        let mut warnings = Vec::new();
        match &mut profile.model {
            // Claude spells versions with dashes. Cloud providers' ids have dots of their own.
            Some(model) if model.starts_with("claude-") => *model = model.replace('.', "-"),
            Some(model) if model.contains("claude") || model.starts_with("arn:") => {}
            Some(model) if MODEL_ALIASES.iter().any(|alias| model.starts_with(alias)) => {}
            Some(model) => {
                warnings
                    .push(format!("claude cannot run the model `{model}`, and uses its default"));
                profile.model = None;
            }
            None => {}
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

    fn hook_settings(&self) -> Option<(PathBuf, Digest)> {
        let path = home().join("settings.json");
        let settings: Value = fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        Some((
            path,
            Digest::of_parts(["hooks", "disableAllHooks"].map(|key| settings[key].to_string())),
        ))
    }

    fn headless(&self, request: &Request<'_>, command: &mut Command) {
        let profile = request.profile;
        command.args(["-p", "--output-format", "stream-json", "--verbose"]);
        command.args(profile.model.iter().map(|model| format!("--model={model}")));
        command.args(profile.effort.iter().map(|effort| format!("--effort={effort}")));
        if request.role == Role::Review {
            // No shell, since none is read-only, and no settings, hooks or instructions from the branch.
            command.args([
                "--permission-mode",
                "dontAsk",
                "--tools",
                "Read,Grep,Glob",
                "--setting-sources",
                "user",
            ]);
            command.args([
                "--strict-mcp-config",
                "--no-session-persistence",
                "--json-schema",
                &Verdict::schema().to_string(),
            ]);
            return;
        }
        command.arg(match profile.permission {
            Permission::Default | Permission::AcceptEdits => "--permission-mode=acceptEdits",
            Permission::Auto => "--permission-mode=auto",
            Permission::Yolo => "--dangerously-skip-permissions",
        });
        let rules = |patterns: &[String]| {
            patterns.iter().map(|pattern| format!("Bash({pattern})")).collect::<Vec<_>>()
        };
        let mut settings = json!({"permissions": {"allow": rules(&request.allowed), "deny": rules(&request.denied)}});
        if profile.sandbox {
            settings["permissions"]["allow"] = json!(["Bash", "Read", "WebFetch", "WebSearch"]);
            // Claude's own sandbox cannot start inside wade's.
            settings["sandbox"] = json!({"enabled": false});
        }
        command.arg("--settings").arg(settings.to_string());
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(Events::default())
    }
}

/// Reads `stream-json` output, and logs it for people.
#[derive(Default)]
struct Events {
    reply: Reply,
    finished: bool,
}

impl Reader for Events {
    fn is_plain(&self) -> bool {
        false
    }

    fn line(&mut self, line: &str, log: &mut Log) -> ControlFlow<()> {
        let Ok(event) = serde_json::from_str::<Value>(line) else {
            if !line.is_empty() {
                log.line(line);
            }
            return ControlFlow::Continue(());
        };
        if let Some(session) = event["session_id"].as_str() {
            self.reply.session = Some(session.to_owned());
        }
        match (event["type"].as_str(), event["subtype"].as_str()) {
            (Some("system"), Some("init")) => {
                self.reply.usage.model = event["model"].as_str().map(str::to_owned)
            }
            (Some("system"), Some("api_retry")) => return self.retry(&event, log),
            (Some("assistant" | "user"), _) => {
                event["message"]["content"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(describe)
                    .for_each(|line| log.line(line));
            }
            (Some("result"), _) => self.result(&event),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn finish(mut self: Box<Self>, exit: Exit) -> Reply {
        if !self.finished && exit.success() {
            self.reply.failure.get_or_insert(Failure::Other("it ended without a result".into()));
        }
        self.reply
    }
}

impl Events {
    /// Claude retries for minutes. A short rate limit is worth that; a bad login is not.
    fn retry(&mut self, event: &Value, log: &mut Log) -> ControlFlow<()> {
        let error = event["error"].as_str().unwrap_or("error");
        log.line(format!("API {error} ({}), retrying", event["error_status"]));
        let long_wait = event["retry_delay_ms"].as_f64().is_some_and(|delay| delay > 60_000.0);
        self.reply.failure = match error {
            // One retry, since that is how an expired login is refreshed.
            "authentication_failed" if event["attempt"] != 1 => {
                Some(Failure::Login("the API refused its credentials".into()))
            }
            "rate_limit" if long_wait => {
                Some(Failure::Quota("the API asks for a wait of over a minute".into()))
            }
            _ => return ControlFlow::Continue(()),
        };
        ControlFlow::Break(())
    }

    fn result(&mut self, event: &Value) {
        let tokens = |name: &str| event["usage"][name].as_u64();
        let text =
            event["result"].as_str().or(event["errors"][0].as_str()).unwrap_or_default().to_owned();
        self.finished = true;
        self.reply.usage = Usage {
            usd: event["total_cost_usd"].as_f64(),
            model: self.reply.usage.model.take(),
            input_tokens: tokens("input_tokens")
                .map(|fresh| fresh + tokens("cache_creation_input_tokens").unwrap_or(0)),
            output_tokens: tokens("output_tokens"),
            cached_tokens: tokens("cache_read_input_tokens"),
        };
        self.reply.answer = event.get("structured_output").cloned();
        // An API failure still has the subtype `success`.
        if event["is_error"] != true {
            self.reply.summary = text;
            return;
        }
        let says = |words: &[&str]| words.iter().any(|word| text.to_lowercase().contains(word));
        self.reply.failure = Some(match event["api_error_status"].as_u64() {
            Some(429) => Failure::Quota(text),
            Some(401) => Failure::Login(text),
            _ if says(&["credit balance", "usage limit", "hit your limit"]) => Failure::Quota(text),
            _ if says(&["not logged in", "/login"]) => Failure::Login(text),
            _ => Failure::Other(text),
        });
    }
}

/// One block of a message as a line of the log.
fn describe(block: &Value) -> Option<String> {
    match block["type"].as_str()? {
        "text" => block["text"].as_str().map(str::to_owned),
        "tool_use" => {
            let input = &block["input"];
            let subject = ["command", "file_path", "pattern", "url"]
                .iter()
                .find_map(|key| input[key].as_str());
            let subject = subject.map_or_else(|| input.to_string(), str::to_owned);
            Some(format!("> {} {}", block["name"].as_str()?, text::start_of(&subject, 2000)))
        }
        "tool_result" => {
            let content = block["content"].as_str().or(block["content"][0]["text"].as_str())?;
            let end = text::last_lines(text::end_of(content, 4000), 20);
            (!end.is_empty()).then(|| format!("  {}", end.replace('\n', "\n  ")))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(events: &[Value]) -> Reply {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("log");
        let (mut reader, mut log) = (Claude.reader(), Log::new(|| path));
        let _ = events.iter().try_for_each(|event| reader.line(&event.to_string(), &mut log));
        reader.finish(Exit::Code(0))
    }

    fn failed(status: Value, text: &str) -> Option<Failure> {
        read(&[json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": status, "result": text})]).failure
    }

    #[test]
    fn quota_login_and_crash_are_told_apart() {
        assert!(matches!(failed(json!(429), "Rate limit"), Some(Failure::Quota(_))));
        assert!(matches!(failed(json!(400), "Credit balance is too low"), Some(Failure::Quota(_))));
        assert!(matches!(failed(json!(null), "Not logged in"), Some(Failure::Login(_))));
        assert!(matches!(failed(json!(500), "Overloaded"), Some(Failure::Other(_))));
        assert!(matches!(read(&[]).failure, Some(Failure::Other(_))));
        let retry = json!({"type": "system", "subtype": "api_retry", "attempt": 2, "error": "authentication_failed"});
        assert!(matches!(read(&[retry]).failure, Some(Failure::Login(_))));
    }

    #[test]
    fn a_result_gives_cost_and_answer() {
        let reply = read(&[json!({
            "type": "result", "is_error": false, "result": "Done.", "total_cost_usd": 0.5,
            "usage": {"input_tokens": 3, "cache_creation_input_tokens": 4}, "structured_output": {"verdict": "approve"},
        })]);
        assert_eq!(
            (reply.usage.usd, reply.usage.input_tokens, reply.failure),
            (Some(0.5), Some(7), None)
        );
        assert_eq!(
            (reply.summary.as_str(), reply.answer),
            ("Done.", Some(json!({"verdict": "approve"})))
        );
    }
}
