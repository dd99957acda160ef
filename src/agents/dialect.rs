//! How each AI tool wants a hook's reply spelled.

use serde_json::{Value, json};

use super::hooks::Event;

/// What a hook has to say. None of these grants anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Nothing,
    Deny(String),
    /// A person has to agree to the call.
    Ask(String),
    /// The agent is not finished.
    Nudge(String),
    Context(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Claude,
    /// Claude's format without `ask`, which Codex and wade's OpenCode plugin cannot put to anyone.
    Codex,
    Copilot,
    Cursor,
    Antigravity,
}

impl Dialect {
    /// What to print, if anything. Codex ignores a denial that has a key it does not know.
    pub fn render(self, event: Event, reply: Reply) -> Option<Value> {
        let decision = |decision: &str, reason: String| {
            json!({"hookSpecificOutput": {
                "hookEventName": Event::PreToolUse.name(),
                "permissionDecision": decision,
                "permissionDecisionReason": reason,
            }})
        };
        Some(match (reply, self) {
            (Reply::Ask(reason), Self::Claude) => decision("ask", reason),
            (Reply::Ask(reason), _) => {
                let reason = format!("{reason} This tool cannot ask, so have the user run it.");
                return self.render(event, Reply::Deny(reason));
            }

            (Reply::Deny(reason), Self::Claude | Self::Codex) => decision("deny", reason),
            (Reply::Deny(reason), Self::Copilot) => {
                json!({"permissionDecision": "deny", "permissionDecisionReason": reason})
            }
            (Reply::Deny(reason), Self::Cursor) => {
                json!({"permission": "deny", "agent_message": reason})
            }
            (Reply::Deny(reason), Self::Antigravity) => {
                json!({"decision": "deny", "reason": reason})
            }

            (Reply::Nudge(reason), Self::Cursor) => json!({"followup_message": reason}),
            (Reply::Nudge(reason), Self::Antigravity) => {
                json!({"decision": "continue", "reason": reason})
            }
            (Reply::Nudge(reason), _) => json!({"decision": "block", "reason": reason}),

            (Reply::Context(text), Self::Claude | Self::Codex) => json!({"hookSpecificOutput": {
                "hookEventName": event.name(),
                "additionalContext": text,
            }}),
            (Reply::Context(text), Self::Copilot) => json!({"additionalContext": text}),
            (Reply::Context(text), Self::Cursor) => json!({"additional_context": text}),
            (Reply::Context(text), Self::Antigravity) if event == Event::SessionStart => {
                json!({"injectSteps": [{"ephemeralMessage": text}]})
            }

            // agy takes anything else before a tool call as a denial.
            (_, Self::Antigravity) if event == Event::PreToolUse => json!({"decision": "allow"}),
            (_, Self::Antigravity) => json!({}),
            (Reply::Nothing, _) => return None,
        })
    }
}
