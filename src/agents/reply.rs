//! What a tool said, and how that is gathered from its events.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Failure, Usage};
use crate::process::Log;
use crate::{patterns, text};

/// What a tool said at its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// Of this launch alone, even if it continued a conversation.
    pub usage: Usage,
    /// Its last message.
    pub summary: String,
    /// Its structured answer, such as a verdict.
    pub answer: Option<Value>,
    /// The id of its conversation.
    pub session: Option<String>,
    #[serde(skip)]
    pub failure: Option<Failure>,
    /// When a quota that ran out is renewed, if the tool said.
    #[serde(skip)]
    pub quota_resets: Option<jiff::Timestamp>,
}

/// A reply in the making. What the agent does goes to the log as it happens, worded for people.
pub struct Reading<'a> {
    pub reply: Reply,
    /// The tool said that it finished its turn. Its exit status does not show that.
    pub finished: bool,
    /// The model has said or done something.
    pub acted: bool,
    /// The model has called a tool that the guard has to see.
    pub needed_guard: bool,
    /// Its latest call, until that has been passed on.
    pub action: Option<String>,
    /// The calls that the tool itself did not allow.
    pub denials: Vec<String>,
    /// Why the turn will have ended, unless the model is heard from again.
    pub cut_off: Option<Failure>,
    /// Waiting for the tool is pointless.
    pub hopeless: bool,
    /// Its exit status, once it has one.
    pub code: Option<i32>,
    pub log: &'a mut Log,
}

impl<'a> Reading<'a> {
    pub fn new(log: &'a mut Log) -> Self {
        Self {
            reply: Reply::default(),
            finished: false,
            acted: false,
            needed_guard: false,
            action: None,
            denials: Vec::new(),
            cut_off: None,
            hopeless: false,
            code: None,
            log,
        }
    }

    /// Takes the first id given as the conversation's. Later ones may be a subagent's.
    pub fn session(&mut self, id: &Value) {
        if self.reply.session.is_none() {
            self.reply.session = id.as_str().map(str::to_owned);
        }
    }

    /// A message of the agent's. The last one is its summary.
    pub fn said(&mut self, message: &Value) {
        if let Some(message) = message.as_str().filter(|message| !message.trim().is_empty()) {
            self.log.line(message);
            message.clone_into(&mut self.reply.summary);
            self.acted = true;
            self.cut_off = None;
        }
    }

    /// A call of the tool `name`.
    pub fn called(&mut self, name: &str, input: &Value) {
        const CHANGING: [&str; 5] = ["bash", "shell", "write", "edit", "patch"];
        let subject = subject(input);
        self.log.line(format!("> {name} {}", text::start_of(&subject, 2000)));
        self.acted = true;
        self.cut_off = None;
        self.action = Some(format!("{name} {}", text::start_of(&subject, 200)));
        self.needed_guard |= patterns::says(name, &CHANGING);
    }

    /// A call of the tool `name` that was not allowed.
    pub fn denied(&mut self, name: &str, input: &Value) {
        let subject = subject(input);
        let first_line = subject.lines().next().unwrap_or_default();
        self.denials.push(format!("{name} {}", text::start_of(first_line, 120)));
    }

    /// What a call returned.
    pub fn returned(&mut self, output: &Value) {
        let end = text::ending(output.as_str().unwrap_or_default());
        if !end.is_empty() {
            self.log.line(format!("  {}", end.replace('\n', "\n  ")));
        }
    }

    pub fn fail(&mut self, failure: Failure) {
        if !self.hopeless {
            self.reply.failure = Some(failure);
        }
    }

    /// Ends the launch now.
    pub fn give_up(&mut self, failure: Failure) {
        self.fail(failure);
        self.hopeless = true;
    }
}

/// What a call is about.
fn subject(input: &Value) -> String {
    let keys = ["command", "file_path", "filePath", "path", "pattern", "url"];
    keys.iter().find_map(|key| input[key].as_str()).map_or_else(|| input.to_string(), str::to_owned)
}
